"""The most frequent reasons for the adverse decision."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from ..._evaluation import Accumulator, Batch, Split, add_up, batches_of_values, intact_predictions
from ..._scores import Decisions, check_threshold
from ..._support.cluster import off_the_cluster
from ..._support.errors import Skipped, UndefinedScore
from ...metrics import ReasonSums
from ...plotting import Figure, series_bars, with_notes
from ..contents import Contents
from ..spec import Chart, Computed, Output, Request, once_per_report

_NAME = "frequent_reasons"
SHARE_TITLES = {"first_share": "First reason", "top_four_share": "Among the first four"}


@once_per_report
def _counter(request: Request) -> Accumulator | Skipped:
    evaluation, favourable = request.evaluation, request.comparisons.favourable
    task, threshold = evaluation.task, request.options.threshold
    if task.classes is None:
        return Skipped("it needs decisions, and so a classifier.")
    position = task.positive if favourable is None else favourable
    if position is None:
        return Skipped("it needs to know which decision is adverse. Pass `favourable`.")
    check_threshold(threshold, task)
    try:
        if evaluation.is_cross_fitted:  # the folds' decisions are not those that are explained
            state = evaluation.state
            replaces_start = state.design.offset_replaces_start
            with off_the_cluster():
                predictions = intact_predictions(
                    state.model, task, evaluation.sample, replaces_start
                )
        else:
            predictions = evaluation.held_out().predictions
        is_decided = Decisions(task, predictions, None, threshold).is_decided_as(position)
    except UndefinedScore as reason:
        return Skipped(str(reason))
    if is_decided is None:
        return Skipped("the model's answers do not tell which rows get the adverse decision.")

    is_adverse, sign = is_decided[evaluation.explained_rows()], 1
    if favourable is not None:
        is_adverse, sign = ~is_adverse, -1
    if not is_adverse.any():
        return Skipped("no row gets the adverse decision.")
    output = position
    if len(evaluation.attributor().base) == 1:  # the only output points toward pos_label
        output = 0
        if position != task.positive:
            sign = -sign

    def count(batch: Batch, split: Split) -> ReasonSums:
        return ReasonSums.from_batch(batch, np.flatnonzero(is_adverse[batch.rows]), output, sign)

    return Accumulator("contributions", count)


def _accumulators(request: Request) -> dict[Hashable, Accumulator]:
    counter = _counter(request)
    # Of rows in partitions, only the sample's decisions are known.
    if isinstance(counter, Skipped) or request.population.covers("contributions"):
        return {}
    return {_NAME: counter}


def _compute(request: Request) -> Computed | Skipped:
    counter, evaluation, totals = _counter(request), request.evaluation, request.totals
    if isinstance(counter, Skipped):
        return counter
    if _NAME not in totals:
        batches = batches_of_values(
            evaluation.binding, evaluation.sample, evaluation.contributions()
        )
        totals = add_up({_NAME: counter}, batches)
    meta = {"favourable": request.favourable_label}
    return Computed(totals[_NAME].table(evaluation.binding), meta={_NAME: meta})


def describe_counted_rows(contents: Contents) -> str:
    n_rows = contents.tables[_NAME]["n_rows"].iloc[0]
    favourable = contents.meta[_NAME]["favourable"]
    if favourable is None:
        return (
            f"Of the {n_rows:,} rows decided as {contents.meta['pos_label']!r}, the positive "
            "class. Which decision is favourable was not stated."
        )
    return f"Of the {n_rows:,} rows that do not get the favourable decision, {favourable!r}."


def _draw(contents: Contents, name: str) -> Figure:
    series = {title: contents.tables[name][[column]] for column, title in SHARE_TITLES.items()}
    result = series_bars(contents.graph, series, "The most frequent reasons", "Share of rows")
    return with_notes(result.update_xaxes(tickformat=".0%"), describe_counted_rows(contents))


FREQUENT_REASONS = Output(
    name=_NAME,
    about="How often each top-level concept is a reason for the adverse decision.",
    method="""
    Decisions are the fitted model's, at `threshold` if you give one. Reasons are measured from the
    expected output. The table is skipped for a model that makes no decisions, and if no row gets
    the adverse one.
    """,
    needs=["contributions"],
    accumulators=_accumulators,
    compute=_compute,
    columns={
        "reason": "The text that `reasons` most often gives for the node. Blank if it never does.",
        "first_share": "The share of adverse decisions whose first reason is this node.",
        "top_four_share": "The share that have it among their first four reasons.",
        "n_rows": "The number of rows that do not get the favourable decision. If none was "
        "named, those decided as the positive class.",
    },
    chart=Chart(_draw),
)
