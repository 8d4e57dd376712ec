"""The first screen: what was reviewed, and how good it is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ..._support.labels import percent, sentence
from ..._support.messages import listed
from ...metrics import ALL
from ..contents import Contents
from ..summary import score_line

_NOT_RECORDED = "Not recorded: an earlier release made this report."
_MOST_CLASSES = 8  # about a line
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
        yield "Positive class", _positive_class(contents)
    yield "Score", _score(contents)
    rows = f"{meta['n_rows']:,}"
    if meta["weighted"]:
        rows += ", weighted"
    if meta.get("n_groups"):
        rows += f", in {meta['n_groups']:,} groups"
    yield "Rows", f"{rows}. {_ROWS[meta['rows']]}"
    if "date" in meta:
        yield "Date", f"{meta['date']} (computed, UTC)"
    else:
        yield "Date", _NOT_RECORDED


def _target(meta: Mapping[str, Any]) -> str:
    kind = meta["task"]
    if meta["classes"] is not None:
        kind += f"; classes {listed(meta['classes'], _MOST_CLASSES)}"
    if meta.get("quantile") is not None:
        kind += f" at {meta['quantile']:g}"
    if meta.get("output") is not None:
        kind += f"; output {meta['output']}"
    return f"{meta.get('target') or 'Not named'} ({kind})"


def _positive_class(contents: Contents) -> str:
    text = repr(contents.meta["pos_label"])
    table = contents.details.get("performance")
    if table is None:
        return text
    rates = table["value"][(table["breakdown"] == ALL) & (table["metric"] == "event_rate")]
    if rates.empty or pd.isna(rates.iloc[0]):
        return text
    text += f", in {percent(rates.iloc[0])} of rows"
    if contents.meta["weighted"]:
        text += " by weight"
    return text


def _score(contents: Contents) -> str:
    if line := score_line(contents):
        return line
    how = contents.meta.get("performance")
    if how is None:
        return _NOT_RECORDED
    if how["metric"] is not None:
        return "Undefined on these rows."
    return f"Not measured. {sentence(how['skipped'] or 'It needs labels.')}"
