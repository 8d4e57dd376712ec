"""The shortcut that serves any model."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from .._data import Table, is_float_frame, is_sparse, redraw_columns, take_rows
from .._model import ModelView
from .._support.numbers import blocks
from ._path import FastPath

_BATCH_CELLS = 2**20  # 8 MB of floats, which a processor's cache can hold
_FEWEST_BATCH_ROWS = 2048  # below this, a model's cost per call outweighs its cost per row


class BatchedPath(FastPath):
    """Encodes the rows once, and predicts changed rows in batches of a steady size."""

    name = "batched"

    def __init__(self, view: ModelView, X: Table, raw: np.ndarray) -> None:
        super().__init__(view, X)
        self.base = raw
        self.Z = None if view.sources is None else view.encode(X)

    def redraw(self, columns: np.ndarray, donors: np.ndarray, misread: np.ndarray) -> np.ndarray:
        if donors.ndim == 3:
            return self.by_the_model(columns, donors)
        if self.Z is not None:
            lent, remade = self.affected(columns, donors, misread)
            if not len(remade):
                return self._in_batches(self.view.final_raw, self.Z, lent, donors)
        return self._in_batches(self.view.raw, self.X, columns, donors)

    def _in_batches(
        self,
        predict: Callable[[Table], np.ndarray],
        Z: Table,
        columns: np.ndarray,
        donors: np.ndarray,
    ) -> np.ndarray:
        n_repeats, n_rows = donors.shape
        result = np.tile(self.base[:n_rows], (n_repeats, 1, 1))
        if not len(columns):
            return result
        batch_size = max(_FEWEST_BATCH_ROWS, _BATCH_CELLS // _cells_per_row(Z))
        for rows in blocks(n_rows, batch_size):
            size = rows.stop - rows.start
            batches = blocks(n_repeats, batch_size // size)
            stacks = _stacks(Z, rows, columns, [donors[repeats, rows] for repeats in batches])
            for repeats, stack in zip(batches, stacks, strict=True):
                result[repeats, rows] = predict(stack).reshape(-1, size, result.shape[2])
        return result


def _cells_per_row(Z: Table) -> int:
    if is_sparse(Z):
        return Z.nnz // Z.shape[0] + 1
    return Z.shape[1]


def _stacks(Z: Table, rows: slice, columns: np.ndarray, draws: list[np.ndarray]) -> Iterator[Table]:
    """Yield these rows, stacked once per repeat and redrawn. Arrays share one buffer."""
    stack = take_rows(Z, np.tile(np.arange(rows.start, rows.stop), len(draws[0])))
    if isinstance(Z, np.ndarray):
        for draw in draws:
            part = stack[: draw.size]
            part[:, columns] = Z[np.ix_(draw.ravel(), columns)]
            yield part
    elif is_float_frame(Z):
        buffer, lent = np.array(stack, order="C"), Z.iloc[:, columns].to_numpy()
        for draw in draws:
            part = buffer[: draw.size]
            part[:, columns] = lent[draw.ravel()]
            yield pd.DataFrame(part, columns=Z.columns, copy=False)
    else:
        for draw in draws:
            part = take_rows(stack, slice(0, draw.size))
            yield redraw_columns(part, columns, draw.ravel(), Z)
