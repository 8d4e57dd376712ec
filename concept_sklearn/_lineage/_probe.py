"""Tracing columns through a transformer of unknown structure, by changing its input."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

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
    dense,
    fill_columns,
    is_float_frame,
    labels_of,
    mix,
    take_rows,
)
from .._support.numbers import sample_rows
from ._shuffler import Shuffler
from ._sources import Sources

# Probing transforms its rows many times, so they are limited. Every level of a category may have
# an output of its own, but for a number a few values from each part of its range will do.
_RANDOM_ROWS = 200
_MOST_LEVELS = 1000
_ROWS_PER_NUMBER = 20
# The share of cells that stay when gaps are made: a step needs values to fill the gaps from.
_KEPT_SHARE = 0.7
# Each column that a mixed output may read costs a transform. With more, it counts as reading all.
_MOST_TRIED_ALONE = 256
_GAP = np.array(None)


class Untraceable(Exception):
    """It cannot be told which columns some encoded one is made from."""


class _ReadsMore(Untraceable):
    """Some encoded column changes although its known sources do not."""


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


def probe(step: BaseEstimator, X: Table) -> sparse.csr_array:
    """Return the (outputs x inputs) pattern of what the step reads.

    It is also tried with gaps, since it may fill one column's from another's values.
    """
    reads = _trace_by_shuffling(step, X)
    # No fault, whatever a user's step raises here: one that takes no gaps is never given any.
    with suppress(Exception):
        reads = reads + _trace_by_shuffling(step, _with_gaps(X))
    return reads


def check_sources(encode: Callable[[Table], Table], sources: Sources, X: Table) -> None:
    """Raise `Untraceable` if, on any of these rows, an output reads more than its sources.

    `probe` finds the sources on a few rows. A step may read another column on a few others.
    """
    _check_by_shuffling(encode, sources, X)
    try:
        _check_by_shuffling(encode, sources, _with_gaps(X))
    except _ReadsMore:
        raise
    except Exception:  # as in `probe`
        pass


def _check_by_shuffling(encode: Callable[[Table], Table], sources: Sources, X: Table) -> None:
    n_rows = X.shape[0]
    intact = encode(X)
    # One random cycle, so that no row is its own donor.
    order = np.random.default_rng(0).permutation(n_rows)
    donors = np.empty(n_rows, dtype=int)
    donors[order] = np.roll(order, 1)
    shuffler = Shuffler(X)
    for is_moved in separating_sets(sources):
        try:
            shuffled = encode(shuffler.redrawn(np.flatnonzero(is_moved), donors))
        except Exception as error:  # a user's step may raise anything
            raise Untraceable(f"raises {type(error).__name__} on shuffled rows") from error
        may_change = sources.reads @ is_moved
        if (differing_columns(intact, shuffled) & ~may_change).any():
            raise _ReadsMore("mixes columns on some rows")


def separating_sets(sources: Sources) -> Iterator[np.ndarray]:
    """Yield masks such that, for each output, any other column moves while its sources stay."""
    inputs = np.arange(sources.reads.shape[1])
    for has_bit in _bits(len(inputs)):  # any two columns' numbers differ in some bit
        yield has_bit
        yield ~has_bit
    source_sets = sources.mixed_by_columns()
    if len(source_sets) < len(inputs):
        yield from (~np.isin(inputs, columns) for columns in source_sets)
    else:
        yield from (inputs == j for j in inputs)


def _bits(n_columns: int) -> list[np.ndarray]:
    """Return, for each bit of the columns' numbers, which have it."""
    numbers = np.arange(n_columns)
    return [(numbers >> bit) & 1 == 1 for bit in range((n_columns - 1).bit_length())]


def _with_gaps(X: Table) -> Table:
    n_rows, n_columns = X.shape
    nullable = [j for j in range(n_columns) if not cannot_be_missing(column(X, j).dtype)]
    blank_row = fill_columns(take_rows(X, slice(0, 1)), nullable, [np.nan] * len(nullable))
    is_kept = np.random.default_rng(0).random(X.shape) < _KEPT_SHARE
    is_kept[:, np.setdiff1d(np.arange(n_columns), nullable)] = True
    pool = concat_rows([X, blank_row])
    return mix(pool, np.arange(n_rows), np.full(n_rows, n_rows), is_kept)


