"""Unwrapping estimators, their outputs and links, and raw-to-encoded column lineage."""

from .._support.errors import Unsupported
from ._coefficients import coefficients
from ._links import Link, agrees, find_link
from ._outputs import Output
from ._predictions import Caveat, Predictions, predictions_of, take_predictions
from ._refit import Trainer, TrainFunction, is_frozen, safe_clone, weights_in
from ._stand_in import StandIn
from ._task import Task
from ._tree_models import check_is_tree_model, native_shap, read_ensemble
from ._types import Predictor
from ._unwrap import (
    THRESHOLDED,
    inner_estimator,
    match_fitted_input,
    steps_before,
    threshold_wrapper,
    wrappers_of,
    wraps_frozen,
)
from ._view import ModelView
from ._wrapper import Wrapper
from .libraries import Library, library_of

__all__ = [
    "THRESHOLDED",
    "Caveat",
    "Library",
    "Link",
    "ModelView",
    "Output",
    "Predictions",
    "Predictor",
    "StandIn",
    "Task",
    "TrainFunction",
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
    "predictions_of",
    "read_ensemble",
    "safe_clone",
    "steps_before",
    "take_predictions",
    "threshold_wrapper",
    "weights_in",
    "wrappers_of",
    "wraps_frozen",
]
