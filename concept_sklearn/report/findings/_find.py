"""Running the rules, and ranking what they find."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

import pandas as pd

from ..contents import Contents, scope_note
from . import _drop_rules, _group_rules, _protected_rules, _tree_rules
from ._facts import Facts, Finding
from ._limits import Limits
from ._rule import Rule

RULES = [*_drop_rules.RULES, *_protected_rules.RULES, *_group_rules.RULES, *_tree_rules.RULES]
_SEVERITIES = ["high", "medium", "low"]
_MOST_PER_CODE = 5  # so that one rule cannot bury what the others find


def _run(contents: Contents, limits: Limits) -> Iterator[tuple[Rule, str, list[Finding]]]:
    """Yield each rule, why it did not run, and what it found."""
    facts = Facts(**vars(contents), limits=limits)
    for rule in RULES:
        if reason := rule.obstacle(facts):
            yield rule, reason, []
        else:
            yield rule, "", list(rule.search(facts))


def _rank(finding: Finding, root: str) -> tuple[int, bool, float]:
    """The most severe come first, then those of the whole model, then the furthest from a limit."""
    severity = _SEVERITIES.index(finding.severity)
    return severity, finding.path != root, -abs(finding.value - finding.limit)


def find(contents: Contents, limits: Limits) -> pd.DataFrame:
    found: list[Finding] = []
    for _, _, findings in _run(contents, limits):
        # The later sort by severity is stable, and keeps this order.
        ranked = sorted(findings, key=lambda finding: _rank(finding, contents.graph.root))
        if len(ranked) > _MOST_PER_CODE:
            last_listed = ranked[_MOST_PER_CODE - 1]
            n_more = len(ranked) - _MOST_PER_CODE
            last_listed.message += f" ({n_more} more like this are not listed.)"
        found += ranked[:_MOST_PER_CODE]
    found.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
    frame = pd.DataFrame(map(asdict, found), columns=list(Finding.__annotations__))
    # An empty table would otherwise have columns of objects.
    frame = frame.astype(dict.fromkeys(("value", "limit", "drop"), float))
    if note := scope_note(contents.meta):
        frame.attrs["notes"] = [note]
    return frame


def checks(contents: Contents, limits: Limits) -> pd.DataFrame:
    """List every rule: whether it ran, why not or on what part, and its limits.

    ``n_found`` also counts the findings that `find` leaves out of a long list.
    """
    return pd.DataFrame(
        {
            "code": rule.code,
            "title": rule.title,
            "ran": not reason,
            "reason": reason or rule.blind_spot(contents),
            "limit": ", ".join(f"{name} = {getattr(limits, name):g}" for name in rule.limits),
            "n_found": len(findings),
        }
        for rule, reason, findings in _run(contents, limits)
    )
