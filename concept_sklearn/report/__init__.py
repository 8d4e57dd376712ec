"""Building a report from an evaluation, and presenting and storing it."""

from ._baseline import read_baseline
from ._build import build_report
from ._compare import compare_reports
from ._outage import outage_strategy, outage_table
from ._report import ConceptReport
from .performance import read_comparisons
from .spec import Breakdowns, Request, Scope

__all__ = [
    "Breakdowns",
    "ConceptReport",
    "Request",
    "Scope",
    "build_report",
    "compare_reports",
    "outage_strategy",
    "outage_table",
    "read_baseline",
    "read_comparisons",
]
