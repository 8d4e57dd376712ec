"""A fitted model with all that is settled about it: what an explainer holds after ``fit``."""

from __future__ import annotations

import copy
import hashlib
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from .._data import Binding, Sample, Schema, Table, row_hashes, take_rows
from .._libraries import MODEL_CHANGED, Predictor, agrees, wraps_frozen
from .._model import ModelView, Trainer, TrainFunction
from .._support.cache import Cache
from .._support.messages import check_choice, warn
from .._support.numbers import sample_rows
from .._support.types import Engine
from .._task import Task, predictions_of
from ..attribution import Attributor, BaseAttribution, Reference

OffsetUse = Literal["used", "unused", "unknown"]
_WITNESS_ROWS = 64  # a refit changes nearly every answer, and these cost little to predict again


@dataclass(frozen=True)
class Settings:
    pos_label: object = None
    seed: int = 0
    engine: Engine = "auto"
    attribution: BaseAttribution | None = None
    output: int | None = None

    def __post_init__(self) -> None:
        check_choice("engine", self.engine, ("auto", "native"))

    def attributor(self, view: ModelView, sample: Sample, binding: Binding) -> Attributor:
        """Set up the attribution, with its expected value taken over this sample."""
        reference = Reference(sample.X, sample.weights, self.seed, self.engine, binding)
        return Attributor(view, self.attribution, reference)


@dataclass(frozen=True)
class FitDesign:
    """What ``fit`` was told about its rows that new rows should bring too. It holds no rows."""

    offset: OffsetUse = "unknown"
    """Whether the model was fitted with one. Unknown if that was elsewhere, and nothing says."""
    has_groups: bool = False
    group_column: str | None = None

    @property
    def offset_replaces_start(self) -> bool:
        """See `offset_term`."""
        return self.offset != "unused"


class TrainingDigests(NamedTuple):
    """By these the rows given to ``fit`` are recognised, once they have been let go."""

    all_rows: str
    rows_with_weight: str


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
    design: FitDesign = FitDesign()
    witness: np.ndarray | None = None
    """A frozen model's answers for some of ``sample``, by which a change to it is noticed."""
    training_digests: TrainingDigests | None = None
    pickles_rows: bool = False
    kept_attributor: Attributor | None = None
    attribution_failure: str = ""
    """Why there is no ``kept_attributor``, although the rows are gone."""
    target_name: str | None = None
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
            return self.kept_attributor.model_view
        return ModelView.inspect(self.model, self.task, rows_at_hand)

    def attributor(self) -> Attributor:
        if self.kept_attributor is not None:
            return self.kept_attributor
        if (sample := self.sample) is None:
            raise ValueError(self.attribution_failure)
        return self.cache.get(
            "attributor", lambda: self.new_attributor(self.view(sample.X), sample)
        )

    def new_attributor(self, view: ModelView, sample: Sample) -> Attributor:
        """Set up the attribution for this view, and warn if a step costs it an exact method."""
        attributor = self.settings.attributor(view, sample, self.binding)
        if cause := attributor.why_a_pipeline_is_sampled():
            warn(
                f"Contributions are sampled, which is slow and approximate, because {cause}. Let "
                "each such step work within one concept, or pass attribution='agnostic' to accept."
            )
        return attributor

    def check_model_is_unchanged(self) -> None:
        if self.witness is None or self.sample is None:
            return
        if not agrees(witness_of(self.model, self.task, self.sample.X), self.witness):
            raise ValueError(MODEL_CHANGED)

    def with_engine(self, engine: Engine) -> FittedState:
        if engine == self.settings.engine:
            return self
        return replace(self, settings=replace(self.settings, engine=engine), cache=Cache())

    def wrapped_in(self, model: Predictor) -> FittedState:
        """Return the state of a wrapper around this model that has the same scores."""
        return replace(self, model=model, trainer=None, witness=None, cache=Cache())

    def without_rows(self) -> FittedState:
        """Set up the attribution while the rows are here, then let them go."""
        attributor, failure = None, ""
        try:
            attributor = self.attributor()
        except Exception as error:  # predicting and ablating must not depend on the attribution
            failure = str(error)
        digests = self.training_digests
        if self.sample is not None and self.trainer is not None:
            hashes = rounded_row_hashes(self.sample.X)
            digests = TrainingDigests(digest(hashes), digest(hashes[self.sample.has_weight()]))
        return replace(
            self,
            witness=None,
            training_digests=digests,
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


def rounded_row_hashes(X: Table) -> np.ndarray:
    """Return hashes that a float32 copy of the rows has too."""
    with np.errstate(over="ignore"):
        return row_hashes(X, precision=np.float32)


def digest(hashes: np.ndarray) -> str:
    return hashlib.sha256(hashes.tobytes()).hexdigest()


def witness_of(model: Predictor, task: Task, X: Table) -> np.ndarray:
    rows = take_rows(X, sample_rows(X.shape[0], _WITNESS_ROWS, seed=0))
    return np.nan_to_num(predictions_of(model, task, rows)[task.response], posinf=0, neginf=0)
