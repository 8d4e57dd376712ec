"""The immutable concept tree, and reading and writing its files."""

from ._graph import ConceptGraph, GraphLike, as_graph, position_of, with_unassigned
from ._node import UNASSIGNED, Node, split_path

__all__ = [
    "UNASSIGNED",
    "ConceptGraph",
    "GraphLike",
    "Node",
    "as_graph",
    "position_of",
    "split_path",
    "with_unassigned",
]
