"""The outputs on the model as a whole: its performance, its calibration and its challengers."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from ..._data import Grouping
from ..._evaluation import Accumulator, Population
from ..._scores import check_threshold
from ..._support.errors import Skipped, UndefinedScore
from ..._support.messages import warn
from ..._task import take_predictions
from .._provenance import plain_label
from ..contents import ALL
from ..spec import QUALITY, Breakdowns, Chart, Computed, Output, Request, noted, positive_class
from ._calibration import calibration_plot
from ._performance import Performance
from ._summed import SummedPerformance

_METRICS = {
    "roc_auc": "The chance that a positive row is ranked above a negative one. 0.5 is chance.",
    "roc_auc_ovr": "The mean ROC AUC of each class against the rest.",
    "gini": "Twice the ROC AUC, less 1.",
    "ks": "The largest gap between the two classes' cumulative distributions of the score.",
    "log_loss": "The mean negative log of the true class's probability. Lower is better.",
    "brier": "The mean squared error of the probability. Lower is better.",
    "accuracy": "The share of correct decisions.",
    "balanced_accuracy": "The mean, over classes, of the share of correct decisions.",
    "event_rate": "The observed share of the positive class.",
    "mean_prediction": "The mean prediction, or probability of the positive class.",
    "positive_rate": "The share of rows decided as the positive class.",
    "tpr": "The share of positive rows that are decided as positive.",
    "fpr": "The share of the other rows that are decided as positive.",
    "impact_ratio": "The group's rate of the favourable decision over the reference group's.",
    "r2": "The share of the target's variance that the model explains.",
    "rmse": "The root of the mean squared error. Lower is better.",
    "mae": "The mean absolute error. Lower is better.",
    "mean_target": "The mean of the target.",
    "pinball_loss": "The mean loss of a predicted quantile. Lower is better.",
    "share_below": "The share of targets at or under the prediction.",
    "ndcg": "The normalised discounted cumulative gain, averaged over queries.",
    "concordance": "The share of comparable pairs whose events come in the predicted order.",
}
_METRIC_COLUMNS = {
    "metric": "The score or rate. The rows for this sheet, below, define each.",
    **{f"metric: {name}": definition for name, definition in _METRICS.items()},
}


class _Scored(NamedTuple):
    performance: Performance | None
    reason: str = ""
    """Why there is no performance, or why it lacks the scores."""
    summed: SummedPerformance | None = None
    """For rows in partitions, of which ``performance`` has only the sample."""


def _scored(request: Request) -> _Scored:
    return request.evaluation.cached(_score, lambda: _score(request))


def _score(request: Request) -> _Scored:
    evaluation, threshold = request.evaluation, request.options.threshold
    # Cross-fitted performance costs the folds, which a user who names only other tables is spared.
    if evaluation.is_cross_fitted and not (_is_asked_for(request) or request.is_needed("labels")):
        return _Scored(None, "It was not in `include`.")
    check_threshold(threshold, evaluation.task)
    try:
        held_out = evaluation.held_out()
    except UndefinedScore as reason:
        return _Scored(None, str(reason))
    sample, unscored = evaluation.sample, ""
    try:
        evaluation.task.check_targets(sample.targets)
    except ValueError as reason:  # the rates of decisions need no labels
        sample, unscored = replace(sample, y=None), str(reason)
    if evaluation.task.n_outputs > 1 and evaluation.task.classes is None:
        return _Scored(None, unscored)
    performance = Performance(evaluation.task, sample, held_out, threshold)
    summed = None
    if request.population.covers("predictions"):
        summed = SummedPerformance.like(performance, request.comparisons.favourable)
    return _Scored(performance, unscored, summed)


def _is_asked_for(request: Request) -> bool:
    comparisons = request.comparisons
    if request.include is None or comparisons.challengers or comparisons.favourable is not None:
        return True
    return PERFORMANCE.name in request.include or CALIBRATION.name in request.include


def _accumulators(request: Request) -> dict[Hashable, Accumulator]:
    summed = _scored(request).summed
    if summed is None:
        return {}
    attributes = _attributes(request.population, request.breakdowns)
    groupings = {ALL: None} | {each.name: each for each in attributes}
    return {(Performance, name): summed.accumulator(by) for name, by in groupings.items()}


def _performance(request: Request) -> Computed:
    performance, reason, summed = _scored(request)
    if performance is None:
        return Computed(None, meta={"performance": {"metric": None, "skipped": reason}})
    breakdowns, favourable = request.breakdowns, request.comparisons.favourable
    protected = list(zip(breakdowns.protected, breakdowns.references, strict=True))
    indicators = performance.indicators()
    scores = [each.name for each in indicators if each.is_score]
    meta: dict[str, Any] = {
        "metric": scores[0] if scores else None,
        "skipped": reason or None,
        "threshold": None if performance.threshold is None else float(performance.threshold),
        "references": {each.name: each.labels[position] for each, position in protected},
    }
    classes = request.evaluation.task.classes
    if favourable is not None and classes is not None:
        meta["favourable"] = plain_label(classes.tolist()[favourable])
    sampled = ["performance"]
    if summed is not None:
        sampled = [each.name for each in indicators if each.terms is None]
    return Computed(
        _table(request, performance, protected),
        meta={"performance": meta},
        sampled=sampled,
        needs_new_rows=bool(scores),
    )


def _table(
    request: Request, performance: Performance, protected: list[tuple[Grouping, int]]
) -> pd.DataFrame:
    attributes = _attributes(request.population, request.breakdowns)
    in_sample = request.population.in_sample
    table = performance.table(
        [in_sample(each) for each in attributes],
        [(in_sample(each), reference) for each, reference in protected],
        request.comparisons.favourable,
    )
    summed = _scored(request).summed
    if summed is None:
        return table
    per_attribute = [(each, request.totals[Performance, each.name]) for each in attributes]
    references = {each.name: reference for each, reference in protected}
    return summed.table(table, request.totals[Performance, ALL], per_attribute, references)


def _calibration(request: Request) -> pd.DataFrame | Skipped:
    performance = _scored(request).performance
    if performance is not None and performance.task.is_binary:
        names = {each.name for each in performance.indicators()}
        if {"event_rate", "mean_prediction"} <= names:
            return performance.calibration()
    return Skipped("it needs `performance` for a binary classifier that gives probabilities.")


def _challengers(request: Request) -> Computed | Skipped:
    performance, reason, _ = _scored(request)
    if performance is None:
        return Skipped(f"it needs `performance`. {reason}")
    held_out, rivals = performance.held_out, {}
    for name, (task, predictions) in request.comparisons.challengers.items():
        theirs = replace(held_out, predictions=take_predictions(predictions, held_out.rows))
        rivals[name] = replace(performance, task=task, held_out=theirs)
    notes = []
    if request.evaluation.is_cross_fitted:
        notes.append(
            "The champion is cross-fitted, but the challengers are scored as they are. One "
            "that was fitted on these rows is flattered: pass rows that are new to all."
        )
        warn(notes[-1])
    return Computed(performance.against(rivals), notes=notes)


def _attributes(population: Population, breakdowns: Breakdowns) -> list[Grouping]:
    """Return each attribute once, though it may be both a segment and a protected one."""
    periods = [] if breakdowns.periods is None else [breakdowns.periods]
    found: dict[str, Grouping] = {}
    # The protected ones keep their names, under which their impact ratios are listed.
    for grouping in (*breakdowns.protected, *breakdowns.segments, *periods):
        name, same = grouping.name, found.get(grouping.name)
        if same is not None:
            first, second = (_labels_per_row(population.in_sample(g)) for g in (same, grouping))
            if first == second:
                continue
        while name in found or name == ALL:
            name += " (2)"
        found[name] = replace(grouping, name=name)
    return list(found.values())


def _labels_per_row(grouping: Grouping) -> list[object]:
    return [grouping.labels[code] for code in grouping.codes]


PERFORMANCE = Output(
    name="performance",
    is_table=False,
    comes_with=lambda other: True,
    accumulators=_accumulators,
    reads_sample=False,
    compute=_performance,
    columns={
        **_METRIC_COLUMNS,
        "ci_low": "The lower end of the 95% interval.",
        "ci_high": "The upper end of the 95% interval.",
        "breakdown": "'all', or the attribute by which rows are split.",
        "label": "The attribute's label for these rows.",
        "value": "The metric on these rows. Losses are positive.",
    },
)
CHALLENGERS = Output(
    name="challengers",
    is_table=False,
    needs=["challengers"],
    comes_with=lambda other: True,
    compute=_challengers,
    columns={
        **_METRIC_COLUMNS,
        "challenger": "The other model, scored on the same rows.",
        "champion_score": "The score of the model under review.",
        "challenger_score": "The challenger's score.",
        "difference": "Challenger less champion. For a loss, negative favours the challenger.",
        "ci_low": "The lower end of the difference's paired 95% interval.",
        "ci_high": "The upper end of the difference's paired 95% interval.",
        "p_value": "Two-sided, and not adjusted for the number of comparisons.",
        "flip_rate": "The share of decisions that would change under the challenger.",
        "to_positive_rate": "The share of rows that would swap to the positive class.",
        "to_negative_rate": "The share of rows that would swap away from the positive class.",
    },
)
CALIBRATION = Output(
    name="calibration",
    is_table=False,
    comes_with=lambda other: True,
    compute=_calibration,
    columns={
        "decile": "The tenth of the predictions, from the lowest. Equal ones stay together.",
        "mean_prediction": "The mean probability of the positive class.",
        "event_rate": "The observed share of the positive class.",
        "ci_low": "The lower end of the event rate's 95% interval.",
        "ci_high": "The upper end of the event rate's 95% interval.",
    },
    chart=Chart(
        noted(lambda contents, name: calibration_plot(contents.details[name]), positive_class),
        QUALITY,
        "Each point is a tenth of the rows, by predicted probability. On the dotted "
        "line the predictions match what happened. Above it they are too low.",
    ),
)
