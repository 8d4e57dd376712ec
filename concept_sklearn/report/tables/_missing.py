"""How often a concept's data is missing."""

from __future__ import annotations

import pandas as pd

from ... import metrics, plotting
from ._charts import GAPS, Chart, of_table
from ._request import Request
from ._spec import TableSpec


def missing_rates(request: Request) -> dict[str, pd.DataFrame]:
    evaluation = request.evaluation
    return evaluation.cached(
        metrics.missing_tables,
        lambda: metrics.missing_tables(
            evaluation.binding, evaluation.null_mask(), evaluation.sample.weights
        ),
    )


COLUMN_MISSING_RATE = TableSpec(
    name="column_missing_rate",
    compute=lambda request: missing_rates(request)["column_missing_rate"],
    headline=["feature_count", "column_missing_rate"],
    chart=Chart(of_table(plotting.rate_map, "column_missing_rate", "Cells that are missing")),
)
JOINT_MISSING_RATE = TableSpec(
    name="joint_missing_rate",
    compute=lambda request: missing_rates(request)["joint_missing_rate"],
    headline=["feature_count", "joint_missing_rate"],
    chart=Chart(
        of_table(plotting.joint_missing_map),
        GAPS,
        "The darker a cell, the more often all of its columns are missing at once.",
        rank=-1,
        is_blank=lambda contents, name: not contents.tables[name][name].max() > 0,
    ),
)
