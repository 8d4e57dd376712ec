"""Checking what a user asked about decisions and other models, before any long work."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..._data import Table, labels_of, take_columns
from ..._evaluation import Evaluation, intact_predictions
from ..._libraries import Predictor, match_fitted_input
from ..._model import as_model
from ..._support.messages import listed
from ..._task import Predictions, Task, task_of
from ..spec import Comparisons


def read_comparisons(
    evaluation: Evaluation, favourable: object, challengers: Mapping[str, Predictor] | None
) -> Comparisons:
    position = None
    if favourable is not None:
        position = _position_of_favourable(favourable, evaluation.task)
    if challengers is None:
        return Comparisons(position)
    if not isinstance(challengers, Mapping):
        raise TypeError("challengers must be a dict from names to fitted models.")
    if challengers and evaluation.sample.y is None:
        raise ValueError("Comparing with challengers needs labels. Pass y with X.")
    rivals = {str(name): _predict(evaluation, name, each) for name, each in challengers.items()}
    return Comparisons(position, rivals)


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
