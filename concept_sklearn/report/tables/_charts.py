"""A table's figure, with a line on how to read it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...plotting import Figure, calibration_plot
from ..contents import Contents

RELIANCE = "What the model relies on"
GAPS = "What goes missing"
TREE = "Whether the tree makes sense"
SECTIONS = (RELIANCE, GAPS, TREE, "Segments", "Groups", "Drift")
"""The order of the HTML review's headings. Any other comes after them."""

Draw = Callable[..., Figure]
"""Takes the report's `Contents`, the table's name, and the user's options."""


@dataclass(frozen=True)
class Chart:
    draw: Draw
    section: str = ""
    """Its heading in the HTML review. Empty if the review leaves it out."""
    how_to_read: str = ""
    rank: int = 0
    """Within a section, lower ranks come first, and equal ones in the order of the catalogue."""
    is_blank: Callable[[Contents, str], bool] = lambda contents, name: False
    """Whether there is nothing to see, so that the review leaves it out."""
    views: Callable[[Contents, str], list[dict[str, Any]]] = lambda contents, name: [{}]
    """The options of each figure that the review draws, such as one per scorer or class."""


def of_table(function: Callable[..., Figure], *arguments: object) -> Draw:
    """Draw with ``function(graph, table, *arguments)``."""

    def draw(contents: Contents, name: str, **options: Any) -> Figure:
        return function(contents.graph, contents.tables[name].copy(), *arguments, **options)

    return draw


def toward_pos_label(function: Callable[..., Figure]) -> Draw:
    """As `of_table`, for a table that has rows per class."""

    def draw(contents: Contents, name: str, **options: Any) -> Figure:
        options.setdefault("output", contents.meta["pos_label"])
        return of_table(function)(contents, name, **options)

    return draw


def _calibration(contents: Contents, name: str) -> Figure:
    return calibration_plot(contents.details[name])


DETAIL_CHARTS = {
    "calibration": Chart(
        _calibration,
        how_to_read="Each point is a tenth of the rows, by predicted probability. On the dotted "
        "line the predictions match what happened. Above it they are too low.",
    ),
}
"""The figures of a report's ``details``, by the frame's name."""
