"""What losing a concept does to a model's predictions and decisions."""

from __future__ import annotations

import numpy as np

from .._model import ModelView, Predictions
from .._support.numbers import check_between

COLUMNS = ["prediction_shift", "flip_rate", "positive_rate", "baseline_positive_rate"]


def check_threshold(threshold: float | None, view: ModelView) -> None:
    if threshold is None:
        return
    if view.positive is None or view.methods == ("predict",):
        raise ValueError(
            "threshold needs a classifier that gives scores, and with more than two classes a "
            "pos_label. Leave it out to use the model's own predict."
        )
    check_between(
        "threshold", threshold, *((0, 1) if "predict_proba" in view.methods else (-np.inf,))
    )


class Decisions:
    """Compares predictions with those for the intact rows."""

    def __init__(
        self,
        view: ModelView,
        baseline: Predictions,
        weights: np.ndarray | None,
        threshold: float | None,
    ) -> None:
        self.view, self.weights, self.threshold = view, weights, threshold
        self.level, self.choice = self._read(baseline)
        self.baseline_rate = self._positive_rate(self.choice)

    def _read(self, predictions: Predictions) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Return each row's prediction or score of the positive class, and its decision."""
        view, methods, level = self.view, predictions.methods, None
        if view.classes is None:
            return predictions["predict"], None
        if view.positive is not None and "predict_proba" in methods:
            level = predictions["predict_proba"][:, view.positive]
        elif view.positive is not None and "decision_function" in methods:
            level = predictions["decision_function"]
            level = level * (2 * view.positive - 1) if view.is_binary else level[:, view.positive]
        if self.threshold is not None and level is not None:
            return level, level >= self.threshold
        return level, predictions["predict"] if "predict" in methods else None

    def _mean(self, values: np.ndarray) -> float:
        if self.weights is None:
            return float(
                np.count_nonzero(values) / len(values)
                if values.dtype == bool
                else values.mean(dtype=float)
            )
        return float(np.average(values, weights=self.weights)) if self.weights.any() else np.nan

    def _positive_rate(self, choice: np.ndarray | None) -> float:
        if choice is None or self.view.positive is None:
            return np.nan
        return self._mean(choice if choice.dtype == bool else choice == self.view.positive)

    def __call__(self, predictions: Predictions) -> list[float]:
        """Return the values of `COLUMNS`."""
        level, choice = self._read(predictions)
        return [
            np.nan if level is None or self.level is None else self._mean(level - self.level),
            np.nan if choice is None else self._mean(choice != self.choice),
            self._positive_rate(choice),
            self.baseline_rate,
        ]
