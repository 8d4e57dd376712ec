"""The immutable concept tree, and reading and writing its files."""

from ._graph import ConceptGraph, GraphLike, as_graph
from ._node import UNASSIGNED, Node, split_path

__all__ = ["UNASSIGNED", "ConceptGraph", "GraphLike", "Node", "as_graph", "split_path"]
