"""Scores of a regressor."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import xlogy

from ..._task import Predictions
from ._measure import REGRESSORS, Estimate, Measure, Targets

Loss = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _squared(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (y - predicted) ** 2


def _squared_log(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (np.log1p(y) - np.log1p(predicted)) ** 2


def _absolute(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.abs(y - predicted)


def _percentage(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.abs(y - predicted) / np.maximum(np.abs(y), np.finfo(float).eps)


def _poisson(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return 2 * (xlogy(y, y) - y * np.log(predicted) - y + predicted)


def _gamma(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return 2 * (np.log(predicted) - np.log(y) + y / predicted - 1)


def _pinball(targets: Targets, predictions: Predictions) -> Estimate:
    level = targets.task.quantile
    if level is None:
        raise ValueError(
            "the model does not state its quantile; pass scoring=make_scorer(mean_pinball_loss, "
            "alpha=..., greater_is_better=False)"
        )
    return pinball(level, targets, predictions)


def pinball(level: float, targets: Targets, predictions: Predictions) -> Estimate:
    return targets.mean(-pinball_losses(level, targets.y - predictions["predict"].astype(float)))


def pinball_losses(level: float, errors: np.ndarray) -> np.ndarray:
    return np.maximum(level * errors, (level - 1) * errors)


def _negated_mean(loss: Loss, targets: Targets, predictions: Predictions) -> Estimate:
    with np.errstate(all="ignore"):  # a prediction outside the loss's domain gives NaN
        return targets.mean(-loss(targets.y, predictions["predict"].astype(float)))


def _negated_root(loss: Loss, targets: Targets, predictions: Predictions) -> Estimate:
    score, influence = _negated_mean(loss, targets, predictions)
    root = float(np.sqrt(-score))
    if influence is None or root == 0:
        return Estimate(-root, influence)
    return Estimate(-root, influence / (2 * root))  # the delta method


def _r2(targets: Targets, predictions: Predictions) -> Estimate:
    if np.ptp(targets.y) == 0:
        raise ValueError("R² is undefined: y is constant here")
    error = _negated_mean(_squared, targets, predictions)
    variance = targets.mean(_squared(targets.y, (targets.shares * targets.y).sum()))
    ratio = error.score / variance.score
    if error.influence is None or variance.influence is None:
        return Estimate(1 + ratio)
    influence = (error.influence - ratio * variance.influence) / variance.score  # the delta method
    return Estimate(1 + ratio, influence)


MEASURES = [
    Measure("r2", _r2, REGRESSORS, chance=lambda task: 0.0),
    Measure("neg_mean_squared_error", partial(_negated_mean, _squared), REGRESSORS),
    Measure("neg_root_mean_squared_error", partial(_negated_root, _squared), REGRESSORS),
    Measure("neg_mean_absolute_error", partial(_negated_mean, _absolute), REGRESSORS),
    Measure("neg_mean_absolute_percentage_error", partial(_negated_mean, _percentage), REGRESSORS),
    Measure("neg_mean_squared_log_error", partial(_negated_mean, _squared_log), REGRESSORS),
    Measure("neg_root_mean_squared_log_error", partial(_negated_root, _squared_log), REGRESSORS),
    Measure("neg_mean_pinball_loss", _pinball, ("quantile",)),
    Measure("neg_mean_poisson_deviance", partial(_negated_mean, _poisson), REGRESSORS),
    Measure("neg_mean_gamma_deviance", partial(_negated_mean, _gamma), REGRESSORS),
]
