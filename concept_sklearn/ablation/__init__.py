"""Ways to lose a concept, and the context that they work in."""

from ._base import BaseAblation, InputAblation, repeats_of, strategy_identity
from ._conditional import ConditionalAblation
from ._context import AblationContext, Training
from ._missing import FILL_ADVICE, FillValue, MissingAblation, fill_values
from ._partial import PartialAblation
from ._permutation import PermutationAblation
from ._present_values import PresentValuesAblation
from ._registry import Ablation, StrategyLike, as_strategies
from ._retrain import RetrainAblation, retrain_values, undefined_like
from ._shap_marginal import ShapMarginalAblation
