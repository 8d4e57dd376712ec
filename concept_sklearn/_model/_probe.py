"""Tracing columns through a transformer of unknown structure, by changing its input."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from .._data import (
    Table,
    cannot_be_missing,
    column,
    concat_rows,
    copy_rows,
    fill_columns,
    labels_of,
    mix,
    redraw_columns,
    take_rows,
)
from .._support.numbers import sample_rows

# Probing transforms its rows many times, so they are limited. Every level of a category may have
# an output of its own, but for a number a few values from each part of its range will do.
_RANDOM_ROWS = 200
_MOST_LEVELS = 1000
_ROWS_PER_NUMBER = 20
# The share of cells that stay when gaps are made: a step needs values to fill the gaps from.
_KEPT_SHARE = 0.7


class Untraceable(Exception):
    """Some encoded column does not have exactly one source."""


class _MixesColumns(Untraceable):
    """Some encoded column has several sources."""


def covering_rows(X: Table) -> np.ndarray:
    """Choose rows that show every category, missing state and extreme, plus random ones."""
    chosen = [sample_rows(X.shape[0], _RANDOM_ROWS, seed=0)]
    if not sparse.issparse(X):
        chosen += [_one_row_per_value(column(X, j)) for j in range(X.shape[1])]
    return np.unique(np.concatenate(chosen))


def _one_row_per_value(values: pd.Series) -> np.ndarray:
    n_spread = _ROWS_PER_NUMBER
    if not pd.api.types.is_numeric_dtype(values):
        values = values.astype(str)  # mixed objects cannot be sorted
        n_spread = _MOST_LEVELS
    codes, _ = pd.factorize(values, sort=True)
    _, rows = np.unique(codes, return_index=True)
    if len(rows) <= _MOST_LEVELS:
        return rows
    # A missing value sorts first, so the smallest one may be second.
    spread = np.linspace(1, len(rows) - 1, n_spread).astype(int)
    return rows[np.r_[0, spread]]


def probe(step: BaseEstimator, X: Table) -> np.ndarray:
    """Trace on X. Then try it with gaps: a step may fill one column's from another's values."""
    sources = _trace_by_shuffling(step, X)
    try:
        _trace_by_shuffling(step, _with_gaps(X))
    except _MixesColumns:
        raise
    except Exception:
        # No fault, whatever a user's step raises here: one that takes no gaps is never given any.
        pass
    return sources


def check_sources(encode: Callable[[Table], Table], sources: np.ndarray, X: Table) -> None:
    """Raise `Untraceable` if, on any of these rows, an output reads more than its one source.

    `probe` finds the sources on a few rows. A step may read another column on a few others.
    """
    _check_by_shuffling(encode, sources, X)
    try:
        _check_by_shuffling(encode, sources, _with_gaps(X))
    except _MixesColumns:
        raise
    except Exception:  # as in `probe`
        pass


def _check_by_shuffling(encode: Callable[[Table], Table], sources: np.ndarray, X: Table) -> None:
    """Any two columns' numbers differ in some bit, so each moves once while the other stays."""
    n_rows, n_columns = X.shape
    intact, inputs = encode(X), np.arange(n_columns)
    # One random cycle, so that no row is its own donor.
    order = np.random.default_rng(0).permutation(n_rows)
    donors = np.empty(n_rows, dtype=int)
    donors[order] = np.roll(order, 1)
    for bit in range((n_columns - 1).bit_length()):
        has_bit = (inputs >> bit) & 1 == 1
        for is_moved in (has_bit, ~has_bit):
            try:
                shuffled = encode(redraw_columns(X, inputs[is_moved], donors))
            except Exception as error:  # a user's step may raise anything
                raise Untraceable(f"a step fails on shuffled rows: {error}") from error
            if (_differing_columns(intact, shuffled) & ~is_moved[sources]).any():
                raise _MixesColumns("a step mixes columns on some rows")


def _with_gaps(X: Table) -> Table:
    n_rows, n_columns = X.shape
    nullable = [j for j in range(n_columns) if not cannot_be_missing(column(X, j).dtype)]
    blank_row = fill_columns(take_rows(X, slice(0, 1)), nullable, [np.nan] * len(nullable))
    is_kept = np.random.default_rng(0).random(X.shape) < _KEPT_SHARE
    is_kept[:, np.setdiff1d(np.arange(n_columns), nullable)] = True
    pool = concat_rows([X, blank_row])
    return mix(pool, np.arange(n_rows), np.full(n_rows, n_rows), is_kept)


def _trace_by_shuffling(step: BaseEstimator, X: Table) -> np.ndarray:
    """Find each output's source with two transforms per bit of the column number.

    Shuffle the columns whose number has a bit set, then the others. An output with one source
    changes in exactly one of the two, which spells out that source. One with several changes
    in both for some bit.
    """
    name = type(step).__name__
    n_rows, n_in = X.shape
    intact = step.transform(copy_rows(X))
    n_out = 1 if np.ndim(intact) == 1 else np.shape(intact)[1]
    inputs = np.arange(n_in)
    # The shift moves every row, so it changes any column that is not constant.
    shuffles = [np.roll(np.arange(n_rows), 1), np.random.default_rng(0).permutation(n_rows)]

    def changed_by(columns: np.ndarray) -> np.ndarray:
        results = (step.transform(redraw_columns(X, columns, donors)) for donors in shuffles)
        return np.logical_or(*(_differing_columns(intact, result) for result in results))

    sources = np.zeros(n_out, dtype=int)
    is_traced = np.ones(n_out, dtype=bool)
    for bit in range((n_in - 1).bit_length()):
        has_bit = (inputs >> bit) & 1 == 1
        try:
            with_bit = changed_by(inputs[has_bit])
            without_bit = changed_by(inputs[~has_bit])
        except Exception as error:  # a user's step may raise anything
            raise Untraceable(f"{name} fails on shuffled rows: {error}") from error
        if (with_bit & without_bit).any():
            raise _MixesColumns(f"{name} mixes columns")
        sources |= with_bit.astype(int) << bit
        is_traced &= with_bit | without_bit
    if is_traced.all():
        return sources

    # The other outputs are constant on these rows. Place them by position, or else by name.
    if n_out == n_in and is_traced.any() and (sources == inputs)[is_traced].all():
        return inputs
    input_labels = labels_of(X) or []
    output_labels = labels_of(intact) or [None] * n_out
    for output in np.flatnonzero(~is_traced):
        if output_labels[output] not in input_labels:
            raise Untraceable(f"an output of {name} is constant here, so its source is unknown")
        sources[output] = input_labels.index(output_labels[output])
    return sources


def _differing_columns(before: Table, after: Table) -> np.ndarray:
    if sparse.issparse(before):
        return np.asarray((before != after).sum(axis=0)).ravel() > 0
    old, new = pd.DataFrame(np.asarray(before)), pd.DataFrame(np.asarray(after))
    both_missing = old.isna() & new.isna()
    return (old.ne(new) & ~both_missing).any().to_numpy()