def _trace_by_shuffling(step: BaseEstimator, X: Table) -> sparse.csr_array:
    """Find what each output reads, with a few transforms per bit of the column number.

    Shuffle the columns whose number has a bit set, then the others. An output with one source
    changes in exactly one of the two, which spells out that source. One with several changes in
    both for some bit, and the columns that it may read are then shuffled one by one.
    """
    n_rows, n_in = X.shape
    intact = step.transform(copy_rows(X))
    n_out = 1 if np.ndim(intact) == 1 else np.shape(intact)[1]
    # The shift moves every row, so it changes any column that is not constant.
    orders = [np.roll(np.arange(n_rows), 1), np.random.default_rng(0).permutation(n_rows)]
    shuffler = Shuffler(X)

    def changed_by(is_moved: np.ndarray) -> np.ndarray:
        moved = np.flatnonzero(is_moved)
        try:
            results = [step.transform(shuffler.redrawn(moved, donors)) for donors in orders]
        except Exception as error:  # a user's step may raise anything
            raise Untraceable(
                f"{type(step).__name__} raises {type(error).__name__} on shuffled rows"
            ) from error
        return np.logical_or(*(differing_columns(intact, result) for result in results))

    bits = np.array(_bits(n_in))
    with_bit = np.array([changed_by(has_bit) for has_bit in bits])
    without_bit = np.array([changed_by(~has_bit) for has_bit in bits])
    is_constant = ~(with_bit | without_bit).any(axis=0)
    is_single = (with_bit ^ without_bit).all(axis=0)
    spelt = (1 << np.arange(len(bits))) @ with_bit
    is_single &= spelt < n_in
    reads = {int(output): [int(spelt[output])] for output in np.flatnonzero(is_single)}
    reads |= _place_constants(X, intact, reads, np.flatnonzero(is_constant))

    mixed = np.flatnonzero(~is_single & ~is_constant)
    may_read = np.ones((len(mixed), n_in), dtype=bool)
    for has_bit, on, off in zip(bits, with_bit[:, mixed], without_bit[:, mixed], strict=True):
        may_read[np.ix_(on & ~off, ~has_bit)] = False
        may_read[np.ix_(off & ~on, has_bit)] = False
    candidates = np.flatnonzero(may_read.any(axis=0))
    if len(candidates) <= _MOST_TRIED_ALONE:
        for j in candidates:
            may_read[:, j] = changed_by(np.arange(n_in) == j)[mixed]
    for output, row in zip(mixed.tolist(), may_read, strict=True):
        reads[output] = np.flatnonzero(row).tolist()

    pattern = sparse.lil_array((n_out, n_in), dtype=bool)
    for output, inputs in reads.items():
        pattern[output, inputs] = True
    return pattern.tocsr()


def _place_constants(
    X: Table, intact: Table, traced: dict[int, list[int]], constants: np.ndarray
) -> dict[int, list[int]]:
    """A column that is constant here may only be passed on. Find it by position, or by name."""
    keeps_places = bool(traced) and all(inputs == [output] for output, inputs in traced.items())
    if keeps_places and len(traced) + len(constants) == X.shape[1] == np.shape(intact)[-1]:
        return {output: [output] for output in constants}
    inputs, outputs = labels_of(X), labels_of(intact)
    if inputs is None or outputs is None:
        return {}
    return {k: [inputs.index(outputs[k])] for k in constants if outputs[k] in inputs}


def differing_columns(before: Table, after: Table) -> np.ndarray:
    if sparse.issparse(before):
        both_gaps = (before != before).multiply(after != after)  # only NaN differs from itself
        return np.asarray((before != after).sum(axis=0) - both_gaps.sum(axis=0)).ravel() > 0
    if isinstance(before, pd.DataFrame) and isinstance(after, pd.DataFrame):
        if is_float_frame(before):
            return _differs(before.to_numpy(), after.to_numpy())
        # As one array, its numbers would be objects, which are slow to compare.
        is_float = np.array(before.dtypes == np.dtype(float))
        differs = np.zeros(len(is_float), dtype=bool)
        differs[is_float] = _differs(dense(before.loc[:, is_float]), dense(after.loc[:, is_float]))
        for j in np.flatnonzero(~is_float):
            differs[j] = _differs(before.iloc[:, j].to_numpy(), after.iloc[:, j].to_numpy())
        return differs
    return np.atleast_1d(_differs(np.asarray(before), np.asarray(after)))


def _differs(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Compare along the first axis. Two missing values are equal."""
    if old.dtype.kind == new.dtype.kind == "f":  # only NaN differs from itself
        return ((old != new) & ((old == old) | (new == new))).any(axis=0)
    old_gaps, new_gaps = pd.isna(old), pd.isna(new)
    if old.dtype == object or new.dtype == object:  # pandas' NA has no truth value
        old, new = np.where(old_gaps, _GAP, old), np.where(new_gaps, _GAP, new)
    return ((old != new) & ~(old_gaps & new_gaps)).any(axis=0)
