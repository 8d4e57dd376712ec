"""Pairwise-complete Pearson and Spearman correlation by matrix products.

Columns that are missing on the same rows form a tile, so each pair of tiles has one set of
complete rows and needs one product. A column is sorted once, into dense codes; its ranks on any
subset of rows then follow in linear time by counting codes.

Scattered gaps make a tile of every column, and products gain nothing. A kernel then ranks and
multiplies pair by pair.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from .._support.errors import Unsupported
from .._support.jit import JobSize, Ledger, compiled
from .._support.numbers import blocks, ratio, sort_with_order
from .._support.parallel import SERIAL, Workers, stop_if_abandoned

_TILE_CELLS = 2**24
_THREAD_CELLS = 2**21
"""Below this, threads cost more than they save."""
_THREAD_ROWS = 10_000
"""Below this, a call of the kernel is so short that threads would only wait for the GIL."""
_COMPILE_CELLS = 10**8
"""Rows times pairs that NumPy ranks in the time that compiling takes."""
_PAIR_CELLS = 2000
"""What NumPy's calls for one pair cost, in rows."""
_LEDGER = Ledger(Path(__file__).with_name("_rank_kernel.py"), "spearman")

Reader = Callable[[int], np.ndarray]


def correlate(
    read: Reader, n_rows: int, n_columns: int, ranked: bool, workers: Workers
) -> np.ndarray:
    """Correlate the columns that ``read`` returns as floats, with NaN where missing."""
    patterns: dict[bytes, list[int]] = {}
    for j in range(n_columns):
        values = read(j)
        missing = np.isnan(values)
        if not missing.all() and np.nanmin(values) < np.nanmax(values):
            patterns.setdefault(np.packbits(missing).tobytes(), []).append(j)
    groups = list(patterns.values())
    matrix = np.full((n_columns, n_columns), np.nan)
    if ranked and len(groups) > 1:
        shared = [group for group in groups if len(group) > 1]
        scattered = [group[0] for group in groups if len(group) == 1]
        others = [j for group in shared for j in group]
        n_pairs = len(scattered) * (len(scattered) / 2 + len(others))
        work = n_pairs * (n_rows + _PAIR_CELLS)
        if scattered and _LEDGER.is_worthwhile(JobSize(work, work), _COMPILE_CELLS):
            with suppress(Unsupported):  # without numba, the products give the same numbers
                _fill_by_pairs(matrix, read, n_rows, scattered, others, workers)
                groups = shared
    _fill_by_products(matrix, read, n_rows, groups, ranked, workers)
    return _tidy(matrix)


class _Coded(NamedTuple):
    """A column as the kernel takes it. Unsigned, so that numba looks for no negative index."""

    codes: np.ndarray
    counts: np.ndarray
    gaps: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> _Coded:
        gaps = np.flatnonzero(np.isnan(values))
        codes = _dense_codes(values) + 1
        codes[gaps] = 0
        counts = np.bincount(codes).astype(np.int32)
        return cls(codes.view(np.uint32), counts, gaps.astype(np.uint32))


def _fill_by_pairs(
    matrix: np.ndarray,
    read: Reader,
    n_rows: int,
    scattered: list[int],
    others: list[int],
    workers: Workers,
) -> None:
    """Correlate the ranks of each scattered column with those of every column."""
    with compiled("correlation"):
        from ._rank_kernel import spearman

        # Compiled here, so that an error in reading a column is not taken for numba's.
        trial = _Coded.of(np.arange(2.0))
        spearman(*trial, *trial)
    columns = scattered + others
    if n_rows < _THREAD_ROWS:
        workers = SERIAL

    def coded(positions: range) -> dict[int, _Coded]:
        results = workers.threads(lambda a: _Coded.of(read(columns[a])), positions)
        return dict(zip(positions, results, strict=True))

    def fill(left: dict[int, _Coded], right: dict[int, _Coded], a: int) -> None:
        stop_if_abandoned()
        later = [b for b in right if b >= a]
        partners = [columns[b] for b in later]
        values = [spearman(*left[a], *right[b]) for b in later]
        matrix[columns[a], partners] = matrix[partners, columns[a]] = values

    # Two blocks of columns are held at a time.
    size = _TILE_CELLS // n_rows
    for first in blocks(len(scattered), size):
        left = coded(range(first.start, first.stop))
        workers.threads(partial(fill, left, left), list(left))
        rest = range(first.stop, len(columns))
        for second in blocks(len(rest), size):
            workers.threads(partial(fill, left, coded(rest[second])), list(left))


def _fill_by_products(
    matrix: np.ndarray,
    read: Reader,
    n_rows: int,
    groups: list[list[int]],
    ranked: bool,
    workers: Workers,
) -> None:
    """Correlate the columns of ``groups``, each of which is missing on one set of rows."""
    tiles = [group[part] for group in groups for part in blocks(len(group), _TILE_CELLS // n_rows)]
    keeps_codes = ranked and n_rows * len(matrix) <= 8 * _TILE_CELLS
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
            if second is first:
                product = left @ left.T
            else:
                product = left @ standardised(second, chosen, len(rows)).T
            matrix[np.ix_(first, second)], matrix[np.ix_(second, first)] = product, product.T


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
