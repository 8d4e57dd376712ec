"""Predicted probabilities against what happened."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..._support.labels import percent
from ...plotting import MUTED, PALETTE, Figure, figure


def calibration_plot(frame: pd.DataFrame) -> Figure:
    """Draw each decile's event rate, with its interval, against its mean predicted probability."""
    rates = frame["event_rate"].to_numpy(float)
    top = 1.05 * np.nanmax(frame[["mean_prediction", "event_rate", "ci_high"]].to_numpy(float))
    points = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": frame["mean_prediction"].to_numpy(float),
        "y": rates,
        "line": {"color": PALETTE[0], "width": 1},
        "error_y": {
            "array": frame["ci_high"].to_numpy(float) - rates,
            "arrayminus": rates - frame["ci_low"].to_numpy(float),
            "thickness": 1,
            "width": 3,
        },
        "hoverinfo": "text",
        "hovertext": [
            f"Decile {row.decile}, {row.n_rows:,.0f} rows<br>"
            f"predicted {percent(row.mean_prediction)}<br>"
            f"observed {percent(row.event_rate)} ({percent(row.ci_low)} to {percent(row.ci_high)})"
            for row in frame.itertuples()
        ],
    }
    diagonal = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "layer": "below"}
    axis = {"range": [0, top], "tickformat": ".3~%"}
    return figure(
        [points],
        "Calibration by decile",
        440,
        shapes=[diagonal | {"line": {"color": MUTED, "dash": "dot", "width": 1}}],
        xaxis=axis | {"title": "Mean predicted probability"},
        yaxis=axis | {"title": "Observed rate, with 95% intervals"},
    )
