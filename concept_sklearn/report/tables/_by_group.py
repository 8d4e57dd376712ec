"""The tables that a report adds for segments, protected attributes and periods."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from ... import metrics, plotting
from ..._data import Grouping
from ._charts import Chart, each_class, noted, of_table, scale_over_classes, toward_pos_label
from ._request import Request
from ._spec import Computed, TableSpec


def _on_explained_rows(request: Request, groupings: Sequence[Grouping]) -> list[Grouping]:
    rows = request.evaluation.explained_rows()
    return [grouping.on(rows) for grouping in groupings]


def _segments(request: Request) -> pd.DataFrame:
    evaluation = request.evaluation
    segments = _on_explained_rows(request, request.breakdowns.segments)
    return metrics.segment_table(evaluation.binding, evaluation.held_out_contributions(), segments)


def _disparity(request: Request) -> pd.DataFrame:
    evaluation, breakdowns = request.evaluation, request.breakdowns
    groups = _on_explained_rows(request, breakdowns.protected)
    return metrics.disparity_table(
        evaluation.binding, evaluation.held_out_contributions(), groups, list(breakdowns.references)
    )


def _proxies(request: Request) -> Computed:
    evaluation, groups = request.evaluation, list(request.breakdowns.protected)
    table = metrics.proxy_table(
        evaluation.binding, evaluation.sample, groups, evaluation.seed, evaluation.workers
    )
    return Computed(table, row_limit=(metrics.PROXY_ROWS, "the cost of a fit per node"))


def _drift(request: Request) -> Computed:
    evaluation, breakdowns = request.evaluation, request.breakdowns
    assert breakdowns.periods is not None
    (periods,) = _on_explained_rows(request, [breakdowns.periods])
    table = metrics.drift_table(
        evaluation.binding, evaluation.held_out_contributions(), periods, breakdowns.baseline
    )
    return Computed(table, meta={"baseline": periods.labels[breakdowns.baseline]})


SEGMENT_IMPORTANCE = TableSpec(
    name="segment_importance",
    compute=_segments,
    needs=["segments", "contributions"],
    chart=Chart(
        noted(of_table(plotting.group_heatmap), scale_over_classes),
        "Segments",
        "Each column splits one segment's importance. A star marks a segment with few rows.",
    ),
)
CONCEPT_DISPARITY = TableSpec(
    name="concept_disparity",
    compute=_disparity,
    needs=["protected", "contributions"],
    chart=Chart(
        toward_pos_label(plotting.group_heatmap),
        "Groups",
        "Red concepts raise a group's output above the reference group's, and blue ones lower it. "
        "The top-level gaps add up to the whole model's. A star marks a group with few rows.",
        views=each_class("relative_gap"),
    ),
)
PROXY_STRENGTH = TableSpec(
    name="proxy_strength",
    compute=_proxies,
    needs=["protected"],
    chart=Chart(
        of_table(plotting.group_heatmap),
        "Groups",
        "At 0.5 a concept says nothing about the attribute. Near 1 it gives the attribute away.",
    ),
)
ATTRIBUTION_DRIFT = TableSpec(
    name="attribution_drift",
    compute=_drift,
    needs=["periods", "contributions"],
    chart=Chart(
        toward_pos_label(plotting.drift_lines),
        "Drift",
        "A line rises when a concept's contributions are spread otherwise than in the baseline "
        "period. Above the dashed line, at 0.2, a shift is usually taken as real.",
        views=each_class("psi"),
    ),
)
