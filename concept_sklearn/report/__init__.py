"""Building a report from an evaluation, and presenting and storing it."""

from ._baseline import read_baseline, read_breakdowns, signed_terms
from ._build import build_report
from ._compare import compare_reports
from ._outage import outage_strategy, outage_table
from ._report import ConceptReport, contents_of
from .check import Night, Waivers, check_night
from .drift import attribution_drift, drift_lines
from .performance import read_comparisons
from .spec import Request, Scope
