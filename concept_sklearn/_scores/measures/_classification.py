"""Scores of a classifier's labels and probabilities."""

from __future__ import annotations

import numpy as np

from ..._task import Predictions, Task
from ._measure import CLASSIFIERS, Estimate, Measure, Targets


def _accuracy(targets: Targets, predictions: Predictions) -> Estimate:
    return targets.mean(predictions["predict"] == targets.y)


def _balanced_accuracy(targets: Targets, predictions: Predictions) -> Estimate:
    is_right = predictions["predict"] == targets.y
    per_class = np.bincount(targets.y, targets.shares)
    within_class = targets.shares / np.where(per_class > 0, per_class, 1)[targets.y]
    recalls = np.bincount(targets.y, within_class * is_right)
    n_seen = np.count_nonzero(per_class)
    influence = within_class * (is_right - recalls[targets.y]) / n_seen
    return Estimate(float(recalls.sum() / n_seen), influence)


def _one_over_classes(task: Task) -> float:
    assert task.classes is not None
    return 1 / len(task.classes)


def _chances(targets: Targets, predictions: Predictions) -> np.ndarray:
    chances = predictions["predict_proba"]
    if chances.dtype.kind != "f":
        chances = chances.astype(float)
    if targets.task.is_binary:  # scikit-learn reads the second column alone
        return np.array([1 - chances[:, 1], chances[:, 1]]).T
    return chances


def log_losses(targets: Targets, predictions: Predictions) -> np.ndarray:
    chances = _chances(targets, predictions)
    tiny = np.finfo(chances.dtype).eps  # where scikit-learn clips
    of_true_class = chances[np.arange(len(chances)), targets.y]
    return -np.log(of_true_class.clip(tiny, 1 - tiny))


def _log_loss(targets: Targets, predictions: Predictions) -> Estimate:
    return targets.mean(-log_losses(targets, predictions))


def brier_losses(targets: Targets, predictions: Predictions) -> np.ndarray:
    errors = _chances(targets, predictions) - np.eye(targets.n_classes)[targets.y]
    losses = (errors**2).sum(axis=1)
    if targets.task.is_binary:  # by convention, only one of the two equal terms counts
        losses = losses / 2
    return losses


def _brier(targets: Targets, predictions: Predictions) -> Estimate:
    return targets.mean(-brier_losses(targets, predictions))


MEASURES = [
    Measure("accuracy", _accuracy, CLASSIFIERS),
    Measure("balanced_accuracy", _balanced_accuracy, CLASSIFIERS, chance=_one_over_classes),
    Measure("neg_log_loss", _log_loss, CLASSIFIERS, methods=["predict_proba"]),
    Measure("neg_brier_score", _brier, CLASSIFIERS, methods=["predict_proba"]),
]
