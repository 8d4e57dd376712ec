"""Functions that return one row per node, indexed by path.

Each public function binds the graph and hands over to a ``*_table`` function, which reports share.
"""

from ._ablation import ablation_table, auc_drop, auc_drop_view, node_columns
from ._coherence import coherence_importance, coherence_table
from ._correlation import Correlations, feature_correlation, nullity_correlation, shap_correlation
from ._importance import Importance, counts_table, feature_counts, importance_sum, utilization
from ._missing import column_missing_rate, joint_missing_rate, missing_tables

__all__ = [
    "Correlations",
    "Importance",
    "ablation_table",
    "auc_drop",
    "auc_drop_view",
    "coherence_importance",
    "coherence_table",
    "column_missing_rate",
    "counts_table",
    "feature_correlation",
    "feature_counts",
    "importance_sum",
    "joint_missing_rate",
    "missing_tables",
    "node_columns",
    "nullity_correlation",
    "shap_correlation",
    "utilization",
]
