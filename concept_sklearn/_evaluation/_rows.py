"""Reading the rows that a user passed, or those that were given to ``fit``, into a `Sample`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._data import (
    Columns,
    Sample,
    Table,
    TableLike,
    Vector,
    check_length,
    column_labels,
    labels_of,
    select_columns,
    take_rows,
    with_named_columns,
)
from .._libraries import frozen_front, stated_columns
from .._model import check_has_log_link
from .._task import Task
from ._state import FittedState

Beside = Mapping[str, Any]
"""Those of ``y``, ``sample_weight``, ``groups``, ``offset`` and ``exposure`` that were given."""


def those_given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values for name, values in arguments.items() if values is not None}


def read_rows(
    state: FittedState, X: TableLike | None, beside: Beside, *, allows_late_labels: bool
) -> Sample:
    """Without X, take the rows that were given to ``fit``, and what is not given anew."""
    state.check_model_is_unchanged()
    state.check_aligned(X, beside)
    defaults: dict[str, Any]
    if X is not None:
        own = select_columns(X, state.schema.labels)
        rows = state.schema.conform(own, "ConceptExplainer", state.unread_columns)
        names = labels_of(own) or state.binding.names
        defaults = {"groups": state.design.group_column}
    elif "y" in beside and not isinstance(beside["y"], str):
        raise ValueError("y was given without X. Pass both, or neither.")
    elif (kept := state.sample) is None:
        raise ValueError(
            "This explainer does not hold the rows given to fit: it was unpickled, or "
            "keep_rows is False. Pass X and y, or fit it with keep_rows='pickle'."
        )
    else:
        X, rows, names = state.table, kept.X, state.binding.names
        defaults = {"y": kept.y, "sample_weight": kept.weights, "groups": kept.groups}
        if "exposure" not in beside:
            defaults["offset"] = kept.offset
        if not state.is_frozen:  # the folds are split by these labels, and trained on them
            allows_late_labels = False

    beside = with_named_columns({**defaults, **beside}, state.columns_by_name(rows, X), names)
    sample = read_sample(state.task, rows, **beside, allows_late_labels=allows_late_labels)
    if "exposure" in beside:
        check_has_log_link(state.view(rows))
    return sample


def read_fit_table(
    estimator: BaseEstimator, table: TableLike, y: Vector | None, params: Mapping[str, Any]
) -> tuple[TableLike, Vector | None, dict[str, Any]]:
    """Return X, y and the parameters for ``fit``, by name if a frozen model states its columns."""
    front, labels = frozen_front(estimator), column_labels(table)
    own = None if front is None or labels is None else stated_columns(front, labels)
    # The name of the groups stays a name, since it also serves new rows.
    given = {"y": y} | {what: params.get(what) for what in ("sample_weight", "offset", "exposure")}
    names = {what: name for what, name in given.items() if isinstance(name, str)}
    if own is None and names:
        raise ValueError(
            f"fit cannot take {' or '.join(names)} by name: only a fitted model that knows its "
            "columns' names tells them from the others. Pass the model's columns as X, and the "
            "rest as values. `report` then takes the whole table, and names."
        )
    named = with_named_columns(names, Columns(table), own or [])
    y = named.pop("y", y)
    # Only the model's columns are the X that `predict` will get, so their order must be right.
    is_wider = own is not None and len(own) < len(labels or [])
    return select_columns(table, own if is_wider else None), y, {**params, **named}


def read_sample(
    task: Task,
    X: Table,
    y: Vector | None = None,
    sample_weight: Vector | None = None,
    *,
    allows_late_labels: bool,
    **design: Vector | str | None,
) -> Sample:
    """As `Sample.checked`. With ``allows_late_labels``, a missing label is not known yet."""
    checked = partial(Sample.checked, X, weights=sample_weight, **design)
    if y is None or not allows_late_labels:
        return checked(y=task.targets(y))
    if isinstance(y, list | tuple) and not task.is_known(np.array(y, dtype=object)).all():
        y = np.array(y, dtype=object)  # among texts, NumPy would turn NaN into "nan"
    if (has_label := task.is_known(y)).all():
        return checked(y=task.targets(y))
    check_length("y", has_label, X.shape[0])
    if not has_label.any():
        return checked()
    # A known label fills the gaps, so that y is read and checked as a complete one is.
    sources = np.where(has_label, np.arange(len(has_label)), has_label.argmax())
    filled = take_rows(y if labels_of(y) else np.asarray(y), sources)
    return replace(checked(y=task.targets(filled)), has_label=has_label)
