"""Presenting a fitted model of another kind as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from .._data import Table
from .._support.stored import State, Stored
from ._links import PROBABILITY_SLACK
from ._purpose import CLASSIFIERS, Purpose

Model = TypeVar("Model")
_SUM_ERROR = 0.02  # allows for probabilities that were rounded to whole percents


class Adapter(Stored, BaseEstimator, Generic[Model]):
    """A subclass writes `respond`. The methods that suit the ``purpose`` follow from that."""

    library: ClassVar[str | None] = None
    """The name of the `Library` that knows the model."""

    def __init__(self, model: Model, purpose: Purpose, classes: np.ndarray | None = None) -> None:
        self.model = model
        self.purpose = purpose
        self.classes = classes

    def _to_stored(self) -> State:
        return {"model": self.model, "purpose": dict(vars(self.purpose)), "classes": self.classes}

    def _from_stored(self, state: State) -> None:
        super()._from_stored(state | {"purpose": Purpose(**state["purpose"])})

    def respond(self, X: Table) -> np.ndarray:
        """Return the model's own predictions: for a classifier its probabilities or margins."""
        raise NotImplementedError

    def fit(self, X: Table, y: object = None) -> Self:
        """Do nothing: the model was fitted elsewhere."""
        return self

    @property
    def is_classifier(self) -> bool:
        return self.purpose.kind in CLASSIFIERS

    @property
    def classes_(self) -> np.ndarray:
        if self.classes is None:
            raise AttributeError("This model has no classes_.")
        return self.classes

    def predict(self, X: Table) -> np.ndarray:
        if not self.is_classifier:
            return self.respond(X)
        if self.purpose.margins_from is None:
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        margins = self.respond(X)
        if margins.ndim == 1:
            return self.classes_[(margins > 0).astype(int)]
        return self.classes_[margins.argmax(axis=1)]

    @available_if(lambda self: self.is_classifier and self.purpose.margins_from is None)
    def predict_proba(self, X: Table) -> np.ndarray:
        chances = self.respond(X).reshape(X.shape[0], -1)
        if chances.min() < -PROBABILITY_SLACK or chances.max() > 1 + PROBABILITY_SLACK:
            raise ValueError(
                f"A classifier must give probabilities, but this one gives values from "
                f"{chances.min():.3g} to {chances.max():.3g}. Turn log-odds into probabilities "
                "with scipy.special.expit, or clip a regressor's predictions, in a function."
            )
        if chances.shape[1] == 1:
            chances = np.hstack([1 - chances, chances])
        elif self.purpose.kind == "binary" and np.abs(chances.sum(axis=1) - 1).max() > _SUM_ERROR:
            raise ValueError(
                "The model's probabilities do not add up to one, so they are not those of two "
                "classes. If each is for a target, pass as_estimator a function that picks one."
            )
        if chances.shape[1] != len(self.classes_):
            raise ValueError(
                f"The model gives probabilities for {chances.shape[1]} classes, but has "
                f"{len(self.classes_)}. Pass as_estimator one label per column as classes."
            )
        return chances

    @available_if(lambda self: self.is_classifier and self.purpose.margins_from is not None)
    def decision_function(self, X: Table) -> np.ndarray:
        return self.respond(X)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True  # the model itself decides
        if self.is_classifier:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif self.purpose.kind is not None:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags


class FunctionModel(Adapter[Callable[[Table], object]]):
    """A plain function of X, as `as_estimator` wraps it."""

    def respond(self, X: Table) -> np.ndarray:
        values = np.asarray(self.model(X))
        if values.shape[:1] != X.shape[:1] or values.dtype.kind not in "biuf":
            raise ValueError(
                f"The function must return numbers for each of the {X.shape[0]} rows that it is "
                f"given; got {values.dtype} of shape {values.shape}."
            )
        return values if values.dtype.kind == "f" else values.astype(float)


def name_of_part(estimator: object) -> str:
    """Name a model, or a wrapper around it, as its user knows it."""
    if isinstance(estimator, FunctionModel):
        return f"function {getattr(estimator.model, '__name__', type(estimator.model).__name__)}"
    if isinstance(estimator, Adapter):
        return f"{estimator.library} {type(estimator.model).__name__.removesuffix('Wrapper')}"
    return type(estimator).__name__
