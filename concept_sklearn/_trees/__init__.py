"""One array form for tree ensembles, a reader per library, and the kernels that run on it."""

from ._ensemble import Ensemble
from ._read import check_is_tree_model, read_ensemble
from ._redraw import Redrawer, fixed_point_scale
from ._shap import TreeShap

__all__ = [
    "Ensemble",
    "Redrawer",
    "TreeShap",
    "check_is_tree_model",
    "fixed_point_scale",
    "read_ensemble",
]
