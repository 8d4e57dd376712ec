"""A baseline's bins, and the weight of rows in them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ..._data import (
    Binding,
    Sample,
    Table,
    column,
    dense,
    is_numeric,
    is_sparse,
    take_columns,
    take_rows,
)
from ..._evaluation import EDGE_ROWS, Batch, Split, Sums
from ..._support.numbers import blocks
from ...attribution import KEPT_CELLS, Contributions
from ...metrics import SMALL_GROUP, sums_per_label
from ._edges import N_BINS, N_EDGES, find_edges
from ._levels import bins_of_levels, find_levels

_ROUNDING = 1e-10  # of the largest contribution
_MOST_DENSE_CELLS = 2**20  # 8 MB


def most_edge_rows(n_columns: int, n_outputs: int) -> int:
    """Return how many of the baseline's rows set the bins. Their contributions must fit memory."""
    return max(SMALL_GROUP, min(EDGE_ROWS, KEPT_CELLS // (n_columns * n_outputs)))


@dataclass(frozen=True)
class ContributionBins:
    edges: np.ndarray
    """(nodes x outputs, edges), ascending. Those that are not needed are infinite."""

    @classmethod
    def of(cls, binding: Binding, baseline: Contributions) -> ContributionBins:
        values = baseline.collect()
        slack = _ROUNDING * np.abs(values).max()
        n_rows, _, n_outputs = values.shape
        # In this layout, rolling up copies nothing for each block of nodes.
        values = np.ascontiguousarray(values.transpose(1, 0, 2)).transpose(1, 0, 2)
        edges = []
        for nodes in blocks(len(binding.paths), _MOST_DENSE_CELLS // (n_rows * n_outputs)):
            series = binding.roll_up(values, nodes).reshape(n_rows, -1)
            edges += [find_edges(one, baseline.weights, baseline.groups, slack) for one in series.T]
        return cls(np.array(edges))

    def sums_of(self, batch: Batch, split: Split) -> sparse.csr_array:
        series = batch.per_node.reshape(len(batch.weights), -1)
        return _weights_per_bin(bins_of(series, self.edges), batch.weights, split)


@dataclass(frozen=True)
class InputSums(Sums):
    per_bin: sparse.csr_array
    squares: np.ndarray
    """(labels, columns): of the weights of the rows that have a value."""


@dataclass(frozen=True)
class InputBins:
    """Numbers are cut at edges. Other columns have bins for their levels."""

    edges: np.ndarray
    """(columns, edges). All are NaN for a column that has levels instead."""
    levels: dict[int, dict[str, int]]
    """By the position of each such column, the bin of each level. It may have none."""

    @classmethod
    def of(cls, baseline: Sample, unread: Collection[int]) -> InputBins:
        """Nothing is kept of the ``unread`` columns, which never reach the model."""
        X, groups = baseline.X, baseline.group_codes()
        edges = np.full((X.shape[1], N_EDGES), np.nan)
        levels: dict[int, dict[str, int]] = {j: {} for j in unread}
        for j, values in enumerate(columns_of(X)):
            if j in levels:
                continue
            if not is_numeric(values):
                levels[j] = find_levels(values, groups)
                continue
            numbers = values.to_numpy(dtype=float, na_value=np.nan)
            rows = np.flatnonzero(np.isfinite(numbers))
            edges[j] = np.inf
            if len(rows) >= SMALL_GROUP:  # fewer get no index, and their edges would tell of them
                weights = take_rows(baseline.weights, rows)
                edges[j] = find_edges(numbers[rows], weights, take_rows(groups, rows))
        return cls(edges, levels)

    def has_bins(self) -> np.ndarray:
        """Return for each column whether a change in it could show."""
        found = np.isfinite(self.edges[:, 0])
        for j, levels in self.levels.items():
            found[j] = bool(levels)
        return found

    def sums_of(self, batch: Batch, split: Split) -> InputSums:
        X, missing = batch.X, batch.is_missing
        bins = np.zeros(X.shape, dtype=np.uint8)
        numeric = np.flatnonzero(~np.isnan(self.edges[:, 0]))
        if len(numeric):
            bins[:, numeric] = bins_of(_numbers_in(X, numeric), self.edges[numeric])
        for j, levels in self.levels.items():
            if levels:
                bins[:, j] = bins_of_levels(column(X, j), levels)
        is_present = ~(missing.toarray() if is_sparse(missing) else missing)
        return InputSums(
            _weights_per_bin(bins, batch.weights, split, is_present),
            sums_per_label(is_present, batch.weights**2, split),
        )


def columns_of(X: Table) -> Iterator[pd.Series]:
    """Taking a sparse matrix's columns one by one is slow, so they go in blocks."""
    n_rows, n_columns = X.shape
    if not is_sparse(X):
        yield from (column(X, j) for j in range(n_columns))
        return
    by_column = sparse.csc_array(X)
    for block in blocks(n_columns, _MOST_DENSE_CELLS // n_rows):
        yield from map(pd.Series, by_column[:, block].toarray().T)


def bins_of(series: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return the bin of each value (rows, series): the number of its series' edges below it."""
    bins = np.zeros(series.shape, dtype=np.uint8, order="F" if series.flags.f_contiguous else "C")
    for edge in np.ascontiguousarray(edges.T):
        if not np.isinf(edge).all():
            bins += (series > edge).view(np.uint8)
    return bins


def _weights_per_bin(
    bins: np.ndarray, weights: np.ndarray, split: Split, is_counted: np.ndarray | None = None
) -> sparse.csr_array:
    """Return (labels, series x bins). It is sparse, since many labels leave most bins empty."""
    parts = []
    for series in blocks(bins.shape[1], _MOST_DENSE_CELLS // (split.n_labels * N_BINS)):
        width = (series.stop - series.start) * N_BINS
        cells = bins[:, series] + np.arange(0, width, N_BINS)
        cells += (split.codes * width)[:, None]
        counted = np.broadcast_to(weights[:, None], cells.shape)
        if is_counted is not None:
            counted = counted * is_counted[:, series]
        sums = np.bincount(cells.ravel(), counted.ravel(), split.n_labels * width)
        parts.append(sparse.csr_array(sums.reshape(split.n_labels, width)))
    return sparse.hstack(parts, format="csr")


def _numbers_in(X: Table, columns: np.ndarray) -> np.ndarray:
    try:
        return dense(take_columns(X, columns))
    except (TypeError, ValueError):  # text among the numbers, which then falls in the first bin
        numbers = [pd.to_numeric(column(X, j).astype(object), errors="coerce") for j in columns]
        return dense(pd.concat(numbers, axis=1))
