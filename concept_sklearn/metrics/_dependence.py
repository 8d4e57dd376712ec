"""One column's contributions, summed up in bins of its values."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._data import FEWEST_SHARING, as_numbers, is_nominal, is_numeric, is_widely_shared

FEWEST_ROWS = FEWEST_SHARING  # a report holds no rows, and a smaller bin would all but show them
_MOST_BINS = 20
_BAND = (0.1, 0.9)

NO_BINS = pd.DataFrame(
    {
        "path": pd.Series(dtype=str),
        "bin": pd.Series(dtype="int64"),
        "value": pd.Series(dtype=float),
        "label": pd.Series(dtype=str),
        "n_rows": pd.Series(dtype="int64"),
        "contribution": pd.Series(dtype=float),
        "low": pd.Series(dtype=float),
        "high": pd.Series(dtype=float),
    }
)


@dataclass(frozen=True)
class _Bin:
    rows: np.ndarray
    label: str
    value: float = np.nan


def describe_bins(
    cells: pd.Series, pushes: np.ndarray, weights: np.ndarray, groups: np.ndarray | None
) -> list[dict[str, object]]:
    """Describe each bin. Gaps come last. Too few gaps or rare levels for a bin are left out.

    ``groups`` are numbered from 0.
    """
    if is_nominal(cells):
        bins = list(_level_bins(cells, groups))
    else:
        bins = list(_ordered_bins(cells, weights, groups))
    bins.append(_Bin(np.flatnonzero(cells.isna()), "missing"))
    described: list[dict[str, object]] = []
    for each in bins:
        if len(each.rows) < FEWEST_ROWS or _has_few_groups(each.rows, groups):
            continue
        rows = each.rows[np.argsort(pushes[each.rows])]
        cumulative = np.cumsum(weights[rows])
        low, high = pushes[rows[np.searchsorted(cumulative / cumulative[-1], _BAND)]]
        described.append(
            {
                "bin": len(described),
                "value": each.value,
                "label": each.label,
                "n_rows": len(rows),
                "contribution": np.average(pushes[rows], weights=weights[rows]),
                "low": low,
                "high": high,
            }
        )
    return described


def _has_few_groups(rows: np.ndarray, groups: np.ndarray | None) -> bool:
    """Whether a bin's mean would be a few people's. Of a few sites, half are enough."""
    if groups is None:
        return False
    return len(np.unique(groups[rows])) < min(FEWEST_SHARING, (groups.max() + 1) // 2)


def _can_be_named(values: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    return is_widely_shared(pd.factorize(values, use_na_sentinel=False)[0], groups)


def _level_bins(cells: pd.Series, groups: np.ndarray | None) -> Iterator[_Bin]:
    """Yield the most frequent levels, and then all others together."""
    codes = as_numbers(cells)
    is_other = ~np.isnan(codes)
    counts = np.bincount(codes[is_other & _can_be_named(codes, groups)].astype(np.intp))
    for code in np.argsort(-counts, kind="stable")[: _MOST_BINS - 1]:
        if counts[code] >= FEWEST_ROWS:
            rows = np.flatnonzero(codes == code)
            is_other[rows] = False
            yield _Bin(rows, str(cells.iloc[rows[0]]))
    yield _Bin(np.flatnonzero(is_other), "(other)")


def _ordered_bins(
    cells: pd.Series, weights: np.ndarray, groups: np.ndarray | None
) -> Iterator[_Bin]:
    values = as_numbers(cells)
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]  # NaN sorts last
    is_quantity = is_numeric(cells)
    can_be_named = _can_be_named(values, groups)
    for rows in _split(order, values[order]):
        if is_quantity:
            # No label gives a bin's ends: the outermost are single rows' values.
            mean = float(np.average(values[rows], weights=weights[rows]))
            yield _Bin(rows, f"{mean:.6g}", mean)
        elif isinstance(cells.dtype, pd.CategoricalDtype):
            ends = [str(cells.iloc[k]) if can_be_named[k] else "(rare)" for k in rows[[0, -1]]]
            yield _Bin(rows, " to ".join(dict.fromkeys(ends)))
        elif values[rows[0]] == values[rows[-1]]:
            yield _Bin(rows, str(cells.iloc[rows[0]]))
        else:  # dates and durations
            middle = str(cells.iloc[rows[len(rows) // 2]])
            yield _Bin(rows, f"around {middle.removesuffix(' 00:00:00')}")


def _split(order: np.ndarray, ranked: np.ndarray) -> Iterator[np.ndarray]:
    """Cut sorted rows into runs of about equal length. Equal values stay together."""
    n_rows = len(order)
    size = FEWEST_ROWS
    if np.count_nonzero(ranked[1:] != ranked[:-1]) >= _MOST_BINS:
        size = max(size, int(np.ceil(n_rows / _MOST_BINS)))
    start = 0
    while start < n_rows:
        last = ranked[min(start + size, n_rows) - 1]
        first_tied = int(np.searchsorted(ranked, last, side="left"))
        stop = int(np.searchsorted(ranked, last, side="right"))
        # A very common value, such as a balance of zero, must not swallow the ones before it.
        if stop - first_tied >= 2 * size and first_tied - start >= FEWEST_ROWS:
            stop = first_tied
        if n_rows - stop < FEWEST_ROWS:
            stop = n_rows
        yield order[start:stop]
        start = stop
