"""Ways to lose a concept, and the loop that scores them."""

from ._base import BaseAblation, InputAblation
from ._conditional import ConditionalAblation
from ._context import AblationContext, Settings, Training, additive_of
from ._loop import run_study
from ._missing import FILL_ADVICE, MissingAblation, fill_values
from ._partial import PartialAblation
from ._permutation import PermutationAblation
from ._registry import as_strategies
from ._retrain import RetrainAblation
from ._scorers import Scorer, as_metric, as_scorers, auc_scorer
from ._shap_marginal import ShapMarginalAblation
from ._study import Study, make_splits
from ._supplied import supplied_additive
from ._table import Detail

__all__ = [
    "FILL_ADVICE",
    "AblationContext",
    "BaseAblation",
    "ConditionalAblation",
    "Detail",
    "InputAblation",
    "MissingAblation",
    "PartialAblation",
    "PermutationAblation",
    "RetrainAblation",
    "Scorer",
    "Settings",
    "ShapMarginalAblation",
    "Study",
    "Training",
    "additive_of",
    "as_metric",
    "as_scorers",
    "as_strategies",
    "auc_scorer",
    "fill_values",
    "make_splits",
    "run_study",
    "supplied_additive",
]
