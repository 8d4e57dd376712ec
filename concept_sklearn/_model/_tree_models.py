"""A model's trees and their SHAP values, as its library gives them. Callers must verify both."""

from __future__ import annotations

import numpy as np

from .._data import Table
from .._libraries import is_tree_model, library_of, typical_size
from .._support.errors import Unsupported
from .._trees import Ensemble
from ._view import ModelView

# What a reader raises when a new version of its library has changed the model's format.
_FORMAT_ERRORS = (AttributeError, KeyError, IndexError, TypeError, ValueError)


def has_trees(view: ModelView) -> bool:
    return is_tree_model(view.final)


def check_is_tree_model(view: ModelView) -> None:
    """Raise `Unsupported` unless the model ends in trees whose features can be traced."""
    library_of(view.final).check_has_trees(view.final)
    view.traced_sources()


def read_ensemble(view: ModelView) -> Ensemble:
    """Return the final estimator's trees, read once per view."""
    check_is_tree_model(view)

    def read() -> Ensemble:
        try:
            reading = library_of(view.final).read_trees(view.final)
            if view.task.output is not None and len(reading.base) > 1:
                reading = reading.of_output(view.task.output)
            return Ensemble(reading)
        except _FORMAT_ERRORS as error:
            raise Unsupported(f"the trees could not be read ({type(error).__name__})") from error

    return view.cache.get("ensemble", read)


def tree_term_size(ensemble: Ensemble, raw: np.ndarray) -> float:
    """Return the size of the terms that make up this output, which sets its rounding."""
    # Typical leaves, not the largest: a huge one coarsens the sums, which the guard must see.
    all_trees = typical_size(ensemble.value) * len(ensemble.outputs) / ensemble.divisor
    return max(typical_size(raw), np.abs(ensemble.base).max() + all_trees)


def native_shap(view: ModelView, Z: Table) -> np.ndarray:
    """Return (rows, encoded columns + 1, outputs). The extra column is the expected value."""
    n_rows, n_columns = Z.shape
    values = library_of(view.final).native_shap(view.final, Z)
    values = np.asarray(values, dtype=float).reshape(n_rows, -1, n_columns + 1)
    if view.task.output is not None and values.shape[1] > 1:
        values = values[:, [view.task.output]]
    if view.task.is_binary and values.shape[1] == 2:  # keep one output, toward class 1
        if view.output.scale == "probability":
            values = values[:, 1:]
        else:
            values = values[:, 1:] - values[:, :1]
    return values.transpose(0, 2, 1)
