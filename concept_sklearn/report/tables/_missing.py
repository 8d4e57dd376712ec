"""How often a concept's data is missing."""

from __future__ import annotations

from collections.abc import Hashable

from ... import metrics, plotting
from ..._evaluation import Accumulator
from ..spec import GAPS, Chart, Output, Request, of_table

_KEY = metrics.missing_key(None)


def _accumulators(request: Request) -> dict[Hashable, Accumulator]:
    return {_KEY: metrics.missing_accumulator(None)}


COLUMN_MISSING_RATE = Output(
    name="column_missing_rate",
    about="How often each column is missing.",
    compute=lambda request: request.totals[_KEY].column_table(request.evaluation.binding),
    accumulators=_accumulators,
    reads_sample=False,
    headline=["feature_count", "column_missing_rate"],
    columns={
        "column_missing_rate": "The share of the node's cells that are missing. Absent entries of "
        "a sparse matrix count as zeros.",
        "any_missing_rate": "The share of rows in which any of the node's columns is missing.",
    },
    chart=Chart(of_table(plotting.rate_map, "column_missing_rate", "Cells that are missing")),
)
JOINT_MISSING_RATE = Output(
    name="joint_missing_rate",
    about="How often all of a concept's columns are missing at once.",
    compute=lambda request: request.totals[_KEY].joint_table(request.evaluation.binding),
    accumulators=_accumulators,
    reads_sample=False,
    headline=["feature_count", "joint_missing_rate"],
    columns={
        "joint_missing_rate": "The share of rows in which all of the node's columns are missing.",
    },
    chart=Chart(
        of_table(plotting.joint_missing_map),
        GAPS,
        "The darker a cell, the more often all of its columns are missing at once.",
        rank=-1,
        is_blank=lambda contents, name: not contents.tables[name][name].max() > 0,
    ),
)
