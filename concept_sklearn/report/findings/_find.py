"""Running the rules, and ranking what they find."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from ..._support.messages import unknown
from ..._support.numbers import check_between
from .. import drift, skill, values
from ..contents import Contents, scope_note
from ..rules import Facts, Finding, Limit, Rule, Size, in_a_sentence
from . import (
    _calibration_rules,
    _drop_rules,
    _group_rules,
    _protected_rules,
    _score_rules,
    _tree_rules,
)
from ._standing import STATUSES, Standing, standing_of

_MODULES = [
    _drop_rules,
    values,
    skill,  # a broken feed comes before its echoes
    _calibration_rules,
    _score_rules,
    _protected_rules,
    drift,
    _group_rules,
    _tree_rules,
]
RULES: dict[str, Rule] = {rule.code: rule for module in _MODULES for rule in module.RULES}
LIMITS = {limit.name: limit for rule in RULES.values() for limit in rule.limits}
_SEVERITIES = ["high", "medium", "low"]
_MOST_PER_CODE = 5  # so that one rule cannot bury what the others find
_COLUMNS = [name for name in Finding.__annotations__ if name != "sizes"]


class Result(NamedTuple):
    rule: Rule
    obstacle: str
    """Why it did not run."""
    findings: list[Finding]


def signed_limits(contents: Contents, given: Mapping[str, float]) -> dict[str, float]:
    """Return the limits that were given, and the others that the report was signed with."""
    for name, value in given.items():
        if name not in LIMITS:
            raise TypeError(unknown("limit", name, LIMITS))
        check_between(name, value, LIMITS[name].lowest, LIMITS[name].highest)
    return contents.meta.get("limits", {}) | {name: float(value) for name, value in given.items()}


def _with_defaults(contents: Contents, given: Mapping[str, float]) -> dict[Limit, float]:
    signed = signed_limits(contents, given)
    return {limit: signed.get(name, limit.default) for name, limit in LIMITS.items()}


def changed_limits(contents: Contents, limits: Mapping[str, float]) -> list[str]:
    """Name the limits that differ from the defaults, since they can remove a finding."""
    return [
        f"{limit.name} = {value:g} (default {limit.default:g})"
        for limit, value in _with_defaults(contents, limits).items()
        if value != limit.default
    ]


def run_rules(
    contents: Contents, limits: Mapping[str, float], rules: Iterable[Rule] | None = None
) -> tuple[Facts, list[Result]]:
    """By default run them all, or on a night those that do not judge the design."""
    facts = Facts(**vars(contents), limits=_with_defaults(contents, limits))
    if rules is None:
        rules = [rule for rule in RULES.values() if rule.night or "check" not in facts.meta]
    results = []
    for rule in rules:
        obstacle = rule.obstacle(facts) if facts.meta["n_rows"] else "No row is left to check."
        findings = [] if obstacle else list(rule.search(facts))
        results.append(Result(rule, obstacle, _with_refusals(facts, rule, findings)))
    return facts, results


def _with_refusals(facts: Facts, rule: Rule, findings: list[Finding]) -> list[Finding]:
    """A column that was refused in some rows, and is at fault in the rest, has one finding."""
    refused = {finding.path: finding for finding in _refusals(facts, rule)}
    for finding in findings:
        if finding.path in refused:
            refused[finding.path].message += f" In the other rows, {finding.message}"
    return [*refused.values(), *(each for each in findings if each.path not in refused)]


def _refusals(facts: Facts, rule: Rule) -> Iterator[Finding]:
    """No table shows the rows that the model refused, so a check records what was wrong there."""
    for record in facts.meta.get("check", {}).get("refused", []):
        if record["code"] == rule.code:
            share = record["share"]
            sizes = {"refused": Size(share)}  # which no review can have had
            yield Finding("high", record["path"], record["message"], share, 0, sizes=sizes)


def _urgency(row: Mapping[str, Any]) -> tuple[int, int]:
    return STATUSES.index(row.get("status", "pass")), _SEVERITIES.index(row["severity"])


def _rank(row: Mapping[str, Any], root: str) -> tuple[tuple[int, int], bool, float]:
    """The most urgent come first, then those of the whole model, then the furthest from a limit."""
    return _urgency(row), row["path"] != root, -abs(row["value"] - row["limit"])


def _rest(facts: Facts, unlisted: list[dict[str, Any]]) -> str:
    """Name what the findings that get no sentence are about: a node, or else a group or period."""
    subjects = [
        row["related"] if row["path"] == facts.graph.root else facts.name(row["path"])
        for row in unlisted
    ]
    return f" ({len(unlisted)} more like this: {in_a_sentence(list(dict.fromkeys(subjects)))}.)"


def _row(facts: Facts, rule: Rule, finding: Finding) -> dict[str, Any]:
    row = {name: getattr(finding, name) for name in _COLUMNS}
    if "check" in facts.meta:
        row |= standing_of(facts, rule, finding)._asdict()
    return row | {"code": rule.code, "action": rule.action}


def find(contents: Contents, limits: Mapping[str, float]) -> pd.DataFrame:
    return findings_table(*run_rules(contents, limits))


def findings_table(facts: Facts, results: Iterable[Result]) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    for rule, _, findings in results:
        # The later sort by urgency is stable, and keeps this order.
        ranked = [_row(facts, rule, finding) for finding in findings]
        ranked.sort(key=lambda row: _rank(row, facts.graph.root))
        if len(ranked) > _MOST_PER_CODE:
            ranked[_MOST_PER_CODE - 1]["message"] += _rest(facts, ranked[_MOST_PER_CODE:])
        rows += ranked[:_MOST_PER_CODE]
    rows.sort(key=_urgency)
    on_a_night = Standing._fields if "check" in facts.meta else ()
    frame = pd.DataFrame(rows, columns=["code", *_COLUMNS, "action", *on_a_night])
    for name in ("since", "is_ongoing"):  # as objects, so that None does not turn week 3 into 3.0
        frame[name] = pd.Series([row[name] for row in rows], dtype=object)
    # An empty table would otherwise have columns of objects.
    frame = frame.astype(dict.fromkeys(("value", "limit", "drop"), float))
    if note := scope_note(facts.meta):
        frame.attrs["notes"] = [note]
    return frame


def checks(contents: Contents, limits: Mapping[str, float]) -> pd.DataFrame:
    """List every rule: whether it ran, why not or on what part, and its limits.

    ``n_found`` also counts the findings that `find` leaves out of a long list.
    """
    return checks_table(*run_rules(contents, limits))


def checks_table(facts: Facts, results: Iterable[Result]) -> pd.DataFrame:
    frame = pd.DataFrame(
        {
            "code": rule.code,
            "title": rule.title,
            "ran": not reason,
            "reason": reason or rule.blind_spot(facts),
            "limit": _limit_text(rule, facts, has_run=not reason),
            "n_found": len(findings),
        }
        for rule, reason, findings in results
    )
    if "check" in facts.meta:
        frame["is_due"] = frame["code"].isin(facts.meta["check"]["due"])
    return frame


def _limit_text(rule: Rule, facts: Facts, *, has_run: bool) -> str:
    text = ", ".join(f"{limit.name} = {facts.limits[limit]:g}" for limit in rule.limits)
    if has_run and rule.limit_note is not None and (note := rule.limit_note(facts)):
        text += f". {note}"
    return text
