"""How good the model is: its metrics by group, its calibration, and its challengers."""

from ._calibration import calibration_plot
from ._comparisons import read_comparisons
from ._outputs import CALIBRATION, CHALLENGERS, PERFORMANCE
from ._performance import CHALLENGER_COLUMNS, PERFORMANCE_COLUMNS, Performance

__all__ = [
    "CALIBRATION",
    "CHALLENGERS",
    "CHALLENGER_COLUMNS",
    "PERFORMANCE",
    "PERFORMANCE_COLUMNS",
    "Performance",
    "calibration_plot",
    "read_comparisons",
]
