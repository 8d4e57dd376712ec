"""Which way each column pushes."""

from __future__ import annotations

from ... import metrics
from ..._support.numbers import sample_rows
from ...attribution import KEPT_CELLS
from ._request import Request
from ._spec import Computed, TableSpec


def _compute(request: Request) -> Computed:
    evaluation = request.evaluation
    explained, shared = evaluation.explained_rows(), evaluation.contributions()
    _, n_columns, n_outputs = shared.shape
    most_rows = min(metrics.DIRECTION_ROWS, max(2, KEPT_CELLS // (n_columns * n_outputs)))
    chosen = sample_rows(len(explained), most_rows, evaluation.seed)
    output = 0
    if n_outputs > 1:
        assert evaluation.task.positive is not None
        output = evaluation.task.positive
    if shared.stored is not None:
        values = shared.stored[chosen, :, output]
    else:  # they were too many to keep, and reading them would explain every row again
        values = evaluation.contributions(explained[chosen]).collect()[:, :, output]

    X = evaluation.sample.take(explained[chosen]).X
    effects = metrics.Effects(evaluation.binding, X, values, shared.row_weights()[chosen])
    row_limit = None
    if most_rows < len(explained):
        row_limit = most_rows, "the cost of ranking every column"
    return Computed(
        effects.direction_table(), details={"dependence": effects.dependence()}, row_limit=row_limit
    )


EFFECT_DIRECTION = TableSpec(
    name="effect_direction",
    compute=_compute,
    needs=["one_output", "contributions"],
)
