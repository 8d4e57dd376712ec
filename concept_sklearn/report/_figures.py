"""The figure for each table, with a line on how to read it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .. import plotting
from .._support.messages import check_choice
from ..plotting import Figure

if TYPE_CHECKING:
    from ._report import ConceptReport

_MOST_DRAWN_COLUMNS = 600


@dataclass(frozen=True)
class Chart:
    draw: Callable[..., Figure]
    """Takes the report, the table's name, and options."""
    section: str = ""
    """Its heading in the HTML review. Empty if the review leaves it out."""
    how_to_read: str = ""


def _of_table(function: Callable[..., Figure], *arguments: Any) -> Callable[..., Figure]:
    return lambda report, name, **options: function(
        report.graph, report[name], *arguments, **options
    )


def _by_class(function: Callable[..., Figure]) -> Callable[..., Figure]:
    def draw(report: ConceptReport, name: str, **options: Any) -> Figure:
        return function(
            report.graph, report[name], **{"output": report.meta["pos_label"]} | options
        )

    return draw


def _of_matrix(title: str, by_concept: bool = False) -> Callable[..., Figure]:
    def draw(report: ConceptReport, name: str, matrix: str | None = None) -> Figure:
        is_wide = report.meta["n_features"] > _MOST_DRAWN_COLUMNS
        matrix = matrix or ("concepts" if by_concept or is_wide else "features")
        check_choice("matrix", matrix, ("features", "concepts"))
        square = report.matrices[name if matrix == "features" else f"{name}_concepts"]
        if name == "nullity_correlation" and (varies := square.notna().any()).any():
            square = square.loc[varies, varies]
        return plotting.correlation_block(report.graph, square, title)

    return draw


_RELIANCE, _GAPS, _TREE = (
    "What the model relies on",
    "What goes missing",
    "Whether the tree makes sense",
)
CHARTS = {
    "feature_counts": Chart(_of_table(plotting.sunburst)),
    "importance_sum": Chart(
        _of_table(plotting.sunburst),
        _RELIANCE,
        "The wider a slice, the more it moves the model's output. Outer rings split the inner "
        "ones.",
    ),
    "ablation": Chart(
        _of_table(plotting.ablation_bar),
        _RELIANCE,
        "The longer a bar, the worse the model does without that concept. An interval that reaches "
        "zero may mean no loss. A concept's bar is not the sum of its parts'.",
    ),
    "auc_drop": Chart(_of_table(plotting.auc_drop_map)),
    "utilization": Chart(
        _of_table(plotting.utilization_map),
        _RELIANCE,
        "Each cell counts the columns that have any effect on the output. Grey ones have none.",
    ),
    "column_missing_rate": Chart(
        _of_table(plotting.rate_map, "column_missing_rate", "Cells that are missing")
    ),
    "joint_missing_rate": Chart(
        _of_table(plotting.joint_missing_map),
        _GAPS,
        "The darker a cell, the more often all of its columns are missing at once.",
    ),
    "nullity_correlation": Chart(
        _of_matrix("Correlation of being missing"),
        _GAPS,
        "Red blocks are columns that go missing together. Left out are those never or always "
        "missing.",
    ),
    "coherence_importance": Chart(
        _of_table(plotting.coherence_importance_scatter),
        _TREE,
        "Concepts at the top left matter but mix unrelated columns. Dotted lines are the medians, "
        "and large points are top-level concepts.",
    ),
    "feature_correlation": Chart(
        _of_matrix("Correlation of the columns"),
        _TREE,
        "In a good tree the strong colours lie inside the outlines. Outside them, a boundary "
        "leaks.",
    ),
    "shap_correlation": Chart(
        _of_matrix("Correlation of the contributions", by_concept=True),
        _TREE,
        "Two concepts with a dark red cell push the same rows the same way, and may be "
        "substitutes.",
    ),
    "segment_importance": Chart(
        _of_table(plotting.group_heatmap),
        "Segments",
        "Each column splits one segment's importance. A star marks a segment with few rows.",
    ),
    "concept_disparity": Chart(
        _by_class(plotting.group_heatmap),
        "Groups",
        "Red concepts raise a group's output above the reference group's, and blue ones lower it. "
        "The top-level gaps add up to the whole gap. A star marks a group with few rows.",
    ),
    "proxy_strength": Chart(
        _of_table(plotting.group_heatmap),
        "Groups",
        "At 0.5 a concept says nothing about the attribute. Near 1 it gives the attribute away.",
    ),
    "attribution_drift": Chart(
        _by_class(plotting.drift_lines),
        "Drift",
        "A line rises when a concept's contributions are spread otherwise than in the baseline "
        "period. Above 0.2 is usually taken as a real shift.",
    ),
}
