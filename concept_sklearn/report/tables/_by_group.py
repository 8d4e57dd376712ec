"""The tables that a report adds for segments and protected attributes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import pandas as pd

from ... import metrics, plotting
from ..._data import Grouping
from ..._evaluation import Accumulator, Reads
from ..spec import (
    GROUPS,
    Chart,
    Computed,
    Output,
    Request,
    each_class,
    noted,
    of_table,
    scale_over_classes,
    toward_pos_label,
)
from ._importance import IMPORTANCE_COLUMNS

_READS: Reads = "held-out contributions"


def _accumulators(what: str, groupings: Sequence[Grouping]) -> dict[Hashable, Accumulator]:
    return {(what, each.name): metrics.group_accumulator(each, _READS) for each in groupings}


def _stats(request: Request, what: str, groupings: Sequence[Grouping]) -> list[metrics.GroupStats]:
    return [
        metrics.GroupStats.of_population(
            request.population, each, request.totals[what, each.name], _READS
        )
        for each in groupings
    ]


def _segments(request: Request) -> pd.DataFrame:
    return metrics.segment_table(_stats(request, "segments", request.breakdowns.segments))


def _disparity(request: Request) -> pd.DataFrame:
    attributes = _stats(request, "protected", request.breakdowns.protected)
    return metrics.disparity_table(attributes, request.breakdowns.references)


def _proxies(request: Request) -> Computed:
    evaluation = request.evaluation
    groups = [request.population.in_sample(each) for each in request.breakdowns.protected]
    table = metrics.proxy_table(
        evaluation.binding, evaluation.sample, groups, evaluation.seed, evaluation.workers
    )
    return Computed(table, row_limit=(metrics.PROXY_ROWS, "the cost of a fit per node"))


SEGMENT_IMPORTANCE = Output(
    name="segment_importance",
    about="Each concept's importance within each segment.",
    compute=_segments,
    accumulators=lambda request: _accumulators("segments", request.breakdowns.segments),
    reads_sample=False,
    needs=["segments", "contributions"],
    columns={
        "importance_sum": IMPORTANCE_COLUMNS["importance_sum"],
        "importance_share": IMPORTANCE_COLUMNS["importance_share"],
        "segment": "The attribute's label for these rows.",
        "overall_share": "The node's share of importance over all segments.",
        "p_value": "The two-sided p-value of `importance_share` against `overall_share`. Only "
        "rows that come in groups have it.",
    },
    chart=Chart(
        noted(of_table(plotting.group_heatmap), scale_over_classes),
        GROUPS,
        "Each column splits one segment's importance. A star marks a segment with few rows.",
    ),
)
CONCEPT_DISPARITY = Output(
    name="concept_disparity",
    about="Each concept's part of the gap in output between protected groups.",
    compute=_disparity,
    accumulators=lambda request: _accumulators("protected", request.breakdowns.protected),
    reads_sample=False,
    needs=["protected", "contributions"],
    columns={
        "group": "The protected attribute's label for these rows.",
        "reference": "The group with which this one is compared. By default it is the largest.",
        "n_reference": "The number of rows in the reference group.",
        "mean_contribution": "The node's mean contribution in these rows, with its sign.",
        "gap": "The group's mean contribution less the reference group's.",
        "gap_ci_low": "The lower end of the gap's 95% interval.",
        "gap_ci_high": "The upper end of the gap's 95% interval.",
        "relative_gap": "The gap in standard deviations of the model's output.",
        "p_value": "The two-sided p-value of the gap, by Welch's test.",
    },
    chart=Chart(
        toward_pos_label(plotting.group_heatmap),
        GROUPS,
        "Red concepts raise a group's output above the reference group's, and blue ones lower it. "
        "The top-level gaps add up to the whole model's. A star marks a group with few rows.",
        views=each_class("relative_gap"),
    ),
)
PROXY_STRENGTH = Output(
    name="proxy_strength",
    about="How well each concept alone predicts a protected attribute.",
    method="""
    Up to 25 small boosted trees are fitted on at most 10,000 rows, and the AUC is averaged over the
    attribute's labels. It needs two labels of six rows each, or with `groups` of six groups each.
    It cannot read vectors or free text.
    """,
    compute=_proxies,
    needs=["protected"],
    columns={
        "proxy_strength": "The cross-validated ROC AUC of predicting the attribute from the node "
        "alone. 0.5 is chance.",
        "holds_attribute": "Whether the attribute is itself among the node's columns, under any "
        "coding.",
    },
    chart=Chart(
        of_table(plotting.group_heatmap),
        GROUPS,
        "At 0.5 a concept says nothing about the attribute. Near 1 it gives the attribute away.",
    ),
)
