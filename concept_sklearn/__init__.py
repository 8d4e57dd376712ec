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
from .plotting import (
    ablation_bar,
    auc_drop_map,
    coherence_importance_scatter,
    correlation_block,
    joint_missing_map,
    sunburst,
    tag_map,
    utilization_map,
)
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
    "auc_drop",
    "auc_drop_map",
    "best_subject_to",
    "best_within",
    "coherence_importance",
    "coherence_importance_scatter",
    "column_missing_rate",
    "correlation_block",
    "datasets",
    "feature_correlation",
    "feature_counts",
    "importance_sum",
    "joint_missing_map",
    "joint_missing_rate",
    "nullity_correlation",
    "shap_correlation",
    "sunburst",
    "tag_map",
    "utilization",
    "utilization_map",
]
