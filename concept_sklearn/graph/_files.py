"""Choosing the reader for a graph file."""

from __future__ import annotations

from pathlib import Path

from .._support.files import PathLike
from ._layout import Options
from ._mappings import from_mapping
from ._node import Node, freeze
from ._sheets import from_delimited, from_workbook
from ._text import decode, read_bytes
from ._yaml import parse_json, parse_yaml

SUFFIXES = (".yaml", ".yml", ".json", ".csv", ".tsv", ".xlsx")


def read_file(path: PathLike, options: Options, suffix: str | None = None) -> tuple[Node, ...]:
    file = Path(path).expanduser()
    suffix = suffix or file.suffix.lower()
    try:
        content = read_bytes(file)
        if suffix not in SUFFIXES:
            raise ValueError(f"Unknown kind of graph file. Save it as {', '.join(SUFFIXES)}.")
        if suffix == ".xlsx":
            return freeze(from_workbook(content, options))
        if suffix in (".csv", ".tsv"):
            return freeze(from_delimited(decode(content), options))
        if options.are_given:
            raise ValueError("feature, levels and fill_down apply to tables only. Leave them out.")
        parse = parse_json if suffix == ".json" else parse_yaml
        return freeze(from_mapping(parse(decode(content))))
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None
