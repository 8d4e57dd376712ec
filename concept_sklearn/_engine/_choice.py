"""Choosing an exact shortcut for predicting rows in which some columns have changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._data import Table, redraw_columns, take_rows
from .._libraries import agrees, has_own_code, typical_size
from .._model import ModelView, is_linear
from .._support.errors import Unsupported
from .._support.jit import JobSize
from .._support.parallel import Workers
from .._task import predictions_of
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
    view: ModelView, X: Table, raw: np.ndarray, n_predictions: JobSize, workers: Workers
) -> Choice:
    """Take the first path that reproduces the model on X.

    ``view`` and ``raw`` come from `ModelView.checked_on` for X. ``n_predictions`` is the number of
    rows that the job will predict.
    """
    if missing := [method for method in view.task.methods if method not in view.derived_methods]:
        reason = f"{' and '.join(missing)} cannot be derived from the model's other outputs"
        return Choice(None, [reason])

    def exact_path() -> FastPath:
        if is_linear(view):
            return LinearPath(view, X)
        return TreePath(view, X, n_predictions, workers)

    reasons: list[str] = []
    for build in (exact_path, lambda: BatchedPath(view, X, raw)):
        try:
            path = build()
            _check(path, raw)
        except Unsupported as reason:
            reasons.append(str(reason))
        else:
            return Choice(path, reasons)
    return Choice(None, reasons)


def _check(path: FastPath, raw: np.ndarray) -> None:
    if not (_holds_on_intact_rows(path, raw) and _holds_after_a_shuffle(path)):
        raise Unsupported(f"the {path.name} path does not reproduce the model on these rows")


def _holds_on_intact_rows(path: FastPath, raw: np.ndarray) -> bool:
    view = path.view
    if not agrees(path.base, raw, size=path.term_size):
        return False
    # Outputs that are equal up to rounding can still fall on two sides of a threshold.
    if view.task.classes is None or "predict" not in view.derived_methods:
        return True
    return view.gives_labels(path.base.astype(raw.dtype), view.from_raw(raw)["predict"])


def _holds_after_a_shuffle(path: FastPath) -> bool:
    """A sample shows whether columns are traced right. A user's own rule needs every row."""
    view, X, rng = path.view, path.X, np.random.default_rng(0)
    n_rows, n_columns = X.shape
    halves = np.array_split(rng.permutation(n_columns), 2)
    # A probed step may read other rows for any one column, so then every column must move once.
    if not view.probed_steps(X):
        halves = halves[:1]
    n_checked = n_rows if has_own_code(view.model) else _CHECKED_ROWS
    donors = rng.permutation(n_rows)[:n_checked]
    return all(_holds_after(path, np.sort(half), donors) for half in halves)


def _holds_after(path: FastPath, half: np.ndarray, donors: np.ndarray) -> bool:
    view, X = path.view, path.X
    shuffled = redraw_columns(take_rows(X, slice(0, len(donors))), half, donors, X)
    raw = view.raw(shuffled)
    if has_own_code(view.model):
        real = predictions_of(view.model, view.task, shuffled)
        if view.departures(raw, real):
            return False
    size = None if path.term_size is None else typical_size(path.term_size)
    redrawn = path.redraw(half, donors[None], misread=np.zeros(0, dtype=int))
    return agrees(redrawn[0], raw, size=size)
