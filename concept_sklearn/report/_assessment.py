"""The part of a report that is about the model as a whole: its performance and its challengers."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .._data import Grouping, Table, labels_of, take_columns
from .._evaluation import Accumulator, Evaluation, Population, Totals, intact_predictions
from .._libraries import Predictor, match_fitted_input
from .._model import as_model
from .._scores import check_threshold
from .._support.errors import UndefinedScore
from .._support.messages import listed, warn
from .._task import Predictions, Task, take_predictions, task_of
from ._provenance import plain_label
from .contents import ALL
from .performance import Performance, SummedPerformance
from .tables import Breakdowns


@dataclass(frozen=True)
class Assessment:
    frames: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    meta: Mapping[str, Any] = field(default_factory=dict)
    """Goes under ``meta["performance"]``."""
    notes: list[str] = field(default_factory=list)
    sampled: Sequence[str] = ()
    """The frames and metrics that come from the evaluation's rows alone."""


@dataclass(frozen=True)
class Comparisons:
    """What a user asked about decisions and other models. Checked before any long work."""

    favourable: int | None
    """The position of the class that is the good decision."""
    challengers: Mapping[str, tuple[Task, Predictions]]

    @classmethod
    def checked(
        cls, evaluation: Evaluation, favourable: object, challengers: Mapping[str, Predictor] | None
    ) -> Comparisons:
        position = None
        if favourable is not None:
            position = _position_of_favourable(favourable, evaluation.task)
        if challengers is None:
            return cls(position, {})
        if not isinstance(challengers, Mapping):
            raise TypeError("challengers must be a dict from names to fitted models.")
        if challengers and evaluation.sample.y is None:
            raise ValueError("Comparing with challengers needs labels. Pass y with X.")
        rivals = {str(name): _predict(evaluation, name, each) for name, each in challengers.items()}
        return cls(position, rivals)

    def __bool__(self) -> bool:
        return self.favourable is not None or bool(self.challengers)


def _position_of_favourable(label: object, task: Task) -> int:
    if task.classes is None:
        raise ValueError(f"favourable= is for classifiers, and this is {_describe(task)}.")
    if label not in task.classes.tolist():
        raise ValueError(
            f"favourable={label!r} is not a class. Use one of {listed(task.classes.tolist())}."
        )
    return task.classes.tolist().index(label)


def _predict(evaluation: Evaluation, name: str, challenger: Predictor) -> tuple[Task, Predictions]:
    own, sample, settings = evaluation.task, evaluation.sample, evaluation.state.settings
    model = as_model(challenger)
    if not hasattr(model, "predict"):
        raise TypeError(
            f"The challenger {name!r} must be a fitted model; got {type(challenger).__name__}. "
            "Pass a function or a saved model's path through as_estimator."
        )
    try:
        X = match_fitted_input(model, _columns_for(model, evaluation))
        task = task_of(model, X, sample.y, output=settings.output)
        if not _are_comparable(task, own):
            raise ValueError(f"it is {_describe(task)}, but the champion is {_describe(own)}.")
        task = replace(task, positive=own.positive)
        return task, intact_predictions(model, task, replace(sample, X=X), replaces_start=True)
    except ValueError as error:
        raise ValueError(f"The challenger {name!r} cannot score these rows: {error}") from error


def _columns_for(model: Predictor, evaluation: Evaluation) -> Table:
    """A challenger is often a simpler model, of only some of the champion's columns."""
    X, wanted = evaluation.sample.X, list(getattr(model, "feature_names_in_", []))
    labels = labels_of(X)
    if labels is None or not wanted or not set(wanted) <= set(labels):
        return X
    return take_columns(X, [labels.index(label) for label in wanted])


def _are_comparable(task: Task, champion: Task) -> bool:
    if task.classes is None or champion.classes is None:
        has_same_level = np.isclose(task.quantile or 0, champion.quantile or 0)
        return task.kind == champion.kind and bool(has_same_level)
    return task.classes.tolist() == champion.classes.tolist()


def _describe(task: Task) -> str:
    if task.classes is not None:
        return f"a classifier of {listed(task.classes.tolist())}"
    return f"a {task.kind} model" + (f" at {task.quantile:g}" if task.quantile else "")


