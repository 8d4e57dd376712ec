"""Telling what a mapping is: a nested tree, columns with their concepts, or no graph at all."""

from __future__ import annotations

from collections.abc import Mapping

from ._columns import are_types_or_units, is_blank
from ._dictionary import from_rows
from ._layout import Options
from ._nested import COLUMN, from_nested
from ._node import Draft

_RECORDS_ADVICE = "Put its columns and their concepts in a DataFrame, and use from_frame."


def from_mapping(content: object) -> Draft:
    if isinstance(content, Mapping) and _holds_only_text(content):
        return _from_column_concepts(content)
    try:
        return from_nested(content)
    except ValueError:
        # Asked only now, since a true tree may have a concept called "models" or "fields".
        kind = _other_kind(content)
        if kind is None:
            raise
        raise ValueError(f"This looks like {kind}, not a concept tree. {_RECORDS_ADVICE}") from None


def _holds_only_text(content: Mapping[object, object]) -> bool:
    values = [value for value in content.values() if not is_blank(value)]
    return bool(values) and all(isinstance(value, str) for value in values)


def _from_column_concepts(concepts: Mapping[object, object]) -> Draft:
    for column, concept in concepts.items():
        if is_blank(concept) or is_blank(column):
            raise ValueError(f"The entry {column!r} has a blank. Name a column and its concept.")
    distinct = set(map(str, concepts.values()))
    if are_types_or_units(distinct):
        raise ValueError(
            "This maps columns to types, and is not a concept tree. If those are the concepts, "
            "give each a list of columns, like {'Numeric': ['salary']}."
        )
    if len(distinct) == len(concepts):
        key, value = next(iter(concepts.items()))
        raise ValueError(
            f"No value repeats, so it is not clear whether {key!r} is a concept or a column, or "
            f"whether this is a concept tree at all. Give each concept a list of columns, like "
            f"{[value]!r} for {key!r}, or {[key]!r} for {value!r}."
        )
    rows = [(f"Entry {i}", entry) for i, entry in enumerate(concepts.items(), 1)]
    return from_rows(["feature", "path"], rows, Options(), is_typed=True)


def _other_kind(content: object) -> str | None:
    if _are_records(content):
        return "a list of records"
    if not isinstance(content, Mapping):
        return None
    if any(_are_records(content.get(key)) for key in ("models", "sources", "seeds", "snapshots")):
        return "a dbt schema"
    if any(isinstance(content.get(key), str) for key in ("$schema", "openapi", "swagger")) or (
        isinstance(content.get("type"), str) and "properties" in content
    ):
        return "a JSON schema"
    if any(_are_records(content.get(key)) for key in ("fields", "columns", "resources")):
        return "a table schema"
    if content and _are_records(list(content.values())):
        return "a set of records or settings"
    return None


def _are_records(items: object) -> bool:
    """Whether this is a list of mappings that have single values, as no concept does."""
    if not isinstance(items, list) or not items:
        return False
    return all(
        isinstance(item, Mapping)
        and any(isinstance(value, str) and key != COLUMN for key, value in item.items())
        for item in items
    )
