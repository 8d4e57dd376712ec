"""The headline columns of a report, and how to show them as text."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from .._data import node_frame
from .._scores import drop_label, metric_named
from .._support.labels import QUADRANTS, numbers_like, percent, sentence
from .contents import TRAINING, Contents
from .tables import OUTPUTS

_MOST_TEXT_ROWS = 40  # about one screen of a terminal
_FEWEST_LEVELS = 2  # the root and its children: the root alone says nothing


def summarise(contents: Contents) -> pd.DataFrame:
    """Join each table's headline columns, from its first row per path."""
    nodes = node_frame(contents.graph)
    for name, spec in OUTPUTS.items():
        if name in contents.tables:
            table = contents.tables[name]
            new = [column for column in spec.headline if column in table and column not in nodes]
            nodes = nodes.join(table.loc[~table.index.duplicated(), new])
    return nodes


def with_largest_drift(summary: pd.DataFrame, contents: Contents) -> pd.DataFrame:
    """Add each node's largest stability index, over the periods that are large enough to judge."""
    if (table := contents.tables.get("attribution_drift")) is None:
        return summary
    compared = table[~table["is_small"] & (table["period"] != table["baseline"])]
    return summary.assign(psi=compared["psi"].groupby(level=0).max())


def headline(meta: Mapping[str, Any]) -> str:
    rows = {"given": "given rows", "cross-fitted": "rows, cross-fitted"}
    text = (
        f"{meta['model']}, {meta['task']}, {meta['n_features']:,} columns, "
        f"{meta['n_rows']:,} {rows.get(meta['rows'], 'rows')}"
    )
    if note := unlabelled_note(meta):
        text += f", {note}"
    return text


def unlabelled_note(meta: Mapping[str, Any]) -> str:
    """Say how many rows lack a label. Empty if none does, or all do."""
    if meta["n_unlabelled"] in (None, 0, meta["n_rows"]):
        return ""
    return f"{meta['n_unlabelled']:,} without a label yet"


def score_line(contents: Contents) -> str:
    """Say how good the model is. Empty if the report does not know."""
    score = contents.headline_score()
    if score is None or pd.isna(score["value"]):
        return ""
    write = numbers_like([score["value"]])
    text = f"{sentence(metric_named(score['metric']).label)} {write(score['value'])}"
    if pd.notna(score["ci_low"]):
        text += f" (95% interval {write(score['ci_low'])} to {write(score['ci_high'])})"
    if score["metric"] in contents.meta["sampling"]:
        text += f", on a sample of {score['n_rows']:,} rows"
    elif unlabelled_note(contents.meta):
        text += f", on the {score['n_rows']:,} labelled rows"
    table = contents.details["performance"]
    is_training = (table["breakdown"] == TRAINING) & (table["label"] == TRAINING)
    trained = table[is_training & (table["metric"] == score["metric"])]
    for row in trained.dropna(subset="value").itertuples():
        text += f"; {write(row.value)} on {row.n_rows:,} training rows"
    return text


def positive_class_line(contents: Contents) -> str:
    """Name the positive class, with its rate if the report knows it."""
    text = repr(contents.meta["pos_label"])
    if (rate := contents.overall_figures().get("event_rate")) is None:
        return text
    rows = "labelled rows" if unlabelled_note(contents.meta) else "rows"
    text += f", in {percent(rate)} of {rows}"
    if contents.meta["weighted"]:
        text += " by weight"
    return text


def overview(summary: pd.DataFrame, most_rows: int) -> tuple[pd.DataFrame, int]:
    """Return the concepts down to the deepest level that fits, and how many are left out."""
    concepts = summary[(summary["kind"] == "concept") | (summary["depth"] == 1)]
    rows_down_to_level = concepts["depth"].value_counts().sort_index().cumsum()
    n_levels = max(_FEWEST_LEVELS, (rows_down_to_level <= most_rows).sum())
    shown = concepts[concepts["depth"] < n_levels].head(most_rows)
    return shown, len(concepts) - len(shown)


def as_text(summary: pd.DataFrame) -> str:
    """Align the summary for a terminal."""
    shown, hidden = overview(summary, _MOST_TEXT_ROWS)
    drop_title = ""
    if "scoring" in summary:
        drop_title = drop_label(summary["scoring"].iloc[0])
    formats: dict[str, tuple[str, Callable[[Any], str]]] = {
        "feature_count": ("columns", "{:,}".format),
        "importance_share": ("importance", percent),
        "gain": ("gain", numbers_like(shown.get("gain", []))),
        "drop_mean": (drop_title, numbers_like(shown.get("drop_mean", []))),
        "joint_missing_rate": ("all missing", percent),
        "psi": ("largest PSI", "{:.2f}".format),
        "coherence": ("coherence", "{:.2f}".format),
        "quadrant": ("quadrant", QUADRANTS.__getitem__),
    }
    # A line break or tab in a name would break the alignment.
    names = [
        "  " * depth + " ".join(name.split())
        for name, depth in zip(shown["name"], shown["depth"], strict=True)
    ]
    lines = _pad(["concept", *names], align_left=True)
    for column, (title, write) in formats.items():
        if column in shown:
            cells = [_cell(value, write) for value in shown[column]]
            padded = _pad([title, *cells], align_left=column == "quadrant")
            lines = [f"{line}  {cell}" for line, cell in zip(lines, padded, strict=True)]
    if hidden:
        lines.append(f"... and {hidden} more: see summary()")
    return "\n".join(line.rstrip() for line in lines)


def _cell(value: float | str, write: Callable[[Any], str]) -> str:
    if pd.isna(value) or value == "undefined":
        return "-"
    return write(value)


def _pad(cells: list[str], *, align_left: bool) -> list[str]:
    widths = [_terminal_width(cell) for cell in cells]
    widest = max(widths)
    padded = []
    for cell, width in zip(cells, widths, strict=True):
        gap = " " * (widest - width)
        if align_left:
            padded.append(cell + gap)
        else:
            padded.append(gap + cell)
    return padded


def _terminal_width(text: str) -> int:
    width = 0
    for character in text:
        if unicodedata.combining(character):
            continue  # an accent is drawn over the character before it
        if unicodedata.east_asian_width(character) in ("W", "F"):  # wide, or full-width
            width += 2
        else:
            width += 1
    return width
