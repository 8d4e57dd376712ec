"""Choosing the reader for a graph file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from .._support.files import PathLike
from ._nested import from_nested
from ._node import Node, freeze
from ._sheets import from_delimited, from_workbook
from ._text import decode, read_bytes
from ._yaml import parse_json, parse_yaml

SUFFIXES = (".yaml", ".yml", ".json", ".csv", ".tsv", ".xlsx")


def read_file(
    path: PathLike, levels: Sequence[str] | None = None, suffix: str | None = None
) -> tuple[Node, ...]:
    file = Path(path).expanduser()
    suffix = suffix or file.suffix.lower()
    try:
        content = read_bytes(file)
        if suffix not in SUFFIXES:
            raise ValueError(f"Unknown kind of graph file. Save it as {', '.join(SUFFIXES)}.")
        if suffix == ".xlsx":
            return freeze(from_workbook(content, levels))
        if suffix in (".csv", ".tsv"):
            return freeze(from_delimited(decode(content), levels))
        if levels is not None:
            raise ValueError("levels applies to data dictionaries only. Leave it out.")
        parse = parse_json if suffix == ".json" else parse_yaml
        return freeze(from_nested(parse(decode(content))))
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None
