"""Each library's way to give the output on which contributions add up."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._links import Link, agrees, find_link


def library_of(estimator: Any) -> str | None:
    modules = {cls.__module__.partition(".")[0] for cls in type(estimator).__mro__}
    return next((name for name in ("lightgbm", "xgboost", "catboost") if name in modules), None)


def boosting_rounds(estimator: Any) -> int:
    """Return what LightGBM's raw scores must be divided by: its forests sum, yet predict a mean."""
    booster = estimator.booster_
    kinds = [booster.params.get(key) for key in ("boosting", "boost", "boosting_type")]
    if next((kind for kind in kinds if kind), None) not in ("rf", "random_forest"):
        return 1
    return booster.best_iteration if booster.best_iteration > 0 else booster.current_iteration()


def has_class_margins(estimator: Any, classes: np.ndarray) -> bool:
    """Whether ``decision_function`` scores classes. A one-vs-one SVM's scores pairs of them."""
    by_pair = len(classes) > 2 and getattr(estimator, "decision_function_shape", None) == "ovo"
    return hasattr(estimator, "decision_function") and not by_pair


def _has_log_link(estimator: Any) -> bool:
    name = type(estimator).__name__
    if name == "TweedieRegressor":
        return estimator.link == "log" or (estimator.link == "auto" and estimator.power > 0)
    if name == "HistGradientBoostingRegressor":
        return estimator.loss in ("poisson", "gamma")
    return name in ("PoissonRegressor", "GammaRegressor")


def call(estimator: Any, source: str, Z: Any, classes: np.ndarray | None) -> np.ndarray:
    """Return one of the estimator's outputs as (rows, outputs). Binary has one, toward class 1."""
    if source == "lightgbm":
        values = estimator.predict(Z, raw_score=True) / boosting_rounds(estimator)
    elif source == "xgboost":
        values = estimator.predict(Z, output_margin=True)
    elif source == "catboost":
        values = estimator.predict(Z, prediction_type="RawFormulaVal")
    elif source == "log":
        values = np.log(estimator.predict(Z))
    elif source == "predict" and classes is not None:
        values = (np.asarray(estimator.predict(Z)).reshape(-1, 1) == classes).astype(float)
    else:
        values = getattr(estimator, source)(Z)
    values = np.asarray(values).reshape(Z.shape[0] if hasattr(Z, "shape") else len(Z), -1)
    if classes is not None and len(classes) == 2 and values.shape[1] == 2:
        return values[:, 1:] if source.startswith("predict") else values[:, 1:] - values[:, :1]
    return values


@dataclass(frozen=True)
class Output:
    """The output that is explained: where it comes from, its scale, and its link.

    ``link`` is None for a classifier that has margins but no probabilities.
    """

    source: str
    scale: str
    link: Link | None
    is_decision_function: bool


def find_output(estimator: Any, Z: Any, classes: np.ndarray | None) -> Output:
    """Choose the most additive output that can be shown to lead to the model's response."""
    n_outputs = None if classes is None else 1 if len(classes) == 2 else len(classes)
    margin = None
    if classes is not None and has_class_margins(estimator, classes):
        margin = call(estimator, "decision_function", Z, classes)
        margin = margin if margin.shape[1] == n_outputs else None
    has_probabilities = classes is not None and hasattr(estimator, "predict_proba")
    if margin is not None and not has_probabilities:
        return Output("decision_function", "margin", None, True)

    last_resort = "predict_proba" if has_probabilities else "predict"
    response = call(estimator, last_resort, Z, classes)
    source = library_of(estimator) or ("log" if _has_log_link(estimator) else None)
    source = source or ("decision_function" if margin is not None else None)
    if source is not None:
        raw = call(estimator, source, Z, classes)
        if (link := find_link(raw, response)) is not None:
            is_margin = margin is not None and agrees(raw, margin)
            return Output(source, link.scale(response, classes is not None), link, is_margin)
    return Output(last_resort, Link().scale(response, classes is not None), Link(), False)
