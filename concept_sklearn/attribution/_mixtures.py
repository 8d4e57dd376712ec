"""Predicting rows whose columns come partly from an explained row and partly from another."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy import sparse

from .._data import Table, concat_rows, is_float_frame, mix, with_levels_of
from .._libraries import MODEL_CHANGED, agrees
from .._model import ModelView
from .._support.errors import Unsupported
from .._support.numbers import blocks
from ._base import BLOCK_CELLS
from ._member_mixtures import MemberMixtures

# Relative to the model's output, a value below this is only rounding in an unused column.
_ROUNDING = 1e-13

Recipe = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Takes mixtures' numbers. Returns each one's background row, and a mask of the columns that it
takes from the explained row instead."""


def check_model_is_unchanged(view: ModelView, background: Table, outputs: np.ndarray) -> None:
    """Values from mixtures add up whatever the model has become, so that guard would not notice."""
    if not agrees(view.raw(background), outputs) and np.isfinite(outputs).all():
        raise ValueError(MODEL_CHANGED)


def without_rounding(values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values) < _ROUNDING * np.abs(outputs).max(), 0, values)


class Mixtures:
    """With ``by_members``, the model itself predicts only if its members fail their check."""

    def __init__(self, view: ModelView, X: Table, background: Table, by_members: bool) -> None:
        self.n_rows, self.width = X.shape[0], view.width
        self.pool = concat_rows([X, with_levels_of(X, background)])
        self.members: MemberMixtures | None = None
        if by_members:
            with suppress(Unsupported):
                self.members = MemberMixtures(view, self.pool, self.n_rows)
        self.predict: Callable[[Table], np.ndarray] = view.raw
        self.sources = np.arange(view.n_columns)
        if view.sources is not None and not len(view.sources.mixed):
            # No encoded column has several sources, so rows can be encoded once and then mixed.
            encoded = view.encode(self.pool)
            if isinstance(encoded, np.ndarray) or sparse.issparse(encoded):
                self.pool, self.predict = encoded, view.final_raw
                self.sources = view.sources.slots  # a constant may follow any column

    def outputs(self, n_mixtures: int, recipe: Recipe) -> np.ndarray:
        """Return the model's output (mixtures, rows, outputs)."""
        parts = []
        if self.members is not None:
            for batch in blocks(n_mixtures, self.members.batch_size):
                parts.append(self.members.outputs(*recipe(np.arange(batch.start, batch.stop))))
            return np.concatenate(parts)
        for batch in blocks(n_mixtures, BLOCK_CELLS // (self.width * self.n_rows)):
            origins, is_replaced = recipe(np.arange(batch.start, batch.stop))
            parts.append(self.predict(self._rows(origins, is_replaced[:, self.sources])))
        return np.concatenate(parts).astype(float).reshape(n_mixtures, self.n_rows, -1)

    def _rows(self, origins: np.ndarray, is_replaced: np.ndarray) -> Table:
        pool, n_rows = self.pool, self.n_rows
        if is_float_frame(pool) or isinstance(pool, np.ndarray):
            # One pass by broadcasting, where `mix` takes three.
            cells = np.ascontiguousarray(pool)
            mixed = np.where(is_replaced[:, None], cells[:n_rows], cells[n_rows + origins, None])
            mixed = mixed.reshape(-1, cells.shape[1])
            if isinstance(pool, pd.DataFrame):
                return pd.DataFrame(mixed, columns=pool.columns, copy=False)
            return mixed
        own = np.tile(np.arange(n_rows), len(origins))
        others = np.repeat(n_rows + origins, n_rows)
        return mix(pool, own, others, np.repeat(is_replaced, n_rows, axis=0))

    def walk(
        self, turns: np.ndarray, origins: np.ndarray, start: np.ndarray, end: np.ndarray
    ) -> np.ndarray:
        """Return each step's gain (walks, steps, rows, outputs), as the mean of both directions.

        Walk ``w`` turns background row ``origins[w]``, whose output is ``start[w]``, into each
        explained row, whose output is ``end``. Column ``j`` switches in step ``turns[w, j]``.
        """
        n_walks, n_steps = len(turns), turns.max() + 1
        first = np.broadcast_to(start[:, None, None], (n_walks, 1, *end.shape))
        last = np.broadcast_to(end, first.shape)
        if n_steps == 1:
            return last - first
        shape = (n_walks, 2, n_steps - 1)  # the two ends are known already

        def recipe(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            walk, direction, step = np.unravel_index(numbers, shape)
            has_switched = turns[walk] <= step[:, None]
            return origins[walk], has_switched ^ (direction[:, None] == 1)

        outputs = self.outputs(int(np.prod(shape)), recipe).reshape(*shape, *end.shape)
        gains = np.diff(outputs[:, 0], axis=1, prepend=first, append=last)
        # The way back undoes the switches in the same order, so its steps are losses.
        gains -= np.diff(outputs[:, 1], axis=1, prepend=last, append=first)
        return gains / 2
