"""The shortcut that computes a tree ensemble's output without calling it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._data import Table, fill_columns, take_rows
from .._model import ModelView, agrees, read_ensemble, typical_size
from .._support.errors import Unsupported
from .._support.numbers import sample_rows
from .._support.parallel import Workers
from .._trees import Redrawer
from ._path import FastPath

_SMALL_JOB = 50_000_000  # rows x trees that a library predicts while a kernel would compile
_CHECKED_ROWS = 200


class TreePath(FastPath):
    name = "tree engine"

    def __init__(self, view: ModelView, X: Table, n_predictions: int, workers: Workers) -> None:
        super().__init__(view, X)
        self.ensemble = ensemble = read_ensemble(view)
        if n_predictions * len(ensemble.outputs) <= _SMALL_JOB:
            raise Unsupported("the job is too small to be worth compiling the tree engine")
        codes = np.empty((max(1, len(ensemble.coders)), X.shape[0]), dtype=np.uint16)

        def encode(rows: slice) -> None:
            codes[:, rows] = ensemble.encode(view.encode(take_rows(X, rows)))

        workers.threads(encode, view.row_blocks(X.shape[0], workers))
        self.redrawer = Redrawer(ensemble, codes)
        self.base = self.redrawer.base
        # Typical leaves, not the largest: a huge one coarsens the sums, which the guard must see.
        all_trees = typical_size(ensemble.value) * len(ensemble.outputs) / ensemble.divisor
        self.term_size = max(typical_size(self.base), np.abs(ensemble.base).max() + all_trees)

    def redraw(self, columns: np.ndarray, donors: np.ndarray) -> np.ndarray:
        return self.redrawer.redraw(self.encoded(columns), donors)

    def fill(self, columns: np.ndarray, values: Sequence[object], n_rows: int) -> np.ndarray:
        """The guard has not seen these values, so each fill is checked."""
        # A step that was only probed may treat the filled values differently on any row.
        n_checked = n_rows if self.view.probed_steps(self.X) else _CHECKED_ROWS
        checked = sample_rows(n_rows, n_checked, seed=0)
        filled = self.view.encode(fill_columns(take_rows(self.X, checked), columns, values))
        own = self.view.final_raw(filled)
        # A fill is a redraw in which every row takes its values from one filled row.
        donors = np.zeros((1, n_rows), dtype=np.intp)
        raw = self.redrawer.redraw(self.encoded(columns), donors, self.ensemble.encode(filled))[0]
        if not agrees(raw[checked], own, size=self.term_size):
            raise Unsupported(
                "the model itself predicted filled rows, on which the engine disagreed"
            )
        return raw
