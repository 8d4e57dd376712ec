"""Functions that return one row per node, indexed by path.

Each public function binds the graph and hands over to a ``*_table`` function, which reports share.
"""

from ._ablation import ablation_table, auc_drop, auc_drop_view, node_columns
from ._bins import N_BINS, ContributionBins, InputBins
from ._by_group import FEW_CLUSTERS, SMALL_GROUP, Groups, GroupStats, GroupSums, group_accumulator
from ._clusters import Clusters
from ._coherence import coherence_importance, coherence_table
from ._correlation import Correlations, feature_correlation, nullity_correlation, shap_correlation
from ._direction import DIRECTION_ROWS, Effects
from ._disparity import concept_disparity, disparity_table, references_of
from ._drift import attribution_drift, drift_table, most_edge_rows, periods_of
from ._drift_over_clusters import p_values_over_clusters
from ._importance import (
    Importance,
    counts_table,
    feature_counts,
    importance_accumulator,
    importance_sum,
    net_shares,
    utilization,
)
from ._interactions import INTERACTION_ROWS, concept_interactions, interaction_table
from ._missing import (
    MissingSums,
    column_missing_rate,
    joint_missing_rate,
    missing_accumulator,
    missing_key,
)
from ._moments import sums_per_label
from ._profile import InputProfile, Profile, input_profile
from ._protected import protected_nodes
from ._proxy import PROXY_ROWS, proxy_strength, proxy_table
from ._reasons import reasons_table
from ._segments import segment_importance, segment_table
from ._suggest import suggest_graph

__all__ = [
    "DIRECTION_ROWS",
    "FEW_CLUSTERS",
    "INTERACTION_ROWS",
    "N_BINS",
    "PROXY_ROWS",
    "SMALL_GROUP",
    "Clusters",
    "ContributionBins",
    "Correlations",
    "Effects",
    "GroupStats",
    "GroupSums",
    "Groups",
    "Importance",
    "InputBins",
    "InputProfile",
    "MissingSums",
    "Profile",
    "ablation_table",
    "attribution_drift",
    "auc_drop",
    "auc_drop_view",
    "coherence_importance",
    "coherence_table",
    "column_missing_rate",
    "concept_disparity",
    "concept_interactions",
    "counts_table",
    "disparity_table",
    "drift_table",
    "feature_correlation",
    "feature_counts",
    "group_accumulator",
    "importance_accumulator",
    "importance_sum",
    "input_profile",
    "interaction_table",
    "joint_missing_rate",
    "missing_accumulator",
    "missing_key",
    "most_edge_rows",
    "net_shares",
    "node_columns",
    "nullity_correlation",
    "p_values_over_clusters",
    "periods_of",
    "protected_nodes",
    "proxy_strength",
    "proxy_table",
    "reasons_table",
    "references_of",
    "segment_importance",
    "segment_table",
    "shap_correlation",
    "suggest_graph",
    "sums_per_label",
    "utilization",
]
