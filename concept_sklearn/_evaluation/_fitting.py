"""Fitting a model, and settling all that its evaluations will need."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._data import (
    Binding,
    Sample,
    Schema,
    Table,
    TableLike,
    Vector,
    as_groups,
    as_offset,
    as_weights,
    copy_rows,
    labels_of,
    name_of_target,
    row_labels,
)
from .._libraries import Predictor, check_frozen_order, wrappers_of, wraps_frozen
from .._model import (
    Trainer,
    check_has_log_link,
    general_offsets,
    offset_in,
    other_row_argument,
    parameter_in,
    queries_in,
    safe_clone,
    snapshot,
    was_fitted_with_offset,
    with_final_names,
)
from .._task import task_of
from ._state import FitDesign, FittedState, OffsetUse, Settings, witness_of


def fit_state(
    estimator: BaseEstimator,
    X: Table,
    y: Vector | None,
    *,
    table: TableLike | None = None,
    params: Mapping[str, Any],
    routed: Mapping[str, Any],
    binding: Binding,
    schema: Schema,
    settings: Settings,
    pickles_rows: bool,
) -> FittedState:
    """Fit a clone. ``params`` are all that the user gave, and ``routed`` the estimator's.

    ``table`` is the frame from which X was taken, or X as the user passed it.
    """
    n_rows = X.shape[0]
    general = general_offsets(params, estimator)
    Sample.checked(X, **general)  # before the fit, and under the user's name for it
    if routed:
        params = with_final_names(params, estimator)
    given_groups = parameter_in(params, ["groups"])
    labels = labels_of(table) or []
    groups = as_groups(given_groups, cast("Table", table) if labels else X)
    group_column = given_groups if isinstance(given_groups, str) else None
    if group_column is not None and "groups" in routed:
        routed = {**routed, "groups": groups}
    weights = as_weights(parameter_in(params, ["sample_weight"]), n_rows)

    # Copied before the fit, which may change them in place. y is checked only when it is scored:
    # a model of several targets can be explained, though not ablated.
    kept_X, template = copy_rows(X), safe_clone(estimator)
    kept_y = None if y is None else np.array(y)
    trainer = Trainer(template, snapshot(routed))
    model = Trainer(template, routed, is_refit=False)(X, y)
    check_frozen_order(model, X)

    task = task_of(model, kept_X, kept_y, pos_label=settings.pos_label, output=settings.output)
    is_frozen = wraps_frozen(model)
    if task.kind == "ranking" and (queries := queries_in(params)) is not None:
        if groups is not None and not np.array_equal(
            pd.factorize(groups)[0], pd.factorize(queries)[0]
        ):
            raise ValueError("A ranker's groups are its queries. Leave groups out.")
        groups = queries
    offset, offset_use = offset_of_fit(params, model, n_rows)
    if row_argument := other_row_argument(params, model, n_rows):
        task = replace(task, row_argument=row_argument)
        offset, offset_use = as_offset(params[row_argument], n_rows), "used"
    state = FittedState(
        model=model,
        task=task,
        binding=binding,
        schema=schema if groups is None else Schema(kept_X, schema.labels, groups),
        settings=settings,
        target_name=name_of_target(y, settings.output),
        sample=Sample(kept_X, kept_y, weights, groups, offset),
        index=row_labels(table),
        table=copy_rows(cast("Table", table)) if len(labels) > X.shape[1] else None,
        trainer=None if is_frozen else trainer,
        design=FitDesign(offset_use, groups is not None, group_column),
        witness=witness_of(model, task, kept_X) if is_frozen else None,
        pickles_rows=pickles_rows,
    )
    if "exposure" in general:
        check_has_log_link(state.view(kept_X))
    return state


def offset_of_fit(
    params: Mapping[str, Any], model: Predictor, n_rows: int
) -> tuple[np.ndarray | None, OffsetUse]:
    """Return the offset among the fit parameters, and whether the model was fitted with one."""
    offset = offset_in(params, model)
    if wraps_frozen(model):
        use = offset_use_of(model)
        if offset is not None and use == "unknown":
            use = "used"
        return as_offset(offset, n_rows), use
    if offset is None:
        return None, "unused"
    if np.shape(offset)[:1] not in ((), (n_rows,)):  # flattened over the classes, in either order
        return None, "used"
    return as_offset(offset, n_rows), "used"


def offset_use_of(model: Predictor) -> OffsetUse:
    """Return what a model that was fitted elsewhere, or an explainer around it, remembers."""
    for part in wrappers_of(model):
        state = getattr(part, "_fitted", None)  # the explainer's class is in a higher layer
        if isinstance(state, FittedState):
            return state.design.offset
    stated = was_fitted_with_offset(model)
    if stated is None:
        return "unknown"
    return "used" if stated else "unused"
