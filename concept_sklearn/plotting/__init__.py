"""Frames in, Plotly figures out. Figures that live with their subject use the parts too."""

from ._bars import ablation_bar, comparison_bar, row_bars, series_bars
from ._correlation import correlation_block, interaction_heatmap
from ._direction import dependence_plot, direction_bar
from ._frontier import frontier_plot
from ._groups import WHOLE_MODEL, chosen_rows, compared_with, group_heatmap
from ._maps import auc_drop_map, joint_missing_map, rate_map, tag_map, utilization_map
from ._nodes import by_path, hovers, listed_rows, node_table
from ._panels import Panel, panels
from ._rows import concept_violin, waterfall
from ._scatter import coherence_importance_scatter
from ._style import (
    GUIDE,
    INK,
    LEGEND_BELOW,
    MUTED,
    PALETTE,
    Figure,
    branch_colours,
    error_bars,
    figure,
    row_axis,
    with_notes,
)
from ._sunburst import sunburst
from ._text import literal, short_labels, with_range
from ._words import Words, in_words
