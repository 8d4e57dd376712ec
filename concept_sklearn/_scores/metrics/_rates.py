"""Metrics that describe outcomes, predictions and decisions, each by itself."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ..._task import Predictions, Task
from .._decisions import Decisions
from ._from_means import mean_share, quotient
from ._metric import Metric, Terms, for_kinds
from ._targets import MARGINS_FIRST, Targets


def decisions_for(targets: Targets, predictions: Predictions) -> Decisions:
    return Decisions(targets.task, predictions, None, targets.threshold)


def _among_all(is_counted: np.ndarray) -> Terms:
    return [is_counted, np.ones_like(is_counted)]


def _is_event(targets: Targets) -> np.ndarray:
    return targets.y == targets.task.positive


def _decided(
    targets: Targets,
    predictions: Predictions,
    position: int | None = None,
    *,
    is_event: bool | None = None,
) -> Terms:
    """Count the rows decided as a class, by default the positive one, among all or one outcome."""
    if position is None:
        position = targets.task.positive
    assert position is not None
    is_decided = decisions_for(targets, predictions).is_decided_as(position)
    if is_decided is None:  # no row counts, so the share is undefined
        return [np.zeros(len(targets.y), bool)] * 2
    if is_event is None:
        return _among_all(is_decided)
    is_among = _is_event(targets) == is_event
    return [is_decided & is_among, is_among]


def _levels(targets: Targets, predictions: Predictions) -> Terms:
    levels = decisions_for(targets, predictions).levels
    assert levels is not None
    return [levels]


def _actual_and_expected(targets: Targets, predictions: Predictions) -> Terms:
    actual = targets.y if targets.task.classes is None else _is_event(targets)
    return [actual, *_levels(targets, predictions)]


def _shifts(targets: Targets, predictions: Predictions) -> Terms:
    """They are absolute, since a shuffle raises some rows' scores and lowers others'."""
    assert targets.intact is not None
    return [np.abs(predictions["decision_function"] - targets.intact["decision_function"])]


def _has_positive_class(task: Task) -> bool:
    return task.positive is not None


_mean = partial(Metric, sign=0, bounds=(-np.inf, np.inf))
_share = partial(
    Metric, sign=0, combine=mean_share, methods=(*MARGINS_FIRST, "predict"), is_share=True
)
_of_decisions = partial(_share, needs_decisions=True, is_listed=_has_positive_class)

_MEAN_PREDICTION = _mean(
    "mean_prediction",
    "mean prediction",
    "The mean prediction, or probability of the positive class.",
    terms=_levels,
    needs_labels=False,
    is_listed=for_kinds("regression", "quantile", "survival"),
)
# Other regressors lack it, since their mean may be zero or negative.
_ACTUAL_TO_EXPECTED = Metric(
    "actual_to_expected",
    "actual to expected",
    "Total outcomes over total predictions. Above 1, the model predicts too little.",
    terms=_actual_and_expected,
    combine=quotient,
    sign=0,
    is_ratio=True,
    is_listed=lambda task: task.tweedie_power is not None,
)
# Where some labels are not known yet, the outcomes can be compared only with this one.
_MEAN_LABELLED_PREDICTION = _mean(
    "mean_prediction_labelled",
    "mean prediction of labelled rows",
    "The mean prediction of the rows that have a label. Listed if some have none yet.",
)
_IMPACT_RATIO = _share(
    "impact_ratio",
    "impact ratio",
    "The group's rate of the favourable decision over the reference group's. Findings and the "
    "page quote the lower rate over the higher.",
)


def favoured_share(position: int) -> Metric:
    """Return the share of rows decided as this class, of which impact ratios are taken."""
    return replace(_IMPACT_RATIO, terms=partial(_decided, position=position))


def recall_of(position: int) -> Metric:
    """Return the share predicted as this class, to be taken among the rows of that class."""
    return _share(
        "recall",
        "recall",
        terms=lambda targets, predictions: _among_all(predictions["predict"] == position),
    )


METRICS = [
    _share(
        "event_rate",
        "event rate",
        "The observed share of the positive class.",
        terms=lambda targets, predictions: _among_all(_is_event(targets)),
        is_listed=_has_positive_class,
    ),
    _mean(
        "mean_target",
        "mean target",
        "The mean of the target.",
        terms=lambda targets, predictions: [targets.y],
        is_listed=for_kinds("regression"),
    ),
    _share(
        "share_below",
        "share of targets at or below the prediction",
        "The share of targets at or under the prediction.",
        terms=lambda targets, predictions: _among_all(targets.y <= predictions["predict"]),
        is_listed=for_kinds("quantile"),
    ),
    _MEAN_PREDICTION,
    replace(
        _MEAN_PREDICTION, methods=["predict_proba"], bounds=(0, 1), is_listed=_has_positive_class
    ),
    _MEAN_LABELLED_PREDICTION,
    _ACTUAL_TO_EXPECTED,
    replace(_ACTUAL_TO_EXPECTED, methods=["predict_proba"], is_listed=_has_positive_class),
    _of_decisions(
        "positive_rate",
        "share decided as positive",
        "The share of rows decided as the positive class: by the model's own decision, or from "
        "the threshold up.",
        terms=_decided,
        needs_labels=False,
    ),
    _of_decisions(
        "tpr",
        "true positive rate",
        "The share of positive rows that are decided as positive.",
        terms=partial(_decided, is_event=True),
    ),
    _of_decisions(
        "fpr",
        "false positive rate",
        "The share of the other rows that are decided as positive.",
        terms=partial(_decided, is_event=False),
    ),
    _IMPACT_RATIO,
    Metric(
        "score_shift",
        "shift of the anomaly score",
        "The mean absolute change in the anomaly score under an ablation. It scores a detector "
        "whose rows have no labels.",
        terms=_shifts,
        sign=-1,
        methods=["decision_function"],
        needs_labels=False,
        scorer="neg_score_shift",
        kinds=["anomaly"],
    ),
]
