"""The table of the headline score against the baseline's."""

from __future__ import annotations

from collections.abc import Iterator

from ..._scores import metric_named
from ..._support.labels import numbers_like, sentence
from ..contents import Contents
from ..drift import period_name
from ._grid import Cell, Grid, count, estimate, p_value, plain


def score_drift_grids(contents: Contents) -> Iterator[Grid]:
    table = contents.details.get("score_drift")
    if table is None:
        return
    write = numbers_like(table["value"])
    rows = [
        [
            Cell(period_name(row, row.period)),
            plain(row.n_rows, count),
            estimate(row.value, row.ci_low, row.ci_high, write),
            plain(row.change, write),
            plain(row.p_adjusted, p_value),
        ]
        for row in table.itertuples()
    ]
    first = next(table.itertuples())
    yield Grid(
        title="The score by period",
        headings=[
            "Period",
            "Rows",
            sentence(metric_named(first.metric).label),
            "Change",
            "Adjusted p",
        ],
        rows=rows,
        caption=f"Each period against {period_name(first, first.baseline)}. 95% intervals are in "
        "small print. The p-value is for a worse score. It needs enough rows of each outcome.",
    )
