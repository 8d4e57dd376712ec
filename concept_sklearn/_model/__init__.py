"""Unwrapping estimators, their outputs and links, and raw-to-encoded column lineage."""

from .._support.errors import Unsupported
from ._coefficients import coefficients
from ._links import Link, agrees, find_link
from ._outputs import Output
from ._predictions import METHODS, Predictions, StandIn
from ._refit import Trainer, is_frozen, safe_clone, subset_params, weights_in
from ._tree_models import check_is_tree_model, native_shap, read_ensemble
from ._types import Predictor
from ._unwrap import THRESHOLDED, inner_estimator, match_fitted_input, steps_before, wrappers_of
from ._view import ModelView
from ._wrapper import Wrapper
from .libraries import Library, library_of

__all__ = [
    "METHODS",
    "THRESHOLDED",
    "Library",
    "Link",
    "ModelView",
    "Output",
    "Predictions",
    "Predictor",
    "StandIn",
    "Trainer",
    "Unsupported",
    "Wrapper",
    "agrees",
    "check_is_tree_model",
    "coefficients",
    "find_link",
    "inner_estimator",
    "is_frozen",
    "library_of",
    "match_fitted_input",
    "native_shap",
    "read_ensemble",
    "safe_clone",
    "steps_before",
    "subset_params",
    "weights_in",
    "wrappers_of",
]
