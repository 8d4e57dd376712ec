"""How good the model is: its metrics by group, its calibration, and its challengers."""

from ._calibration import CALIBRATION
from ._challengers import CHALLENGER_COLUMNS, CHALLENGERS, read_comparisons
from ._lift import LIFT, LIFT_COLUMNS
from ._null import NULL_MODEL
from ._outputs import PERFORMANCE, shared_performance
from ._performance import PERFORMANCE_COLUMNS
