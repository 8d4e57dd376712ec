"""One model on one sample of rows: the way in for reports, outages, `auc_drop` and scorers."""

from ._evaluation import Evaluation
from ._folds import CrossValidation
from ._loop import AblationOptions
from ._state import FittedState, Settings, trainer_for
from ._supplied import supplied_additive
from ._table import AblationResults

__all__ = [
    "AblationOptions",
    "AblationResults",
    "CrossValidation",
    "Evaluation",
    "FittedState",
    "Settings",
    "supplied_additive",
    "trainer_for",
]
