"""Plain sentences about what stands out in a report's tables."""

from __future__ import annotations

from dataclasses import asdict

import pandas as pd

from .._support.numbers import check_between
from . import _group_rules, _rules
from ._facts import Facts, Finding

_SEVERITIES = ["high", "medium", "low"]
_MOST_PER_CODE = 5


def find(facts: Facts) -> pd.DataFrame:
    for name, limit in facts.limits.items():
        check_between(name, limit, 0)
    found: list[Finding] = []
    for rule in _rules.RULES + _group_rules.RULES:
        ranked = sorted(rule(facts), key=lambda finding: -abs(finding.value - finding.limit))
        if len(ranked) > _MOST_PER_CODE:
            ranked[
                _MOST_PER_CODE - 1
            ].message += f" ({len(ranked) - _MOST_PER_CODE} more like this are not listed.)"
        found += ranked[:_MOST_PER_CODE]
    found.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
    frame = pd.DataFrame(map(asdict, found), columns=list(Finding.__annotations__))
    return frame.astype(dict.fromkeys(("value", "limit", "drop"), float))
