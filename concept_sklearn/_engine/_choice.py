"""Choosing an exact shortcut for predicting rows in which some columns have changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._data import Table, redraw_columns, take_rows
from .._model import ModelView, agrees
from .._support.errors import Unsupported
from .._support.parallel import Workers
from ._batched_path import BatchedPath
from ._linear_path import LinearPath
from ._path import FastPath
from ._tree_path import TreePath

_CHECKED_ROWS = 200


@dataclass(frozen=True)
class Choice:
    path: FastPath | None
    """None if the whole model must be called on each changed copy."""
    reasons: Sequence[str]
    """Why each faster path was passed over."""


def choose_path(
    view: ModelView, X: Table, raw: np.ndarray | None, n_predictions: int, workers: Workers
) -> Choice:
    """Take the first path that reproduces the model on X.

    ``raw`` is the model's output for X if that is known, and ``n_predictions`` the number of rows
    that the whole job will predict.
    """
    if missing := [method for method in view.task.methods if method not in view.derived_methods]:
        reason = f"{' and '.join(missing)} cannot be derived from the model's other outputs"
        return Choice(None, [reason])
    own = view.raw_in_blocks(X, workers) if raw is None else raw

    def exact_path() -> FastPath:
        if hasattr(view.final, "coef_"):
            return LinearPath(view, X)
        return TreePath(view, X, n_predictions, workers)

    reasons: list[str] = []
    for build in (exact_path, lambda: BatchedPath(view, X, own)):
        try:
            path = build()
            _check(path, own)
        except Unsupported as reason:
            reasons.append(str(reason))
        else:
            return Choice(path, reasons)
    return Choice(None, reasons)


def _check(path: FastPath, raw: np.ndarray) -> None:
    """Compare with the model itself: on every row as it is, and on some rows after a shuffle."""
    X, rng = path.X, np.random.default_rng(0)
    n_rows, n_columns = X.shape
    half = np.sort(rng.permutation(n_columns)[: (n_columns + 1) // 2])
    donors = rng.permutation(n_rows)[:_CHECKED_ROWS]
    shuffled = redraw_columns(take_rows(X, slice(0, len(donors))), half, donors, X)
    is_same = agrees(path.base, raw) and agrees(
        path.redraw(half, donors[None])[0], path.view.raw(shuffled)
    )
    if not is_same:
        raise Unsupported(f"the {path.name} path does not reproduce the model on these rows")
