"""Bins at a baseline's deciles, and the weight of rows in them."""

from __future__ import annotations

from collections.abc import Iterator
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
    hashable,
    is_numeric,
    is_sparse,
    take_columns,
)
from ..._evaluation import EDGE_ROWS, Batch, Split, Sums
from ..._support.numbers import blocks
from ...attribution import KEPT_CELLS, Contributions
from ...metrics import SMALL_GROUP, sums_per_label

_DECILES = np.arange(1, 10) / 10
N_EDGES = 2 * len(_DECILES) - 1  # a value that fills a decile gets an edge on both sides
N_BINS = N_EDGES + 1
_ROUNDING = 1e-10  # of the largest contribution
_FLOAT32_ROUNDING = 1e-7  # so that a value keeps its bin in a file of narrower floats
# Such rounding moves a linear contribution too, and by more, since the mean is taken from it.
_TIED_ROUNDING = 1e-5  # of the series' largest decile
_MANY_TIED = 0.01  # of the rows. Fewer would hardly move the index by changing bins together
_FEWEST_PER_LEVEL = 10  # rows. A rarer level may be a name or an identifier, and is not kept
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
        values, weights = baseline.collect(), baseline.row_weights()
        slack = _ROUNDING * np.abs(values).max() + np.finfo(float).tiny
        n_rows, _, n_outputs = values.shape
        # In this layout, rolling up copies nothing for each block of nodes.
        values = np.ascontiguousarray(values.transpose(1, 0, 2)).transpose(1, 0, 2)
        edges = []
        for nodes in blocks(len(binding.paths), _MOST_DENSE_CELLS // (n_rows * n_outputs)):
            series = binding.roll_up(values, nodes).reshape(n_rows, -1)
            cuts = deciles(series, weights)
            edges.append(_edges_at(cuts, slack + _slack_for_ties(series, cuts, slack)))
        return cls(np.concatenate(edges))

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
    """Numbers are cut at their deciles. Other columns have bins for frequent levels."""

    edges: np.ndarray
    """(columns, edges). All are NaN for a column that does not hold numbers."""
    levels: dict[int, list[str]]
    """By the position of each such column."""

    @classmethod
    def of(cls, baseline: Sample) -> InputBins:
        X, n_columns = baseline.X, baseline.X.shape[1]
        weights = np.ones(baseline.n_rows) if baseline.weights is None else baseline.weights
        edges, levels = np.full((n_columns, N_EDGES), np.nan), {}
        for j, values in enumerate(_columns_of(X)):
            if not is_numeric(values):
                levels[j] = _frequent_levels(values)
                continue
            numbers = values.to_numpy(dtype=float, na_value=np.nan)
            is_finite = np.isfinite(numbers)
            edges[j] = np.inf
            if is_finite.any():
                cuts = deciles(numbers[is_finite, None], weights[is_finite])
                edges[j] = _edges_at(cuts, _FLOAT32_ROUNDING * np.abs(cuts) + np.finfo(float).tiny)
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
            codes, texts = _as_texts(column(X, j))
            own = pd.Index(levels, dtype=object).get_indexer(texts) + 1  # the rest are in bin 0
            bins[:, j] = np.append(own, 0)[codes]
        is_present = ~(missing.toarray() if is_sparse(missing) else missing)
        return InputSums(
            _weights_per_bin(bins, batch.weights, split, is_present),
            sums_per_label(is_present, batch.weights**2, split),
        )


def _columns_of(X: Table) -> Iterator[pd.Series]:
    """Taking a sparse matrix's columns one by one is slow, so they go in blocks."""
    n_rows, n_columns = X.shape
    if not is_sparse(X):
        yield from (column(X, j) for j in range(n_columns))
        return
    by_column = sparse.csc_array(X)
    for block in blocks(n_columns, _MOST_DENSE_CELLS // n_rows):
        yield from map(pd.Series, by_column[:, block].toarray().T)


def deciles(series: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each column's weighted deciles. With equal weights they are numpy's."""
    if weights.min() == weights.max():
        # Sorting is several times faster than the selection that np.quantile does.
        ranked = np.sort(series.T, axis=1)
        below, part = np.divmod(_DECILES * (len(series) - 1), 1)
        low = ranked[:, below.astype(int)]
        high = ranked[:, np.minimum(below.astype(int) + 1, len(series) - 1)]
        return (low + part * (high - low)).T
    found = []
    for one in series.T:
        # Equal values are merged, so that the order of their rows does not matter.
        distinct, position = np.unique(one, return_inverse=True)
        below = np.cumsum(np.bincount(position, weights / weights.sum()))
        found.append(distinct[np.searchsorted(below, _DECILES - 1e-12)])  # less the sum's rounding
    return np.transpose(found)


def _slack_for_ties(series: np.ndarray, cuts: np.ndarray, slack: float) -> np.ndarray:
    """Give more room to a cut at a value that many rows share, as in a scorecard."""
    n_tied = np.array([(np.abs(series - cut) <= slack).sum(axis=0) for cut in cuts])
    is_tied = n_tied > max(1, _MANY_TIED * len(series))
    return np.where(is_tied, _TIED_ROUNDING * np.abs(cuts).max(axis=0), 0)


def _edges_at(cuts: np.ndarray, slack: np.ndarray | float) -> np.ndarray:
    """Rounding must not split equal values, and one that fills a decile gets a bin to itself."""
    with np.errstate(over="ignore"):  # as beside the largest float, which nan_to_num leaves
        upper, lower = cuts + slack, (cuts - slack)[1:]
    repeats = cuts[1:] <= upper[:-1]
    return np.sort(np.vstack([upper, np.where(repeats, lower, np.inf)]), axis=0).T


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


def _as_texts(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each row's position among the distinct values (-1 if missing), and those as text."""
    codes, distinct = pd.factorize(hashable(values))
    texts = []
    for value in distinct:
        is_whole = isinstance(value, float) and value.is_integer()  # NaN turns integers into floats
        texts.append(str(int(value) if is_whole else value))
    return codes, texts


def _frequent_levels(values: pd.Series) -> list[str]:
    codes, texts = _as_texts(values)
    counts = pd.Series(np.bincount(codes[codes >= 0], minlength=len(texts)), texts, dtype=int)
    counts = counts.groupby(level=0).sum().sort_values(ascending=False, kind="stable")
    return counts.index[counts >= _FEWEST_PER_LEVEL][: N_BINS - 1].tolist()
