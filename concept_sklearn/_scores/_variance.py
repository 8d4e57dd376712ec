"""Adding up one concept's repeats on one fold: scores, and the variance of the drop."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._model import Predictions
from ._bound import BoundScorer

# If more resamples than this have no score, those that have one are a biased choice.
_MOST_FAILED_RESAMPLES = 0.1


@dataclass(frozen=True)
class FoldScore:
    """One concept, strategy and scorer on one fold."""

    baseline: float
    ablated: list[float]
    """The score in each repeat."""
    variance: float
    """The sampling variance of the mean drop."""
    note: str


class Tally:
    """The variance of the drop comes from each row's influence on it, or else by bootstrap.

    Under a shuffle a row counts twice: it is scored, and it lends its values to another row.
    Leaving out the second role can halve the standard error. Summing both counts each pair's own
    term twice, so one is taken off again (the dyadic variance estimator).

    The scored rows are the first of ``n_donors`` that can lend values. ``groups`` holds those
    rows' group codes, in order of appearance.
    """

    def __init__(
        self, scorer: BoundScorer, n_repeats: int, n_donors: int, groups: np.ndarray | None
    ) -> None:
        self.scorer, self.n_repeats, self.groups = scorer, n_repeats, groups
        self.ablated: list[float] = []
        self.note = scorer.problem
        influence = scorer.baseline.influence
        self.as_scored = np.zeros(0 if influence is None else len(influence))
        self.as_donor = np.zeros(n_donors)
        self.pair_terms = 0.0
        self.resampled_drops: list[float] = []

    def add(self, predictions: Predictions) -> None:
        scorer = self.scorer
        if scorer.problem:
            self.ablated.append(np.nan)
            return
        score, influence = scorer.score(predictions)
        # The resamples are dealt out over the repeats, so that their cost does not multiply.
        for number in range(len(self.ablated), len(scorer.resampled), self.n_repeats):
            drop = scorer.resampled[number] - scorer.score_resample(predictions, number)
            self.resampled_drops.append(drop)
        if not np.isfinite(score):
            self.ablated.append(np.nan)
            self.note = "the score without this concept is undefined"
            return
        self.ablated.append(score)
        if scorer.wants_variance and influence is not None:
            change = scorer.baseline.influence - influence
            self.as_scored += change
            if predictions.donors is not None:
                self.as_donor += np.bincount(predictions.donors, change, len(self.as_donor))
                self.pair_terms += _sum_of_squares(change)

    def finish(self) -> FoldScore:
        scorer, variance, note = self.scorer, np.nan, self.note
        if scorer.wants_variance and not note:
            if scorer.baseline.influence is not None:
                variance = self._variance_from_influence()
            elif not scorer.resampled:
                note = "no interval for this scorer unless n_bootstrap is set"
            elif np.mean(~np.isfinite(self.resampled_drops)) <= _MOST_FAILED_RESAMPLES:
                variance = float(np.nanvar(self.resampled_drops, ddof=1))
            if np.isnan(variance) and not note:
                note = "too few rows or groups for an interval"
        return FoldScore(scorer.baseline.score, self.ablated, variance, note)

    def _variance_from_influence(self) -> float:
        scored_only = self._variance_of(self.as_scored)
        n_folds = len(self.as_donor) / len(self.as_scored)
        if n_folds == 1:
            both_roles = self._variance_of(self.as_scored + self.as_donor) - self.pair_terms
        else:
            # All folds share the donors, so averaging folds does not shrink their part. The
            # doubling across folds bounds its covariance with the rest.
            donors_part = self._variance_of(self.as_donor) - self.pair_terms
            both_roles = scored_only + n_folds * donors_part
        # The donors' part is a difference, and can come out negative by chance.
        return float(np.maximum(scored_only, both_roles)) / max(1, len(self.ablated)) ** 2

    def _variance_of(self, influence: np.ndarray) -> float:
        if self.groups is None:
            return _sum_of_squares(influence)
        per_group = np.bincount(self.groups[: len(influence)], influence)
        n_groups = len(per_group)
        if n_groups < 2:
            return np.nan
        return _sum_of_squares(per_group) * n_groups / (n_groups - 1)


def _sum_of_squares(values: np.ndarray) -> float:
    return float(np.einsum("i,i", values, values))  # unlike a dot product, it starts no threads
