"""Losing a concept by shuffling it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._data import redraw_columns
from .._model import Predictions
from ._base import InputAblation
from ._context import AblationContext


class PermutationAblation(InputAblation):
    """Give the concept's columns one shared row shuffle: how much does this model rely on it?

    The shuffle keeps the relations inside the concept, and breaks those to everything else.
    Every concept gets the same shuffles, so their drops compare without extra noise.

    Parameters
    ----------
    n_repeats : int
        The number of shuffles.
    """

    name = "permutation"

    def __init__(self, n_repeats: int = 10) -> None:
        self.n_repeats = n_repeats

    def perturb(self, X: Any, columns: np.ndarray, rng: np.random.Generator) -> Any:
        return redraw_columns(X, columns, rng.permutation(X.shape[0]))

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        if self._overrides_perturb(PermutationAblation):
            return super().ablate(context, columns, rng)

        def draw() -> np.ndarray:
            n_rows, n_donors = len(context.y), context._pool.shape[0]
            return np.array([rng.permutation(n_donors)[:n_rows] for _ in range(self.n_repeats)])

        key = ("shuffles", self.n_repeats, str(rng.bit_generator.state))
        return context._redraw(columns, context._cache.get(key, draw))
