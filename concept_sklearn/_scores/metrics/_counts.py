"""Scores of a model of counts or costs: one with a Poisson, gamma or Tweedie objective."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import boxcox

from ..._task import Predictions, Task
from ..glm import tweedie_deviance
from ._from_means import Value, quotient
from ._metric import Metric, Terms
from ._null_model import null_mean
from ._targets import Estimate, Targets, bessel_factor

_ROUNDING = 1e-12  # of a deviance
# Dividing by the exposure leaves rounding errors, which must not rank rows of the same rate.
_FLOAT32_DECIMALS = 5
_FLOAT64_DECIMALS = 11


def _power(task: Task) -> float:
    if task.tweedie_power is None:
        raise ValueError(
            "the model states no Poisson, gamma or Tweedie objective; pass a scorer such as "
            "'neg_mean_poisson_deviance'"
        )
    if not task.has_deviance:
        raise ValueError(task.describe_range())
    return task.tweedie_power


def _deviances(targets: Targets, predictions: Predictions) -> Terms:
    return [tweedie_deviance(targets.y, predictions["predict"].astype(float), _power(targets.task))]


def _null_terms(targets: Targets) -> Terms:
    """Return the deviance of a guess at the null model, and the terms that correct its level."""
    power = _power(targets.task)
    exposure = np.ones(len(targets.y)) if targets.offset is None else targets.exposure
    if exposure is None:
        raise ValueError("D² needs the link that follows the offset, which the model does not show")
    guess = targets.centre.rate * exposure
    weights = guess ** (1 - power)
    return [tweedie_deviance(targets.y, guess, power), weights * targets.y, weights * guess]


def _d2_terms(targets: Targets, predictions: Predictions) -> Terms:
    null_terms = targets.cache.get(_null_terms, lambda: _null_terms(targets))
    return [*_deviances(targets, predictions), *null_terms]


def _explained_deviance(means: np.ndarray, power: float) -> Value:
    """The null model is the guess times ``level``. So any rows' own null follows from sums."""
    deviance, of_guess, actual, expected = means
    level = actual / expected
    with np.errstate(all="ignore"):
        null = of_guess - expected * tweedie_deviance(level, np.array(1.0), power)
    if not null > _ROUNDING * (of_guess + expected):
        raise ValueError("D² is undefined: y is constant here, given the exposure")
    # The null deviance is least at this level, so its slopes are those at a fixed level.
    by_actual = -2 * boxcox(level, 1 - power)
    by_expected = 2 * boxcox(level, 2 - power)
    unexplained = deviance / null
    gradient = np.array([-1, unexplained, unexplained * by_actual, unexplained * by_expected])
    if abs(1 - unexplained) < _ROUNDING:  # the model is the null model
        return 0.0, np.zeros(len(means))
    return float(1 - unexplained), gradient / null


def _model_and_null(targets: Targets, predictions: Predictions) -> Terms:
    null = targets.cache.get(null_mean, lambda: null_mean(targets))
    of_null = tweedie_deviance(targets.y, null, _power(targets.task))
    return [*_deviances(targets, predictions), of_null]


def _d2_under_other_link(targets: Targets, predictions: Predictions) -> Estimate:
    """An offset that is no exposure gives a null model that does not follow from sums."""
    share = Metric("unexplained", "unexplained share", terms=_model_and_null, combine=quotient)
    value, influence = share.estimate(targets, predictions)
    return Estimate(1 - value, None if influence is None else -influence)


def _d2_for(metric: Metric, task: Task) -> Metric:
    if task.tweedie_power is None:
        return metric  # whose terms raise, with the reason
    if task.link is not None and not task.has_exposure:
        return replace(metric, terms=None, compute=_d2_under_other_link)
    return replace(metric, combine=partial(_explained_deviance, power=task.tweedie_power))


def exposures_and_rates(
    targets: Targets, predictions: Predictions
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's exposure, and a number that orders the rows by their predicted rate.

    Under a link other than the log, the null model's relative prediction stands for the exposure.
    """
    predicted = predictions["predict"]
    if targets.offset is None:
        return np.ones(len(predicted)), predicted
    exposure = targets.exposure
    if exposure is None:
        null = targets.cache.get(null_mean, lambda: null_mean(targets))
        exposure = null / (targets.shares @ null)
    rates = predicted / exposure
    decimals = _FLOAT32_DECIMALS if predicted.dtype == np.float32 else _FLOAT64_DECIMALS
    return exposure, np.round(rates / (targets.shares @ rates), decimals)


def lorenz_gini(targets: Targets, predictions: Predictions) -> Estimate:
    """Return twice the area between the ordered Lorenz curve and the diagonal.

    That is the chance that a unit of y has a higher predicted rate than a unit of exposure, less
    the chance that it has a lower one. Its influences are placements, as for the ROC AUC.
    """
    if targets.y.min() < 0 or not targets.y.any():
        raise ValueError("the Gini is undefined: y is negative somewhere, or zero throughout")
    exposure, rates = exposures_and_rates(targets, predictions)
    if np.isnan(rates).any():
        return Estimate(np.nan)
    ranks = np.unique(rates, return_inverse=True)[1]
    of_y = targets.shares * targets.y / (targets.shares @ targets.y)
    of_exposure = targets.shares * exposure / (targets.shares @ exposure)
    beats, beaten = _below_less_above(ranks, of_exposure), -_below_less_above(ranks, of_y)
    gini = float(of_y @ beats)
    influence = of_y * (beats - gini) + of_exposure * (beaten - gini)
    return Estimate(gini, influence * bessel_factor(len(ranks)))


def _below_less_above(ranks: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return for each row the share that is ranked below it, less the share above it."""
    per_rank = np.bincount(ranks, shares)
    up_to = np.cumsum(per_rank)
    return (2 * up_to - per_rank - up_to[-1])[ranks]


def _has_deviance(task: Task) -> bool:
    return task.has_deviance


METRICS = [
    Metric(
        "d2",
        "D²",
        "The share of the null model's deviance that the model explains. The null model has an "
        "intercept and the exposure or offset.",
        terms=_d2_terms,
        adapt=_d2_for,
        bounds=(-np.inf, 1),
        chance=lambda n_classes: 0.0,
        allows_for_offset=True,
        is_listed=_has_deviance,
        scorer="d2",
        kinds=["regression"],
    ),
    Metric(
        "deviance",
        "mean deviance",
        "The mean deviance, of the model's own family: Poisson, gamma or Tweedie.",
        terms=_deviances,
        sign=-1,
        is_listed=_has_deviance,
        scorer="neg_mean_deviance",
        kinds=["regression"],
    ),
]
