"""The shortcut that computes a linear model's output without calling it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from .._data import Table, dense, is_sparse, take_columns
from .._model import ModelView, coefficients
from .._support.errors import Unsupported
from .._support.numbers import blocks
from .._trees import fixed_point_scale
from ._path import FastPath

_BLOCK_CELLS = 2**20  # 8 MB of floats, which a processor's cache can hold


class LinearPath(FastPath):
    """Sums in fixed point, as the tree engine does, so that equal rows stay exactly tied."""

    name = "linear"

    def __init__(self, view: ModelView, X: Table) -> None:
        super().__init__(view, X)
        self.weights, self.intercept = coefficients(view)
        Z = view.encode(X)
        self.Z = Z.tocsc().astype(float) if is_sparse(Z) else Z
        every = np.arange(Z.shape[1])
        sizes = np.zeros((Z.shape[0], self.weights.shape[1]))
        largest = 0.0
        with np.errstate(all="ignore"):
            for values, columns in self._column_blocks(every):
                of_block = abs(values) @ np.abs(self.weights[columns])
                sizes += of_block
                largest += of_block.max()
        if not np.isfinite(largest):
            raise Unsupported("the linear model takes values that are not finite")
        # One huge cell coarsens the scale for all rows. The guard holds each to its own terms.
        self.term_size = (sizes + np.abs(self.intercept)).max(axis=1)
        self.scale = fixed_point_scale(largest)
        self.totals = self._sum_of_terms(every)
        self.base = self.totals / self.scale + self.intercept

    def redraw(self, columns: np.ndarray, donors: np.ndarray, misread: np.ndarray) -> np.ndarray:
        lent, remade = self.affected(columns, donors, misread)
        if self.weights[remade].any():  # encoding is then the cost, and the product is nothing
            return self.by_the_model(columns, donors)
        terms = self._sum_of_terms(lent)
        unchanged = (self.totals - terms)[: donors.shape[-1]]
        if donors.ndim == 2:
            changed = terms[donors]
        else:
            changed = np.zeros((len(donors), *unchanged.shape), dtype=np.int64)
            for k, source in enumerate(columns):
                own = lent[self.view.traced_sources().slots[lent] == source]
                changed += self._sum_of_terms(own)[donors[:, k]]
        return (unchanged + changed) / self.scale + self.intercept

    def _column_blocks(self, columns: np.ndarray) -> Iterator[tuple[Table, np.ndarray]]:
        """Yield these encoded columns a few at a time, with their positions."""
        if is_sparse(self.Z):
            yield self.Z[:, columns], columns
            return
        for part in blocks(len(columns), _BLOCK_CELLS // self.Z.shape[0]):
            yield dense(take_columns(self.Z, columns[part])), columns[part]

    def _sum_of_terms(self, columns: np.ndarray) -> np.ndarray:
        """Return what these encoded columns add to each row and output, in fixed point."""
        totals = np.zeros((self.weights.shape[1], self.Z.shape[0]), dtype=np.int64)
        for values, positions in self._column_blocks(columns):
            for total, weights in zip(totals, self.weights[positions].T * self.scale, strict=True):
                if is_sparse(values):
                    terms = values @ sparse.diags_array(weights)
                else:
                    terms = values * weights
                total += np.asarray(terms.astype(np.int64).sum(axis=1)).ravel()
        return totals.T
