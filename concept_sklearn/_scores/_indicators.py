"""The usual figures by which each kind of model is judged, as people read them.

Unlike scores, they keep their natural sign: a log loss is positive.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._task import Predictions, Task
from . import _from_means
from ._decisions import Decisions
from .measures import (
    MARGINS_FIRST,
    MEASURES,
    Estimate,
    Targets,
    bessel_factor,
    brier_losses,
    log_losses,
    pinball_losses,
    widest_gap,
)


class Rows(NamedTuple):
    targets: Targets
    predictions: Predictions
    decisions: Decisions
    centre: float
    """A typical target, about which squares keep their digits."""


@dataclass(frozen=True, kw_only=True)
class Indicator:
    """Either it has ``terms``, and adds up over partitions, or it has a ``measure`` of all rows."""

    name: str
    terms: Callable[[Rows], np.ndarray] | None = None
    """Returns (rows, terms)."""
    combine: Callable[[np.ndarray], _from_means.Value] = _from_means.mean
    """Takes the terms' means."""
    measure: Callable[[Targets, Predictions], Estimate] | None = None
    methods: Collection[str] = ("predict",)
    """The prediction methods, of which the model must have one."""
    bounds: tuple[float, float] = (-np.inf, np.inf)
    is_score: bool = False
    """Whether it says how good the model is, and does not only describe the rows."""
    is_pooled: bool = True
    """False for one that, like a drop, is the mean over folds."""
    is_share: bool = False
    needs_labels: bool = True

    def compute(self, rows: Rows) -> Estimate:
        """Raises ValueError where it is undefined."""
        if self.terms is None:
            assert self.measure is not None
            return self.measure(rows.targets, rows.predictions)
        terms, shares = self.terms(rows), rows.targets.shares
        means = shares @ terms
        value, gradient = self.combine(means)
        influence = shares * ((terms - means) @ gradient)
        if not self.is_share:  # Wilson's interval goes by the plain variance
            influence *= bessel_factor(len(terms))
        return Estimate(value, influence)

    def is_among(self, rows: Rows) -> np.ndarray:
        """Return, for a share, which rows are in its denominator."""
        assert self.is_share and self.terms is not None
        return self.terms(rows)[:, 1] > 0


def share_of(is_counted: np.ndarray, weights: np.ndarray) -> Estimate:
    """Return a weighted share of rows. Rows of zero weight are outside its denominator."""
    weights = weights / weights.sum()
    share = min(1.0, float(weights @ is_counted))  # the weights may round to over one
    return Estimate(share, weights * (is_counted - share))


def _as_terms(*columns: np.ndarray | bool) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(*columns)).astype(float)


def _errors(rows: Rows) -> np.ndarray:
    return rows.targets.y - rows.predictions["predict"].astype(float)


def _variance_terms(rows: Rows) -> np.ndarray:
    targets = rows.targets.y - rows.centre
    return _as_terms(_errors(rows) ** 2, targets, targets**2)


def _pinball_terms(rows: Rows) -> np.ndarray:
    level = rows.targets.task.quantile
    return _as_terms(pinball_losses(np.nan if level is None else level, _errors(rows)))


def _recall_terms(rows: Rows) -> np.ndarray:
    is_right, columns = rows.predictions["predict"] == rows.targets.y, []
    for position in range(rows.targets.n_classes):
        is_of_class = rows.targets.y == position
        columns += [is_right & is_of_class, is_of_class]
    return _as_terms(*columns)


def _is_event(rows: Rows) -> np.ndarray:
    return rows.targets.y == rows.targets.task.positive


def _decided_among(rows: Rows, position: int | None, is_among: np.ndarray | bool) -> np.ndarray:
    is_decided = None if position is None else rows.decisions.is_decided_as(position)
    if is_decided is None:  # no row counts, so the share is undefined
        return np.zeros((len(rows.targets.y), 2))
    return _as_terms(is_decided & is_among, is_among)


