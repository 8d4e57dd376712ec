"""Losing only what a concept adds to the other columns."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .._data import Table, redraw_columns
from .._model import Predictions
from ._base import InputAblation, overrides_perturb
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
    family = "conditional"

    def __init__(self, n_repeats: int = 10) -> None:
        self.n_repeats = n_repeats

    def perturb(self, X: Table, columns: np.ndarray, rng: np.random.Generator) -> Table:
        return _draw(Sampler(Encoding(X), columns, rng), X, X, rng)

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        if overrides_perturb(self, ConditionalAblation):
            return super().ablate(context, columns, rng)
        pool = context.donor_rows
        encoding = context.cached(Encoding, lambda: Encoding(pool))
        sampler = Sampler(encoding, columns, rng)
        return (
            context.predict(_draw(sampler, context.X, pool, rng)) for _ in range(self.n_repeats)
        )


def _draw(sampler: Sampler, X: Table, pool: Table, rng: np.random.Generator) -> Table:
    for j, rows in sampler.draw(rng):
        X = redraw_columns(X, [j], rows[: X.shape[0]], pool)
    return X
