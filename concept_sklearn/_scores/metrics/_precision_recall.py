"""Precision, recall, F1 and average precision.

Each is a smooth function of the rows' weights. A row's influence is its weight times the score's
slope in that weight (the delta method).
"""

from __future__ import annotations

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from ..._support.numbers import sort_with_order
from ..._task import Predictions
from ._classification import ACCURACY
from ._metric import CLASSIFIERS, TWO_CLASSES, Metric
from ._targets import MARGINS_FIRST, Estimate, Targets, bessel_factor, class_scores

# Each divides a class's hits by a mix of its true and its predicted rows. This is the true part.
_TRUE_PART = {"precision": 0.0, "recall": 1.0, "f1": 0.5}


def _of_labels(name: str, average: str, targets: Targets, predictions: Predictions) -> Estimate:
    if average == "micro":  # with one label per row, all three are the accuracy
        return ACCURACY.estimate(targets, predictions)
    y, guess, n_classes = targets.y, predictions["predict"], targets.n_classes
    is_hit = y == guess
    true = targets.cache.get("class shares", lambda: np.bincount(y, targets.shares, n_classes))
    predicted = np.bincount(guess, targets.shares, n_classes)
    hits = np.bincount(y, targets.shares * is_hit, n_classes)
    true_part = _TRUE_PART[name]
    divisors = true_part * true + (1 - true_part) * predicted
    is_undefined = divisors == 0
    divisors[is_undefined] = np.inf  # which gives a score of 0, with no slope
    scores = hits / divisors

    if average == "binary":
        class_weights = (np.arange(n_classes) == targets.task.positive).astype(float)
    elif average == "weighted":
        class_weights = true
    else:  # scikit-learn leaves out the classes that are neither true nor predicted for any row
        is_seen = np.bincount(y, minlength=n_classes) + np.bincount(guess, minlength=n_classes) > 0
        class_weights = is_seen / is_seen.sum()
    if class_weights[is_undefined].any():
        _warn_of_zero(name, "a class has no true or no predicted rows")
    score = float((class_weights * scores).sum())
    if not targets.wants_influence:
        return Estimate(score)

    per_hit = class_weights / divisors
    per_true = -true_part * per_hit * scores
    per_predicted = -(1 - true_part) * per_hit * scores
    if average == "weighted":  # a row also adds to its class's weight
        per_true += scores - score
    slopes = per_hit.take(y) * is_hit + per_true.take(y) + per_predicted.take(guess)
    n_rows = _n_positive(targets) if average == "binary" else len(y)
    return Estimate(score, targets.shares * slopes * bessel_factor(n_rows))


def _average_precision(targets: Targets, predictions: Predictions) -> Estimate:
    """The mean, over the positive rows, of the precision among the rows that score as high."""
    is_positive = _is_positive(targets)
    ranked, order = sort_with_order(-_positive_scores(targets, predictions))
    if not np.isfinite(ranked).all():
        raise ValueError("the model's scores hold NaN or infinity")
    shares, is_hit = targets.shares.take(order), is_positive.take(order)
    hits = shares * is_hit
    # A cut lies after each run of ties. Only those that add a positive row count.
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    found = np.cumsum(hits).take(ends)
    gains = np.diff(found, prepend=0)
    counted = np.flatnonzero(gains > 0)
    if not len(counted):
        _warn_of_zero("average_precision", "no row is of the positive class")
        return Estimate(0.0, np.full(len(order), np.nan))
    ends, found, gains = ends.take(counted), found.take(counted), gains.take(counted) / found[-1]
    selected = np.cumsum(shares).take(ends)
    precisions = found / selected
    score = float((gains * precisions).sum())
    if not targets.wants_influence:
        return Estimate(score)

    # A row dilutes the precision at every cut that selects it. A positive row adds to each too,
    # and brings the precision at its own cut into the mean.
    as_negative = -_sums_from_each(gains * precisions / selected)
    as_positive = as_negative + _sums_from_each(gains / selected) + (precisions - score) / found[-1]
    slopes = np.zeros((len(ends) + 1, 2))  # the last line is for the rows that no cut selects
    slopes[:-1, 0], slopes[:-1, 1] = as_negative, as_positive
    slopes *= bessel_factor(_n_positive(targets))
    starts_a_line = np.zeros(len(order) + 1, dtype=np.intp)
    starts_a_line[ends + 1] = 1
    line = np.cumsum(starts_a_line[:-1])
    influence = np.empty(len(order))
    influence[order] = shares * slopes.take(2 * line + is_hit)
    return Estimate(score, influence)


def _sums_from_each(values: np.ndarray) -> np.ndarray:
    return np.cumsum(values[::-1])[::-1]


def _is_positive(targets: Targets) -> np.ndarray:
    return targets.cache.get("is positive", lambda: targets.y == targets.task.positive)


def _n_positive(targets: Targets) -> int:
    return int(np.count_nonzero(_is_positive(targets)))


def _positive_scores(targets: Targets, predictions: Predictions) -> np.ndarray:
    scores = np.asarray(class_scores(predictions, MARGINS_FIRST), float)
    if scores.ndim == 2:
        return scores[:, targets.task.positive]
    if targets.task.positive == 0:  # the one margin of two classes points to the second
        return -scores
    return scores


def _warn_of_zero(name: str, cause: str) -> None:
    message = f"{name} is ill-defined where {cause}. It counts as 0, as in scikit-learn."
    warnings.warn(message, UndefinedMetricWarning, stacklevel=2)


def _scorer_of_labels(name: str, average: str) -> Metric:
    scorer, label, kinds = name, name.replace("f1", "F1"), TWO_CLASSES
    if average != "binary":
        scorer, label, kinds = f"{name}_{average}", f"{label} ({average})", CLASSIFIERS
    compute = partial(_of_labels, name, average)
    # `report.performance` lists this one, for each of several classes.
    definition = (
        "The share of a class's rows that get that prediction." if scorer == "recall" else ""
    )
    return Metric(
        scorer,
        label,
        definition,
        compute=compute,
        scorer=scorer,
        kinds=kinds,
        refuses_regressors=False,
    )


METRICS = [
    Metric(
        "average_precision",
        "average precision",
        compute=_average_precision,
        methods=MARGINS_FIRST,
        scorer="average_precision",
        kinds=TWO_CLASSES,
        refuses_regressors=False,
    ),
    *(
        _scorer_of_labels(name, average)
        for name in _TRUE_PART
        for average in ("binary", "macro", "weighted", "micro")
    ),
]
