"""An outage that reaches only some of the rows."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from sklearn.base import BaseEstimator

from .._task import Predictions
from ._base import BaseAblation
from ._context import AblationContext
from ._weights import random_part, uneven_shares

_DRAWS = 10  # of the rows that are hit, for a strategy that has no repeats of its own


class PartialAblation(BaseAblation):
    """Applies another strategy to a random share of the rows, drawn anew in each repeat."""

    def __init__(self, strategy: BaseAblation, rate: float) -> None:
        self.strategy, self.rate = strategy, rate

    @property
    def n_repeats(self) -> int:
        return getattr(self.strategy, "n_repeats", _DRAWS)

    def baseline(self, context: AblationContext) -> Predictions:
        return self.strategy.baseline(context)

    def check_estimator(self, estimator: BaseEstimator | None) -> None:
        self.strategy.check_estimator(estimator)

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        intact, n_rows = self.baseline(context), len(context.y)
        shares = uneven_shares(context.weights)
        own_rng = rng.spawn(1)[0]  # leaves the inner strategy the draws of a full outage
        n_draws = 1 if hasattr(self.strategy, "n_repeats") else _DRAWS
        for lost in self.strategy.ablate(context, columns, rng):
            for _ in range(n_draws):
                yield lost.where(random_part(self.rate, n_rows, shares, own_rng), intact)
