"""Unwrapping estimators, their outputs and links, and raw-to-encoded column lineage."""

from .._support.errors import Unsupported
from ._authors import has_own_code
from ._coefficients import coefficients
from ._fit_params import offset_in, parameter_in, snapshot
from ._links import Link, agrees, find_link, typical_size
from ._offsets import offset_term
from ._outputs import Output
from ._predictions import NO_DONOR, Caveat, Predictions, predictions_of, take_predictions
from ._refit import Trainer, TrainFunction, is_frozen, safe_clone
from ._stand_in import StandIn
from ._task import Task, position_of
from ._tree_models import check_is_tree_model, native_shap, read_ensemble
from ._types import MODEL_CHANGED, Predictor
from ._unwrap import (
    THRESHOLDED,
    check_frozen_order,
    inner_estimator,
    match_fitted_input,
    match_frozen_input,
    steps_before,
    threshold_wrapper,
    wrappers_of,
    wraps_frozen,
)
from ._view import ModelView
from ._wrapper import Wrapper
from .libraries import Library, library_of

__all__ = [
    "MODEL_CHANGED",
    "NO_DONOR",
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
    "check_frozen_order",
    "check_is_tree_model",
    "coefficients",
    "find_link",
    "has_own_code",
    "inner_estimator",
    "is_frozen",
    "library_of",
    "match_fitted_input",
    "match_frozen_input",
    "native_shap",
    "offset_in",
    "offset_term",
    "parameter_in",
    "position_of",
    "predictions_of",
    "read_ensemble",
    "safe_clone",
    "snapshot",
    "steps_before",
    "take_predictions",
    "threshold_wrapper",
    "typical_size",
    "wrappers_of",
    "wraps_frozen",
]
