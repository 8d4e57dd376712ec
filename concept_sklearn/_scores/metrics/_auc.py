"""ROC AUC. A row's influence is its placement value, as in DeLong's test."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ..._support.errors import Unsupported
from ..._support.jit import compiled
from ..._support.numbers import sort_with_order
from ..._task import Predictions, Task
from ._counts import lorenz_gini
from ._metric import CLASSIFIERS, TWO_CLASSES, Metric, for_kinds
from ._targets import (
    MARGINS_FIRST,
    PROBABILITIES_FIRST,
    Estimate,
    Targets,
    bessel_factor,
    class_scores,
)


class _OneAgainstRest:
    """One class against the others, with weights that sum to one on each side."""

    def __init__(self, is_inside: np.ndarray, shares: np.ndarray) -> None:
        inside, outside = shares[is_inside].sum(), shares[~is_inside].sum()
        if inside == 0 or outside == 0:
            raise ValueError("the score is undefined")
        self.signed = shares / np.where(is_inside, inside, -outside)
        n_inside = int(is_inside.sum())
        factors = bessel_factor(n_inside), bessel_factor(len(shares) - n_inside)
        self.spread = np.abs(self.signed) * np.where(is_inside, *factors)

    def auc(self, scores: np.ndarray, is_large_job: bool) -> tuple[float, np.ndarray]:
        place = _compiled_placements if is_large_job else _placements
        ranked, order = sort_with_order(scores)
        influence = np.empty(len(scores))
        score = place(ranked, order, self.signed, influence)
        influence -= score
        influence *= self.spread
        return score, influence


def _compiled_placements(
    ranked: np.ndarray, order: np.ndarray, signed: np.ndarray, out: np.ndarray
) -> float:
    try:
        with compiled("AUC"):
            from ._auc_kernel import placements

            return placements(ranked, order, signed, out)
    except Unsupported:
        return _placements(ranked, order, signed, out)


def _placements(
    ranked: np.ndarray, order: np.ndarray, signed: np.ndarray, out: np.ndarray
) -> float:
    """As `_auc_kernel.placements`, for jobs too small to be worth compiling it."""
    signed = signed.take(order)
    starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))  # of each run of ties
    high = np.add.reduceat(np.maximum(signed, 0), starts)
    low = np.add.reduceat(np.maximum(-signed, 0), starts)
    beats = np.cumsum(low) - low / 2
    beaten = 1 - np.cumsum(high) + high / 2
    sizes = np.diff(starts, append=len(ranked))
    out[order] = np.where(signed > 0, np.repeat(beats, sizes), np.repeat(beaten, sizes))
    return float((high * beats).sum())


def _auc(targets: Targets, predictions: Predictions) -> Estimate:
    methods = MARGINS_FIRST if targets.task.is_binary else PROBABILITIES_FIRST
    return _mean_auc(methods, targets, predictions)


def _mean_auc(methods: tuple[str, str], targets: Targets, predictions: Predictions) -> Estimate:
    scores = class_scores(predictions, methods)
    classes = [1] if targets.task.is_binary else range(targets.n_classes)
    if scores.ndim == 2 and scores.shape[1] != targets.n_classes:
        raise ValueError("AUC needs one score per class")
    if np.isnan(scores).any():
        return Estimate(np.nan)
    contests = targets.cache.get(
        "one against rest",
        lambda: {k: _OneAgainstRest(targets.y == k, targets.shares) for k in classes},
    )
    results = [
        contest.auc(scores if scores.ndim == 1 else scores[:, k], targets.is_large_job)
        for k, contest in contests.items()
    ]
    if len(results) == 1:
        return Estimate(*results[0])
    aucs, influences = zip(*results, strict=True)
    return Estimate(float(np.mean(aucs)), np.mean(influences, axis=0))


def _gini(targets: Targets, predictions: Predictions) -> Estimate:
    auc, influence = _auc(targets, predictions)
    return Estimate(2 * auc - 1, None if influence is None else 2 * influence)


def _gini_for(metric: Metric, task: Task) -> Metric:
    if task.tweedie_power is None:
        return metric
    return replace(
        metric,
        compute=lorenz_gini,
        allows_for_offset=True,
        methods=["predict"],
        is_listed=lambda task: task.has_deviance,
        kinds=["regression"],
    )


def _ks_without_influence(targets: Targets, predictions: Predictions) -> Estimate:
    """The widest gap moves from one sample to the next, so a drop in it needs the bootstrap."""
    return Estimate(_ks(targets, predictions).score)


def _ks(targets: Targets, predictions: Predictions) -> Estimate:
    """Return the KS statistic. The influences are those on the gap at that one cut."""
    scores = class_scores(predictions, MARGINS_FIRST)
    if np.isnan(scores).any():
        return Estimate(np.nan)
    contest = targets.cache.get("ks", lambda: _OneAgainstRest(targets.y == 1, targets.shares))
    scores = scores if scores.ndim == 1 else scores[:, 1]
    ranked, order = sort_with_order(scores)
    ends_a_tie = np.append(ranked[1:] != ranked[:-1], True)
    gaps = np.cumsum(contest.signed[order]) * ends_a_tie
    cut = np.abs(gaps).argmax()
    is_below, is_inside = scores <= ranked[cut], contest.signed > 0
    share_below = np.bincount(is_inside, np.abs(contest.signed) * is_below)[is_inside.astype(int)]
    influence = np.sign(gaps[cut]) * contest.signed * (is_below - share_below)
    return Estimate(float(abs(gaps[cut])), influence)


_ranking = partial(
    Metric,
    kinds=CLASSIFIERS,
    methods=MARGINS_FIRST,
    bounds=(0, 1),
    is_listed=for_kinds(*TWO_CLASSES),
)

METRICS = [
    _ranking(
        "roc_auc",
        "ROC AUC",
        "The chance that a positive row is ranked above a negative one. 0.5 is chance.",
        compute=_auc,
        chance=lambda n_classes: 0.5,
        scorer="roc_auc",
    ),
    _ranking(
        "roc_auc_ovr",
        "ROC AUC (one-vs-rest)",
        "The mean ROC AUC of each class against the rest.",
        compute=partial(_mean_auc, PROBABILITIES_FIRST),
        chance=lambda n_classes: 0.5,
        methods=PROBABILITIES_FIRST,
        is_listed=for_kinds("multiclass"),
        scorer="roc_auc_ovr",
    ),
    _ranking(
        "gini",
        "Gini",
        "For a classifier, twice the ROC AUC, less 1. For counts and costs, twice the area "
        "between the diagonal and the Lorenz curve of y against exposure, ordered by the "
        "predicted rate. That is not normalised, so even the true model stays well under 1.",
        compute=_gini,
        adapt=_gini_for,
        bounds=(-1, 1),
        chance=lambda n_classes: 0.0,
        scorer="gini",
    ),
    _ranking(
        "ks",
        "KS",
        "The largest gap between the two classes' cumulative distributions of the score. It is "
        "high for a reversed score too, so read it beside the ROC AUC.",
        compute=_ks,
        chance=lambda n_classes: 0.0,
        is_pooled=True,
        scorer="ks",
        kinds=TWO_CLASSES,
        for_drops=_ks_without_influence,
    ),
]
