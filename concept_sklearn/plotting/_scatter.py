"""Coherence against importance."""

from __future__ import annotations

import html
from typing import Any

import numpy as np
import pandas as pd

from .._support.labels import QUADRANTS, number, sentence
from ..graph import GraphLike
from ._nodes import hovers, node_labels, node_table
from ._style import GUIDE, ON_PAPER, WIDTH, Figure, figure, with_least_width
from ._text import short_labels

_MARGIN = {"l": 70, "r": 170, "t": 50, "b": 50}
_HEIGHT, _MOST_LABELS = 560, 30
_CORNERS = {"kitchen_sink": (0, 1), "well_designed": (1, 1), "noise": (0, 0), "redundant": (1, 0)}


def coherence_importance_scatter(graph: GraphLike, frame: pd.DataFrame) -> Figure:
    """Draw the concepts of a `coherence_importance` table in their four quadrants.

    The most important points are labelled, as far as there is room. The rest have hovers.
    """
    limits = ["coherence_threshold", "importance_threshold"]
    nodes = node_table(graph, frame, ["coherence", "importance_sum", "quadrant", *limits])
    branch = nodes["name"].where(nodes["depth"] == 1).ffill()
    points = nodes.assign(branch=branch)[(nodes["depth"] > 0) & nodes["coherence"].notna()]
    points = points.assign(label=node_labels(points, 26))
    branches = list(points.groupby("branch", sort=False))
    names = short_labels((name for name, _ in branches), 20)
    across, up = nodes[limits].max()
    top = np.nanmax([*points["importance_sum"], up, 1e-300])
    x_range, y_range = (-0.08, 1.08), (-0.12 * top, 1.14 * top)
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": part["coherence"].to_numpy(),
            "y": part["importance_sum"].to_numpy(),
            "marker": {
                "color": part["colour"].iloc[0],
                "size": np.where(part["depth"] == 1, 13, 8),
                "opacity": 0.9,
                "line": {"color": "white", "width": 1},
            },
            "hovertext": hovers(
                part.index,
                [
                    f"{QUADRANTS[r.quadrant]}: coherence {r.coherence:.2f}, "
                    f"importance {number(r.importance_sum)}"
                    for r in part.itertuples()
                ],
            ),
        }
        for name, (_, part) in zip(names, branches, strict=True)
    ]
    notes: list[dict[str, Any]] = [
        ON_PAPER
        | {
            "text": f"<i>{sentence(QUADRANTS[quadrant]).replace(', ', ',<br>')}</i>",
            "x": x,
            "y": y,
            "font": {"size": 11, "color": "#6b737b"},
        }
        for quadrant, (x, y) in _CORNERS.items()
    ]
    if points.empty:
        notes.append(
            ON_PAPER | {"text": "No concept has two columns that vary", "x": 0.5, "y": 0.5}
        )
    lines = [
        GUIDE | {"x0": across, "x1": across, "yref": "paper", "y0": 0, "y1": 1},
        GUIDE | {"y0": up, "y1": up, "xref": "paper", "x0": 0, "x1": 1},
    ]
    plain = {"showgrid": False, "zeroline": False, "showline": True, "automargin": False}
    result = figure(
        traces or [{"type": "scatter", "x": [], "y": []}],
        "Coherence against importance",
        _HEIGHT,
        margin=_MARGIN,
        showlegend=len(traces) <= 20,
        annotations=notes + _labels(points, x_range, y_range),
        shapes=lines if np.isfinite(across + up) else [],
        xaxis=plain | {"title": "Coherence (mean absolute correlation inside)", "range": x_range},
        yaxis=plain | {"title": "Importance", "range": y_range},
    )
    return with_least_width(result, WIDTH)  # for which the labels were placed


def _labels(
    points: pd.DataFrame, x_range: tuple[float, float], y_range: tuple[float, float]
) -> list[dict[str, Any]]:
    """Put each label beside its point where it covers no other label or point."""
    width, height = WIDTH - _MARGIN["l"] - _MARGIN["r"], _HEIGHT - _MARGIN["t"] - _MARGIN["b"]
    points = points.sort_values("importance_sum", ascending=False)
    xs = np.interp(points["coherence"], x_range, (0, width))
    ys = np.interp(points["importance_sum"], y_range, (0, height))
    taken = np.column_stack([xs, ys, np.full((len(xs), 2), 4)])  # centres and half sizes
    labels: list[dict[str, Any]] = []
    for row, x, y in zip(points.itertuples(), xs, ys, strict=True):
        half = sum(3.3 if ord(c) < 0x2000 else 5.8 for c in html.unescape(row.label)) + 2
        for dx, dy in ((half + 6, 0), (-half - 6, 0), (0, 14), (0, -14)):
            box = np.array([x + dx, y + dy, half, 8])
            fits = half <= box[0] <= width - half and 30 <= box[1] <= height - 30
            overlaps = (np.abs(taken[:, :2] - box[:2]) < taken[:, 2:] + box[2:]).all(axis=1)
            if fits and not overlaps.any():
                taken = np.vstack([taken, box])
                place = {
                    "x": row.coherence,
                    "y": row.importance_sum,
                    "xshift": 6 * np.sign(dx),
                    "yshift": dy,
                }
                place["xanchor"] = {1: "left", 0: "center", -1: "right"}[np.sign(dx)]
                labels.append(place | {"text": row.label, "showarrow": False, "font": {"size": 11}})
                break
        if len(labels) == _MOST_LABELS:
            break
    return labels
