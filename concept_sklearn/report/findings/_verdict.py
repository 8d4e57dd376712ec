"""A night's status: from its findings, and from what could not be judged."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from ...metrics import SMALL_GROUP
from ..contents import Contents
from ._find import checks_table, findings_table, run_rules


class Verdict(NamedTuple):
    status: str
    reasons: list[str]
    """Sentences on what could not be judged, which keeps the night from passing."""
    findings: pd.DataFrame
    checks: pd.DataFrame


def verdict(contents: Contents, limits: Mapping[str, float]) -> Verdict | None:
    """Return None for a report that is no check."""
    if "check" not in contents.meta:
        return None
    facts, results = run_rules(contents, limits)
    findings, checks = findings_table(facts, results), checks_table(facts, results)
    reasons = [*_too_few_rows(contents), *_not_run(checks)]
    status = "pass"
    if (findings["status"] == "fail").any():
        status = "fail"
    elif reasons or (findings["status"] == "warn").any():
        status = "warn"
    return Verdict(status, reasons, findings, checks)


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


def _not_run(checks: pd.DataFrame) -> Iterator[str]:
    missed = checks[checks["is_due"] & ~checks["ran"]]
    for reason, codes in missed.groupby("reason", sort=False)["code"]:
        yield f"Could not check for {', '.join(codes)}. {reason}"
