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
    """A tree of concepts whose leaves are columns.

    It gives a report its terms: every table has a row per node. Build one with `from_dict`,
    `from_yaml`, `from_file`, `from_frame` or `from_networkx`.

    Each node has a path, which is the names from the root joined by ``/``. Names may repeat in
    different branches, and a bare name serves wherever only one node has it. A graph never
    changes, and two graphs with the same content are equal, so a search can try several.

    Examples
    --------
    >>> from concept_sklearn import ConceptGraph
    >>> graph = ConceptGraph.from_dict({"Risk": {"Income": ["salary", "debt"], "Age": ["age"]}})
    >>> print(graph)
    Risk
    ├── Income
    │   ├── salary
    │   └── debt
    └── Age
        └── age
    >>> graph.descendant_features("Income")
    ['salary', 'debt']
    >>> graph.node("debt").path
    'Risk/Income/debt'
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
        """Build a graph from nested mappings and lists.

        Parameters
        ----------
        tree : dict
            A mapping is a concept, and a list holds columns or further concepts. A single top-level
            key is the root, and several get a root named ``root``. It may also map each column to
            its concept's name or path, if some concept has two columns.

        Examples
        --------
        >>> from concept_sklearn import ConceptGraph
        >>> flat = {"salary": "Income", "savings": "Income", "late": "Bureau"}
        >>> ConceptGraph.from_dict(flat).to_dict()
        {'root': {'Income': ['salary', 'savings'], 'Bureau': ['late']}}
        """
        return cls(freeze(from_mapping(tree)))

    @classmethod
    def from_yaml(cls, source: PathLike) -> ConceptGraph:
        """Build a graph from YAML, in the form that `from_dict` takes.

        Parameters
        ----------
        source : str or path
            A file, or the YAML text itself. Every name is read as text, exactly as it is typed.

        Examples
        --------
        >>> from concept_sklearn import ConceptGraph
        >>> ConceptGraph.from_yaml("Survey: [no, 010]").features()
        ['no', '010']
        """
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
        """Read a graph from a file, by its suffix.

        Parameters
        ----------
        path : str or path
            A tree in YAML or JSON, or a data dictionary in CSV, TSV, xlsx, xls or ods. Spreadsheets
            need the ``excel`` extra.
        feature : str, optional
            The header of a dictionary's column of names, as in `from_frame`.
        levels : list of str, optional
            The headers of its levels, widest first, as in `from_frame`.
        fill_down : bool, default False
            Whether every blank level means "as above", as in `from_frame`.
        encoding : str, optional
            The encoding of a text file, such as ``"cp1252"``. By default it is detected.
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
        """Build a graph from a data dictionary, which has a row per column of X.

        Parameters
        ----------
        frame : DataFrame
            A column of names, with a ``path`` column or one column per level. Other columns
            become metadata. A row without a feature holds its concept's metadata.
        feature : str, optional
            The header of the column of names. By default it is the one called feature,
            variable, field, column or the like.
        levels : list of str, optional
            The level columns, widest first, or ``["path"]``. By default they are found from
            the header and the cells, and an unclear choice is an error.
        fill_down : bool, default False
            Whether every blank level means "as above", until a level to its left changes.
            By default, a blank to the right of a filled level ends the path.

        Examples
        --------
        >>> from concept_sklearn import ConceptGraph
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"Source": ["Bureau", None], "Code": ["late", "loans"]})
        >>> ConceptGraph.from_frame(frame, feature="Code", levels=["Source"]).to_dict()
        {'Bureau': ['late', 'loans']}
        """
        return cls(freeze(_dictionary.from_frame(frame, Options(feature, levels, fill_down))))

    @classmethod
    def from_networkx(cls, g: DiGraph, root: Hashable) -> ConceptGraph:
        """Build a graph from a networkx one.

        Parameters
        ----------
        g : networkx.DiGraph
            Edges run from parent to child. Nodes without children are columns, and a node's
            attributes become its metadata.
        root : node of g
            The top of the tree. Every node must be reachable from it.
        """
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
