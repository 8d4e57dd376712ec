"""Which raw columns each encoded feature is made from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

NO_SLOT = -1


def one_source_each(positions: ArrayLike, n_inputs: int) -> sparse.csr_array:
    """Return the (outputs x inputs) pattern in which each output reads the input at a position."""
    positions = np.asarray(positions, dtype=int)
    cells = (np.ones(len(positions), dtype=bool), (np.arange(len(positions)), positions))
    return sparse.csr_array(cells, shape=(len(positions), n_inputs))


@dataclass(frozen=True, eq=False)
class Sources:
    """Most features have one source. A ratio or a principal component has several: it is mixed.

    A constant has none.
    """

    reads: sparse.csr_array
    """Booleans (encoded features x raw columns)."""
    mixing_steps: Sequence[str] = ()
    """The names of the steps that make mixed features."""

    @property
    def n_features(self) -> int:
        return self.reads.shape[0]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.reads.indptr)

    @cached_property
    def mixed(self) -> np.ndarray:
        return np.flatnonzero(self.counts > 1)

    @property
    def unread(self) -> list[int]:
        """The raw columns that no feature is made from."""
        return np.setdiff1d(np.arange(self.reads.shape[1]), self.reads.indices).tolist()

    @property
    def n_slots(self) -> int:
        return self.reads.shape[1] + len(self.mixed)

    @cached_property
    def slots(self) -> np.ndarray:
        """Where each feature's contribution is summed: the raw columns, then the mixed features."""
        slots = np.full(self.n_features, NO_SLOT)
        is_single = self.counts == 1
        slots[is_single] = self.reads.indices[self.reads.indptr[:-1][is_single]]
        slots[self.mixed] = np.arange(self.reads.shape[1], self.n_slots)
        return slots

    def into_slots(self) -> sparse.csr_array:
        """Return the (features x slots) matrix that sums features into their slots."""
        placed = np.flatnonzero(self.slots != NO_SLOT)
        cells = (np.ones(len(placed)), (placed, self.slots[placed]))
        return sparse.csr_array(cells, shape=(self.n_features, self.n_slots))

    def touched_by(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the features made from these columns alone, and those that also read others."""
        is_chosen = np.zeros(self.reads.shape[1], dtype=int)
        is_chosen[columns] = 1
        n_chosen = self.reads @ is_chosen
        is_whole = n_chosen == self.counts
        return np.flatnonzero((n_chosen > 0) & is_whole), np.flatnonzero((n_chosen > 0) & ~is_whole)

    def lent_and_remade(
        self, columns: np.ndarray, per_column: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the features that a donor row lends as they are, and those to encode again."""
        lent, remade = self.touched_by(columns)
        if per_column:  # the sources of a mixed feature then come from different rows
            remade = np.union1d(remade, np.intersect1d(lent, self.mixed))
            lent = np.setdiff1d(lent, remade)
        return lent, remade

    def donors_of(
        self, features: np.ndarray, columns: np.ndarray, donors: np.ndarray
    ) -> np.ndarray:
        """Turn donors (repeats, columns, rows) into those of features that have one source."""
        place = np.empty(self.reads.shape[1], dtype=int)
        place[columns] = np.arange(len(columns))
        return donors[:, place[self.slots[features]]]

    def mixed_by_columns(self) -> dict[tuple[int, ...], list[int]]:
        """Return each distinct set of several sources, with the features that have it."""
        found: dict[tuple[int, ...], list[int]] = {}
        starts, columns = self.reads.indptr, self.reads.indices
        for feature in self.mixed.tolist():
            own = sorted(columns[starts[feature] : starts[feature + 1]].tolist())
            found.setdefault(tuple(own), []).append(feature)
        return found
