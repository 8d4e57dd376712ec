"""An output's figure, with a line on how to read it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..._support.labels import SCALES
from ...plotting import Figure, with_notes
from ..contents import Contents

QUALITY = "Does it work?"
RELIANCE = "What does it rest on?"
GROUPS = "Whom does it treat differently?"
STABILITY = "Is it stable?"
QUESTIONS = (QUALITY, RELIANCE, GROUPS, STABILITY)
"""The headings of the HTML review's findings and of its body, in order."""

WEIGHTS = "Importance and gains in detail"
DIRECTION = "Which way the columns push"
GAPS = "What goes missing"
TREE = "Whether the tree makes sense"
APPENDIX = (WEIGHTS, DIRECTION, GAPS, TREE)
"""The first headings of its appendix. Any other comes after them."""

Draw = Callable[..., Figure]
"""Takes the report's `Contents`, the output's name, and the user's options."""
Views = Callable[[Contents, str], list[dict[str, Any]]]
Meta = Mapping[str, Any]
Note = Callable[[Meta], str]

_SCORED_TASKS = ("anomaly", "ranking", "survival")  # their output is not in the target's units
_MOST_CLASS_FIGURES = 6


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
    views: Views = lambda contents, name: [{}]
    """The options of each figure that the review draws, such as one per scorer or class."""


def of_table(function: Callable[..., Figure], *arguments: object) -> Draw:
    """Draw with ``function(graph, table, *arguments)``."""

    def draw(contents: Contents, name: str, **options: Any) -> Figure:
        return function(contents.graph, contents.frames[name].copy(), *arguments, **options)

    return draw


def noted(draw: Draw, *notes: Note) -> Draw:
    """Add what only the report's ``meta`` knows to a figure."""

    def draw_with_notes(contents: Contents, name: str, **options: Any) -> Figure:
        result = draw(contents, name, **options)
        return with_notes(result, *(note(contents.meta) for note in notes))

    return draw_with_notes


def _scale(meta: Meta) -> str:
    scale = meta["attribution"]["scale"]
    if scale == "identity" and meta["task"] in _SCORED_TASKS:
        return f"the model's {meta['task']} score"
    return SCALES[scale]


def _has_several_outputs(meta: Meta) -> bool:
    return len(meta["classes"] or ()) > 2


def scale_of_one_output(meta: Meta) -> str:
    if meta["pos_label"] is None:
        return f"Scale: {_scale(meta)}."
    return f"Scale: {_scale(meta)} of class {meta['pos_label']}."


def scale_by_class(meta: Meta) -> str:
    if _has_several_outputs(meta):
        return f"Scale: {_scale(meta)} of the class."
    return scale_of_one_output(meta)


def scale_over_classes(meta: Meta) -> str:
    if _has_several_outputs(meta):
        return f"Scale: {_scale(meta)}, averaged over the classes."
    return scale_of_one_output(meta)


def positive_class(meta: Meta) -> str:
    if meta["pos_label"] is None:
        return ""
    return f"Positive class: {meta['pos_label']}."


def toward_pos_label(function: Callable[..., Figure]) -> Draw:
    """As `of_table`, for a table that has rows per class. Without ``pos_label``, it draws all."""

    def draw(contents: Contents, name: str, **options: Any) -> Figure:
        options.setdefault("output", contents.meta["pos_label"])
        return of_table(function)(contents, name, **options)

    return noted(draw, scale_by_class)


def each_class(measure: str) -> Views:
    """Draw a figure per class. Of many, keep those in which some node's ``measure`` peaks."""

    def views(contents: Contents, name: str) -> list[dict[str, Any]]:
        table, positive = contents.tables[name], contents.meta["pos_label"]
        if "class" not in table:
            return [{}]
        classes = list(table["class"].unique())
        if len(classes) > _MOST_CLASS_FIGURES:
            # Findings speak of a node's largest significant value, or of the positive class.
            real = table[(table["p_adjusted"] < 0.05) & ~table["is_small"]].reset_index()
            real = real.sort_values(measure, key=abs, ascending=False, kind="stable")
            named = {positive, *real.drop_duplicates(["path", "attribute"])["class"]}
            classes = [label for label in classes if label in named] or classes[:1]
        classes.sort(key=lambda label: label != positive)
        return [{"output": label} for label in classes]

    return views
