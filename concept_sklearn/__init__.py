"""Explain any scikit-learn-compatible model in terms of a concept tree."""

from . import datasets
from ._explainer import ConceptExplainer
from .ablation import (
    AblationContext,
    BaseAblation,
    InputAblation,
    PermutationAblation,
    RetrainAblation,
    ShapMarginalAblation,
)
from .attribution import AgnosticAttribution, LinearAttribution, TreeAttribution
from .graph import ConceptGraph
from .metrics import (
    auc_drop,
    coherence_importance,
    column_missing_rate,
    feature_correlation,
    feature_counts,
    importance_sum,
    joint_missing_rate,
    nullity_correlation,
    shap_correlation,
    utilization,
)
from .report import ConceptReport

__version__ = "0.1.0"
from ._dropout import ConceptDropout
from .ablation import ConditionalAblation, MissingAblation
from .metrics import (
    attribution_drift,
    concept_disparity,
    concept_interactions,
    proxy_strength,
    segment_importance,
    suggest_graph,
)
from .plotting import (
    ablation_bar,
    auc_drop_map,
    coherence_importance_scatter,
    comparison_bar,
    concept_violin,
    correlation_block,
    drift_lines,
    group_heatmap,
    interaction_heatmap,
    joint_missing_map,
    sunburst,
    tag_map,
    utilization_map,
    waterfall,
)
from .report import compare_reports
from .scoring import AblatedScore, ImportanceShare, best_subject_to, best_within

__all__ = [
    "AblatedScore",
    "AblationContext",
    "AgnosticAttribution",
    "BaseAblation",
    "ConceptDropout",
    "ConceptExplainer",
    "ConceptGraph",
    "ConceptReport",
    "ConditionalAblation",
    "ImportanceShare",
    "InputAblation",
    "LinearAttribution",
    "MissingAblation",
    "PermutationAblation",
    "RetrainAblation",
    "ShapMarginalAblation",
    "TreeAttribution",
    "ablation_bar",
    "attribution_drift",
    "auc_drop",
    "auc_drop_map",
    "best_subject_to",
    "best_within",
    "coherence_importance",
    "coherence_importance_scatter",
    "column_missing_rate",
    "compare_reports",
    "comparison_bar",
    "concept_disparity",
    "concept_interactions",
    "concept_violin",
    "correlation_block",
    "datasets",
    "drift_lines",
    "feature_correlation",
    "feature_counts",
    "group_heatmap",
    "importance_sum",
    "interaction_heatmap",
    "joint_missing_map",
    "joint_missing_rate",
    "nullity_correlation",
    "proxy_strength",
    "segment_importance",
    "shap_correlation",
    "suggest_graph",
    "sunburst",
    "tag_map",
    "utilization",
    "utilization_map",
    "waterfall",
]
