"""Which way each column pushes the output."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .._support.messages import check_choice
from ..graph import GraphLike
from ._bars import row_bars
from ._nodes import by_path, hovers, node_labels, node_table
from ._panels import Panel, panels
from ._style import INK, POSITIVE, Figure, error_bars, figure, message, row_axis, tint, with_notes
from ._text import literal, short_labels, with_range

_MOST_BARS = 30
_MOST_NUMBER_TICKS = 5  # what fits under half of a phone's width
_BINS = ["bin", "value", "label", "n_rows", "contribution", "low", "high"]


def direction_bar(graph: GraphLike, frame: pd.DataFrame) -> Figure:
    """Draw an ``effect_direction`` table: a bar per column, and the side that was expected.

    Of too many columns, those against their expectation are kept first. Then come those with the
    largest ``importance_sum`` if the table has that column, or else the strongest directions.
    """
    title = "Which way each column pushes"
    nodes = node_table(graph, frame, ["direction", "expect"])
    rows = nodes[nodes["direction"].notna()]
    if rows.empty:
        return message(title, "No column has a direction")
    expected = rows["expect"].map({"+": 1.0, "-": -1.0}).astype(float)
    rows = rows.assign(
        expected=expected,
        is_against=expected * rows["direction"] < 0,
        size=rows.get("importance_sum", rows["direction"].abs()),
    )
    notes = []
    if len(rows) > _MOST_BARS:
        notes.append(f"The leading {_MOST_BARS} of {len(rows)} columns that have a direction.")
        leading = rows.sort_values(["is_against", "size"], ascending=False).index[:_MOST_BARS]
        rows = rows[rows.index.isin(leading)]
    texts = [f"{direction:+.2f}" for direction in rows["direction"]]
    printed = {"text": texts, "textfont": {"size": 11}, "constraintext": "none", "textangle": 0}
    traces = [row_bars(rows, rows["direction"], texts) | printed]
    if rows["expected"].notna().any():
        notes.append("Marks are on the expected side. A red cross: the column goes against it.")
        traces.append(_expectations(rows))
    result = figure(
        traces,
        title,
        120 + 21 * len(rows),
        showlegend=False,
        xaxis={
            "title": "Rank correlation of value<br>and contribution",
            "range": [-1.2, 1.2],
            "tickvals": [-1, -0.5, 0, 0.5, 1],
        },
        yaxis=row_axis(node_labels(rows, 26)),
    )
    return with_notes(result, *notes)


def _expectations(rows: pd.DataFrame) -> dict[str, Any]:
    positions = np.flatnonzero(rows["expected"].notna())
    rows = rows.iloc[positions]
    arrows = np.where(rows["expected"] > 0, "triangle-right", "triangle-left")
    return {
        "type": "scatter",
        "mode": "markers",
        "x": 1.1 * rows["expected"].to_numpy(),
        "y": positions,
        "marker": {
            "symbol": np.where(rows["is_against"], "x", arrows).tolist(),
            "color": np.where(rows["is_against"], POSITIVE, INK).tolist(),
            "size": 9,
        },
        "hovertext": hovers(rows.index, [f"expected {sign}" for sign in rows["expect"]]),
    }


def dependence_plot(
    graph: GraphLike, frame: pd.DataFrame, columns: str | Iterable[str] | None = None
) -> Figure:
    """Draw a panel per column, with its mean contribution in bins of its values.

    ``columns`` are names or paths. By default, all that the frame has.
    """
    title = "Contribution by value"
    if frame.empty:
        return message(title, "No column has two bins of values and an effect")
    frame = by_path(frame, _BINS)
    nodes = node_table(graph, frame).loc[frame.index.unique()]
    if columns is not None:
        nodes = _named(nodes, [columns] if isinstance(columns, str) else list(columns))
    # On one scale, a dominant column would flatten all others and hide their directions.
    yaxis = {"rangemode": "tozero", "nticks": 5, "tickfont": {"size": 10}}
    parts = []
    for path, label in zip(nodes.index, node_labels(nodes, 22), strict=True):
        bins = frame.loc[[path]].sort_values("bin")
        traces = _bin_traces(bins, nodes["colour"][path])
        parts.append(Panel(f"<b>{label}</b>", traces, _bin_axis(bins), yaxis))
    longest = max(len(text) for part in parts for text in part.xaxis["ticktext"])
    gap = 14 + 6 * min(longest, 16)  # on a phone, ticks stand upright
    result = panels(parts, title, n_columns=2, height=110, gap=gap, showlegend=False)
    return with_notes(
        result, "Mean per bin, with the 10th to 90th percentile.", "Each panel has its own range."
    )


def _named(nodes: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    if not keys:
        raise ValueError("columns is empty. Name at least one, or leave it out.")
    for key in keys:
        if key not in nodes.index:
            check_choice("binned column", key, list(nodes["name"]))
    return nodes[nodes.index.isin(keys) | nodes["name"].isin(keys)]


def _bin_traces(bins: pd.DataFrame, colour: str) -> list[dict[str, Any]]:
    """Join the bins of numbers in a band. Categories and gaps stand alone, with whiskers."""
    texts = [
        f"{literal(row.label)}, {row.n_rows:,.0f} rows: "
        + with_range(row.contribution, row.low, row.high)
        for row in bins.itertuples()
    ]
    bins = bins.assign(x=np.arange(len(bins)), hover=hovers(bins.index, texts))
    numbers, others = bins[bins["value"].notna()], bins[bins["value"].isna()]

    def means(part: pd.DataFrame) -> dict[str, Any]:
        return {
            "type": "scatter",
            "x": part["x"].to_numpy(),
            "y": part["contribution"].to_numpy(float),
            "marker": {"color": colour, "size": 5},
            "hovertext": list(part["hover"]),
        }

    band = {
        "type": "scatter",
        "mode": "none",
        "x": [*numbers["x"], *numbers["x"][::-1]],
        "y": [*numbers["low"], *numbers["high"][::-1]],
        "fill": "toself",
        "fillcolor": tint(colour, 0.25),
        "hoverinfo": "skip",
    }
    whiskers = error_bars(others["contribution"], others["low"], others["high"], colour)
    return [
        band,
        means(numbers) | {"mode": "lines+markers", "line": {"color": colour, "width": 1.5}},
        means(others) | {"mode": "markers", "error_y": whiskers},
    ]


def _bin_axis(bins: pd.DataFrame) -> dict[str, Any]:
    """Space the bins evenly, so that a long tail does not squeeze most rows into a corner."""
    values = bins["value"].to_numpy(float)
    numbers, others = np.flatnonzero(~np.isnan(values)), np.flatnonzero(np.isnan(values))
    if len(numbers) > 2 * _MOST_NUMBER_TICKS:
        # The last number gives way to the label of the gaps beside it.
        last = len(numbers) - 1 - (len(others) > 0)
        numbers = numbers[np.linspace(0, last, _MOST_NUMBER_TICKS).round().astype(int)]
    return {
        "tickvals": [*numbers, *others],
        "ticktext": _number_ticks(values[numbers]) + short_labels(bins["label"].iloc[others], 14),
        "tickfont": {"size": 10},
        "autotickangles": [0, -90],
        "ticks": "outside",
        "ticklen": 3,
        "range": [-0.6, len(bins) - 0.4],
        "showgrid": False,
        "zeroline": False,
    }


def _number_ticks(values: np.ndarray) -> list[str]:
    """Write the values with the fewest digits, from three, that tell them apart."""
    for digits in range(3, 16):
        texts = [_rounded(value, digits) for value in values]
        if len(set(texts)) == len(texts):
            break
    return texts


def _rounded(value: float, digits: int) -> str:
    if 10**digits <= abs(value) < 1e9:  # a year or an amount reads badly with an exponent
        return f"{value:.0f}"
    return f"{value:z.{digits}g}"
