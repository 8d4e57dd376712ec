"""Telling other units from another population.

A population only changes how often the old values occur. Other units move them all.
"""

from __future__ import annotations

import numpy as np

from ._profile import middle_width
from ._signs import MOST, Reading

_LEAST_FACTOR = np.log(1.4)  # miles are 1.6 km. Prices and wages drift by less
_SURE_FACTOR = np.log(8)  # cents, thousands and months lie beyond it
_NO_SEASON = np.log(30)  # shares for percentages lie beyond it
_SOME_OUTSIDE = 0.03  # of the rows
_MOST_UNALIKE = np.log(3)
_ALIKE = 0.6  # the least ratio of one decile's move to another's, if all have moved as one
_BEYOND_PERIODS = 2  # times the largest factor of a reviewed period
_BEYOND_SWING = 3  # a season that was not reviewed may lie a few of the reviewed swings away
# How far the values must have moved, in their own interquartile ranges on the log scale.
_WIDTHS_WITH_PERIODS = 1 / 3
_WIDTHS_WITHOUT_PERIODS = 1.5
_OFF_GRID = 0.75  # of the values. Some land on a reviewed one by chance
_NEARLY_NONE = 0.1
_MOST_SKIPPED = 3  # steps of the grid between two of a period's values
_STEP_ROUNDING = 1e-3


def common_factor(reading: Reading, period: int) -> float:
    """Return the factor by which all deciles have moved, or NaN if they moved unalike."""
    # The lowest decile is left out, since near zero a small move is a large factor.
    moves = (reading.log_sizes[period] - reading.known.log_sizes)[1:]
    low, high = moves.min(), moves.max()
    is_alike = (low > 0 and low >= _ALIKE * high) or (high < 0 and high <= _ALIKE * low)
    if is_alike and high - low <= _MOST_UNALIKE:
        return float(np.exp(np.median(moves)))
    return np.nan


def has_other_units(reading: Reading, period: int) -> bool:
    known = reading.known
    move = abs(np.median(reading.log_sizes[period] - known.log_sizes))
    if move >= _LEAST_FACTOR and _has_left_its_grid(reading, period):
        return True
    could_be_a_season = abs(reading.medians[period] - known.median) < _BEYOND_SWING * known.swing
    if could_be_a_season and not move >= _NO_SEASON:
        return False
    return _share_outside(reading, period) >= MOST or _is_rescaled(reading, period)


def _share_outside(reading: Reading, period: int) -> float:
    """The commonest value there does not count: it may be a sentinel, however many rows have it."""
    outside = reading.shares[reading.is_outside & (reading.tally.period == period)]
    return outside.sum() - outside.max(initial=0)


def _is_rescaled(reading: Reading, period: int) -> bool:
    known = reading.known
    move = abs(np.log(common_factor(reading, period)))
    if not move >= _LEAST_FACTOR or move < _BEYOND_PERIODS * known.log_factor:
        return False
    if move >= _SURE_FACTOR or _share_outside(reading, period) >= _SOME_OUTSIDE:
        return True
    if known.off_grid < MOST and reading.off_grid[period] < known.off_grid + _NEARLY_NONE:
        return False  # they are the same values as ever
    widths = _WIDTHS_WITH_PERIODS if known.has_periods else _WIDTHS_WITHOUT_PERIODS
    return move >= widths * middle_width(known.log_sizes)


def _has_left_its_grid(reading: Reading, period: int) -> bool:
    """This tells a warm day in Celsius from a cold one in Fahrenheit."""
    grid = reading.known.grid
    if grid is None or not reading.off_grid[period] >= _OFF_GRID:
        return False
    cells = (reading.tally.period == period) & np.isfinite(reading.values)
    values, shares = reading.values[cells], reading.shares[cells]
    if shares[(values > grid[0]) & (values < grid[-1])].sum() >= MOST:
        return True
    # Beyond the grid's ends, a new season would go on in the same steps.
    steps = np.concatenate([grid[n:] - grid[:-n] for n in range(1, _MOST_SKIPPED + 1)])
    gaps = np.diff(values)[: len(grid)]
    is_familiar = np.isclose(gaps[:, None], steps, rtol=_STEP_ROUNDING, atol=0).any(axis=1)
    return len(gaps) > _MOST_SKIPPED and is_familiar.mean() < _NEARLY_NONE
