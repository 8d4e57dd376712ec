"""One bar per concept, in series side by side."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .._scores import drop_label, score_label
from .._support.labels import number, sentence
from .._support.messages import check_choice
from ..graph import GraphLike
from ._nodes import by_path, hovers, listed_rows, node_table
from ._style import INK, LEGEND_BELOW, Figure, figure, row_axis, with_notes
from ._text import literal, short_labels, wrapped

_PATTERNS = ("", "/", ".", "x", "-", "\\", "+", "|")
_INTERVALS = {"drop_mean": ("drop_ci_low", "drop_ci_high"), "gain": ("gain_ci_low", "gain_ci_high")}


def ablation_bar(graph: GraphLike, frame: pd.DataFrame, scoring: str | None = None) -> Figure:
    """Draw each concept's drop with its interval, the strategies side by side.

    Parameters
    ----------
    graph : ConceptGraph, dict or path
        The concept tree.
    frame : DataFrame
        An ``ablation`` table. An `auc_drop` table has no intervals, and gives plain bars.
    scoring : str, optional
        The scorer to draw. By default, the first.
    """
    frame = by_path(
        by_path(frame).rename(columns={"auc_drop_mean": "drop_mean"}),
        ["drop_mean", "strategy", "scoring"],
    )
    scoring = scoring or frame["scoring"].iloc[0]
    check_choice("scorer", scoring, frame["scoring"].unique())
    frame = frame[frame["scoring"] == scoring]
    label = sentence(drop_label(scoring))
    interval = ("drop_ci_low", "drop_ci_high") if "drop_ci_low" in frame else None
    title = f"{label} without each concept"
    if frame["strategy"].nunique() == 1:
        title += f" ({frame['strategy'].iloc[0]})"
    result = series_bars(graph, frame, "drop_mean", "strategy", interval, title, label)
    return with_notes(result, intact_score(frame))


def intact_score(frame: pd.DataFrame) -> str:
    """Say what the first row's drop is measured from, if the table has that."""
    first = frame.iloc[0]
    if "scoring" not in first or pd.isna(first.get("baseline_score")):
        return ""
    score = first["baseline_score"]
    if first["scoring"].startswith("neg_"):
        score = -score
    return f"{sentence(score_label(first['scoring']))} with every concept: {number(score)}."


def comparison_bar(
    graph: GraphLike, frame: pd.DataFrame, value: str = "importance_share"
) -> Figure:
    """Draw one measure of a `compare_reports` table, such as ``"drop_mean"``, for each model."""
    frame = by_path(frame)
    check_choice("measure", value, dict.fromkeys(c.partition("[")[0] for c in frame if "[" in c))
    names = [column[len(value) + 1 : -1] for column in frame if column.startswith(f"{value}[")]
    interval = _INTERVALS.get(value)
    long = pd.concat(
        pd.DataFrame(
            {column: frame[f"{column}[{name}]"] for column in (value, *(interval or ()))}
        ).assign(model=name)
        for name in names
    )
    label = sentence(value.replace("_", " "))
    if value == "drop_mean":
        label = sentence(drop_label(frame["scoring"].iloc[0]))
    result = series_bars(graph, long, value, "model", interval, f"{label} by model", label)
    return result.update_xaxes(tickformat=".0%") if "share" in value else result


def series_bars(
    graph: GraphLike,
    frame: pd.DataFrame,
    value: str,
    series: str,
    interval: tuple[str, str] | None,
    title: str,
    axis: str,
) -> Figure:
    parts = list(frame.groupby(series, sort=False))
    size = frame[value].abs().groupby(level=0).max()
    rows, note = listed_rows(
        node_table(graph, frame), size, most=min(30, max(10, 64 // len(parts)))
    )
    colours = list(rows["colour"])
    traces: list[dict[str, Any]] = []
    names = short_labels((name for name, _ in parts), 30)
    for index, (name, part) in enumerate(parts):
        part = part.reindex(rows.index)
        values = part[value].to_numpy(dtype=float)
        texts = [f"{literal(name)}: {number(v)}" for v in values]
        pattern = {
            "shape": _PATTERNS[index % len(_PATTERNS)],
            "fgcolor": "white",
            "fillmode": "replace",
            "size": 6,
            "fgopacity": 0.9,
        }
        trace: dict[str, Any] = {
            "type": "bar",
            "orientation": "h",
            "name": names[index],
            "legendgroup": str(index),
            "offsetgroup": str(index),
        }
        key = trace | {
            "x": [None],
            "y": [None],
            "marker": {"color": "#6b737b", "pattern": pattern | {"bgcolor": "#6b737b"}},
        }
        trace |= {"x": values, "y": np.arange(len(rows)), "showlegend": False, "hoverinfo": "text"}
        if interval is not None:
            low, high = (part[bound].to_numpy(dtype=float) for bound in interval)
            trace["error_x"] = {
                "array": high - values,
                "arrayminus": values - low,
                "color": INK,
                "thickness": 1,
                "width": 2,
            }
            texts = [
                f"{t} ({number(a)} to {number(b)})"
                for t, a, b in zip(texts, low, high, strict=True)
            ]
        trace |= {
            "marker": {"color": colours, "pattern": pattern | {"bgcolor": colours}},
            "hovertext": hovers(rows.index, texts),
        }
        traces += [trace, key] if len(parts) > 1 else [trace]
    axis = wrapped(axis, 30)  # on a phone, the labels leave half of the width
    if interval and frame[interval[0]].notna().any():
        axis += ",<br>with 95% intervals"
    return figure(
        traces,
        title + note,
        150 + len(rows) * (11 + 10 * len(parts)),
        barmode="group",
        xaxis={"title": axis},
        legend=LEGEND_BELOW,
        yaxis=row_axis(list(rows["label"])),
    )
