"""The tabular form of a graph: a data dictionary with one row per column."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from .._support.messages import loosely
from ._columns import METADATA, is_blank, normal_header
from ._layout import META_PREFIX, Layout, Options, find_layout
from ._node import Draft, Node, as_name, check_size, single_root, split_path


def from_rows(
    header: Sequence[Any],
    rows: Iterable[tuple[str, Sequence[Any]]],
    options: Options,
    is_typed: bool = False,
) -> Draft:
    """Build a draft from rows of cells, each with a label such as ``"Line 7"`` for errors.

    Where people typed the cells, two spellings of one concept are refused as a likely slip.
    """
    rows = [(where, cells) for where, cells in rows if not all(map(is_blank, cells))]
    layout = find_layout(header, [cells for _, cells in rows], options)
    tops: list[Draft] = []
    seen: dict[tuple[str, ...], tuple[Draft, str]] = {}
    spellings: dict[tuple[str, ...], tuple[str, str]] = {}
    above: list[str] = []
    for where, cells in rows:
        feature = cells[layout.feature]
        if isinstance(feature, float) and feature.is_integer():
            feature = int(feature)
        names = above = _concepts_of(cells, layout, above, where, options.fill_down)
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


def _concepts_of(
    cells: Sequence[Any], layout: Layout, above: list[str], where: str, fill_down: bool
) -> list[str]:
    """A blank cell means "as above", except to the right of a filled one, where the path ends."""
    if layout.path is not None:
        cell = cells[layout.path]
        names = above if is_blank(cell) else split_path(str(cell))
        if any(is_blank(name) for name in names):
            raise ValueError(f"{where}: the path {cell!r} has a blank name. Remove the extra '/'.")
    else:
        values = [cells[position] for position in layout.levels]
        if fill_down:
            values = _filled_down(values, above)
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


def _filled_down(values: list[object], above: list[str]) -> list[object]:
    """Take each blank level from the row above, up to the first level that changes."""
    values = list(values)
    for level, name in enumerate(above):
        if is_blank(values[level]):
            values[level] = name
        elif _text(values[level]) != name:
            break
    return values


def _text(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def from_frame(frame: pd.DataFrame, options: Options) -> Draft:
    if not hasattr(frame, "columns"):
        raise TypeError(f"from_frame takes a DataFrame; got {type(frame).__name__}.")
    columns = (
        [frame.iloc[:, j].tolist() for j in range(frame.shape[1])]
        if isinstance(frame, pd.DataFrame)
        else [frame[name].to_list() for name in frame.columns]
    )
    rows = ((f"Row {i}", cells) for i, cells in enumerate(zip(*columns, strict=True)))
    return from_rows(list(frame.columns), rows, options)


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
    clashes = name in ("", "path", "feature") or METADATA.get(name, key) != key
    unsafe = clashes or key != key.strip() or key.startswith(META_PREFIX)
    return META_PREFIX + key if unsafe else key
