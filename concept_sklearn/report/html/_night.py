"""What the page of a check shows. A notebook shows the same."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._support.labels import sentence
from ..contents import Contents
from ..findings import Verdict
from ..night import SET_ASIDE, checks_by_reason, counted, in_full, label, subject, when, why
from ..rules import Facts
from ..summary import score_line, unlabelled_note
from ._before_after import before_and_after
from ._method import files


def night_view(contents: Contents, verdict: Verdict) -> dict[str, Any]:
    """Return what the template ``night_body.html`` reads."""
    findings, checks = verdict.findings, verdict.checks
    set_aside = {
        heading: [
            in_full(each) for each in findings[findings["counts_as"] == kind].to_dict("records")
        ]
        for kind, heading in SET_ASIDE.items()
    }
    return {
        "status": verdict.status,
        "why": why(verdict),
        "findings": [_finding(verdict.facts, each) for each in counted(verdict).to_dict("records")],
        "set_aside": set_aside,
        "waivers": [_waiver(each) for each in contents.meta["check"]["waivers"]],
        "cover": [*_cover(contents), *files(contents.meta)],
        "caveats": contents.meta["notes"],
        "ran": checks["code"][checks["ran"]].tolist(),
        "not_run": checks_by_reason(checks[~checks["ran"]]),
        "remarks": checks_by_reason(checks[checks["ran"]]),
        "changed_limits": verdict.changed_limits,
    }


def _finding(facts: Facts, finding: Mapping[str, Any]) -> dict[str, Any]:
    return {
        **finding,
        "label": label(finding),
        "where": sentence(subject(facts, finding["path"])),
        "when": when(finding),
        "grid": before_and_after(facts, finding),
    }


def _waiver(waiver: Mapping[str, Any]) -> tuple[str, str]:
    where = f"in “{waiver['path']}”" if waiver["path"] else "anywhere"
    return f"{waiver['code']} {where}", waiver["reason"] or "No reason was given."


def _cover(contents: Contents) -> Iterator[tuple[str, str]]:
    meta = contents.meta
    yield "Model", f"{meta['model']}, on {meta['n_features']:,} columns"
    rows = f"{meta['n_rows']:,}"
    if meta["n_unlabelled"] == meta["n_rows"]:
        rows += ", without labels"
    elif note := unlabelled_note(meta):
        rows += f"; {note}"
    yield "Rows", rows
    if meta["periods"] and (drift := contents.tables.get("attribution_drift")) is not None:
        periods = drift["period"][drift["period"] != drift["baseline"]].unique()
        text = f"{len(periods):,}, by {meta['periods']['name']}"
        if meta["periods"]["is_ordered"]:
            text += f", from {periods[0]} to {periods[-1]}"
        yield "Periods", f"{text}. A finding gives the figures of the worst one in its run."
    if score := score_line(contents):
        yield "Score", score
    if review := meta.get("baseline_rows"):
        text = f"{review['n_rows']:,} rows"
        if review["date"]:
            text += f", computed on {review['date']}"
        yield "Review", text
    yield "Date", f"{meta['date']} (computed, UTC)"
