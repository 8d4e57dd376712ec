"""Building a report from a fitted model, and presenting and storing it."""

from ._build import build_report
from ._by_group import Breakdowns
from ._compare import compare_reports
from ._evaluation import Evaluation
from ._fitted import FitRows, Fitted
from ._outage import outage_strategy, outage_table
from ._report import ConceptReport

__all__ = [
    "Breakdowns",
    "ConceptReport",
    "Evaluation",
    "FitRows",
    "Fitted",
    "build_report",
    "compare_reports",
    "outage_strategy",
    "outage_table",
]
