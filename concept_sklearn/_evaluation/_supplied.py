"""Finding the scale of SHAP values that a user computed elsewhere."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from .._data import Table
from .._engine import Additive
from .._libraries import Link, Predictor, threshold_wrapper
from .._model import ModelView, Output
from .._task import StandIn, Task, predictions_of

_SHARE_OF_RANGE = 1e-4  # an error of this share of the predictions' range changes no score
_FLOAT32_ROUNDING = 1e-6


class _Trial(NamedTuple):
    error: float
    link: Link
    raw: np.ndarray


def supplied_additive(
    model: Predictor, task: Task, X: Table, values: np.ndarray, predictions: ArrayLike | None
) -> Additive:
    """Match ``values`` (rows, columns, outputs) to ``predictions``, by default the model's."""
    own = None
    if not isinstance(model, StandIn):
        own = predictions_of(model, task, X)[task.response].reshape(len(values), -1)
    response = np.asarray(own if predictions is None else predictions, dtype=float)
    response = response.reshape(len(response), -1)
    is_for_one_class = task.is_binary and response.shape[1] == 1
    if task.is_binary:
        response, values = response[:, -1:], values[:, :, -1:]
    if len(response) != len(values) or response.shape[1] != values.shape[2]:
        raise ValueError(
            f"shap_values has shape {values.shape} but base_predictions has {response.shape}. "
            "Pass both for the same rows and classes."
        )
    if not np.isfinite(response).all():
        raise ValueError("base_predictions holds NaN or infinite values. Remove those rows.")

    is_classifier = task.classes is not None
    _, link, raw = _best_link(values.sum(axis=1), response)
    if is_classifier and link == Link() and link.scale(response, is_classifier) == "margin":
        link = _probability_link(response)  # the predictions were given as margins
    if is_for_one_class and _is_for_first_class(task, own, raw):
        # The other class has the opposite contributions, and the complement of a probability.
        values = -values
        raw = 1 - raw if link == Link() else -raw

    view = ModelView(
        model=model,
        task=task,
        steps=[],
        final=model,
        thresholded=threshold_wrapper(model),
        output=Output("supplied", link.scale(link(raw), is_classifier), link, False),
        n_columns=X.shape[1],
        sources=None,
        untraceable="the contributions were supplied",
        derived_methods=("predict_proba", "predict") if is_classifier else ("predict",),
    )
    return Additive(view, values, raw)


def _is_for_first_class(task: Task, own: np.ndarray | None, raw: np.ndarray) -> bool:
    if own is None:  # without a model, a single column is taken to be pos_label's
        return task.positive == 0
    return bool(np.cov(own[:, -1], raw[:, 0])[0, 1] < 0)


def _probability_link(response: np.ndarray) -> Link:
    return Link("softmax" if response.shape[1] > 1 else "sigmoid")


def _best_link(totals: np.ndarray, response: np.ndarray) -> _Trial:
    """Find the link under which the row sums, plus one constant, give the response."""
    trials = []
    with np.errstate(all="ignore"):
        inverses = {
            Link(): response,
            _probability_link(response): (np.log if response.shape[1] > 1 else logit)(response),
            Link("exp"): np.log(response),
        }
        for link, inverse in inverses.items():
            constants = inverse - totals
            if link.name == "softmax":  # known only up to a constant per row
                constants = constants - constants.mean(axis=1, keepdims=True)
            constants = constants[np.isfinite(constants).all(axis=1)]
            if len(constants):
                raw = totals + np.median(constants, axis=0)
                error = np.nan_to_num(np.abs(link(raw) - response).max(), nan=np.inf)
                trials.append(_Trial(error, link, raw))
    best = min(trials, key=lambda trial: trial.error)
    if best.error > _SHARE_OF_RANGE * np.ptp(response) + _FLOAT32_ROUNDING * np.abs(response).max():
        raise ValueError(
            "shap_values do not add up to base_predictions on the identity, log-odds, softmax or "
            f"log scale (closest error {best.error:.3g}). Check that they are for the same model, "
            "rows and class."
        )
    return best
