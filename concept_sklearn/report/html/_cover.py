"""The first screen: what was reviewed, and how good it is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._support.labels import sentence
from ..._support.messages import listed
from ..contents import Contents
from ..summary import positive_class_line, score_line, unlabelled_note

_MOST_CLASSES = 8  # about a line
_FAMILIES = {1: "Poisson deviance", 2: "gamma deviance"}
_ROWS = {
    "given": "Passed for this report. They must be new to the model for the numbers to hold.",
    "cross-fitted": "The training rows. Scores and drops are cross-fitted: each row is scored by "
    "a copy of the model that did not see it. Importance describes the model fitted on all rows.",
    "fit rows, frozen model": "Passed with a model that was fitted elsewhere. The numbers hold "
    "only if it was not trained on them.",
}


def cover(contents: Contents) -> Iterator[tuple[str, str]]:
    """Yield the label and text of each line."""
    meta = contents.meta
    yield "Model", f"{meta['model']}, on {meta['n_features']:,} columns"
    yield "Target", _target(meta)
    if meta["pos_label"] is not None:
        yield "Positive class", positive_class_line(contents)
    yield "Score", _score(contents)
    rows = f"{meta['n_rows']:,}"
    if meta["weighted"]:
        rows += ", weighted"
    if meta["has_offset"]:
        rows += ", with an exposure or offset"
    if meta["n_groups"]:
        rows += f", in {meta['n_groups']:,} groups"
    if note := unlabelled_note(meta):
        rows += f"; {note}"
    yield "Rows", f"{rows}. {_ROWS[meta['rows']]}"
    yield "Date", f"{meta['date']} (computed, UTC)" if meta["date"] else "Not recorded."


def _target(meta: Mapping[str, Any]) -> str:
    kind = meta["task"]
    if (power := meta["performance"].get("tweedie_power")) is not None:
        kind += "; " + _FAMILIES.get(power, f"Tweedie deviance of power {power:g}")
    if meta["classes"] is not None:
        kind += f"; classes {listed(meta['classes'], _MOST_CLASSES)}"
    if meta["quantile"] is not None:
        kind += f" at {meta['quantile']:g}"
    if meta["output"] is not None:
        kind += f"; output {meta['output']}"
    return f"{meta['target'] or 'Not named'} ({kind})"


def _score(contents: Contents) -> str:
    how = contents.meta["performance"]
    if line := score_line(contents):
        if how["metric"] == "d2":
            line += ". That is the share of the deviance explained, beyond any exposure."
        return line
    if how["metric"] is not None:
        return "Undefined on these rows."
    return f"Not measured. {sentence(how['skipped'] or 'It needs labels.')}"
