"""Explain any scikit-learn-compatible model in terms of a concept tree."""

from . import _compat, datasets
from ._dropout import ConceptDropout
from ._explainer import ConceptExplainer
from ._libraries import (
    CatBoostModel,
    FunctionModel,
    LightGBMBooster,
    StatsmodelsDesign,
    StatsmodelsModel,
    XGBoostBooster,
)
from ._model import as_estimator
from ._task import Caveat, Predictions
from .ablation import (
    AblationContext,
    BaseAblation,
    ConditionalAblation,
    InputAblation,
    MissingAblation,
    PermutationAblation,
    RetrainAblation,
    ShapMarginalAblation,
)
from .attribution import AgnosticAttribution, ConceptAttribution, LinearAttribution, TreeAttribution
from .graph import ConceptGraph
from .metrics import (
    auc_drop,
    coherence_importance,
    column_missing_rate,
    concept_disparity,
    concept_interactions,
    feature_correlation,
    feature_counts,
    importance_sum,
    joint_missing_rate,
    nullity_correlation,
    proxy_strength,
    segment_importance,
    shap_correlation,
    suggest_graph,
    utilization,
)
from .plotting import (
    ablation_bar,
    auc_drop_map,
    coherence_importance_scatter,
    comparison_bar,
    concept_violin,
    correlation_block,
    group_heatmap,
    interaction_heatmap,
    joint_missing_map,
    sunburst,
    tag_map,
    utilization_map,
    waterfall,
)
from .report import ConceptReport, attribution_drift, compare_reports, drift_lines
from .scoring import AblatedScore, ImportanceShare, best_subject_to, best_within
from .selection import ConceptFilter, ConceptSelector

__version__ = "0.2.0"

__all__ = [
    "AblatedScore",
    "AblationContext",
    "AgnosticAttribution",
    "BaseAblation",
    "CatBoostModel",
    "Caveat",
    "ConceptAttribution",
    "ConceptDropout",
    "ConceptExplainer",
    "ConceptFilter",
    "ConceptGraph",
    "ConceptReport",
    "ConceptSelector",
    "ConditionalAblation",
    "FunctionModel",
    "ImportanceShare",
    "InputAblation",
    "LightGBMBooster",
    "LinearAttribution",
    "MissingAblation",
    "PermutationAblation",
    "Predictions",
    "RetrainAblation",
    "ShapMarginalAblation",
    "StatsmodelsDesign",
    "StatsmodelsModel",
    "TreeAttribution",
    "XGBoostBooster",
    "ablation_bar",
    "as_estimator",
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

_CLASSES = {name: globals()[name] for name in __all__ if isinstance(globals()[name], type)}
# A pickle names a class by its module. This name stays, wherever the class's file moves.
for _class in _CLASSES.values():
    _class.__module__ = __name__
_compat.install(_CLASSES)
