"""A scorer tied to one fold's rows."""

from __future__ import annotations

import numpy as np

from .._data import Sample
from .._support.errors import reason_to_record
from .._task import Predictions, Task, take_predictions
from ._scorers import Scorer
from .metrics import Estimate, Targets

_BOOTSTRAP_STREAM = 1


class BoundScorer:
    """Scores any predictions for the ``test`` rows, and knows the score of the intact ones.

    Attributes
    ----------
    baseline
        The estimate for the intact rows.
    problem
        Why there is none. Empty if there is.
    resampled
        The intact rows' score in each bootstrap resample, for a scorer that gives no influence.
    """

    def __init__(
        self,
        scorer: Scorer,
        task: Task,
        test: Sample,
        intact: Predictions,
        *,
        wants_variance: bool,
        n_bootstrap: int,
        seed: int,
        is_large_job: bool,
    ) -> None:
        self.scorer, self.wants_variance, self.seed = scorer, wants_variance, seed
        groups = test.group_codes()
        self._units = np.arange(test.n_rows) if groups is None else groups
        self.baseline, self.problem = Estimate(np.nan), ""
        self.resampled: list[float] = []
        try:
            self.targets = Targets.from_sample(
                task, test, intact=intact, wants_influence=wants_variance, is_large_job=is_large_job
            )
            self.baseline = self.score(intact)
        except (ValueError, AttributeError) as error:  # the second, for a method the model lacks
            self.problem = reason_to_record(error, warn_about=f"The scorer {scorer.label!r}")
        if not np.isfinite(self.baseline.score):
            self.problem = self.problem or "the score of the intact rows is undefined"
        elif self.baseline.influence is None:
            self.resampled = [self.score_resample(intact, number) for number in range(n_bootstrap)]

    def score(self, predictions: Predictions) -> Estimate:
        return self.scorer.score(self.targets, predictions)

    def score_resample(self, predictions: Predictions, number: int) -> float:
        """Score a bootstrap resample of the rows or groups. Its number fixes which one."""
        n_units = self._units.max() + 1
        rng = np.random.default_rng([self.seed, _BOOTSTRAP_STREAM, number])
        times_drawn = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
        rows = np.repeat(np.arange(len(self._units)), times_drawn[self._units])
        try:
            resample = self.targets.take(rows), take_predictions(predictions, rows)
            return self.scorer.score(*resample).score
        except ValueError:  # such as a resample with one class
            return np.nan
