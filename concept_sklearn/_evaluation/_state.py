"""A fitted model with all that is settled about it: what an explainer holds after ``fit``."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from scipy import sparse
from sklearn.base import BaseEstimator

from .._data import Binding, Sample, Schema, Table, copy_rows, labels_of
from .._model import ModelView, Predictor, Task, Trainer, TrainFunction, wraps_frozen
from .._support.cache import Cache
from .._support.messages import check_choice
from .._support.types import Engine
from ..attribution import Attributor, BaseAttribution, Reference


@dataclass(frozen=True)
class Settings:
    pos_label: object = None
    seed: int = 0
    engine: Engine = "auto"
    attribution: BaseAttribution | None = None

    def __post_init__(self) -> None:
        check_choice("engine", self.engine, ("auto", "native"))

    def attributor(self, view: ModelView, sample: Sample) -> Attributor:
        """Set up the attribution, with its expected value taken over this sample."""
        reference = Reference(sample.X, sample.weights, self.seed, self.engine)
        return Attributor(view, self.attribution, reference)


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedState:
    """The view and the attribution are set up on first use, or before the rows are let go."""

    model: Predictor
    task: Task
    binding: Binding
    schema: Schema
    settings: Settings
    sample: Sample | None
    """The rows given to ``fit``. None once they have been let go."""
    trainer: TrainFunction | None = None
    """Fits another model like this one. None unless ``sample`` holds its training rows."""
    pickles_rows: bool = False
    kept_attributor: Attributor | None = None
    attribution_failure: str = ""
    """Why there is no ``kept_attributor``, although the rows are gone."""
    cache: Cache = field(default_factory=Cache)

    @property
    def is_frozen(self) -> bool:
        return wraps_frozen(self.model)

    @property
    def template(self) -> BaseEstimator | None:
        """The estimator that a refit would clone. None if a user's function does the refits."""
        if self.trainer is None:
            return self.model
        return self.trainer.estimator if isinstance(self.trainer, Trainer) else None

    def view(self, rows_at_hand: Table) -> ModelView:
        """Return the model's view. Only if none can be had from ``fit`` are these rows tried."""
        if self.sample is not None:
            X = self.sample.X
            return self.cache.get("view", lambda: ModelView.inspect(self.model, self.task, X))
        if self.kept_attributor is not None and self.kept_attributor.view.model is self.model:
            return self.kept_attributor.view
        return ModelView.inspect(self.model, self.task, rows_at_hand)

    def attributor(self) -> Attributor:
        if self.kept_attributor is not None:
            return self.kept_attributor
        if (sample := self.sample) is None:
            raise ValueError(self.attribution_failure)
        return self.cache.get(
            "attributor", lambda: self.settings.attributor(self.view(sample.X), sample)
        )

    def wrapped_in(self, model: Predictor) -> FittedState:
        """Return the state of a wrapper around this model that has the same scores."""
        return replace(self, model=model, trainer=None, cache=Cache())

    def without_rows(self) -> FittedState:
        """Set up the attribution while the rows are here, then let them go."""
        attributor, failure = None, ""
        try:
            attributor = self.attributor()
        except Exception as error:  # predicting and ablating must not depend on the attribution
            failure = str(error)
        return replace(
            self,
            sample=None,
            trainer=None,  # its fit parameters can hold rows too
            kept_attributor=attributor,
            attribution_failure=failure,
        )

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self if self.pickles_rows else self.without_rows()))

    # Copies would go through __getstate__ as pickles do, but they stay in memory and keep the rows.
    def __copy__(self) -> FittedState:
        return replace(self)

    def __deepcopy__(self, memo: dict) -> FittedState:
        return FittedState(**copy.deepcopy(vars(self), memo))


def trainer_for(template: BaseEstimator, params: Mapping[str, Any]) -> Trainer:
    """Keep the data among the fit parameters as it is now: the caller may change it later."""
    return Trainer(template, {key: _copy_data(value) for key, value in params.items()})


def _copy_data(value: Any) -> object:
    """Copy arrays, also inside an ``eval_set``, and leave callbacks and the like alone."""
    if type(value) in (list, tuple):
        return type(value)(_copy_data(item) for item in value)
    if labels_of(value) is not None or sparse.issparse(value):
        return copy_rows(value)
    return copy.deepcopy(value) if hasattr(value, "shape") else value
