"""Adding up one concept's repeats on one fold: scores, and the variance of the drop."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._data import Sample, take_rows
from .._support.errors import reason_to_record
from .._task import NO_DONOR, Predictions
from ._bound import BoundScorer

# If more resamples than this have no score, those that have one are a biased choice.
_MOST_FAILED_RESAMPLES = 0.1
FEW_UNITS = 3
"""How many of the most influential rows or groups a `FoldScore` keeps."""


@dataclass(frozen=True)
class FoldScore:
    """One concept, strategy and scorer on one fold."""

    baseline: float
    ablated: list[float]
    """The score in each repeat."""
    variance: float
    """The sampling variance of the mean drop."""
    note: str
    largest_squares: np.ndarray
    """The squared influences of the `FEW_UNITS` rows or groups that have most. May be empty."""
    all_squares: float
    """The sum of those of all."""


class Units:
    """Rows as independent units: their groups, or else each by itself."""

    def __init__(self, n_rows: int, weights: np.ndarray | None, groups: np.ndarray | None) -> None:
        self.n_rows = n_rows
        self.groups = None if groups is None else pd.factorize(groups)[0]
        self.weights = np.ones(n_rows) if weights is None else weights
        self._is_plain = self.groups is None and np.ptp(self.weights) == 0

    @classmethod
    def of(cls, sample: Sample, rows: np.ndarray | None = None) -> Units:
        """Return the units of these rows. A row that is listed twice is still one unit."""
        if rows is None:
            return cls(sample.n_rows, sample.weights, sample.groups)
        groups = take_rows(sample.groups, rows)
        if groups is None and len(np.unique(rows)) < len(rows):
            groups = rows
        return cls(len(rows), take_rows(sample.weights, rows), groups)

    def degrees_of_freedom(self) -> float:
        """Return one less than the number of units, if all weigh the same.

        Otherwise the heavy ones decide the estimate of the variance, and Satterthwaite's rule
        counts fewer. It takes a group's variance to grow with its squared weight, the worst case.
        """
        weights = self.totals(self.weights)
        variances = (weights / weights.max()) ** 2
        return max(1, variances.sum() ** 2 / (variances**2).sum() - 1)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Add up, per unit, a value for each of the first rows."""
        return values if self.groups is None else np.bincount(self.groups[: len(values)], values)

    def variance_of(self, influence: np.ndarray) -> float:
        """Return the variance of a score from the influences of the first rows."""
        if self._is_plain:
            return _sum_of_squares(influence)
        weights = self.totals(self.weights[: len(influence)])
        # A unit pulls the mean toward itself by its share, and so hides that much of its variance.
        visible = 1 - weights / weights.sum()
        if not visible.all():
            return np.nan
        variance = _sum_of_squares(self.totals(influence) / np.sqrt(visible))
        if self.groups is None:
            variance *= 1 - 1 / len(influence)  # influences already allow for a row of equal share
        return variance


