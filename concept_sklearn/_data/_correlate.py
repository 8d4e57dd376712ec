"""Pairwise-complete Pearson and Spearman correlation by matrix products.

Columns that are missing on the same rows form a tile, so each pair of tiles has one set of
complete rows and needs one product. A column is sorted once, into dense codes; its ranks on any
subset of rows then follow in linear time by counting codes.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from .._support.numbers import blocks, ratio, sort_with_order
from .._support.parallel import Workers

_TILE_CELLS = 2**24
_THREAD_CELLS = 2**21
"""Below this, threads cost more than they save."""


def correlate(
    read: Callable[[int], np.ndarray], n_rows: int, n_columns: int, ranked: bool, workers: Workers
) -> np.ndarray:
    """Correlate the columns that ``read`` returns as floats, with NaN where missing."""
    patterns: dict[bytes, list[int]] = {}
    for j in range(n_columns):
        values = read(j)
        missing = np.isnan(values)
        if not missing.all() and np.nanmin(values) < np.nanmax(values):
            patterns.setdefault(np.packbits(missing).tobytes(), []).append(j)
    tiles = [
        group[part]
        for group in patterns.values()
        for part in blocks(len(group), _TILE_CELLS // n_rows)
    ]
    keeps_codes = ranked and n_rows * n_columns <= 8 * _TILE_CELLS
    codes: dict[int, np.ndarray] = {}
    masks: dict[int, np.ndarray] = {}

    def present(tile: list[int]) -> np.ndarray:
        if tile[0] not in masks:
            masks[tile[0]] = np.packbits(~np.isnan(read(tile[0])))
        return masks[tile[0]]

    def standardised(tile: list[int], rows: np.ndarray | slice, size: int) -> np.ndarray:
        result = np.empty((len(tile), size))

        def fill(part: slice) -> None:
            for out, j in zip(result[part], tile[part], strict=True):
                if not ranked:
                    _standardise(read(j)[rows], out)
                    continue
                own = codes[j] if j in codes else _dense_codes(read(j))
                if keeps_codes:
                    codes[j] = own
                _standardise_ranks(own[rows].astype(np.intp), out)

        workers.threads(fill, blocks(len(tile), _THREAD_CELLS // size))
        return result

    matrix = np.full((n_columns, n_columns), np.nan)
    for a, first in enumerate(tiles):
        last, left = None, np.empty(0)
        for second in tiles[a:]:
            both = present(first) & present(second)
            rows = np.flatnonzero(np.unpackbits(both, count=n_rows))
            if len(rows) < 2:
                continue
            chosen = slice(None) if len(rows) == n_rows else rows
            if last is None or not np.array_equal(both, last):
                left = np.empty(0)  # freed before its successor is built
                last, left = both, standardised(first, chosen, len(rows))
            product = (
                left @ (left if second is first else standardised(second, chosen, len(rows))).T
            )
            matrix[np.ix_(first, second)], matrix[np.ix_(second, first)] = product, product.T
    return _tidy(matrix)


def _tidy(matrix: np.ndarray) -> np.ndarray:
    np.fill_diagonal(matrix, np.where(np.isnan(matrix.diagonal()), np.nan, 1))
    return matrix.clip(-1, 1, out=matrix)


def _dense_codes(values: np.ndarray) -> np.ndarray:
    """Number the distinct values in order. Missing ones come last, and are never looked at."""
    ranked, order = sort_with_order(np.where(np.isnan(values), np.inf, values))
    codes = np.empty(len(values), dtype=np.int32)
    codes[order[0]] = 0
    codes[order[1:]] = np.cumsum(ranked[1:] != ranked[:-1], dtype=np.int32)
    return codes


def _standardise_ranks(codes: np.ndarray, out: np.ndarray) -> None:
    counts = np.bincount(codes)
    centred = (2 * np.cumsum(counts) - counts - len(codes)).astype(float)
    np.take(centred, codes, out=out, mode="clip")
    out *= 1 / (np.sqrt(np.einsum("i,i", out, out)) or np.nan)


def _standardise(values: np.ndarray, out: np.ndarray) -> None:
    np.subtract(values, values.mean(), out=out)
    out /= np.abs(out).max() if np.ptp(values) else np.nan
    out /= np.sqrt(np.einsum("i,i", out, out))


def correlate_sparse(X: sparse.csr_array, ranked: bool) -> np.ndarray:
    """Correlate a complete sparse matrix. Ranks measured from that of zero are sparse too."""
    X = sparse.csc_array(X, dtype=float, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    n_rows, constant = X.shape[0], np.zeros(X.shape[1], dtype=bool)
    for j, values in enumerate(np.split(X.data, X.indptr[1:-1])):
        n_zeros = n_rows - len(values)
        constant[j] = not len(values) or (not n_zeros and np.ptp(values) == 0)
        if ranked:
            zero = (values < 0).sum() + (n_zeros + 1) / 2
            values[:] = rankdata(values) + n_zeros * (values > 0) - zero
        if not n_zeros:
            values -= values.mean()
    sums = X.sum(axis=0)
    matrix = (X.T @ X).toarray()
    matrix -= np.outer(sums, sums / n_rows)
    scale = ratio(1, np.sqrt(np.where(constant, 0, matrix.diagonal())))
    matrix *= scale
    matrix *= scale[:, None]
    return _tidy(matrix)
