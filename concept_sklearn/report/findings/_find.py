"""The catalogue of rules, their limits, and running them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ..._support.messages import unknown
from ..._support.numbers import check_between
from .. import drift, skill, values
from ..contents import Contents
from ..rules import Facts, Finding, Rule, Size
from . import (
    _calibration_rules,
    _chance,
    _drop_rules,
    _group_rules,
    _protected_rules,
    _score_rules,
    _tree_rules,
)

_MODULES = [
    _chance,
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


def run_rules(
    contents: Contents, limits: Mapping[str, float], rules: Iterable[Rule] | None = None
) -> tuple[Facts, list[Result]]:
    """By default run them all, or on a night those that do not judge the design."""
    signed = signed_limits(contents, limits)
    applied = {limit: signed.get(name, limit.default) for name, limit in LIMITS.items()}
    facts = Facts(**vars(contents), limits=applied)
    if rules is None:
        rules = [rule for rule in RULES.values() if rule.night or not facts.is_check]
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
