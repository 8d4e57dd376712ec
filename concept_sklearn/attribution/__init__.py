"""Per-row, per-column contributions."""

from ._agnostic import AgnosticAttribution
from ._attributor import Attributor, adds_up, as_attribution
from ._base import Reference
from ._contributions import KEPT_CELLS, Contributions
from ._linear import LinearAttribution
from ._tree import TreeAttribution, tree_shap

__all__ = [
    "KEPT_CELLS",
    "AgnosticAttribution",
    "Attributor",
    "Contributions",
    "LinearAttribution",
    "Reference",
    "TreeAttribution",
    "adds_up",
    "as_attribution",
    "tree_shap",
]
