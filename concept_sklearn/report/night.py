"""What a check says, in the words that its page, the notebook, `print` and the workbook share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from .._support.labels import sentence
from .findings import Verdict
from .rules import Facts, in_a_sentence
from .summary import headline, score_line

SET_ASIDE = {
    "waived": "Waived",
    "known": "The review already had",
    "over": "Over",
}
"""The headings of the findings that do not count, by their ``counts_as``."""


def counted(verdict: Verdict) -> pd.DataFrame:
    return verdict.findings[~verdict.findings["counts_as"].isin(SET_ASIDE)]


def subject(facts: Facts, path: str) -> str:
    """Name what a finding is about, with its feed."""
    if path == facts.graph.root:
        return "the whole model"
    return facts.name_in_feed(path)


def why(verdict: Verdict) -> str:
    """Say what the status rests on."""
    findings, sentences = verdict.findings, []
    broken = findings["path"][findings["status"] == "fail"]
    doubtful = findings["path"][(findings["status"] == "warn") & ~findings["path"].isin(broken)]
    for heading, paths in (("Broken", broken), ("To look at", doubtful)):
        if len(paths):
            names = [subject(verdict.facts, path) for path in paths.unique()]
            sentences.append(f"{heading}: {in_a_sentence(names)}.")
    if not sentences and not verdict.reasons:
        sentences.append("The checks that ran found nothing that counts.")
    if n_aside := len(findings) - len(counted(verdict)):
        sentences.append(f"Findings set aside as waived, known or over: {n_aside}.")
    return " ".join([*sentences, *verdict.reasons])


def label(finding: Mapping[str, Any]) -> str:
    """Say in a word what a finding does to the status, or why it does nothing."""
    if finding["counts_as"] in SET_ASIDE:
        return finding["counts_as"]
    return "note" if finding["status"] == "pass" else finding["status"]


def when(finding: Mapping[str, Any]) -> str:
    """Date a finding. Empty without periods in a known order."""
    if finding["since"] is None:
        return ""
    if finding["is_ongoing"]:
        return f"It has held since period {finding['since']}."
    return f"It began in period {finding['since']}, and has ended."


def in_full(finding: Mapping[str, Any]) -> str:
    text = f"{finding['message']} {when(finding)}".strip()
    if finding["waiver"]:
        text += f" Waived: {finding['waiver']}"
    return text


def checks_by_reason(checks: pd.DataFrame) -> list[tuple[str, list[str]]]:
    """Return each reason once, with the codes of the checks that give it."""
    codes = checks[checks["reason"] != ""].groupby("reason", sort=False)["code"]
    return [(sentence(str(reason)), list(each)) for reason, each in codes]


def as_lines(verdict: Verdict) -> Iterator[str]:
    """Write a check for a terminal or a log."""
    yield f"{verdict.status.upper()}. {why(verdict)}"
    for finding in verdict.findings.to_dict("records"):
        yield f"- {label(finding)}, {finding['code']}: {in_full(finding)}"
    yield ""
    yield headline(verdict.facts.meta)
    if score := score_line(verdict.facts):
        yield score
    if verdict.facts.meta["n_unlabelled"] == verdict.facts.meta["n_rows"]:
        yield "No labels were given, so the model's performance was not checked."
    for note in verdict.facts.meta["notes"]:
        yield f"Caveat: {note}"
