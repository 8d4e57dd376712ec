"""The shortcut that serves any model, and the base of the others."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .._data import fill_columns, redraw_columns, take_rows
from .._model import ModelView
from .._support.numbers import blocks
from .._support.parallel import Workers

_BATCH_CELLS = 2**20


class FastPath:
    """Encodes the rows once, and predicts changed rows in batches of a steady size."""

    name = "batched"
    reason = ""

    def __init__(
        self, view: ModelView, X: Any, base: np.ndarray, n_predictions: int, workers: Workers
    ) -> None:
        """``base`` is the model's output for X, and ``n_predictions`` the size of the job."""
        self.view, self.X, self.workers = view, X, workers
        self.base = self._prepare(base, n_predictions)

    def _prepare(self, base: np.ndarray, n_predictions: int) -> np.ndarray:
        """Set up, and return this path's own output for the intact rows."""
        self.Z = self.X if self.view.sources is None else self.view.encode(self.X)
        return base

    def encoded(self, columns: np.ndarray) -> np.ndarray:
        sources = self.view.sources
        return columns if sources is None else np.flatnonzero(np.isin(sources, columns))

    def fill(self, columns: np.ndarray, values: list[Any], n_rows: int) -> np.ndarray:
        return self.view.raw(fill_columns(take_rows(self.X, slice(0, n_rows)), columns, values))

    def redraw(self, columns: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """Return the raw output (repeats, rows, outputs). Row ``i`` draws from ``donors[:, i]``."""
        columns, n_repeats = self.encoded(columns), len(donors)
        n_rows = donors.shape[1]
        result = np.tile(self.base[:n_rows], (n_repeats, 1, 1))
        if not len(columns):
            return result
        predict = self.view.raw if self.view.sources is None else self.view.final_raw
        width = self.Z.nnz // self.Z.shape[0] + 1 if hasattr(self.Z, "nnz") else self.Z.shape[1]
        batch = max(2048, _BATCH_CELLS // width)
        for rows in blocks(n_rows, batch):
            size = rows.stop - rows.start
            groups = blocks(n_repeats, batch // size)
            stacks = self._stacks(rows, columns, [donors[group, rows] for group in groups])
            for group, stack in zip(groups, stacks, strict=True):
                result[group, rows] = predict(stack).reshape(-1, size, result.shape[2])
        return result

    def _stacks(self, rows: slice, columns: np.ndarray, draws: list[np.ndarray]) -> Iterator[Any]:
        """Yield these rows, stacked once per repeat and redrawn. Arrays share one buffer."""
        Z, own = self.Z, np.tile(np.arange(rows.start, rows.stop), len(draws[0]))
        stack = take_rows(Z, own)
        is_plain_frame = isinstance(Z, pd.DataFrame) and all(Z.dtypes == np.dtype(float))
        if not (isinstance(Z, np.ndarray) or is_plain_frame):
            for draw in draws:
                yield redraw_columns(
                    take_rows(stack, slice(0, draw.size)), columns, draw.ravel(), Z
                )
            return
        buffer = np.array(stack, order="C") if is_plain_frame else stack
        pool = Z.iloc[:, columns].to_numpy() if is_plain_frame else None
        for draw in draws:
            part, donors = buffer[: draw.size], draw.ravel()
            part[:, columns] = Z[np.ix_(donors, columns)] if pool is None else pool[donors]
            yield pd.DataFrame(part, columns=Z.columns, copy=False) if is_plain_frame else part
