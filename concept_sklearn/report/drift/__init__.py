"""How contributions and inputs change: between periods, or since the rows of an earlier report."""

from ._bins import columns_of
from ._figure import drift_lines
from ._levels import as_texts
from ._periods import describe_periods, find_baseline, order_periods
from ._rules import DRIFT_SHIFT, RULES, period_name, what_it_moves
from ._specs import ATTRIBUTION_DRIFT, PROFILE, periods_to_compare, survey_all_rows
from ._spread import Measured, Review, Yardstick, store_spreads
from ._stored import BASELINE, NEW_ROWS, check_is_comparable, made_up_cells
from ._table import attribution_drift
