"""Figures of per-row contributions."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from .._libraries import Link
from .._support.labels import SCALES, numbers_like, percent, sentence
from .._support.numbers import sample_rows
from ..graph import GraphLike, as_graph, split_path
from ._nodes import hovers, listed_rows, node_table
from ._style import INK, MUTED, Figure, figure, row_axis
from ._text import literal, short_labels

_MOST_STEPS, _MOST_POINTS = 24, 2000


def _one_output(
    graph: GraphLike, explanation: pd.DataFrame | pd.Series, output: Hashable | None
) -> tuple[pd.DataFrame, float, str]:
    """Return one output's columns under plain paths, its expected value, and its axis title."""
    if not isinstance(explanation, pd.DataFrame | pd.Series):
        raise TypeError("Pass the frame that explainer.explain(X) returns, or one of its rows.")
    attrs, root = explanation.attrs, as_graph(graph).root
    frame = explanation.to_frame().T if isinstance(explanation, pd.Series) else explanation
    base = np.ravel(attrs.get("expected_value", np.nan))
    title = SCALES.get(attrs.get("scale", ""), "output")
    outputs = [c[len(root) + 1 : -1] for c in frame if c.startswith(f"{root}[") and c.endswith("]")]
    if root in frame or not outputs:
        if "pos_label" in attrs:
            title += f" of class {attrs['pos_label']}"
        return frame, base[0], title
    if str(output) not in outputs:
        raise ValueError(f"The model has several outputs. Pass output= one of {outputs}.")
    suffix = f"[{output}]"
    frame = frame[[c for c in frame if c.endswith(suffix)]].rename(
        columns=lambda c: c[: -len(suffix)]
    )
    return frame, base[outputs.index(str(output)) % len(base)], f"{title} of class {output}"


def _probabilities(
    graph: GraphLike, explanation: pd.DataFrame | pd.Series, output: Hashable | None
) -> np.ndarray | None:
    """Return what the expected value and one row's output come to, if the link is known."""
    attrs, root = explanation.attrs, as_graph(graph).root
    link = "sigmoid" if attrs.get("scale") == "log_odds" else attrs.get("link")
    if link is None:
        return None
    row = explanation if isinstance(explanation, pd.Series) else explanation.iloc[0]
    base = np.ravel(attrs["expected_value"])
    totals = [c for c in row.index if c == root or (c.startswith(f"{root}[") and c.endswith("]"))]
    if len(totals) != len(base):  # a class's probability depends on every class's output
        return None
    position = 0 if totals == [root] else totals.index(f"{root}[{output}]")
    return Link(link)(np.vstack([base, base + row[totals].to_numpy(float)]))[:, position]


