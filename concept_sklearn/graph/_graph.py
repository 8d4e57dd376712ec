"""The public graph class."""

from __future__ import annotations

import html
import os
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from .._support.files import PathLike, write_atomically
from .._support.messages import listed, unknown
from .._support.stored import State, Stored
from . import _dictionary
from ._files import read_file
from ._layout import Options
from ._mappings import from_mapping
from ._nested import to_nested
from ._networkx import from_networkx
from ._node import UNASSIGNED, Draft, Node, as_metadata, freeze, thaw
from ._text import check_file_size
from ._yaml import dump_yaml, parse_yaml

if TYPE_CHECKING:
    from networkx import DiGraph

_MOST_LINES = 500  # of the tree in a notebook, which stores them in its file
_MOST_LINES_UNFOLDED = 30  # about one screen


class ConceptGraph(Stored):
    """An immutable tree of concepts whose leaves are columns.

    Build one with a ``from_*`` method. A node is identified by its path: the names from the
    root joined by ``/``. Look-ups also take a bare name where it is unique.

    Examples
    --------
    >>> graph = ConceptGraph.from_dict({"Risk": {"Income": ["salary", "debt"], "Age": ["age"]}})
    >>> graph.descendant_features("Income")
    ['salary', 'debt']
    >>> print(graph)
    Risk
    ├── Income
    │   ├── salary
    │   └── debt
    └── Age
        └── age
    """

    __slots__ = ("_by_name", "_ends", "_nodes", "_positions")
    _nodes: tuple[Node, ...]
    _positions: dict[str, int]
    _by_name: dict[str, list[int]]
    _ends: list[int]

    def __init__(self, nodes: tuple[Node, ...]) -> None:
        if not (isinstance(nodes, tuple) and nodes and isinstance(nodes[0], Node)):
            raise TypeError("Build a graph with ConceptGraph.from_dict, from_file or from_frame.")
        positions = {node.path: position for position, node in enumerate(nodes)}
        by_name: dict[str, list[int]] = {}
        for position, node in enumerate(nodes):
            by_name.setdefault(node.name, []).append(position)
        ends = list(range(1, len(nodes) + 1))
        for position in reversed(range(1, len(nodes))):
            parent = positions[nodes[position].parent or ""]
            ends[parent] = max(ends[parent], ends[position])
        for name, value in zip(self.__slots__, (by_name, ends, nodes, positions), strict=True):
            object.__setattr__(self, name, value)

    @classmethod
    def from_dict(cls, tree: Mapping[str, Any]) -> ConceptGraph:
        """Build from nested mappings (concepts) and lists (columns and sub-concepts).

        A flat mapping from each column to its concept's name or path is read too.
        """
        return cls(freeze(from_mapping(tree)))

    @classmethod
    def from_yaml(cls, source: PathLike) -> ConceptGraph:
        """Build from a YAML file, or from YAML text. Every name is read as text, as typed."""
        if isinstance(source, str) and not os.path.exists(source):
            looks_like_text = "\n" in source or ": " in source or not source.strip()
            if looks_like_text:
                check_file_size(len(source))
                return cls.from_dict(parse_yaml(source))
        return cls(read_file(source, Options(), suffix=".yaml"))

    @classmethod
    def from_file(
        cls,
        path: PathLike,
        *,
        feature: str | None = None,
        levels: Sequence[str] | None = None,
        fill_down: bool = False,
        encoding: str | None = None,
    ) -> ConceptGraph:
        """Build from a YAML or JSON tree, or a CSV, TSV, xlsx, xls or ods data dictionary.

        ``feature``, ``levels`` and ``fill_down`` are as in `from_frame`. ``encoding`` is that of
        a text file, such as ``"cp1252"``. By default it is detected.
        """
        return cls(read_file(path, Options(feature, levels, fill_down), encoding=encoding))

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        feature: str | None = None,
        levels: Sequence[str] | None = None,
        fill_down: bool = False,
    ) -> ConceptGraph:
        """Build from a data dictionary.

        Parameters
        ----------
        frame : DataFrame
            A column of names, with a ``path`` column or one column per level. Other columns
            become metadata. A row without a feature holds its concept's metadata.
        feature : str, optional
            The header of the column of names. By default it is the one called feature,
            variable, field, column or the like.
        levels : list of str, optional
            The level columns, outermost first, or ``["path"]``. By default they are found from
            the header and the cells, and an unclear choice is an error.
        fill_down : bool, default False
            Whether every blank level means "as above", until a level to its left changes.
            By default, a blank to the right of a filled level ends the path.
        """
        return cls(freeze(_dictionary.from_frame(frame, Options(feature, levels, fill_down))))

    @classmethod
    def from_networkx(cls, g: DiGraph, root: Hashable) -> ConceptGraph:
        """Build from a DiGraph. Nodes without children are columns; attributes are metadata."""
        return cls(freeze(from_networkx(g, root)))

    def to_dict(self) -> dict[str, Any]:
        """Return the nested form that `from_dict` reads."""
        return to_nested(thaw(self._nodes)[self.root])

    def to_yaml(self, path: PathLike | None = None) -> str:
        """Return YAML text, and write it to ``path`` if one is given."""
        text = dump_yaml(self.to_dict())
        if path is not None:
            write_atomically(path, text.encode())
        return text

    def to_frame(self) -> pd.DataFrame:
        """Return the data dictionary that `from_frame` reads."""
        return _dictionary.to_frame(self._nodes)

    def with_metadata(self, metadata: Mapping[str, Mapping[str, str]]) -> ConceptGraph:
        """Return a copy with metadata added, given as ``{node: {"tag": "protected"}}``."""
        drafts = thaw(self._nodes)
        for key, values in metadata.items():
            drafts[self.node(key).path].metadata |= as_metadata(values, repr(key))
        return ConceptGraph(freeze(drafts[self.root]))

    @property
    def root(self) -> str:
        """The root's path."""
        return self._nodes[0].path

    @property
    def nodes(self) -> tuple[Node, ...]:
        """Every node, in depth-first order."""
        return self._nodes

    def node(self, key: str | int) -> Node:
        """Return the node with this path, or with this name if only one has it."""
        return self._nodes[self._position(key)]

    def features(self) -> list[str | int]:
        """Return the distinct columns, in depth-first order."""
        return self.descendant_features(self.root)

    def concepts(self) -> list[str]:
        """Return the concepts' paths in depth-first order, the root first."""
        return [node.path for node in self._nodes if node.column is None]

    def descendant_features(self, node: str | int) -> list[str | int]:
        """Return the distinct columns at or below a node."""
        start = self._position(node)
        below = self._nodes[start : self._ends[start]]
        return list(dict.fromkeys(leaf.column for leaf in below if leaf.column is not None))

    def _position(self, key: str | int) -> int:
        key = str(key)
        if key in self._positions:
            return self._positions[key]
        found = self._by_name.get(key, [])
        if len(found) == 1:
            return found[0]
        if found:
            paths = listed(self._nodes[position].path for position in found)
            raise UnknownNodeError(f"The name {key!r} is ambiguous. Use a path: {paths}.")
        options = self._positions if "/" in key else self._by_name
        raise UnknownNodeError(unknown("concept or column", key, options))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A ConceptGraph is immutable. Build a new one.")

    def _to_stored(self) -> State:
        return {"nodes": [tuple(vars(node).values()) for node in self._nodes]}

    def _from_stored(self, state: State) -> None:
        ConceptGraph.__init__(self, tuple(Node(*fields) for fields in state["nodes"]))

    def __copy__(self) -> ConceptGraph:
        return self

    def __deepcopy__(self, memo: dict) -> ConceptGraph:
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ConceptGraph) and self._nodes == other._nodes

    def __hash__(self) -> int:
        return hash(self._nodes)

    def __repr__(self) -> str:
        sizes = f"{len(self.concepts())} concepts, {len(self.features())} features"
        return f"ConceptGraph({self._nodes[0].name!r}: {sizes})"

    def _repr_html_(self) -> str:
        lines = str(self).splitlines()
        tag = "<details open>" if len(lines) <= _MOST_LINES_UNFOLDED else "<details>"
        tree = "\n".join(lines[:_MOST_LINES])
        if len(lines) > _MOST_LINES:
            tree += f"\n... and {len(lines) - _MOST_LINES} more"
        return (
            f"{tag}<summary>{html.escape(repr(self))}</summary>"
            f"<pre>{html.escape(tree)}</pre></details>"
        )

    def __str__(self) -> str:
        lines, indents = [self._nodes[0].name], {self.root: ""}
        for position, node in enumerate(self._nodes[1:], 1):
            parent = node.parent or ""
            last = self._ends[position] == self._ends[self._positions[parent]]
            lines.append(indents[parent] + ("└── " if last else "├── ") + node.name)
            indents[node.path] = indents[parent] + ("    " if last else "│   ")
        return "\n".join(lines)


