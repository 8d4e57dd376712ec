"""What the workbook holds, and in what order."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import pandas as pd

from ..._scores import metric_named
from ..._support.labels import QUADRANTS
from ..contents import Contents
from ..findings import judge
from ..night import in_full, label, why
from ..spec import COMMON_COLUMNS
from ..summary import headline, positive_class_line, score_line, summarise
from ..tables import OUTPUTS
from ._excel import OVERVIEW, workbook

# A matrix grows with the square of its side, and without a graph every column is a concept.
_MOST_CONCEPTS = 200

# The columns of the sheets that are no output.
SHEET_COLUMNS: dict[str, Mapping[str, str]] = {
    "overview": {
        "item": "What the line is about, or a link to a sheet.",
        "statement": "What the report says of it.",
    },
    "findings": {
        "code": "The rule that made the finding.",
        "severity": "`high`, `medium` or `low`.",
        "path": "The node that the finding is about, or the root for the whole model.",
        "message": "The finding in a sentence.",
        "value": "The figure that passed the limit.",
        "limit": "The limit that it passed.",
        "drop": "The node's drop in score, where the finding rests on one.",
        "related": "The other node or the label that the finding is about.",
        "since": "The period in which the finding's run of periods began. Blank unless the "
        "periods have a known order.",
        "is_ongoing": "Whether that run reaches the last period that could be judged.",
        "action": "What to look at or do next.",
        "status": "In a check, what this finding alone makes of it: `fail`, `warn` or `pass`.",
        "counts_as": "In a check, `new`, or `worse` than in the review. Those that are `known` "
        "from the review, `waived` or `over` do not count.",
        "waiver": "In a check, the reason for which the finding was waived.",
    },
    "checks": {
        "code": "The rule's code, as in the findings.",
        "title": "What the rule looks for.",
        "ran": "Whether the report holds what the rule needs.",
        "reason": "Why the rule did not run, or ran on only a part of the tree.",
        "limit": "The limits that were in force.",
        "n_found": "The number of findings, including any left out of a long list.",
        "is_due": "In a check, whether the rows cannot pass unless this rule ran.",
    },
}
_ABOUT = {
    "findings": "What the checks found, with the figures, limits and actions.",
    "checks": "Every check, whether it ran, and its limits.",
    "summary": "The main figures of each concept and column, side by side.",
    "definitions": "What each column and metric means.",
    "meta": "How the report was made: the model, the rows and the settings.",
}
_LAST_SHEETS = [
    ("definitions", "sheet", "The sheet that has the column."),
    ("definitions", "column", "The column's title, or one of the values of 'metric'."),
    ("definitions", "definition", "What it means. A blank cell on any sheet is undefined."),
    ("meta", "key", "A fact on how the report was made. Dots join nested keys."),
    ("meta", "value", "That fact. Semicolons join the items of a list."),
]


def review_workbook(contents: Contents, limits: Mapping[str, float]) -> bytes:
    lines = list(_model_lines(contents))
    verdict = judge(contents, limits)
    if verdict.facts.is_check:
        lines.insert(0, ("Status", f"{verdict.status.upper()}. {why(verdict)}"))
    if verdict.changed_limits:
        lines.append(("Changed limits", ", ".join(verdict.changed_limits)))
    summary = summarise(contents)
    if "quadrant" in summary:  # for people, in the neutral words of the page
        summary["quadrant"] = summary["quadrant"].map(QUADRANTS)
    sheets = {
        "findings": verdict.findings,
        "checks": verdict.checks,
        "summary": summary,
    }
    sheets |= {name: contents.frames[name] for name in OUTPUTS if name in contents.frames}
    sheets |= contents.tables  # with any that only a later release knows
    matrices = {
        name: matrix
        for name, matrix in contents.matrices.items()
        if name.endswith("_concepts") and len(matrix) <= _MOST_CONCEPTS
    }
    lines += _finding_lines(verdict.findings, verdict.checks)
    lines += _index_lines([*sheets, *matrices, "definitions", "meta"])
    if left_out := [name for name in contents.matrices if name not in matrices]:
        lines.append(("Left out", _describe_left_out(left_out)))
    sheets = {OVERVIEW: pd.DataFrame(lines, columns=["item", "statement"])} | sheets
    defined = _definitions(sheets, matrices)
    return workbook(sheets | matrices | {"definitions": defined}, contents.meta)


def _index_lines(names: list[str]) -> Iterator[tuple[str, str]]:
    about = _ABOUT | {name: output.about for name, output in OUTPUTS.items()}
    yield "Sheets", "Click a name to go to that sheet."
    for name in names:
        if name.endswith("_concepts"):
            yield name, f"The same as {name.removesuffix('_concepts')}, between each two concepts."
        else:
            yield name, about.get(name, "")


def _describe_left_out(matrices: list[str]) -> str:
    return (
        f"Matrices by column, or of over {_MOST_CONCEPTS} concepts, have no sheet: "
        f"{', '.join(matrices)}. They are whole in report.matrices and in a saved report. "
        "On the sheets of correlations, 'closest' names each node's strongest partner."
    )


def _definitions(
    sheets: Mapping[str, pd.DataFrame], matrices: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """List every sheet's columns. One that a later release added to a saved report is blank."""
    per_sheet = SHEET_COLUMNS | {name: output.columns for name, output in OUTPUTS.items()}
    per_sheet["summary"] = {
        title: definition
        for output in OUTPUTS.values()
        for title, definition in output.columns.items()
        if title in output.headline
    }
    rows = []
    for name, frame in sheets.items():
        known = {**COMMON_COLUMNS, **per_sheet.get(name, {})}
        titles = [*filter(None, frame.index.names), *frame.columns]
        # Backticks mark names for the reference, and would only clutter a cell.
        rows += [(name, title, known.get(title, "").replace("`", "")) for title in titles]
        if "metric" in frame:
            for metric in frame["metric"].unique():
                rows.append((name, f"metric: {metric}", metric_named(metric).meaning))
    cells = {f"{name}_concepts": output.cells for name, output in OUTPUTS.items()}
    for name, matrix in matrices.items():
        rows.append((name, matrix.index.name, "The top-level concept of the row."))
        rows.append((name, "(each concept's path)", cells.get(name, "")))
    return pd.DataFrame(rows + _LAST_SHEETS, columns=["sheet", "column", "definition"])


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
    for finding in findings.to_dict("records"):
        if "status" in finding:
            yield f"Finding ({label(finding)})", in_full(finding)
        else:
            yield f"Finding ({finding['severity']})", finding["message"]
