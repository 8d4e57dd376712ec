"""Matching a graph's leaves to a table's columns."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral

import numpy as np
import pandas as pd
from scipy import sparse

from .._support.messages import check_choice, closest, listed, loosely, warn
from .._support.stored import State
from .._support.types import OnUnknown
from ..graph import ConceptGraph, GraphLike, as_graph, position_of, with_unassigned
from ._schema import check_unique

_MOST_LISTED = 8  # absent leaves in a message: enough to show a pattern, and still readable


class Binding:
    """A graph tied to columns. Nodes are numbered in depth-first order, columns as in X.

    Attributes
    ----------
    graph
        The user's graph, plus an ``(unassigned)`` concept if some columns are outside it.
    columns
        Each node's distinct column positions, sorted.
    members, shares
        Sparse (columns x nodes) matrices: membership, and the share that the node takes of the
        column's value in additive outputs.
    absent, not_found
        The leaves that match none of the model's columns, and those of them that match no other
        known column either. A data dictionary also lists the ID and the target, which is no fault.
    """

    def __init__(
        self,
        graph: ConceptGraph,
        names: list[str],
        matches: dict[str | int, list[int]],
        not_found: list[str | int] | None = None,
    ) -> None:
        self.graph, self.names = graph, names
        nodes = graph.nodes
        self.paths = [node.path for node in nodes]
        position = {path: index for index, path in enumerate(self.paths)}
        self.parents = np.array([position.get(node.parent or "", -1) for node in nodes])
        self.depths = np.array([node.depth for node in nodes])
        self.is_concept = np.array([node.column is None for node in nodes])
        self.absent = [leaf for leaf in graph.features() if not matches[leaf]]
        self.not_found = self.absent if not_found is None else not_found
        pairs = [
            (j, index)
            for index, node in enumerate(nodes)
            if node.column is not None
            for j in matches[node.column]
        ]
        rows, owners = np.array(pairs).T
        self.order = pd.unique(rows)
        share = 1 / np.bincount(rows)[rows]
        shape = (len(names), len(nodes))
        shares = sparse.csc_array(shape)
        while rows.size:
            shares = shares + sparse.csc_array((share, (rows, owners)), shape=shape)
            inner = owners > 0
            rows, share, owners = rows[inner], share[inner], self.parents[owners[inner]]
        shares.sort_indices()
        self.shares = shares
        self.members = shares.astype(bool).astype(float)
        self.counts = np.diff(shares.indptr).astype(np.int64)
        self.columns = np.split(shares.indices.astype(np.intp), shares.indptr[1:-1])

    def to_stored(self) -> State:
        nodes = zip(self.graph.nodes, self.columns, strict=True)
        matches = [(node.column, own.tolist()) for node, own in nodes if node.column is not None]
        return {
            "graph": self.graph,
            "names": self.names,
            "matches": matches,
            "not_found": self.not_found,
        }

    @classmethod
    def from_stored(cls, state: State) -> Binding:
        return cls(state["graph"], state["names"], dict(state["matches"]), state.get("not_found"))

    def find(self, keys: str | Iterable[str] | None) -> list[int]:
        """Return the nodes with these paths or unique names, or for None the top-level ones."""
        if keys is None:
            return [int(node) for node in self.cut(1) if self.counts[node]]
        keys = [keys] if isinstance(keys, str | Integral) else list(keys)
        if not keys:
            raise ValueError("No concept was given. Name at least one.")
        found = list(dict.fromkeys(position_of(self.graph, key) for key in keys))
        if empty := [self.paths[node] for node in found if not self.counts[node]]:
            raise ValueError(
                f"No column of {listed(empty)} is in X (n_features={len(self.names)}). Check the "
                "graph's spelling."
            )
        return found

    def outermost(self, nodes: Sequence[int]) -> list[int]:
        """Leave out the nodes that lie below another of them."""
        above = tuple(f"{self.paths[node]}/" for node in nodes)
        return [node for node in nodes if not self.paths[node].startswith(above)]

    def union(self, nodes: Iterable[int]) -> np.ndarray:
        return np.unique(np.concatenate([self.columns[node] for node in nodes]))

    def cut(self, level: int) -> np.ndarray:
        """Return the nodes at this depth, and the leaves above it."""
        return np.flatnonzero((self.depths == level) | (~self.is_concept & (self.depths < level)))

    def roll_up(
        self, values: np.ndarray, nodes: slice | Sequence[int] | np.ndarray = slice(None)
    ) -> np.ndarray:
        """Sum per-column values (N, F, K) into nodes (N, nodes, K), splitting shared columns."""
        n_rows, n_columns, n_outputs = values.shape
        flat = values.transpose(1, 0, 2).reshape(n_columns, -1)
        return (self.shares[:, nodes].T @ flat).reshape(-1, n_rows, n_outputs).transpose(1, 0, 2)

    def frame(self, **columns: object) -> pd.DataFrame:
        """Return a path-indexed frame with the standard columns, then these."""
        return node_frame(self.graph, **columns)


def concept_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Return a node table's rows of concepts below the root, and of top-level columns."""
    return table[(table["depth"] == 1) | ((table["kind"] == "concept") & (table["depth"] > 0))]