class UnknownNodeError(KeyError, ValueError):
    """A failed look-up, which is also a bad argument to whatever asked for it."""

    def __str__(self) -> str:
        return str(self.args[0])


def position_of(graph: ConceptGraph, key: str | int) -> int:
    """Return the depth-first position of the node with this path or unique name."""
    return graph._position(key)  # noqa: SLF001, a class of this module


def with_unassigned(graph: ConceptGraph, columns: Sequence[str | int]) -> ConceptGraph:
    """Return a copy with these columns under the root's ``(unassigned)`` concept."""
    drafts = thaw(graph.nodes)
    root, holder = drafts[graph.root], drafts.get(f"{graph.root}/{UNASSIGNED}")
    if holder is None or holder.children is None:
        holder = Draft(UNASSIGNED, [])
        root.children = [*(root.children or []), holder]
    holder.children = [*(holder.children or []), *map(Draft, columns)]
    return ConceptGraph(freeze(root))


GraphLike = ConceptGraph | Mapping[str, Any] | PathLike


def as_graph(graph: GraphLike) -> ConceptGraph:
    if isinstance(graph, ConceptGraph):
        return graph
    if isinstance(graph, Mapping):
        return ConceptGraph.from_dict(graph)
    if isinstance(graph, str | os.PathLike):
        return ConceptGraph.from_file(graph)
    raise TypeError(
        f"graph must be a ConceptGraph, a dict or a file path; got {type(graph).__name__}."
    )
