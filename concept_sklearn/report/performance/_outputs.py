"""The output ``performance``, and the scored rows that calibration and challengers share."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._data import Grouping
from ..._evaluation import Accumulator
from ..._scores import check_threshold
from ..._support.errors import UndefinedScore
from ..contents import ALL, OWN_BREAKDOWNS, TRAINING, without_performance
from ..spec import Computed, Output, Request, once_per_report
from ._performance import Performance, join_tables, performance_frame
from ._subgroups import Subgroups, find_subgroups
from ._summed import SummedPerformance


@dataclass(frozen=True)
class _Scored:
    performance: Performance | None
    reason: str = ""
    """Why there is no performance, or why it lacks the scores."""
    summed: SummedPerformance | None = None
    """For rows in partitions, of which ``performance`` has only the sample."""
    without_labels: _Scored | None = None
    """The same for all rows, if only some have labels and are in ``performance``."""

    @property
    def of_all_rows(self) -> Performance:
        """What to read the predictions and decisions from."""
        performance = (self.without_labels or self).performance
        assert performance is not None
        return performance


@once_per_report
def shared_scores(request: Request) -> _Scored:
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
        evaluation.check_targets()
    except ValueError as reason:  # the rates of decisions need no labels
        sample, unscored = sample.without_labels(), str(reason)
    if evaluation.task.n_outputs > 1 and evaluation.task.classes is None:
        return _Scored(None, unscored)
    whole = Performance(evaluation.task, sample, held_out, threshold)
    if sample.y is None or not request.population.n_unlabelled:
        return _Scored(whole, unscored, _summed(request, whole))
    labelled = whole
    if sample.has_label is not None:  # a sample of partitions may have every label
        labelled = replace(whole, held_out=held_out.among(sample.has_label))
    whole = replace(whole, sample=sample.without_labels())
    without_labels = _Scored(whole, summed=_summed(request, whole))
    return _Scored(labelled, "", _summed(request, labelled), without_labels)


def _summed(request: Request, performance: Performance) -> SummedPerformance | None:
    if not request.population.covers("predictions"):
        return None
    return SummedPerformance.from_sample(performance, request.comparisons.favourable)


def _is_asked_for(request: Request) -> bool:
    comparisons = request.comparisons
    if request.include is None or comparisons.challengers or comparisons.favourable is not None:
        return True
    return not {PERFORMANCE.name, "calibration", "lift", "null_model"}.isdisjoint(request.include)


def _accumulators(request: Request) -> dict[Hashable, Accumulator]:
    scored = shared_scores(request)
    if scored.summed is None:
        return {}
    attributes = _attributes(request)
    attributes += [each.grouping for each in _subgroups(request)]
    groupings = {ALL: None} | {each.name: each for each in attributes}
    all_sums = [each.summed for each in (scored, scored.without_labels) if each and each.summed]
    return {
        _key(summed, name): summed.accumulator(by)
        for summed in all_sums
        for name, by in groupings.items()
    }


def _key(summed: SummedPerformance, breakdown: str) -> Hashable:
    return Performance, summed.has_labels, breakdown


@once_per_report
def _subgroups(request: Request) -> list[Subgroups]:
    performance = shared_scores(request).of_all_rows
    taken = [each.name for each in _attributes(request)]
    protected, favourable = request.breakdowns.protected, request.comparisons.favourable
    return list(find_subgroups(request.population, performance, protected, favourable, taken))


@once_per_report
def shared_performance(request: Request) -> Computed:
    scored = shared_scores(request)
    performance, reason = scored.performance, scored.reason
    if performance is None:
        return Computed(None, meta={"performance": without_performance(reason)})
    breakdowns = request.breakdowns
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
        "periods": _name_of_periods(request),
    }
    if request.favourable_label is not None:
        meta["favourable"] = request.favourable_label
    table, recalls = _table(request, scored, protected), list(performance.recalls())
    if more := [*recalls, *_training_records(request, scores)]:
        table = pd.concat([table, performance_frame(more)], ignore_index=True)
    sampled = ["performance"]
    if scored.summed is not None:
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
    others = _attributes(request, with_periods=False)
    return next((each.name for each in _attributes(request)[len(others) :]), None)


def _table(
    request: Request, scored: _Scored, protected: list[tuple[Grouping, int]]
) -> pd.DataFrame:
    attributes = _attributes(request)
    subgroups = _subgroups(request)
    protected = protected + [(each.grouping, each.reference) for each in subgroups]
    attributes += [each.grouping for each in subgroups if each.has_all_metrics]
    only_compared = [each.grouping for each in subgroups if not each.has_all_metrics]
    in_sample = request.population.in_sample

    def tabulate(scored: _Scored, protected: list[tuple[Grouping, int]]) -> pd.DataFrame:
        assert scored.performance is not None
        table = scored.performance.table(
            [in_sample(each) for each in attributes],
            [(in_sample(each), reference) for each, reference in protected],
            request.comparisons.favourable,
        )
        if (summed := scored.summed) is None:
            return table
        totals = request.totals
        sums = [(each, totals[_key(summed, each.name)]) for each in attributes + only_compared]
        references = {each.name: reference for each, reference in protected}
        return summed.table(table, totals[_key(summed, ALL)], sums, references)

    if scored.without_labels is None:
        table = tabulate(scored, protected)
    else:
        whole = tabulate(scored.without_labels, protected)
        table = join_tables(tabulate(scored, []), whole, attributes)
    for each in subgroups:
        table = table[~each.is_unwanted(table)].reset_index(drop=True)
    return table


def _attributes(request: Request, with_periods: bool = True) -> list[Grouping]:
    """Return each attribute once, though it may be both a segment and a protected one."""
    population, breakdowns = request.population, request.breakdowns
    periods = [breakdowns.periods] if with_periods and breakdowns.periods is not None else []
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
    about="The model's scores and rates, overall and by group, segment and period.",
    method="""
    It scores the same rows as the drops do, with the [metrics](metrics.md) that suit the task.
    Figures that need no labels cover all rows. A label with a single row gets NaN, because its
    figures would give away that row's outcome.

    Intervals come from each row's influence on the figure. Rates get Wilson's interval, and ratios
    get one that is symmetric on the log scale. Under cross-fitting, an overall score is the mean
    over folds, and its variance is doubled. `ks`, the rates and all breakdowns pool the folds'
    predictions.

    Some breakdowns are added to those that you pass:

    - `training` scores up to 5,000 of the rows given to `fit`, without intervals. A frozen model
      has none. A gap to the held-out score is usual for boosting and forests.
    - A pair of protected attributes, such as `sex & age`, lists its 100 largest subgroups.
    - With `favourable`, a protected attribute that was cut into bands also gets an `impact_ratio`
      for up to 250 values, as in `age by value`. A band of codes could hide one of them.

    A subgroup needs 30 rows, ten `groups` if there are any, and no missing label. Its reference is
    the largest subgroup that is favoured at least half as often as all rows are.
    `meta["performance"]["subgroups"]` names it.
    """,
    is_table=False,
    comes_with=lambda other: True,
    accumulators=_accumulators,
    reads_sample=False,
    compute=shared_performance,
    columns={
        "breakdown": "`all`, an attribute or a pair of them, `true_class` for recalls, or "
        "`training` for the model's training rows.",
        "label": "The attribute's label for these rows.",
        "value": "The metric on these rows. Losses are positive.",
        "ci_low": "The lower end of the 95% interval.",
        "ci_high": "The upper end of the 95% interval.",
    },
)
