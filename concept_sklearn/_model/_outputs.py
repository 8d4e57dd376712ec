"""Finding and computing the output on which contributions add up."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from sklearn.base import BaseEstimator

from .._data import Table
from .._libraries import Link, Scale, agrees, find_link, library_of, safe_to_pass
from .._support.errors import Unsupported
from .._support.parallel import stop_if_abandoned
from .._task import Task
from ._offset_params import in_form_of, offset_argument

_LOG_OF_PREDICT = "log of predict"  # pickles hold it, so it must never change
# Some libraries round an offset or an exposure to float32.
OFFSET_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Output:
    """The output that is explained: where it comes from, its scale, and its link."""

    source: str
    """The name of a prediction method, or the library's `raw_source`."""
    scale: Scale
    link: Link | None
    """None for a classifier that has margins but no probabilities."""
    is_decision_function: bool
    """Whether it equals what ``decision_function`` returns."""
    float_type: type[np.floating] = field(default=np.float64, compare=False)
    """The float type of the model's own response."""
    is_additive: bool = True
    """False for one that a user chose in place of the sum of the model's trees or terms."""


def call(estimator: BaseEstimator, source: str, Z: Table, task: Task) -> np.ndarray:
    """Return one of the estimator's outputs as (rows, outputs). Binary has one, toward class 1."""
    library = library_of(estimator)
    if source == library.raw_source:
        stop_if_abandoned()
        values = task.pick(library.raw_output(estimator, safe_to_pass(estimator, Z)))
    elif source == _LOG_OF_PREDICT:
        values = np.log(task.answer(estimator, "predict", Z))
    elif source == "predict" and task.classes is not None:
        labels = task.answer(estimator, source, Z).reshape(-1, 1)
        values = (labels == task.classes).astype(float)  # probabilities that are 0 or 1
    else:
        values = task.answer(estimator, source, Z)

    n_rows = Z.shape[0] if hasattr(Z, "shape") else len(Z)  # a Pipeline step may return a list
    return in_outputs(np.asarray(values).reshape(n_rows, -1), source, task)


def in_outputs(values: np.ndarray, source: str, task: Task) -> np.ndarray:
    """Reduce a binary classifier's two columns to one."""
    if not task.is_binary or values.shape[1] != 2:
        return values
    if source in ("predict", "predict_proba"):
        return values[:, 1:]
    return values[:, 1:] - values[:, :1]  # of two margins, only the difference matters


def find_output(estimator: BaseEstimator, Z: Table, task: Task) -> Output:
    """Choose the most additive output that can be shown to lead to the model's response."""
    is_classifier = task.classes is not None
    margins = _class_margins(estimator, Z, task)
    if task.is_served_by(estimator, "predict_proba"):
        response_method = "predict_proba"
    elif margins is not None:
        return Output(
            "decision_function",
            "margin",
            None,
            is_decision_function=True,
            float_type=float_type_of(margins),
        )
    else:
        response_method = "predict"
    response = call(estimator, response_method, Z, task)
    float_type = float_type_of(response)

    source = library_of(estimator).raw_source
    raw: np.ndarray | None
    try:
        raw = call(estimator, source, Z, task)
    except Unsupported:  # the library has no raw output for this estimator
        source, raw = "decision_function", margins
        if not is_classifier and _shows_log_link(estimator, Z, task, response):
            source, raw = _LOG_OF_PREDICT, np.log(response)
    if raw is not None and (link := find_link(raw, response)) is not None:
        is_decision_function = margins is not None and agrees(raw, margins)
        scale = link.scale(response, is_classifier)
        return Output(source, scale, link, is_decision_function, float_type)

    identity = Link()
    scale = identity.scale(response, is_classifier)
    return Output(
        response_method, scale, identity, is_decision_function=False, float_type=float_type
    )


def _shows_log_link(estimator: BaseEstimator, Z: Table, task: Task, response: np.ndarray) -> bool:
    """Whether ``predict`` takes an offset, and its exponential multiplies the prediction."""
    argument = offset_argument(estimator, "predict")
    if argument is None or library_of(estimator).offset_parameter or not (response > 0).all():
        return False
    offset = np.linspace(-1, 1, len(response))
    try:
        moved = task.answer(estimator, "predict", Z, **{argument: in_form_of(argument, offset)})
    except (TypeError, ValueError):  # the argument only has the name of an offset
        return False
    expected = response * np.exp(offset)[:, None]
    return agrees(moved.reshape(len(response), -1), expected, OFFSET_TOLERANCE)


def float_type_of(response: np.ndarray) -> type[np.floating]:
    return np.float32 if response.dtype == np.float32 else np.float64


def _class_margins(estimator: BaseEstimator, Z: Table, task: Task) -> np.ndarray | None:
    """Return the decision function, if there is one and it has a column per output."""
    if task.classes is None or not task.is_served_by(estimator, "decision_function"):
        return None
    margins = call(estimator, "decision_function", Z, task)
    n_outputs = 1 if task.is_binary else len(task.classes)
    if margins.shape[1] != n_outputs:
        return None
    return margins
