"""Choosing a data dictionary's column of names and its levels, or saying what to pass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from .._support.messages import listed
from ._columns import (
    FEATURE_GROUP_HEADER,
    FEATURE_HEADER,
    METADATA,
    NAMED_LEVEL,
    NUMBERED_LEVEL,
    RANKS,
    Column,
    are_types_or_units,
    normal_header,
)
from ._rivals import check_rivals

META_PREFIX = "meta:"
_MOST_HEADERS_LISTED = 30
_MOST_SHARE_ASTRIDE = 0.5  # Some names may recur in several branches, but not most.


@dataclass(frozen=True)
class Options:
    """What the caller said about a data dictionary, as in `ConceptGraph.from_frame`."""

    feature: str | None = None
    levels: Sequence[str] | None = None
    fill_down: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.levels, str):
            raise ValueError(f"levels takes a list of headers. Pass levels={[self.levels]!r}.")

    @property
    def are_given(self) -> bool:
        return self.feature is not None or self.levels is not None or self.fill_down


@dataclass
class Layout:
    """The positions of a data dictionary's columns, by their use."""

    feature: int
    path: int | None
    levels: list[int]
    metadata: dict[int, str]


class _UnclearError(Exception):
    """Why the layout cannot be told. `find_layout` adds the headers and the options to try."""


def find_layout(
    header: Sequence[object], rows: Sequence[Sequence[object]], options: Options
) -> Layout:
    columns = [Column(position, cell, rows) for position, cell in enumerate(header)]
    feature = None
    try:
        feature = _feature_column(columns, options.feature)
        others = [column for column in columns if column is not feature]
        if options.levels is not None:
            levels = [_find(columns, level) for level in options.levels]
        elif any(column.name == "path" for column in others):
            levels = [_find(others, "path")]
        else:
            levels = _level_columns(others, feature, options.fill_down)
        if not levels:
            raise _UnclearError("names no concepts")
    except _UnclearError as problem:
        headers = listed((column.header for column in columns if column.name), _MOST_HEADERS_LISTED)
        raise ValueError(
            f"The data dictionary {problem}. Its columns are {headers}. {_advice(columns, feature)}"
        ) from None
    rest = [column for column in others if column not in levels]
    if options.levels is None:
        check_rivals(levels, rest, feature)
    positions = [level.position for level in levels]
    if [level.name for level in levels] == ["path"]:
        return Layout(feature.position, positions[0], [], _metadata_keys(rest))
    return Layout(feature.position, None, positions, _metadata_keys(rest))


def _find(columns: list[Column], header: object) -> Column:
    name = normal_header(header)
    found = [column for column in columns if column.name == name]
    if not found:
        raise _UnclearError(f"has no {header!r} column")
    if len(found) > 1:
        raise ValueError(f"The data dictionary has more than one {name!r} column. Rename one.")
    return found[0]


def _feature_column(columns: list[Column], header: str | None) -> Column:
    if header is not None:
        return _find(columns, header)
    if any(column.name == "feature" for column in columns):
        return _find(columns, "feature")
    found = [column for column in columns if FEATURE_HEADER.fullmatch(column.name)]
    if not found:
        raise _UnclearError("has no 'feature' column, nor one called variable, field or column")
    if len(found) > 1:
        raise _UnclearError(f"may keep its names in any of {listed(c.header for c in found)}")
    return found[0]


def _metadata_keys(columns: list[Column]) -> dict[int, str]:
    keys: dict[int, str] = {}
    for column in columns:
        if not column.name:
            continue
        header = str(column.header)
        key = METADATA.get(column.name, header.strip())
        if header.startswith(META_PREFIX):
            key = header.removeprefix(META_PREFIX)
        if key in keys.values():
            raise ValueError(f"The data dictionary has two {key!r} columns. Rename one.")
        keys[column.position] = key
    return keys


def _level_columns(others: list[Column], feature: Column, fill_down: bool) -> list[Column]:
    """Numbered levels; else those called by a word for a level; else those beside the names."""
    numbered = [
        (int(m[1]), column) for column in others if (m := NUMBERED_LEVEL.fullmatch(column.name))
    ]
    if numbered:
        by_number = dict(numbered)
        if len(by_number) < len(numbered):
            raise ValueError("Two level columns of the data dictionary share a number. Rename one.")
        return [by_number[number] for number in sorted(by_number)]
    if any(NAMED_LEVEL.fullmatch(column.name) for column in others):
        return _named_levels(others)
    levels = _levels_by_place(others, feature)
    for wide, level in pairwise(levels):
        ends_a_path = any(a and not b for a, b in zip(wide.cells, level.cells, strict=True))
        if level.marks_section_starts and ends_a_path and not fill_down:
            raise _UnclearError(f"has blanks in {level.header!r}, which may mean 'as above'")
    return levels


def _rank(level: Column) -> tuple[int, int]:
    """Return the place of a level's word among the `RANKS`, and its number of "sub"s."""
    return RANKS.index(NAMED_LEVEL.sub(r"\2", level.name)), level.name.count("sub")


