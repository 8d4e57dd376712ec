"""The tree as rings."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .._scores import drop_label
from .._support.labels import number, percent, sentence
from ..graph import GraphLike
from ._nodes import by_path, deepest_level, hierarchy, hovers, node_table, numbers_of
from ._style import NEGATIVE, PALE, POSITIVE, Figure, figure, tint, with_least_width
from ._text import literal

_DEFAULTS = (
    "importance_sum",
    "count",
    "auc_drop_mean",
    "drop_mean",
    "joint_missing_rate",
    "column_missing_rate",
    "mean_abs",
)
_SIDE = 700
_TITLES = {
    "importance_sum": "Importance",
    "count": "Columns per concept",
}


def sunburst(graph: GraphLike, frame: pd.DataFrame, value: str | None = None) -> Figure:
    """Draw any column of a table as rings, with each node as wide as its value.

    A node is never narrower than its children together, which matters where values do not add
    up. The hover has the true value. Signed values are sized by magnitude and coloured by sign.

    Parameters
    ----------
    graph : ConceptGraph, dict or path
        The concept tree.
    frame : DataFrame
        A table that is indexed by path.
    value : str, optional
        The column to draw. By default, the table's main one.

    Examples
    --------
    Every figure is made in this way, from the graph and a table. ``figure.show()`` opens it.

    >>> import concept_sklearn as cs
    >>> X, y, graph = cs.datasets.make_credit(100)  # synthetic
    >>> figure = cs.sunburst(graph, cs.joint_missing_rate(graph, X))
    >>> figure = figure.update_layout(title="Which feeds go missing")
    """
    frame = by_path(frame)
    own = [c for c in frame.select_dtypes("number") if c != "depth"]
    usual = [c for c in _DEFAULTS if c in frame]
    value = value or (usual or own or _DEFAULTS)[0]
    nodes = node_table(graph, frame, [value])
    values = numbers_of(nodes, value)
    title = _TITLES.get(value, str(value))
    if "drop_mean" in str(value) and "scoring" in frame:
        title = sentence(drop_label(frame["scoring"].iloc[0]))
        if "strategy" in frame:
            title += f" ({frame['strategy'].iloc[0]})"
    write = "{:.0f}".format if value == "count" else number
    texts = [f"{literal(title)}: {write(v)}" for v in values]
    if value == "importance_sum" and "importance_share" in nodes:
        texts = [
            f"{t} ({percent(s)})" for t, s in zip(texts, nodes["importance_share"], strict=True)
        ]
    colours = list(nodes["colour"])
    if (values < 0).any():
        colours = np.select([values > 0, values < 0], [POSITIVE, NEGATIVE], PALE).tolist()
        title += " (red is positive, blue negative)"
    if not np.nansum(np.abs(values)):
        values, title = np.ones(len(nodes)), f"{title}: zero or undefined throughout"
    strengths = np.maximum(0.3, 1.25 - 0.25 * nodes["depth"]).clip(upper=1)
    trace = hierarchy(nodes, values) | {
        "type": "sunburst",
        "hovertext": hovers(nodes.index, texts),
        "marker": {
            "colors": list(map(tint, colours, strengths)),
            "line": {"color": "white", "width": 1},
        },
        "leaf": {"opacity": 1},
        "maxdepth": min(3, deepest_level(nodes, 45)) + 1,
        "rotation": 90,
        "textfont": {"size": 11},
    }
    result = figure([trace], title, _SIDE, uniformtext={"minsize": 11, "mode": "hide"})
    return with_least_width(result, _SIDE)
