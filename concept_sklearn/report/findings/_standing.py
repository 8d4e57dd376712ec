"""How a finding counts on a night, given what the review had and what the user waived."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..rules import Facts, Finding, Rule, Size

STATUSES = ["fail", "warn", "pass"]
_LEAST_GROWTH = 0.1  # of a known size: with enough rows, any growth at all is beyond noise


class Standing(NamedTuple):
    status: str = ""
    """What this finding alone would make of the night."""
    counts_as: str = ""
    """"new" and "worse" count. "known", "waived" and "over" do not."""
    waiver: str = ""
    """The reason that the waiver gives."""


def known_records(rule: Rule, findings: Iterable[Finding]) -> Iterator[dict[str, Any]]:
    """Write a review's findings as plain data, which a night keeps in ``meta["check"]``."""
    for finding in findings:
        for subject, size in _sizes(finding).items():
            if not np.isfinite(size.value):  # it cannot be compared, or saved
                continue
            yield {
                "code": rule.code,
                "path": finding.path,
                "subject": subject,
                "severity": finding.severity,
                "size": float(size.value),
                "margin": float(size.margin) if np.isfinite(size.margin) else 0.0,
            }


def standing_of(facts: Facts, rule: Rule, finding: Finding) -> Standing:
    if finding.is_ongoing is False:
        return Standing("pass", "over")
    for waiver in facts.meta["check"]["waivers"]:
        if waiver["code"] == rule.code and _covers(waiver["path"], finding.path):
            return Standing("pass", "waived", waiver["reason"])
    counts_as = _against_the_review(facts, rule, finding)
    if counts_as == "known":
        return Standing("pass", counts_as)
    return Standing(_status(rule, finding.severity), counts_as)


def _status(rule: Rule, severity: str) -> str:
    if severity == "low":
        return "pass"
    return "fail" if severity == "high" and rule.night == "fail" else "warn"


def _covers(above: str | None, path: str) -> bool:
    return above is None or f"{path}/".startswith(f"{above}/")


def _sizes(finding: Finding) -> Mapping[str, Size]:
    return finding.sizes or {"": Size(finding.value)}


def _against_the_review(facts: Facts, rule: Rule, finding: Finding) -> str:
    root = facts.graph.root
    known = [
        record
        for record in facts.meta["check"]["known"]
        if record["code"] == rule.code
        and _covers(record["path"], finding.path)
        and (record["path"] == root) == (finding.path == root)  # the output is not its concepts
    ]
    counts_as = "known"
    for subject, size in _sizes(finding).items():
        earlier = [record for record in known if record["subject"] == subject]
        if not earlier:
            return "new"
        if all(_is_worse(rule, finding.severity, size, record) for record in earlier):
            counts_as = "worse"
    return counts_as


def _is_worse(rule: Rule, severity: str, size: Size, record: Mapping[str, Any]) -> bool:
    if _status(rule, severity) == "fail" and record["severity"] != "high":
        return True
    noise = np.hypot(size.margin, record["margin"])
    return bool(size.value - record["size"] > np.fmax(noise, _LEAST_GROWTH * record["size"]))
