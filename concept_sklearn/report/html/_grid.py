"""The review's plain tables, and how their cells are written."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from ..contents import Contents

Writer = Callable[[float], str]
UNDEFINED = "–"
_SMALLEST_P_SHOWN = 0.001  # three decimals would show less as zero


@dataclass(frozen=True)
class Cell:
    text: str
    below: str = ""
    """In small print under the text, such as an interval."""


@dataclass(frozen=True, kw_only=True)
class Grid:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    n_labels: int = 1
    """How many columns, from the left, hold words and not numbers."""


def plain(value: float, write: Writer) -> Cell:
    if pd.isna(value):
        return Cell(UNDEFINED)
    return Cell(write(value))


def estimate(value: float, low: float, high: float, write: Writer) -> Cell:
    if pd.isna(value) or pd.isna(low):
        return plain(value, write)
    return Cell(write(value), f"{write(low)} to {write(high)}")


def node_cell(contents: Contents, path: str) -> Cell:
    """Name a node, with the concepts that it lies in, since names can repeat."""
    if path == contents.graph.root:
        return Cell("Whole model")
    above = " / ".join(node.name for node in contents.ancestors(path)[1:])
    return Cell(contents.graph.node(path).name, f"in {above}" if above else "")


def note_on_sample(contents: Contents, output: str) -> str:
    """Return the end of a caption. Empty if the output used every row."""
    sampled = contents.meta["sampling"].get(output)
    return f" From a sample of {sampled['rows']:,} rows." if sampled else ""


def count(value: float) -> str:
    return f"{value:,.0f}"


def two_decimals(value: float) -> str:
    return f"{value:z.2f}"


def p_value(p: float) -> str:
    if p < _SMALLEST_P_SHOWN:
        return f"<{_SMALLEST_P_SHOWN}"
    return f"{p:.3f}"
