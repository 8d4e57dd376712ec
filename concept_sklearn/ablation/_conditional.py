"""Losing only what a concept adds to the other columns."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._data import concat_rows, redraw_columns, take_rows
from .._model import Predictions
from .._support.numbers import sample_rows
from ._base import InputAblation
from ._context import AblationContext
from ._sampler import Encoding, Sampler

_MOST_SPARE_ROWS = 4000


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
        return _draw(Sampler(Encoding(X), X.shape[0], columns, rng), X, X, rng)

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        if self._overrides_perturb(ConditionalAblation):
            return super().ablate(context, columns, rng)
        pool, encoding = context._cache.get("conditional", lambda: _encode(context))
        sampler = Sampler(encoding, len(context.y), columns, rng)
        return (
            context.predict(_draw(sampler, context.X, pool, rng)) for _ in range(self.n_repeats)
        )


def _encode(context: AblationContext) -> tuple[Any, Encoding]:
    """A fold's training rows are known to be other rows, so they can help to fit the predictor."""
    pool = context.X
    if context._is_cross_fitted:
        rows = sample_rows(context.X_train.shape[0], _MOST_SPARE_ROWS, context._settings.seed)
        pool = concat_rows([pool, take_rows(context.X_train, rows)])
    return pool, Encoding(pool)


def _draw(sampler: Sampler, X: Any, pool: Any, rng: np.random.Generator) -> Any:
    for j, rows in sampler.draw(rng):
        X = redraw_columns(X, [j], rows, pool)
    return X
