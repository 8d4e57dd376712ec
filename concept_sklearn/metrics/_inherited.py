"""Metadata that holds for everything below the node that states it."""

from __future__ import annotations

from ..graph import ConceptGraph


def inherited(graph: ConceptGraph, key: str) -> list[str]:
    """Return each node's value, else its nearest ancestor's, else the empty string."""
    values: dict[str | None, str] = {}
    for node in graph.nodes:  # a parent comes before its children
        values[node.path] = node.metadata.get(key, values.get(node.parent, ""))
    return list(values.values())
