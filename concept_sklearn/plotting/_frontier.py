"""What each subset of concepts scores, against what it costs."""

from __future__ import annotations

from typing import Any

import pandas as pd

from .._scores import score_label
from .._support.labels import number, sentence
from ._style import GREY, LEGEND_BELOW, MUTED, PALETTE, POSITIVE, Figure, figure, with_notes
from ._text import literal


def frontier_plot(frontier: pd.DataFrame, chosen: tuple[str, ...]) -> Figure:
    efficient = frontier[frontier["is_efficient"]]
    choice = frontier[[concepts == chosen for concepts in frontier["concepts"]]]
    others = _points(frontier[~frontier["is_efficient"]], "Other subsets", {"color": GREY})
    line = _points(efficient, "Best for its cost", {"color": PALETTE[0], "size": 8}) | {
        "mode": "lines+markers",
        "line": {"shape": "hv", "width": 1.5},  # more money buys nothing until the next subset
        "error_y": {"array": efficient["score_se"].to_numpy(), "thickness": 1, "width": 3},
    }
    ring = {"symbol": "circle-open", "size": 18, "color": POSITIVE, "line": {"width": 2.5}}
    result = figure(
        [others, line, _points(choice, "Chosen", ring)],
        "Score against cost",
        460,
        xaxis={"title": "Cost", "zeroline": False},
        yaxis={"title": literal(_axis_title(frontier.attrs["scoring"]))},
        legend=LEGEND_BELOW,
        margin={"b": 85},
    )
    if (budget := frontier.attrs["budget"]) is not None and budget <= frontier["cost"].max():
        result.add_vline(budget, line={"color": MUTED, "dash": "dot"}, annotation_text="Budget")
    return with_notes(
        result, "Cross-validated, with one standard error", f"Chosen: {_names(chosen)}"
    )


def _axis_title(scoring: str) -> str:
    name = score_label(scoring)
    return f"Negative {name}" if scoring.startswith("neg_") else sentence(name)


def _names(paths: tuple[str, ...]) -> str:
    return ", ".join(path.partition("/")[2] or path for path in paths) or "no candidate"


def _points(rows: pd.DataFrame, name: str, marker: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": rows["cost"].to_numpy(),
        "y": rows["score"].to_numpy(),
        "marker": marker,
        "hovertext": [
            f"{literal(_names(row.concepts))}<br>cost {row.cost:g}, score {number(row.score)}"
            for row in rows.itertuples()
        ],
    }
