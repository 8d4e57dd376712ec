"""How often each value of one column occurs in each period."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._data import is_widely_shared, take_rows
from ..._support.numbers import ratio
from ..drift import as_texts

DECILES = np.arange(1, 10) / 10


class Rows(NamedTuple):
    """What all columns share."""

    periods: np.ndarray
    n_periods: int
    weights: np.ndarray
    groups: np.ndarray | None

    def take(self, rows: slice) -> Rows:
        return Rows(
            self.periods[rows], self.n_periods, self.weights[rows], take_rows(self.groups, rows)
        )


@dataclass(frozen=True)
class Tally:
    """A *cell* is one value in one period. Cells are sorted by period, and then by value.

    Rows without a value take no part.
    """

    values: np.ndarray
    """The distinct numbers in ascending order, or the distinct texts."""
    is_shared: np.ndarray
    """Per value: whether enough rows or groups have it for it to be stored or quoted."""
    code: np.ndarray
    """Per cell, the position of its value. The next three are per cell too."""
    period: np.ndarray
    count: np.ndarray
    weight: np.ndarray
    n_periods: int

    @classmethod
    def of(cls, column: pd.Series, rows: Rows, *, is_number: bool) -> Tally:
        if is_number:
            if column.dtype.kind not in "biuf":
                column = pd.to_numeric(column.astype(object), errors="coerce")
            numbers = column.to_numpy(dtype=float, na_value=np.nan)
            is_present = ~np.isnan(numbers)
            values, codes = np.unique(numbers[is_present], return_inverse=True)
        else:
            codes, values = as_texts(column)
            is_present = codes >= 0
            codes = codes[is_present]
        is_shared = np.zeros(len(values), dtype=bool)
        if len(values):
            groups = None if rows.groups is None else rows.groups[is_present]
            is_shared[codes] = is_widely_shared(codes, groups)

        cells = np.arange(len(values))
        if rows.n_periods > 1:
            keys = rows.periods[is_present].astype(np.int64) * len(values) + codes
            codes, cells = pd.factorize(keys, sort=True)
        period, code = np.divmod(cells, max(len(values), 1))
        weight = np.bincount(codes, rows.weights[is_present])
        return cls(values, is_shared, code, period, np.bincount(codes), weight, rows.n_periods)

    @property
    def is_number(self) -> bool:
        return self.values.dtype != object

    def sums(self, per_cell: np.ndarray) -> np.ndarray:
        """Add up each period's cells."""
        if self.n_periods == 1:  # many times faster
            return per_cell.sum(keepdims=True)
        return np.bincount(self.period, per_cell, self.n_periods)

    def shares(self) -> np.ndarray:
        """Return each cell's share of its period."""
        return np.nan_to_num(ratio(self.weight, self.sums(self.weight)[self.period]))

    def quantiles(self, per_cell: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Return (periods, deciles) of a number per cell. NaN for a period without weight."""
        totals = self.sums(weight)
        order = np.lexsort((per_cell, self.period))
        wanted = (np.cumsum(totals) - totals)[:, None] + totals[:, None] * DECILES
        found = np.searchsorted(np.cumsum(weight[order]), wanted)
        deciles = np.append(per_cell[order], np.nan)[found]
        return np.where(totals[:, None] > 0, deciles, np.nan)
