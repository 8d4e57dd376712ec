"""Asking which columns hold the concepts, where a known header would override others."""

from __future__ import annotations

import re

from .._support.messages import loosely
from ._columns import FEATURE_GROUP_HEADER, NAMED_LEVEL, NUMBERED_LEVEL, Column, are_types_or_units
from ._node import split_path

_FILE_OR_ADDRESS = re.compile(r"\.[a-z]\w{1,6}$|://")


def check_rivals(levels: list[Column], rest: list[Column], feature: Column) -> None:
    """Raise if a column that was passed over may hold concepts, and would give another tree."""
    if not all(map(_has_level_header, levels)) or _is_written_by_to_frame(levels, rest, feature):
        return
    rivals = [
        column
        for column in rest
        if _may_hold_concepts(column, levels, feature) and not _repeats_levels(column, levels)
    ]
    if rivals:
        taken = [level.header for level in levels]
        passed_over = [rival.header for rival in rivals]
        raise ValueError(
            f"The data dictionary may keep its concepts in {taken} or in {passed_over}, and the "
            f"trees differ. Pass levels={taken} or levels={passed_over} to from_file or "
            "from_frame, or list the levels that you mean, widest first."
        )


def _has_level_header(column: Column) -> bool:
    patterns = NUMBERED_LEVEL, NAMED_LEVEL, FEATURE_GROUP_HEADER
    return column.name == "path" or any(pattern.fullmatch(column.name) for pattern in patterns)


def _is_written_by_to_frame(levels: list[Column], rest: list[Column], feature: Column) -> bool:
    """Whether it starts with exactly "path" and "feature", and all paths have one root.

    The other columns are then metadata, whatever their keys.
    """
    path = levels[0]
    if (path.header, feature.header) != ("path", "feature") or feature.position < path.position:
        return False
    # A saved index comes before them, and has no header.
    is_first = all(c.position > feature.position or c.is_descriptive for c in rest)
    return is_first and len({split_path(cell)[0] for cell in path.counts}) == 1


def _may_hold_concepts(column: Column, levels: list[Column], feature: Column) -> bool:
    if not column.counts or column.is_numeric or are_types_or_units(column.counts):
        return False
    if _has_level_header(column):
        return True
    if column.is_descriptive or column.has_ambiguous_header:
        return False
    if column.groups_nothing or len(column.counts) == 1:
        return False
    # "Concept" and "Level 1" say what they hold. "Path" or "Category" may mean something else.
    if any("concept" in level.name or NUMBERED_LEVEL.fullmatch(level.name) for level in levels):
        return False
    if levels[0].name == "path" and any(map(_FILE_OR_ADDRESS.search, levels[0].counts)):
        return True
    return column.position < max(feature.position, levels[0].position)


def _repeats_levels(column: Column, levels: list[Column]) -> bool:
    """Whether each of its cells only names a concept that the levels give that row too."""
    for cell, *names in zip(column.cells, *(level.cells for level in levels), strict=True):
        if levels[0].name == "path":
            names += split_path(names[0])
        if cell and any(names) and loosely(cell) not in map(loosely, names):
            return False
    return True
