"""How good the model is: its metrics by group, its calibration, and its challengers."""

from ._calibration import calibration_plot
from ._performance import CHALLENGER_COLUMNS, PERFORMANCE_COLUMNS, Performance
from ._summed import SummedPerformance

__all__ = [
    "CHALLENGER_COLUMNS",
    "PERFORMANCE_COLUMNS",
    "Performance",
    "SummedPerformance",
    "calibration_plot",
]
