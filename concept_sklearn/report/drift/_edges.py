"""Where to cut a series of numbers, so that a real change shows and a negligible move does not."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._data import FEWEST_SHARING, is_widely_shared

N_BINS = 18
N_EDGES = N_BINS - 1
_DECILES = 10
_QUARTILES = 4
_COMMON = 0.01  # of the weight. Less would hardly move the index by changing bins together
_ROOM = 1 / 4  # of the way to the next value: a common value may move this far and keep its bin
_NEGLIGIBLE = 1 / 20  # of the usual distance between the values at which a series is cut
_CONSTANT_ROOM = 0.01  # of its size, for a series that has no distances to go by
_FENCE_REACH = 0.5  # beyond an end, in its distances from the median
_FEW_ROWS = 200  # these reach one such distance further, since their ends lie further in
_SHARE_ROUNDING = 1e-12


@dataclass(frozen=True)
class _Tally:
    """A series' distinct values in ascending order, and how much of it each holds."""

    values: np.ndarray
    counts: np.ndarray
    shares: np.ndarray
    is_weighted: bool
    is_common: np.ndarray
    """Enough rows or groups share it that it is nobody's own, and that a move of it matters."""
    ends: np.ndarray
    """The lowest and the highest value but for a few rows or groups, which may be outliers."""
    n_independent: int
    """The number of groups, or without them of rows."""


def find_edges(
    series: np.ndarray, weights: np.ndarray | None, groups: np.ndarray | None, slack: float = 0
) -> np.ndarray:
    """Return ascending edges, of which the spare ones are infinite.

    A *spike*, which is a value that would fill a bin, gets a bin to itself. The other values are
    cut at their quantiles: without a spike, at the deciles. Two fences set apart what lies well
    outside the range. No edge is one person's value.

    ``groups`` has a code per row. Values that differ by no more than ``slack`` count as equal.
    """
    # As beside the largest float, which nan_to_num leaves. An edge that overflows is not used.
    with np.errstate(all="ignore"):
        tally = _tally(series, weights, groups, slack)
        is_spike = _find_spikes(tally)
        on_values, between = _quantiles(tally, ~is_spike)
        common = tally.values[tally.is_common]
        marks = np.unique(np.concatenate([common, tally.values[on_values], between, tally.ends]))
        room, negligible = _room_around(common, marks, tally)
        slack = max(slack, sys.float_info.min)  # so that even a constant of 0 has two edges
        room = np.maximum(room, slack)
        above, below = common + room, common - room

        is_cut = (common[:, None] == tally.values[on_values]).any(axis=1)
        private = on_values[~tally.is_common[on_values]]
        cuts = np.concatenate([between, above[is_cut], _edges_after(tally.values, private)])
        spikes = np.flatnonzero(is_spike[tally.is_common])
        spikes = spikes[np.argsort(-tally.shares[is_spike], kind="stable")]
        fences = _fences(tally, max(negligible, slack))
        if len(common):  # a common value at either end is a bound, such as the twelfth month
            fences = np.where(tally.ends == common[[0, -1]], [below[0], above[-1]], fences)

        # If there are too many, the lightest spikes share their bins with the gaps below them.
        wanted = np.concatenate([fences, above[spikes], cuts, below[spikes]])
        is_too_close = (np.abs(wanted[:, None] - common) < negligible / 2).any(axis=1)
    kept = list(dict.fromkeys(wanted[np.isfinite(wanted) & ~is_too_close]))[:N_EDGES]
    return np.concatenate([np.sort(kept), np.full(N_EDGES - len(kept), np.inf)])


