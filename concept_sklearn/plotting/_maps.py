"""The tree as a table of cells, left to right, coloured by one property."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._scores import drop_label
from .._support.labels import number, percent, sentence
from ..graph import GraphLike
from ._bars import intact_score
from ._nodes import (
    by_path,
    deepest_level,
    extended,
    hierarchy,
    hovers,
    node_table,
    numbers_of,
    with_ancestors,
)
from ._style import (
    GREY,
    NEGATIVE,
    PALE,
    PALETTE,
    POSITIVE,
    WIDTH,
    Figure,
    colour_range,
    figure,
    tint,
    with_least_width,
    with_notes,
)
from ._text import literal, short_labels

_ROW, _MOST_ROWS = 23, 38


def _level_shown(nodes: pd.DataFrame) -> int:
    return min(3, deepest_level(nodes, _MOST_ROWS))


def _map(nodes: pd.DataFrame, fills: Sequence[str], texts: Sequence[str], title: str) -> Figure:
    """Each tip that is shown gets one row. Deeper nodes share it, and a click opens them."""
    level = _level_shown(nodes)
    parents = nodes.index.get_indexer(nodes["up"])
    n_children = np.bincount(parents[1:], minlength=len(nodes))
    sizes = np.ones(len(nodes))
    for node in np.flatnonzero(nodes["depth"] > level):
        sizes[node] = sizes[parents[node]] / n_children[parents[node]]
    trace = hierarchy(nodes, sizes)
    room = 138 // (level + 1) - 4
    marks = [
        f'<span style="color:{c}">■</span> ' if d else ""
        for c, d in zip(nodes["colour"], nodes["depth"], strict=True)
    ]
    names = short_labels(nodes["name"], max(10, room - max(len(text[:14]) for text in texts) - 2))
    trace |= {
        "type": "icicle",
        "text": [
            f"{mark}{name}  <b>{text}</b>"
            for mark, name, text in zip(marks, names, short_labels(texts, 14), strict=True)
        ],
        "textinfo": "text",
        "textposition": "middle left",
        "textfont": {"size": 11},
        "hovertext": hovers(nodes.index, [literal(text) for text in texts]),
        "marker": {"colors": list(fills), "line": {"color": "#aab0b6", "width": 0.5}},
        "leaf": {"opacity": 1},
        "maxdepth": level + 1,
        "pathbar": {"visible": False},
    }
    n_rows = int(np.round(np.asarray(trace["values"])[0]))
    height = 60 + np.clip(_ROW * n_rows, 120, 4000)
    result = figure([trace], title, height, uniformtext={"minsize": 10, "mode": "hide"})
    return with_least_width(result, WIDTH)


def _pruned(nodes: pd.DataFrame, notable: pd.Series) -> pd.DataFrame:
    """If not all concepts fit, keep the top level and the notable ones, which a cut would hide."""
    concepts = nodes[nodes["kind"] == "concept"]
    if deepest_level(nodes, _MOST_ROWS) >= min(2, concepts["depth"].max()):
        return nodes
    kept = nodes[(nodes["depth"] <= 1) | (notable & (nodes["kind"] == "concept"))].index
    return with_ancestors(nodes, kept)


def _value_fill(value: float, top: float) -> str:
    if np.isnan(value):
        return PALE
    colour = POSITIVE if value > 0 else NEGATIVE
    strongest = 0.55  # dark text stays readable on it
    return tint(colour, strongest * min(1, abs(value) / top))


def _value_map(
    nodes: pd.DataFrame, column: str, title: str, write: Callable[[float], str]
) -> Figure:
    values = numbers_of(nodes, column)
    # Nodes that only a click shows must not wash out the ones in sight.
    top = colour_range(values[nodes["depth"] <= _level_shown(nodes)])["zmax"]
    fills = [_value_fill(v, top) for v in values]
    texts = [
        "" if np.isnan(v) and not d else write(v)
        for v, d in zip(values, nodes["depth"], strict=True)
    ]
    return _map(nodes, fills, texts, title)


def _usage_text(n_used: float, total: float) -> str:
    if total == 0:
        return "not in X"
    if not n_used:
        return "unused"
    return f"{n_used:.0f}/{total:.0f}" if total > 0 else ""  # NaN for a node outside the table


def utilization_map(graph: GraphLike, frame: pd.DataFrame) -> Figure:
    """Draw the tree with the branches that the model never uses in grey, from `utilization`."""
    nodes = node_table(graph, frame, ["is_used", "used_feature_count", "feature_count"])
    nodes = _pruned(nodes, nodes["is_used"].eq(False))
    used = numbers_of(nodes, "is_used") != 0
    fills = [
        tint(colour, 0.3) if on else GREY for colour, on in zip(nodes["colour"], used, strict=True)
    ]
    texts = [
        _usage_text(n, total)
        for n, total in zip(nodes["used_feature_count"], nodes["feature_count"], strict=True)
    ]
    return _map(nodes, fills, texts, "Columns that the model uses")


def auc_drop_map(graph: GraphLike, frame: pd.DataFrame) -> Figure:
    """Draw the tree shaded by each node's drop in score.

    ``frame`` is an `auc_drop` table, or an ``ablation`` table. Of the latter, the first strategy
    and scorer are drawn.
    """
    frame = by_path(frame).rename(columns={"drop_mean": "auc_drop_mean"})
    first = frame.iloc[0]
    title = f"{sentence(drop_label(first.get('scoring', 'the score')))} without each concept"
    if "strategy" in first:
        title += f" ({first['strategy']})"
    nodes = node_table(graph, frame, ["auc_drop_mean"])
    return with_notes(_value_map(nodes, "auc_drop_mean", title, number), intact_score(frame))


def joint_missing_map(graph: GraphLike, frame: pd.DataFrame) -> Figure:
    """Draw the tree shaded by how often a whole concept is missing, from `joint_missing_rate`."""
    return rate_map(
        graph, frame, "joint_missing_rate", "Rows in which the whole concept is missing"
    )


def rate_map(graph: GraphLike, frame: pd.DataFrame, column: str, title: str) -> Figure:
    nodes = node_table(graph, frame, [column])
    return _value_map(_pruned(nodes, nodes[column] >= 0.005), column, title, percent)


def tag_map(graph: GraphLike, frame: pd.DataFrame | None = None, key: str = "tag") -> Figure:
    """Draw the tree coloured by its metadata, such as where each feed comes from.

    Parameters
    ----------
    graph : ConceptGraph, dict or path
        The concept tree.
    frame : DataFrame, optional
        A table whose nodes to draw. By default, the whole graph is drawn.
    key : str, default "tag"
        The key of the metadata. A node without it takes its parent's value, or else the one that
        all its children share.
    """
    nodes = node_table(graph, frame)
    tags: dict[str, Any] = {}
    for node in extended(graph, list(nodes.index)).nodes:
        tags[node.path] = node.metadata.get(key) or tags.get(node.parent or "")
    for up, children in reversed(list(nodes.groupby("up", sort=False))):
        below = list(dict.fromkeys(tags[path] for path in children.index))
        if up and not tags[str(up)]:
            tags[str(up)] = below[0] if len(below) == 1 else "(mixed)"
    found = [tag for tag in dict.fromkeys(tags.values()) if tag not in (None, "(mixed)")]
    colours = {tag: tint(PALETTE[::-1][i % len(PALETTE)], 0.35) for i, tag in enumerate(found)}
    shown = [tags[path] or "" for path in nodes.index]
    title = f"Concepts by {key}"
    if not found:
        title += ": no node has one"
    return _map(nodes, [colours.get(tag, PALE) for tag in shown], shown, title)
