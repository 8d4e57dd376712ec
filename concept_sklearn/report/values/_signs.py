"""What is measured of a column in each period. A review's own periods show how much is usual."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._support.numbers import ratio
from ...metrics import SMALL_GROUP
from ._tally import Tally

MOST = 0.5  # of the rows
_GROWTH = 4  # times its reviewed share, from which a value is a spike
_SOME_GROWTH = 2
_FEWEST_IN_A_SPIKE = 3  # rows. In a small period, every single row would be one
_KNOWN_SPIKE = 0.1  # of the rows, for a number that the review knew
_LEVEL_SPIKE = 0.75  # for a level that it knew
_ON_A_GRID = 0.1  # of the values may be too rare to be known
_MOST_CODES = 20  # a column with no more numbers than these has levels, whose mix may change
_LONE = 2  # times all others of its kind. A new population brings many values, and a fault one
_MEDIAN = 4  # among the deciles


@dataclass(frozen=True)
class Known:
    """What a review keeps of one column. Its numbers are NaN for a column of levels."""

    shares: pd.Series
    """By value, for the most frequent of those that are widely shared."""
    rare_share: float
    """The largest share of any other value."""
    one_row: float
    """The share of a single row, below which a review can tell no rate from zero."""
    low: float = np.nan
    high: float = np.nan
    """The outermost edges of drift's bins, which lie well outside the reviewed range. ``low`` is
    zero for a count or an amount that cannot be less."""
    median: float = np.nan
    log_sizes: np.ndarray = field(default_factory=lambda: np.full(9, np.nan))
    """See `Reading.log_sizes`."""
    off_grid: float = np.nan
    """See `Reading.off_grid`. With periods, that of a typical one against all the others."""
    swing: float = np.nan
    """The range of the periods' medians, if it exceeds the spread of the rows, as with seasons."""
    log_factor: float = np.nan
    """The largest of any period, without its sign."""
    likeness: float = 0.0
    """How far a period's rows share their values, as an hour's flights share its weather: 0 if
    they are independent, and 1 if each period has a single value."""
    usual: dict[str, float] = field(default_factory=dict)
    """For each sign, its largest share in all rows or in any period."""
    has_periods: bool = False

    @property
    def grid(self) -> np.ndarray | None:
        """The values of a column that takes hardly any others, such as an instrument's readings."""
        return self.shares.index.to_numpy(float) if self.off_grid < _ON_A_GRID else None

    def look_up(self, values: np.ndarray) -> np.ndarray:
        """Return the share of each value, or NaN."""
        if self.shares.empty:
            return np.full(len(values), np.nan)
        return self.shares.reindex(values).to_numpy(float)


class Sign(NamedTuple):
    """Per period, the rows of one odd kind."""

    share: np.ndarray
    """Of the rows that have a value."""
    commonest: np.ndarray
    """The cell that has the most of them."""
    counts: np.ndarray
    """Whether it can be a fault, as a single value can only if it stands alone."""


@dataclass(frozen=True)
class Reading:
    """A column's rows, set against the review."""

    tally: Tally
    known: Known
    before: np.ndarray
    """Per cell, its value's share in the review. NaN if the review does not know that value."""

    @cached_property
    def values(self) -> np.ndarray:
        return self.tally.values[self.tally.code]

    @cached_property
    def shares(self) -> np.ndarray:
        return self.tally.shares()

    @cached_property
    def is_outside(self) -> np.ndarray:
        return (self.values < self.known.low) | (self.values > self.known.high)

    def signs(self, fitted_levels: frozenset[str] = frozenset()) -> dict[str, Sign]:
        """Those that say the most about a fault come first."""
        known, values = self.known, self.values
        is_unknown = np.isnan(self.before)
        signs = {"stuck": self._one(np.ones(len(values), dtype=bool), must_be_lone=False)}
        if self.tally.is_number:
            width = known.high - known.low
            lowest = 0 if known.low == 0 else known.low - width
            is_far = (values < lowest) | (values > known.high + width)
            signs["far"] = self._all(is_unknown & is_far)
            # A new season fills the room between the grid's end and the fence. A sentinel does not.
            first, last = (known.low, known.high) if known.grid is None else known.grid[[0, -1]]
            signs["below"] = self._one(is_unknown & (values < first), among=self.is_outside)
            signs["above"] = self._one(is_unknown & (values > last), among=self.is_outside)
        else:
            spellings = set(map(_plain, known.shares.index))
            is_alike = np.array([_plain(text) in spellings for text in self.tally.values], bool)
            is_fitted = np.array([text in fitted_levels for text in self.tally.values], bool)
            is_new = is_unknown & ~is_fitted[self.tally.code]
            signs["respelled"] = self._all(is_new & is_alike[self.tally.code])
            signs["new"] = self._all(is_new)

        growth = ratio(self.shares, np.where(is_unknown, known.rare_share, self.before))
        growth[self.tally.count < _FEWEST_IN_A_SPIKE] = 0
        signs["novel"] = self._one(is_unknown, among=growth >= _GROWTH)
        has_levels = not self.tally.is_number or len(known.shares) <= _MOST_CODES
        is_large = is_unknown | (self.shares >= (_LEVEL_SPIKE if has_levels else _KNOWN_SPIKE))
        signs["spike"] = self._one(growth >= _SOME_GROWTH, among=is_large & (growth >= _GROWTH))
        return signs

    def _all(self, is_odd: np.ndarray) -> Sign:
        share = self.tally.sums(self.shares * is_odd)
        return Sign(share, self._largest(is_odd)[1], share > 0)

    def _one(
        self, is_odd: np.ndarray, among: np.ndarray | bool = True, *, must_be_lone: bool = True
    ) -> Sign:
        share, cell = self._largest(is_odd & among)
        if not share.any():
            return Sign(share, cell, share > 0)
        others = self.tally.sums(self.shares * is_odd) - share
        return Sign(share, cell, share > (_LONE * others if must_be_lone else 0))

    def _largest(self, is_odd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells = np.flatnonzero(is_odd)
        largest = np.zeros(self.tally.n_periods)
        found = np.zeros(self.tally.n_periods, dtype=int)
        if len(cells):
            periods, shares = self.tally.period[cells], self.shares[cells]
            np.maximum.at(largest, periods, shares)
            is_largest = shares == largest[periods]
            found[periods[is_largest]] = cells[is_largest]
        return largest, found

    @cached_property
    def deciles(self) -> np.ndarray:
        return self._deciles(self.values, np.isfinite(self.values))

    @property
    def medians(self) -> np.ndarray:
        return self.deciles[:, _MEDIAN]

    @cached_property
    def log_sizes(self) -> np.ndarray:
        """(periods, deciles) of log |value|, which other units shift as one. Zeros are left out."""
        has_size = np.isfinite(self.values) & (self.values != 0)
        return self._deciles(np.log(np.abs(np.where(has_size, self.values, 1))), has_size)

    def _deciles(self, per_cell: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
        deciles = self.tally.quantiles(per_cell, self.shares * is_counted)
        deciles[self.tally.sums(self.tally.count * is_counted) < SMALL_GROUP] = np.nan
        return deciles

    @cached_property
    def off_grid(self) -> np.ndarray:
        """Per period, the share of the values other than zero that the review does not know."""
        shares = self.shares * (self.values != 0)
        return ratio(self.tally.sums(shares * np.isnan(self.before)), self.tally.sums(shares))


def _plain(text: str) -> str:
    return text.strip().casefold()
