"""How much a figure usually differs from period to period, and the test that allows for it.

A period's figure is the usual one, plus something of its own such as that day's weather, plus
the noise of its rows. A test by rows knows only the last. See docs/reference/tables.md.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ..._data import MISSING
from ..._support.numbers import ratio
from ...metrics import SMALL_GROUP, Groups
from ..contents import Contents

NORMAL = 1e9
"""The degrees of freedom of a variance that is as good as known."""
FEWEST_REVIEWED = 3
"""With fewer periods, a review stores no spread."""
FEWEST_OWN = 8
"""A report needs more to judge its own periods, since some of them may be the broken ones."""

_MOST_FREEDOM = 6  # odd days are far more common than the normal curve says, however many we saw
_LEAST_ALIKE = 0.3  # a review of scattered days does not show how alike neighbours are
_UNUSUAL = 0.001  # the chance beyond which a period is taken for a fault, and left out
_MEDIAN_SQUARE = stats.chi2.median(1)
_FEW_JUMPS = 4  # as two faults make
_RARE = 0.1  # of the steps between periods: as many may be jumps too
_RARE_SQUARE = stats.chi2.isf(_RARE, 1)
_OFTEN = 0.05  # of the periods: more false alarms than a nightly job can bear
_ROUNDS = 20
_TINY = 1e-100  # a figure that is constant in a period has no variance to divide by


class Measured(NamedTuple):
    """Estimates, their sampling variances and those variances' degrees of freedom.

    The values are (periods, series), and the others broadcast to that.
    """

    value: np.ndarray
    variance: np.ndarray
    freedom: np.ndarray | float = NORMAL

    def take(self, periods: np.ndarray | int) -> Measured:
        return Measured(*(part[periods] for part in np.broadcast_arrays(*self)))


class Spread(NamedTuple):
    """Per series, what the periods show beyond the noise of their rows. NaN if too few had it."""

    centre: np.ndarray
    variance: np.ndarray
    step_variance: np.ndarray
    """The same variance, as neighbours show it. It leaves out seasons and trends."""
    n_periods: np.ndarray


def measure_spread(periods: Measured) -> Spread:
    """The periods are in order. Those that lie far from the rest count for nothing."""
    value, noise, _ = np.broadcast_arrays(*periods)
    value = np.where(np.isfinite(value + noise), value, np.nan)
    steps, step_noise = np.diff(value, axis=0) ** 2 / 2, (noise[1:] + noise[:-1]) / 2
    # A fault makes two jumps however long it lasts. What keeps coming back, like Sunday, is usual.
    n_jumps = min(max(_FEW_JUMPS, int(_RARE * len(steps))), len(steps) - 1)
    recurring = -np.sort(step_noise - steps / _RARE_SQUARE, axis=0)[n_jumps]
    step_variance, _ = _excess_variance(steps, step_noise, recurring)
    # A long fault pulls the median aside, so that only tells which periods are usual.
    _, is_usual = _excess_variance((value - _low_median(value)) ** 2, noise, recurring)
    n_periods = is_usual.sum(axis=0)
    centre = ratio(np.where(is_usual, value, 0).sum(axis=0), n_periods)
    squares = np.where(is_usual, (value - centre) ** 2, np.nan) * ratio(n_periods, n_periods - 1)
    variance, _ = _excess_variance(squares, noise, recurring)
    is_known = np.isfinite(value).sum(axis=0) >= FEWEST_REVIEWED
    return Spread(*np.where(is_known, [centre, variance, step_variance, n_periods], np.nan))


def _low_median(values: np.ndarray) -> np.ndarray:
    """It is one period's own value, even if half of them are broken. NaN does not count."""
    middle = np.maximum(np.isfinite(values).sum(axis=0) - 1, 0) // 2
    return np.take_along_axis(np.sort(values, axis=0), middle[None], axis=0)[0]