def _named_levels(others: list[Column]) -> list[Column]:
    levels = [column for column in others if NAMED_LEVEL.fullmatch(column.name)]
    for level in levels:
        has_rival = any(other is not level and not other.is_descriptive for other in others)
        if has_rival and are_types_or_units(level.counts):
            raise _UnclearError(f"seems to have types, not concepts, in {level.header!r}")
    by_rank = sorted(levels, key=_rank)
    if len({_rank(level)[0] for level in levels}) == 1:
        return by_rank  # "group" and "subgroup" state their order
    # A narrow level left of a wide one goes below it, if the headers and the cells both say so.
    is_complete = all(all(level.cells) for level in levels)
    if is_complete and len(by_rank[0].counts) < len(levels[0].counts):
        if all(narrow.share_astride(wide) == 0 for wide, narrow in pairwise(by_rank)):
            return by_rank
    elif by_rank[0].name == "domain" and by_rank[0] is not levels[0] and by_rank[0].counts:
        raise _UnclearError(f"has {levels[0].header!r} left of {by_rank[0].header!r}")
    for wide, narrow in pairwise(levels):
        is_sublevel = _rank(wide)[0] == _rank(narrow)[0] and _rank(wide) < _rank(narrow)
        if not is_sublevel and (wide.name, narrow.name) != ("domain", "concept"):
            _check_nesting(wide, narrow)
    return levels


def _levels_by_place(others: list[Column], feature: Column) -> list[Column]:
    """Take what stands left of the names, or else right of them, if nothing speaks against it."""
    possible = [column for column in others if not column.is_descriptive]
    left = [column for column in possible if column.position < feature.position]
    levels = left or possible
    for column in possible:
        if column not in levels and FEATURE_GROUP_HEADER.fullmatch(column.name):
            raise _UnclearError(f"may keep its concepts in {left[0].header!r} or {column.header!r}")
    has_globs = any("*" in name or "?" in name for name in feature.counts)
    for level in levels:
        if level.has_ambiguous_header:
            is_doubtful = not _is_meant_as_level(level, levels, possible, is_left=bool(left))
        elif level.is_numeric:
            may_count = level is levels[0] or not left
            is_doubtful = may_count and not all(other.is_numeric for other in levels)
        else:
            is_doubtful = are_types_or_units(level.counts)
        if is_doubtful or (level.groups_nothing and not has_globs):
            raise _UnclearError(f"has a column {level.header!r} that may or may not be a level")
    for wide, narrow in pairwise(levels):
        _check_nesting(wide, narrow)
    return levels


def _is_meant_as_level(
    level: Column, levels: list[Column], possible: list[Column], is_left: bool
) -> bool:
    """Whether a column with a header like "Type" or "Owner" holds concepts here."""
    is_top = level is levels[0]
    if is_left:
        return not is_top or all(column.has_ambiguous_header for column in possible)
    if any(are_types_or_units([value]) for value in level.counts) or level.is_numeric:
        return False
    if len(possible) == 1:
        return level.name.endswith(("type", "kind", "owner"))
    is_finer = len(level.counts) > len(levels[0].counts)
    return level.name.endswith(("type", "kind")) and is_finer


def _check_nesting(wide: Column, narrow: Column) -> None:
    share = narrow.share_astride(wide)
    # Blanks end a path, so a level that has some may rightly hold fewer values than its parent.
    is_no_narrower = len(narrow.counts) <= len(wide.counts) and all(narrow.cells)
    if share > _MOST_SHARE_ASTRIDE or (share > 0 and is_no_narrower):
        raise _UnclearError(
            f"has levels that do not nest: values of {narrow.header!r} recur under several "
            f"of {wide.header!r}"
        )


def _advice(columns: list[Column], feature: Column | None) -> str:
    """Spell out the likeliest options. They are only ever offered, never applied."""
    feature = feature or _likeliest_feature(columns)
    if feature is None:
        return "None seems to hold names of columns. Check that it is not the data itself."
    others = [column for column in columns if column is not feature]
    options = f"feature={feature.header!r}"
    if any(column.name == "path" or NUMBERED_LEVEL.fullmatch(column.name) for column in others):
        return f"Try {options}."
    levels = _likeliest_levels(others)
    if not levels:
        return (
            "None seems to group the rows. Add a 'concept' or 'path' column, or pass "
            f"{options}, levels=[...] with the headers of the levels, widest first."
        )
    options += f", levels={[level.header for level in levels]!r}"
    if any(level.marks_section_starts for level in levels):
        options += ", fill_down=True"
    return f"Try {options}."


def _likeliest_feature(columns: list[Column]) -> Column | None:
    def likelihood(column: Column) -> tuple[bool, int]:
        n_identifiers = sum(" " not in value for value in column.counts)
        return bool(FEATURE_HEADER.fullmatch(column.name)), n_identifiers

    texts = [
        column for column in columns if column.name and column.counts and not column.is_numeric
    ]
    return max(texts, key=likelihood, default=None)


def _likeliest_levels(others: list[Column]) -> list[Column]:
    """Return a chain of columns that nest, widest first."""
    possible = [
        column
        for column in others
        if not (column.is_descriptive or column.groups_nothing or are_types_or_units(column.counts))
    ]
    likely = [
        column
        for column in possible
        if len(column.counts) > 1 and not (column.has_ambiguous_header or column.is_numeric)
    ]

    def narrowness(column: Column) -> tuple[bool, bool, int, bool]:
        is_unnamed = not FEATURE_GROUP_HEADER.fullmatch(column.name)
        return not column.cells[0], column.marks_section_starts, len(column.counts), is_unnamed

    chain: list[Column] = []
    for column in sorted(likely or possible, key=narrowness):
        if not chain or column.marks_section_starts or _subdivides(column, chain[-1]):
            chain.append(column)
    return chain


def _subdivides(narrow: Column, wide: Column) -> bool:
    is_narrower = all(narrow.cells) and len(narrow.counts) > len(wide.counts)
    return is_narrower and narrow.share_astride(wide) < _MOST_SHARE_ASTRIDE
