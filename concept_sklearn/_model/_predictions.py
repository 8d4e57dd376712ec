"""Stored predictions, and an estimator that serves them to any scorer."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

METHODS = ("decision_function", "predict_proba", "predict")


class Predictions:
    """A model's answers for some rows. Each method is computed on first use, once.

    A classifier's ``predict`` is stored as positions in ``classes_``.

    Attributes
    ----------
    subject
        The real ``(model, rows)`` behind the answers, where they exist.
    donors
        Where the rows were shuffled, the row from which each took its values.
    """

    def __init__(
        self,
        compute: Callable[[str], np.ndarray],
        methods: Collection[str],
        subject: tuple[Any, Any] | None = None,
    ) -> None:
        self.compute, self.methods, self.subject = compute, methods, subject
        self.donors: np.ndarray | None = None
        self._values: dict[str, np.ndarray] = {}

    def __getitem__(self, method: str) -> np.ndarray:
        if method not in self.methods:
            raise ValueError(f"{method} is not available for this model and strategy")
        if method not in self._values:
            self._values[method] = self.compute(method)
        return self._values[method]


def _serves(method: str) -> Callable[[Any], Any]:
    return available_if(lambda self: method in self.predictions.methods)


class StandIn(BaseEstimator):
    """Answers for the rows whose positions it is given as X."""

    def __init__(self, predictions: Predictions, classes: np.ndarray | None, flip: bool) -> None:
        self.predictions, self.classes, self.flip = predictions, classes, flip

    @property
    def classes_(self) -> np.ndarray:
        if self.classes is None:
            raise AttributeError("A regressor has no classes_.")
        return self.classes

    @_serves("predict")
    def predict(self, X: np.ndarray) -> np.ndarray:
        values = self.predictions["predict"][X]
        return values if self.classes is None else self.classes[1 - values if self.flip else values]

    @_serves("predict_proba")
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.predictions["predict_proba"][X][:, :: -1 if self.flip else 1]

    @_serves("decision_function")
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.predictions["decision_function"][X] * (-1 if self.flip else 1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.classes is None:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags
