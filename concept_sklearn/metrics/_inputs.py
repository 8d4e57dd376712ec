"""Binding the arguments that the metric functions have in common."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import pandas as pd
from numpy.typing import ArrayLike

from .._data import (
    Binding,
    Table,
    TableLike,
    are_placeholders,
    as_table,
    bind,
    labels_of,
    positions_by_label,
)
from .._support.types import OnUnknown
from ..attribution import Contributions
from ..graph import GraphLike

if TYPE_CHECKING:
    from shap import Explanation

Names = Sequence[Hashable] | None
Importances: TypeAlias = "ArrayLike | Table | pd.Series | Explanation"
"""Values of shape (features,), (rows, features) or (rows, features, classes)."""
Aggregation: TypeAlias = Literal["mean", "sum"]


def bind_rows(
    graph: GraphLike, X: TableLike, names: Names, on_unknown: OnUnknown
) -> tuple[Binding, Any]:
    """Bind to X's own column names, or for an array to ``names``."""
    X = as_table(X)
    labels = labels_of(X)
    if names is not None and len(names) != X.shape[1]:
        raise ValueError(
            f"There are {len(names)} feature names but X has {X.shape[1]} columns. "
            "Their lengths must match: pass one name per column."
        )
    if names is not None and labels is not None:
        positions_by_label(labels, names, "X", "feature_names")  # raises if they disagree
    if names is not None and (labels is None or set(map(str, labels)) != set(map(str, names))):
        labels = list(names)
    return bind(graph, labels, X.shape[1], on_unknown), X


def bind_values(
    graph: GraphLike,
    names: Names,
    values: Importances,
    on_unknown: OnUnknown,
    need_rows: bool = False,
) -> tuple[Binding, Contributions]:
    labels, contributions = Contributions.of_user(names, values, need_rows)
    return bind(graph, labels, contributions.shape[1], on_unknown), contributions


def in_order_of(
    binding: Binding, names: Names, values: Importances, need_rows: bool = False
) -> Contributions:
    """Check values given beside X, and put their columns in the order of X's."""
    labels, given = Contributions.of_user(names, values, need_rows)
    if given.shape[1] != len(binding.names):
        raise ValueError(
            f"X has {len(binding.names)} columns but there are values for {given.shape[1]}. "
            "Sum encoded columns back to X's columns first."
        )
    if labels is None:
        return given
    if are_placeholders(binding.names) and set(map(str, labels)).isdisjoint(binding.names):
        return given  # X has no names to disagree with
    if names is not None:
        labels = list(map(str, labels))  # names that the user chose, even if they are 0, 1, 2
    order = positions_by_label(labels, binding.names, "the values", "X")
    return Contributions.of_array(given.collect(lambda v: v[:, order]), has_rows=given.has_rows)
