"""A fitted model with all that is settled about it: what an explainer holds after ``fit``."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._data import Binding, Columns, Sample, Schema, Table, TableLike, check_aligned, take_rows
from .._libraries import MODEL_CHANGED, Link, Predictor, agrees, wraps_frozen
from .._model import ModelView, Trainer, TrainFunction, link_after_offset
from .._support.cache import Cache
from .._support.errors import UndefinedScore, Unsupported, reason_to_record
from .._support.messages import check_choice, warn
from .._support.numbers import sample_rows
from .._support.stored import State
from .._support.types import Engine
from .._task import Task, predictions_of
from ..attribution import Attributor, BaseAttribution, Reference
from ._sketch import TrainingSketch
from ._training import TrainingScores, score_training_rows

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
        reference = Reference(
            sample.X, sample.weights, self.seed, self.engine, binding, sample.groups
        )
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
    index: pd.Index | None = None
    """Their labels, which ``sample`` lacks if the model takes arrays. They are never stored."""
    table: Table | None = None
    """The frame given to ``fit``, if it has more than the model's columns. It is never stored."""
    trainer: TrainFunction | None = None
    """Fits another model like this one. None unless ``sample`` holds its training rows."""
    design: FitDesign = FitDesign()
    witness: np.ndarray | None = None
    """A frozen model's answers for some of ``sample``, by which a change to it is noticed."""
    sketch: TrainingSketch | None = None
    """By this the training rows are recognised, once they have been let go."""
    kept_training_scores: TrainingScores | None = None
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

    def unread_columns(self) -> list[int]:
        """Return the positions of the columns that the model is known never to read."""
        if (sample := self.sample) is None:
            return list(self.schema.unread)
        return self.cache.get("unread", lambda: self.view(sample.X).unread_columns(sample.X))

    def attributor(self) -> Attributor:
        if self.kept_attributor is not None:
            return self.kept_attributor
        if (sample := self.sample) is None:
            raise ValueError(self.attribution_failure)

        def set_up() -> Attributor:
            self.check_model_is_unchanged()  # from here on, the attributor notices a change itself
            return self._new_attributor(self.view(sample.X), sample)

        return self.cache.get("attributor", set_up)

    def _new_attributor(self, view: ModelView, sample: Sample) -> Attributor:
        """Set up the attribution for this view, and warn if a step costs it an exact method."""
        attributor = self.settings.attributor(view, sample, self.binding)
        if cause := attributor.why_a_pipeline_is_sampled():
            warn(
                f"Contributions are sampled, which is slow and approximate, because {cause}. Let "
                "each such step work within one concept, or pass attribution='agnostic' to accept."
            )
        return attributor

    def attributor_for(self, view: ModelView, sample: Sample) -> Attributor:
        """Return `attributor`, unless the view that was checked on these rows disproves its own."""
        own = self.attributor()
        if not own.routes[0].always_adds_up and len(view.overruled_rows(sample.X)):
            return self._new_attributor(view, sample)
        if view.explains_as(own.model_view):
            return own
        return self._new_attributor(view, self.sample or sample)

    def check_has_offset(self, sample: Sample) -> None:
        """Raise `UndefinedScore` if the model needs an offset that these rows lack."""
        if self.design.offset != "used" or sample.offset is not None:
            return
        if name := self.task.row_argument:
            raise UndefinedScore(f"The model needs {name} for each row. Pass it as offset=.")
        raise UndefinedScore(
            "The model was fitted with an offset, and cannot be scored without one. Pass "
            "exposure=, or offset= on the link's scale, per row (and class, if several)."
        )

    def link_for(self, sample: Sample) -> Link | None:
        """Return the link that follows the offset of rows to be scored. None without one."""
        if sample.offset is None or sample.y is None:
            return None
        return link_after_offset(self.view(sample.X), sample.X, sample.offset)

    def training_scores(self) -> TrainingScores | None:
        """Return None for a frozen model, and for rows that cannot be scored."""
        if (sample := self.sample) is None:
            return self.kept_training_scores
        if self.trainer is None or sample.y is None:
            return None

        def compute() -> TrainingScores | None:
            try:
                self.check_has_offset(sample)
                link = self.link_for(sample)
                replaces_start = self.design.offset_replaces_start
                return score_training_rows(self.model, self.task, sample, link, replaces_start)
            except (TypeError, ValueError, Unsupported):  # it must not cost a report or a pickle
                return None

        return self.cache.get(TrainingScores, compute)

    def check_model_is_unchanged(self) -> None:
        if self.witness is None or self.sample is None:
            return
        if not agrees(witness_of(self.model, self.task, self.sample.X), self.witness):
            raise ValueError(MODEL_CHANGED)

    def columns_by_name(self, rows: Table, table: TableLike | None) -> Mapping[str, Any]:
        """Return the model's columns from its conformed ``rows``, and others from ``table``."""
        own, others = Columns(rows, self.binding.names), Columns(table)
        return ChainMap(own, others)  # type: ignore[arg-type]  # it is only read

    def check_aligned(self, X: TableLike | None, per_row: Mapping[str, object]) -> None:
        """Refuse values in another order than X, or without X than the rows given to ``fit``."""
        rows: object = X
        if X is None and self.sample is not None:
            rows = self.sample.X if self.index is None else self.index
        check_aligned({"X": rows, **per_row})

    def with_engine(self, engine: Engine) -> FittedState:
        if engine == self.settings.engine:
            return self
        return replace(self, settings=replace(self.settings, engine=engine), cache=Cache())

    def wrapped_in(self, model: Predictor) -> FittedState:
        """Return the state of a wrapper around this model that has the same scores."""
        return replace(self, model=model, trainer=None, witness=None, cache=Cache())

    def without_rows(self) -> FittedState:
        """Set up the attribution while the rows are here, then let them go."""
        if (sample := self.sample) is None:
            return self
        self.check_model_is_unchanged()
        attributor, failure, unread = None, "", []
        try:
            unread = self.unread_columns()
            attributor = self.attributor()
        except (TypeError, ValueError, Unsupported) as refusal:
            # Predicting and ablating must not depend on the attribution, so its refusal is kept
            # for whoever asks. A failure of the model itself may pass, and is raised here.
            self.task.answer(self.model, self.task.response, take_rows(sample.X, slice(0, 2)))
            failure = f"The attribution could not be set up: {reason_to_record(refusal)}."
        return replace(
            self,
            schema=self.schema.without_secrets(self.model, unread),
            witness=None,
            sketch=None
            if self.trainer is None
            else self.cache.get("sketch", lambda: TrainingSketch.of(sample)),
            kept_training_scores=self.training_scores(),
            sample=None,
            index=None,
            table=None,
            trainer=None,  # its fit parameters can hold rows too
            kept_attributor=attributor,
            attribution_failure=failure,
            cache=Cache(),
        )

    def to_stored(self) -> State:
        """Return plain data. The rows are let go, unless ``pickles_rows``."""
        kept = self if self.pickles_rows else self.without_rows()
        if kept.sample is None and kept.kept_attributor is not None:
            kept.kept_attributor.check_can_be_stored()
        state: dict[str, Any] = {name: getattr(kept, name) for name in _STORED_AS_THEY_ARE}
        for name in _STORED_BY_FIELD:
            part = getattr(kept, name)
            state[name] = part and dict(vars(part))
        return state | {
            "binding": kept.binding.to_stored(),
            "schema": kept.schema.to_stored(),
            "attributor": kept.kept_attributor and kept.kept_attributor.to_stored(),
        }

    @classmethod
    def from_stored(cls, state: State) -> FittedState:
        """A field that the stored state lacks takes its default, here and in every part."""
        parts = {name: state[name] for name in _STORED_AS_THEY_ARE if name in state}
        for name, kind in _STORED_BY_FIELD.items():
            parts[name] = None if state.get(name) is None else kind(**state[name])
        binding = Binding.from_stored(state["binding"])
        if state["attributor"] is not None:
            parts["kept_attributor"] = Attributor.from_stored(
                state["attributor"], parts["model"], parts["task"], binding
            )
        return cls(binding=binding, schema=Schema.from_stored(state["schema"]), **parts)


_STORED_AS_THEY_ARE = ("model", "witness", "pickles_rows", "attribution_failure", "target_name")
_STORED_BY_FIELD: dict[str, type] = {
    "task": Task,
    "settings": Settings,
    "design": FitDesign,
    "sample": Sample,
    "trainer": Trainer,
    "sketch": TrainingSketch,
    "kept_training_scores": TrainingScores,
}


def witness_of(model: Predictor, task: Task, X: Table) -> np.ndarray:
    rows = take_rows(X, sample_rows(X.shape[0], _WITNESS_ROWS, seed=0))
    return np.nan_to_num(predictions_of(model, task, rows)[task.response], posinf=0, neginf=0)
