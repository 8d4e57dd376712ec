"""Figures of the tables by segment, group, period and class."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd

from .._support.labels import numbers_like, percent
from .._support.messages import check_choice
from ..graph import GraphLike
from ._nodes import by_path, hovers, listed_rows, node_table
from ._style import (
    GREY,
    SEQUENTIAL,
    Figure,
    colour_range,
    figure,
    row_axis,
    with_cell_text,
    with_least_width,
    with_notes,
)
from ._text import literal, short_labels

_TITLES = {
    "gap": "Gap in mean contribution from the reference group",
    "proxy_strength": "How well each concept alone predicts the attribute (ROC AUC)",
    "psi": "Stability index of the contributions against the baseline period",
    "importance_share": "Share of importance",
    "gain": "Gain: each concept's part of the fall in loss",
}
_MOST_GROUPS = 40
_MOST_WITH_NUMBERS = 12  # more columns leave a cell no room for its number
_BESIDE_CELLS, _NARROWEST_CELL = 240, 52  # pixels: labels and colour bar, and a number
WHOLE_MODEL = "Whole model"


def _is_by_class(frame: pd.DataFrame) -> bool:
    """Whether the classes themselves are what the table compares."""
    return "class" in frame and "attribute" not in frame


def chosen_rows(
    frame: pd.DataFrame, value: str | None, output: Hashable | None
) -> tuple[pd.DataFrame, str, str]:
    """Return the rows to draw, the column to draw, and the title."""
    frame = by_path(frame)
    if not _is_by_class(frame):
        frame = by_path(frame, ["attribute"])
    value = value or next((name for name in _TITLES if name in frame), "gap")
    frame, title = by_path(frame, [value]), _TITLES.get(value, value)
    if "class" in frame and output is not None:
        classes = frame["class"].astype(str)
        check_choice("class", str(output), classes.unique())
        frame, title = frame[classes == str(output)], f"{title}, class {output}"
    return frame, value, title


def compared_with(frame: pd.DataFrame) -> str:
    """Name the reference groups or the baseline period, if the table has any."""
    for column, role in (("reference", "Reference"), ("baseline", "Baseline")):
        if column in frame:
            firsts = frame.drop_duplicates("attribute")
            pairs = zip(firsts["attribute"], firsts[column], strict=True)
            return f"{role}: " + "; ".join(f"{name} = {label}" for name, label in pairs) + "."
    return ""


def group_heatmap(
    graph: GraphLike,
    frame: pd.DataFrame,
    value: str | None = None,
    *,
    output: Hashable | None = None,
) -> Figure:
    """Draw concepts against segments, groups, periods or classes.

    A star marks a group with too few rows, which does not set the range of the colours. Among
    proxies, † marks a concept that holds the attribute itself.

    Parameters
    ----------
    graph : ConceptGraph, dict or path
        The concept tree.
    frame : DataFrame
        A table such as ``segment_importance``, ``concept_disparity``, ``proxy_strength``,
        ``attribution_drift`` or ``class_importance``.
    value : str, optional
        The column to draw. By default, the table's main one.
    output : label, optional
        The class to draw, if the table has several. By default, all of them.
    """
    frame, value, title = chosen_rows(frame, value, output)
    kind = next((name for name in ("segment", "group", "period") if name in frame), None)
    if _is_by_class(frame):
        frame, kind = frame.assign(attribute="class", is_small=False), "class"
    if value == "gap" and (frame["group"] != frame["reference"]).any():
        frame = frame[frame["group"] != frame["reference"]]
    keys = ["attribute", kind] if kind else ["attribute"]
    if "class" in frame and kind != "class" and frame["class"].nunique() > 1:
        keys.insert(0, "class")
    parts = [part for _, part in frame.groupby(keys, sort=False)]
    if len(parts) > _MOST_GROUPS:
        size = "importance_sum" if kind == "class" else "n_rows"
        least = sorted(part[size].iloc[0] for part in parts)[-_MOST_GROUPS]
        title += f", the {_MOST_GROUPS} largest of {len(parts)}"
        parts = [part for part in parts if part[size].iloc[0] >= least][:_MOST_GROUPS]
    rows, note = listed_rows(node_table(graph, frame), frame[value].abs().groupby(level=0).max())
    is_comparison = value in ("gap", "psi")
    labels = rows["label"]
    if is_comparison and (frame["depth"] == 0).any() and (rows["depth"] > 0).all():
        root = frame.index[frame["depth"] == 0][0]
        labels = pd.concat([pd.Series({root: f"<b>{WHOLE_MODEL}</b>"}), labels])
    z = np.column_stack([part[value].reindex(labels.index).to_numpy(float) for part in parts])
    is_roomy = len(parts) <= 6
    headings = _headings([part.iloc[0] for part in parts], keys, "<br>" if is_roomy else " ")
    write = percent if value == "importance_share" else numbers_like(10 * z.ravel())
    texts = [["" if np.isnan(v) else write(v) for v in row] for row in z]
    holds = np.zeros(z.shape, dtype=bool)
    if value == "proxy_strength" and "holds_attribute" in frame:
        holds = np.column_stack(
            [labels.index.isin(part.index[part["holds_attribute"]]) for part in parts]
        )
    for row, column in np.argwhere(holds):
        texts[row][column] += " †"
    is_small = np.array([bool(part.iloc[0].get("is_small")) for part in parts])
    colours = colour_range(z)
    if not is_small.all():  # the noise of a few rows would wash out the other groups
        colours = colour_range(z[:, ~is_small])
    if value == "proxy_strength":
        colours = {"zmin": 0.5, "zmax": 1, "colorscale": SEQUENTIAL}
    trace = colours | {
        "type": "heatmap",
        "z": z,
        "text": texts,
        "hovertext": [
            hovers([path] * len(parts), [f"{h}: {t}" for h, t in zip(headings, row, strict=True)])
            for path, row in zip(labels.index, texts, strict=True)
        ],
        "colorbar": {
            "thickness": 12,
            "outlinewidth": 0,
            "tickformat": ".0%" if value == "importance_share" else "",
        },
    }
    if len(parts) <= _MOST_WITH_NUMBERS:
        trace = with_cell_text(trace)
    if kind and frame["attribute"].nunique() == 1:
        title += f", by {frame['attribute'].iloc[0]}"
    result = figure(
        [trace],
        title + note,
        (140 if is_roomy else 230) + 24 * len(labels),
        plot_bgcolor=GREY,
        xaxis={
            "tickvals": list(range(len(parts))),
            "ticktext": headings,
            "showgrid": False,
            "zeroline": False,
            "autotickangles": [0, -60],
        },
        yaxis=row_axis(list(labels)),
    )
    if kind and frame["attribute"].nunique() == 1:
        result.update_xaxes(title_text=literal(frame["attribute"].iloc[0], 30))
    if is_comparison:
        with_notes(result, compared_with(frame))
    if is_small.any():
        with_notes(result, "* Too few rows to judge.")
    if holds.any():
        with_notes(result, "† Holds the attribute itself, so it is no proxy.")
    return with_least_width(result, _BESIDE_CELLS + _NARROWEST_CELL * len(parts))


def _headings(firsts: list[pd.Series], keys: list[str], joint: str) -> list[str]:
    """Name each column of the map by its keys. An attribute that all share is in the title."""
    pieces = []
    for key in keys:
        labels = short_labels((row[key] for row in firsts), 17)
        if key == keys[-1]:
            stars = ["*" * bool(row.get("is_small")) for row in firsts]
            pieces.append([label + star for label, star in zip(labels, stars, strict=True)])
        elif key == "class":
            pieces.append([f"class {label}," for label in labels])
        elif len(set(labels)) > 1:
            pieces.append([f"{label}:" for label in labels])
    return [joint.join(heading) for heading in zip(*pieces, strict=True)]
