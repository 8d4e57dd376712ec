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

    ``order`` holds, for each of ``classes``, its position in the predictions.
    """

    def __init__(
        self, predictions: Predictions, classes: np.ndarray | None, order: np.ndarray | None = None
    ) -> None:
        self.predictions = predictions
        self.classes = classes
        self.order = order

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
        if self.order is not None:
            values = np.argsort(self.order)[values]
        return self.classes[values]

    @_serves("predict_proba")
    def predict_proba(self, X: object) -> np.ndarray:
        return self._in_order(self.predictions["predict_proba"])

    @_serves("decision_function")
    def decision_function(self, X: object) -> np.ndarray:
        return self._in_order(self.predictions["decision_function"])

    def _in_order(self, scores: np.ndarray) -> np.ndarray:
        if self.order is None:
            return scores.copy()
        if scores.ndim == 2:
            return scores[:, self.order]
        # The one margin of two classes points to the second.
        return scores.copy() if self.order[1] == 1 else -scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.classes is None:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags
