"""How scores, scales and numbers are written for readers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

_SCORES = {
    "roc_auc": "ROC AUC",
    "roc_auc_ovr": "ROC AUC (one-vs-rest)",
    "r2": "R²",
    "f1": "F1",
    "gini": "Gini",
    "ks": "KS",
    "ndcg": "NDCG",
    "neg_mean_pinball_loss": "pinball loss",
    "neg_score_shift": "shift of the anomaly score",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "average_precision": "average precision",
    "neg_brier_score": "Brier score",
}
_METRICS = {
    "brier": "Brier score",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
    "tpr": "true positive rate",
    "fpr": "false positive rate",
    "positive_rate": "share decided as positive",
    "share_below": "share of targets at or below the prediction",
}
SCALES = {
    "log_odds": "log-odds",
    "probability": "probability",
    "log": "log of the prediction",
    "margin": "margin",
    "identity": "units of the target",
}
# A quadrant only says on which side of two medians a concept lies. It is no verdict on the concept.
QUADRANTS = {
    "well_designed": "more important, more coherent",
    "kitchen_sink": "more important, less coherent",
    "redundant": "less important, more coherent",
    "noise": "less important, less coherent",
    "undefined": "n/a",
}


def metric_label(metric: str) -> str:
    """Name a metric of a report's ``performance``."""
    return _METRICS.get(metric) or _SCORES.get(metric, metric.replace("_", " "))


def score_label(scoring: str) -> str:
    """Name a scorer's measure. That of a negated loss is the loss."""
    if scoring.startswith("neg_"):
        return _SCORES.get(scoring, scoring[4:].replace("_", " "))
    return _SCORES.get(scoring, scoring)


def drop_label(scoring: str) -> str:
    """Name a drop as what it is: a negated loss that drops is a loss that rises."""
    if scoring.startswith("neg_"):
        return f"rise in {score_label(scoring)}"
    return f"drop in {score_label(scoring)}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: float) -> str:
    if math.isnan(value):
        return "n/a"
    if abs(value) >= 1000 or value == 0:
        return f"{abs(value) if value == 0 else value:,.0f}"
    if abs(value) < 1e-4:
        return f"{value:.1e}"
    return f"{value:.4f}" if abs(value) < 0.1 else f"{value:#.3g}".rstrip(".")


def numbers_like(values: Iterable[float]) -> Callable[[float], str]:
    """Return a writer with one number of decimals for all these values, so that they line up."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0) or 1
    decimals = max(0, 3 - math.floor(math.log10(largest)) - (largest < 0.1))
    spec = f"z,.{decimals}f" if decimals <= 7 else ".1e"
    return lambda value: "n/a" if math.isnan(value) else format(value, spec)


def percent(value: float) -> str:
    return "n/a" if math.isnan(value) else f"{value:.1%}"
