"""All metrics, by name and by task."""

from __future__ import annotations

from collections.abc import Collection

from ..._task import Task
from ._auc import METRICS as AUC
from ._calibration import METRICS as CALIBRATION
from ._classification import METRICS as CLASSIFICATION
from ._counts import METRICS as COUNTS
from ._metric import Metric
from ._precision_recall import METRICS as PRECISION_RECALL
from ._ranking import METRICS as RANKING
from ._rates import METRICS as RATES
from ._regression import METRICS as REGRESSION
from ._survival import METRICS as SURVIVAL

# In the order of `report.performance`, whose first score is the headline.
METRICS = [
    *COUNTS,
    *AUC,
    *CLASSIFICATION,
    *PRECISION_RECALL,
    *REGRESSION,
    *RANKING,
    *SURVIVAL,
    *RATES,
    *CALIBRATION,
]
SCORERS = {metric.scorer: metric for metric in METRICS if metric.scorer}


def listed_metrics(task: Task, methods: Collection[str], has_threshold: bool) -> list[Metric]:
    """Return the metrics of ``report.performance``, for predictions with these methods."""
    has_decisions = "predict" in methods or has_threshold
    return [
        metric
        for metric in (each.for_task(task) for each in METRICS)
        if metric.is_listed(task)
        and set(metric.methods) & set(methods)
        and (has_decisions or not metric.needs_decisions)
    ]


def metric_named(name: str) -> Metric:
    """Find a metric of a report. One that a later release saved gets only a label."""
    unknown = Metric(name, name.replace("_", " "))
    return next((metric for metric in METRICS if metric.name == name), unknown)


def score_label(scoring: str) -> str:
    """Name what a scorer measures. For a negated loss, that is the loss."""
    if scoring in SCORERS:
        return SCORERS[scoring].label
    if scoring.startswith("neg_"):
        return scoring.removeprefix("neg_").replace("_", " ")
    return scoring


def drop_label(scoring: str) -> str:
    """Name a drop as what it is: a negated loss that drops is a loss that rises."""
    direction = "rise" if scoring.startswith("neg_") else "drop"
    return f"{direction} in {score_label(scoring)}"
