"""Nodes and their paths, and the rules that make a draft a valid tree."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral

UNASSIGNED = "(unassigned)"
MAX_DEPTH = 100
MAX_NODES = 200_000
MAX_TEXT = 50_000_000
"""Characters in all paths and metadata together."""
TOO_DEEP = f"The graph is more than {MAX_DEPTH} levels deep, or contains itself. Flatten it."


def escape(name: str) -> str:
    return name.replace("\\", "\\\\").replace("/", "\\/")


def split_path(path: str) -> list[str]:
    """Return the names that make up a path."""
    names = [""]
    for token in re.findall(r"\\[\\/]|[^\\/]+|.", path, flags=re.DOTALL):
        if token == "/":
            names.append("")
        else:
            names[-1] += token[1] if token in ("\\\\", "\\/") else token
    return names


@dataclass(frozen=True)
class Node:
    """One concept or column of a graph.

    Attributes
    ----------
    path : str
        The names from the root, joined by ``/``.
    name : str
        The bare name.
    depth : int
        0 for the root.
    parent : str or None
        The parent's path.
    column : str, int or None
        The column name, glob or position of a leaf. None for a concept.
    """

    path: str
    name: str
    depth: int
    parent: str | None
    column: str | int | None
    _metadata: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def kind(self) -> str:
        """``"concept"`` or ``"feature"``."""
        return "concept" if self.column is None else "feature"

    @property
    def metadata(self) -> dict[str, str]:
        """A copy of the node's metadata, such as ``tag``, ``description`` and ``reason``."""
        return dict(self._metadata)


@dataclass
class Draft:
    """A node under construction. A leaf has no list of children."""

    name: str | int
    children: list[Draft] | None = None
    metadata: dict[str, str] = field(default_factory=dict)


def as_name(value: object, where: str) -> str | int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if not isinstance(value, str):
        raise ValueError(
            f"{value!r} {where} is not a name. Use text, or an integer for a column position."
        )
    if not value.strip():
        raise ValueError(f"There is a blank name {where}. Name it or remove it.")
    return str(value)


def as_metadata(value: object, where: str) -> dict[str, str]:
    """Return metadata as text. Blank values are left out."""
    if not isinstance(value, Mapping) or any(
        isinstance(item, Mapping | list | tuple | set) for item in value.values()
    ):
        raise ValueError(
            f"The metadata of {where} must map names to single values, like {{'tag': 'vendor'}}."
        )
    return {str(key): str(item) for key, item in value.items() if item is not None and item != ""}


def check_size(depth: int, n_nodes: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    if n_nodes > MAX_NODES:
        raise ValueError(f"The graph has more than {MAX_NODES:,} nodes. Split it, or use globs.")


def single_root(tops: list[Draft]) -> Draft:
    """One top-level concept is the root. Anything else goes under a root named ``root``."""
    if not tops:
        raise ValueError("The graph is empty. Give it a concept, like {'Income': ['salary']}.")
    return tops[0] if len(tops) == 1 and tops[0].children is not None else Draft("root", tops)


def freeze(root: Draft) -> tuple[Node, ...]:
    """Validate a draft and return its nodes in depth-first order."""
    nodes: dict[str, Node] = {}
    stack: list[tuple[Draft, str | None, int]] = [(root, None, 0)]
    n_characters = 0
    while stack:
        draft, parent, depth = stack.pop()
        check_size(depth, len(nodes) + 1)
        name = str(draft.name)
        path = escape(name) if parent is None else f"{parent}/{escape(name)}"
        n_characters += len(path) + sum(len(k) + len(v) for k, v in draft.metadata.items())
        if n_characters > MAX_TEXT:
            raise ValueError(
                f"The graph's paths and metadata exceed {MAX_TEXT:,} characters. Shorten them."
            )
        if path in nodes:
            raise ValueError(f"{name!r} appears twice in {parent!r}. Remove or rename one.")
        if draft.children == []:
            raise ValueError(f"The concept {path!r} is empty. List its columns, or remove it.")
        column = draft.name if draft.children is None else None
        nodes[path] = Node(path, name, depth, parent, column, tuple(sorted(draft.metadata.items())))
        stack.extend((child, path, depth + 1) for child in reversed(draft.children or []))
    return tuple(nodes.values())


def thaw(nodes: tuple[Node, ...]) -> dict[str, Draft]:
    """Return a fresh draft of every node by path, the root first."""
    drafts: dict[str, Draft] = {}
    for node in nodes:
        draft = Draft(node.name, []) if node.column is None else Draft(node.column)
        draft.metadata = node.metadata
        drafts[node.path] = draft
        if node.parent is not None:
            siblings = drafts[node.parent].children
            assert siblings is not None
            siblings.append(draft)
    return drafts
