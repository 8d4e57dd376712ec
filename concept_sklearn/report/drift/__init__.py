"""How contributions and inputs change: between periods, or since the rows of an earlier report."""

from ._figure import drift_lines
from ._periods import describe_periods, find_baseline, order_periods
from ._rules import RULES, period_name
from ._specs import ATTRIBUTION_DRIFT, PROFILE
from ._spread import Measured, Review, Yardstick, by_rows_alone, store_spreads
from ._stored import BASELINE, NEW_ROWS, check_is_comparable
from ._table import attribution_drift
