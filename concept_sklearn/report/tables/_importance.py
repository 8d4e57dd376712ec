"""What each concept holds, what it weighs, and whether it is used."""

from __future__ import annotations

from ... import metrics, plotting
from ._charts import RELIANCE, Chart, noted, of_table, scale_by_class, scale_over_classes
from ._request import Request
from ._spec import TableSpec


def importance_of(request: Request) -> metrics.Importance:
    evaluation, per_class = request.evaluation, CLASS_IMPORTANCE.name in request.tables
    return evaluation.cached(
        (metrics.Importance, per_class),
        lambda: metrics.Importance(
            evaluation.binding, evaluation.contributions(), per_class=per_class
        ),
    )


FEATURE_COUNTS = TableSpec(
    name="feature_counts",
    compute=lambda request: metrics.counts_table(request.evaluation.binding),
    chart=Chart(of_table(plotting.sunburst)),
)
IMPORTANCE_SUM = TableSpec(
    name="importance_sum",
    compute=lambda request: importance_of(request).table(),
    needs=["contributions"],
    headline=["feature_count", "importance_sum", "importance_share"],
    chart=Chart(
        noted(of_table(plotting.sunburst), scale_over_classes),
        RELIANCE,
        "The wider a slice, the more it moves the model's output. Outer rings split the inner "
        "ones.",
        rank=-2,
    ),
)
CLASS_IMPORTANCE = TableSpec(
    name="class_importance",
    compute=lambda request: importance_of(request).class_table(),
    needs=["several_classes", "contributions"],
    chart=Chart(
        noted(of_table(plotting.group_heatmap), scale_by_class),
        RELIANCE,
        "Each column splits the importance for one class's output, over all rows. A concept may "
        "count for a class by speaking for it or against it.",
        rank=-2,
    ),
)
UTILIZATION = TableSpec(
    name="utilization",
    compute=lambda request: importance_of(request).utilization(),
    needs=["contributions"],
    headline=["feature_count", "is_used"],
    chart=Chart(
        of_table(plotting.utilization_map),
        RELIANCE,
        "Each cell counts the columns that have any effect on the output. Grey ones have none.",
    ),
)
