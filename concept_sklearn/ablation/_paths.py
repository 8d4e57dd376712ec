"""Choosing an exact shortcut for predicting rows in which some columns have changed."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._data import redraw_columns, take_rows
from .._model import ModelView, Unsupported, agrees
from .._support.parallel import Workers
from ._batched_path import FastPath
from ._exact_paths import LinearPath, TreePath


def choose_path(
    view: ModelView, X: Any, base: np.ndarray | None, n_predictions: int, workers: Workers
) -> FastPath | str:
    """Return the first path that reproduces the model on these rows, or why none does."""
    if missing := [method for method in view.methods if method not in view.derived_methods]:
        return f"{' and '.join(missing)} cannot be derived from the model's other outputs"
    base = view.raw_in_blocks(X, workers) if base is None else base
    reasons = []
    for build in (LinearPath if hasattr(view.final, "coef_") else TreePath, FastPath):
        try:
            path = build(view, X, base, n_predictions, workers)
            _check(path, X, base)
        except Unsupported as reason:
            reasons.append(str(reason))
            continue
        path.reason = "; ".join(reasons)
        return path
    return "; ".join(reasons)


def _check(path: FastPath, X: Any, base: np.ndarray) -> None:
    """Compare with the model itself: on every row as it is, and on some rows after a shuffle."""
    n_rows, n_columns = X.shape
    rng = np.random.default_rng(0)
    columns = np.sort(rng.permutation(n_columns)[: (n_columns + 1) // 2])
    donors = rng.permutation(n_rows)[:200]
    shuffled = redraw_columns(take_rows(X, slice(0, len(donors))), columns, donors, X)
    if not (
        agrees(path.base, base)
        and agrees(path.redraw(columns, donors[None])[0], path.view.raw(shuffled))
    ):
        raise Unsupported(f"the {path.name} path does not reproduce the model on these rows")
