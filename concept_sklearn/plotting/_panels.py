"""Several small charts in one figure."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._style import AXIS, ON_PAPER, Figure, figure

_HEADING = 24  # pixels above each panel
_GUTTER = 0.1  # between columns, as a share of the width


@dataclass(frozen=True)
class Panel:
    heading: str
    traces: Sequence[dict[str, Any]]
    xaxis: dict[str, Any]
    yaxis: dict[str, Any]


def panels(
    parts: Sequence[Panel], title: str, *, n_columns: int, height: int, gap: int, **layout: object
) -> Figure:
    """Lay panels out in rows, each ``height`` pixels high with ``gap`` below it for its ticks."""
    n_columns = min(n_columns, len(parts))
    step = _HEADING + height + gap
    total = math.ceil(len(parts) / n_columns) * step - gap
    width = (1 - _GUTTER * (n_columns - 1)) / n_columns
    traces, headings = [], []
    for index, part in enumerate(parts):
        row, column = divmod(index, n_columns)
        left, top = column * (width + _GUTTER), 1 - (row * step + _HEADING) / total
        number = str(index + 1) if index else ""
        across = {"domain": [left, min(1, left + width)], "anchor": f"y{number}"}
        up = {"domain": [max(0, top - height / total), top], "anchor": f"x{number}"}
        layout[f"xaxis{number}"] = AXIS | part.xaxis | across
        layout[f"yaxis{number}"] = AXIS | part.yaxis | up
        traces += [each | {"xaxis": f"x{number}", "yaxis": f"y{number}"} for each in part.traces]
        place = {"x": left, "y": top, "xanchor": "left", "yanchor": "bottom"}
        headings.append(ON_PAPER | place | {"text": part.heading})
    layout |= {"annotations": headings, "margin": {"b": gap}}
    return figure(traces, title, 50 + total + gap, **layout)
