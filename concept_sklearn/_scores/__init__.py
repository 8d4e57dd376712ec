"""Scores of predictions, the variance of their drops, and the effect on decisions."""

from ._bound import BoundScorer
from ._decisions import DecisionEffect, Decisions, check_threshold
from ._resolve import ScorerLike, Scoring, as_metric, as_scorers, auc_scorer
from ._scorers import Scorer
from ._variance import FEW_UNITS, FoldScore, Tally, Units
from .metrics import (
    METRICS,
    Centre,
    Estimate,
    Metric,
    Targets,
    decisions_for,
    drop_label,
    exposures_and_rates,
    favoured_share,
    listed_metrics,
    metric_named,
    null_predictions,
    recall_of,
    score_label,
)
