"""Reading a linear model's coefficients."""

from __future__ import annotations

import numpy as np

from .._data import dense
from .._support.errors import Unsupported
from ._view import ModelView


def coefficients(view: ModelView) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights (encoded columns, outputs) and intercepts. Callers must verify them."""
    final = view.final
    if not (hasattr(final, "coef_") and hasattr(final, "intercept_")):
        raise Unsupported(f"{type(final).__name__} is not a linear model")
    weights = np.atleast_2d(dense(final.coef_)).T
    intercept = np.ravel(final.intercept_).astype(float)
    n_inputs, n_outputs = weights.shape[:2]
    if n_inputs != len(view.traced_sources()) or len(intercept) not in (1, n_outputs):
        raise Unsupported(f"the coefficients of {type(final).__name__} do not match its input")
    return weights, np.broadcast_to(intercept, n_outputs)
