"""Building a report from a fitted model, and presenting and storing it."""

from ._build import build_report
from ._evaluation import Evaluation
from ._fitted import FitRows, Fitted
from ._outage import outage_strategy, outage_table
from ._report import ConceptReport

__all__ = [
    "ConceptReport",
    "Evaluation",
    "FitRows",
    "Fitted",
    "build_report",
    "outage_strategy",
    "outage_table",
]