class Tally:
    """The variance of the drop comes from each row's influence on it, or else by bootstrap.

    Under a shuffle a row counts twice: it is scored, and it lends its values to another row.
    Leaving out the second role can halve the standard error. Summing both counts each pair's own
    term twice, so one is taken off again (the dyadic variance estimator).

    The scored rows are the first of those in ``units``.
    """

    def __init__(self, scorer: BoundScorer, n_repeats: int, units: Units) -> None:
        self.scorer, self.n_repeats, self.units = scorer, n_repeats, units
        self.ablated: list[float] = []
        self.note = scorer.problem
        influence = scorer.baseline.influence
        self.as_scored = np.zeros(0 if influence is None else len(influence))
        self.as_donor = np.zeros(units.n_rows)
        self.pair_terms = 0.0
        self.resampled_drops: dict[int, float] = {}
        self.latest: Predictions | None = None

    def add(self, predictions: Predictions) -> None:
        scorer = self.scorer
        if scorer.problem:
            self.ablated.append(np.nan)
            return
        try:
            score, influence = scorer.score(predictions)
        except ValueError as error:  # such as a deviance of a prediction that has turned negative
            self.ablated.append(np.nan)
            self.note = f"the score without this concept is undefined: {reason_to_record(error)}"
            return
        # The resamples are dealt out over the repeats, so that their cost does not multiply.
        self.latest = predictions
        self._resample(range(len(self.ablated), len(scorer.resampled), self.n_repeats))
        if not np.isfinite(score):
            self.ablated.append(np.nan)
            self.note = "the score without this concept is undefined"
            return
        self.ablated.append(score)
        if scorer.wants_variance and influence is not None:
            change = scorer.baseline.influence - influence
            self.as_scored += change
            if predictions.donors is not None:
                self._credit(predictions.donors, change)

    def _resample(self, numbers: range) -> None:
        """Score the latest predictions on those of these resamples that have no drop yet."""
        for number in numbers:
            if number not in self.resampled_drops and self.latest is not None:
                ablated = self.scorer.score_resample(self.latest, number)
                self.resampled_drops[number] = self.scorer.resampled[number] - ablated

    def _credit(self, donors: np.ndarray, change: np.ndarray) -> None:
        """Add each row's change to the row that lent it values."""
        if donors.min() == NO_DONOR:
            hit = np.flatnonzero(donors != NO_DONOR)
            donors, change, weights = donors[hit], change[hit], self.units.weights[hit]
            # That these rows were hit at all is none of their donors' doing.
            change = change - weights / weights.sum() * change.sum()
        self.as_donor += np.bincount(donors, change, len(self.as_donor))
        self.pair_terms += _sum_of_squares(change)

    def finish(self) -> FoldScore:
        scorer, variance, note = self.scorer, np.nan, self.note
        squares = np.zeros(0)
        if scorer.wants_variance and not note:
            if scorer.baseline.influence is not None:
                variance, squares = self._variance_from_influence(), self._squared_influences()
            elif not scorer.resampled:
                note = "no interval for this scorer unless n_bootstrap is set"
            else:
                variance = self._variance_from_resamples()
            if np.isnan(variance) and not note:
                note = "too few rows or groups for an interval"
        largest = squares
        if len(squares) > FEW_UNITS:
            largest = np.partition(squares, -FEW_UNITS)[-FEW_UNITS:].copy()
        return FoldScore(
            scorer.baseline.score, self.ablated, variance, note, largest, squares.sum()
        )

    def _variance_from_resamples(self) -> float:
        # Some are left over if the strategy yielded fewer times than its n_repeats.
        self._resample(range(len(self.scorer.resampled)))
        drops = np.array(list(self.resampled_drops.values()))
        if not len(drops) or np.mean(~np.isfinite(drops)) > _MOST_FAILED_RESAMPLES:
            return np.nan
        return float(np.nanvar(drops, ddof=1))

    def _squared_influences(self) -> np.ndarray:
        both_roles = self.as_donor.copy()
        both_roles[: len(self.as_scored)] += self.as_scored
        return (self.units.totals(both_roles) / max(1, len(self.ablated))) ** 2

    def _variance_from_influence(self) -> float:
        scored_only = self.units.variance_of(self.as_scored)
        n_folds = len(self.as_donor) / len(self.as_scored)
        as_scored = np.pad(self.as_scored, (0, len(self.as_donor) - len(self.as_scored)))
        # What lending adds: its own variance, and its covariance with being scored.
        both_roles = self.units.variance_of(as_scored + self.as_donor) - self.pair_terms
        donors_part = both_roles - self.units.variance_of(as_scored)
        # All folds share the donors, so averaging folds does not shrink their part. It is a
        # difference, and can come out negative by chance.
        variance = scored_only + n_folds * np.maximum(donors_part, 0)
        return float(variance) / max(1, len(self.ablated)) ** 2


def _sum_of_squares(values: np.ndarray) -> float:
    return float(np.einsum("i,i", values, values))  # unlike a dot product, it starts no threads
