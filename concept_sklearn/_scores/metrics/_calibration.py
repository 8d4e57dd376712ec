"""Whether outcomes follow the predictions as strongly as the model believes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from ..._task import Predictions
from ._deviance import tweedie_deviance
from ._metric import Metric, for_kinds
from ._targets import Estimate, Targets

_MOST_STEPS = 30  # Newton's method takes under ten where there is a solution
_MOST_HALVINGS = 30
_SETTLED = 1e-6  # a step this small leaves an error of about its square
_ROUNDING = 1e-10  # of a prediction, or of a loss
_NEVER = 1e-3  # the most that a probability of exactly 0 counts as

_Loss = tuple[np.ndarray, np.ndarray, np.ndarray]
Family = Callable[[np.ndarray], _Loss]
"""From the linear predictor to each row's loss, with its first and second derivative."""


def _fit_slope(x: np.ndarray, shares: np.ndarray, family: Family, intercept: float) -> Estimate:
    """Fit a GLM with an intercept and one slope, by Newton's method from a slope of zero."""
    if not np.ptp(x) > _ROUNDING * np.abs(x).max():
        raise ValueError("the predictions are constant")
    slope = 0.0
    losses, gradient, curvature = family(np.full(len(x), intercept))
    for _ in range(_MOST_STEPS):
        pulls, weights = -shares * gradient, shares * curvature
        centre = (weights * x).sum() / weights.sum()
        centred = x - centre
        information = weights * centred**2
        influence = pulls * centred / information.sum()
        step = influence.sum()
        shift = pulls.sum() / weights.sum() - step * centre
        if abs(step) < _SETTLED * max(1, abs(slope)):
            # A row pulls the line toward itself, and so hides its own error (as in HC3).
            leverage = information / information.sum() + weights / weights.sum()
            return Estimate(float(slope + step), influence / (1 - leverage))
        # Where events are rare and well predicted, a whole step overshoots and never comes back.
        loss_before = (shares * losses).sum()
        for _ in range(_MOST_HALVINGS):
            losses, gradient, curvature = family(intercept + shift + (slope + step) * x)
            if (shares * losses).sum() <= loss_before * (1 + _ROUNDING):
                break
            step /= 2
            shift /= 2
        slope += step
        intercept += shift
    raise ValueError("the predictions set the outcomes wholly apart")


def _log_odds(chances: np.ndarray) -> np.ndarray:
    """Those of 0 and 1, which trees and forests give, count as the most extreme of the others."""
    doubts = np.minimum(chances, 1 - chances)
    least = max(doubts[doubts > 0].min(initial=_NEVER), np.finfo(float).eps)
    return logit(chances.clip(least, 1 - least))


def _of_probabilities(targets: Targets, predictions: Predictions) -> Estimate:
    every, position = predictions["predict_proba"], targets.task.positive
    if position is None:  # the event is then that the likeliest class is the right one
        chances, is_event = every.max(axis=1), every.argmax(axis=1) == targets.y
    else:
        chances, is_event = every[:, position], targets.y == position
    if is_event.all() or not is_event.any():
        raise ValueError("all rows have the same outcome")

    def binomial(linear: np.ndarray) -> _Loss:
        fitted = expit(linear)
        losses = np.logaddexp(0, np.where(is_event, -linear, linear))
        return losses, fitted - is_event, fitted * (1 - fitted)

    start = logit((targets.shares * is_event).sum())
    return _fit_slope(_log_odds(chances.astype(float)), targets.shares, binomial, start)


def _of_amounts(targets: Targets, predictions: Predictions) -> Estimate:
    y, shares, power = targets.y, targets.shares, targets.task.tweedie_power
    predicted = predictions["predict"].astype(float)

    def normal(linear: np.ndarray) -> _Loss:
        return (linear - y) ** 2 / 2, linear - y, np.ones(len(y))

    if not targets.task.has_deviance:
        return _fit_slope(predicted, shares, normal, 0)
    assert power is not None
    if not y.any():
        raise ValueError("no row has an event")
    offset = 0.0 if targets.exposure is None else np.log(targets.exposure)

    def tweedie(linear: np.ndarray) -> _Loss:
        fitted = np.exp(linear + offset)
        scale = fitted ** (1 - power)
        # Past a power of 2 the observed curvature can be negative, so the expected one serves.
        observed = (2 - power) * fitted + (power - 1) * y
        curvature = (observed if 1 <= power <= 2 else fitted) * scale
        return tweedie_deviance(y, fitted, power) / 2, (fitted - y) * scale, curvature

    start = np.log((shares * y).sum() / (shares * np.exp(offset)).sum())
    return _fit_slope(np.log(predicted) - offset, shares, tweedie, start)


def _quietly(
    slope: Callable[[Targets, Predictions], Estimate], targets: Targets, predictions: Predictions
) -> Estimate:
    with np.errstate(all="ignore"):  # a fit that runs away never settles, and then says so
        return slope(targets, predictions)


_SLOPE = Metric(
    "calibration_slope",
    "calibration slope",
    "The slope of the outcome on the prediction: on its log-odds for a probability, and on its "
    "log for counts and costs. 1 is right, and under 1 the predictions are too extreme.",
    compute=partial(_quietly, _of_amounts),
    sign=0,
    bounds=(-np.inf, np.inf),
    is_listed=for_kinds("regression"),
    is_pooled=True,
)

METRICS = [
    Metric(
        "mean_error",
        "mean error",
        "The mean of the target less the prediction. Above 0, the predictions are too low.",
        terms=lambda targets, predictions: [targets.y - predictions["predict"]],
        sign=0,
        bounds=(-np.inf, np.inf),
        is_listed=lambda task: task.kind == "regression" and not task.has_deviance,
    ),
    _SLOPE,
    replace(
        _SLOPE,
        compute=partial(_quietly, _of_probabilities),
        methods=["predict_proba"],
        is_listed=for_kinds("binary", "multiclass"),
    ),
]
