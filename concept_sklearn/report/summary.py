"""The headline columns of a report, and how to show them as text."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from .._data import node_frame
from .._support.labels import drop_label, numbers_like, percent
from .contents import Contents
from .tables import TABLES


def summarise(contents: Contents) -> pd.DataFrame:
    """Join each table's headline columns, from its first row per path."""
    nodes = node_frame(contents.graph)
    for name, spec in TABLES.items():
        if name in contents.tables:
            table = contents.tables[name]
            new = [column for column in spec.headline if column in table and column not in nodes]
            nodes = nodes.join(table.loc[~table.index.duplicated(), new])
    return nodes


def headline(meta: Mapping[str, Any]) -> str:
    rows = {"given": "given rows", "cross-fitted": "rows, cross-fitted"}
    return (
        f"{meta['model']}, {meta['task']}, {meta['n_features']:,} columns, "
        f"{meta['n_rows']:,} {rows.get(meta['rows'], 'rows')}"
    )


def overview(summary: pd.DataFrame, most_rows: int) -> tuple[pd.DataFrame, int]:
    """Return the concepts down to the deepest level that fits, and how many are left out."""
    concepts = summary[(summary["kind"] == "concept") | (summary["depth"] == 1)]
    fitting = (concepts["depth"].value_counts().sort_index().cumsum() <= most_rows).sum()
    shown = concepts[concepts["depth"] < max(2, fitting)].head(most_rows)
    return shown, len(concepts) - len(shown)


def as_text(summary: pd.DataFrame) -> str:
    """Align the summary for a terminal."""
    shown, hidden = overview(summary, 40)
    drop = drop_label(summary["scoring"].iloc[0]) if "scoring" in summary else ""
    formats: dict[str, tuple[str, Callable[[Any], str]]] = {
        "feature_count": ("columns", "{:,}".format),
        "importance_share": ("importance", percent),
        "drop_mean": (drop, numbers_like(shown.get("drop_mean", []))),
        "joint_missing_rate": ("all missing", percent),
        "coherence": ("coherence", "{:.2f}".format),
        "quadrant": ("quadrant", str),
    }
    names = [
        "  " * depth + " ".join(name.split())
        for name, depth in zip(shown["name"], shown["depth"], strict=True)
    ]
    lines = _pad(["concept", *names], left=True)
    for column, (title, write) in formats.items():
        if column in shown:
            cells = ["-" if pd.isna(v) or v == "undefined" else write(v) for v in shown[column]]
            padded = _pad([title, *cells], left=write is str)
            lines = [f"{line}  {cell}" for line, cell in zip(lines, padded, strict=True)]
    if hidden:
        lines.append(f"... and {hidden} more: see summary()")
    return "\n".join(line.rstrip() for line in lines)


def _pad(cells: list[str], left: bool) -> list[str]:
    widths = [
        sum(
            0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
            for c in cell
        )
        for cell in cells
    ]
    gaps = [" " * (max(widths) - width) for width in widths]
    return [cell + gap if left else gap + cell for cell, gap in zip(cells, gaps, strict=True)]
