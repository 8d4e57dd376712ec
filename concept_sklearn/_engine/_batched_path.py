"""The shortcut that serves any model."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .._data import Table, is_sparse, redraw_columns, take_rows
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
        if view.sources is None:  # the encoder mixes columns, so it must see every changed row
            self.Z = X
        else:
            self.Z = view.encode(X)

    def redraw(self, columns: np.ndarray, donors: np.ndarray) -> np.ndarray:
        columns = self.encoded(columns)
        n_repeats, n_rows = donors.shape
        result = np.tile(self.base[:n_rows], (n_repeats, 1, 1))
        if not len(columns):
            return result
        predict = self.view.raw if self.view.sources is None else self.view.final_raw
        batch_size = max(_FEWEST_BATCH_ROWS, _BATCH_CELLS // self._cells_per_row())
        for rows in blocks(n_rows, batch_size):
            size = rows.stop - rows.start
            batches = blocks(n_repeats, batch_size // size)
            stacks = self._stacks(rows, columns, [donors[repeats, rows] for repeats in batches])
            for repeats, stack in zip(batches, stacks, strict=True):
                result[repeats, rows] = predict(stack).reshape(-1, size, result.shape[2])
        return result

    def _cells_per_row(self) -> int:
        if is_sparse(self.Z):
            return self.Z.nnz // self.Z.shape[0] + 1
        return self.Z.shape[1]

    def _stacks(self, rows: slice, columns: np.ndarray, draws: list[np.ndarray]) -> Iterator[Table]:
        """Yield these rows, stacked once per repeat and redrawn. Arrays share one buffer."""
        Z = self.Z
        stack = take_rows(Z, np.tile(np.arange(rows.start, rows.stop), len(draws[0])))
        if isinstance(Z, np.ndarray):
            for draw in draws:
                part = stack[: draw.size]
                part[:, columns] = Z[np.ix_(draw.ravel(), columns)]
                yield part
        elif isinstance(Z, pd.DataFrame) and all(Z.dtypes == np.dtype(float)):
            buffer, lent = np.array(stack, order="C"), Z.iloc[:, columns].to_numpy()
            for draw in draws:
                part = buffer[: draw.size]
                part[:, columns] = lent[draw.ravel()]
                yield pd.DataFrame(part, columns=Z.columns, copy=False)
        else:
            for draw in draws:
                part = take_rows(stack, slice(0, draw.size))
                yield redraw_columns(part, columns, draw.ravel(), Z)
