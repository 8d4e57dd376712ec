"""An estimator that serves stored predictions to any of scikit-learn's scorers."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from ._predictions import Predictions


def _serves(method: str) -> Callable[[Callable], Callable]:
    return available_if(lambda self: method in self.predictions.methods)


class StandIn(BaseEstimator):
    """Answers with ``predictions``, whatever X it is given.

    With ``swaps_classes``, the first of two classes is presented as the second.
    """

    def __init__(
        self, predictions: Predictions, classes: np.ndarray | None, swaps_classes: bool = False
    ) -> None:
        self.predictions = predictions
        self.classes = classes
        self.swaps_classes = swaps_classes

    @property
    def classes_(self) -> np.ndarray:
        if self.classes is None:
            raise AttributeError("A regressor has no classes_.")
        return self.classes

    @_serves("predict")
    def predict(self, X: object) -> np.ndarray:
        values = self.predictions["predict"]
        if self.classes is None:
            return values.copy()  # a user's metric may write to what it gets
        return self.classes[1 - values if self.swaps_classes else values]

    @_serves("predict_proba")
    def predict_proba(self, X: object) -> np.ndarray:
        values = self.predictions["predict_proba"].copy()
        return values[:, ::-1] if self.swaps_classes else values

    @_serves("decision_function")
    def decision_function(self, X: object) -> np.ndarray:
        values = self.predictions["decision_function"]
        return -values if self.swaps_classes else values.copy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.classes is None:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags
