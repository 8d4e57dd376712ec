"""The nested form of a graph: mappings are concepts and lists hold columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ._node import Draft, as_metadata, as_name, check_size, single_root

META, COLUMN = "_meta", "_column"


def from_nested(tree: object) -> Draft:
    if not isinstance(tree, Mapping):
        raise ValueError(
            "A graph must be a mapping of concepts to columns, like {'Income': ['salary']}; "
            f"got {type(tree).__name__}."
        )
    top = Draft("the top level", [])
    _Reader().fill(top, tree, depth=-1)
    root = single_root(top.children or [])
    root.metadata = top.metadata | root.metadata
    return root


class _Reader:
    """Counts nodes as it goes, since shared references can make a small input a huge tree."""

    def __init__(self) -> None:
        self.n_nodes = 0

    def fill(self, concept: Draft, content: object, depth: int) -> None:
        where = f"in {concept.name!r}"
        for item in _items(content, concept):
            if not isinstance(item, Mapping):
                self.add(concept, Draft(as_name(_flat(item, where), where)), depth)
            elif COLUMN in item:
                if set(item) - {COLUMN, META}:
                    raise ValueError(f"An entry {where} has keys besides {COLUMN!r} and {META!r}.")
                name = as_name(_flat(item[COLUMN], where), where)
                self.add(concept, Draft(name, None, as_metadata(item.get(META, {}), where)), depth)
            elif not item:
                check_size(depth, self.count())
            else:
                for key, value in item.items():
                    if key == META:
                        check_size(depth, self.count())
                        concept.metadata |= as_metadata(value, repr(concept.name))
                        continue
                    child = Draft(_unescape(str(as_name(key, where))), [])
                    self.add(concept, child, depth)
                    self.fill(child, value, depth + 1)

    def count(self) -> int:
        self.n_nodes += 1
        return self.n_nodes

    def add(self, concept: Draft, child: Draft, depth: int) -> None:
        check_size(depth + 1, self.count())
        assert concept.children is not None
        concept.children.append(child)


def _items(content: Any, concept: Draft) -> Iterable[Any]:
    if content is None:
        return []
    if isinstance(content, Mapping):
        return [content]
    if isinstance(content, list | tuple | range):
        return content
    if getattr(content, "ndim", None) == 1:  # an array, or a slice of DataFrame.columns
        return content.tolist()
    example = f"[{content!r}]" if isinstance(content, str | int) else "['salary', 'debt']"
    raise ValueError(
        f"The concept {concept.name!r} holds a {type(content).__name__}. "
        f"Give it a list of columns, like {example}, or a mapping of sub-concepts. "
        "A schema or a file of settings is not a concept tree."
    )


def _flat(item: object, where: str) -> Any:
    if isinstance(item, Mapping | list | tuple):
        raise ValueError(f"There is a nested list {where}. Flatten it, or give it a concept name.")
    return item


def _is_reserved(name: str) -> bool:
    return name.lstrip("\\") in (META, COLUMN)


def _unescape(key: str) -> str:
    return key[1:] if _is_reserved(key) else key


def to_nested(draft: Draft) -> Any:
    if draft.children is None:
        return {COLUMN: draft.name, META: draft.metadata} if draft.metadata else draft.name
    items = [{META: draft.metadata}] if draft.metadata else []
    items += [to_nested(child) for child in draft.children]
    key = f"\\{draft.name}" if _is_reserved(str(draft.name)) else draft.name
    if any(child.children is None for child in draft.children):
        return {key: items}
    return {key: {name: value for item in items for name, value in item.items()}}
