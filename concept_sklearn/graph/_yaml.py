"""YAML and JSON, read so that no name changes and no concept is lost.

YAML is built from the parser's events: nothing in a file can construct an object or run code.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from ._node import MAX_DEPTH, MAX_NODES, TOO_DEEP

_TAG = "tag:yaml.org,2002:"
_KNOWN_TAGS = {None, "!", *(_TAG + name for name in ("str", "int", "seq", "map"))}
_PASTED_SPACES = re.compile(r"(?:^|(?<=[:,\s-]))\xa0+")  # no-break spaces, from web pages
_MAX_EVENTS = 5 * MAX_NODES


def parse_yaml(text: str) -> Any:
    text = _PASTED_SPACES.sub(lambda spaces: " " * len(spaces[0]), text)
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        builder = _Builder(iter(yaml.parse(text, Loader=loader)))
        documents = [
            builder.value(next(builder.events), 0)
            for event in builder.events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        line = "" if mark is None else f" on line {mark.line + 1}"
        has_tab = mark is not None and "\t" in text.split("\n")[min(mark.line, text.count("\n"))]
        hint = "Indent with spaces, not tabs" if has_tab else "Check indents, and quote odd names"
        raise ValueError(f"This is not valid YAML{line}: {problem}. {hint}.") from None
    documents = [document for document in documents if document is not None]
    if len(documents) > 1:
        raise ValueError("The YAML holds several documents. Remove the '---' lines between them.")
    return documents[0] if documents else {}


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.size = 0

    def value(self, event: Any, nesting: int) -> Any:
        line, before = event.start_mark.line + 1, self.size
        if nesting > 2 * MAX_DEPTH + 4:  # a level may be a mapping and a list
            raise ValueError(TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise ValueError(
                    f"Line {line}: the alias *{event.anchor} is undefined or makes a cycle. "
                    "If it is a name or a glob, put it in quotes."
                )
            value, size = self.anchors[event.anchor]
            self.grow(size, line)
            return value
        if event.tag not in _KNOWN_TAGS:
            raise ValueError(f"Line {line}: the tag {event.tag} is not allowed. Remove it.")
        self.grow(1, line)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event, line)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, nesting + 1) for item in self.until(yaml.SequenceEndEvent)]
        else:
            value = self.mapping(nesting + 1)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - before
        return value

    def grow(self, size: int, line: int) -> None:
        self.size += size
        if self.size > _MAX_EVENTS:
            raise ValueError(
                f"Line {line}: with its aliases expanded, the graph is past the limit of "
                f"{MAX_NODES:,} nodes. Split it, or use globs."
            )

    def until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self.events), end):
            yield event

    def mapping(self, nesting: int) -> dict[Any, Any]:
        result: dict[Any, Any] = {}
        lines: dict[Any, int] = {}
        for event in self.until(yaml.MappingEndEvent):
            line = event.start_mark.line + 1
            key, value = self.value(event, nesting), self.value(next(self.events), nesting)
            if not isinstance(key, str | int):
                raise ValueError(f"Line {line}: a concept's name must be plain text.")
            merges = key == "<<" and not getattr(event, "style", None)
            if not merges:
                parts = [{key: value}]
            elif isinstance(value, list):
                parts = value
            else:
                parts = [value]
            for part in parts:
                if not isinstance(part, dict):
                    raise ValueError(f"Line {line}: '<<' merges mappings only. Quote it if a name.")
                for name, content in part.items():
                    if name in lines:
                        raise ValueError(
                            f"The key {name!r} is on line {lines[name]} and again on line {line}. "
                            "Merge the two entries, or rename one."
                        )
                    result[name], lines[name] = content, line
        return result


def _scalar(event: Any, line: int) -> str | int | None:
    if event.tag != _TAG + "int":
        return event.value if event.value or event.style else None
    if not re.fullmatch(r"-?[0-9]{1,18}", event.value):
        raise ValueError(f"Line {line}: {event.value!r} is not a column position. Remove '!!int'.")
    return int(event.value)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)
        return _TAG + "float" if tag == _TAG + "int" else tag  # so positions keep their !!int


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    return dumper.represent_scalar(_TAG + "str", text, style=None if text.isprintable() else '"')


_Dumper.add_representer(str, _represent_text)


def dump_yaml(tree: object) -> str:
    return yaml.dump(
        tree, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=96
    )


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_unique_keys, parse_float=str)
    except json.JSONDecodeError as error:
        raise ValueError(f"This is not valid JSON: {error}.") from None
    except RecursionError:
        raise ValueError(TOO_DEEP) from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise ValueError(
                f"The key {key!r} appears twice in one object. Merge the two, or rename one."
            )
        result[key] = value
    return result
