"""The part of a report that is about the model as a whole: its performance and its challengers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .._data import Grouping, Table, labels_of, take_columns
from .._evaluation import Evaluation, intact_predictions
from .._model import (
    Predictions,
    Predictor,
    Task,
    as_model,
    match_fitted_input,
    take_predictions,
    task_of,
)
from .._scores import check_threshold
from .._support.errors import UndefinedScore
from .._support.messages import listed, warn
from ..metrics import ALL, Performance
from ._provenance import plain_label
from .tables import Breakdowns


@dataclass(frozen=True)
class Assessment:
    frames: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    meta: Mapping[str, Any] = field(default_factory=dict)
    """Goes under ``meta["performance"]``."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Rivalry:
    """What a user asked about decisions and other models. Checked before any long work."""

    favourable: int | None
    """The position of the class that is the good decision."""
    challengers: Mapping[str, tuple[Task, Predictions]]

    @classmethod
    def checked(
        cls, evaluation: Evaluation, favourable: object, challengers: Mapping[str, Predictor] | None
    ) -> Rivalry:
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


def assess(
    evaluation: Evaluation, breakdowns: Breakdowns, rivalry: Rivalry, threshold: float | None
) -> Assessment:
    check_threshold(threshold, evaluation.task)
    sample, unscored = evaluation.sample, ""
    try:
        held_out = evaluation.held_out()
    except UndefinedScore as reason:
        return Assessment(meta={"metric": None, "skipped": str(reason)})
    try:
        evaluation.task.check_targets(sample.targets)
    except ValueError as reason:  # the rates of decisions need no labels
        sample, unscored = replace(sample, y=None), str(reason)
    if evaluation.task.n_outputs > 1 and evaluation.task.classes is None:
        return Assessment(meta={"metric": None, "skipped": unscored})

    performance = Performance(evaluation.task, sample, held_out, threshold)
    protected = list(zip(breakdowns.protected, breakdowns.references, strict=True))
    frames = {
        "performance": performance.table(_attributes(breakdowns), protected, rivalry.favourable)
    }
    names = [indicator.name for indicator in performance.indicators()]
    if evaluation.task.is_binary and {"event_rate", "mean_prediction"} <= set(names):
        frames["calibration"] = performance.calibration()
    notes = []
    if rivalry.challengers:
        rivals = {}
        for name, (task, predictions) in rivalry.challengers.items():
            theirs = replace(held_out, predictions=take_predictions(predictions, held_out.rows))
            rivals[name] = replace(performance, task=task, held_out=theirs)
        frames["challengers"] = performance.against(rivals)
        if evaluation.is_cross_fitted:
            notes.append(
                "The champion is cross-fitted, but the challengers are scored as they are. One "
                "that was fitted on these rows is flattered: pass rows that are new to all."
            )
            warn(notes[-1])
    scores = [each.name for each in performance.indicators() if each.is_score]
    meta = {
        "metric": scores[0] if scores else None,
        "skipped": unscored or None,
        "threshold": None if threshold is None else float(threshold),
        "references": {each.name: each.labels[position] for each, position in protected},
    }
    if rivalry.favourable is not None and evaluation.task.classes is not None:
        meta["favourable"] = plain_label(evaluation.task.classes.tolist()[rivalry.favourable])
    return Assessment(frames, meta, notes)


def _attributes(breakdowns: Breakdowns) -> list[Grouping]:
    """Return each attribute once, though it may be both a segment and a protected one."""
    periods = [] if breakdowns.periods is None else [breakdowns.periods]
    found: dict[str, Grouping] = {}
    # The protected ones keep their names, under which their impact ratios are listed.
    for grouping in (*breakdowns.protected, *breakdowns.segments, *periods):
        name, same = grouping.name, found.get(grouping.name)
        if same is not None and _labels_per_row(same) == _labels_per_row(grouping):
            continue
        while name in found or name == ALL:
            name += " (2)"
        found[name] = replace(grouping, name=name)
    return list(found.values())


def _labels_per_row(grouping: Grouping) -> list[object]:
    return [grouping.labels[code] for code in grouping.codes]
