"""Offsets: a known term per row, such as the log of an exposure, that is added before the link."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._data import Sample, Table, dense, take_rows
from .._libraries import Link, Predictor, agrees, is_tree_model, library_of, wrappers_of
from .._support.errors import UndefinedScore, Unsupported
from .._task import Predictions, Task, predictions_of
from ._offset_params import arguments_of, in_form_of, offset_argument
from ._outputs import OFFSET_TOLERANCE
from ._view import ModelView

_TRIED_ROWS = 8  # the starting value is the same for every row, apart from rounding
_LINEAR_TOLERANCE = 1e-4  # wide enough for float32


def offset_term(view: ModelView, sample: Sample, replaces_start: bool) -> np.ndarray:
    """Return what the sample's offset adds to the view's raw output, as (rows, outputs).

    ``replaces_start`` is false for a model that is known to have been fitted without an offset,
    which needs its own starting value too. Raises `UndefinedScore` for a model that takes the
    offset itself, and does not simply add it.
    """
    assert sample.offset is not None
    tried = view.encode(take_rows(sample.X, slice(0, _TRIED_ROWS)))
    is_own = takes_offset_itself(view.final, view.task)
    if not is_own and not _has_known_link(view, tried):
        raise ValueError(
            f"An offset is added before the link, and {type(view.final).__name__} shows no output "
            "before its link. Explain the model inside it, or leave the offset out."
        )
    if is_own:
        _check_adds_offset(view, sample.X, sample.offset)
        return sample.offset
    n_outputs = view.final_raw(tried).shape[1]
    if sample.offset.shape[1] != n_outputs:
        raise ValueError(
            f"offset has {sample.offset.shape[1]} values per row, but the model has {n_outputs} "
            f"outputs. Pass an array of shape (rows, {n_outputs})."
        )
    if not replaces_start:
        return sample.offset
    return sample.offset - library_of(view.final).start_replaced_by_offset(view.final, tried)


def takes_offset_itself(model: Predictor, task: Task) -> bool:
    """Whether its ``predict`` takes the offset, so that only the model can say what that does."""
    return _argument_of_predict(wrappers_of(model)[-1], task) is not None


def own_predictions(view: ModelView, X: Table, offset: np.ndarray) -> Predictions:
    """Return what a model that `takes_offset_itself` says about these rows."""
    task, final = view.task, view.final
    argument = _argument_of_predict(final, task)
    if argument is None:
        raise ValueError(
            f"{type(final).__name__} changes the answers of the model inside it, so an offset "
            "cannot be passed through it. Explain the model inside it."
        )
    Z = view.encode(X)

    def compute(method: str) -> np.ndarray:
        if method == "predict" and view.thresholded is not None:
            return _labels_at_threshold(view, predictions)
        per_row = {argument: in_form_of(argument, offset)}
        return predictions_of(final, task, Z, **per_row)[method]

    # A method that cannot be given the offset would answer for another model.
    methods = [method for method in task.methods if argument in arguments_of(final, method)]
    predictions = Predictions(compute, methods)
    return predictions


def _labels_at_threshold(view: ModelView, scores: Predictions) -> np.ndarray:
    """Decide as the wrapper around the model does, which cannot pass the offset on."""
    if view.output.source == "predict_proba":
        raw = scores["predict_proba"][:, 1:]
    else:
        raw = scores["decision_function"][:, None]
    return replace(view, derived_methods=view.task.methods).from_raw(raw)["predict"]


def _argument_of_predict(final: Predictor, task: Task) -> str | None:
    if task.row_argument in arguments_of(final, "predict"):
        return task.row_argument
    if library_of(final).offset_parameter:  # a booster, which is known to add it
        return None
    return offset_argument(final, "predict")


def _check_adds_offset(view: ModelView, X: Table, offset: np.ndarray) -> None:
    response, raw = view.task.response, view.raw(X)
    if raw.shape == offset.shape:
        with np.errstate(all="ignore"):  # what is no offset may overflow
            added = view.from_raw(raw + offset)[response]
        if agrees(added, own_predictions(view, X, offset)[response], OFFSET_TOLERANCE):
            return
    raise UndefinedScore("The model does not add its offset to the output that is explained.")


def check_has_log_link(view: ModelView) -> None:
    """Refuse a model whose prediction an exposure would not multiply."""
    if view.output.scale == "log" or _argument_of_predict(view.final, view.task) == "exposure":
        return
    raise ValueError(
        f"exposure needs a model with a log link, and this {type(view.final).__name__} shows "
        "none. Give it a Poisson, gamma or Tweedie objective, or pass offset= on its own scale."
    )


def link_after_offset(view: ModelView, X: Table, offset: np.ndarray) -> Link | None:
    """Return None if the model hides it. Margins without a link are taken for log-odds."""
    if (argument := _argument_of_predict(view.final, view.task)) is not None:
        try:
            _check_adds_offset(view, X, offset)
        except UndefinedScore:
            return Link("exp") if argument == "exposure" else None
    if view.output.link is not None:
        return view.output.link
    if view.task.classes is None:
        return Link()
    return Link("sigmoid" if view.task.is_binary else "softmax")


def was_fitted_with_offset(model: Predictor) -> bool | None:
    """Return None if the fitted model does not say, as no booster does."""
    final = wrappers_of(model)[-1]
    return library_of(final).was_fitted_with_offset(final)


def _has_known_link(view: ModelView, Z: Table) -> bool:
    if view.output.source not in ("predict", "predict_proba"):
        return True
    if view.task.classes is not None:
        return False
    if is_tree_model(view.final):
        return True
    # Any other regressor may hide a link, also one with coefficients, such as a GLM or a GAM.
    try:
        weights, _ = library_of(view.final).coefficients(view.final)
        linear = view.task.pick(np.asarray(dense(Z), dtype=float) @ weights)
    except (Unsupported, TypeError, ValueError):  # it has none, or they are not for these columns
        return False
    raw = view.final_raw(Z)
    linear = linear.reshape(len(raw), -1)
    return agrees(linear - linear[0] + raw[0], raw, _LINEAR_TOLERANCE)  # whatever the intercept
