"""What each concept holds, what it weighs, and whether it is used."""

from __future__ import annotations

from collections.abc import Hashable

from ... import metrics, plotting
from ..._evaluation import Accumulator
from ..spec import (
    RELIANCE,
    WEIGHTS,
    Chart,
    Output,
    Request,
    noted,
    of_table,
    once_per_report,
    scale_by_class,
    scale_over_classes,
)

IMPORTANCE_COLUMNS = {
    "importance_sum": "The sum, over the node's columns, of their mean absolute contributions.",
    "importance_se": "The standard error of `importance_sum`, for this fitted model.",
    "importance_share": "`importance_sum` over the root's.",
    "importance_net": "The mean absolute sum of the node's contributions. Columns that cancel do "
    "not inflate it.",
    "importance_net_share": "The parent's share, split among its children in proportion to "
    "`importance_net`. The root has 1.",
}


def importance_accumulators(request: Request) -> dict[Hashable, Accumulator]:
    per_class = CLASS_IMPORTANCE.name in request.outputs
    return {"importance": metrics.importance_accumulator(per_class=per_class)}


@once_per_report
def importance_of(request: Request) -> metrics.Importance:
    evaluation = request.evaluation
    classes, grouped = None, None
    if CLASS_IMPORTANCE.name in request.outputs:
        classes = evaluation.attributor().output_names()
    if evaluation.sample.groups is not None:
        grouped = evaluation.contributions()
    sums = request.totals["importance"]
    return metrics.Importance(evaluation.binding, sums, classes or (), grouped)


FEATURE_COUNTS = Output(
    name="feature_counts",
    about="How many columns each concept has.",
    compute=lambda request: metrics.counts_table(request.evaluation.binding),
    reads_sample=False,
    columns={
        "count": "The number of distinct columns that the graph lists below the node.",
    },
    chart=Chart(of_table(plotting.sunburst)),
)
IMPORTANCE_SUM = Output(
    name="importance_sum",
    about="How much each concept moves the model's output.",
    compute=lambda request: importance_of(request).table(),
    accumulators=importance_accumulators,
    reads_sample=False,
    needs=["contributions"],
    headline=["feature_count", "importance_sum", "importance_share"],
    columns=IMPORTANCE_COLUMNS,
    chart=Chart(
        noted(of_table(plotting.sunburst), scale_over_classes),
        WEIGHTS,
        "The wider a slice, the more it moves the model's output. Outer rings split the inner "
        "ones.",
        rank=-2,
    ),
)
CLASS_IMPORTANCE = Output(
    name="class_importance",
    about="How much each concept moves the output for each class.",
    method="""
    A class's figures come from the contributions to its output on all rows, and their mean over
    classes is the table `importance_sum`. For the rows that belong to a class, pass `segments=y`.
    """,
    compute=lambda request: importance_of(request).class_table(),
    accumulators=importance_accumulators,
    reads_sample=False,
    needs=["several_classes", "contributions"],
    columns=IMPORTANCE_COLUMNS,
    chart=Chart(
        noted(of_table(plotting.group_heatmap), scale_by_class),
        RELIANCE,
        "Each column splits the importance for one class's output, over all rows. A concept may "
        "count for a class by speaking for it or against it.",
        rank=-2,
    ),
)
UTILIZATION = Output(
    name="utilization",
    about="Which columns have any effect on the output.",
    compute=lambda request: importance_of(request).utilization(),
    accumulators=importance_accumulators,
    reads_sample=False,
    needs=["contributions"],
    headline=["feature_count", "is_used"],
    columns={
        "importance_sum": IMPORTANCE_COLUMNS["importance_sum"],
        "used_feature_count": "The number of the node's columns that have any effect on the "
        "output.",
        "is_used": "Whether any of the node's columns has an effect on the output.",
    },
    chart=Chart(
        of_table(plotting.utilization_map),
        WEIGHTS,
        "Each cell counts the columns that have any effect on the output. Grey ones have none.",
    ),
)
