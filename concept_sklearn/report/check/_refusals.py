"""Finding the cells for which the model gives no answer. On a night, they are the fault."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._data import (
    FEWEST_SHARING,
    Schema,
    TableLike,
    as_pandas,
    as_table,
    hashable,
    is_partitioned,
    is_sparse,
    labels_of,
    take_rows,
)
from ..._evaluation import FittedState
from ..._libraries import Predictor
from ..._support.cluster import compute_all, off_the_cluster
from ..._support.labels import percent
from ..._task import Task, predictions_of
from ..contents import Contents
from ..drift import made_up_cells
from ..rules import Facts
from ..values import paths_of_columns

_MOST_TRIALS = 200  # per column: each is a call of the model
_MOST_HOSTS = 30
_LONGEST_QUOTE = 40


@dataclass(frozen=True)
class _Trial:
    """Asks the model about rows. It goes to the workers that hold the partitions."""

    schema: Schema
    model: Predictor
    task: Task
    unread: list[int]

    def accepts(self, rows: pd.DataFrame) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"), off_the_cluster():
                X = self.schema.conform(rows, "The model", lambda: self.unread)
                predictions_of(self.model, self.task, X)[self.task.response]
        except Exception:  # each library refuses rows with exceptions of its own
            return False
        return True

    def refused_cells(self, rows: pd.DataFrame, host: pd.DataFrame) -> dict[int, pd.Series]:
        """Return, per column, how many rows have each value that is refused."""
        if rows.empty or self.accepts(rows):
            return {}
        found = {}
        for j in range(rows.shape[1]):
            values = rows.iloc[:, j]
            distinct = values[~hashable(values).duplicated().to_numpy()]
            if len(refused := self._refused(distinct, j, host)):
                cells = hashable(values).astype(object)
                found[j] = cells[_is_among(values, hashable(refused))].value_counts(dropna=False)
        return found

    def _refused(self, values: pd.Series, j: int, host: pd.DataFrame) -> pd.Series:
        """Halve the values that are refused. When the trials run out, all that are left count."""
        # In a row that the model takes, they are tried apart from those of the other columns.
        is_missing = values.isna().to_numpy()
        pending = [np.flatnonzero(part) for part in (is_missing, ~is_missing) if part.any()]
        refused: list[int] = []
        for _ in range(_MOST_TRIALS):
            if not pending:
                break
            some = pending.pop(0)
            rows = host.iloc[np.zeros(len(some), dtype=int)].reset_index(drop=True)
            rows.isetitem(j, values.iloc[some].reset_index(drop=True))
            if self.accepts(rows):
                continue
            if len(some) == 1:
                refused += some.tolist()
            else:
                pending += np.array_split(some, 2)
        return values.iloc[[*refused, *(position for some in pending for position in some)]]


def _is_among(values: pd.Series, refused: Any) -> np.ndarray:
    is_refused = hashable(values).astype(object).isin(list(refused)).to_numpy()
    return is_refused | (values.isna().to_numpy() & pd.isna(refused).any())  # None, NaN or NA


def _is_taken(rows: pd.DataFrame, cells: Mapping[int, pd.Series]) -> pd.Series:
    is_refused = [_is_among(rows.iloc[:, j], counts.index) for j, counts in cells.items()]
    return pd.Series(~np.any(is_refused, axis=0), rows.index)


@dataclass(frozen=True)
class Refusals:
    records: list[dict[str, Any]]
    """The findings, as plain data."""
    host: pd.DataFrame
    """One row that the model takes."""
    is_taken: Any
    """For each row, whether the model takes it. A Dask Series, for rows in partitions."""
    n_rows: int
    n_taken: int

    def leave_out(self, given: Any) -> Any:
        """Drop the refused rows from all that has a value per row. Names of columns pass."""
        if isinstance(given, Mapping):
            return {key: self.leave_out(each) for key, each in given.items()}
        if is_partitioned(given):
            return given[self.is_taken]
        if isinstance(given, str) or not hasattr(given, "__len__") or len(given) != self.n_rows:
            return given
        return take_rows(given, np.flatnonzero(self.is_taken))


def find_refusals(
    state: FittedState, X: TableLike, review: Contents, *, has_groups: bool
) -> Refusals | None:
    """Return None unless the values of some columns are why the model cannot take X."""
    schema = state.schema
    frame = _as_frame(X, schema)
    if frame is None:
        return None
    trial = _Trial(schema, state.model, state.task, state.unread_columns())
    first = frame.head(_MOST_HOSTS)
    host = next(filter(trial.accepts, _hosts(state, first, review)), None)
    if host is None:
        return None

    if is_partitioned(frame):
        import dask

        find = dask.delayed(trial.refused_cells, pure=False)
        parts = compute_all([find(part, host) for part in frame.to_delayed()])
    else:
        parts = [trial.refused_cells(frame, host)]
    cells = {
        j: pd.concat([part[j] for part in parts if j in part])
        .groupby(level=0, dropna=False, sort=False)
        .sum()
        for j in sorted({j for part in parts for j in part})
    }
    if not cells:
        return None

    if is_partitioned(frame):
        is_taken = frame.map_partitions(_is_taken, cells, meta=(None, bool))
        n_taken = is_taken.sum().compute()
    else:
        is_taken = _is_taken(frame, cells)
        n_taken = is_taken.sum()
    n_rows = len(frame)
    records = list(_records(state, review, cells, n_rows, has_groups))
    return Refusals(records, host, is_taken, n_rows, int(n_taken))


def _as_frame(X: Any, schema: Schema) -> Any:
    """Return X as a pandas or Dask frame, or None if it lacks the model's columns."""
    frame = X
    if not is_partitioned(X):
        X = as_table(X)
        if is_sparse(X) or X.shape[1] != schema.n_columns:
            return None
        frame = as_pandas(X, labels_of(X) or schema.labels)
    return frame if list(frame.columns) == (schema.labels or list(frame.columns)) else None


