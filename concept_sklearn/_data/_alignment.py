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


def row_labels(values: object) -> pd.Index | None:
    return values.index if isinstance(values, pd.Series | pd.DataFrame) else None


def check_aligned(given: Mapping[str, object]) -> None:
    """Raise if pandas would pair some of these values otherwise than by position.

    ``given`` holds X, or its index, and then what has a value per row, by their arguments' names.
    Each is compared with the first that has an index. A dict counts as its values.
    """
    indexes = []
    for what, values in given.items():
        for each in values.values() if isinstance(values, Mapping) else [values]:
            index = each if what == "X" and isinstance(each, pd.Index) else row_labels(each)
            if index is not None:
                indexes.append((what, index))
    for what, index in indexes[1:]:
        first, labels = indexes[0]
        if not _is_reordered(index, labels):
            continue
        advice = f"use .loc[{first}.index]" if labels.is_unique else "sort them together"
        raise ValueError(
            f"The index of {what} has the labels of {first} in another order, but rows are matched "
            f"by position. To match them by label, {advice}. If the positions are right, as after "
            f"reset_index on one side, pass {what} with .to_numpy()."
        )


def _is_reordered(own: pd.Index, other: pd.Index) -> bool:
    """Other labels altogether, as after a reset of a subset, say nothing against the positions."""
    if len(own) != len(other) or own.nlevels != other.nlevels or own.equals(other):
        return False
    if not (own.isin(other).all() and other.isin(own).all()):
        return False
    # The same labels are not equal in another dtype or time zone.
    return not own.astype(object).equals(other.astype(object))
