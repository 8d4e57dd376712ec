"""The nodes that a graph marks as protected."""

from __future__ import annotations

from ..graph import ConceptGraph


def protected_nodes(graph: ConceptGraph) -> list[str]:
    """Return the paths of the nodes that have ``protected`` among their own tags."""
    paths = []
    for node in graph.nodes:
        tags = node.metadata.get("tag", "").casefold().replace(";", ",").split(",")
        if "protected" in map(str.strip, tags):
            paths.append(node.path)
    return paths
