"""Colours, text and layout that all figures share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..graph import UNASSIGNED, ConceptGraph

if TYPE_CHECKING:
    from plotly.graph_objects import Figure
else:
    Figure = Any  # plotly is imported on first use

WIDTH, INK, MUTED, GREY, PALE = 880, "#1f2933", "#8a9199", "#c4c8cc", "#f1f3f5"
# Okabe and Ito's colours, then Paul Tol's muted ones: both are made for colour-blind readers.
PALETTE = [
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442",
    "#332288", "#882255", "#999933", "#44aa99", "#aa4499",
]  # fmt: skip
NEGATIVE, POSITIVE = "#2166ac", "#b2182b"
DIVERGING = [(0, NEGATIVE), (0.5, "#ffffff"), (1, POSITIVE)]
SEQUENTIAL = [(0, "#ffffff"), (1, POSITIVE)]


def branch_colours(graph: ConceptGraph) -> dict[str, str]:
    """Give every node the colour of its top-level branch. Other paths are grey."""
    colours: dict[str, str] = defaultdict(lambda: MUTED, {graph.root: PALE})
    n_branches = 0
    for node in graph.nodes[1:]:
        if node.depth > 1:
            colours[node.path] = colours[node.parent or ""]
        elif node.name != UNASSIGNED:
            colours[node.path] = PALETTE[n_branches % len(PALETTE)]
            n_branches += 1
    return colours


def tint(colour: str, strength: float) -> str:
    """Mix a colour with white."""
    channels = (int(colour[i : i + 2], 16) for i in (1, 3, 5))
    return "#" + "".join(f"{round(255 + (c - 255) * strength):02x}" for c in channels)


def literal(text: object, most: int | None = None) -> str:
    """Make text that Plotly shows as typed, and not as markup, a template or mathematics."""
    text = str(text)
    if most is not None and len(text) > most:
        text = f"{text[: most - most // 3 - 1]}…{text[len(text) - most // 3 :]}"
    for sign, entity in (
        ("&", "&amp;"),
        ("<", "&lt;"),
        (">", "&gt;"),
        ("$", "&#36;"),
        ("%{", "&#37;{"),
    ):
        text = text.replace(sign, entity)
    return text


def figure(traces: Sequence[dict[str, Any]], title: str, height: float, **layout: object) -> Figure:
    import plotly.graph_objects as go

    axis = {
        "automargin": True,
        "title": {"font": {"size": 13}, "standoff": 8},
        "gridcolor": "#e8eaed",
        "zerolinecolor": MUTED,
    }
    result = go.Figure(
        data=list(traces),
        layout={
            "template": "none",
            "title": {
                "text": title,
                "x": 0,
                "xref": "container",
                "pad": {"l": 10},
                "font": {"size": 15},
            },
            "font": {"family": "Helvetica, Arial, sans-serif", "size": 12, "color": INK},
            "width": WIDTH,
            "height": int(height),
            "margin": {"l": 10, "r": 10, "t": 50, "b": 10},
            "hoverlabel": {"align": "left"},
        },
    )
    if traces and traces[0]["type"] not in ("sunburst", "icicle"):
        result.update_layout(xaxis=axis, yaxis=axis, margin_b=55)
    return result.update_layout(**layout)


def colour_range(values: ArrayLike) -> dict[str, Any]:
    """Return a colour axis in which white is zero."""
    values = np.asarray(values, dtype=float)
    values = values[np.isfinite(values)]
    top = float(np.abs(values).max(initial=0)) or 1.0
    is_signed = values.min(initial=0) < -0.05 * top
    return {
        "zmin": -top * is_signed,
        "zmax": top,
        "colorscale": DIVERGING if is_signed else SEQUENTIAL,
    }


def row_axis(labels: Sequence[str]) -> dict[str, Any]:
    """Return a y axis with one label per row, from the top. Labels may repeat or be digits."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": list(labels),
        "range": [len(labels) - 0.5, -0.5],
        "showgrid": False,
        "zeroline": False,
        "ticklabelstandoff": 6,
    }
