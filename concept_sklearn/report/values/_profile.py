"""What a review learns of a column, and its saved form. See docs/reference/files.md."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ..._data import FEWEST_SHARING
from ..._support.numbers import ratio
from ...metrics import SMALL_GROUP
from ._signs import Known, Reading
from ._tally import DECILES, Tally

_MOST_NUMBERS = 500  # per column. One with more has no grid to speak of
_FEWEST_PERIODS = 2
_PILE = 0.1  # of the rows. So many zeros, and nothing below them, show that zero is a bound
_SCALARS = (
    *("rare_share", "one_row", "low", "high", "median"),
    *("off_grid", "swing", "log_factor", "likeness", "has_periods"),
)


def learn(tally: Tally, edges: np.ndarray) -> Known:
    """``edges`` are those of the column's bins."""
    whole = _in_one_period(tally)
    shares = whole.shares()
    kept = np.flatnonzero(whole.is_shared)
    if tally.is_number:
        kept = np.sort(kept[np.argsort(-shares[kept], kind="stable")[:_MOST_NUMBERS]])
    before = np.full(len(shares), np.nan)
    before[kept] = shares[kept]
    one_row = 1 / whole.count.sum()
    rare_share = shares[np.isnan(before)].max(initial=one_row)
    known = Known(pd.Series(shares[kept], tally.values[kept]), rare_share, one_row)
    if tally.is_number:
        starts_at_zero = tally.values[0] == 0 and before[0] >= _PILE
        low = 0.0 if starts_at_zero else edges[0]
        known = replace(known, low=low, high=edges[np.isfinite(edges)][-1])
    own = Reading(whole, known, before)
    known = replace(known, usual={name: sign.share[0] for name, sign in own.signs().items()})
    if tally.is_number:
        known = replace(
            known,
            median=quotable_median(own, 0),
            log_sizes=own.log_sizes[0].round(2),  # to 1%, which is nobody's own value
            off_grid=own.off_grid[0],
        )

    is_judged = tally.sums(tally.count) >= SMALL_GROUP
    if is_judged.sum() < _FEWEST_PERIODS:
        return known
    periods = Reading(tally, known, _shares_in_other_periods(tally, whole, before))
    usual = {
        name: max(known.usual[name], sign.share[is_judged].max())
        for name, sign in periods.signs().items()
    }
    known = replace(known, usual=usual, likeness=_likeness(tally, whole), has_periods=True)
    if not tally.is_number:
        return known
    swing = np.fmax.reduce(periods.medians) - np.fmin.reduce(periods.medians)
    return replace(
        known,
        # A value that many rows of one period share is no grid, unless other periods have it too.
        off_grid=np.median(np.nan_to_num(periods.off_grid[is_judged], nan=known.off_grid)),
        swing=_rounded(swing, swing) if swing > middle_width(own.deciles[0]) else np.nan,
        log_factor=np.fmax.reduce(np.abs(np.median(periods.log_sizes - known.log_sizes, axis=1))),
    )


def _in_one_period(tally: Tally) -> Tally:
    cells = np.arange(len(tally.values))
    count = np.bincount(tally.code, tally.count)
    weight = np.bincount(tally.code, tally.weight)
    return Tally(tally.values, tally.is_shared, cells, np.zeros_like(cells), count, weight, 1)


def _shares_in_other_periods(tally: Tally, whole: Tally, before: np.ndarray) -> np.ndarray:
    """A period must meet a review that lacks it, as a night will."""
    weight = whole.weight[tally.code] - tally.weight
    total = whole.weight.sum() - tally.sums(tally.weight)[tally.period]
    is_known = whole.count[tally.code] - tally.count >= FEWEST_SHARING
    return np.where(is_known & ~np.isnan(before[tally.code]), ratio(weight, total), np.nan)


def _likeness(tally: Tally, whole: Tally) -> float:
    """Return the intraclass correlation, from Pearson's statistic of periods against values."""
    sizes = tally.sums(tally.count)
    n_rows = sizes.sum()
    n_periods = np.count_nonzero(sizes)
    freedom = (n_periods - 1) * (len(tally.values) - 1)
    if not freedom:
        return 0.0
    expected = sizes[tally.period] * whole.count[tally.code] / n_rows
    design_effect = (np.sum(tally.count**2 / expected) - n_rows) / freedom
    return float(np.clip((design_effect - 1) / (n_rows / n_periods - 1), 0, 1))


def middle_width(deciles: np.ndarray) -> float:
    """Return the interquartile range."""
    first, third = np.interp([0.25, 0.75], DECILES, deciles)
    return third - first


def quotable_median(reading: Reading, period: int) -> float:
    """Round a median that few rows share, since it is somebody's own value."""
    median, tally = reading.medians[period], reading.tally
    if np.isnan(median) or tally.is_shared[np.searchsorted(tally.values, median)]:
        return median
    return _rounded(median, middle_width(reading.deciles[period]) or abs(median))


def _rounded(value: float, spread: float) -> float:
    """Keep the digits that a tenth of the spread has."""
    return round(float(value), 1 - math.floor(math.log10(spread))) if spread else value


def to_frames(columns: Mapping[int, Known]) -> dict[str, pd.DataFrame]:
    summaries = []
    numbers: list[tuple[int, object, float]] = []
    levels: list[tuple[int, object, float]] = []
    for j, known in columns.items():
        summary = {"column": j} | {name: getattr(known, name) for name in _SCALARS}
        summary |= {f"log_size_{i}": size for i, size in enumerate(known.log_sizes)}
        summaries.append(summary | {f"usual_{name}": each for name, each in known.usual.items()})
        shares = [(j, value, share) for value, share in known.shares.items()]
        (levels if np.isnan(known.low) else numbers).extend(shares)
    labels = ["column", "value", "share"]
    return {
        "columns": pd.DataFrame(summaries or {"column": []}),  # a saved frame needs a column
        "numbers": pd.DataFrame(numbers, columns=labels),
        "levels": pd.DataFrame(levels, columns=labels),
    }


def from_frames(frames: Mapping[str, pd.DataFrame]) -> dict[int, Known]:
    shares: dict[int, pd.Series] = {}
    for frame in (frames["numbers"], frames["levels"]):
        by_value = frame.set_index("value")["share"]
        shares |= {j: by_value.iloc[rows] for j, rows in frame.groupby("column").indices.items()}
    columns = {}
    for row in frames["columns"].to_dict("records"):
        usual = {key.removeprefix("usual_"): row[key] for key in row if key.startswith("usual_")}
        columns[row["column"]] = Known(
            shares=shares.get(row["column"], pd.Series(dtype=float)),
            log_sizes=np.array([row[f"log_size_{i}"] for i in range(len(DECILES))]),
            usual=usual,
            **{name: row[name] for name in _SCALARS},
        )
    return columns
