"""The null model, which knows nothing of a row but its offset. Skill is what a model adds to it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import xlogy

from ..._libraries import Link
from ..._task import Predictions
from ..glm import tweedie_deviance
from ._targets import Targets

_SMALLEST_SHARE = 1e-15  # for a class that these rows lack, whose logarithm must stay finite
_MAGNITUDES = 10.0 ** np.arange(-6, 11)  # of an intercept, on the scale of any link
_TRIED_INTERCEPTS = np.r_[-_MAGNITUDES[::-1], _MAGNITUDES]
_MOST_ROUNDS = 200
_SETTLED = 1e-8  # a change in the log-odds

_Answers = dict[str, np.ndarray]
"""By prediction method, for each row."""


def null_predictions(targets: Targets) -> list[Predictions]:
    """Return those of each candidate. A score takes the one that suits it best.

    Each is an intercept, fitted to these rows, plus their offset. The first has the model's loss.
    """
    task = targets.task
    if task.classes is not None:
        candidates = [_classifier(targets)]
    elif task.quantile is not None:
        candidates = [{"predict": _quantile(targets)}, {"predict": null_mean(targets)}]
    else:  # the mean is best for a squared error, and the median for an absolute one
        candidates = [{"predict": null_mean(targets)}, {"predict": _quantile(targets)}]
    return [Predictions(answers.__getitem__, tuple(answers)) for answers in candidates]


def null_mean(targets: Targets) -> np.ndarray:
    """Return each row's expected y under the null model of a regressor."""
    y, shares, power = targets.y, targets.shares, targets.task.tweedie_power or 0
    if targets.offset is None:
        return np.full(len(y), shares @ y)
    if not targets.task.has_deviance:
        power = 0
    if targets.exposure is None:
        return _fit_intercept(targets, lambda mean: tweedie_deviance(y, mean, power))
    weights = shares * targets.exposure ** (1 - power)
    return targets.exposure * (weights @ y) / (weights @ targets.exposure)


def _quantile(targets: Targets) -> np.ndarray:
    y, level = targets.y, targets.task.quantile or 0.5
    if targets.offset is None:
        return np.full(len(y), np.quantile(y, level, weights=targets.shares, method="inverted_cdf"))
    return _fit_intercept(targets, lambda guess: (y - guess) * (level - (y < guess)))


def _classifier(targets: Targets) -> _Answers:
    prior = np.bincount(targets.y, targets.shares, targets.n_classes)
    if targets.offset is None:
        chances = np.tile(prior, (len(targets.y), 1))
    elif targets.task.is_binary:
        y = targets.y
        second = _fit_intercept(targets, lambda p: -xlogy(y, p) - xlogy(1 - y, 1 - p))
        chances = np.column_stack([1 - second, second])
    else:
        chances = _match_shares(targets, prior)
    margins = np.log(np.maximum(chances, _SMALLEST_SHARE))
    if targets.task.is_binary:
        margins = margins[:, 1] - margins[:, 0]
    answers = {
        "predict": chances.argmax(axis=1),
        "predict_proba": chances,
        "decision_function": margins,
    }
    return {method: answers[method] for method in targets.task.methods}


def _link_and_offset(targets: Targets) -> tuple[Link, np.ndarray]:
    """The offset is centred, which the intercept makes up for."""
    if targets.task.link is None or targets.offset is None:
        raise ValueError("there is no null model, since the model does not show its link")
    return targets.task.link, targets.offset - targets.shares @ targets.offset


def _fit_intercept(targets: Targets, loss: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Return the predictions of one output, at the intercept with the least mean loss."""
    link, offset = _link_and_offset(targets)

    def mean_loss(intercept: float) -> float:
        value = targets.shares @ loss(link(offset + intercept)[:, 0])
        return value if np.isfinite(value) else np.finfo(float).max

    # A link such as 1 / x is valid on only part of the line, so a coarse search comes first.
    with np.errstate(all="ignore"):
        losses = np.array([mean_loss(each) for each in _TRIED_INTERCEPTS])
        best = int(losses.argmin())
        intercept = _TRIED_INTERCEPTS[best]
        if 0 < best < len(losses) - 1 and losses[best] < losses[best + 1]:
            bracket = tuple(_TRIED_INTERCEPTS[best - 1 : best + 2])
            intercept = minimize_scalar(mean_loss, bracket).x
        return link(offset + intercept)[:, 0]


def _match_shares(targets: Targets, prior: np.ndarray) -> np.ndarray:
    """Move each class's intercept until its mean probability is its share of the rows."""
    link, raw = _link_and_offset(targets)
    for _ in range(_MOST_ROUNDS):
        step = np.log(np.maximum(prior, _SMALLEST_SHARE) / (targets.shares @ link(raw)))
        raw = raw + step
        if np.abs(step).max() < _SETTLED:
            break
    return link(raw)
