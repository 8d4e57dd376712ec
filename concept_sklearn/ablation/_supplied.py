"""Finding the scale of SHAP values that a user computed elsewhere."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from scipy.special import logit

from .._model import Link, ModelView, Output, StandIn

_TOLERANCE = 1e-4


def supplied_additive(
    view: ModelView, X: Any, values: np.ndarray, predictions: Any
) -> tuple[ModelView, np.ndarray, np.ndarray]:
    """Return a view with the link on which the values add up, the values, and their totals."""
    own = None
    if not isinstance(view.model, StandIn):
        method = next(m for m in ("predict_proba", *view.methods) if m in view.methods)
        own = view.predictions(X)[method].reshape(len(values), -1)
    predictions = own if predictions is None else predictions
    response = np.asarray(predictions, dtype=float)
    response = response.reshape(len(response), -1)
    is_one_sided = view.is_binary and response.shape[1] == 1
    if view.is_binary:
        response, values = response[:, -1:], values[:, :, -1:]
    if len(response) != len(values) or response.shape[1] != values.shape[2]:
        raise ValueError(
            f"shap_values has shape {values.shape} but base_predictions has {response.shape}. "
            "Pass both for the same rows and classes."
        )
    if not np.isfinite(response).all():
        raise ValueError("base_predictions holds NaN or infinite values. Remove those rows.")
    total, is_classifier = values.sum(axis=1), view.classes is not None
    squash = Link("softmax" if response.shape[1] > 1 else "sigmoid")
    trials = []
    with np.errstate(all="ignore"):
        for link, inverse in [
            (Link(), response),
            (squash, np.log(response) if response.shape[1] > 1 else logit(response)),
            (Link("exp"), np.log(response)),
        ]:
            offsets = inverse - total
            if link.name == "softmax":  # known only up to a constant per row
                offsets = offsets - offsets.mean(axis=1, keepdims=True)
            offsets = offsets[np.isfinite(offsets).all(axis=1)]
            if len(offsets):
                raw = total + np.median(offsets, axis=0)
                trials.append((np.abs(link(raw) - response).max(), link, raw))
    error, link, raw = min(trials, key=lambda trial: np.nan_to_num(trial[0], nan=np.inf))
    if not error <= _TOLERANCE * np.ptp(response) + 1e-6 * np.abs(response).max():
        raise ValueError(
            "shap_values do not add up to base_predictions on the identity, log-odds, softmax or "
            f"log scale (closest error {error:.3g}). Check that they are for the same model, rows "
            "and class."
        )
    if is_classifier and link.scale(response, True) == "margin" and link == Link():
        link = squash  # the predictions were given as margins
    if is_one_sided and (
        view.positive == 0 if own is None else np.cov(own[:, -1], raw[:, 0])[0, 1] < 0
    ):
        values, raw = -values, (link == Link()) - raw  # they are for the first class
    view = copy.copy(view)
    view.output = Output("supplied", link.scale(link(raw), is_classifier), link, False)
    view.derived_methods = ("predict_proba", "predict") if is_classifier else ("predict",)
    return view, values, raw
