"""scikit-learn's estimators that are a cheap function, the head, of other fitted estimators.

Callers check a head against the whole model before they use it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator

from .._support.errors import Unsupported, require
from ._origin import package_of

Answers = Callable[[str], np.ndarray]
"""Takes the name of a prediction method, and returns a member's result as (rows, outputs).

A binary classifier has one output, toward its second class. Labels are positions of classes.
"""

# Two ways to add up the same trees differ by less than this, relative to the sum.
_SUM_ROUNDING = 1e-14
# From 1.10, scikit-learn calibrates probabilities where it can, and all but the isotonic method
# take their logits. Earlier versions prefer margins, and take probabilities as they are.
_CALIBRATION_PREFERS_PROBABILITIES = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10)


@dataclass(frozen=True)
class Head:
    members: Sequence[BaseEstimator]
    combine: Callable[[str, Iterable[Answers]], np.ndarray]
    """Returns what one of the whole model's methods gives. Labels come as one column per class.

    It takes the members one at a time, so that their answers need not all be held.
    """
    columns: Sequence[np.ndarray] | None = None
    """The positions of the columns that each member gets, if those are not all."""
    is_cheap: bool = True
    """False if ``combine`` calls a model that costs as much as a member."""


def has_head(estimator: BaseEstimator) -> bool:
    kind = type(estimator)  # not a subclass, which may combine its members in another way
    return package_of(kind) == "sklearn" and kind.__name__ in _READERS


def read_head(estimator: BaseEstimator) -> Head:
    """Raise `Unsupported` for an estimator that is not known to be members and a head."""
    name = type(estimator).__name__
    if not has_head(estimator):
        raise Unsupported(f"{name} has no members that are known")
    return _READERS[name](estimator)


def _sum(parts: Iterable[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    total: Any = 0.0
    for part, weight in zip(parts, weights, strict=True):
        total = total + np.float64(weight) * part
    return total


def _mean(parts: Iterable[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    return _sum(parts, weights) / np.sum(weights)


def _votes(answers: Answers, n_classes: int) -> np.ndarray:
    return answers("predict") == np.arange(n_classes)


def _read_calibration(model: Any) -> Head:
    parts = model.calibrated_classifiers_

    def combine(method: str, members: Iterable[Answers]) -> np.ndarray:
        return _mean(map(_calibrate, parts, members), [1] * len(parts))

    return Head([part.estimator for part in parts], combine)


def _calibrators_input(part: Any, answers: Answers) -> np.ndarray:
    """Return a member's scores in the form that the installed scikit-learn calibrates."""
    if _CALIBRATION_PREFERS_PROBABILITIES:
        takes_margins = not hasattr(part.estimator, "predict_proba")
    else:
        takes_margins = hasattr(part.estimator, "decision_function")
    if takes_margins:
        return answers("decision_function")

    probabilities = answers("predict_proba")
    if part.method == "temperature" and len(part.classes) == 2:
        probabilities = np.hstack([1 - probabilities, probabilities])
    if part.method == "isotonic" or not _CALIBRATION_PREFERS_PROBABILITIES:
        return probabilities
    epsilon = np.finfo(probabilities.dtype).eps
    probabilities = np.clip(probabilities, epsilon, 1 - epsilon)
    if part.method == "temperature":
        return np.log(probabilities)
    return np.log(probabilities / (1 - probabilities))


def _calibrate(part: Any, answers: Answers) -> np.ndarray:
    scores = _calibrators_input(part, answers)
    if part.method == "temperature":
        return part.calibrators[0].predict(scores)

    curves = [
        _isotonic(each) if part.method == "isotonic" else each.predict for each in part.calibrators
    ]
    calibrated = np.column_stack([curve(own) for curve, own in zip(curves, scores.T, strict=True)])
    if len(part.classes) == 2:
        return calibrated
    calibrated = calibrated.astype(float)  # as scikit-learn does, for a member in float32
    total = calibrated.sum(axis=1, keepdims=True)
    evenly = np.full(calibrated.shape, 1 / len(part.classes))
    return np.divide(calibrated, total, out=evenly, where=total != 0)


def _isotonic(calibrator: Any) -> Callable[[np.ndarray], np.ndarray]:
    """Return its curve, flat for a rounding's width around each corner.

    A row that it was fitted on can lie exactly at the end of a level stretch. The last bit of its
    score must not lift it above the rows that it ties with.
    """
    corners = calibrator.X_thresholds_
    if corners.dtype != np.float64:
        return calibrator.predict
    slack = _SUM_ROUNDING * np.abs(corners).max()
    widened = np.maximum.accumulate(np.column_stack([corners - slack, corners + slack]).ravel())
    levels = np.repeat(calibrator.y_thresholds_, 2)
    return lambda scores: np.interp(scores, widened, levels)


def _read_transformed_target(model: Any) -> Head:
    def combine(method: str, members: Iterable[Answers]) -> np.ndarray:
        (answers,) = members
        return np.asarray(model.transformer_.inverse_transform(answers("predict")))

    return Head([model.regressor_], combine)


def _read_voting(model: Any) -> Head:
    given = [1] * len(model.estimators) if model.weights is None else model.weights
    weights = [w for w, (_, each) in zip(given, model.estimators, strict=True) if each != "drop"]

    def combine(method: str, members: Iterable[Answers]) -> np.ndarray:
        if getattr(model, "voting", None) != "hard":
            return _mean((answers(method) for answers in members), weights)
        n_classes = len(model.classes_)
        # Not shares: 0.1 + 0.2 outvotes 0.3 by its last bit, which a division can round away.
        votes = _sum((_votes(answers, n_classes) for answers in members), weights)
        return votes.argmax(axis=1)[:, None] == np.arange(n_classes)

    return Head(model.estimators_, combine)


def _read_bagging(model: Any) -> Head:
    def combine(method: str, members: Iterable[Answers]) -> np.ndarray:
        if method == "predict_proba" and not hasattr(model.estimators_[0], method):
            parts = (_votes(answers, len(model.classes_)) for answers in members)
        else:
            parts = (answers(method) for answers in members)
        return _mean(parts, [1] * len(model.estimators_))

    return Head(model.estimators_, combine, columns=model.estimators_features_)


def _read_stacking(model: Any) -> Head:
    require(not model.passthrough, "the final estimator of the stack also reads the columns")
    final = model.final_estimator_
    asked = [method for method in model.stack_method_ if method != "drop"]

    def combine(method: str, members: Iterable[Answers]) -> np.ndarray:
        features = [answers(own) for answers, own in zip(members, asked, strict=True)]
        return getattr(final, method)(np.hstack(features))

    return Head(model.estimators_, combine, is_cheap=hasattr(final, "coef_"))


_READERS: dict[str, Callable[[Any], Head]] = {
    "CalibratedClassifierCV": _read_calibration,
    "TransformedTargetRegressor": _read_transformed_target,
    "VotingClassifier": _read_voting,
    "VotingRegressor": _read_voting,
    "BaggingClassifier": _read_bagging,
    "BaggingRegressor": _read_bagging,
    "StackingClassifier": _read_stacking,
    "StackingRegressor": _read_stacking,
}
