"""Choosing the reader for a graph file."""

from __future__ import annotations

import re
from pathlib import Path

from .._support.files import PathLike
from ._layout import Options
from ._mappings import from_mapping
from ._node import Node, freeze
from ._sheets import from_delimited
from ._text import decode, read_bytes
from ._workbooks import from_xls_or_ods, from_xlsx
from ._yaml import parse_json, parse_yaml

SUFFIXES = (".yaml", ".yml", ".json", ".csv", ".tsv", ".xlsx", ".xls", ".ods")
_FENCE = re.compile(r"^```\w*[ \t]*(?=\r?$)", re.MULTILINE)  # left by copying from Markdown


def read_file(
    path: PathLike, options: Options, suffix: str | None = None, encoding: str | None = None
) -> tuple[Node, ...]:
    file = Path(path).expanduser()
    suffix = suffix or file.suffix.lower()
    try:
        content = read_bytes(file)
        if suffix not in SUFFIXES:
            raise ValueError(f"Unknown kind of graph file. Save it as {', '.join(SUFFIXES)}.")
        if suffix == ".xlsx":
            return freeze(from_xlsx(content, options))
        if suffix in (".xls", ".ods"):
            return freeze(from_xls_or_ods(content, options))
        text = _FENCE.sub("", decode(content, encoding))
        if suffix in (".csv", ".tsv"):
            return freeze(from_delimited(text, options))
        if options.are_given:
            raise ValueError("feature, levels and fill_down apply to tables only. Leave them out.")
        parse = parse_json if suffix == ".json" else parse_yaml
        return freeze(from_mapping(parse(text)))
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None
