"""Predicted rates against what happened, for a model of counts or costs."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..._scores import exposures_and_rates, metric_named
from ..._support.errors import Skipped
from ..._support.labels import numbers_like
from ...plotting import PALETTE, Figure, error_bars, figure
from ..contents import Contents
from ..spec import QUALITY, Chart, Output, Request
from ._intervals import Interval
from ._outputs import shared_scores
from ._performance import deciles

_FIGURES = ["predicted_rate", "actual_rate", "actual_to_expected", "ci_low", "ci_high"]
LIFT_COLUMNS = ["decile", "n_rows", "exposure", *_FIGURES]


def _compute(request: Request) -> pd.DataFrame | Skipped:
    """Order the rows by their predicted rate, and cut them into tenths of the exposure."""
    performance = shared_scores(request).performance
    if performance is None or performance.sample.y is None or not performance.task.tweedie_power:
        return Skipped("it needs `performance` for a Poisson, gamma or Tweedie model, with labels.")
    targets, predictions = performance.whole
    if targets.offset is not None and performance.task.link is None:
        return Skipped("the model does not show the link that follows its offset.")
    exposure, order = exposures_and_rates(targets, predictions)
    if not np.isfinite(order).all():
        return Skipped("the model's predictions are not all finite.")
    # Repeated splits list a row several times, and its exposure must count once.
    rows = performance.held_out.rows
    weights = (1 if targets.weights is None else targets.weights) / np.bincount(rows)[rows]
    ratio = metric_named("actual_to_expected")
    records = []
    for number, chosen in enumerate(deciles(order, weights * exposure), start=1):
        total = weights[chosen] @ exposure[chosen]
        predicted = weights[chosen] @ predictions["predict"][chosen] / total
        actual = weights[chosen] @ targets.y[chosen] / total
        interval = Interval(np.nan)
        if predicted > 0:
            (interval,) = performance.intervals([ratio], chosen)
        records.append((number, performance.count(chosen), total, predicted, actual, *interval))
    table = pd.DataFrame(records, columns=LIFT_COLUMNS)
    table.loc[table["n_rows"] == 1, ["exposure", *_FIGURES]] = np.nan  # they would be one person's
    return table


def _draw(contents: Contents, name: str) -> Figure:
    """Draw each decile's actual rate, with its interval, beside its predicted rate."""
    frame = contents.details[name]
    predicted = frame["predicted_rate"].to_numpy(float)
    actual = frame["actual_rate"].to_numpy(float)
    low, high = frame["ci_low"] * predicted, frame["ci_high"] * predicted  # from ratios to rates
    write = numbers_like([*predicted, *actual])
    shared = {
        "type": "scatter",
        "x": frame["decile"].to_numpy(int),
        "hovertext": [
            f"Decile {row.decile}, {row.n_rows:,.0f} rows<br>"
            f"predicted {write(row.predicted_rate)}<br>actual {write(row.actual_rate)}"
            for row in frame.itertuples()
        ],
    }
    line = {"name": "Predicted", "y": predicted, "mode": "lines+markers"}
    points = {
        "name": "Actual, with 95% intervals",
        "y": actual,
        "mode": "markers",
        "marker": {"color": PALETTE[0], "size": 8},
        "error_y": error_bars(actual, low, high, colour=None, width=3),
    }
    quantity = "Mean of y"
    if contents.meta["has_offset"]:
        quantity = "y per unit of exposure"
    return figure(
        [shared | line | {"line": {"color": PALETTE[1], "width": 2}}, shared | points],
        "Lift by decile",
        440,
        showlegend=True,
        xaxis={"title": "Decile of the predicted rate, from the lowest", "dtick": 1},
        yaxis={"title": quantity, "rangemode": "tozero"},
    )


LIFT = Output(
    name="lift",
    about="Predicted against actual rates of counts or costs, by tenth of the exposure.",
    is_table=False,
    comes_with=lambda other: True,
    compute=_compute,
    columns={
        "decile": "The tenth of the exposure, from the lowest predicted rate. Equal rates stay "
        "together.",
        "exposure": "The rows' total exposure times their weights. Each is 1 unless given.",
        "predicted_rate": "The total of the predictions, over the exposure.",
        "actual_rate": "The total of y, over the exposure.",
        "actual_to_expected": "The actual rate over the predicted one.",
        "ci_low": "The lower end of that ratio's 95% interval.",
        "ci_high": "The upper end of that ratio's 95% interval.",
    },
    chart=Chart(
        _draw,
        QUALITY,
        "The rows are ordered by their predicted rate, and cut into tenths of the exposure or "
        "weight. The more the points rise, the better the model tells risks apart. Where they "
        "lie above the line, it predicts too little.",
    ),
)
