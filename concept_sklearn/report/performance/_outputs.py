"""The output ``performance``, and the scored rows that calibration and challengers share."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._data import Grouping
from ..._evaluation import Accumulator, Population
from ..._scores import METRICS, check_threshold
from ..._support.errors import UndefinedScore
from .._provenance import plain_label
from ..contents import ALL, OWN_BREAKDOWNS, TRAINING
from ..spec import Breakdowns, Computed, Output, Request
from ._performance import Performance, performance_frame
from ._subgroups import Subgroups, find_subgroups
from ._summed import SummedPerformance

METRIC_COLUMNS = {
    "metric": "The score or rate. The rows for this sheet, below, define each.",
    **{
        f"metric: {metric.name}": metric.definition
        + (" Lower is better." if metric.sign < 0 else "")
        for metric in METRICS
    },
}


class _Scored(NamedTuple):
    performance: Performance | None
    reason: str = ""
    """Why there is no performance, or why it lacks the scores."""
    summed: SummedPerformance | None = None
    """For rows in partitions, of which ``performance`` has only the sample."""


def shared_scores(request: Request) -> _Scored:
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
        summed = SummedPerformance.from_sample(performance, request.comparisons.favourable)
    return _Scored(performance, unscored, summed)


def _is_asked_for(request: Request) -> bool:
    comparisons = request.comparisons
    if request.include is None or comparisons.challengers or comparisons.favourable is not None:
        return True
    return not {PERFORMANCE.name, "calibration", "lift", "null_model"}.isdisjoint(request.include)


def _accumulators(request: Request) -> dict[Hashable, Accumulator]:
    summed = shared_scores(request).summed
    if summed is None:
        return {}
    attributes = _attributes(request.population, request.breakdowns)
    attributes += [each.grouping for each in _subgroups(request)]
    groupings = {ALL: None} | {each.name: each for each in attributes}
    return {(Performance, name): summed.accumulator(by) for name, by in groupings.items()}


def _subgroups(request: Request) -> list[Subgroups]:
    def find() -> list[Subgroups]:
        performance, population = shared_scores(request).performance, request.population
        assert performance is not None
        taken = [each.name for each in _attributes(population, request.breakdowns)]
        protected, favourable = request.breakdowns.protected, request.comparisons.favourable
        return list(find_subgroups(population, performance, protected, favourable, taken))

    return request.evaluation.cached(Subgroups, find)


def shared_performance(request: Request) -> Computed:
    return request.evaluation.cached(_performance, lambda: _performance(request))


def _performance(request: Request) -> Computed:
    performance, reason, summed = shared_scores(request)
    if performance is None:
        return Computed(None, meta={"performance": {"metric": None, "skipped": reason}})
    breakdowns, favourable = request.breakdowns, request.comparisons.favourable
    protected = list(zip(breakdowns.protected, breakdowns.references, strict=True))
    metrics = performance.metrics()
    scores = [each.name for each in metrics if each.is_score]
    meta: dict[str, Any] = {
        "metric": scores[0] if scores else None,
        "skipped": reason or None,
        "tweedie_power": performance.task.tweedie_power,
        "threshold": None if performance.threshold is None else float(performance.threshold),
        "references": {each.name: each.labels[position] for each, position in protected},
        "subgroups": {each.grouping.name: each.to_meta() for each in _subgroups(request)},
    }
    meta["periods"] = _name_of_periods(request)
    classes = request.evaluation.task.classes
    if favourable is not None and classes is not None:
        meta["favourable"] = plain_label(classes.tolist()[favourable])
    table, recalls = _table(request, performance, protected), list(performance.recalls())
    if more := [*recalls, *_training_records(request, scores)]:
        table = pd.concat([table, performance_frame(more)], ignore_index=True)
    sampled = ["performance"]
    if summed is not None:
        sampled = [each.name for each in metrics if each.terms is None]
        sampled += ["recall"] if recalls else []
    notes = []
    if not performance.task.is_in_range:
        notes.append(f"{performance.task.describe_range()}. So the default score is R², not D².")
    return Computed(
        table,
        notes=notes,
        meta={"performance": meta},
        sampled=sampled,
        needs_new_rows=bool(scores),
    )


def _training_records(request: Request, scores: list[str]) -> Iterator[tuple]:
    """They have no interval, since they estimate nothing about new rows."""
    if not scores or (training := request.evaluation.state.training_scores()) is None:
        return
    for name in scores:
        if name in training.values:
            yield TRAINING, TRAINING, training.n_rows, name, training.values[name], np.nan, np.nan


def _name_of_periods(request: Request) -> str | None:
    """Return the breakdown that holds only periods, and is no segment or protected attribute."""
    with_periods = _attributes(request.population, request.breakdowns)
    without = _attributes(request.population, replace(request.breakdowns, periods=None))
    names = {each.name for each in with_periods} - {each.name for each in without}
    return next(iter(names), None)


def _table(
    request: Request, performance: Performance, protected: list[tuple[Grouping, int]]
) -> pd.DataFrame:
    attributes = _attributes(request.population, request.breakdowns)
    subgroups = _subgroups(request)
    protected = protected + [(each.grouping, each.reference) for each in subgroups]
    attributes += [each.grouping for each in subgroups if each.has_all_metrics]
    in_sample = request.population.in_sample
    table = performance.table(
        [in_sample(each) for each in attributes],
        [(in_sample(each), reference) for each, reference in protected],
        request.comparisons.favourable,
    )
    summed = shared_scores(request).summed
    if summed is not None:
        attributes += [each.grouping for each in subgroups if not each.has_all_metrics]
        per_attribute = [(each, request.totals[Performance, each.name]) for each in attributes]
        references = {each.name: reference for each, reference in protected}
        table = summed.table(table, request.totals[Performance, ALL], per_attribute, references)
    for each in subgroups:
        table = table[~each.is_unwanted(table)].reset_index(drop=True)
    return table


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
        while name in found or name in OWN_BREAKDOWNS:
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
    compute=shared_performance,
    columns={
        **METRIC_COLUMNS,
        "ci_low": "The lower end of the 95% interval.",
        "ci_high": "The upper end of the 95% interval.",
        "breakdown": "'all'; an attribute or a pair of them; 'true_class', for recalls; or "
        "'training', for the model's training rows, or a sample of them.",
        "label": "The attribute's label for these rows.",
        "value": "The metric on these rows. Losses are positive.",
    },
)
