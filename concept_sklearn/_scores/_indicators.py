"""The usual figures by which each kind of model is judged, as people read them.

Unlike scores, they keep their natural sign: a log loss is positive.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._model import Predictions, Task
from ._decisions import Decisions
from .measures import MEASURES, Estimate, Targets, widest_gap

_CLASS_SCORES = ("decision_function", "predict_proba")


class Rows(NamedTuple):
    targets: Targets
    predictions: Predictions
    decisions: Decisions


@dataclass(frozen=True)
class Indicator:
    name: str
    compute: Callable[[Rows], Estimate]
    """Raises ValueError where it is undefined."""
    methods: Collection[str] = ("predict",)
    """The prediction methods, of which the model must have one."""
    bounds: tuple[float, float] = (-np.inf, np.inf)
    is_score: bool = False
    """Whether it says how good the model is, and does not only describe the rows."""
    is_pooled: bool = True
    """False for one that, like a drop, is the mean over folds."""
    is_share: bool = False
    needs_labels: bool = True


def share_of(is_counted: np.ndarray, weights: np.ndarray) -> Estimate:
    """Return a weighted share of rows. Rows of zero weight are outside its denominator."""
    if not weights.any():
        raise ValueError("no row counts toward this share")
    weights = weights / weights.sum()
    share = min(1.0, float(weights @ is_counted))  # the weights may round to over one
    return Estimate(share, weights * (is_counted - share))


def _score(name: str, low: float, high: float, measure: str | None = None) -> Indicator:
    own = MEASURES[measure or name]

    def compute(rows: Rows) -> Estimate:
        score, influence = own.compute(rows.targets, rows.predictions)
        assert influence is not None or np.isnan(score)
        if measure is None or influence is None:
            return Estimate(score, influence)
        return Estimate(-score, -influence)  # a loss

    return Indicator(name, compute, own.methods, (low, high), is_score=True, is_pooled=False)


def _loss(name: str, measure: str) -> Indicator:
    return _score(name, 0, np.inf, measure)


def _is_event(rows: Rows) -> np.ndarray:
    return rows.targets.y == rows.targets.task.positive


def _decided_among(rows: Rows, is_among: np.ndarray | bool) -> Estimate:
    positive = rows.targets.task.positive
    is_positive = None if positive is None else rows.decisions.is_decided_as(positive)
    if is_positive is None:
        raise ValueError("the model makes no decisions")
    return share_of(is_positive, rows.targets.shares * is_among)


def _share(name: str, compute: Callable[[Rows], Estimate], needs_labels: bool = True) -> Indicator:
    methods = (*_CLASS_SCORES, "predict")
    return Indicator(name, compute, methods, (0, 1), is_share=True, needs_labels=needs_labels)


def _mean_prediction(rows: Rows) -> Estimate:
    assert rows.decisions.levels is not None
    return rows.targets.mean(rows.decisions.levels.astype(float))


_GINI = _score("gini", -1, 1)
_KS = Indicator(
    "ks", lambda rows: widest_gap(rows.targets, rows.predictions), _CLASS_SCORES, (0, 1), True
)
_LOG_LOSS = _loss("log_loss", "neg_log_loss")
_OF_LABELS = [_score("accuracy", 0, 1), _score("balanced_accuracy", 0, 1)]
_EVENT_RATE = _share("event_rate", lambda rows: share_of(_is_event(rows), rows.targets.shares))
_MEAN_CHANCE = Indicator(
    "mean_prediction", _mean_prediction, ["predict_proba"], (0, 1), needs_labels=False
)
_OF_DECISIONS = [
    _share("positive_rate", lambda rows: _decided_among(rows, True), needs_labels=False),
    _share("tpr", lambda rows: _decided_among(rows, _is_event(rows))),
    _share("fpr", lambda rows: _decided_among(rows, ~_is_event(rows))),
]
_MEAN_PREDICTION = Indicator("mean_prediction", _mean_prediction, needs_labels=False)
_RANKS_TWO_CLASSES = [_score("roc_auc", 0, 1), _GINI, _KS]

# The first of each list that applies is the headline.
_BY_KIND = {
    "binary": [*_RANKS_TWO_CLASSES, _LOG_LOSS, _loss("brier", "neg_brier_score")],
    "anomaly": _RANKS_TWO_CLASSES,
    "multiclass": [_score("roc_auc_ovr", 0, 1), _LOG_LOSS, *_OF_LABELS],
    "regression": [
        _score("r2", -np.inf, 1),
        _loss("rmse", "neg_root_mean_squared_error"),
        _loss("mae", "neg_mean_absolute_error"),
        Indicator("mean_target", lambda rows: rows.targets.mean(rows.targets.y)),
        _MEAN_PREDICTION,
    ],
    "quantile": [
        _loss("pinball_loss", "neg_mean_pinball_loss"),
        _share(
            "share_below",
            lambda rows: share_of(
                rows.targets.y <= rows.predictions["predict"], rows.targets.shares
            ),
        ),
        _MEAN_PREDICTION,
    ],
    "ranking": [_score("ndcg", 0, 1)],
    "survival": [_score("concordance", 0, 1), _MEAN_PREDICTION],
}


def indicators_of(task: Task, methods: Collection[str], has_threshold: bool) -> list[Indicator]:
    """Return those that apply to predictions with these methods."""
    chosen = list(_BY_KIND[task.kind])
    if task.kind == "binary" and not task.has_class_scores:
        chosen = list(reversed(_OF_LABELS))  # only balanced accuracy has a level of chance
    if task.positive is not None:
        chosen += [_EVENT_RATE, _MEAN_CHANCE]
        if "predict" in methods or has_threshold:
            chosen += _OF_DECISIONS
    return [each for each in chosen if set(each.methods) & set(methods)]
