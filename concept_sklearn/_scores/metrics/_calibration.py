"""Whether outcomes follow the predictions as strongly as the model believes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from ..._task import Predictions
from ._metric import Metric, for_kinds
from ._targets import Estimate, Targets

_MOST_STEPS = 30  # Newton's method takes under ten where there is a solution
_SETTLED = 1e-6  # a step this small leaves an error of about its square
_ROUNDING = 1e-10  # of a prediction
_NEVER = 1e-3  # the most that a probability of exactly 0 counts as

Family = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From the linear predictor to each row's first and second derivative of its loss."""


def _fit_slope(x: np.ndarray, shares: np.ndarray, family: Family, intercept: float) -> Estimate:
    """Fit a GLM with an intercept and one slope, by Newton's method from a slope of zero."""
    if not np.ptp(x) > _ROUNDING * np.abs(x).max():
        raise ValueError("the predictions are constant")
    slope = 0.0
    for _ in range(_MOST_STEPS):
        gradient, curvature = family(intercept + slope * x)
        pulls, weights = -shares * gradient, shares * curvature
        centre = (weights * x).sum() / weights.sum()
        centred = x - centre
        information = weights * centred**2
        influence = pulls * centred / information.sum()
        step, shift = influence.sum(), pulls.sum() / weights.sum()
        slope += step
        intercept += shift - step * centre
        if abs(step) < _SETTLED * max(1, abs(slope)):
            # A row pulls the line toward itself, and so hides its own error (as in HC3).
            leverage = information / information.sum() + weights / weights.sum()
            return Estimate(float(slope), influence / (1 - leverage))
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

    def binomial(linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fitted = expit(linear)
        return fitted - is_event, fitted * (1 - fitted)

    start = logit((targets.shares * is_event).sum())
    return _fit_slope(_log_odds(chances.astype(float)), targets.shares, binomial, start)


def _of_amounts(targets: Targets, predictions: Predictions) -> Estimate:
    y, shares, power = targets.y, targets.shares, targets.task.tweedie_power
    predicted = predictions["predict"].astype(float)
    if not targets.task.has_deviance:
        return _fit_slope(predicted, shares, lambda linear: (linear - y, np.ones(len(y))), 0)
    assert power is not None
    if not y.any():
        raise ValueError("no row has an event")
    offset = 0.0 if targets.exposure is None else np.log(targets.exposure)

    def tweedie(linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fitted = np.exp(linear + offset)
        scale = fitted ** (1 - power)
        # Past a power of 2 the observed curvature can be negative, so the expected one serves.
        observed = (2 - power) * fitted + (power - 1) * y
        return (fitted - y) * scale, (observed if 1 <= power <= 2 else fitted) * scale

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
