"""Losing only what a concept adds to the other columns."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._data import redraw_columns
from .._model import Predictions
from ._base import InputAblation
from ._context import AblationContext
from ._sampler import Encoding, Sampler


class ConditionalAblation(InputAblation):
    """Redraw the concept given the other columns: what does it add that they do not?

    Its values, levels and missing states are predicted from the other columns, out of sample.
    Each row then gets its own prediction plus the residual of a row with a similar one, moved to
    the nearest observed value. Dependence that the predictor misses counts as added by the concept.

    Parameters
    ----------
    n_repeats : int
        The number of draws.
    """

    name = "conditional"

    def __init__(self, n_repeats: int = 10) -> None:
        self.n_repeats = n_repeats

    def perturb(self, X: Any, columns: np.ndarray, rng: np.random.Generator) -> Any:
        return _draw(Sampler(Encoding(X), columns, rng), X, X, rng)

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        if self._overrides_perturb(ConditionalAblation):
            return super().ablate(context, columns, rng)
        pool = context._pool
        encoding = context._cache.get("conditional", lambda: Encoding(pool))
        sampler = Sampler(encoding, columns, rng)
        return (
            context.predict(_draw(sampler, context.X, pool, rng)) for _ in range(self.n_repeats)
        )


def _draw(sampler: Sampler, X: Any, pool: Any, rng: np.random.Generator) -> Any:
    for j, rows in sampler.draw(rng):
        X = redraw_columns(X, [j], rows[: X.shape[0]], pool)
    return X
