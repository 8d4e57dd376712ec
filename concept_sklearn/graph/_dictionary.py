"""The tabular form of a graph: a data dictionary with one row per column."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._support.messages import listed, loosely
from ._node import Draft, Node, as_name, check_size, single_root, split_path

_METADATA = ("tag", "description", "reason")
_META_PREFIX = "meta:"
_LEVEL = re.compile(r"(?:concept ?)?(?:level|lvl|l|concept|tier) ?(\d+)")
_NAMED_LEVEL = re.compile(r"((?:sub ?)*)(domain|theme|category|group|concept|level)")
_RANKS = ("domain", "theme", "category", "group", "concept", "level")


def normal_header(cell: object) -> str:
    return "" if is_blank(cell) else re.sub(r"[\s_-]+", " ", str(cell)).strip().casefold()


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (pd.api.types.is_scalar(cell) and bool(pd.isna(cell)))


@dataclass
class _Layout:
    feature: int
    path: int | None
    levels: list[int]
    metadata: dict[int, str]


def _layout(header: Sequence[Any], levels: Sequence[str] | None) -> _Layout:
    names = [normal_header(cell) for cell in header]

    def find(name: str) -> int:
        if names.count(name) != 1:
            problem = "more than one" if name in names else "no"
            raise ValueError(
                f"The data dictionary has {problem} {name!r} column. "
                f"Its columns are {listed(header, 12)}; rename one."
            )
        return names.index(name)

    feature, path = find("feature"), None
    if levels is not None:
        found = [find(normal_header(level)) for level in levels]
    elif "path" in names:
        path, found = find("path"), []
    else:
        found = _level_columns(names, feature)
    if path is None and not found:
        raise ValueError(
            f"The data dictionary names no concepts: its columns are {listed(header, 12)}. "
            "Add a 'path' column or columns 'level 1', 'level 2', ..., or pass levels=[...]."
        )
    metadata: dict[int, str] = {}
    for position, (cell, name) in enumerate(zip(header, names, strict=True)):
        if name and position not in (feature, path, *found):
            key = name if name in _METADATA else str(cell).strip()
            if str(cell).startswith(_META_PREFIX):
                key = str(cell).removeprefix(_META_PREFIX)
            if key in metadata.values():
                raise ValueError(f"The data dictionary has two {key!r} columns. Rename one.")
            metadata[position] = key
    return _Layout(feature, path, found, metadata)


def _level_columns(names: list[str], feature: int) -> list[int]:
    """Numbered levels; else level-like names; else what stands left, or else right, of feature."""
    numbered = [(int(m[1]), i) for i, name in enumerate(names) if (m := _LEVEL.fullmatch(name))]
    if numbered:
        if len(dict(numbered)) < len(numbered):
            raise ValueError("Two level columns of the data dictionary share a number. Rename one.")
        return [position for _, position in sorted(numbered)]
    others = [
        position
        for position, name in enumerate(names)
        if name and position != feature and name not in _METADATA and not name.startswith("unnamed")
    ]
    named = [
        (_RANKS.index(m[2]), m[1].count("sub"), position)
        for position in others
        if (m := _NAMED_LEVEL.fullmatch(names[position]))
    ]
    if len({rank for rank, _, _ in named}) == 1:
        return [position for _, _, position in sorted(named)]
    if named:
        return [position for _, _, position in named]
    return [position for position in others if position < feature] or others


def from_rows(
    header: Sequence[Any],
    rows: Iterable[tuple[str, Sequence[Any]]],
    levels: Sequence[str] | None,
    is_typed: bool = False,
) -> Draft:
    """Build a draft from rows of cells, each with a label such as ``"Line 7"`` for errors.

    Where people typed the cells, two spellings of one concept are refused as a likely slip.
    """
    layout = _layout(header, levels)
    tops: list[Draft] = []
    seen: dict[tuple[str, ...], tuple[Draft, str]] = {}
    spellings: dict[tuple[str, ...], tuple[str, str]] = {}
    above: list[str] = []
    for where, cells in rows:
        if all(is_blank(cell) for cell in cells):
            continue
        feature = cells[layout.feature]
        if isinstance(feature, float) and feature.is_integer():
            feature = int(feature)
        names = above = _concepts_of(cells, layout, above, where)
        names = [name.strip() for name in names] if is_typed else names
        siblings = tops
        steps = [Draft(name, []) for name in names]
        if not is_blank(feature):
            steps.append(Draft(as_name(feature, f"({where.lower()})")))
        check_size(len(steps) - 1, len(seen))
        key: tuple[str, ...] = ()
        for step in steps:
            key += (str(step.name),)
            if is_typed and step.children is not None and key not in seen:
                alike = (*key[:-1], loosely(key[-1]).rstrip("."))
                other, there = spellings.setdefault(alike, (key[-1], where))
                if other != key[-1]:
                    raise ValueError(
                        f"{where} has the concept {key[-1]!r} and {there.lower()} has {other!r}. "
                        "Spell them alike, or give them clearly different names."
                    )
            if key not in seen:
                seen[key] = step, where
                siblings.append(step)
            elif step.children is None or seen[key][0].children is None:
                raise ValueError(
                    f"{where}: {step.name!r} appears twice in {'/'.join(key[:-1])!r} "
                    f"(first on {seen[key][1].lower()}). Remove or rename one."
                )
            siblings = seen[key][0].children  # type: ignore[assignment]
        for position, name in layout.metadata.items():
            if not is_blank(cells[position]):
                seen[key][0].metadata[name] = str(cells[position])
    for draft, where in seen.values():
        if draft.children == []:
            raise ValueError(
                f"{where}: the concept {draft.name!r} has no feature. Add one, or remove the row."
            )
    return single_root(tops)


def _concepts_of(cells: Sequence[Any], layout: _Layout, above: list[str], where: str) -> list[str]:
    """A blank cell means "as above", except to the right of a filled one, where the path ends."""
    if layout.path is not None:
        cell = cells[layout.path]
        names = above if is_blank(cell) else split_path(str(cell))
        if any(is_blank(name) for name in names):
            raise ValueError(f"{where}: the path {cell!r} has a blank name. Remove the extra '/'.")
    else:
        values = [cells[position] for position in layout.levels]
        filled = [level for level, value in enumerate(values) if not is_blank(value)]
        if not filled:
            names = above
        elif filled[0] > len(above) or filled[-1] - filled[0] >= len(filled):
            raise ValueError(
                f"{where}: a level before {values[filled[-1]]!r} is blank and cannot be taken "
                "from the row above. Fill it in."
            )
        else:
            names = above[: filled[0]] + [_text(values[level]) for level in filled]
    if not names:
        raise ValueError(f"{where}: the row names no concept, and none is above it. Fill it in.")
    return names


def _text(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def from_frame(frame: pd.DataFrame, levels: Sequence[str] | None) -> Draft:
    if not hasattr(frame, "columns"):
        raise TypeError(f"from_frame takes a DataFrame; got {type(frame).__name__}.")
    columns = (
        [frame.iloc[:, j].tolist() for j in range(frame.shape[1])]
        if isinstance(frame, pd.DataFrame)
        else [frame[name].to_list() for name in frame.columns]
    )
    rows = ((f"Row {i}", cells) for i, cells in enumerate(zip(*columns, strict=True)))
    return from_rows(list(frame.columns), rows, levels)


def to_frame(nodes: tuple[Node, ...]) -> pd.DataFrame:
    rows = [
        {"path": node.path if node.column is None else node.parent, "feature": node.column}
        | {_metadata_header(key): value for key, value in node.metadata.items()}
        for node in nodes
        if node.column is not None or node.metadata
    ]
    return pd.DataFrame(rows, dtype=object)


def _metadata_header(key: str) -> str:
    """Prefix a key that would not be read back as itself."""
    name = normal_header(key)
    clashes = name in ("", "path", "feature") or (name in _METADATA and name != key)
    unsafe = clashes or key != key.strip() or key.startswith(_META_PREFIX)
    return _META_PREFIX + key if unsafe else key
