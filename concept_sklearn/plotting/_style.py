"""Colours and layout that all figures share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..graph import UNASSIGNED, ConceptGraph
from ._text import literal, wrapped

if TYPE_CHECKING:
    from plotly.graph_objects import Figure
else:
    Figure = Any  # plotly is imported on first use

WIDTH = 880
INK, MUTED, GREY, PALE = "#1f2933", "#8a9199", "#c4c8cc", "#f1f3f5"
# Okabe and Ito's colours, then Paul Tol's muted ones: both are made for colour-blind readers.
PALETTE = [
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442",
    "#332288", "#882255", "#999933", "#44aa99", "#aa4499",
]  # fmt: skip
NEGATIVE, POSITIVE = "#2166ac", "#b2182b"
DIVERGING = [(0, NEGATIVE), (0.5, "#ffffff"), (1, POSITIVE)]
SEQUENTIAL = [(0, "#ffffff"), (1, POSITIVE)]
AXIS: dict[str, Any] = {
    "automargin": True,
    "title": {"font": {"size": 13}, "standoff": 8},
    "gridcolor": "#e8eaed",
    "zerolinecolor": MUTED,
}
# Beside the chart, a legend would leave a phone no room for it.
LEGEND_BELOW = {
    "orientation": "h",
    "x": 0,
    "xref": "container",
    "y": 0,
    "yref": "container",
    "yanchor": "bottom",
    "tracegroupgap": 0,
}
ON_PAPER: dict[str, Any] = {"xref": "paper", "yref": "paper", "showarrow": False}
"""For an annotation that is placed by shares of the chart's width and height."""
GUIDE: dict[str, Any] = {
    "type": "line",
    "layer": "below",
    "line": {"color": MUTED, "dash": "dot", "width": 1},
}
_TITLE_LETTERS, _NOTE_LETTERS = 42, 52  # what fits in a line on a phone
_TITLE_LINE = 20  # pixels
_TINT_UNDER_TEXT = 0.6  # the strongest on which INK keeps a contrast of 4.5 to 1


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


def with_cell_text(heatmap: dict[str, Any]) -> dict[str, Any]:
    """Print a heatmap's ``text``. Neither of Plotly's own text colours reads on a middle shade."""
    scale = [(place, tint(colour, _TINT_UNDER_TEXT)) for place, colour in heatmap["colorscale"]]
    return heatmap | {"texttemplate": "%{text}", "textfont": {"color": INK}, "colorscale": scale}


def figure(traces: Sequence[dict[str, Any]], title: str, height: float, **layout: object) -> Figure:
    """Return a figure in the shared style. The title is plain text; more lines add height.

    A trace that has a ``hovertext`` shows only that when hovered over.
    """
    import plotly.graph_objects as go

    heading = wrapped(title, _TITLE_LETTERS)
    shared: dict[str, Any] = {
        "template": "none",
        "title": {
            "text": heading,
            "x": 0,
            "xref": "container",
            "y": 1,
            "yanchor": "top",
            "pad": {"l": 10, "t": 22},
            "font": {"size": 15},
        },
        "font": {"family": "Helvetica, Arial, sans-serif", "size": 12, "color": INK},
        "width": WIDTH,
        "height": int(height),
        "margin": {"l": 10, "r": 10, "t": 50, "b": 10},
        "hoverlabel": {"align": "left"},
    }
    if traces and traces[0]["type"] not in ("sunburst", "icicle"):
        shared = _merged(shared, {"xaxis": AXIS, "yaxis": AXIS, "margin": {"b": 55}})
    data = [each | {"hoverinfo": "text"} if "hovertext" in each else each for each in traces]
    # Plotly's update_layout would merge them too, but takes several times as long as all the rest.
    result = go.Figure(data=data, layout=_merged(shared, layout))
    _make_room(result, heading.count("<br>"))
    return result


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """As ``base | changes``, and likewise for the dicts inside them."""
    result = base | changes
    for key, change in changes.items():
        if isinstance(change, dict) and isinstance(base.get(key), dict):
            result[key] = _merged(base[key], change)
    return result


def with_notes(result: Figure, *notes: str) -> Figure:
    """Add plain text under the title, such as the scale, so that it stays with a copied figure."""
    for note in filter(None, notes):
        lines = wrapped(note, _NOTE_LETTERS)
        result.layout.title.text += f'<br><span style="font-size:12px;color:#525c66">{lines}</span>'
        _make_room(result, 1 + lines.count("<br>"))
    return result


def with_least_width(result: Figure, pixels: float) -> Figure:
    """Mark a figure that would lose labels if it were narrower. The page scrolls it instead."""
    return result.update_layout(meta={"least_width": min(WIDTH, int(pixels))})


def _make_room(result: Figure, n_lines: int) -> None:
    result.layout.margin.t += _TITLE_LINE * n_lines
    result.layout.height += _TITLE_LINE * n_lines


def message(title: str, text: str) -> Figure:
    """Return a figure that only says why there is nothing to draw."""
    note = ON_PAPER | {"text": literal(text)}
    hidden = {"visible": False}
    return figure([], title, 120, annotations=[note], xaxis=hidden, yaxis=hidden)


def colour_range(values: ArrayLike) -> dict[str, Any]:
    """Return a colour axis in which white is zero."""
    values = np.asarray(values, dtype=float)
    values = values[np.isfinite(values)]
    top = float(np.abs(values).max(initial=0)) or 1.0
    is_signed = values.min(initial=0) < -0.05 * top
    return {
        "zmin": -top if is_signed else 0.0,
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


def error_bars(
    values: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str | None = INK, width: int = 2
) -> dict[str, Any]:
    """Return lines through the values, from low to high. Without a colour they take the trace's."""
    values, low, high = (np.asarray(each, dtype=float) for each in (values, low, high))
    lengths = {"array": high - values, "arrayminus": values - low}
    return lengths | {"color": colour, "thickness": 1, "width": width}
