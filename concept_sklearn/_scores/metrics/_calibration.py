"""Whether outcomes follow the predictions as strongly as the model believes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import logit

from ..._libraries import Link
from ..._task import Predictions
from ..glm import (
    Derivatives,
    LinkedLoss,
    LogisticLoss,
    Loss,
    Point,
    Rows,
    SquaredError,
    minimise,
    with_intercepts,
)
from ._metric import Metric, for_kinds
from ._targets import Estimate, Targets

_SETTLED = 1e-6  # a last step this small leaves an error of about its square
_ROUNDING = 1e-10  # of a prediction
_NEVER = 1e-3  # the most that a probability of exactly 0 counts as


def _fit_slope(
    x: np.ndarray, y: np.ndarray, shares: np.ndarray, loss: Loss, start: np.ndarray | float
) -> Estimate:
    """Fit a GLM with an intercept and one slope. ``start`` is its output at a slope of zero."""
    if not np.ptp(x) > _ROUNDING * np.abs(x).max():
        raise ValueError("the predictions are constant")
    rows = Rows(loss, y.astype(float)[None], np.full((1, len(y)), start), shares)
    design = with_intercepts((x - shares @ x)[None, None])
    point = minimise(Point(rows, design, np.zeros(2)))
    slope, step = point.coefficients[0], point.newton_step[0]
    if point.is_collinear[0] or not abs(step) < _SETTLED * max(1, abs(slope)):
        raise ValueError("the predictions set the outcomes wholly apart")
    influence = (point.pulls(slice(1)) * rows.descent(point.derivatives)).ravel()
    # A row pulls the line toward itself, and so hides its own error (as in HC3).
    return Estimate(float(slope + step), influence / (1 - point.leverage))


class _ObservedDeviance(LinkedLoss):
    """Under a log link, with the observed curvature in place of the expected one."""

    def derivatives(self, y: np.ndarray, raw: np.ndarray) -> Derivatives:
        expected, power = super().derivatives(y, raw), self.power
        # Past a power of 2 the observed curvature can be negative, so the expected one serves.
        if power is None or not 1 < power <= 2:
            return expected
        factor = 2 - power + (power - 1) * y / np.exp(raw)
        return expected._replace(diagonal=factor * expected.diagonal)


def _log_odds(chances: np.ndarray) -> np.ndarray:
    """Those of 0 and 1, which trees and forests give, count as the most extreme of the others."""
    doubts = np.minimum(chances, 1 - chances)
    least = max(doubts[doubts > 0].min(initial=_NEVER), np.finfo(float).eps)
    return logit(chances.clip(least, 1 - least))


@np.errstate(all="ignore")  # a fit that runs away never settles, and then says so
def _of_probabilities(targets: Targets, predictions: Predictions) -> Estimate:
    every, position = predictions["predict_proba"], targets.task.positive
    if position is None:  # the event is then that the likeliest class is the right one
        chances, is_event = every.max(axis=1), every.argmax(axis=1) == targets.y
    else:
        chances, is_event = every[:, position], targets.y == position
    if is_event.all() or not is_event.any():
        raise ValueError("all rows have the same outcome")
    x = _log_odds(chances.astype(float))
    start = logit((targets.shares * is_event).sum())
    return _fit_slope(x, is_event, targets.shares, LogisticLoss(), start)


@np.errstate(all="ignore")
def _of_amounts(targets: Targets, predictions: Predictions) -> Estimate:
    y, shares, power = targets.y, targets.shares, targets.task.tweedie_power
    predicted = predictions["predict"].astype(float)
    if not targets.task.has_deviance:
        return _fit_slope(predicted, y, shares, SquaredError(), shares @ y)
    if not y.any():
        raise ValueError("no row has an event")
    offset = 0.0 if targets.exposure is None else np.log(targets.exposure)
    start = np.log((shares * y).sum() / (shares * np.exp(offset)).sum())
    loss = _ObservedDeviance(Link("exp"), power)
    return _fit_slope(np.log(predicted) - offset, y, shares, loss, start + offset)


_SLOPE = Metric(
    "calibration_slope",
    "calibration slope",
    "The slope of the outcome on the prediction: on its log-odds for a probability, and on its "
    "log for counts and costs. 1 is right. Under 1 the predictions are too extreme, and over 1 "
    "too cautious.",
    compute=_of_amounts,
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
        compute=_of_probabilities,
        methods=["predict_proba"],
        is_listed=for_kinds("binary", "multiclass"),
    ),
]
