"""Adding up one concept's repeats on one fold: scores, and the variance of the drop."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from .._model import Predictions
from ._scorers import Judge


@dataclass
class Score:
    baseline: float = np.nan
    ablated: list[float] = field(default_factory=list)
    variance: float = np.nan
    note: str = ""


class Baseline:
    """A judge with its score of the intact rows, or the reason why it has none.

    The scored rows are the first of ``n_pool`` that can lend values. ``groups`` are the pool's
    codes, in order of appearance, of the rows that are sampled together.
    """

    def __init__(
        self,
        judge: Judge | str,
        predictions: Predictions,
        n_pool: int,
        groups: np.ndarray | None,
        n_bootstrap: int,
        seed: int,
    ) -> None:
        self.judge, self.n_pool, self.groups, self.seed = judge, n_pool, groups, seed
        self.score, self.influence = np.nan, None
        self.resampled: list[float] = []
        self.problem = judge if isinstance(judge, str) else ""
        if isinstance(judge, str):
            return
        try:
            self.score, self.influence = judge(predictions)
        except (ValueError, AttributeError) as error:
            self.problem = str(error).rstrip(".")
        if not np.isfinite(self.score):
            self.problem = self.problem or "the score of the intact rows is undefined"
        elif self.influence is None:
            self.resampled = [self.score_resample(predictions, b) for b in range(n_bootstrap)]

    def score_resample(self, predictions: Predictions, number: int) -> float:
        assert isinstance(self.judge, Judge)
        n_rows = len(self.judge.y)
        units = np.arange(n_rows) if self.groups is None else self.groups[:n_rows]
        n_units = units.max() + 1
        draws = np.random.default_rng([self.seed, 1, number]).integers(n_units, size=n_units)
        rows = np.repeat(np.arange(len(units)), np.bincount(draws, minlength=n_units)[units])
        try:
            return self.judge.on_rows(predictions, rows)
        except ValueError:  # such as a resample with one class
            return np.nan

    def variance_of(self, influence: np.ndarray) -> float:
        if self.groups is None:
            return _squares(influence)
        totals = np.bincount(self.groups[: len(influence)], influence)
        return _squares(totals) * len(totals) / (len(totals) - 1) if len(totals) > 1 else np.nan


def _squares(values: np.ndarray) -> float:
    return float(np.einsum("i,i", values, values))


class Tally:
    """The variance of the drop comes from each row's influence on it, or else by bootstrap.

    Under a shuffle a row counts twice: it is scored, and it lends its values to another row.
    Leaving out the second role can halve the standard error. Summing both counts each pair's own
    term twice, so one is taken off again (the dyadic variance estimator).
    """

    def __init__(self, baseline: Baseline, n_repeats: int) -> None:
        self.baseline, self.n_repeats = baseline, n_repeats
        self.result = Score(baseline.score, note=baseline.problem)
        size = 0 if baseline.influence is None else len(baseline.influence)
        self.as_scored, self.as_donor, self.pairs = np.zeros(size), np.zeros(baseline.n_pool), 0.0
        self.resampled_drops: list[float] = []

    def add(self, predictions: Predictions) -> None:
        baseline, result = self.baseline, self.result
        if baseline.problem or isinstance(baseline.judge, str):
            result.ablated.append(np.nan)
            return
        score, influence = baseline.judge(predictions)
        for b in range(len(result.ablated), len(baseline.resampled), self.n_repeats):
            drop = baseline.resampled[b] - baseline.score_resample(predictions, b)
            self.resampled_drops.append(drop)
        result.ablated.append(score if np.isfinite(score) else np.nan)
        if not np.isfinite(score):
            result.note = "the score without this concept is undefined"
        elif baseline.judge.wants_influence and influence is not None:
            change = baseline.influence - influence
            self.as_scored += change
            if predictions.donors is not None:
                self.as_donor += np.bincount(predictions.donors, change, baseline.n_pool)
                self.pairs += _squares(change)

    def finish(self) -> Score:
        baseline, result = self.baseline, self.result
        if result.note or isinstance(baseline.judge, str) or not baseline.judge.wants_influence:
            return result
        if baseline.influence is not None:
            alone = baseline.variance_of(self.as_scored)
            if (n_folds := baseline.n_pool / len(self.as_scored)) == 1:
                both = baseline.variance_of(self.as_scored + self.as_donor) - self.pairs
            else:
                # All folds share the donors, so averaging folds does not shrink their part. The
                # doubling across folds bounds its covariance with the rest.
                both = alone + n_folds * (baseline.variance_of(self.as_donor) - self.pairs)
            result.variance = float(np.maximum(alone, both)) / max(1, len(result.ablated)) ** 2
        elif not baseline.resampled:
            result.note = "no interval for this scorer unless n_bootstrap is set"
        elif np.isfinite(self.resampled_drops).mean() >= 0.9:
            result.variance = float(np.nanvar(self.resampled_drops, ddof=1))
        if np.isnan(result.variance) and not result.note:
            result.note = "too few rows or groups for an interval"
        return result
