"""An attribute's distinct values over all partitions, and how many rows have each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

ROWS_CHANGED = (
    "The rows changed between two readings. Pass a Dask DataFrame that gives the same rows each "
    "time, such as files that nothing is writing to, or call persist() on it."
)
# Counts go back to the caller. This many hold any attribute in whole numbers, such as an age.
_MOST_DISTINCT = 100_000


@dataclass(frozen=True)
class Census:
    """Entry ``i`` is ``values[i]``. The last entry is for rows without a value."""

    values: pd.Series
    """In the order in which they first appear."""
    counts: np.ndarray

    @classmethod
    def of(cls, name: str, values: pd.Series) -> Census:
        entries, distinct = pd.factorize(values)
        _check_size(name, len(distinct))
        n_entries = len(distinct) + 1
        return cls(pd.Series(distinct), np.bincount(entries % n_entries, minlength=n_entries))

    @classmethod
    def joined(cls, name: str, parts: Sequence[Census]) -> Census:
        pieces = [part.values for part in parts if len(part.values)] or [parts[0].values]
        values = pd.concat(pieces, ignore_index=True)
        if isinstance(pieces[0].dtype, pd.CategoricalDtype):
            values = values.astype("category")  # it is none if the partitions' levels differ
        entries, distinct = pd.factorize(values)
        _check_size(name, len(distinct))
        present = np.concatenate([part.counts[:-1] for part in parts])
        counts = np.bincount(entries, present, len(distinct)).astype(int)
        return cls(pd.Series(distinct), np.append(counts, sum(part.counts[-1] for part in parts)))

    def entries_of(self, values: pd.Series) -> np.ndarray:
        """Return each value's entry, with -1 for a missing one."""
        positions, distinct = pd.factorize(values)
        known = pd.Index(self.values.astype(object), dtype=object)
        entries = known.get_indexer(pd.Index(pd.Series(distinct).astype(object), dtype=object))
        if (entries < 0).any() or (not self.counts[-1] and (positions < 0).any()):
            raise ValueError(ROWS_CHANGED)
        return np.append(entries, -1)[positions]

    def in_use(self) -> tuple[pd.Series, np.ndarray]:
        """Return the value and the count of each entry that has rows."""
        if not self.counts[-1]:
            return self.values, self.counts[:-1]
        return self.values.reindex(range(len(self.counts))), self.counts


def _check_size(name: str, n_distinct: int) -> None:
    if n_distinct > _MOST_DISTINCT:
        raise ValueError(
            f"{name!r} has over {_MOST_DISTINCT:,} distinct values, too many to count over "
            "partitions. Round it, or bin it first with map_partitions(pandas.cut, bins)."
        )
