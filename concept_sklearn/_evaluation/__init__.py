"""One model on one sample of rows: the way in for reports, outages, `auc_drop` and scorers."""

from ._evaluation import Evaluation
from ._fitting import fit_state, offset_of_fit, offset_use_of
from ._folds import CrossValidation
from ._held_out import HeldOut, intact_predictions
from ._loop import AblationOptions
from ._state import FitDesign, FittedState, Settings
from ._supplied import supplied_additive
from ._table import AblationResults

__all__ = [
    "AblationOptions",
    "AblationResults",
    "CrossValidation",
    "Evaluation",
    "FitDesign",
    "FittedState",
    "HeldOut",
    "Settings",
    "fit_state",
    "intact_predictions",
    "offset_of_fit",
    "offset_use_of",
    "supplied_additive",
]
