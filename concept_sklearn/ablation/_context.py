"""What a strategy works with: one fitted model and the rows that it is scored on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._data import as_target, fill_columns, redraw_columns
from .._model import ModelView, Predictions
from .._support.cache import Cache
from .._support.messages import check_choice
from .._support.parallel import SERIAL, Workers
from ..attribution import Attributor, Contributions, Reference
from ._batched_path import FastPath
from ._paths import choose_path

Additive = tuple[ModelView, np.ndarray, np.ndarray]
"""A view whose link applies, contributions (rows, columns, outputs), and the output they make."""

Known = tuple[ModelView, np.ndarray]
"""An inspected view of the model, and its output for the evaluation rows."""


@dataclass(frozen=True)
class Settings:
    pos_label: Any = None
    seed: int = 0
    engine: str = "auto"
    attribution: Any = None

    def __post_init__(self) -> None:
        check_choice("engine", self.engine, ("auto", "native"))


@dataclass
class Training:
    """The rows that a model was fitted on, and how to fit another like it."""

    X: Any
    y: Any
    fit: Callable[[Any, Any], Any]
    weights: np.ndarray | None = None


@dataclass(eq=False)
class AblationContext:
    """The model and rows that a `BaseAblation` is given. Treat them as read-only.

    Attributes
    ----------
    model
        The fitted model.
    X, y
        The evaluation rows and their targets.
    feature_names : list of str
        The name of each column position.
    """

    model: Any
    X: Any
    y: np.ndarray
    feature_names: list[str]
    _settings: Settings = field(default_factory=Settings)
    _weights: np.ndarray | None = None
    _find_training: Callable[[], Training | None] = lambda: None
    _pool: Any = None
    """The rows that lend values: X's first, then those that the other folds score.

    A shuffle within one fold would hardly move a concept that is constant per group or period.
    """
    _n_predictions: int = 0
    """How many rows the whole job will predict, to tell small jobs from large."""
    _native_because: str = ""
    _given_additive: Additive | None = None
    _known: Known | None = None
    _set_up_workers: Workers = SERIAL
    _cache: Cache = field(default_factory=Cache)

    def __post_init__(self) -> None:
        self._view = ModelView(self.model, self._settings.pos_label)
        self._pool = self.X if self._pool is None else self._pool

    @property
    def X_train(self) -> Any:
        """The model's training rows. Raises if they are not available."""
        return self._required_training().X

    @property
    def y_train(self) -> np.ndarray:
        """The model's training targets. Raises if they are not available."""
        return as_target(self._required_training().y, self.X_train.shape[0])

    def predict(self, X: Any, model: Any = None) -> Predictions:
        """Return the predictions for changed evaluation rows, by the fitted model or another."""
        return self._view.predictions(X, model)

    def refit(self, X_train: Any) -> Any:
        """Return a new model, fitted on changed training rows with the original parameters."""
        training = self._required_training()
        return training.fit(X_train, training.y)

    def baseline(self) -> Predictions:
        """Return the predictions for the unchanged rows."""

        def compute() -> Predictions:
            path = self._path()
            return (
                self.predict(self.X)
                if isinstance(path, str)
                else path.view.from_raw(path.base[: len(self.y)])
            )

        return self._cache.get("baseline", compute)

    def _training(self) -> Training | None:
        return self._cache.get("training", self._find_training)

    def _required_training(self) -> Training:
        if (training := self._training()) is None:
            raise ValueError(
                "This strategy needs the training rows. With auc_drop, pass X_train and y_train. "
                "With an explainer, call fit again with keep_rows='memory' or 'pickle'."
            )
        return training

    def _inspected_view(self) -> ModelView:
        if self._known is not None:
            return self._known[0]
        return self._cache.get("view", lambda: self._view.inspect(self._pool))

    def _path(self) -> FastPath | str:
        """Return the fastest exact way to predict changed rows, or why there is none."""

        def choose() -> FastPath | str:
            if self._settings.engine == "native":
                return "engine='native' was asked for"
            if self._native_because:
                return self._native_because
            view, base = self._known or (self._inspected_view(), None)
            return choose_path(view, self._pool, base, self._n_predictions, self._set_up_workers)

        return self._cache.get("path", choose)

    def _engine(self) -> tuple[str, str]:
        """Return the path that ran, and why no faster one did."""
        path = self._cache.peek("path") or "this strategy does not predict changed rows"
        return ("native", path) if isinstance(path, str) else (path.name, path.reason)

    def _redraw(self, columns: np.ndarray, donors: np.ndarray) -> Iterator[Predictions]:
        """Yield predictions with these columns taken from each array of donor rows in turn."""
        path = self._path()
        results = (
            (self.predict(redraw_columns(self.X, columns, rows, self._pool)) for rows in donors)
            if isinstance(path, str)
            else map(path.view.from_raw, path.redraw(columns, donors))
        )
        for predictions, rows in zip(results, donors, strict=True):
            predictions.donors = rows
            yield predictions

    def _fill(self, columns: np.ndarray, values: list[Any]) -> Predictions:
        path = self._path()
        if isinstance(path, str):
            return self.predict(fill_columns(self.X, columns, values))
        return path.view.from_raw(path.fill(columns, values, len(self.y)))

    def _additive(self) -> Additive:
        def compute() -> Additive:
            view, settings, training = self._inspected_view(), self._settings, self._training()
            rows = (self.X, self._weights) if training is None else (training.X, training.weights)
            reference = Reference(*rows, settings.seed, settings.engine)
            return additive_of(Attributor(view, settings.attribution, reference), self.X)

        return self._given_additive or self._cache.get("additive", compute)


def additive_of(attributor: Attributor, X: Any, known: Contributions | None = None) -> Additive:
    contributions = known or Contributions.of_model(attributor, X, SERIAL)
    values = contributions.collect(lambda block: attributor.sign * block)
    return attributor.view, values, attributor.view.raw(X).astype(float)
