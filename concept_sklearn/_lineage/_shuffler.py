"""Making many changed copies of the same rows."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .._data import Table, is_float_frame, redraw_columns, take_rows


class Shuffler:
    def __init__(self, X: Table) -> None:
        self.X = X
        # A frame of one block is built, copied and compared many times faster than one of columns.
        self._by_column = X.to_numpy().T if is_float_frame(X) else None

    def redrawn(self, columns: np.ndarray, donors: np.ndarray, rows: slice = slice(None)) -> Table:
        """Return these rows with the columns from ``donors``: (rows,) or (columns, rows)."""
        if self._by_column is None or not isinstance(self.X, pd.DataFrame):
            return redraw_columns(take_rows(self.X, rows), columns, donors, self.X)
        cells = self._by_column[:, rows].copy()
        per_column = np.broadcast_to(donors, (len(columns), cells.shape[1]))
        for j, own in zip(columns, per_column, strict=True):
            cells[j] = self._by_column[j][own]
        return pd.DataFrame(cells.T, self.X.index[rows], self.X.columns, copy=False)
