"""Scores of predictions, the variance of their drops, and the effect on decisions."""

from ._bound import BoundScorer
from ._decisions import DecisionEffect, Decisions, check_threshold
from ._resolve import ScorerLike, Scoring, as_metric, as_scorers, auc_scorer
from ._scorers import Scorer
from ._variance import FoldScore, Tally

__all__ = [
    "BoundScorer",
    "DecisionEffect",
    "Decisions",
    "FoldScore",
    "Scorer",
    "ScorerLike",
    "Scoring",
    "Tally",
    "as_metric",
    "as_scorers",
    "auc_scorer",
    "check_threshold",
]
