"""What the library asks of a model."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from .._data import Table

METHODS = ("decision_function", "predict_proba", "predict")
MODEL_CHANGED = (
    "The model no longer answers as it did when the explainer was fitted: it was changed or "
    "refitted in place. Fit the explainer again."
)


class Predictor(Protocol):
    """A fitted model. Its other methods and attributes are looked for where they are needed."""

    def predict(self, X: Table, /) -> np.ndarray: ...
