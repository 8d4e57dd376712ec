"""Reading the changes that a user knows of, and accepts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ..._support.messages import unknown
from ...graph import ConceptGraph
from ..findings import RULES

_Waiver = str | tuple[str, str]
Waivers = _Waiver | Iterable[_Waiver] | Mapping[_Waiver, str]
"""Codes, or pairs of a code and a path. As the keys of a dict, each has its reason."""

_EXAMPLE = "waive={('unseen_values', 'Weather'): 'the reason'}"


def read_waivers(given: Waivers | None, graph: ConceptGraph) -> list[dict[str, str | None]]:
    """Return the ``code``, ``path`` and ``reason`` of each. Without a path, it holds anywhere."""
    if given is None:
        return []
    codes = [code for code, rule in RULES.items() if rule.night]
    if isinstance(given, str) or (_is_pair(given) and tuple(given)[1] not in codes):
        given = [given]  # type: ignore[list-item]
    reasons = given.items() if isinstance(given, Mapping) else [(key, "") for key in given]
    waivers = []
    for key, reason in reasons:
        if not (isinstance(key, str) or _is_pair(key)) or not isinstance(reason, str):
            raise TypeError(f"A waiver is a code, or a code and a path, as in {_EXAMPLE}.")
        code, path = (key, None) if isinstance(key, str) else (key[0], graph.node(key[1]).path)
        if code not in codes:
            raise ValueError(unknown("code of a check", code, codes))
        # Read as a reason, the path would waive the code in every other concept too.
        if path is None and any(reason in (node.path, node.name) for node in graph.nodes):
            raise ValueError(f"The reason {reason!r} is a node. Put it in the key: {_EXAMPLE}.")
        waivers.append({"code": code, "path": path, "reason": reason})
    return waivers


def _is_pair(key: object) -> bool:
    is_two = isinstance(key, tuple | list) and len(key) == 2
    return is_two and all(isinstance(part, str) for part in key)  # type: ignore[attr-defined]
