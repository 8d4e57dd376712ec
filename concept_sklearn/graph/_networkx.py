"""Reading a tree from a networkx directed graph."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from ._node import Draft, as_metadata, as_name, check_size, single_root

if TYPE_CHECKING:
    from networkx import DiGraph


def from_networkx(g: DiGraph, root: Hashable) -> Draft:
    if not hasattr(g, "successors"):
        raise TypeError("from_networkx takes a DiGraph whose edges run from parent to child.")
    if root not in g:
        raise ValueError(f"The root {root!r} is not a node of the graph.")
    reached: list[Hashable] = []

    def visit(key: Hashable, depth: int) -> Draft:
        reached.append(key)
        check_size(depth, len(reached))
        attributes = dict(g.nodes[key])
        is_concept = attributes.pop("kind", None) == "concept"
        attributes |= attributes.pop("metadata", {})
        children = [visit(child, depth + 1) for child in g.successors(key)]
        name = as_name(key, "among the nodes")
        metadata = as_metadata(attributes, repr(key))
        return Draft(name, children if children or is_concept else None, metadata)

    draft = visit(root, 0)
    if lost := set(g) - set(reached):
        raise ValueError(
            f"{len(lost)} nodes, such as {min(map(str, lost))!r}, cannot be reached from {root!r}. "
            "Connect or remove them."
        )
    return single_root([draft])
