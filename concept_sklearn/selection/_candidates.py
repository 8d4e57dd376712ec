"""The concepts that can be bought, with their prices and their columns."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from .._data import Binding
from .._support.messages import listed
from .._support.numbers import check_between
from ..graph import UNASSIGNED, position_of

Subset = frozenset[int]
"""Positions among the candidates."""


def columns_only_in(binding: Binding, nodes: Iterable[int]) -> np.ndarray:
    """Return the columns that go when these nodes do. One that another leaf names stays."""
    is_gone = np.zeros(len(binding.paths), dtype=bool)
    is_gone[list(nodes)] = True
    for node in range(1, len(is_gone)):  # parents come first
        is_gone[node] |= is_gone[binding.parents[node]]
    is_kept_leaf = ~binding.is_concept & ~is_gone
    return np.flatnonzero(binding.members @ is_kept_leaf.astype(float) == 0)


@dataclass(frozen=True, eq=False)
class Candidates:
    binding: Binding
    nodes: list[int]
    costs: list[float]

    @classmethod
    def checked(
        cls,
        binding: Binding,
        concepts: str | Iterable[str] | None,
        costs: Mapping[str, float] | None,
    ) -> Candidates:
        nodes = binding.find(concepts)
        if concepts is None:
            nodes = [node for node in nodes if binding.graph.nodes[node].name != UNASSIGNED]
        outermost = binding.outermost(nodes)
        if inner := [binding.paths[node] for node in nodes if node not in outermost]:
            raise ValueError(
                f"The candidates overlap: {listed(inner)} lies inside another. Name either a "
                "concept or its parts."
            )
        return cls(binding, nodes, _costs(binding, nodes, costs))

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def everything(self) -> Subset:
        return frozenset(range(len(self)))

    def paths(self, subset: Subset) -> tuple[str, ...]:
        return tuple(self.binding.paths[self.nodes[k]] for k in sorted(subset))

    def cost(self, subset: Subset) -> float:
        # Twelve digits, so that 0.1 and 0.2 fit a budget of 0.3.
        return float(f"{math.fsum(self.costs[k] for k in subset):.12g}")

    def dropped_columns(self, subset: Subset) -> np.ndarray:
        return columns_only_in(self.binding, (self.nodes[k] for k in self.everything - subset))

    def leaves_a_column(self, subset: Subset) -> bool:
        return bool(subset) or len(self.dropped_columns(subset)) < len(self.binding.names)


def _costs(binding: Binding, nodes: list[int], given: Mapping[str, float] | None) -> list[float]:
    known: dict[int, float]
    if given is None:
        known = _costs_in_metadata(binding)
        if not known:
            return [1.0] * len(nodes)
    elif hasattr(given, "items"):
        known = {position_of(binding.graph, key): cost for key, cost in given.items()}
    else:
        raise TypeError(f"costs must be a dict from concepts to numbers; got {given!r}.")
    if missing := [binding.paths[node] for node in nodes if node not in known]:
        where = "in costs" if given is not None else "as 'cost' metadata, or pass costs"
        raise ValueError(f"There is no cost for {listed(missing)}. Price every candidate {where}.")
    for node in nodes:
        name = f"The cost of {binding.paths[node]!r}"
        check_between(name, known[node], 0)
        if np.isinf(known[node]):
            raise ValueError(f"{name} is infinite. Give a price, or drop it with ConceptFilter.")
    return [float(known[node]) for node in nodes]


def _costs_in_metadata(binding: Binding) -> dict[int, float]:
    costs = {}
    for number, node in enumerate(binding.graph.nodes):
        # A dictionary's header keeps its own case.
        texts = [text for key, text in node.metadata.items() if key.casefold() == "cost" and text]
        if not texts:
            continue
        try:
            costs[number] = float(texts[0])
        except ValueError:
            raise ValueError(
                f"The cost of {node.path!r} is {texts[0]!r}. Write a plain number, such as 1200.5, "
                "or pass costs."
            ) from None
    return costs
