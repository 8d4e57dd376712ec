"""Frames in, Plotly figures out."""

from ._bars import ablation_bar, comparison_bar
from ._correlation import correlation_block, interaction_heatmap
from ._direction import dependence_plot, direction_bar
from ._drift import drift_lines
from ._frontier import frontier_plot
from ._groups import group_heatmap
from ._maps import auc_drop_map, joint_missing_map, rate_map, tag_map, utilization_map
from ._rows import concept_violin, waterfall
from ._scatter import coherence_importance_scatter
from ._style import MUTED, PALETTE, Figure, branch_colours, figure, with_notes
from ._sunburst import sunburst

__all__ = [
    "MUTED",
    "PALETTE",
    "Figure",
    "ablation_bar",
    "auc_drop_map",
    "branch_colours",
    "coherence_importance_scatter",
    "comparison_bar",
    "concept_violin",
    "correlation_block",
    "dependence_plot",
    "direction_bar",
    "drift_lines",
    "figure",
    "frontier_plot",
    "group_heatmap",
    "interaction_heatmap",
    "joint_missing_map",
    "rate_map",
    "sunburst",
    "tag_map",
    "utilization_map",
    "waterfall",
    "with_notes",
]
