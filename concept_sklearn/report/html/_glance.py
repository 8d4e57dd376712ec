"""The figure of the first pages: what each concept weighs, beside what it earns."""

from __future__ import annotations

import pandas as pd

from ..._support.labels import percent
from ...plotting import Panel, error_bars, listed_rows, node_table, panels, row_axis, row_bars
from ..contents import Contents
from ._concepts import loss_without_concepts
from ._sections import Drawing

_MOST_ROWS = 10
_ROW_HEIGHT = 20


def weights_and_earnings(contents: Contents) -> Drawing | None:
    """None for a report without importance."""
    importance = contents.tables.get("importance_sum")
    if importance is None:
        return None
    nodes = node_table(contents.graph, importance)
    # A dictionary's concepts for the ID or the target hold none of the model's columns.
    top = nodes[(nodes["depth"] <= 1) & (nodes["feature_count"] > 0)]
    rows, left_out = listed_rows(top, nodes["importance_share"], _MOST_ROWS)
    rows = rows.sort_values("importance_share", ascending=False, kind="stable")
    places = row_axis(list(rows["label"]))
    shares = {"tickformat": "~%"}
    parts = [Panel("Weighs", [_bars(rows, rows["importance_share"])], shares, places)]
    title = "What each concept weighs"
    caption = "A concept's weight is its share of the importance: how much it moves the output."
    if (skill := contents.tables.get("concept_skill")) is not None:
        gains = skill[["gain", "gain_ci_low", "gain_ci_high"]] / loss_without_concepts(contents)
        gain, low, high = (column for _, column in gains.loc[rows.index].items())
        bars = _bars(rows, gain) | {"error_x": error_bars(gain, low, high)}
        parts.append(Panel("Earns", [bars], shares, places | {"showticklabels": False}))
        title += " and earns"
        caption += (
            f" It earns the share of the error ({contents.loss}) that it "
            f"removes, and all together remove {percent(gains['gain'].iloc[0])}. Under zero, it "
            "adds error. Lines are 95% intervals."
        )
    height = _ROW_HEIGHT * len(rows) + 10
    figure = panels(parts, title + left_out, n_columns=2, height=height, gap=30, showlegend=False)
    return Drawing.of(figure, caption)


def _bars(rows: pd.DataFrame, shares: pd.Series) -> dict[str, object]:
    return row_bars(rows, shares, [percent(share) for share in shares])