def _positive_among(rows: Rows, is_among: np.ndarray | bool) -> np.ndarray:
    return _decided_among(rows, rows.targets.task.positive, is_among)


def _levels(rows: Rows) -> np.ndarray:
    assert rows.decisions.levels is not None
    return _as_terms(rows.decisions.levels)


_score = partial(Indicator, is_score=True, is_pooled=False, bounds=(0, 1))
_loss = partial(_score, bounds=(0, np.inf))
_share = partial(
    Indicator,
    combine=_from_means.mean_share,
    methods=(*MARGINS_FIRST, "predict"),
    bounds=(0, 1),
    is_share=True,
)


def _measured(name: str, bounds: tuple[float, float] = (0, 1)) -> Indicator:
    own = MEASURES[name]
    return _score(name=name, measure=own.compute, methods=own.methods, bounds=bounds)


def decided_as(position: int) -> Indicator:
    """Return the share of rows that are decided as this class."""
    return _share(name="decided", terms=lambda rows: _decided_among(rows, position, True))


_LOG_LOSS = _loss(
    name="log_loss",
    terms=lambda rows: _as_terms(log_losses(rows.targets, rows.predictions)),
    methods=["predict_proba"],
)
_BRIER = _loss(
    name="brier",
    terms=lambda rows: _as_terms(brier_losses(rows.targets, rows.predictions)),
    methods=["predict_proba"],
)
_OF_LABELS = [
    _score(
        name="accuracy", terms=lambda rows: _as_terms(rows.predictions["predict"] == rows.targets.y)
    ),
    _score(name="balanced_accuracy", terms=_recall_terms, combine=_from_means.mean_share),
]
_EVENT_RATE = _share(name="event_rate", terms=lambda rows: _as_terms(_is_event(rows), True))
_MEAN_PREDICTION = Indicator(name="mean_prediction", terms=_levels, needs_labels=False)
_MEAN_CHANCE = replace(_MEAN_PREDICTION, methods=["predict_proba"], bounds=(0, 1))
_OF_DECISIONS = [
    _share(
        name="positive_rate", terms=lambda rows: _positive_among(rows, True), needs_labels=False
    ),
    _share(name="tpr", terms=lambda rows: _positive_among(rows, _is_event(rows))),
    _share(name="fpr", terms=lambda rows: _positive_among(rows, ~_is_event(rows))),
]
_RANKS_TWO_CLASSES = [
    _measured("roc_auc"),
    _measured("gini", bounds=(-1, 1)),
    _score(name="ks", measure=widest_gap, methods=MARGINS_FIRST, is_pooled=True),
]

# The first of each list that applies is the headline.
_BY_KIND = {
    "binary": [*_RANKS_TWO_CLASSES, _LOG_LOSS, _BRIER],
    "anomaly": _RANKS_TWO_CLASSES,
    "multiclass": [_measured("roc_auc_ovr"), _LOG_LOSS, *_OF_LABELS],
    "regression": [
        _score(
            name="r2",
            terms=_variance_terms,
            combine=_from_means.explained_variance,
            bounds=(-np.inf, 1),
        ),
        _loss(
            name="rmse", terms=lambda rows: _as_terms(_errors(rows) ** 2), combine=_from_means.root
        ),
        _loss(name="mae", terms=lambda rows: _as_terms(np.abs(_errors(rows)))),
        Indicator(name="mean_target", terms=lambda rows: _as_terms(rows.targets.y)),
        _MEAN_PREDICTION,
    ],
    "quantile": [
        _loss(name="pinball_loss", terms=_pinball_terms),
        _share(name="share_below", terms=lambda rows: _as_terms(_errors(rows) <= 0, True)),
        _MEAN_PREDICTION,
    ],
    "ranking": [_measured("ndcg")],
    "survival": [_measured("concordance"), _MEAN_PREDICTION],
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
