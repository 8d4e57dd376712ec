"""Reading what a graph's metadata says of its nodes."""

from __future__ import annotations

from ..graph import ConceptGraph


def inherited(graph: ConceptGraph, key: str) -> list[str]:
    """Return each node's value, else its nearest ancestor's, else the empty string."""
    values: dict[str | None, str] = {}
    for node in graph.nodes:  # a parent comes before its children
        values[node.path] = node.metadata.get(key, values.get(node.parent, ""))
    return list(values.values())


def protected_nodes(graph: ConceptGraph) -> list[str]:
    """Return the paths of the nodes that have ``protected`` among their own tags."""
    paths = []
    for node in graph.nodes:
        tags = node.metadata.get("tag", "").casefold().replace(";", ",").split(",")
        if "protected" in map(str.strip, tags):
            paths.append(node.path)
    return paths
