"""What losing a concept does to a model's predictions and decisions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._support.errors import UndefinedScore
from .._support.numbers import check_between
from .._task import Predictions, Task


class DecisionEffect(NamedTuple):
    prediction_shift: float
    flip_rate: float
    positive_rate: float
    baseline_positive_rate: float


def check_threshold(threshold: float | None, task: Task) -> None:
    if threshold is None:
        return
    if task.positive is None or not task.has_class_scores:
        raise ValueError(
            "threshold needs a classifier that gives scores, and with more than two classes a "
            "pos_label. Leave it out to use the model's own predict."
        )
    if task.response == "predict_proba":
        check_between("threshold", threshold, 0, 1)
    else:
        check_between("threshold", threshold, -np.inf)


class Decisions:
    """Compares predictions with those for the intact rows."""

    def __init__(
        self, task: Task, intact: Predictions, weights: np.ndarray | None, threshold: float | None
    ) -> None:
        self.task, self.weights, self.threshold = task, weights, threshold
        self.levels = self._levels(intact)
        self.decisions = self._decisions(intact, self.levels)
        self.baseline_rate = self._positive_rate(self.decisions)

    def effect(self, predictions: Predictions) -> DecisionEffect:
        try:
            levels = self._levels(predictions)
            decisions = self._decisions(predictions, levels)
        except UndefinedScore:  # a refit failed, which the note beside the score says
            levels = decisions = None
        shift = flip_rate = np.nan
        if levels is not None and self.levels is not None:
            shift = self._mean(levels - self.levels)
        if decisions is not None:
            flip_rate = self._mean(decisions != self.decisions)
        return DecisionEffect(shift, flip_rate, self._positive_rate(decisions), self.baseline_rate)

    def is_decided_as(self, position: int) -> np.ndarray | None:
        """Return whether each intact row is decided as this class. None if that cannot be told."""
        if self.decisions is None:
            return None
        if self.decisions.dtype != bool:
            return self.decisions == position
        if position == self.task.positive:
            return self.decisions
        return ~self.decisions if self.task.is_binary else None

    def _levels(self, predictions: Predictions) -> np.ndarray | None:
        """Return each row's prediction, or its score for the positive class."""
        task = self.task
        if task.classes is None:
            return predictions["predict"].astype(float, copy=False)  # unsigned ones would wrap
        if task.positive is None:
            return None
        if "predict_proba" in predictions.methods:
            return predictions["predict_proba"][:, task.positive]
        if "decision_function" not in predictions.methods:
            return None
        margins = predictions["decision_function"]
        if not task.is_binary:
            return margins[:, task.positive]
        return margins if task.positive == 1 else -margins

    def _decisions(self, predictions: Predictions, levels: np.ndarray | None) -> np.ndarray | None:
        """Return each row's class, or under a threshold whether it is positive."""
        if self.task.classes is None:
            return None
        if self.threshold is not None and levels is not None:
            return levels >= self.threshold
        return predictions["predict"] if "predict" in predictions.methods else None

    def _positive_rate(self, decisions: np.ndarray | None) -> float:
        if decisions is None or self.task.positive is None:
            return np.nan
        if decisions.dtype == bool:
            return self._mean(decisions)
        return self._mean(decisions == self.task.positive)

    def _mean(self, values: np.ndarray) -> float:
        if self.weights is not None:
            return float(np.average(values, weights=self.weights)) if self.weights.any() else np.nan
        if values.dtype == bool:  # counting is many times faster than averaging
            return np.count_nonzero(values) / len(values)
        return float(values.mean(dtype=float))
