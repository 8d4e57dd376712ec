"""The forms in which y comes for survival models and anomaly detectors."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .._data import Vector
from .._support.messages import listed

_SURVIVAL_FORMS = (
    "Pass a structured array of (event, time), times that are negative where censored, or two "
    "columns with the lower and upper bound of each time."
)


def events_and_times(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Read scikit-survival's structured y, or the signed times of XGBoost's and CatBoost's Cox."""
    names = y.dtype.names
    if names is not None and len(names) == 2 and y.dtype[0].kind == "b":
        is_event, time = y[names[0]], y[names[1]].astype(float)
    elif y.dtype.kind in "iuf":
        is_event, time = y > 0, np.abs(y).astype(float)
    else:
        raise ValueError(f"y does not hold survival times. {_SURVIVAL_FORMS}")
    if not np.isfinite(time).all():
        raise ValueError("y holds times that are NaN or infinite. Drop those rows.")
    return is_event, time


def from_bounds(bounds: np.ndarray) -> np.ndarray:
    """Read an AFT model's y. An upper bound of infinity, or CatBoost's -1, means censored."""
    if bounds.shape[1] == 2:
        lower, upper = bounds.T
        is_event = lower == upper
        if (is_event | np.isposinf(upper) | (upper == -1)).all():
            y = np.empty(len(bounds), dtype=[("event", bool), ("time", float)])
            y["event"], y["time"] = is_event, lower
            return y
    raise ValueError(
        f"Concordance needs times that are exact or censored on the right. {_SURVIVAL_FORMS}"
    )


def anomaly_flags(y: Vector, anomalous_label: object) -> np.ndarray:
    """Return 1 for the anomalous rows and 0 for the others."""
    labels = np.asarray(y)
    if pd.isna(labels).any():
        raise ValueError("y has missing values. Drop those rows, or pass no y.")
    seen = set(labels.ravel().tolist())
    if anomalous_label is None and seen <= {0, 1}:
        anomalous_label = 1
    elif anomalous_label is None and seen <= {-1, 1}:  # as scikit-learn's detectors predict
        anomalous_label = -1
    elif anomalous_label is None:
        raise ValueError(
            f"y holds {listed(sorted(seen, key=str))}. Set pos_label to the one that marks an "
            "anomaly, or pass no y."
        )
    elif anomalous_label not in seen and len(seen) > 1:
        choices = listed(sorted(seen, key=str))
        raise ValueError(f"pos_label={anomalous_label!r} is not in y. Use one of {choices}.")
    return (labels == anomalous_label).astype(int)
