"""Losing a concept by subtracting its contributions."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .._task import Predictions
from ._base import BaseAblation
from ._context import AblationContext


class ShapMarginalAblation(BaseAblation):
    """Subtract a concept's contributions, to see how much of the score they carry.

    They are subtracted on their own scale, and the model's link is applied after that. This
    approximates replacing the concept by its average effect. It needs no new predictions, but
    explains every row, whatever the attribution's budget.

    If contributions are probabilities, what is left can lie outside [0, 1]. Binary ranking scores
    use it as it is, and other scores clip it.
    """

    name = "shap_marginal"
    family = "shap_marginal"

    def baseline(self, context: AblationContext) -> Predictions:
        return context.subtract([])

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        yield context.subtract(columns)
