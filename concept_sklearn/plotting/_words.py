"""A figure as text, for those who cannot see it."""

from __future__ import annotations

import html
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ._style import Figure

_MOST_VALUES = 60


class Words(NamedTuple):
    title: str
    """With the notes that stand under it."""
    values: list[str]
    n_left_out: int


def in_words(figure: Figure) -> Words:
    """Return the title, and what hovering over each mark would show, as plain text."""
    hovers: list[str] = []
    for trace in figure.data:
        if trace.hovertext is not None:
            hovers += filter(None, np.ravel(trace.hovertext))
        elif trace.type == "heatmap":
            hovers += _pairs(trace.x, np.asarray(trace.z))
    values = [_plain(re.sub(":?<br>", ": ", text)) for text in hovers[:_MOST_VALUES]]
    title = figure.layout.title.text.replace("<br><span", ". <span", 1)
    return Words(_plain(title.replace("<br>", " ")), values, len(hovers) - len(values))


def _pairs(names: Sequence[str], matrix: np.ndarray) -> list[str]:
    """Return the strongest pairs of a square matrix."""
    first, second = np.nonzero(np.triu(np.isfinite(matrix), k=1))
    strongest = np.argsort(-np.abs(matrix[first, second]), kind="stable")[:_MOST_VALUES]
    return [
        f"{names[i].strip()} with {names[j].strip()}: {matrix[i, j]:z.2f}"
        for i, j in zip(first[strongest], second[strongest], strict=True)
    ]


def _plain(text: str) -> str:
    # Users' own angle brackets are entities here, and so survive.
    return html.unescape(re.sub("<[^>]*>", "", text))
