"""The shortcut that computes a tree ensemble's output without calling it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._data import Table, fill_columns, take_rows
from .._libraries import agrees
from .._model import ModelView, read_ensemble, tree_term_size
from .._support.errors import Unsupported
from .._support.jit import JobSize
from .._support.numbers import blocks, sample_rows
from .._support.parallel import Workers
from .._trees import Redrawer, ledger_for
from ._path import FastPath

_SMALL_JOB = 50_000_000  # rows x trees that a library predicts while a kernel would compile
_CHECKED_ROWS = 200
_MOST_NEW_CODES = 2**24  # held at once: 32 MB


class TreePath(FastPath):
    name = "tree engine"

    def __init__(self, view: ModelView, X: Table, n_predictions: JobSize, workers: Workers) -> None:
        super().__init__(view, X)
        self.ensemble = ensemble = read_ensemble(view)
        work = n_predictions.times(len(ensemble.outputs))
        if not ledger_for(ensemble).is_worthwhile(work, _SMALL_JOB):
            raise Unsupported("the job is too small to be worth compiling the tree engine")
        codes = np.empty((max(1, len(ensemble.coders)), X.shape[0]), dtype=np.uint16)

        def encode(rows: slice) -> None:
            codes[:, rows] = ensemble.encode(view.encode(take_rows(X, rows)))

        workers.threads(encode, view.row_blocks(X.shape[0], workers))
        self.redrawer = Redrawer(ensemble, codes)
        self.base = self.redrawer.base
        self.term_size = tree_term_size(ensemble, self.base)

    def redraw(self, columns: np.ndarray, donors: np.ndarray, misread: np.ndarray) -> np.ndarray:
        lent, remade = self.affected(columns, donors, misread)
        coders = self.ensemble.coders_of(np.union1d(lent, remade))
        needs_encoding = len(self.ensemble.coders_of(remade)) > 0
        if donors.ndim == 2 and not needs_encoding:
            return self.redrawer.redraw(coders, donors)
        n_rows, parts = donors.shape[-1], []
        codes_per_repeat = n_rows * max(1, len(coders))
        for repeats in blocks(len(donors), _MOST_NEW_CODES // codes_per_repeat):
            if needs_encoding:
                codes = [self._new_codes(coders, columns, rows) for rows in donors[repeats]]
            else:
                features = self.ensemble.coded_features[coders]
                sources = self.view.traced_sources()
                own_donors = sources.donors_of(features, columns, donors[repeats])
                codes = list(self.redrawer.codes[coders[:, None], own_donors])
            parts.append(self.redrawer.replace(coders, codes))
        return np.concatenate(parts)

    def _new_codes(self, coders: np.ndarray, columns: np.ndarray, donors: np.ndarray) -> np.ndarray:
        features = np.unique(self.ensemble.coded_features[coders])
        parts = []
        for Z in self.encoded_again(columns, donors):
            # A ratio of redrawn values can be 0/0 or infinite. Give the model a chance to refuse.
            is_odd = ~np.isfinite(self.ensemble.matrix(Z, features))
            if is_odd.any():
                self.view.final_raw(take_rows(Z, np.unique(is_odd.argmax(axis=0))))
            parts.append(self.ensemble.encode(Z, coders))
        return np.hstack(parts)

    def fill(self, columns: np.ndarray, values: Sequence[object], n_rows: int) -> np.ndarray:
        """The guard has not seen these values, so each fill is checked."""
        whole, straddling = self.view.traced_sources().touched_by(columns)
        if len(self.ensemble.coders_of(straddling)):  # these differ from row to row
            return super().fill(columns, values, n_rows)
        # A step that was only probed may treat the filled values differently on any row.
        n_checked = n_rows if self.view.probed_steps(self.X) else _CHECKED_ROWS
        checked = sample_rows(n_rows, n_checked, seed=0)
        filled = self.view.encode(fill_columns(take_rows(self.X, checked), columns, values))
        own = self.view.final_raw(filled)
        coders = self.ensemble.coders_of(whole)
        codes = self.ensemble.encode(take_rows(filled, slice(0, 1)), coders)
        raw = self.redrawer.replace(coders, [np.repeat(codes, n_rows, axis=1)])[0]
        if not agrees(raw[checked], own, size=self.term_size):
            raise Unsupported(
                "the model itself predicted filled rows, on which the engine disagreed"
            )
        return raw
