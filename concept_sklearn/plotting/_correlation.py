"""Square matrices, with the graph's blocks marked."""

from __future__ import annotations

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from .._data import bind
from .._support.labels import SCALES, number
from ..graph import UNASSIGNED, ConceptGraph, GraphLike, as_graph, split_path
from ._bars import series_bars
from ._nodes import by_path
from ._style import (
    DIVERGING,
    GREY,
    INK,
    SEQUENTIAL,
    WIDTH,
    Figure,
    branch_colours,
    figure,
    with_cell_text,
    with_least_width,
    with_notes,
)
from ._text import literal, short_labels

_MOST_TICKS, _SIDE = 42, 560
_SIDES = {"mean_abs": "inside the concept", "mean_abs_outside": "with the columns outside"}


def correlation_block(graph: GraphLike, matrix: pd.DataFrame, title: str = "Correlation") -> Figure:
    """Draw a correlation matrix with the concepts' blocks outlined and labelled. NaN is grey.

    Parameters
    ----------
    graph : ConceptGraph, dict or path
        The concept tree.
    matrix : DataFrame
        A square frame by column or by concept, as from ``matrix="features"`` or ``"concepts"``.
        Or the table of `feature_correlation`, `nullity_correlation` or `shap_correlation`. That
        holds no pairs, so it gives bars: each concept's correlation inside and with the rest.
    title : str
        The figure's title.
    """
    if isinstance(matrix, pd.DataFrame) and not _is_square(matrix) and "mean_abs" in matrix:
        table = by_path(matrix, list(_SIDES))
        series = {side: table[[column]] for column, side in _SIDES.items()}
        bars = series_bars(graph, series, title, "Mean absolute correlation")
        return bars.update_xaxes(range=[0, 1])
    return _square(as_graph(graph), matrix, title, {"zmin": -1, "zmax": 1, "colorscale": DIVERGING})


def _is_square(frame: pd.DataFrame) -> bool:
    return list(frame.index) == list(frame.columns)


def interaction_heatmap(graph: GraphLike, matrix: pd.DataFrame) -> Figure:
    """Draw how strongly each two concepts interact, from the matrix of `concept_interactions`."""
    attrs, title = getattr(matrix, "attrs", {}), "Interaction strength"
    if "n_rows" in attrs:
        title += f" on {attrs['n_rows']:,} rows"
    result = _square(as_graph(graph), matrix, title)
    if "scale" in attrs:
        with_notes(result, f"Mean absolute interaction. Scale: {SCALES[attrs['scale']]}.")
    return result


def _square(
    graph: ConceptGraph, matrix: pd.DataFrame, title: str, colours: dict[str, Any] | None = None
) -> Figure:
    if not isinstance(matrix, pd.DataFrame) or not _is_square(matrix):
        raise ValueError(
            "Pass a square frame with the same labels on both sides, such as "
            "feature_correlation(graph, X, matrix='features') or one of report.matrices."
        )
    paths = {node.path for node in graph.nodes} | {f"{graph.root}/{UNASSIGNED}"}
    by_concept = set(matrix.index) <= paths
    names = [split_path(str(p))[-1] for p in matrix.index]
    shapes: list[dict] = []
    notes: list[dict] = []
    if by_concept and len(set(names)) < len(names):
        names = list(matrix.index)
    if not by_concept:
        order, shapes, notes = _blocks(graph, list(matrix.index))
        matrix = matrix.iloc[order, order]
        names = list(map(str, matrix.index))
    # A trailing space keeps a name such as "3" from being read as a position.
    labels = [f"{literal(name)} " for name in names]
    side = min(_SIDE, 60 * len(names) + 60)
    trace = {
        "type": "heatmap",
        "z": matrix.to_numpy(dtype=np.float32),
        "x": labels,
        "y": labels,
        "hovertemplate": "%{y}<br>%{x}<br>%{z:.3f}<extra></extra>",
        "hoverongaps": False,
        "colorbar": {
            "thickness": 12,
            "len": 0.6,
            "x": 1,
            "xref": "container",
            "xanchor": "right",
            "outlinewidth": 0,
        },
    } | (colours or {"zmin": 0, "colorscale": SEQUENTIAL})
    if len(names) <= 12:
        write = "{:z.2f}".format if colours else number
        text = matrix.map(lambda value: "" if np.isnan(value) else write(value))
        trace = with_cell_text(trace | {"text": text.to_numpy().tolist()})
    has_ticks = len(names) <= _MOST_TICKS
    ticks = short_labels(names, 22)
    room = 20
    if has_ticks:
        room += int(6.5 * min(22, max(map(len, names))))
    axis = {
        "type": "category",
        "showticklabels": has_ticks,
        "tickvals": labels,
        "ticktext": ticks,
        "tickfont": {"size": 10},
        "showgrid": False,
        "ticks": "",
    }
    result = figure(
        [trace],
        title,
        side + 50 + room,
        margin={"l": room, "b": room, "r": max(190, WIDTH - room - side)},
        xaxis=axis | {"tickangle": -90, "range": [-0.5, len(names) - 0.5]},
        yaxis=axis | {"range": [len(names) - 0.5, -0.5]},
        plot_bgcolor=GREY,
        shapes=shapes,
        annotations=notes,
    )
    if matrix.isna().to_numpy().any():
        with_notes(result, "Grey: undefined on these rows.")
    return with_least_width(result, WIDTH)


def _blocks(graph: ConceptGraph, columns: list) -> tuple[np.ndarray, list[dict], list[dict]]:
    """Return the graph's order of the columns, and outlines and labels for runs of one concept."""
    binding = bind(graph, columns, len(columns), "ignore")
    nodes, colours = binding.graph.nodes, branch_colours(binding.graph)
    shapes, notes = [], []
    n_columns, last_label = len(columns), -np.inf
    branches = [node.name for node in nodes if node.depth == 1]
    labels = dict(zip(branches, short_labels(branches, 19), strict=True))
    for depth in (2, 1):
        holders = [n for n in reversed(binding.cut(depth)) if binding.is_concept[n]]
        owner = {j: node for node in holders for j in binding.columns[node]}
        start = 0
        for node, run in groupby(binding.order, owner.get):
            size = len(list(run))
            low, high = start - 0.5, start + size - 0.5
            start += size
            if node is None or size * _SIDE / n_columns < 4:
                continue
            colour = colours[nodes[node].path]
            line = {"color": colour, "width": 2.5} if depth == 1 else {"color": INK, "width": 0.6}
            shapes.append(
                {"type": "rect", "x0": low, "x1": high, "y0": low, "y1": high, "line": line}
            )
            middle = (low + high) / 2
            if depth == 1 and (middle - last_label) * min(_SIDE / n_columns, 60) >= 14:
                last_label = middle
                text = f'<span style="color:{colour}">■</span> {labels[nodes[node].name]}'
                place = {"x": 1, "xref": "paper", "xanchor": "left", "y": middle}
                notes.append(place | {"text": text, "showarrow": False, "font": {"size": 11}})
    return binding.order, shapes, notes
