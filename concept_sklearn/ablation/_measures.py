"""Common scores, computed quickly and with each row's influence.

A row's influence is its first-order share of the score's sampling error: the influences sum to
zero, and their squares sum to the score's variance. For AUC they are DeLong's placement values.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from .._model import Predictions
from .._support.numbers import sort_with_order

Result = tuple[float, np.ndarray | None]


@dataclass
class Truth:
    """Targets (class positions for a classifier), and weights that sum to one."""

    y: np.ndarray
    weights: np.ndarray
    n_classes: int
    wants_influence: bool
    is_large_job: bool

    @cached_property
    def sides(self) -> list[tuple[int, _Sides]]:
        classes = [1] if self.n_classes == 2 else range(self.n_classes)
        return [(k, _Sides(self.y == k, self.weights)) for k in classes]

    def mean(self, values: np.ndarray) -> Result:
        score = float((self.weights * values).sum())
        if not self.wants_influence:
            return score, None
        return score, self.weights * (values - score) * _unbiased(len(values))


def _unbiased(count: int) -> float:
    return np.sqrt(count / (count - 1)) if count > 1 else np.nan


class _Sides:
    """One class against the rest, with weights that sum to one on each side."""

    def __init__(self, inside: np.ndarray, weights: np.ndarray) -> None:
        totals = weights[inside].sum(), weights[~inside].sum()
        if min(totals) == 0:
            raise ValueError("AUC is undefined: a class has no row here")
        self.signed = weights / np.where(inside, totals[0], -totals[1])
        counts = int(inside.sum()), int((~inside).sum())
        self.spread = np.abs(self.signed) * np.where(inside, *map(_unbiased, counts))

    def auc(self, scores: np.ndarray, compiled: bool) -> tuple[float, np.ndarray]:
        ranked, order = sort_with_order(scores)
        place = _placements
        if compiled:
            from ._auc_kernel import placements as place
        influence = np.empty(len(scores))
        score = place(ranked, order, self.signed.take(order), influence)
        influence -= score
        influence *= self.spread
        return score, influence


def _placements(
    ranked: np.ndarray, order: np.ndarray, signed: np.ndarray, out: np.ndarray
) -> float:
    """As `_auc_kernel.placements`."""
    starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
    high, low = (np.add.reduceat(np.maximum(side, 0), starts) for side in (signed, -signed))
    beats, beaten = np.cumsum(low) - low / 2, 1 - np.cumsum(high) + high / 2
    sizes = np.diff(starts, append=len(ranked))
    out[order] = np.where(signed > 0, np.repeat(beats, sizes), np.repeat(beaten, sizes))
    return float((high * beats).sum())


def _auc(truth: Truth, predictions: Predictions) -> Result:
    order = ("decision_function", "predict_proba")[:: 1 if truth.n_classes == 2 else -1]
    scores = predictions[order[0] if order[0] in predictions.methods else order[1]]
    if scores.ndim == 2 and scores.shape[1] != truth.n_classes:
        raise ValueError("AUC needs one score per class")
    if np.isnan(scores).any():
        return np.nan, None
    results = [
        sides.auc(scores if scores.ndim == 1 else scores[:, k], truth.is_large_job)
        for k, sides in truth.sides
    ]
    if len(results) == 1:
        return results[0]
    return float(np.mean([s for s, _ in results])), np.mean([each for _, each in results], axis=0)


def _log_loss(truth: Truth, predictions: Predictions) -> Result:
    chances = predictions["predict_proba"]
    tiny = np.finfo(chances.dtype).eps
    return truth.mean(np.log(chances[np.arange(len(chances)), truth.y].clip(tiny, 1 - tiny)))


def _brier(truth: Truth, predictions: Predictions) -> Result:
    errors = predictions["predict_proba"] - np.eye(truth.n_classes)[truth.y]
    return truth.mean(-(errors**2).sum(axis=1) / (2 if truth.n_classes == 2 else 1))


def _balanced_accuracy(truth: Truth, predictions: Predictions) -> Result:
    hits = predictions["predict"] == truth.y
    totals = np.bincount(truth.y, truth.weights)
    shares = truth.weights / np.where(totals > 0, totals, 1)[truth.y]
    recalls, n_seen = np.bincount(truth.y, shares * hits), np.count_nonzero(totals)
    return float(recalls.sum() / n_seen), shares * (hits - recalls[truth.y]) / n_seen


def _loss(loss: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Measure:
    def measure(truth: Truth, predictions: Predictions) -> Result:
        with np.errstate(all="ignore"):
            return truth.mean(-loss(truth.y, predictions["predict"].astype(float)))

    return measure


def _root(measure: Measure) -> Measure:
    def rooted(truth: Truth, predictions: Predictions) -> Result:
        score, influence = measure(truth, predictions)
        root = float(np.sqrt(-score))
        return -root, influence / (2 * root) if influence is not None and root else influence

    return rooted


def _r2(truth: Truth, predictions: Predictions) -> Result:
    if np.ptp(truth.y) == 0:
        raise ValueError("R² is undefined: y is constant here")
    error, of_error = _squared(truth, predictions)
    variance, of_variance = truth.mean((truth.y - (truth.weights * truth.y).sum()) ** 2)
    if of_error is None or of_variance is None:
        return 1 + error / variance, None
    return 1 + error / variance, (of_error - error / variance * of_variance) / variance


Measure = Callable[[Truth, Predictions], Result]
_squared = _loss(lambda y, p: (y - p) ** 2)
_squared_log = _loss(lambda y, p: (np.log1p(y) - np.log1p(p)) ** 2)

FOR_CLASSIFIERS: dict[str, Measure] = {
    "roc_auc": _auc,
    "roc_auc_ovr": _auc,
    "accuracy": lambda truth, predictions: truth.mean(predictions["predict"] == truth.y),
    "balanced_accuracy": _balanced_accuracy,
    "neg_log_loss": _log_loss,
    "neg_brier_score": _brier,
}
FOR_REGRESSORS: dict[str, Measure] = {
    "r2": _r2,
    "neg_mean_squared_error": _squared,
    "neg_root_mean_squared_error": _root(_squared),
    "neg_mean_absolute_error": _loss(lambda y, p: np.abs(y - p)),
    "neg_mean_absolute_percentage_error": _loss(
        lambda y, p: np.abs(y - p) / np.maximum(np.abs(y), np.finfo(float).eps)
    ),
    "neg_mean_squared_log_error": _squared_log,
    "neg_root_mean_squared_log_error": _root(_squared_log),
    "neg_mean_poisson_deviance": _loss(lambda y, p: 2 * (xlogy(y, y) - y * np.log(p) - y + p)),
    "neg_mean_gamma_deviance": _loss(lambda y, p: 2 * (np.log(p) - np.log(y) + y / p - 1)),
}
