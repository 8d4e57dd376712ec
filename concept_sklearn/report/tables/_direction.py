"""Which way each column pushes."""

from __future__ import annotations

from ... import metrics
from ..._support.numbers import sample_rows
from ..spec import DIRECTION_CHART, Computed, Request, TableSpec

_MOST_CELLS = 2**22  # 32 MB: a wide table gets fewer rows
_FEWEST_ROWS = 200  # however wide, since fewer would leave the sign in doubt


def _compute(request: Request) -> Computed:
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
    chart=DIRECTION_CHART,
)
