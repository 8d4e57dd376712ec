"""What an explainer holds after ``fit``."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.frozen import FrozenEstimator

from .._data import Binding, Schema, as_weights, copy_rows, labels_of
from .._model import ModelView, Trainer, weights_in, wrappers_of
from .._support.cache import Cache
from ..ablation import Settings, Training
from ..attribution import Attributor, Reference


@dataclass
class FitRows:
    """A private copy of what was given to ``fit``."""

    X: Any
    y: np.ndarray
    params: dict[str, Any]
    weights: np.ndarray | None

    @classmethod
    def copy_of(cls, X: Any, y: Any, params: dict[str, Any], given: dict[str, Any]) -> FitRows:
        """``params`` are those routed to the estimator, out of those ``given``."""
        kept = {key: _copy_data(value) for key, value in params.items()}
        return cls(copy_rows(X), np.array(y), kept, as_weights(weights_in(given), X.shape[0]))


def _copy_data(value: Any) -> Any:
    """Copy arrays, also inside an ``eval_set``, and leave callbacks and the like alone."""
    if type(value) in (list, tuple):
        return type(value)(_copy_data(item) for item in value)
    if labels_of(value) is not None or sparse.issparse(value):
        return copy_rows(value)
    return copy.deepcopy(value) if hasattr(value, "shape") else value


@dataclass(eq=False)
class Fitted:
    """A fitted model with its bound graph. The attribution is set up on first use."""

    model: Any
    estimator: Any
    """Unfitted, for fitting again. None if ``rows`` are not the training rows."""
    binding: Binding
    schema: Schema
    settings: Settings
    rows: FitRows | None
    pickles_rows: bool
    _attributor: Attributor | None = None
    _failure: str = ""
    _cache: Cache = field(default_factory=Cache)

    @property
    def is_frozen(self) -> bool:
        return any(isinstance(part, FrozenEstimator) for part in wrappers_of(self.model))

    def training(self) -> Training | None:
        if self.rows is None or self.estimator is None or self.is_frozen:
            return None
        rows = self.rows
        return Training(rows.X, rows.y, Trainer(self.estimator, rows.params), rows.weights)

    def view(self) -> ModelView:
        """Return the model's view, inspected on the rows given to ``fit``."""

        def inspect() -> ModelView:
            if self.rows is None:
                return self.attributor().view
            return ModelView(self.model, self.settings.pos_label).inspect(self.rows.X)

        return self._cache.get("view", inspect)

    def attributor(self) -> Attributor:
        def build() -> Attributor:
            if self.rows is None:
                raise ValueError(self._failure)
            settings, X = self.settings, self.rows.X
            reference = Reference(X, self.rows.weights, settings.seed, settings.engine)
            return Attributor(self.view(), settings.attribution, reference)

        return self._attributor or self._cache.get("attributor", build)

    def without_rows(self) -> Fitted:
        """Set up the attribution while the rows are here. A failure waits until it is needed."""
        result = copy.copy(self)
        try:
            result._attributor = self.attributor()
        except Exception as error:
            result._failure = str(error)
        result.rows = None
        return result

    def __copy__(self) -> Fitted:
        return Fitted(**vars(self))

    def __deepcopy__(self, memo: dict) -> Fitted:
        return Fitted(**copy.deepcopy(vars(self), memo))

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self if self.pickles_rows else self.without_rows()))
