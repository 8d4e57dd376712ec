"""Tracing columns through a transformer of unknown structure, by changing its input."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._data import (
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

_MOST_LEVELS = 1000


class Untraceable(Exception):
    """Some encoded column does not have exactly one source."""


def covering_rows(X: Any) -> np.ndarray:
    """Choose rows that show every category, missing state and extreme, plus random ones."""
    chosen = [sample_rows(X.shape[0], 200, seed=0)]
    for j in range(0 if sparse.issparse(X) else X.shape[1]):
        values = column(X, j)
        numeric = pd.api.types.is_numeric_dtype(values)
        codes, _ = pd.factorize(values if numeric else values.astype(str), sort=True)
        first = np.unique(codes, return_index=True)[1]
        if len(first) > _MOST_LEVELS:
            spread = np.linspace(1, len(first) - 1, 20 if numeric else _MOST_LEVELS).astype(int)
            first = first[np.r_[0, spread]]
        chosen.append(first)
    return np.unique(np.concatenate(chosen))


class _Mixes(Untraceable):
    pass


def probe(step: Any, X: Any) -> np.ndarray:
    """Trace on X. Then try it with gaps: a step may fill one column's from another's values."""
    sources, (n_rows, n_in) = _probe(step, X), X.shape
    try:
        gappy = [j for j in range(n_in) if not cannot_be_missing(column(X, j).dtype)]
        blank = fill_columns(take_rows(X, slice(0, 1)), gappy, [np.nan] * len(gappy))
        is_kept = np.random.default_rng(0).random(X.shape) < 0.7
        is_kept[:, np.setdiff1d(np.arange(n_in), gappy)] = True
        _probe(
            step, mix(concat_rows([X, blank]), np.arange(n_rows), np.full(n_rows, n_rows), is_kept)
        )
    except _Mixes:
        raise
    except Exception:  # the step takes no gaps, so it will never be given any
        pass
    return sources


def _probe(step: Any, X: Any) -> np.ndarray:
    """Find each output's source with two transforms per bit of the column number.

    Shuffle the columns whose number has a bit set, then the others. An output with one source
    changes in exactly one of the two, which spells out that source. One with several changes
    in both for some bit.
    """
    name, (n_rows, n_in) = type(step).__name__, X.shape
    base = step.transform(copy_rows(X))
    n_out = 1 if np.ndim(base) == 1 else np.shape(base)[1]
    inputs, rng = np.arange(n_in), np.random.default_rng(0)
    shuffles = [np.roll(np.arange(n_rows), 1), rng.permutation(n_rows)]

    def changes(columns: np.ndarray) -> np.ndarray:
        results = (step.transform(redraw_columns(X, columns, donors)) for donors in shuffles)
        return np.logical_or(*(_differs(base, result) for result in results))

    sources, traced = np.zeros(n_out, dtype=int), np.ones(n_out, dtype=bool)
    for bit in range((n_in - 1).bit_length()):
        has_bit = (inputs >> bit) & 1 == 1
        try:
            on, off = changes(inputs[has_bit]), changes(inputs[~has_bit])
        except Exception as error:
            raise Untraceable(f"{name} fails on shuffled rows: {error}") from error
        if (on & off).any():
            raise _Mixes(f"{name} mixes columns")
        sources |= on.astype(int) << bit
        traced &= on | off
    if traced.all():
        return sources
    if n_out == n_in and traced.any() and (sources == inputs)[traced].all():
        return inputs
    before, after = labels_of(X) or [], labels_of(base) or [None] * n_out
    for output in np.flatnonzero(~traced):
        if after[output] not in before:
            raise Untraceable(f"an output of {name} is constant here, so its source is unknown")
        sources[output] = before.index(after[output])
    return sources


def _differs(a: Any, b: Any) -> np.ndarray:
    if sparse.issparse(a):
        return np.asarray((a != b).sum(axis=0)).ravel() > 0
    a, b = (pd.DataFrame(np.asarray(table)) for table in (a, b))
    return (a.ne(b) & ~(a.isna() & b.isna())).any().to_numpy()
