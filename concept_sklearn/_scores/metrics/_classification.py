"""Scores of a classifier's labels and probabilities."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._task import Predictions, Task
from ._from_means import mean_share
from ._metric import CLASSIFIERS, Metric, Terms, for_kinds
from ._targets import Estimate, Targets


def _hits(targets: Targets, predictions: Predictions) -> Terms:
    return [predictions["predict"] == targets.y]


def _hits_per_class(targets: Targets, predictions: Predictions) -> Terms:
    is_right = predictions["predict"] == targets.y
    terms = []
    for position in range(targets.n_classes):
        is_of_class = targets.y == position
        terms += [is_right & is_of_class, is_of_class]
    return terms


def _balanced_accuracy(targets: Targets, predictions: Predictions) -> Estimate:
    """One pass over the rows, where the terms take two for each class."""
    is_right = predictions["predict"] == targets.y
    per_class = np.bincount(targets.y, targets.shares)
    within_class = targets.shares / np.where(per_class > 0, per_class, 1)[targets.y]
    recalls = np.bincount(targets.y, within_class * is_right)
    n_seen = np.count_nonzero(per_class)
    influence = within_class * (is_right - recalls[targets.y]) / n_seen
    return Estimate(float(recalls.sum() / n_seen), influence)


def _chances(targets: Targets, predictions: Predictions) -> np.ndarray:
    chances = predictions["predict_proba"]
    if chances.dtype.kind != "f":
        chances = chances.astype(float)
    if targets.task.is_binary:  # scikit-learn reads the second column alone
        return np.array([1 - chances[:, 1], chances[:, 1]]).T
    return chances


def _log_losses(targets: Targets, predictions: Predictions) -> Terms:
    chances = _chances(targets, predictions)
    tiny = np.finfo(chances.dtype).eps  # where scikit-learn clips
    of_true_class = chances[np.arange(len(chances)), targets.y]
    return [-np.log(of_true_class.clip(tiny, 1 - tiny))]


def _brier_losses(targets: Targets, predictions: Predictions) -> Terms:
    errors = _chances(targets, predictions) - np.eye(targets.n_classes)[targets.y]
    losses = (errors**2).sum(axis=1)
    if targets.task.is_binary:  # by convention, only one of the two equal terms counts
        losses = losses / 2
    return [losses]


def _only_labels_two_classes(task: Task) -> bool:
    return task.kind == "binary" and not task.has_class_scores


ACCURACY = Metric(
    "accuracy",
    "accuracy",
    "The share of correct decisions.",
    terms=_hits,
    bounds=(0, 1),
    is_listed=lambda task: task.kind == "multiclass" or _only_labels_two_classes(task),
    scorer="accuracy",
    kinds=CLASSIFIERS,
)
_BALANCED_ACCURACY = Metric(
    "balanced_accuracy",
    "balanced accuracy",
    "The mean, over classes, of the share of correct decisions.",
    terms=_hits_per_class,
    combine=mean_share,
    bounds=(0, 1),
    chance=lambda n_classes: 1 / n_classes,
    is_listed=for_kinds("multiclass"),
    scorer="balanced_accuracy",
    kinds=CLASSIFIERS,
    for_drops=_balanced_accuracy,
)

METRICS = [
    Metric(
        "log_loss",
        "log loss",
        "The mean negative log of the true class's probability.",
        terms=_log_losses,
        sign=-1,
        methods=["predict_proba"],
        is_listed=for_kinds("binary", "multiclass"),
        scorer="neg_log_loss",
        kinds=CLASSIFIERS,
    ),
    Metric(
        "brier",
        "Brier score",
        "The mean squared error of the probability.",
        terms=_brier_losses,
        sign=-1,
        methods=["predict_proba"],
        is_listed=for_kinds("binary"),
        scorer="neg_brier_score",
        kinds=CLASSIFIERS,
    ),
    # Here it comes first, as the headline, since accuracy has no level of chance.
    replace(_BALANCED_ACCURACY, is_listed=_only_labels_two_classes),
    ACCURACY,
    _BALANCED_ACCURACY,
]
