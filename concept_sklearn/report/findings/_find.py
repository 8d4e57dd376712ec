"""Running the rules, and ranking what they find."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from ..._support.messages import unknown
from ..._support.numbers import check_between
from .. import drift, skill, values
from ..contents import Contents, scope_note
from ..rules import Facts, Finding, Limit, Rule, in_a_sentence
from . import (
    _calibration_rules,
    _drop_rules,
    _group_rules,
    _protected_rules,
    _score_rules,
    _tree_rules,
)

_MODULES = [
    _drop_rules,
    _calibration_rules,
    _score_rules,
    values,
    skill,
    _protected_rules,
    drift,
    _group_rules,
    _tree_rules,
]
RULES: dict[str, Rule] = {rule.code: rule for module in _MODULES for rule in module.RULES}
LIMITS = {limit.name: limit for rule in RULES.values() for limit in rule.limits}
_SEVERITIES = ["high", "medium", "low"]
_MOST_PER_CODE = 5  # so that one rule cannot bury what the others find


def _with_defaults(given: Mapping[str, float]) -> dict[Limit, float]:
    for name, value in given.items():
        if name not in LIMITS:
            raise TypeError(unknown("limit", name, LIMITS))
        check_between(name, value, LIMITS[name].lowest, LIMITS[name].highest)
    return {limit: given.get(name, limit.default) for name, limit in LIMITS.items()}


def changed_limits(limits: Mapping[str, float]) -> list[str]:
    """Name the limits that differ from the defaults, since they can remove a finding."""
    return [
        f"{limit.name} = {value:g} (default {limit.default:g})"
        for limit, value in _with_defaults(limits).items()
        if value != limit.default
    ]


def _run(facts: Facts) -> Iterator[tuple[Rule, str, list[Finding]]]:
    """Yield each rule, why it did not run, and what it found."""
    for rule in RULES.values():
        if reason := rule.obstacle(facts):
            yield rule, reason, []
        else:
            yield rule, "", list(rule.search(facts))


def _rank(finding: Finding, root: str) -> tuple[int, bool, float]:
    """The most severe come first, then those of the whole model, then the furthest from a limit."""
    severity = _SEVERITIES.index(finding.severity)
    return severity, finding.path != root, -abs(finding.value - finding.limit)


def _rest(facts: Facts, unlisted: list[Finding]) -> str:
    """Name what the findings that get no sentence are about: a node, or else a group or period."""
    subjects = [
        each.related if each.path == facts.graph.root else facts.name(each.path)
        for each in unlisted
    ]
    return f" ({len(unlisted)} more like this: {in_a_sentence(list(dict.fromkeys(subjects)))}.)"


def find(contents: Contents, limits: Mapping[str, float]) -> pd.DataFrame:
    facts = Facts(**vars(contents), limits=_with_defaults(limits))
    rows: list[dict[str, Any]] = []
    for rule, _, findings in _run(facts):
        # The later sort by severity is stable, and keeps this order.
        ranked = sorted(findings, key=lambda finding: _rank(finding, contents.graph.root))
        if len(ranked) > _MOST_PER_CODE:
            ranked[_MOST_PER_CODE - 1].message += _rest(facts, ranked[_MOST_PER_CODE:])
        for finding in ranked[:_MOST_PER_CODE]:
            rows.append({"code": rule.code, **asdict(finding), "action": rule.action})
    rows.sort(key=lambda row: _SEVERITIES.index(row["severity"]))
    frame = pd.DataFrame(rows, columns=["code", *Finding.__annotations__, "action"])
    for name in ("since", "is_ongoing"):  # as objects, so that None does not turn week 3 into 3.0
        frame[name] = pd.Series([row[name] for row in rows], dtype=object)
    # An empty table would otherwise have columns of objects.
    frame = frame.astype(dict.fromkeys(("value", "limit", "drop"), float))
    if note := scope_note(contents.meta):
        frame.attrs["notes"] = [note]
    return frame


def checks(contents: Contents, limits: Mapping[str, float]) -> pd.DataFrame:
    """List every rule: whether it ran, why not or on what part, and its limits.

    ``n_found`` also counts the findings that `find` leaves out of a long list.
    """
    facts = Facts(**vars(contents), limits=_with_defaults(limits))
    return pd.DataFrame(
        {
            "code": rule.code,
            "title": rule.title,
            "ran": not reason,
            "reason": reason or rule.blind_spot(facts),
            "limit": _limit_text(rule, facts, has_run=not reason),
            "n_found": len(findings),
        }
        for rule, reason, findings in _run(facts)
    )


def _limit_text(rule: Rule, facts: Facts, *, has_run: bool) -> str:
    text = ", ".join(f"{limit.name} = {facts.limits[limit]:g}" for limit in rule.limits)
    if has_run and rule.limit_note is not None and (note := rule.limit_note(facts)):
        text += f". {note}"
    return text
