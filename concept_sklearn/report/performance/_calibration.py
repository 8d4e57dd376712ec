"""Predicted probabilities against what happened."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..._scores import decisions_for
from ..._support.errors import Skipped
from ..._support.labels import percent
from ...plotting import GUIDE, PALETTE, Figure, error_bars, figure, with_range
from ..contents import Contents
from ..spec import QUALITY, Chart, Output, Request, noted, positive_class
from ._outputs import shared_scores
from ._performance import deciles


def _compute(request: Request) -> pd.DataFrame | Skipped:
    """Return the event rate beside the mean probability, by tenth of the predictions."""
    performance = shared_scores(request).performance
    metrics = {}
    if performance is not None and performance.task.is_binary:
        metrics = {metric.name: metric for metric in performance.metrics()}
    if performance is None or not {"event_rate", "mean_prediction"} <= metrics.keys():
        return Skipped("it needs `performance` for a binary classifier that gives probabilities.")
    chances = decisions_for(*performance.whole).levels
    assert chances is not None
    rates = [metrics["mean_prediction"], metrics["event_rate"]]
    records = []
    for number, chosen in enumerate(deciles(chances, performance.whole.targets.shares), start=1):
        predicted, observed = performance.intervals(rates, chosen)
        records.append((number, performance.count(chosen), predicted.value, *observed))
    columns = ["decile", "n_rows", "mean_prediction", "event_rate", "ci_low", "ci_high"]
    return pd.DataFrame(records, columns=columns)


def _draw(contents: Contents, name: str) -> Figure:
    """Draw each decile's event rate, with its interval, against its mean predicted probability."""
    frame = contents.details[name]
    rates = frame["event_rate"].to_numpy(float)
    top = 1.05 * np.nanmax(frame[["mean_prediction", "event_rate", "ci_high"]].to_numpy(float))
    points = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": frame["mean_prediction"].to_numpy(float),
        "y": rates,
        "line": {"color": PALETTE[0], "width": 1},
        "error_y": error_bars(rates, frame["ci_low"], frame["ci_high"], colour=None, width=3),
        "hovertext": [
            f"Decile {row.decile}, {row.n_rows:,.0f} rows<br>"
            f"predicted {percent(row.mean_prediction)}<br>"
            f"observed {with_range(row.event_rate, row.ci_low, row.ci_high, percent)}"
            for row in frame.itertuples()
        ],
    }
    axis = {"range": [0, top], "tickformat": ".3~%"}
    return figure(
        [points],
        "Calibration by decile",
        440,
        shapes=[GUIDE | {"x0": 0, "y0": 0, "x1": 1, "y1": 1}],
        xaxis=axis | {"title": "Mean predicted probability"},
        yaxis=axis | {"title": "Observed rate, with 95% intervals"},
    )


CALIBRATION = Output(
    name="calibration",
    about="Predicted against observed rates of two classes, by tenth of the predictions.",
    is_table=False,
    comes_with=lambda other: True,
    compute=_compute,
    columns={
        "decile": "The tenth of the predictions, from the lowest. Equal ones stay together.",
        "mean_prediction": "The mean probability of the positive class.",
        "event_rate": "The observed share of the positive class.",
        "ci_low": "The lower end of the event rate's 95% interval.",
        "ci_high": "The upper end of the event rate's 95% interval.",
    },
    chart=Chart(
        noted(_draw, positive_class),
        QUALITY,
        "Each point is a tenth of the rows, by predicted probability. On the dotted "
        "line the predictions match what happened. Above it they are too low.",
    ),
)
