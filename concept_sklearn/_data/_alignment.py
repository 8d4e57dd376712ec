"""Checks on values that carry labels of their own, along the columns or along the rows."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence

import pandas as pd

from .._support.messages import listed, warn

# What pandas, polars, scikit-learn, shap, LightGBM and XGBoost call a column without a name.
_PLACEHOLDER = re.compile(r"(?:x|f|column_|feature[ _])?(\d+)", re.IGNORECASE)


def are_placeholders(labels: Sequence[Hashable]) -> bool:
    """Whether the labels only count the columns from 0, and so name nothing."""
    matches = (_PLACEHOLDER.fullmatch(str(label)) for label in labels)
    return all(match and int(match[1]) == j for j, match in enumerate(matches))


def positions_by_label(
    labels: Sequence[Hashable], wanted: Sequence[Hashable], what: str, other: str
) -> list[int]:
    """Return where each wanted name is among as many labels. Raise if the two disagree."""
    position = {str(label): j for j, label in enumerate(labels)}
    names = list(map(str, wanted))
    if list(labels) == list(range(len(labels))) or list(map(str, labels)) == names:
        return list(range(len(labels)))
    if set(position) == set(names):
        return [position[name] for name in names]
    if set(position).isdisjoint(names):
        if not are_placeholders(labels):
            warn(
                f"{other} has none of the labels of {what}, so it renames them by position: "
                f"{labels[0]!r} is taken as {names[0]!r}. If so meant, pass {what} as an array."
            )
        return list(range(len(labels)))
    raise ValueError(
        f"The labels of {what} and {other} differ in {listed(sorted(set(position) ^ set(names)))}. "
        f"Make them match, or pass {what} as a plain array to go by position."
    )


def warn_if_reordered(what: str, values: object, table: object) -> None:
    """Warn if pandas would pair these values with the table's rows otherwise than by position."""
    if isinstance(values, Mapping):
        for each in values.values():
            warn_if_reordered(what, each, table)
    if not isinstance(values, pd.Series | pd.DataFrame) or not isinstance(table, pd.DataFrame):
        return
    own, other = values.index, table.index
    if len(own) != len(other) or own.nlevels != other.nlevels or own.equals(other):
        return
    if own.isin(other).all() and other.isin(own).all():
        warn(
            f"The index of {what} has the rows' labels in another order. They are matched by "
            "position, as in scikit-learn. To match by label, reindex it first; if position is "
            "right, pass .to_numpy()."
        )
