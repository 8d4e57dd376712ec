"""Which way each column pushes."""

from __future__ import annotations

from typing import Any

from ... import metrics
from ..._support.numbers import sample_rows
from ...plotting import Figure, dependence_plot, direction_bar
from ..contents import Contents
from ..spec import (
    DIRECTION,
    Chart,
    Computed,
    Output,
    Request,
    noted,
    of_table,
    once_per_report,
    scale_of_one_output,
)

_MOST_CELLS = 2**22  # 32 MB: a wide table gets fewer rows
_FEWEST_ROWS = 200  # however wide, since fewer would leave the sign in doubt
_PANELS_PER_FIGURE = 6  # so that a figure fits on a page


@once_per_report
def _measure(request: Request) -> dict[str, Computed]:
    evaluation = request.evaluation
    explained, shared = evaluation.explained_rows(), evaluation.contributions()
    _, n_columns, n_outputs = shared.shape
    most_rows = min(
        metrics.DIRECTION_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // (n_columns * n_outputs))
    )
    chosen = sample_rows(len(explained), most_rows, evaluation.seed)
    output = 0
    if n_outputs > 1:
        assert evaluation.task.positive is not None
        output = evaluation.task.positive
    values = shared.take(chosen).collect()[:, :, output]

    sample, weights = evaluation.sample.take(explained[chosen]), shared.row_weights()[chosen]
    effects = metrics.Effects(evaluation.binding, sample.X, values, weights, sample.group_codes())
    row_limit = None
    if most_rows < len(explained):
        row_limit = most_rows, "the cost of ranking every column"
    return {
        "effect_direction": Computed(effects.direction_table(), row_limit=row_limit),
        "dependence": Computed(effects.dependence()),
    }


def _pages_of_columns(contents: Contents, name: str) -> list[dict[str, Any]]:
    paths = list(contents.details[name]["path"].unique())
    starts = range(0, len(paths), _PANELS_PER_FIGURE)
    return [{"columns": paths[start : start + _PANELS_PER_FIGURE]} for start in starts]


def _directions(contents: Contents, name: str) -> Figure:
    table = contents.tables[name]
    if "importance_sum" in contents.tables:  # it chooses among too many columns
        table = table.assign(importance_sum=contents.tables["importance_sum"]["importance_sum"])
    return direction_bar(contents.graph, table)


EFFECT_DIRECTION = Output(
    name="effect_direction",
    about="Whether higher values of each column raise or lower the output.",
    method="""
    `direction` says nothing of an effect's size, and is near 0 for a U-shaped effect too. It uses
    at most 5,000 rows. It is NaN for a concept, for unordered categories, for constants, with under
    ten values, and for a pattern that matches several columns.
    """,
    needs=["one_output", "contributions"],
    comes_with=lambda other: other.name == "dependence",  # it records the rows that both use
    compute=lambda request: _measure(request)["effect_direction"],
    columns={
        "direction": "Spearman's correlation of a column's values with its contributions. Near 1, "
        "higher values raise the output, and near -1 they lower it.",
        "expect": "The direction that the graph expects, + or -, from the metadata of the node or "
        "its nearest ancestor.",
    },
    chart=Chart(
        noted(_directions, scale_of_one_output),
        DIRECTION,
        "To the right, higher values of the column raise the output. To the left, they lower it. "
        "The length says how steadily, not how much. Categories without an order have no bar.",
        is_blank=lambda contents, name: bool(contents.tables[name]["direction"].isna().all()),
    ),
)
DEPENDENCE = Output(
    name="dependence",
    about="The most important columns' contributions, by bin of their values.",
    method="""
    It covers the 12 most important columns that have a leaf of their own, in up to about 20 bins. A
    bin holds at least ten rows, so that it shows no single one. Rare values join their neighbours,
    and rare categories form `(other)`. With `groups`, a bin also needs ten groups, or half of them
    if there are under twenty.
    """,
    is_table=False,
    needs=EFFECT_DIRECTION.needs,
    comes_with=lambda other: other is EFFECT_DIRECTION,
    reads_sample=False,
    compute=lambda request: _measure(request)["dependence"],
    columns={
        "bin": "The bin's position within its column, from 0.",
        "value": "The column's mean value in the bin. Blank for categories, dates and gaps.",
        "label": "The bin in words.",
        "contribution": "The column's mean contribution in the bin.",
        "low": "The 10th percentile of its contributions in the bin.",
        "high": "The 90th percentile of its contributions in the bin.",
    },
    chart=Chart(
        noted(of_table(dependence_plot), scale_of_one_output),
        DIRECTION,
        "The most important columns come first. Above zero, such values raise the output. Bins "
        "are spaced evenly, whatever their values. A wide band means that rows in one bin are "
        "treated differently.",
        rank=1,
        views=_pages_of_columns,
    ),
)
