"""The catalogue of a report's tables."""

from ..spec import (
    DETAIL_CHARTS,
    DETAIL_NEEDS,
    DIRECTION,
    RELIANCE,
    SECTIONS,
    TREE,
    Breakdowns,
    Chart,
    Computed,
    Need,
    Request,
    Scope,
    TableSpec,
    scale_by_class,
    scale_over_classes,
)
from . import _ablation, _by_group, _correlation, _direction, _drift, _importance, _missing

# In the order in which a report lists them.
_ALL: list[TableSpec] = [
    _importance.FEATURE_COUNTS,
    _importance.IMPORTANCE_SUM,
    _importance.CLASS_IMPORTANCE,
    _importance.UTILIZATION,
    _ablation.ABLATION,
    _ablation.AUC_DROP,
    _correlation.FEATURE_CORRELATION,
    _correlation.NULLITY_CORRELATION,
    _correlation.SHAP_CORRELATION,
    _missing.COLUMN_MISSING_RATE,
    _missing.JOINT_MISSING_RATE,
    _correlation.COHERENCE_IMPORTANCE,
    _by_group.SEGMENT_IMPORTANCE,
    _by_group.CONCEPT_DISPARITY,
    _by_group.PROXY_STRENGTH,
    _drift.ATTRIBUTION_DRIFT,
    _direction.EFFECT_DIRECTION,
]
TABLES = {spec.name: spec for spec in _ALL}

__all__ = [
    "DETAIL_CHARTS",
    "DETAIL_NEEDS",
    "DIRECTION",
    "RELIANCE",
    "SECTIONS",
    "TABLES",
    "TREE",
    "Breakdowns",
    "Chart",
    "Computed",
    "Need",
    "Request",
    "Scope",
    "TableSpec",
    "scale_by_class",
    "scale_over_classes",
]
