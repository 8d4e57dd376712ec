"""Taking columns by name from a table as it is stored, which may hold more than a model uses."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from .._support.messages import closest, listed, unknown
from ._containers import is_partitioned, take_columns
from ._frames import typed_column
from ._schema import labels_of

_MOST_LISTED = 8


def column_labels(X: Any) -> list[Hashable] | None:
    """As `labels_of`, and also for a Dask DataFrame."""
    if is_partitioned(X):
        return list(X.columns) if X.ndim == 2 else None
    return None if type(X).__name__ == "LazyFrame" else labels_of(X)


def find_columns(
    wanted: Sequence[Hashable], labels: Sequence[Hashable], spelling: Callable[[Any], str] = str
) -> list[int]:
    """Return the position of each of a model's columns. Raise if one is missing or repeated."""
    positions: dict[str, list[int]] = {}
    for j, label in enumerate(labels):
        positions.setdefault(spelling(label), []).append(j)
    found = {name: positions.get(spelling(name), []) for name in wanted}
    if missing := [name for name in wanted if not found[name]]:
        others = set(positions) - set(map(spelling, wanted))
        near = [match for name in missing[:_MOST_LISTED] for match in closest(name, others)[:1]]
        hint = f" The closest that it has: {listed(near)}." if near else ""
        raise ValueError(
            f"Columns that the model was fitted on are now missing: {listed(missing)}.{hint} "
            "Add them to X, or rename them."
        )
    if repeated := [labels[j] for each in found.values() if len(each) > 1 for j in each]:
        raise _repeated(repeated)
    return [found[name][0] for name in wanted]


def _repeated(names: Sequence[Hashable]) -> ValueError:
    return ValueError(
        f"There are duplicate column names: {listed(dict.fromkeys(names))}. Keep one of each."
    )


def select_columns(X: Any, wanted: Sequence[Hashable] | None) -> Any:
    """Return a model's columns in its order. Where either side has no names, return X."""
    labels = column_labels(X)
    if labels is None or wanted is None or labels == list(wanted):
        return X
    positions = find_columns(wanted, labels)
    if is_partitioned(X):
        return X[[labels[j] for j in positions]]
    return take_columns(X, positions)


class Columns(Mapping[str, Any]):
    """A table's columns by name, as pandas or Dask Series. ``names`` are those of an array's."""

    def __init__(self, X: Any, names: Sequence[Hashable] | None = None) -> None:
        self._X = X
        self._labels = list(names or column_labels(X) or [])
        self._names = [str(label) for label in self._labels]

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        if self._names.count(name) > 1:
            raise _repeated([name])
        position = self._names.index(name)
        if is_partitioned(self._X):
            return self._X[self._labels[position]]
        return typed_column(self._X, position).rename(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def named_column(columns: Mapping[str, Any], name: Hashable, what: str) -> pd.Series:
    """Return the column that the argument ``what`` names."""
    if not columns:
        raise ValueError(f"{what} must hold one value per row here, not a column's name.")
    if (values := columns.get(str(name))) is None:
        raise ValueError(f"{unknown('column', name, columns)} Or pass {what} as one value per row.")
    return values


def with_named_columns(
    per_row: Mapping[str, Any], columns: Mapping[str, Any], own: Sequence[Hashable]
) -> dict[str, Any]:
    """Replace each name among arguments such as ``y`` by its column. ``own`` are the model's."""
    y = per_row.get("y")
    if isinstance(y, str) and y in own:
        raise ValueError(
            f"The target {y!r} is one of the model's own columns, so the model would be scored on "
            "what it is told. Name another column, or fit the model without this one."
        )
    return {
        what: named_column(columns, given, what) if isinstance(given, str) else given
        for what, given in per_row.items()
    }
