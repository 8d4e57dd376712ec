"""A night's status: from its findings, and from what could not be judged."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ...metrics import SMALL_GROUP
from ..contents import Contents
from ..rules import Facts
from ._find import Result, checks_table, findings_table, run_rules
from ._standing import STATUSES, standing_of


@dataclass(frozen=True)
class Verdict:
    """What the rules make of a check. Each part is worked out when it is first read."""

    facts: Facts
    results: list[Result]

    @cached_property
    def status(self) -> str:
        statuses = {
            standing_of(self.facts, rule, finding).status
            for rule, _, findings in self.results
            for finding in findings
        }
        statuses.add("warn" if self.reasons else "pass")
        return min(statuses, key=STATUSES.index)

    @cached_property
    def reasons(self) -> list[str]:
        """Sentences on what could not be judged, which keeps the night from passing."""
        missed = defaultdict(list)
        for rule, obstacle, _ in self.results:
            if obstacle and rule.code in self.facts.meta["check"]["due"]:
                missed[obstacle].append(rule.code)
        not_run = [f"Could not check {', '.join(codes)}. {why}" for why, codes in missed.items()]
        return [*_too_few_rows(self.facts), *not_run]

    @cached_property
    def findings(self) -> pd.DataFrame:
        return findings_table(self.facts, self.results)

    @cached_property
    def checks(self) -> pd.DataFrame:
        return checks_table(self.facts, self.results)


def verdict(contents: Contents, limits: Mapping[str, float]) -> Verdict | None:
    """Return None for a report that is no check."""
    return Verdict(*run_rules(contents, limits)) if "check" in contents.meta else None


def _too_few_rows(contents: Contents) -> Iterator[str]:
    meta, table = contents.meta, contents.tables.get("attribution_drift")
    if table is None:
        return
    for count, unit in ((meta["n_rows"], "rows"), (meta["n_groups"], "groups")):
        if count is not None and count < SMALL_GROUP:
            yield f"There are too few {unit} to judge: {count}, where {SMALL_GROUP} are needed."
            return
    # Earlier periods that are sound must not vouch for the present one.
    latest = table[table["n_rows"] > 0].iloc[-1]
    if meta["periods"] and meta["periods"]["is_ordered"] and latest["is_small"]:
        yield f"The latest period, {latest['period']}, has too few rows or groups to judge."
