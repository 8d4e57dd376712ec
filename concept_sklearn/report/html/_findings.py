"""The findings as the review lists them: by the reader's question, and one entry per cause."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import pandas as pd

from ..contents import Contents
from ..findings import RULES
from ..spec import GROUPS, QUALITY, QUESTIONS, RELIANCE, STABILITY
from ..tables import OUTPUTS
from ._sections import Exhibit

Row = Mapping[str, Any]

# A rule answers the question under which its evidence is drawn. These outputs have no figure.
_QUESTION_OF_OUTPUT = {
    "performance": QUALITY,
    "challengers": QUALITY,
    "score_drift": STABILITY,
    "column_values": STABILITY,
}
# These are about groups of rows, which their evidence alone does not tell.
_ABOUT_GROUPS = {
    "adverse_impact",
    "error_rate_gap",
    "protected_input",
    "small_group",
    "weak_segment",
}


class Entry(NamedTuple):
    """The findings that have one cause, the most severe first."""

    number: int
    severity: str
    statements: list[tuple[Row, list[Exhibit]]]
    """Each finding, with the exhibits that hold its numbers."""
    actions: list[str]


class Answer(NamedTuple):
    question: str
    entries: list[Entry]
    n_checks: int
    n_run: int


def answers(
    contents: Contents,
    findings: pd.DataFrame,
    checks: pd.DataFrame,
    sections: Mapping[str, Sequence[Exhibit]],
) -> list[Answer]:
    rows = findings.to_dict("records")
    numbers = count(1)
    result = []
    for question in QUESTIONS:
        own = [row for row in rows if _question(contents, row) == question]
        by_cause: dict[Hashable, list[Row]] = {}
        for row in own:
            by_cause.setdefault(_cause(contents, question, row, own), []).append(row)
        entries = [
            Entry(
                next(numbers),
                together[0]["severity"],
                [(row, _evidence(row, question, sections)) for row in together],
                list(dict.fromkeys(row["action"] for row in together)),
            )
            for together in by_cause.values()
        ]
        ran = checks["ran"][checks["code"].map(_question_of_rule) == question]
        result.append(Answer(question, entries, len(ran), int(ran.sum())))
    return result


def _question_of_rule(code: str) -> str:
    if code in _ABOUT_GROUPS:
        return GROUPS
    evidence = RULES[code].evidence
    if evidence in _QUESTION_OF_OUTPUT:
        return _QUESTION_OF_OUTPUT[evidence]
    chart = OUTPUTS[evidence].chart if evidence else None
    if chart is not None and chart.section in QUESTIONS:
        return chart.section
    return RELIANCE  # the rest is about the concepts themselves


def _question(contents: Contents, row: Row) -> str:
    periods = contents.meta["periods"]
    if row["code"] == "small_group" and periods and row["related"] == periods["name"]:
        return STABILITY
    if RULES[row["code"]].evidence == "performance" and row["related"]:  # it names a group
        return GROUPS
    return _question_of_rule(row["code"])


def _cause(contents: Contents, question: str, row: Row, neighbours: Iterable[Row]) -> Hashable:
    """Return a key that the findings share which are about one attribute, feed or concept."""
    path, related = row["path"], row["related"]
    if question == GROUPS:
        for attribute in contents.meta["performance"]["references"]:
            if related == attribute or f"{attribute} = {related}" in row["message"]:
                return "attribute", attribute
    if question == STABILITY and row["code"] != "small_group":
        feeds = {
            _feed(contents, each["path"])
            for each in neighbours
            if each["related"] == related and each["path"] != contents.graph.root
        }
        # What befalls the whole model is put down to a feed only if no other changed then.
        return "period", related, feeds.pop() if len(feeds) == 1 else _feed(contents, path)
    if row["severity"] == "low":
        return "minor", row["code"]
    if path == contents.graph.root:
        return "alone", row["message"]
    return "concept", path


def _feed(contents: Contents, path: str) -> str:
    """Return the top-level concept above a node. For the root, the root."""
    above = contents.ancestors(path)
    return above[1].path if len(above) > 1 else path


def _evidence(row: Row, question: str, sections: Mapping[str, Sequence[Exhibit]]) -> list[Exhibit]:
    """Return the tables of a finding's evidence, or else its figures. Its own section is first."""
    outputs = {RULES[row["code"]].evidence}
    if pd.notna(row["drop"]):  # it sets a drop against a figure from the table of concepts
        outputs |= {"ablation", "importance_sum"}
    for heading in (question, *sections):
        if own := [each for each in sections.get(heading, ()) if each.output in outputs]:
            return [each for each in own if each.kind == "table"] or own
    return []
