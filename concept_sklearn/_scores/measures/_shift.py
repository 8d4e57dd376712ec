"""How far the model's own output moves, for an anomaly detector whose rows have no labels."""

from __future__ import annotations

import numpy as np

from ..._task import Predictions
from ._measure import Estimate, Measure, Targets


def _shift(targets: Targets, predictions: Predictions) -> Estimate:
    """It is absolute, since a shuffle raises some rows' scores and lowers others'."""
    assert targets.intact is not None
    changes = predictions["decision_function"] - targets.intact["decision_function"]
    return targets.mean(-np.abs(changes))


MEASURES = [
    Measure(
        "neg_score_shift", _shift, ("anomaly",), methods=["decision_function"], needs_labels=False
    )
]
