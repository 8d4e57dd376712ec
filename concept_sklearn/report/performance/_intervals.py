"""95% intervals for the figures of a model's performance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from ..._scores import Estimate, Metric, Units
from ..._support.numbers import UPPER

_ROUNDING = 1e-14  # of a score
_MOST_LOG_VARIANCE = 25  # a single event gives about 1


class Interval(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan


def interval_of(metric: Metric, value: float, variance: float, freedom: float) -> Interval:
    if metric.is_share:
        return _wilson(value, variance, freedom)
    if metric.is_ratio:
        # Rows without an event show no variance, and outcomes of both signs may cancel.
        if value <= 0 or variance > _MOST_LOG_VARIANCE * value**2:
            return Interval(value)
        return ratio_of_shares(value, 1, variance / value**2, freedom)
    if metric.is_score and variance <= (_ROUNDING * value) ** 2:
        return Interval(value)  # as for classes that are wholly apart: it is not certain
    margin = _critical_t(freedom) * np.sqrt(variance)
    low, high = np.clip([value - margin, value + margin], *metric.bounds)
    return Interval(value, low, high)


def _critical_t(freedom: float) -> float:
    """As ``stats.t.ppf``, whose checks of its arguments take 100 times as long as the answer."""
    return special.stdtrit(freedom, UPPER)


def _wilson(share: float, variance: float, freedom: float) -> Interval:
    """Wilson's interval, for the number of independent rows that would give this variance."""
    if np.isclose(share * (1 - share), 0, atol=1e-12):  # all or none, which shows no variance
        size = freedom + 1
    elif variance > 0:
        size = share * (1 - share) / variance
    else:
        return Interval(share)
    pull = _critical_t(freedom) ** 2 / size
    centre = (share + pull / 2) / (1 + pull)
    margin = np.sqrt(max(0, pull * share * (1 - share)) + pull**2 / 4) / (1 + pull)
    return Interval(share, max(0, min(share, centre - margin)), min(1, max(share, centre + margin)))


def ratio_of_shares(top: float, bottom: float, variance_of_log: float, freedom: float) -> Interval:
    """The interval is symmetric on the log scale. The variance is not read if a share is zero."""
    if bottom == 0:
        return Interval(np.nan)
    if top == 0:
        return Interval(0, 0, _wilson(0, 0, freedom).high / bottom)
    spread = np.exp(_critical_t(freedom) * np.sqrt(variance_of_log))
    return Interval(top / bottom, top / bottom / spread, top / bottom * spread)


def paired_test(
    ours: Estimate, theirs: Estimate, units: Units, factor: int
) -> tuple[float, float, float, float]:
    """Return the difference, the ends of its interval, and a two-sided p-value."""
    difference = theirs.score - ours.score
    if ours.influence is None or theirs.influence is None:
        return difference, np.nan, np.nan, np.nan
    error = np.sqrt(units.variance_of(theirs.influence - ours.influence) * factor)
    if error == 0:
        return difference, difference, difference, float(difference == 0)
    student = stats.t(units.degrees_of_freedom())
    margin = student.ppf(UPPER) * error
    p_value = 2 * student.sf(abs(difference) / error)
    return difference, difference - margin, difference + margin, p_value
