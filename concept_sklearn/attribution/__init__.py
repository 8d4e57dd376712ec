"""Per-row, per-column contributions."""

from ._agnostic import AgnosticAttribution
from ._attributor import Attributor, adds_up, as_attribution
from ._base import BaseAttribution, Reference
from ._contributions import KEPT_CELLS, Contributions, UserValues
from ._linear import LinearAttribution
from ._tree import TreeAttribution, tree_shap

__all__ = [
    "KEPT_CELLS",
    "AgnosticAttribution",
    "Attributor",
    "BaseAttribution",
    "Contributions",
    "LinearAttribution",
    "Reference",
    "TreeAttribution",
    "UserValues",
    "adds_up",
    "as_attribution",
    "tree_shap",
]
