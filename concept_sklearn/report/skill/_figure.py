"""Each concept's gain beside its slope."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..._support.labels import number
from ...plotting import (
    INK,
    MUTED,
    Figure,
    Panel,
    error_bars,
    hovers,
    listed_rows,
    node_table,
    panels,
    row_axis,
    with_notes,
    with_range,
)
from ..contents import Contents

# A concept that barely moves the output has a wild slope, which would squeeze all the others.
_SLOPE_RANGE = (-1.1, 2.6)
_ROW_HEIGHT = 22


def skill_bars(contents: Contents, name: str) -> Figure:
    table, meta = contents.tables[name], contents.meta[name]
    rows, left_out = listed_rows(node_table(contents.graph, table), table["gain"])
    colours = list(rows["colour"])
    gains = _trace(rows, "gain") | {"type": "bar", "orientation": "h", "marker": {"color": colours}}
    slopes = _trace(rows, "slope") | {
        "type": "scatter",
        "mode": "markers",
        "marker": {"color": colours, "size": 9, "line": {"color": INK, "width": 0.5}},
    }
    places = row_axis(list(rows["label"]))
    slope_axis = {"range": _SLOPE_RANGE, "tickvals": [-1, 0, 1, 2]}
    parts = [
        Panel("Gain", [gains], {"nticks": 3}, places),
        Panel("Slope", [slopes], slope_axis, places | {"showticklabels": False}),
    ]
    at_one = {"type": "line", "xref": "x2", "yref": "y2 domain", "x0": 1, "x1": 1, "y0": 0, "y1": 1}
    result = panels(
        parts,
        f"What each concept earns{left_out}",
        n_columns=2,
        height=_ROW_HEIGHT * len(rows) + 20,
        gap=40,
        showlegend=False,
        shapes=[at_one | {"line": {"color": MUTED, "dash": "dash", "width": 1}}],
    )
    loss = meta["model_loss"]
    start = loss + table["gain"].iloc[0]
    total = f"Together they take the {meta['loss']} from {number(start)} to {number(loss)}."
    is_outside = (rows["slope"] < _SLOPE_RANGE[0]) | (rows["slope"] > _SLOPE_RANGE[1])
    outside = "A slope without a dot lies beyond the axis." if is_outside.any() else ""
    return with_notes(result, f"{total} Lines are 95% intervals.", outside)


def _trace(rows: pd.DataFrame, column: str) -> dict[str, Any]:
    value, low, high = (rows[column + end].to_numpy(float) for end in ("", "_ci_low", "_ci_high"))
    texts = [f"{column}: {with_range(*each)}" for each in zip(value, low, high, strict=True)]
    return {
        "x": value,
        "y": np.arange(len(rows)),
        "error_x": error_bars(value, low, high),
        "hovertext": hovers(rows.index, texts),
    }