def _hosts(state: FittedState, first: pd.DataFrame, review: Contents) -> Iterator[pd.DataFrame]:
    """Yield rows that the model may take. A broken feed can spoil every one of the night's."""
    for position in range(len(first)):
        yield first.iloc[[position]]
    if state.sample is not None and not is_sparse(state.sample.X):
        yield as_pandas(take_rows(state.sample.X, slice(0, 1))).set_axis(first.columns, axis=1)
    if len(first) and (cells := made_up_cells(review, state.unread_columns(), first)):
        yield pd.DataFrame(cells).set_axis(first.columns, axis=1).iloc[:1]


def _records(
    state: FittedState,
    review: Contents,
    cells: Mapping[int, pd.Series],
    n_rows: int,
    has_groups: bool,
) -> Iterator[dict[str, Any]]:
    paths, facts = paths_of_columns(state.binding), Facts(**vars(review), limits={})
    for j, counts in cells.items():
        path = paths[j]
        name, is_missing = facts.name_in_feed(path), counts.index.isna()
        if is_missing.any():
            share = counts[is_missing].sum() / n_rows
            text = f"{name} is missing in {percent(share)} of rows, and the model refuses them."
            yield {"code": "going_missing", "path": path, "message": text, "share": float(share)}
        if not is_missing.all():
            counts = counts[~is_missing]
            share = counts.sum() / n_rows
            text = f"{name} sends values that the model refuses, in {percent(share)} of rows."
            # The rows of one value may all be of one group, which is one person.
            if counts.max() >= FEWEST_SHARING and not has_groups:
                quote = str(counts.idxmax())[:_LONGEST_QUOTE]
                text += f" The most common is “{quote}”, in {percent(counts.max() / n_rows)}."
            yield {"code": "unseen_values", "path": path, "message": text, "share": float(share)}
