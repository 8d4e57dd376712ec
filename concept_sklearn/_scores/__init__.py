"""Scores of predictions, the variance of their drops, and the effect on decisions."""

from ._bound import BoundScorer
from ._constant import constant_score
from ._decisions import DecisionEffect, Decisions, check_threshold
from ._indicators import Indicator, Rows, decided_as, indicators_of, share_of
from ._resolve import ScorerLike, Scoring, as_metric, as_scorers, auc_scorer
from ._scorers import Scorer
from ._variance import FEW_UNITS, FoldScore, Tally, Units
from .measures import Estimate, Targets

__all__ = [
    "FEW_UNITS",
    "BoundScorer",
    "DecisionEffect",
    "Decisions",
    "Estimate",
    "FoldScore",
    "Indicator",
    "Rows",
    "Scorer",
    "ScorerLike",
    "Scoring",
    "Tally",
    "Targets",
    "Units",
    "as_metric",
    "as_scorers",
    "auc_scorer",
    "check_threshold",
    "constant_score",
    "decided_as",
    "indicators_of",
    "share_of",
]
