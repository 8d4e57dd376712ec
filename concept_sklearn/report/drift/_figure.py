"""Concepts' contributions over time."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

import pandas as pd

from ..._support.labels import number
from ...graph import GraphLike
from ...plotting import (
    INK,
    LEGEND_BELOW,
    MUTED,
    WHOLE_MODEL,
    Figure,
    Panel,
    by_path,
    chosen_rows,
    compared_with,
    hovers,
    listed_rows,
    literal,
    node_table,
    panels,
    short_labels,
    with_notes,
)

_MOST_LINES, _MOST_TICKS, _MOST_CLASSES = 12, 8, 6
# A concept's index ignores how small its contributions are, so that of a minor one can be huge.
_MINOR = 0.1  # of the leading concept's importance
_USUAL_LIMIT = 0.2  # the index from which a shift is commonly taken as real
_LEGEND_ROW = 20


def drift_lines(
    graph: GraphLike, frame: pd.DataFrame, value: str = "psi", *, output: Hashable | None = None
) -> Figure:
    """Draw a line per top-level concept over the periods of an `attribution_drift` table.

    Arguments are as in `group_heatmap`. Each class has a panel. The stability index of a concept
    with under a tenth of the leading one's importance is dotted, and does not set the scale.
    """
    frame, value, title = chosen_rows(by_path(frame, ["period"]), value, output)
    notes = []
    # Other rows are called just "baseline", which needs no note.
    if value == "psi" and set(frame.get("baseline", [])) != {"baseline"}:
        notes.append(compared_with(frame))
    parts = {"": frame}
    if "class" in frame and output is None:
        parts = {f"Class {label}": part for label, part in frame.groupby("class", sort=False)}
    if len(parts) > _MOST_CLASSES:
        notes.append(
            f"The first {_MOST_CLASSES} of {len(parts)} classes. Pass output= for another."
        )
        parts = dict(list(parts.items())[:_MOST_CLASSES])

    top = frame[frame["depth"] == frame["depth"][frame["depth"] > 0].min()]
    size = top[value].abs()
    if value == "psi" and "importance_sum" in top:
        size = size * top["importance_sum"]  # so that minor concepts crowd out no others
    rows, note = listed_rows(node_table(graph, top), size.groupby(level=0).max(), _MOST_LINES)
    lines = rows[["label", "colour"]]
    if value == "psi" and (frame["depth"] == 0).any():
        lines = lines.copy()
        lines.loc[frame.index[frame["depth"] == 0][0]] = [WHOLE_MODEL, INK]

    drawn: list[Panel] = []
    for heading, part in parts.items():
        minor = _minor_concepts(part.loc[rows.index], value)
        drawn.append(_panel(part, lines, value, minor, heading, has_legend=not drawn))
        if len(minor):
            notes.append("Dotted: under a tenth of the leader's importance.")
    result = panels(
        drawn,
        title + note,
        n_columns=1,
        height=300 if len(drawn) == 1 else 190,
        gap=50,
        showlegend=True,
        legend=LEGEND_BELOW,
    )
    # The legend takes its room from the panels: on a phone, a row for every two lines.
    result.layout.height += _LEGEND_ROW * len(lines) // 2
    return with_notes(result, *dict.fromkeys(notes))


def _minor_concepts(frame: pd.DataFrame, value: str) -> pd.Index:
    """Return the concepts that are minor in every period."""
    if value != "psi" or "importance_share" not in frame:
        return pd.Index([])
    shares = frame["importance_share"].groupby(level=0).max()
    return shares.index[shares < _MINOR * shares.max()]


def _panel(
    frame: pd.DataFrame,
    lines: pd.DataFrame,
    value: str,
    minor: pd.Index,
    heading: str,
    has_legend: bool,
) -> Panel:
    periods = frame["period"].unique()
    yaxis: dict[str, Any] = {"title": "Stability index (PSI)" if value == "psi" else literal(value)}
    traces = [
        _line(frame.loc[[path]], row, value, periods, is_minor=path in minor)
        | {"showlegend": has_legend}
        for path, row in lines.iterrows()
    ]
    headings = [f"<b>{literal(heading, 40)}</b>"]
    if value == "psi":
        peaks = frame.loc[lines.index, value].groupby(level=0).max()
        ceiling = 1.15 * max(_USUAL_LIMIT, peaks.drop(minor).max())
        yaxis["range"] = [-0.03 * ceiling, ceiling]
        limit = {"x": [0, len(periods) - 1], "y": [_USUAL_LIMIT] * 2, "hoverinfo": "skip"}
        style = {"line": {"color": MUTED, "width": 1, "dash": "dash"}, "showlegend": False}
        traces.append({"type": "scatter", "mode": "lines"} | limit | style)
        above = peaks[peaks > ceiling].sort_values(ascending=False)
        if len(above):
            text = f"Off the scale: {lines['label'][above.index[0]]}, {number(above.iloc[0])}"
            if len(above) > 1:
                text += f", and {len(above) - 1} more"
            headings.append(text)
    ticks = list(range(0, len(periods), math.ceil(len(periods) / _MOST_TICKS)))
    xaxis = {"tickvals": ticks, "ticktext": short_labels(periods[ticks], 16), "zeroline": False}
    return Panel(" ".join(headings), traces, xaxis, yaxis)


def _line(
    rows: pd.DataFrame, look: pd.Series, value: str, periods: pd.Index, is_minor: bool
) -> dict[str, Any]:
    values = rows.set_index("period")[value].reindex(periods).to_numpy(float)
    texts = [f"{literal(period)}: {number(v)}" for period, v in zip(periods, values, strict=True)]
    line = {"color": look["colour"]}
    if is_minor:
        line |= {"dash": "dot", "width": 1.5}
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "y": values,
        "name": look["label"],
        "legendgroup": rows.index[0],
        "line": line,
        "hovertext": hovers([rows.index[0]] * len(texts), texts),
    }
