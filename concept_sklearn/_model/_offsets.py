"""Offsets: a known term per row, such as the log of an exposure, that is added before the link."""

from __future__ import annotations

import numpy as np

from .._data import Sample, take_rows
from .._libraries import Predictor, is_tree_model, library_of, wrappers_of
from ._view import ModelView

_TRIED_ROWS = 8  # the starting value is the same for every row, apart from rounding


def offset_term(view: ModelView, sample: Sample, replaces_start: bool) -> np.ndarray:
    """Return what the sample's offset adds to the view's raw output, as (rows, outputs).

    ``replaces_start`` is false for a model that is known to have been fitted without an offset,
    which needs its own starting value too.
    """
    assert sample.offset is not None
    if not _has_known_link(view):
        raise ValueError(
            f"An offset is added before the link, and {type(view.final).__name__} shows no output "
            "before its link. Explain the model inside it, or leave the offset out."
        )
    tried = view.encode(take_rows(sample.X, slice(0, _TRIED_ROWS)))
    n_outputs = view.final_raw(tried).shape[1]
    if sample.offset.shape[1] != n_outputs:
        raise ValueError(
            f"offset has {sample.offset.shape[1]} values per row, but the model has {n_outputs} "
            f"outputs. Pass an array of shape (rows, {n_outputs})."
        )
    if not replaces_start:
        return sample.offset
    return sample.offset - library_of(view.final).start_replaced_by_offset(view.final, tried)


def was_fitted_with_offset(model: Predictor) -> bool | None:
    """Return None if the fitted model does not say, as no booster does."""
    final = wrappers_of(model)[-1]
    return library_of(final).was_fitted_with_offset(final)


def _has_known_link(view: ModelView) -> bool:
    if view.output.source not in ("predict", "predict_proba"):
        return True
    if view.task.classes is not None:
        return False
    # Any other regressor may hide a link, as one around a transformed target does.
    return hasattr(view.final, "coef_") or is_tree_model(view.final)