def waterfall(
    graph: GraphLike,
    explanation: pd.DataFrame | pd.Series,
    expand: str | Iterable[str] = (),
    *,
    output: Hashable | None = None,
) -> Figure:
    """Draw one row's way from the expected value to its output, concept by concept.

    Both ends also show as a probability, if the output is log-odds or goes through a softmax or
    normalised sigmoids. The probability at the expected value is not the mean probability.

    Parameters
    ----------
    graph : ConceptGraph, dict or path
        The concept tree.
    explanation : DataFrame or Series
        One row of `ConceptExplainer.explain`, such as ``explainer.explain(X.loc[[label]])``.
    expand : str or list of str, optional
        Concepts to open down to their columns.
    output : label, optional
        The class, if there are more than two.

    Examples
    --------
    >>> import concept_sklearn as cs
    >>> from sklearn.ensemble import HistGradientBoostingClassifier
    >>> X, y, graph = cs.datasets.make_credit(300)  # synthetic
    >>> model = HistGradientBoostingClassifier(max_iter=10, max_depth=3)
    >>> explainer = cs.ConceptExplainer(model, graph).fit(X, y)
    >>> figure = cs.waterfall(graph, explainer.explain(X[:1]), expand="Vendor")
    """
    frame, base, scale = _one_output(graph, explanation, output)
    if len(frame) != 1:
        raise ValueError(f"A waterfall shows one row; got {len(frame)}. Pass X.loc[[label]].")
    if np.isnan(base):
        raise ValueError("This row has lost its expected value. Take it straight from explain.")
    nodes = node_table(graph, frame.iloc[0].to_frame("value"))
    parts = nodes.groupby("up")["value"].sum().drop("")
    if not np.allclose(parts, nodes["value"][parts.index], atol=1e-9 * nodes["value"].abs().max()):
        raise ValueError("These contributions do not add up. Pass all of explain's columns.")
    keys = [expand] if isinstance(expand, str) else expand
    opened = [f"{key if key in nodes.index else as_graph(graph).node(key).path}/" for key in keys]
    is_open = np.array(
        [any(f"{p}/".startswith(o) or o.startswith(f"{p}/") for o in opened) for p in nodes.index]
    )
    is_open = (is_open & (nodes["kind"] == "concept")) | (nodes["depth"] == 0)
    steps = nodes[~is_open & nodes["up"].isin(nodes.index[is_open])]
    steps = steps.iloc[np.argsort(-steps["value"].abs().to_numpy(), kind="stable")]
    names = [
        name if depth == 1 else f"{nodes['name'][up]} › {name}"
        for name, depth, up in zip(steps["name"], steps["depth"], steps["up"], strict=True)
    ]
    if len(set(names)) < len(names):
        names = [" › ".join(split_path(path)[1:]) for path in steps.index]
    labels = short_labels(names, 36)
    paths, values, colours = list(steps.index), list(steps["value"]), list(steps["colour"])
    if len(values) > _MOST_STEPS:
        rest = slice(_MOST_STEPS - 1, None)
        labels[rest] = paths[rest] = [f"{len(values[rest])} others"]
        values[rest] = [sum(values[rest])]
        colours[rest] = [MUTED]
    ends = base + np.cumsum([0, *values])
    write = numbers_like(ends)
    texts = [f"+{write(value)}" if value > 0 else write(value) for value in values]
    room = 0.14 * (np.ptp(ends) or 1)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "base": ends[:-1],
        "y": np.arange(1, len(ends)),
        "marker": {"color": colours},
        "text": texts,
        "textposition": "outside",
        "cliponaxis": False,
        "hovertext": hovers(paths, texts),
    }
    marks = {
        "type": "scatter",
        "mode": "markers+text",
        "x": ends[[0, -1]],
        "y": [0, len(ends)],
        "text": [write(ends[0]), write(ends[-1])],
        "textposition": "middle right",
        "marker": {"color": INK, "symbol": "diamond", "size": 10},
        "hoverinfo": "skip",
    }
    first, last = "<b>Expected value</b>", "<b>Output</b>"
    if (probabilities := _probabilities(graph, explanation, output)) is not None:
        first += f"<br>probability {_chance(probabilities[0])}"
        last += f"<br>probability {_chance(probabilities[1])}"
    return figure(
        [bars, _connectors(ends), marks],
        f"Row {frame.index[0]}: from expected value to output",
        170 + 30 * len(values),
        showlegend=False,
        xaxis={
            "title": literal(sentence(scale)),
            "range": [ends.min() - room, ends.max() + room],
            "zeroline": False,
        },
        yaxis=row_axis([first, *labels, last]),
    )


def _connectors(ends: np.ndarray) -> dict[str, object]:
    """Join each row of a waterfall to the next, at the total so far."""
    rows = np.arange(len(ends))
    tops, bottoms = rows + 0.4, rows + 0.6  # the edges of the bars
    tops[0], bottoms[-1] = 0, len(ends)  # the marks at both ends have no thickness
    breaks = np.full(len(ends), np.nan)  # Plotly lifts the pen at NaN
    return {
        "type": "scatter",
        "mode": "lines",
        "x": np.column_stack([ends, ends, breaks]).ravel()[:-1],
        "y": np.column_stack([tops, bottoms, breaks]).ravel()[:-1],
        "line": {"color": MUTED, "width": 1},
        "hoverinfo": "skip",
    }


def _chance(probability: float) -> str:
    """Write a probability so that it is never rounded to a certainty."""
    if probability < 0.001:
        return "under 0.1%"
    if probability > 0.999:
        return "over 99.9%"
    return percent(probability)


def concept_violin(
    graph: GraphLike, explanation: pd.DataFrame, *, output: Hashable | None = None
) -> Figure:
    """Draw how each concept's contribution is spread over the rows.

    Parameters
    ----------
    graph : ConceptGraph, dict or path
        The concept tree.
    explanation : DataFrame
        The result of `ConceptExplainer.explain`. At most 2,000 random rows are drawn.
    output : label, optional
        The class, if there are more than two.
    """
    frame, _, scale = _one_output(graph, explanation, output)
    shown, size = frame.iloc[sample_rows(len(frame), _MOST_POINTS, seed=0)], frame.abs().mean()
    rows, note = listed_rows(node_table(graph, size.to_frame("size")), size, most=20)
    style = {
        "type": "violin",
        "orientation": "h",
        "points": False,
        "spanmode": "hard",
        "width": 0.9,
        "hoverinfo": "x",
    }
    traces = [
        style
        | {
            "x": shown[path].to_numpy(),
            "y0": position,
            "name": literal(row["name"]),
            "line": {"color": row["colour"], "width": 1},
        }
        for position, (path, row) in enumerate(rows.iterrows())
    ]
    sampled = f"{len(shown):,} of " if len(shown) < len(frame) else ""
    return figure(
        traces,
        f"Contributions over {sampled}{len(frame):,} rows{note}",
        120 + 38 * len(rows),
        showlegend=False,
        xaxis={"title": literal(f"Contribution ({scale})")},
        yaxis=row_axis(list(rows["label"])),
    )
