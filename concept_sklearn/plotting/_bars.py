"""One bar per concept, in series side by side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._scores import drop_label, score_label
from .._support.labels import number, sentence
from .._support.messages import check_choice
from ..graph import GraphLike
from ._nodes import by_path, hovers, listed_rows, node_table
from ._style import LEGEND_BELOW, Figure, error_bars, figure, row_axis, with_notes
from ._text import literal, short_labels, with_range, wrapped

_PATTERNS = ("", "/", ".", "x", "-", "\\", "+", "|")
_KEY_COLOUR = "#6b737b"
_INTERVALS = {"drop_mean": ["drop_ci_low", "drop_ci_high"], "gain": ["gain_ci_low", "gain_ci_high"]}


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
    frame = by_path(frame).rename(columns={"auc_drop_mean": "drop_mean"})
    frame = by_path(frame, ["drop_mean", "strategy", "scoring"])
    scoring = scoring or frame["scoring"].iloc[0]
    check_choice("scorer", scoring, frame["scoring"].unique())
    frame = frame[frame["scoring"] == scoring]
    label = sentence(drop_label(scoring))
    columns = ["drop_mean", *_INTERVALS["drop_mean"]] if "drop_ci_low" in frame else ["drop_mean"]
    series = {name: part[columns] for name, part in frame.groupby("strategy", sort=False)}
    title = f"{label} without each concept"
    if len(series) == 1:
        title += f" ({frame['strategy'].iloc[0]})"
    return with_notes(series_bars(graph, series, title, label), intact_score(frame))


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
    """Draw several models side by side, with a bar per concept and model.

    Parameters
    ----------
    graph : ConceptGraph, dict or path
        The concept tree.
    frame : DataFrame
        The table of `compare_reports`.
    value : str, default "importance_share"
        The measure to draw. ``"drop_mean"`` and ``"gain"`` come with their intervals.
    """
    frame = by_path(frame)
    check_choice("measure", value, dict.fromkeys(c.partition("[")[0] for c in frame if "[" in c))
    names = [column[len(value) + 1 : -1] for column in frame if column.startswith(f"{value}[")]
    columns = [value, *_INTERVALS.get(value, [])]
    series = {name: frame[[f"{column}[{name}]" for column in columns]] for name in names}
    label = sentence(value.replace("_", " "))
    if value == "drop_mean":
        label = sentence(drop_label(frame["scoring"].iloc[0]))
    result = series_bars(graph, series, f"{label} by model", label)
    return result.update_xaxes(tickformat=".0%") if "share" in value else result


def row_bars(rows: pd.DataFrame, values: ArrayLike, texts: Sequence[str]) -> dict[str, Any]:
    """Return a trace with a bar for each row of a `node_table`, to be drawn on a `row_axis`."""
    return {
        "type": "bar",
        "orientation": "h",
        "x": np.asarray(values, dtype=float),
        "y": np.arange(len(rows)),
        "marker": {"color": list(rows["colour"])},
        "hovertext": hovers(rows.index, texts),
    }


def series_bars(
    graph: GraphLike, series: Mapping[str, pd.DataFrame], title: str, axis: str
) -> Figure:
    """Each series has, by path, a column of values, and perhaps two more with their intervals."""
    size = pd.concat(part.iloc[:, 0] for part in series.values()).abs().groupby(level=0).max()
    most = min(30, max(10, 64 // len(series)))
    rows, note = listed_rows(node_table(graph, size.to_frame("size")), size, most)
    labels = short_labels(series, 30)
    traces = []
    for index, (name, part) in enumerate(series.items()):
        numbers = part.reindex(rows.index).to_numpy(dtype=float)
        has_interval = numbers.shape[1] > 1
        texts = [with_range(*each) if has_interval else number(*each) for each in numbers]
        bars = row_bars(rows, numbers[:, 0], [f"{literal(name)}: {text}" for text in texts])
        if has_interval:
            bars["error_x"] = error_bars(*numbers.T)
        group = {"name": labels[index], "legendgroup": str(index), "offsetgroup": str(index)}
        marker = _patterned(list(rows["colour"]), index)
        traces.append(bars | group | {"marker": marker, "showlegend": False})
        if len(series) > 1:  # bars have their branches' colours, so the legend gets a neutral one
            key = {"type": "bar", "orientation": "h", "x": [None], "y": [None]}
            traces.append(key | group | {"marker": _patterned(_KEY_COLOUR, index)})
    axis = wrapped(axis, 30)  # on a phone, the labels leave half of the width
    if any(part.iloc[:, 1:].notna().any(axis=None) for part in series.values()):
        axis += ",<br>with 95% intervals"
    return figure(
        traces,
        title + note,
        150 + len(rows) * (11 + 10 * len(series)),
        barmode="group",
        xaxis={"title": axis},
        legend=LEGEND_BELOW,
        yaxis=row_axis(list(rows["label"])),
    )


def _patterned(colour: str | list[str], series: int) -> dict[str, Any]:
    lines = {"fgcolor": "white", "fgopacity": 0.9, "size": 6, "fillmode": "replace"}
    shape = _PATTERNS[series % len(_PATTERNS)]
    return {"color": colour, "pattern": lines | {"shape": shape, "bgcolor": colour}}
