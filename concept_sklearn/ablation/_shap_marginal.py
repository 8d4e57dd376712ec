"""Losing a concept by subtracting its contributions."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .._task import Predictions
from ._base import BaseAblation
from ._context import AblationContext


class ShapMarginalAblation(BaseAblation):
    """Subtract the concept's contributions on their own scale, then apply the model's link.

    It needs no prediction beyond the attribution, and approximates replacing the concept by its
    average effect.
    """

    name = "shap_marginal"
    family = "shap_marginal"

    def baseline(self, context: AblationContext) -> Predictions:
        return context.subtract([])

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        yield context.subtract(columns)
