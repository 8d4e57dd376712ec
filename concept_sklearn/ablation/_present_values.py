"""Losing a concept's values, but not its gaps."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .._data import null_mask, take_columns, take_rows
from .._task import Predictions
from ._base import BaseAblation
from ._context import AblationContext
from ._weights import shuffled_rows, uneven_shares


class PresentValuesAblation(BaseAblation):
    """Shuffles a concept among the rows that have any of it. The other rows stay as they are.

    A plain shuffle also moves the gaps, and so finds a drop where only having no value matters.
    """

    def __init__(self, n_repeats: int = 3) -> None:
        self.n_repeats = n_repeats

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        n_rows, intact = len(context.y), context.baseline()
        n_missing = null_mask(take_columns(context.donor_rows, columns)).sum(axis=1)
        is_present = np.ravel(n_missing) < len(columns)
        lenders = np.flatnonzero(is_present)
        takers = lenders[lenders < n_rows]  # the scored rows are the first of the donors
        if not len(takers):
            yield from [intact] * self.n_repeats
            return
        shares = uneven_shares(take_rows(context.donor_weights, lenders))
        donors = np.tile(np.arange(n_rows), (self.n_repeats, 1))
        for repeat in donors:
            repeat[takers] = lenders[shuffled_rows(len(lenders), shares, rng)[: len(takers)]]
        for shuffled in context.redraw(columns, donors):
            yield shuffled.where(is_present[:n_rows], intact)
