"""Rows in the partitions of a Dask DataFrame, with the Dask Series that go with them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._support.cluster import compute_all
from ._containers import is_partitioned

Collection: TypeAlias = Any
"""A Dask DataFrame or Series. Dask is optional, so its types are not imported."""

_MERGED_AT_ONCE = 8  # results. The fewer, the fewer wait in memory


@dataclass(frozen=True)
class Partition:
    """The rows of one partition that have weight, as Dask gives them."""

    X: pd.DataFrame
    beside: Mapping[Hashable, pd.Series | pd.DataFrame]
    """What else has a value per row, such as ``"y"``."""

    def take(self, rows: np.ndarray) -> Partition:
        beside = {key: values.iloc[rows] for key, values in self.beside.items()}
        return Partition(self.X.iloc[rows], beside)

    @classmethod
    def joined(cls, parts: Sequence[Partition]) -> Partition:
        def join(pieces: list[Any]) -> Any:
            return pd.concat(pieces, ignore_index=True)

        beside = {key: join([part.beside[key] for part in parts]) for key in parts[0].beside}
        return cls(join([part.X for part in parts]), beside)


class Partitions:
    """Runs a function on each partition where it lies, on Dask's current scheduler.

    Parameters
    ----------
    beside
        Collections that are split as X is, or single numbers. Rows whose ``"sample_weight"`` is
        zero are left out.
    """

    def __init__(self, X: Collection, beside: Mapping[Hashable, Collection | Real]) -> None:
        if getattr(X, "ndim", None) != 2:
            raise ValueError("X is a Dask Series. Pass a Dask DataFrame.")
        # Optimising would merge small files, and differently for X and for a single column.
        self._X = X.to_delayed(optimize_graph=False)
        self._beside = {key: self._split_as_X(key, values) for key, values in beside.items()}

    def __len__(self) -> int:
        return len(self._X)

    def _split_as_X(self, key: Hashable, values: Collection | Real) -> Sequence[Any]:
        if isinstance(values, Real):
            return [values] * len(self)
        if not is_partitioned(values):
            raise TypeError(
                f"X is a Dask DataFrame, so {_name(key)} must be a Dask Series with the same "
                f"partitions; got {type(values).__name__}. Take both from one Dask DataFrame."
            )
        pieces = values.to_delayed(optimize_graph=False)
        if len(pieces) != len(self):
            raise ValueError(
                f"X has {len(self)} partitions but {_name(key)} has {len(pieces)}. Take both from "
                "one Dask DataFrame."
            )
        return pieces

    def map(self, function: Callable[..., Any], arguments: Mapping[int, object]) -> list[Any]:
        """Return ``function(partition, argument)`` for the partitions with these numbers."""
        return compute_all(self._tasks(function, arguments))

    def reduce(
        self,
        function: Callable[..., Any],
        arguments: Mapping[int, object],
        merge: Callable[..., Any],
    ) -> Any:
        """As `map`, but the workers merge the results, so that only one comes back."""
        import dask

        tasks = self._tasks(function, arguments)
        while len(tasks) > 1:
            starts = range(0, len(tasks), _MERGED_AT_ONCE)
            tasks = [dask.delayed(merge)(*tasks[i : i + _MERGED_AT_ONCE]) for i in starts]
        return compute_all(tasks)[0]

    def _tasks(self, function: Callable[..., Any], arguments: Mapping[int, object]) -> list[Any]:
        import dask

        # The function holds the model. As one node of the graph it is sent once, and the scheduler
        # can hand it out again if a worker dies.
        shared = dask.delayed(_Opaque(function), traverse=False)
        keys = _Opaque(list(self._beside))
        tasks = []
        for number, argument in arguments.items():
            pieces = [self._X[number], *(each[number] for each in self._beside.values())]
            tasks.append(dask.delayed(_run)(shared, _Opaque(argument), number, keys, *pieces))
        return tasks


class _Opaque:
    """Keeps Dask from searching a value for tasks and keys."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _run(
    function: _Opaque, argument: _Opaque, number: int, keys: _Opaque, X: pd.DataFrame, *pieces: Any
) -> Any:
    try:
        beside = dict(zip(keys.value, pieces, strict=True))
        return function.value(_checked(X, beside), argument.value)
    except ValueError as error:
        raise ValueError(f"In partition {number}: {error}") from error


def _checked(X: pd.DataFrame, given: Mapping[Hashable, Any]) -> Partition:
    beside = {}
    for key, values in given.items():
        if isinstance(values, Real):
            values = pd.Series(values, index=X.index, dtype=float)
        if not values.index.equals(X.index):
            raise ValueError(
                f"X and {_name(key)} do not have the same rows ({len(X):,} and {len(values):,}, or "
                "another index). Take both from one Dask DataFrame."
            )
        beside[key] = values
    partition = Partition(X, beside)
    if "sample_weight" not in beside:
        return partition
    weights = beside["sample_weight"].to_numpy(dtype=float, na_value=np.nan)
    return partition if weights.all() else partition.take(np.flatnonzero(weights))


def _name(key: Hashable) -> str:
    return str(key[0] if isinstance(key, tuple) else key)
