"""Which nodes a report ablates."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import metrics
from ..._data import Binding
from ..._support.errors import Skipped
from ..._support.numbers import check_count


@dataclass(frozen=True)
class Scope:
    binding: Binding
    concepts: list[str] | None
    """The paths that the user named."""
    max_depth: int | None
    includes: np.ndarray
    """A boolean per node."""

    @classmethod
    def checked(
        cls, binding: Binding, concepts: str | Iterable[str] | None, max_depth: int | None
    ) -> Scope:
        includes = np.ones(len(binding.paths), dtype=bool)
        if max_depth is not None:
            check_count("max_depth", max_depth)
            max_depth = int(max_depth)
            includes = binding.depths <= max_depth
        if concepts is None:
            return cls(binding, None, max_depth, includes)

        nodes = binding.find(concepts)
        paths = [binding.paths[node] for node in nodes]
        if binding.graph.root in paths:
            raise ValueError(
                f"{binding.graph.root!r} is the root, which is never ablated. Name concepts below "
                "it, or pass max_depth=1 for all the top-level ones."
            )
        # A name alone stands for one node: its parts would multiply the cost of retraining.
        above = () if max_depth is None else tuple(f"{path}/" for path in paths)
        includes &= np.array([path.startswith(above) for path in binding.paths])
        includes[nodes] = True
        return cls(binding, paths, max_depth, includes)

    def column_sets(self) -> list[np.ndarray | Skipped]:
        """Return each node's columns, or the reason why it is not ablated."""
        sets = metrics.node_columns(self.binding)
        for node in np.flatnonzero(~self.includes):
            if not isinstance(sets[node], Skipped):
                sets[node] = Skipped("outside the scope")
        return sets

    def describe(self) -> dict[str, Any] | None:
        """Return what ``meta`` records. None if the user set no limit."""
        if self.concepts is None and self.max_depth is None:
            return None
        can_be_ablated = (self.binding.depths > 0) & (self.binding.counts > 0)
        ablated = np.flatnonzero(can_be_ablated & self.includes)
        return {
            "concepts": self.concepts,
            "max_depth": self.max_depth,
            "ablated": [self.binding.paths[node] for node in ablated],
            "n_left_out": int((can_be_ablated & ~self.includes).sum()),
        }
