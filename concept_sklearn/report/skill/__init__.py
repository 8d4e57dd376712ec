"""What each concept earns against the labels, and whether the outcome still follows it."""

from . import _drift_rules, _harm
from ._culprits import stopped_paths
from ._drift import SKILL_DRIFT, SKILL_PROFILE
from ._score_drift import SCORE_DRIFT, SCORE_DRIFT_COLUMNS
from ._table import CONCEPT_SKILL

RULES = [*_drift_rules.RULES, *_harm.RULES]
