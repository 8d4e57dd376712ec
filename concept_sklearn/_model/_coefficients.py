"""Reading a linear model's coefficients."""

from __future__ import annotations

import numpy as np

from .._libraries import library_of
from .._support.errors import Unsupported
from ._view import ModelView


def is_linear(view: ModelView) -> bool:
    """Whether the final estimator has coefficients at all."""
    try:
        library_of(view.final).coefficients(view.final)
    except Unsupported:
        return False
    return True


def coefficients(view: ModelView) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights (encoded columns, outputs) and intercepts. Callers must verify them."""
    final = view.final
    weights, intercept = library_of(final).coefficients(final)
    n_inputs, n_outputs = weights.shape[:2]
    if n_inputs != view.traced_sources().n_features or len(intercept) not in (1, n_outputs):
        raise Unsupported(f"the coefficients of {type(final).__name__} do not match its input")
    intercept = np.broadcast_to(intercept, n_outputs)
    if view.task.output is not None and n_outputs > 1:
        return weights[:, [view.task.output]], intercept[[view.task.output]]
    return weights, intercept
