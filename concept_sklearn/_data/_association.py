"""Pairwise-complete association between columns of any type."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .._support.messages import check_choice
from .._support.numbers import ratio
from .._support.parallel import SERIAL, Workers
from ._containers import column, hashable, holds_vectors, is_numeric, is_sparse
from ._correlate import correlate, correlate_sparse
from ._types import CorrelationMethod, Table


def is_nominal(values: pd.Series) -> bool:
    """Whether a column's values have no order."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return not values.dtype.ordered
    if values.dtype == object:
        dated = ("date", "datetime", "datetime64", "timedelta", "timedelta64")
        return not (is_numeric(values) or pd.api.types.infer_dtype(values.dropna()) in dated)
    is_time = values.dtype.kind in "mM" or isinstance(values.dtype, pd.PeriodDtype)
    return not (is_time or is_numeric(values))


def as_numbers(values: pd.Series) -> np.ndarray:
    """Return quantities as floats, and levels as codes from 0. Missing and infinite are NaN."""
    if values.dtype == np.float64:
        result = values.to_numpy()
    elif is_numeric(values):
        result = values.to_numpy(dtype=float, na_value=np.nan)
    elif isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
        result = np.where(values.isna(), np.nan, values.cat.codes)
    elif is_nominal(values):
        result = np.where(values.isna(), np.nan, pd.factorize(hashable(values))[0])
    else:
        if isinstance(values.dtype, pd.PeriodDtype):
            values = values.dt.to_timestamp()
        if values.dtype == object or isinstance(values.dtype, pd.ArrowDtype):
            cells = values.astype(object).where(values.notna(), None)
            is_span = "timedelta" in pd.api.types.infer_dtype(cells)
            values = pd.to_timedelta(cells) if is_span else pd.to_datetime(cells, utc=True)
        result = (values - values.min()).dt.total_seconds().to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isinf(result), np.nan, result) if np.isinf(result).any() else result


def associations(
    X: Table, method: CorrelationMethod = "spearman", workers: Workers = SERIAL
) -> np.ndarray:
    """Return the square matrix of associations between X's columns.

    Ordered columns are correlated. Two unordered ones get Cramér's V, and one of each the
    correlation ratio, both less what chance gives that many levels. A column that is constant on
    a pair's rows gives NaN, as does one of vectors, or with about one level per row.
    """
    check_choice("method", method, ("spearman", "pearson"))
    n_rows, n_columns = X.shape
    if is_sparse(X):
        X = X.tocsc()
        if np.isfinite(X.data).all():
            return correlate_sparse(X, ranked=method == "spearman")
    levels = {j: _levels(v) for j in range(n_columns) if is_nominal(v := column(X, j))}
    ordered = [j for j in range(n_columns) if j not in levels]
    matrix = np.full((n_columns, n_columns), np.nan)
    matrix[np.ix_(ordered, ordered)] = correlate(
        lambda j: as_numbers(column(X, ordered[j])),
        n_rows,
        len(ordered),
        method == "spearman",
        workers,
    )
    for j in range(n_columns if levels else 0):
        numbers = None if j in levels else as_numbers(column(X, j))
        for i, codes in levels.items():
            if numbers is not None:
                matrix[i, j] = matrix[j, i] = _correlation_ratio(codes, numbers)
            elif i <= j:
                matrix[i, j] = matrix[j, i] = _cramers_v(codes, levels[j])
    return matrix


def _levels(values: pd.Series) -> np.ndarray:
    """Return codes from 0, and -1 where there is no level: in a gap, or in a column of vectors."""
    if holds_vectors(values):
        return np.full(len(values), -1)
    return np.nan_to_num(as_numbers(values), nan=-1).astype(np.int64)


def opaque_columns(X: Table) -> list[int]:
    """Return the columns of vectors, free text or identifiers, whose level codes say nothing."""
    if is_sparse(X):
        return []
    return [j for j in range(X.shape[1]) if _is_opaque(column(X, j))]


def _is_opaque(values: pd.Series) -> bool:
    if not is_nominal(values):
        return False
    if holds_vectors(values):
        return True
    codes = _levels(values)
    return bool((codes >= 0).any()) and _is_identifier(codes[codes >= 0])


def _is_identifier(codes: np.ndarray) -> bool:
    """With about one level per row, a column would seem to determine every other."""
    return bool(np.count_nonzero(np.bincount(codes)) >= 0.9 * len(codes))


def _correlation_ratio(codes: np.ndarray, numbers: np.ndarray) -> float:
    both = (codes >= 0) & ~np.isnan(numbers)
    codes, numbers = codes[both], numbers[both]
    if not len(codes) or np.ptp(codes) == 0 or _is_identifier(codes):
        return np.nan
    if numbers.min() == numbers.max():
        return np.nan
    # Scaled first, and exactly, so that neither the mean nor the squares overflow or vanish.
    numbers = np.ldexp(numbers, -np.frexp(np.abs(numbers).max())[1])
    numbers = numbers - numbers.mean()
    sizes = np.bincount(codes)
    explained = np.nansum(ratio(np.bincount(codes, numbers) ** 2, sizes)) / (numbers**2).sum()
    by_chance = (np.count_nonzero(sizes) - 1) / (len(codes) - 1)
    return float(np.sqrt(np.clip((explained - by_chance) / (1 - by_chance), 0, 1)))  # Kelley's


def _cramers_v(a: np.ndarray, b: np.ndarray) -> float:
    both = (a >= 0) & (b >= 0)
    a, b = a[both], b[both]
    in_a, in_b = np.bincount(a), np.bincount(b)
    fewest, most = sorted([np.count_nonzero(in_a), np.count_nonzero(in_b)])
    if fewest < 2 or _is_identifier(a) or _is_identifier(b):
        return np.nan
    cells, counts = np.unique(a * len(in_b) + b, return_counts=True)
    in_row, in_column = in_a[cells // len(in_b)], in_b[cells % len(in_b)]
    phi_squared = (counts / in_row * (counts / in_column)).sum() - 1
    # Bergsma's correction, of the statistic and of the largest value that it can take.
    by_chance = (fewest - 1) * (most - 1) / (len(a) - 1)
    largest = (fewest - 1) - (fewest - 1) ** 2 / (len(a) - 1)
    return float(np.sqrt(np.clip((phi_squared - by_chance) / largest, 0, 1)))
