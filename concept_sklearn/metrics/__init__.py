"""Functions that return one row per node, indexed by path.

Each public function binds the graph and hands over to a ``*_table`` function, which reports share.
"""

from ._ablation import ablation_table, auc_drop, auc_drop_view, node_columns
from ._by_group import FEW_CLUSTERS, SMALL_GROUP, Groups, GroupStats, GroupSums, group_accumulator
from ._clusters import Clusters
from ._coherence import coherence_importance, coherence_table
from ._correlation import Correlations, feature_correlation, nullity_correlation, shap_correlation
from ._direction import DIRECTION_ROWS, Effects
from ._disparity import concept_disparity, disparity_table, references_of
from ._importance import (
    Importance,
    counts_table,
    feature_counts,
    importance_accumulator,
    importance_sum,
    net_shares,
    utilization,
)
from ._inputs import Importances, Names, bind_values
from ._interactions import INTERACTION_ROWS, concept_interactions, interaction_table
from ._metadata import protected_nodes
from ._missing import (
    MissingSums,
    column_missing_rate,
    joint_missing_rate,
    missing_accumulator,
    missing_key,
)
from ._moments import Moments, sums_per_label
from ._proxy import PROXY_ROWS, proxy_strength, proxy_table
from ._reasons import ReasonSums, reasons_table
from ._segments import segment_importance, segment_table
from ._suggest import suggest_graph
