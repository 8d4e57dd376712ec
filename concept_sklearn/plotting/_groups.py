"""Figures of the tables by segment, group, period and class."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd

from .._support.labels import numbers_like, percent
from .._support.messages import check_choice
from ..graph import GraphLike
from ._nodes import by_path, hovers, listed_rows, node_table
from ._style import GREY, SEQUENTIAL, Figure, colour_range, figure, literal, row_axis

_TITLES = {
    "gap": "Gap in mean contribution from the reference group",
    "proxy_strength": "How well each concept alone predicts the attribute (ROC AUC)",
    "psi": "Stability index of the contributions against the baseline period",
    "importance_share": "Share of importance",
}
_MOST_GROUPS = 40


def _is_by_class(frame: pd.DataFrame) -> bool:
    """Whether the classes themselves are what the table compares."""
    return "class" in frame and "attribute" not in frame


def _choose(
    frame: pd.DataFrame, value: str | None, output: Hashable | None
) -> tuple[pd.DataFrame, str, str]:
    """Return the rows to draw, the column to draw, and the title."""
    frame = by_path(frame)
    if not _is_by_class(frame):
        frame = by_path(frame, ["attribute"])
    value = value or next((name for name in _TITLES if name in frame), "gap")
    frame, title = by_path(frame, [value]), _TITLES.get(value, value)
    if "class" in frame and (output is not None or not _is_by_class(frame)):
        classes = frame["class"].astype(str)
        output = classes.iloc[-1] if output is None else str(output)
        check_choice("class", output, classes.unique())
        frame, title = frame[classes == output], f"{title}, class {output}"
    return frame, value, title


def group_heatmap(
    graph: GraphLike,
    frame: pd.DataFrame,
    value: str | None = None,
    *,
    output: Hashable | None = None,
) -> Figure:
    """Draw concepts against groups, for a segment, disparity, proxy, drift or class table.

    ``value`` is the column to draw, by default the table's main one. ``output`` is the class if
    the table has several, by default the last; ``class_importance`` shows them all. Small groups
    are starred.
    """
    frame, value, title = _choose(frame, value, output)
    kind = next((name for name in ("segment", "group", "period") if name in frame), None)
    if _is_by_class(frame):
        frame, kind = frame.assign(attribute="class", is_small=False), "class"
    if value == "gap" and (frame["group"] != frame["reference"]).any():
        frame = frame[frame["group"] != frame["reference"]]
    keys = ["attribute", kind] if kind else ["attribute"]
    parts = [part for _, part in frame.groupby(keys, sort=False)]
    if len(parts) > _MOST_GROUPS:
        size = "importance_sum" if kind == "class" else "n_rows"
        least = sorted(part[size].iloc[0] for part in parts)[-_MOST_GROUPS]
        title += f", the {_MOST_GROUPS} largest of {len(parts)}"
        parts = [part for part in parts if part[size].iloc[0] >= least][:_MOST_GROUPS]
    rows, note = listed_rows(node_table(graph, frame), frame[value].abs().groupby(level=0).max())
    z = np.column_stack([part[value].reindex(rows.index).to_numpy(float) for part in parts])
    is_roomy = len(parts) <= 6
    headings = [
        _heading(part.iloc[0], kind, "<br>" if is_roomy else " ", frame["attribute"].nunique() > 1)
        for part in parts
    ]
    write = percent if value == "importance_share" else numbers_like(10 * z.ravel())
    texts = [["" if np.isnan(v) else write(v) for v in row] for row in z]
    colours = colour_range(z)
    if value == "proxy_strength":
        colours = {"zmin": 0.5, "zmax": 1, "colorscale": SEQUENTIAL}
    trace = colours | {
        "type": "heatmap",
        "z": z,
        "text": texts,
        "texttemplate": "%{text}" if len(parts) <= 12 else "",
        "hovertext": [
            hovers([path] * len(parts), [f"{h}: {t}" for h, t in zip(headings, row, strict=True)])
            for path, row in zip(rows.index, texts, strict=True)
        ],
        "hoverinfo": "text",
        "colorbar": {
            "thickness": 12,
            "outlinewidth": 0,
            "tickformat": ".0%" * (value == "importance_share"),
        },
    }
    if kind and frame["attribute"].nunique() == 1:
        title += f", by {frame['attribute'].iloc[0]}"
    return figure(
        [trace],
        literal(title + note),
        (140 if is_roomy else 230) + 24 * len(rows),
        plot_bgcolor=GREY,
        xaxis={
            "tickvals": list(range(len(parts))),
            "ticktext": headings,
            "showgrid": False,
            "zeroline": False,
            "tickangle": 0 if is_roomy else -60,
        },
        yaxis=row_axis(list(rows["label"])),
    )


def _heading(row: pd.Series, kind: str | None, joint: str, names_attribute: bool) -> str:
    if kind is None:
        return literal(row["attribute"], 18)
    parts = [f"{literal(row['attribute'], 16)}:"] * names_attribute
    parts.append(literal(row[kind], 17) + "*" * bool(row["is_small"]))
    if "reference" in row and joint != " ":
        parts.append(f"against {literal(row['reference'], 12)}")
    return joint.join(parts)


def drift_lines(
    graph: GraphLike, frame: pd.DataFrame, value: str = "psi", *, output: Hashable | None = None
) -> Figure:
    """Draw a line per top-level concept over the periods of an `attribution_drift` table.

    Arguments are as in `group_heatmap`.
    """
    frame, value, title = _choose(by_path(frame, ["period"]), value, output)
    top = frame[frame["depth"] == frame["depth"][frame["depth"] > 0].min()]
    rows, note = listed_rows(
        node_table(graph, top), top[value].abs().groupby(level=0).max(), most=12
    )
    periods = list(map(str, frame["period"].unique()))
    write, traces = numbers_like(top[value]), []
    for path, row in rows.iterrows():
        values = frame.loc[[path], value].to_numpy(float)
        texts = [
            f"{literal(period)}: {write(v)}" for period, v in zip(periods, values, strict=True)
        ]
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "y": values,
                "name": literal(row["name"], 26),
                "line": {"color": row["colour"]},
                "hovertext": hovers([path] * len(texts), texts),
                "hoverinfo": "text",
            }
        )
    ticks = list(range(0, len(periods), -(-len(periods) // 12)))
    axis = {
        "tickvals": ticks,
        "ticktext": [literal(periods[t], 20) for t in ticks],
        "zeroline": False,
    }
    return figure(traces, literal(title + note), 420, showlegend=True, xaxis=axis)
