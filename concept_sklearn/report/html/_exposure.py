"""The tables on what a model earns beyond its offset, and on its lift."""

from __future__ import annotations

from collections.abc import Iterator

from ..._scores import metric_named
from ..._support.labels import numbers_like, sentence
from ..contents import Contents
from ._grid import Cell, Grid, count, estimate, plain, two_decimals


def null_model_grids(contents: Contents) -> Iterator[Grid]:
    table = contents.details.get("null_model")
    if table is None or table.empty:
        return
    rows = []
    for row in table.itertuples():
        write = numbers_like([row.score, row.null_score])
        rows.append(
            [
                Cell(sentence(metric_named(row.metric).label)),
                plain(row.score, write),
                plain(row.null_score, write),
                estimate(row.difference, row.ci_low, row.ci_high, write),
            ]
        )
    caption = (
        "The null model has only an intercept and the exposure or offset, and earns part of "
        "these scores. The difference is this model's own, with a paired 95% interval."
    )
    if sampled := contents.meta["sampling"].get("null_model"):
        caption += f" From a sample of {sampled['rows']:,} rows."
    yield Grid(
        title="Against the exposure or offset alone",
        headings=["Score", "This model", "The null model", "Difference"],
        rows=rows,
        caption=caption,
    )


def lift_grids(contents: Contents) -> Iterator[Grid]:
    table = contents.details.get("lift")
    if table is None:
        return
    write_rate = numbers_like([*table["predicted_rate"], *table["actual_rate"]])
    write_exposure = numbers_like(table["exposure"])
    rows = [
        [
            Cell(str(row.decile)),
            plain(row.n_rows, count),
            plain(row.exposure, write_exposure),
            plain(row.predicted_rate, write_rate),
            plain(row.actual_rate, write_rate),
            estimate(row.actual_to_expected, row.ci_low, row.ci_high, two_decimals),
        ]
        for row in table.itertuples()
    ]
    caption = "95% intervals are in small print."
    if sampled := contents.meta["sampling"].get("lift"):
        caption += f" From a sample of {sampled['rows']:,} rows."
    yield Grid(
        title="Actual to expected, by decile of the predicted rate",
        headings=["Decile", "Rows", "Exposure", "Predicted", "Actual", "Actual to expected"],
        rows=rows,
        caption=caption,
    )