def _tally(
    series: np.ndarray, weights: np.ndarray | None, groups: np.ndarray | None, slack: float
) -> _Tally:
    if weights is not None and weights.min() == weights.max():
        weights = None
    if weights is None and groups is None:
        ranked = np.sort(series)  # several times faster than finding the order
    else:
        order = np.argsort(series)
        ranked = series[order]
    starts = np.flatnonzero(np.diff(ranked, prepend=-np.inf) > slack)
    values = ranked[starts]
    counts = np.diff(starts, append=len(ranked))
    totals = counts if weights is None else np.add.reduceat(weights[order], starts)
    shares = totals / totals.sum()
    is_common = (shares >= _COMMON) & (counts >= FEWEST_SHARING)

    from_below = from_above = np.arange(len(ranked))
    if groups is not None:
        codes = groups[order]
        if is_common.any():
            is_common &= is_widely_shared(np.repeat(np.arange(len(starts)), counts), codes)[starts]
        from_below, from_above = _first_rows(codes), _first_rows(codes[::-1])
    n_independent = len(from_below)
    nth = min(FEWEST_SHARING - 1, n_independent // _QUARTILES)
    end_rows = [from_below[nth], len(ranked) - 1 - from_above[nth]]
    ends = values[np.searchsorted(starts, end_rows, side="right") - 1]
    return _Tally(values, counts, shares, weights is not None, is_common, ends, n_independent)


def _first_rows(codes: np.ndarray) -> np.ndarray:
    """Return the position at which each group first appears, in ascending order."""
    return np.flatnonzero(~pd.Index(codes).duplicated())


def _find_spikes(tally: _Tally) -> np.ndarray:
    """Mark the values that fill a decile, and those that fill a quarter of what they leave."""
    is_spike = tally.is_common & (tally.shares >= 1 / _DECILES)
    left = tally.shares[~is_spike].sum()
    return is_spike | (tally.is_common & (tally.shares >= left / _QUARTILES))


def _quantiles(tally: _Tally, is_counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the values that quantiles fall on, and the quantiles between values.

    A bin holds about a tenth of the series. What little a large spike leaves is still cut in four.
    """
    positions = np.flatnonzero(is_counted)
    counts, shares = tally.counts[positions], tally.shares[positions]
    n_rows, share = int(counts.sum()), shares.sum()
    n_small_bins = min(_QUARTILES, n_rows // FEWEST_SHARING, int(share / _COMMON))
    n_bins = max(round(share * _DECILES), n_small_bins)
    n_bins = min(n_bins, n_rows // 2)  # from more cuts, the values could be worked out
    steps = np.arange(1, n_bins)
    if tally.is_weighted:
        levels = share * steps / n_bins - _SHARE_ROUNDING
        return positions[np.searchsorted(np.cumsum(shares), levels)], np.empty(0)
    # These are numpy's quantiles, which lie part of the way from one row to the next.
    row, part = np.divmod(steps * (n_rows - 1), n_bins)
    low, high = positions[np.searchsorted(np.cumsum(counts), [row, row + 1], side="right")]
    is_between = (low != high) & (part > 0)
    between = tally.values[low] + part / n_bins * (tally.values[high] - tally.values[low])
    return low[~is_between], between[is_between]


def _room_around(common: np.ndarray, marks: np.ndarray, tally: _Tally) -> tuple[np.ndarray, float]:
    """Return how far each common value may move within its bin, and the least such distance.

    Both go by the distances between ``marks``. A standard deviation would not do, since a sentinel
    in the baseline would make every other value look the same.
    """
    gaps = np.diff(marks)
    if not len(gaps):
        room = _ROOM * np.ptp(tally.values) or min(_CONSTANT_ROOM * abs(marks[0]), _ROOM)
        room = _power_of_two(room)
        return np.full(len(common), room), room
    negligible = _power_of_two(_NEGLIGIBLE * np.sort(gaps)[(len(gaps) - 1) // 2])
    nearest = np.minimum(np.append(np.inf, gaps), np.append(gaps, np.inf))
    nearest = nearest[np.searchsorted(marks, common)]
    return np.maximum(_power_of_two(_ROOM * nearest), negligible), negligible


def _edges_after(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return a round number between each of these values and the next one."""
    positions = positions[positions < len(values) - 1]
    low, gap = values[positions], values[positions + 1] - values[positions]
    step = _power_of_two(gap / 2)
    return np.round((low + gap / 2) / step) * step


def _fences(tally: _Tally, least_margin: float) -> np.ndarray:
    """Return round numbers beyond both ends: about four standard deviations out, if normal."""
    median = tally.values[np.searchsorted(np.cumsum(tally.shares), 0.5 - _SHARE_ROUNDING)]
    reach = _FENCE_REACH + _FEW_ROWS / tally.n_independent
    margins = np.maximum(reach * np.abs(tally.ends - median), least_margin)
    low, high = tally.ends
    if low > least_margin:  # where all values are positive, a sentinel of 0 or -1 lies outside
        margins[0] = min(margins[0], low / 2)
    steps = _power_of_two(margins / 4)
    fences = np.array([low - margins[0], high + margins[1]])
    return np.where(steps > 0, np.round(fences / steps) * steps, fences)


def _power_of_two(distance: Any) -> Any:
    """Round to a power of two, which tells nothing exact of the values that it came from."""
    return 2 ** np.round(np.log2(distance))