def node_frame(graph: ConceptGraph, /, **columns: object) -> pd.DataFrame:
    nodes = graph.nodes
    names = {node.path: node.name for node in nodes}
    standard = {
        "name": list(names.values()),
        "kind": [node.kind for node in nodes],
        "depth": [node.depth for node in nodes],
        "parent": [names.get(node.parent or "", "") for node in nodes],
    }
    return pd.DataFrame(standard | columns, index=pd.Index(list(names), name="path"))


def flat_graph(labels: Sequence[Hashable] | None, n_columns: int) -> ConceptGraph:
    """Return the graph with one leaf per column."""
    return ConceptGraph.from_dict({"root": _leaves(labels, range(n_columns))})


def _leaves(labels: Sequence[Hashable] | None, positions: Iterable[int]) -> list[str | int]:
    return [
        j if labels is None or not str(labels[j]).strip() else str(labels[j]) for j in positions
    ]


def bind(
    graph: GraphLike,
    labels: Sequence[Hashable] | None,
    n_columns: int,
    on_unknown: OnUnknown = "warn",
    others: Sequence[Hashable] = (),
) -> Binding:
    """Bind a graph to columns with these labels (None for an array).

    ``others`` are columns that the model does not use. A leaf may name one without a warning.
    """
    check_choice("on_unknown", on_unknown, ("warn", "raise", "ignore"))
    graph = as_graph(graph)
    matcher = _Matcher(labels, n_columns)
    matches = {leaf: matcher.match(leaf) for leaf in graph.features()}
    _check_siblings(graph, matches, matcher.names)
    held = {j for found in matches.values() for j in found}
    outside = [j for j in range(n_columns) if j not in held]
    absent = leaves_not_among([leaf for leaf, found in matches.items() if not found], others)
    if absent or outside:
        problem = ""
        if on_unknown != "ignore" or not held:  # looking for close names is slow on wide tables
            problem = _mismatch(absent, outside, matcher.names)
        if not held:
            hint = "Rename the leaves or the columns."
            if labels is None:
                hint = (
                    "X has no column names: pass a DataFrame, or use integer positions as leaves. "
                    "Inside a Pipeline, call set_output(transform='pandas') on it."
                )
            raise ValueError(f"No leaf of the graph matches a column of X. {problem} {hint}")
        if on_unknown == "raise":
            raise ValueError(f"{problem} Correct the graph, or pass on_unknown='warn'.")
        if on_unknown == "warn":
            if absent:
                problem += " Absent leaves stay in the tables as unused."
            if outside:
                problem += " Columns outside the graph go under '(unassigned)'."
            warn(problem)
    if outside:
        leaves = _leaves(labels, outside)
        graph = with_unassigned(graph, leaves)
        matches |= {leaf: [j] for leaf, j in zip(leaves, outside, strict=True)}
    return Binding(graph, matcher.names, matches, absent)


def leaves_not_among(leaves: list[str | int], labels: Sequence[Hashable]) -> list[str | int]:
    """Return the leaves that name none of these columns."""
    if not leaves:
        return []
    names = list(dict.fromkeys(map(str, labels)))
    matcher = _Matcher(names, len(names))
    return [leaf for leaf in leaves if not matcher.match(str(leaf))]


class _Matcher:
    def __init__(self, labels: Sequence[Hashable] | None, n_columns: int) -> None:
        labels_given = labels is not None
        labels = list(range(n_columns) if labels is None else labels)
        check_unique(labels)
        self.names = [str(label) for label in labels]
        self.exact = {name: j for j, name in enumerate(self.names)}
        if not labels_given:
            self.exact |= {f"x{j}": j for j in range(n_columns)}
        self.by_position = not any(isinstance(label, Integral) for label in labels)
        self.loose: dict[str, list[int]] = {}
        for j, name in enumerate(self.names):
            self.loose.setdefault(loosely(name), []).append(j)

    def match(self, leaf: str | int) -> list[int]:
        if str(leaf) in self.exact:
            return [self.exact[str(leaf)]]
        if isinstance(leaf, int):
            return [leaf] if self.by_position and 0 <= leaf < len(self.names) else []
        if len(found := self.loose.get(loosely(leaf), [])) == 1:
            return found
        if "*" not in leaf and "?" not in leaf:
            return []
        pattern = re.compile(fnmatch.translate(leaf.strip().replace("[", "[[]")))
        return [j for j, name in enumerate(self.names) if pattern.match(name.strip())]


def _check_siblings(
    graph: ConceptGraph, matches: dict[str | int, list[int]], names: list[str]
) -> None:
    holders: dict[tuple[str | None, int], str] = {}
    for node in graph.nodes:
        for j in [] if node.column is None else matches[node.column]:
            if (other := holders.setdefault((node.parent, j), node.name)) != node.name:
                raise ValueError(
                    f"The column {names[j]!r} is in {node.parent!r} twice, as {other!r} and as "
                    f"{node.name!r}. Remove one."
                )


def _mismatch(absent: list[str | int], outside: list[int], names: list[str]) -> str:
    free = [names[j] for j in outside]
    parts = []
    if absent:
        described = []
        for leaf in absent[:_MOST_LISTED]:
            near = closest(leaf, free) or closest(leaf, names)
            described.append(f"{leaf!r} (closest column: {near[0]!r})" if near else repr(leaf))
        more = f" and {len(absent) - _MOST_LISTED} more" if len(absent) > _MOST_LISTED else ""
        parts.append(f"Leaves not found in X: {', '.join(described)}{more}.")
    if outside:
        parts.append(f"Columns not in the graph: {listed(free)}.")
    return " ".join(parts)
