"""Running the rules, and ranking what they find."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict

import pandas as pd

from ..._support.numbers import check_between
from ..contents import Contents
from . import _group_rules, _rules
from ._facts import Facts, Finding

_SEVERITIES = ["high", "medium", "low"]
_MOST_PER_CODE = 5  # so that one rule cannot bury what the others find


def find(contents: Contents, limits: Mapping[str, float]) -> pd.DataFrame:
    for name, limit in limits.items():
        check_between(name, limit, 0)
    facts = Facts(**vars(contents), limits=limits)
    found: list[Finding] = []
    for rule in _rules.RULES + _group_rules.RULES:
        # Furthest from the limit first. The later sort by severity is stable, and keeps this.
        ranked = sorted(rule(facts), key=lambda finding: -abs(finding.value - finding.limit))
        if len(ranked) > _MOST_PER_CODE:
            last_listed = ranked[_MOST_PER_CODE - 1]
            n_more = len(ranked) - _MOST_PER_CODE
            last_listed.message += f" ({n_more} more like this are not listed.)"
        found += ranked[:_MOST_PER_CODE]
    found.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
    frame = pd.DataFrame(map(asdict, found), columns=list(Finding.__annotations__))
    # An empty table would otherwise have columns of objects.
    return frame.astype(dict.fromkeys(("value", "limit", "drop"), float))