class Assessor:
    """Scores the evaluation's rows. Figures that add up are then taken from all partitions."""

    def __init__(
        self,
        population: Population,
        breakdowns: Breakdowns,
        comparisons: Comparisons,
        threshold: float | None,
        *,
        is_scored: bool,
    ) -> None:
        self.population, self.breakdowns, self.comparisons = population, breakdowns, comparisons
        self.attributes = _attributes(population, breakdowns)
        self.performance, self.skipped = None, "It was not in `include`."
        if is_scored:
            self.performance, self.skipped = _performance_of(population.evaluation, threshold)
        self.summed = None
        if self.performance is not None and population.covers("predictions"):
            self.summed = SummedPerformance.like(self.performance, comparisons.favourable)

    def accumulators(self) -> dict[Hashable, Accumulator]:
        if self.summed is None:
            return {}
        groupings = {ALL: None} | {each.name: each for each in self.attributes}
        return {(Assessor, name): self.summed.accumulator(by) for name, by in groupings.items()}

    def assessment(self, totals: Totals) -> Assessment:
        evaluation = self.population.evaluation
        performance, comparisons = self.performance, self.comparisons
        if performance is None:
            return Assessment(meta={"metric": None, "skipped": self.skipped})
        protected = list(zip(self.breakdowns.protected, self.breakdowns.references, strict=True))
        frames = {"performance": self._table(performance, protected, totals)}
        indicators = performance.indicators()
        names = {indicator.name for indicator in indicators}
        if evaluation.task.is_binary and {"event_rate", "mean_prediction"} <= names:
            frames["calibration"] = performance.calibration()
        notes = []
        if comparisons.challengers:
            frames["challengers"] = performance.against(self._rivals(performance))
            if evaluation.is_cross_fitted:
                notes.append(
                    "The champion is cross-fitted, but the challengers are scored as they are. One "
                    "that was fitted on these rows is flattered: pass rows that are new to all."
                )
                warn(notes[-1])
        scores = [each.name for each in indicators if each.is_score]
        meta = {
            "metric": scores[0] if scores else None,
            "skipped": self.skipped or None,
            "threshold": None if performance.threshold is None else float(performance.threshold),
            "references": {each.name: each.labels[position] for each, position in protected},
        }
        if comparisons.favourable is not None and evaluation.task.classes is not None:
            meta["favourable"] = plain_label(
                evaluation.task.classes.tolist()[comparisons.favourable]
            )
        sampled = list(frames)
        if self.summed is not None:
            sampled.remove("performance")
            sampled += [each.name for each in indicators if each.terms is None]
        return Assessment(frames, meta, notes, sampled)

    def _table(
        self, performance: Performance, protected: list[tuple[Grouping, int]], totals: Totals
    ) -> pd.DataFrame:
        in_sample = self.population.in_sample
        table = performance.table(
            [in_sample(each) for each in self.attributes],
            [(in_sample(each), reference) for each, reference in protected],
            self.comparisons.favourable,
        )
        if self.summed is None:
            return table
        per_attribute = [(each, totals[Assessor, each.name]) for each in self.attributes]
        references = {each.name: reference for each, reference in protected}
        return self.summed.table(table, totals[Assessor, ALL], per_attribute, references)

    def _rivals(self, performance: Performance) -> dict[str, Performance]:
        held_out, rivals = performance.held_out, {}
        for name, (task, predictions) in self.comparisons.challengers.items():
            theirs = replace(held_out, predictions=take_predictions(predictions, held_out.rows))
            rivals[name] = replace(performance, task=task, held_out=theirs)
        return rivals


def _performance_of(
    evaluation: Evaluation, threshold: float | None
) -> tuple[Performance | None, str]:
    """Return it if there is any, and why it lacks the scores if it does."""
    check_threshold(threshold, evaluation.task)
    sample, unscored = evaluation.sample, ""
    try:
        held_out = evaluation.held_out()
    except UndefinedScore as reason:
        return None, str(reason)
    try:
        evaluation.task.check_targets(sample.targets)
    except ValueError as reason:  # the rates of decisions need no labels
        sample, unscored = replace(sample, y=None), str(reason)
    if evaluation.task.n_outputs > 1 and evaluation.task.classes is None:
        return None, unscored
    return Performance(evaluation.task, sample, held_out, threshold), unscored


def _attributes(population: Population, breakdowns: Breakdowns) -> list[Grouping]:
    """Return each attribute once, though it may be both a segment and a protected one."""
    periods = [] if breakdowns.periods is None else [breakdowns.periods]
    found: dict[str, Grouping] = {}
    # The protected ones keep their names, under which their impact ratios are listed.
    for grouping in (*breakdowns.protected, *breakdowns.segments, *periods):
        name, same = grouping.name, found.get(grouping.name)
        if same is not None:
            first, second = (_labels_per_row(population.in_sample(g)) for g in (same, grouping))
            if first == second:
                continue
        while name in found or name == ALL:
            name += " (2)"
        found[name] = replace(grouping, name=name)
    return list(found.values())


def _labels_per_row(grouping: Grouping) -> list[object]:
    return [grouping.labels[code] for code in grouping.codes]
