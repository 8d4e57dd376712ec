"""Choosing the reader for a graph file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from .._support.files import PathLike
from ._nested import from_nested
from ._node import Node, freeze
from ._text import decode, read_bytes
from ._yaml import parse_json, parse_yaml

SUFFIXES = (".yaml", ".yml", ".json")


def read_file(
    path: PathLike, levels: Sequence[str] | None = None, suffix: str | None = None
) -> tuple[Node, ...]:
    file = Path(path).expanduser()
    suffix = suffix or file.suffix.lower()
    try:
        content = read_bytes(file)
        if suffix not in SUFFIXES:
            raise ValueError(f"Unknown kind of graph file. Save it as {', '.join(SUFFIXES)}.")
        parse = parse_json if suffix == ".json" else parse_yaml
        return freeze(from_nested(parse(decode(content))))
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None
