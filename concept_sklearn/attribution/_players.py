"""The concept tree as nested coalitions, in which each column plays once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._data import Binding
from .._lineage import Sources

Lineage = Sequence[int]
"""The groups that hold a slot, from the top down. Nodes keep their numbers."""


@dataclass(frozen=True, eq=False)
class Players:
    """A slot is a raw column or a mixed feature. A player is one or more that move together."""

    of_slot: np.ndarray
    ancestors: np.ndarray
    """(players, levels), sorted. The last level tells all players apart."""

    @classmethod
    def in_graph(cls, binding: Binding, sources: Sources | None = None) -> Players:
        """A slot plays for itself, in the narrowest node that holds all of its leaves."""
        of_node: list[Lineage] = [[]]
        for node, parent in enumerate(binding.parents.tolist()[1:], start=1):
            of_node.append([*of_node[parent], node])
        leaves: list[list[Lineage]] = [[] for _ in binding.names]
        for node in np.flatnonzero(~binding.is_concept).tolist():
            for j in binding.columns[node]:
                leaves[j].append(of_node[node])
        homes = [_shared_start(each) for each in leaves]
        if sources is not None:
            for feature in sources.mixed:
                columns = sources.reads[[feature]].indices
                homes.append(_shared_start([homes[j] for j in columns]))

        ancestors = np.empty((len(homes), max(map(len, homes)) + 1), dtype=np.int64)
        for slot, home in enumerate(homes):
            ancestors[slot] = len(of_node) + slot
            ancestors[slot, : len(home)] = home
        return cls._of_slots(ancestors)

    @classmethod
    def _of_slots(cls, ancestors: np.ndarray) -> Players:
        distinct, of_slot = np.unique(ancestors, axis=0, return_inverse=True)
        return cls(of_slot.ravel(), distinct)

    def __len__(self) -> int:
        return len(self.ancestors)

    def cut(self, level: int | None) -> Players:
        """Return the game in which each node at this depth is one player. None is for no cut."""
        if level is None:
            return self
        if level == 0:
            return self._of_slots(np.zeros((len(self.of_slot), 1), dtype=np.int64))
        return self._of_slots(self.ancestors[self.of_slot, :level])

    @property
    def top_level(self) -> int:
        """The first depth that has several groups. Above it, the root has only one child."""
        return int((self.ancestors[0] != self.ancestors[-1]).argmax()) + 1

    def first_of_each_group(self, level: int) -> np.ndarray:
        """Return the players with which the groups at this depth begin."""
        groups = self.ancestors[:, level - 1]
        return np.flatnonzero(np.diff(groups, prepend=-1))

    def in_slots(self, values: np.ndarray) -> np.ndarray:
        """Turn (rows, players, outputs) into (rows, slots, outputs).

        A player's first slot takes its whole value, which is all that a sum at the cut needs.
        """
        n_rows, _, n_outputs = values.shape
        result = np.zeros((len(self.of_slot), n_rows, n_outputs))
        result[np.unique(self.of_slot, return_index=True)[1]] = values.transpose(1, 0, 2)
        return result.transpose(1, 0, 2)


def _shared_start(lineages: list[Lineage]) -> Lineage:
    # Two lineages that have parted never meet again.
    return [groups[0] for groups in zip(*lineages, strict=False) if len(set(groups)) == 1]
