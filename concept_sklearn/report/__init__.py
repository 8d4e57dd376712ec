"""Building a report from an evaluation, and presenting and storing it."""

from ._assessment import Comparisons
from ._baseline import read_baseline
from ._build import build_report
from ._compare import compare_reports
from ._outage import outage_strategy, outage_table
from ._report import ConceptReport
from .tables import Breakdowns, Scope

__all__ = [
    "Breakdowns",
    "Comparisons",
    "ConceptReport",
    "Scope",
    "build_report",
    "compare_reports",
    "outage_strategy",
    "outage_table",
    "read_baseline",
]
