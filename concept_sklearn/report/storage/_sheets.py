"""What the workbook holds, and in what order."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import pandas as pd

from ..._support.labels import QUADRANTS
from ..contents import Contents
from ..findings import changed_limits, checks, find
from ..monitoring import FRAMES
from ..summary import headline, positive_class_line, score_line, summarise
from ._definitions import definitions
from ._excel import OVERVIEW, workbook

_OF_THE_MODEL = ("performance", "challengers", "calibration")  # these go before the tables


def review_workbook(contents: Contents, limits: Mapping[str, float]) -> bytes:
    findings, checked = find(contents, limits), checks(contents, limits)
    lines = [*_model_lines(contents), *_finding_lines(findings, checked)]
    if changed := changed_limits(limits):
        lines.append(("Changed limits", ", ".join(changed)))
    summary = summarise(contents)
    if "quadrant" in summary:  # for people, in the neutral words of the page
        summary["quadrant"] = summary["quadrant"].map(QUADRANTS)
    sheets = {
        OVERVIEW: pd.DataFrame(lines, columns=["item", "statement"]),
        "findings": findings,
        "checks": checked,
        "summary": summary,
    }
    sheets |= {name: contents.details[name] for name in _OF_THE_MODEL if name in contents.details}
    sheets |= contents.tables
    sheets |= {name: frame for name, frame in contents.details.items() if name not in FRAMES}
    matrices = {name: m for name, m in contents.matrices.items() if name.endswith("_concepts")}
    defined = definitions(sheets, matrices)
    return workbook(sheets | matrices | {"definitions": defined}, contents.meta)


def _model_lines(contents: Contents) -> Iterator[tuple[str, str]]:
    meta = contents.meta
    yield "Model", headline(meta)
    yield "Target", meta["target"] or "Its name was not recorded."
    if meta["pos_label"] is not None:
        yield "Positive class", positive_class_line(contents)
    why_not = meta["performance"]["skipped"] or "This report does not hold one."
    yield "Score", score_line(contents) or f"None. {why_not}"
    if meta["date"]:
        yield "Date", meta["date"]
    for note in meta["notes"]:
        yield "Caveat", note


def _finding_lines(findings: pd.DataFrame, checked: pd.DataFrame) -> Iterator[tuple[str, str]]:
    # Without this line, a report on which few checks could run would read as an all-clear.
    n_run = checked["ran"].sum()
    yield "Checks", f"{n_run} of {len(checked)} ran. The sheet 'checks' has reasons and limits."
    if findings.empty:
        yield "Findings", "None, from the checks that ran."
    for severity, message in zip(findings["severity"], findings["message"], strict=True):
        yield f"Finding ({severity})", message
