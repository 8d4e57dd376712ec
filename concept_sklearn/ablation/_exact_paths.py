"""Shortcuts that compute a tree ensemble's or a linear model's output without calling it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from .._data import dense, fill_columns, take_columns, take_rows
from .._model import Unsupported, agrees, coefficients, read_ensemble
from .._support.numbers import blocks, sample_rows
from .._trees import Redrawer, fixed_point_scale
from ._batched_path import FastPath

_SMALL_JOB = 50_000_000
"""Rows x trees that a library predicts in the time it takes to compile a kernel."""


class TreePath(FastPath):
    name = "tree engine"

    def _prepare(self, base: np.ndarray, n_predictions: int) -> np.ndarray:
        view, X = self.view, self.X
        self.ensemble = ensemble = read_ensemble(view)
        if n_predictions * len(ensemble.outputs) <= _SMALL_JOB:
            raise Unsupported("the job is too small to be worth compiling the tree engine")
        codes = np.empty((max(1, len(ensemble.coders)), len(base)), dtype=np.uint16)

        def encode(rows: slice) -> None:
            codes[:, rows] = ensemble.encode(view.encode(take_rows(X, rows)))

        self.workers.threads(encode, view.row_blocks(len(base), self.workers))
        self.redrawer = Redrawer(ensemble, codes)
        return self.redrawer.base

    def redraw(self, columns: np.ndarray, donors: np.ndarray) -> np.ndarray:
        return self.redrawer.redraw(self.encoded(columns), donors)

    def fill(self, columns: np.ndarray, values: list[Any], n_rows: int) -> np.ndarray:
        """The guard has not seen these values, so each fill is checked on some rows."""
        view = self.view
        rows = sample_rows(n_rows, 200, seed=0)
        filled = view.encode(fill_columns(take_rows(self.X, rows), columns, values))
        own = view.final_raw(filled)
        pool, donors = self.ensemble.encode(filled), np.zeros((1, n_rows), dtype=np.intp)
        raw = self.redrawer.redraw(self.encoded(columns), donors, pool)[0]
        if agrees(raw[rows], own):
            return raw
        self.reason = "the model itself predicted filled rows, on which the engine disagreed"
        return super().fill(columns, values, n_rows)


class LinearPath(FastPath):
    """Sums in fixed point, as the tree engine does, so that equal rows stay exactly tied."""

    name = "linear"

    def _prepare(self, base: np.ndarray, n_predictions: int) -> np.ndarray:
        self.weights, self.intercept = coefficients(self.view)
        Z = self.view.encode(self.X)
        self.Z = Z.tocsc().astype(float) if sparse.issparse(Z) else Z
        with np.errstate(all="ignore"):
            sizes = [
                abs(part) @ np.abs(self.weights[at])
                for part, at in self._parts(np.arange(Z.shape[1]))
            ]
        largest = float(sum(size.max() for size in sizes))
        if not np.isfinite(largest):
            raise Unsupported("the linear model takes values that are not finite")
        self.scale = fixed_point_scale(largest)
        self.totals = self._sum(np.arange(Z.shape[1]))
        return self.totals / self.scale + self.intercept

    def _parts(self, columns: np.ndarray) -> Iterator[tuple[Any, np.ndarray]]:
        if sparse.issparse(self.Z):
            yield self.Z[:, columns], columns
            return
        for part in blocks(len(columns), 2**20 // self.Z.shape[0]):
            yield dense(take_columns(self.Z, columns[part])), columns[part]

    def _sum(self, columns: np.ndarray) -> np.ndarray:
        totals = np.zeros((self.weights.shape[1], self.Z.shape[0]), dtype=np.int64)
        for part, at in self._parts(columns):
            for total, weights in zip(totals, self.weights[at].T * self.scale, strict=True):
                terms = (
                    part @ sparse.diags_array(weights) if sparse.issparse(part) else part * weights
                )
                total += np.asarray(terms.astype(np.int64).sum(axis=1)).ravel()
        return totals.T

    def redraw(self, columns: np.ndarray, donors: np.ndarray) -> np.ndarray:
        part = self._sum(self.encoded(columns))
        return (
            (self.totals - part)[: donors.shape[1]] + part[donors]
        ) / self.scale + self.intercept
