"""Reading the rows that a user passed, or those that were given to ``fit``, into a `Sample`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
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


def read_rows(
    state: FittedState,
    X: TableLike | None,
    y: Vector | None,
    *,
    weights: Vector | None,
    groups: Vector | str | None,
    offset: Vector | None,
    exposure: Vector | None,
    allows_late_labels: bool,
) -> Sample:
    """Without X, take the rows that were given to ``fit``, and what is not given anew."""
    state.check_model_is_unchanged()
    per_row = {"y": y, "sample_weight": weights, "groups": groups, "offset": offset}
    state.check_aligned(X, per_row | {"exposure": exposure})
    if X is not None:
        own = select_columns(X, state.schema.labels)
        rows = state.schema.conform(own, "ConceptExplainer", state.unread_columns)
        names = labels_of(own) or state.binding.names
        if groups is None:
            groups = state.design.group_column
    elif y is not None and not isinstance(y, str):
        raise ValueError("y was given without X. Pass both, or neither.")
    elif (kept := state.sample) is None:
        raise ValueError(
            "This explainer does not hold the rows given to fit: it was unpickled, or "
            "keep_rows is False. Pass X and y, or fit it with keep_rows='pickle'."
        )
    else:
        X, rows, names = state.table, kept.X, state.binding.names
        if y is None:
            y = kept.y
        if weights is None:
            weights = kept.weights
        if groups is None:
            groups = kept.groups
        if offset is None and exposure is None:
            offset = kept.offset
        if not state.is_frozen:  # the folds are split by these labels, and trained on them
            allows_late_labels = False

    design = {"weights": weights, "groups": groups, "offset": offset, "exposure": exposure}
    design = with_named_columns({"y": y, **design}, state.columns_by_name(rows, X), names)
    y = design.pop("y")
    if allows_late_labels:
        sample = read_partly_labelled(state.task, rows, y, **design)
    else:
        sample = Sample.checked(rows, state.task.targets(y), **design)
    if exposure is not None:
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


def read_partly_labelled(task: Task, X: Table, y: Vector | None, **design: Any) -> Sample:
    """As `Sample.checked`, but a missing label means that it is not known yet."""
    if isinstance(y, list | tuple) and not task.is_known(np.array(y, dtype=object)).all():
        y = np.array(y, dtype=object)  # among texts, NumPy would turn NaN into "nan"
    if y is None or (has_label := task.is_known(y)).all():
        return Sample.checked(X, task.targets(y), **design)
    check_length("y", has_label, X.shape[0])
    if not has_label.any():
        return Sample.checked(X, **design)
    # A known label fills the gaps, so that y is read and checked as a complete one is.
    sources = np.where(has_label, np.arange(len(has_label)), has_label.argmax())
    filled = take_rows(y if labels_of(y) else np.asarray(y), sources)
    return replace(Sample.checked(X, task.targets(filled), **design), has_label=has_label)
