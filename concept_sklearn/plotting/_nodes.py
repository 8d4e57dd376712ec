"""Lining a metric frame up with its graph, and choosing how much of the tree to show."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._data import concept_rows
from .._support.messages import listed, unknown
from ..graph import UNASSIGNED, ConceptGraph, GraphLike, as_graph, split_path, with_unassigned
from ._style import branch_colours
from ._text import literal, short_labels


def by_path(frame: pd.DataFrame, needs: Sequence[str] = ()) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"Pass one of the metric tables; got {type(frame).__name__}.")
    for column in needs:
        if column not in frame:
            raise ValueError(unknown("column", column, frame.columns))
    if frame.empty:
        raise ValueError("The table has no rows, so there is nothing to draw.")
    return frame.set_index("path") if "path" in frame else frame


def extended(graph: GraphLike, paths: Sequence[str]) -> ConceptGraph:
    """Return the graph with the unassigned columns among these paths. Refuse other strangers."""
    graph = as_graph(graph)
    known, holder = {node.path for node in graph.nodes}, f"{graph.root}/{UNASSIGNED}"
    extra = [path for path in dict.fromkeys(paths) if path not in known]
    if strangers := [p for p in extra if p != holder and not str(p).startswith(f"{holder}/")]:
        raise ValueError(
            f"{listed(strangers, 3)} are not in this graph. Pass the table's own graph."
        )
    if not extra:
        return graph
    columns = [split_path(path)[-1] for path in extra if path != holder]
    # A table of concepts names only the holder, and a concept cannot be empty.
    return with_unassigned(graph, columns or ["…"])


def node_table(
    graph: GraphLike, frame: pd.DataFrame | None, needs: Sequence[str] = ()
) -> pd.DataFrame:
    """Return the frame's first row per node, and its ancestors', with ``up`` and ``colour``."""
    frame = None if frame is None else by_path(frame, needs)
    graph = extended(graph, [] if frame is None else list(frame.index))
    colours = branch_colours(graph)
    nodes = pd.DataFrame(
        [(n.name, n.kind, n.depth, n.parent or "", colours[n.path]) for n in graph.nodes],
        index=[node.path for node in graph.nodes],
        columns=["name", "kind", "depth", "up", "colour"],
    )
    if frame is None:
        return nodes
    first = frame[~frame.index.duplicated()].drop(columns=nodes.columns, errors="ignore")
    return with_ancestors(nodes, frame.index).join(first)


def with_ancestors(nodes: pd.DataFrame, paths: pd.Index) -> pd.DataFrame:
    kept = set(paths)
    for path, up in zip(nodes.index[::-1], nodes["up"][::-1], strict=True):
        if path in kept:
            kept.add(up)
    return nodes[nodes.index.isin(kept)]


def numbers_of(nodes: pd.DataFrame, column: str) -> np.ndarray:
    try:
        values = nodes[column].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise ValueError(f"The column {column!r} does not hold numbers. Choose another.") from None
    return np.where(np.isfinite(values), values, np.nan)


def deepest_level(nodes: pd.DataFrame, most: int) -> int:
    """Return the greatest depth at which the tree has at most this many tips, and at least 1."""
    is_tip = ~nodes.index.isin(nodes["up"])
    counts = [
        ((nodes["depth"] == level) | (is_tip & (nodes["depth"] < level))).sum()
        for level in range(1, min(int(nodes["depth"].max()), 5) + 1)
    ]
    return max(1, sum(bool(count <= most) for count in counts))


def listed_rows(nodes: pd.DataFrame, size: pd.Series, most: int = 30) -> tuple[pd.DataFrame, str]:
    """Choose concepts for a chart with one row each. The note says if some are left out."""
    rows = concept_rows(nodes)
    rows = rows if rows.index.isin(size.dropna().index).any() else nodes
    rows = rows[rows.index.isin(size.index)]
    n_levels = max(1, (rows["depth"].value_counts().sort_index().cumsum() <= most).sum())
    rows, note = rows[rows["depth"] < rows["depth"].min() + n_levels], ""
    if len(rows) > most:
        note = f" (the largest {most} of {len(rows)})"
        rows = rows[rows.index.isin(size[rows.index].abs().nlargest(most).index)]
    is_nested = rows["depth"].nunique() > 1
    labels = [
        f"<b>{label}</b>" if is_nested and depth == 1 else label
        for label, depth in zip(node_labels(rows, 28), rows["depth"], strict=True)
    ]
    return rows.assign(label=labels), note


def node_labels(nodes: pd.DataFrame, most: int) -> list[str]:
    """Return distinct short labels. A repeated name gets as much of its path as that takes."""
    steps = [split_path(path) for path in nodes.index]
    names = pd.Series([each[-1] for each in steps], dtype=object)
    for length in range(2, max(map(len, steps), default=0) + 1):
        for row in np.flatnonzero(names.duplicated(keep=False)):
            names[row] = " › ".join(steps[row][-length:])
    return short_labels(names, most)


def hovers(paths: Sequence[str], texts: Sequence[str]) -> list[str]:
    return [f"{literal(path)}<br>{text}" for path, text in zip(paths, texts, strict=True)]


def hierarchy(nodes: pd.DataFrame, sizes: np.ndarray) -> dict[str, object]:
    """Return the arrays of a sunburst or icicle.

    Plotly draws nothing if a parent is smaller than its children, so parents grow to hold them.
    """
    parents, sizes = nodes.index.get_indexer(nodes["up"]), np.nan_to_num(np.abs(sizes))
    below = np.zeros(len(nodes) + 1)
    for node in reversed(range(len(nodes))):
        sizes[node] = max(sizes[node], below[node] * (1 + 1e-12))
        below[parents[node]] += sizes[node]
    return {
        "ids": list(nodes.index),
        "parents": list(nodes["up"]),
        "labels": short_labels(nodes["name"], 30),
        "values": sizes.tolist(),
        "branchvalues": "total",
        "sort": False,
    }
