"""Unwrapping estimators, their outputs and links, and raw-to-encoded column lineage."""

from ._adapter import Adapter, name_of_part
from ._as_estimator import as_estimator, as_model
from ._authors import has_own_code, is_library_code
from ._coefficients import coefficients, is_linear
from ._draw_check import DrawCheck
from ._fit_params import offset_in, own_name, parameter_in, queries_in, snapshot, with_final_names
from ._links import Link, agrees, typical_size
from ._offsets import offset_term, was_fitted_with_offset
from ._outputs import Output
from ._predictions import NO_DONOR, Caveat, Predictions, predictions_of, take_predictions
from ._refit import Trainer, TrainFunction, is_frozen, parts_of, safe_clone
from ._settle import classifier_task, needs_no_targets, stated_task, task_of
from ._shuffler import Shuffler
from ._sources import NO_SLOT, Sources, one_source_each
from ._stand_in import StandIn
from ._targets import events_and_times
from ._task import Task, position_of
from ._tree_models import check_is_tree_model, has_trees, native_shap, read_ensemble
from ._types import MODEL_CHANGED, Predictor
from ._unwrap import (
    THRESHOLDED,
    check_frozen_order,
    match_fitted_input,
    match_frozen_input,
    steps_before,
    threshold_wrapper,
    wrappers_of,
    wraps_frozen,
)
from ._view import ModelView
from ._wrapper import Wrapper, requesting_groups
from .libraries import library_of

__all__ = [
    "MODEL_CHANGED",
    "NO_DONOR",
    "NO_SLOT",
    "THRESHOLDED",
    "Adapter",
    "Caveat",
    "DrawCheck",
    "Link",
    "ModelView",
    "Output",
    "Predictions",
    "Predictor",
    "Shuffler",
    "Sources",
    "StandIn",
    "Task",
    "TrainFunction",
    "Trainer",
    "Wrapper",
    "agrees",
    "as_estimator",
    "as_model",
    "check_frozen_order",
    "check_is_tree_model",
    "classifier_task",
    "coefficients",
    "events_and_times",
    "has_own_code",
    "has_trees",
    "is_frozen",
    "is_library_code",
    "is_linear",
    "library_of",
    "match_fitted_input",
    "match_frozen_input",
    "name_of_part",
    "native_shap",
    "needs_no_targets",
    "offset_in",
    "offset_term",
    "one_source_each",
    "own_name",
    "parameter_in",
    "parts_of",
    "position_of",
    "predictions_of",
    "queries_in",
    "read_ensemble",
    "requesting_groups",
    "safe_clone",
    "snapshot",
    "stated_task",
    "steps_before",
    "take_predictions",
    "task_of",
    "threshold_wrapper",
    "typical_size",
    "was_fitted_with_offset",
    "with_final_names",
    "wrappers_of",
    "wraps_frozen",
]
