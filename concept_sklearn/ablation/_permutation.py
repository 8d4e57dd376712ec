"""Losing a concept by shuffling it."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .._data import Table, redraw_columns
from .._task import Predictions
from ._base import InputAblation, overrides_perturb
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
    family = "permutation"

    def __init__(self, n_repeats: int = 10) -> None:
        self.n_repeats = n_repeats

    def perturb(self, X: Table, columns: np.ndarray, rng: np.random.Generator) -> Table:
        return redraw_columns(X, columns, rng.permutation(X.shape[0]))

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        if overrides_perturb(self, PermutationAblation):
            return super().ablate(context, columns, rng)
        return context.redraw(columns, context.draw_donors(rng, self.n_repeats))
