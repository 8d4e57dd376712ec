"""The catalogue of a report's outputs."""

from .. import drift, performance, skill, values
from . import _ablation, _by_group, _correlation, _direction, _importance, _missing, _reasons
from ._reasons import SHARE_TITLES, describe_counted_rows

# In the order in which a report and its workbook list them.
_ALL = [
    performance.PERFORMANCE,
    performance.CHALLENGERS,
    performance.NULL_MODEL,
    performance.CALIBRATION,
    performance.LIFT,
    _importance.FEATURE_COUNTS,
    _importance.IMPORTANCE_SUM,
    _importance.CLASS_IMPORTANCE,
    _importance.UTILIZATION,
    _reasons.FREQUENT_REASONS,
    skill.CONCEPT_SKILL,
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
    drift.ATTRIBUTION_DRIFT,
    skill.SCORE_DRIFT,
    skill.SKILL_DRIFT,
    values.COLUMN_VALUES,
    _direction.EFFECT_DIRECTION,
    _direction.DEPENDENCE,
    drift.PROFILE,
    values.VALUE_PROFILE,
    skill.SKILL_PROFILE,
]
OUTPUTS = {output.name: output for output in _ALL}
