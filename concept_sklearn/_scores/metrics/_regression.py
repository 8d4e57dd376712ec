"""Scores of a regressor."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._task import Predictions
from ..glm import tweedie_deviance
from ._from_means import explained_variance, root
from ._metric import REGRESSORS, Metric, Terms, for_kinds
from ._targets import Estimate, Targets

Loss = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _squared(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (y - predicted) ** 2


def _squared_log(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (np.log1p(y) - np.log1p(predicted)) ** 2


def _absolute(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.abs(y - predicted)


def _percentage(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.abs(y - predicted) / np.maximum(np.abs(y), np.finfo(float).eps)


def _losses(loss: Loss, targets: Targets, predictions: Predictions) -> Terms:
    return [loss(targets.y, predictions["predict"].astype(float))]


def _r2_terms(targets: Targets, predictions: Predictions) -> Terms:
    centred = targets.cache.get("centred", lambda: targets.y - targets.centre.target)
    squares = targets.cache.get("centred squares", lambda: centred**2)
    return [*_losses(_squared, targets, predictions), centred, squares]


def _pinball_terms(targets: Targets, predictions: Predictions, level: float | None = None) -> Terms:
    if level is None:
        level = np.nan if targets.task.quantile is None else targets.task.quantile
    errors = targets.y - predictions["predict"].astype(float)
    return [np.maximum(level * errors, (level - 1) * errors)]


def pinball_score(
    targets: Targets, predictions: Predictions, level: float | None = None
) -> Estimate:
    """The level is the model's own by default."""
    if level is None and targets.task.quantile is None:
        raise ValueError(
            "the model does not state its quantile; pass scoring=make_scorer(mean_pinball_loss, "
            "alpha=..., greater_is_better=False)"
        )
    at_level = replace(_PINBALL, terms=partial(_pinball_terms, level=level), for_drops=None)
    return at_level.score(targets, predictions)


def _loss(name: str, label: str, loss: Loss, **options: Any) -> Metric:
    """Declare a loss whose scorer scikit-learn names by spelling out the label."""
    scorer = "neg_" + label.lower().replace(" ", "_")
    terms = partial(_losses, loss)
    return Metric(name, label, terms=terms, sign=-1, scorer=scorer, kinds=REGRESSORS, **options)


_PINBALL = Metric(
    "pinball_loss",
    "pinball loss",
    "The mean loss of a predicted quantile.",
    terms=_pinball_terms,
    sign=-1,
    is_listed=for_kinds("quantile"),
    scorer="neg_mean_pinball_loss",
    kinds=["quantile"],
    for_drops=pinball_score,
)

METRICS = [
    Metric(
        "r2",
        "R²",
        "The share of the target's variance that the model explains.",
        terms=_r2_terms,
        combine=explained_variance,
        bounds=(-np.inf, 1),
        chance=lambda n_classes: 0.0,
        is_listed=for_kinds("regression"),
        scorer="r2",
        kinds=REGRESSORS,
    ),
    _loss(
        "rmse",
        "root mean squared error",
        _squared,
        definition="The root of the mean squared error.",
        combine=root,
        is_listed=for_kinds("regression"),
    ),
    _loss(
        "mae",
        "mean absolute error",
        _absolute,
        definition="The mean absolute error.",
        is_listed=for_kinds("regression"),
    ),
    _loss("mse", "mean squared error", _squared),
    _loss("mape", "mean absolute percentage error", _percentage),
    _loss("msle", "mean squared log error", _squared_log),
    _loss("rmsle", "root mean squared log error", _squared_log, combine=root),
    _loss("poisson_deviance", "mean Poisson deviance", partial(tweedie_deviance, power=1)),
    _loss("gamma_deviance", "mean gamma deviance", partial(tweedie_deviance, power=2)),
    _PINBALL,
]
