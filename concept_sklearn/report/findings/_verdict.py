"""What the rules make of a report: its findings in order, its checks, and a night's status."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ...metrics import SMALL_GROUP
from ..contents import Contents, scope_note
from ..rules import Facts, Finding, Rule, in_a_sentence
from ._find import Result, run_rules
from ._standing import STATUSES, Standing, standing_of

_SEVERITIES = ["high", "medium", "low"]
_MOST_PER_CODE = 5  # so that one rule cannot bury what the others find
_COLUMNS = [name for name in Finding.__annotations__ if name != "sizes"]


@dataclass(frozen=True)
class Verdict:
    """Each part is worked out when it is first read. Only a check has a status and reasons."""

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
        facts = self.facts
        rows: list[dict[str, Any]] = []
        for rule, _, findings in self.results:
            # The later sort by urgency is stable, and keeps this order.
            ranked = [_row(facts, rule, finding) for finding in findings]
            ranked.sort(key=lambda row: _rank(row, facts.graph.root))
            if len(ranked) > _MOST_PER_CODE:
                ranked[_MOST_PER_CODE - 1]["message"] += _rest(facts, ranked[_MOST_PER_CODE:])
            rows += ranked[:_MOST_PER_CODE]
        rows.sort(key=_urgency)
        on_a_night = Standing._fields if facts.is_check else ()
        frame = pd.DataFrame(rows, columns=["code", *_COLUMNS, "action", *on_a_night])
        for name in ("since", "is_ongoing"):  # as objects, or None would turn week 3 into 3.0
            frame[name] = pd.Series([row[name] for row in rows], dtype=object)
        # An empty table would otherwise have columns of objects.
        frame = frame.astype(dict.fromkeys(("value", "limit", "drop"), float))
        if note := scope_note(facts.meta):
            frame.attrs["notes"] = [note]
        return frame

    @cached_property
    def checks(self) -> pd.DataFrame:
        """Every rule: whether it ran, why not or on what part, and its limits.

        ``n_found`` also counts what `findings` leaves out of a long list.
        """
        frame = pd.DataFrame(
            {
                "code": rule.code,
                "title": rule.title,
                "ran": not reason,
                "reason": reason or rule.blind_spot(self.facts),
                "limit": _limit_text(rule, self.facts, has_run=not reason),
                "n_found": len(findings),
            }
            for rule, reason, findings in self.results
        )
        if self.facts.is_check:
            frame["is_due"] = frame["code"].isin(self.facts.meta["check"]["due"])
        return frame

    @property
    def changed_limits(self) -> list[str]:
        """Those that differ from the defaults, since they can remove a finding."""
        return [
            f"{limit.name} = {value:g} (default {limit.default:g})"
            for limit, value in self.facts.limits.items()
            if value != limit.default
        ]


def judge(contents: Contents, limits: Mapping[str, float]) -> Verdict:
    return Verdict(*run_rules(contents, limits))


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
    if facts.is_check:
        row |= standing_of(facts, rule, finding)._asdict()
    return row | {"code": rule.code, "action": rule.action}


def _limit_text(rule: Rule, facts: Facts, *, has_run: bool) -> str:
    text = ", ".join(f"{limit.name} = {facts.limits[limit]:g}" for limit in rule.limits)
    if has_run and rule.limit_note is not None and (note := rule.limit_note(facts)):
        text += f". {note}"
    return text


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