def _excess_variance(
    squares: np.ndarray, noise: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return how far the usual squares exceed their noise on average, and which are usual.

    The search begins at the median, or at ``start`` if that is more, and takes in what is within
    reach. So it follows a long tail of odd days outward, and stops at the gap before a fault.
    """
    noise = np.maximum(noise, _TINY)
    n_known = np.isfinite(squares).sum(axis=0)
    reach = stats.t.isf(_UNUSUAL, np.clip(n_known - 1, 1, _MOST_FREEDOM)) ** 2
    excess = np.maximum(np.fmax(_low_median(squares / _MEDIAN_SQUARE - noise), start), 0)
    for _ in range(_ROUNDS):
        is_usual = squares <= reach * (noise + excess)
        weights = np.where(is_usual, (noise + excess) ** -2.0, 0)
        total = weights.sum(axis=0)
        beyond_noise = np.where(is_usual, weights * (squares - noise), 0).sum(axis=0)
        excess = np.maximum(ratio(beyond_noise, total), 0)
    # A few periods may look alike by chance, so add the standard error of the estimate.
    return excess + np.sqrt(ratio(2, total)), is_usual


def _are_usable(periods: Groups) -> np.ndarray:
    """Mark the periods from which a spread is measured."""
    return ~periods.is_small(SMALL_GROUP) & [label != MISSING for label in periods.labels]


def store_spreads(figures: Mapping[str, Measured], periods: Groups) -> dict[str, pd.DataFrame]:
    """Return the frame ``spread`` for an output to store, or nothing if there are few periods."""
    is_usable = _are_usable(periods)
    if is_usable.sum() < FEWEST_REVIEWED:
        return {}
    frames = [
        pd.DataFrame(measure_spread(measured.take(is_usable))._asdict()).assign(figure=name)
        for name, measured in figures.items()
    ]
    return {"spread": pd.concat(frames, ignore_index=True)}


class Review(NamedTuple):
    """A baseline of other rows, and the frames that one output stored of them."""

    contents: Contents
    frames: Mapping[str, pd.DataFrame]


@dataclass(frozen=True)
class Yardstick:
    """Tests periods against their baseline, by the review's spread or else by their own."""

    base: int
    """The baseline's position among the periods."""
    is_usable: np.ndarray
    """Never true of a baseline of other rows."""
    reviewed: pd.DataFrame | None = None
    """The review's spreads."""
    lengths: np.ndarray | float = 1
    """(periods, 1): how many of the review's periods the rows of each would fill."""

    @classmethod
    def of(cls, periods: Groups, base: int, review: Review | None) -> Yardstick:
        is_usable = _are_usable(periods)
        if review is None:
            return cls(base, is_usable)
        is_usable[base] = False
        if "spread" not in review.frames:
            return cls(base, is_usable)
        lengths = periods.n_rows[:, None] / review.contents.meta["periods"]["typical_rows"]
        return cls(base, is_usable, review.frames["spread"], np.maximum(lengths, 1))

    @property
    def has_spread(self) -> bool:
        """Without one, tests go by rows."""
        return self.reviewed is not None or self.is_usable.sum() >= FEWEST_OWN

    def spread(self, figure: str, measured: Measured) -> Spread:
        if self.reviewed is None:
            return measure_spread(measured.take(self.is_usable))
        rows = self.reviewed[self.reviewed["figure"] == figure]
        return Spread(*rows[list(Spread._fields)].to_numpy(float).T)

    def p_value_of_fall(self, figure: str, measured: Measured) -> np.ndarray:
        """Welch's test, one-sided, with the periods' spread as one more source of variance."""
        before = measured.take(self.base)
        change = measured.value - before.value
        sources = [(measured.variance, measured.freedom), (before.variance, before.freedom)]
        if self.has_spread:
            spread = self.spread(figure, measured)
            if self.reviewed is None:
                # By steps, so that a steady trend does not pass for the usual spread.
                between = spread.step_variance * (2 if self.is_usable[self.base] else 1)
            else:
                share = self._share_left(spread)
                between = spread.variance * (share + 1 / spread.n_periods)
                # One day's AUC or slope is not that of all days pooled, even on average.
                change = change - np.nan_to_num(share * (spread.centre - before.value))
            # Odd days weigh less in a long batch.
            most = _MOST_FREEDOM * np.sqrt(self.lengths)
            freedom = np.fmax(np.minimum(spread.n_periods - 1, most), 1)
            sources.append((np.nan_to_num(between), freedom))
        variance = sum(own for own, _ in sources)
        unsureness = sum(ratio(own**2, freedom) for own, freedom in sources)
        p_values = stats.t.cdf(ratio(change, np.sqrt(variance)), ratio(variance**2, unsureness))
        p_values[self.base] = np.nan
        return p_values

    def _share_left(self, spread: Spread) -> np.ndarray:
        """Return how much of one period's variance is left in batches of these lengths.

        If neighbours correlate by r, each further period adds (1 - r) / (1 + r) of a new one.
        """
        alike = np.fmax(1 - ratio(spread.step_variance, spread.variance), _LEAST_ALIKE)
        return 1 / (1 + (self.lengths - 1) * (1 - alike) / (1 + alike))


def is_often_odd(review: Review, figure: str) -> np.ndarray:
    """Mark the series that lay far out in so many periods that it may be their habit."""
    spreads = review.frames["spread"]
    n_usual = spreads["n_periods"][spreads["figure"] == figure].to_numpy()
    return n_usual <= (1 - _OFTEN) * n_usual.max()


def has_spread(periods: Mapping[str, Any] | None, fewest: int) -> bool:
    """``periods`` is what a report records of them."""
    return periods is not None and periods["n_usable"] >= fewest


def by_rows_alone(report: Contents) -> str:
    """Say so if a report's comparisons could not allow for how much periods differ."""
    reviewed = report.meta.get("baseline_rows", {}).get("periods")
    if has_spread(reviewed, FEWEST_REVIEWED) or has_spread(report.meta["periods"], FEWEST_OWN):
        return ""
    if "baseline_rows" not in report.meta:
        return f"With fewer than {FEWEST_OWN} periods, it goes by rows and not by their spread."
    return (
        "It goes by rows, so an ordinary day can stand out. To allow for how much days differ, "
        f"make the review with `periods`, at least {FEWEST_REVIEWED} of them."
    )
