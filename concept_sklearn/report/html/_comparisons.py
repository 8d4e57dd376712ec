"""The tables that set the model's scores against the null model's, challengers' and its past."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._scores import metric_named
from ..._support.labels import numbers_like, percent, sentence
from ..contents import Contents
from ..drift import period_name
from ._grid import Cell, Grid, count, estimate, note_on_sample, p_value, plain


def _paired(row: Any, ours: float, theirs: float) -> list[Cell]:
    """Write a metric's name, two models' scores, and their difference with its interval."""
    write = numbers_like([ours, theirs])
    difference = estimate(row.difference, row.ci_low, row.ci_high, write)
    return [Cell(_title(row.metric)), plain(ours, write), plain(theirs, write), difference]


def _title(metric: str) -> str:
    return sentence(metric_named(metric).label)


def null_model_grids(contents: Contents) -> Iterator[Grid]:
    table = contents.details.get("null_model")
    if table is None or table.empty:
        return
    yield Grid(
        title="Against the exposure or offset alone",
        headings=["Score", "This model", "The null model", "Difference"],
        rows=[_paired(row, row.score, row.null_score) for row in table.itertuples()],
        caption="The null model has only an intercept and the exposure or offset, and earns part "
        "of these scores. The difference is this model's own, with a paired 95% interval."
        + note_on_sample(contents, "null_model"),
    )


def challenger_grids(contents: Contents) -> Iterator[Grid]:
    table = contents.details.get("challengers")
    if table is None or table.empty:
        return
    rows = []
    for row in table.itertuples():
        scores = _paired(row, row.champion_score, row.challenger_score)
        rows.append([Cell(row.challenger), *scores, plain(row.p_value, p_value)])
    yield Grid(
        title="Challengers on the same rows",
        headings=["Challenger", "Score", "This model", "The challenger", "Difference", "p"],
        rows=rows,
        n_labels=2,
        caption="The difference is the challenger's score less this model's, with a paired 95% "
        "interval. For a loss or an error, a negative one favours the challenger. P-values are "
        "two-sided and not adjusted.",
    )
    swaps = table.drop_duplicates("challenger").set_index("challenger")
    titles = {
        "flip_rate": "Decisions that change",
        "to_positive_rate": "To the positive class",
        "to_negative_rate": "Away from it",
    }
    swaps = swaps[list(titles)].dropna(axis=1, how="all")
    if not swaps.empty:
        yield Grid(
            title="Decisions that a challenger would change",
            headings=["Challenger", *(titles[column] for column in swaps)],
            rows=[
                [Cell(name), *(plain(share, percent) for share in shares)]
                for name, *shares in swaps.itertuples()
            ],
            caption="As shares of all rows.",
        )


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
        headings=["Period", "Rows", _title(first.metric), "Change", "Adjusted p"],
        rows=rows,
        caption=f"Each period against {period_name(first, first.baseline)}. 95% intervals are in "
        "small print. The p-value is for a worse score. It needs enough rows of each outcome.",
    )
