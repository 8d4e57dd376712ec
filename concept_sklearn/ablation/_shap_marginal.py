"""Losing a concept by subtracting its contributions."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .._model import ModelView, Predictions
from ._base import BaseAblation
from ._context import AblationContext


class ShapMarginalAblation(BaseAblation):
    """Subtract the concept's contributions on their own scale, then apply the model's link.

    It needs no prediction beyond the attribution, and approximates replacing the concept by its
    average effect.
    """

    name = "shap_marginal"

    def baseline(self, context: AblationContext) -> Predictions:
        view, _, raw = context._additive()
        return _predictions(view, raw)

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        view, values, raw = context._additive()
        yield _predictions(view, raw - values[:, columns].sum(axis=1))


def _predictions(view: ModelView, raw: np.ndarray) -> Predictions:
    plain = view.from_raw(raw)
    if view.output.scale != "probability":
        return plain

    # What is left of a probability can leave [0, 1]. Rankings use it as is; the rest clip it.
    def compute(method: str) -> np.ndarray:
        if method == "decision_function":
            return raw[:, 0] if view.is_binary else raw
        if method == "predict":
            return plain[method]
        clipped = plain[method].clip(0, 1)
        return clipped / clipped.sum(axis=1, keepdims=True)

    ranks = view.is_binary and "predict_proba" in plain.methods
    return Predictions(compute, (*plain.methods, *["decision_function"] * ranks))
