"""Choosing an exact shortcut for predicting rows in which some columns have changed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._data import Table, redraw_columns, take_rows
from .._libraries import agrees, has_own_code, typical_size
from .._model import Members, ModelView, has_members, is_linear
from .._support.errors import Unsupported, require
from .._support.jit import JobSize
from .._support.parallel import Workers
from .._task import predictions_of
from ._batched_path import BatchedPath
from ._linear_path import LinearPath
from ._members_path import MembersPath
from ._path import FastPath
from ._tree_path import TreePath

_CHECKED_ROWS = 200
_FEW_MEMBERS = 10
_MOST_MEMBER_CELLS = 2**27  # over all of more members than that: 1 GB of floats
_NOT_DERIVED = "{} cannot be derived from the model's other outputs"
_NOT_REPRODUCED = "the {} path does not reproduce the model on these rows"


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
    reasons: list[str] = []
    if has_members(view):
        try:
            return _through_members(view, X, raw, n_predictions, workers)
        except Unsupported as reason:
            reasons.append(str(reason))
    if missing := _underived(view):
        return Choice(None, [*reasons, _NOT_DERIVED.format(" and ".join(missing))])

    def exact_path() -> FastPath:
        if is_linear(view):
            return LinearPath(view, X)
        return TreePath(view, X, n_predictions, workers)

    builds: list[Callable[[], FastPath]] = [lambda: BatchedPath(view, X, raw)]
    if not has_members(view):
        builds.insert(0, exact_path)
    for build in builds:
        try:
            path = build()
            _check(path, raw)
        except Unsupported as reason:
            reasons.append(str(reason))
        else:
            return Choice(path, reasons)
    return Choice(None, reasons)


def _underived(view: ModelView) -> list[str]:
    return [method for method in view.task.methods if method not in view.derived_methods]


def _through_members(
    view: ModelView, X: Table, raw: np.ndarray, n_predictions: JobSize, workers: Workers
) -> Choice:
    """Hold each member's path to that member, and the head to the whole model.

    One check of both would have to allow for a member's rounding times a steep head's slope.
    """
    missing = _underived(view)
    require(missing in ([], ["decision_function"]), _NOT_DERIVED.format(" and ".join(missing)))
    members = Members.inspect(view, X)
    n_cells = len(members.views) * X.shape[0] * view.width
    require(
        len(members.views) <= _FEW_MEMBERS or n_cells <= _MOST_MEMBER_CELLS,
        "a copy of the rows for each member would take too much memory",
    )
    checked = [member.checked_on(X, workers) for member in members.views]
    members = replace(members, views=[member for member, _ in checked])
    methods = [view.output.source, *missing]
    for method in methods:
        members.check_head(_shuffled(X, *_shuffles(view, X)[0]), method)
        for rows in view.row_blocks(X.shape[0], workers):
            members.check_head(take_rows(X, rows), method)

    paths, reasons = [], []
    for member, own in checked:
        # All members together decide whether a kernel is worth compiling.
        choice = choose_path(member, X, own, n_predictions.times(len(checked)), workers)
        reasons += [f"member {type(member.final).__name__}: {each}" for each in choice.reasons]
        if choice.path is None:
            raise Unsupported(reasons[-1])
        paths.append(choice.path)
    reasons = list(dict.fromkeys(reasons))
    require(not all(isinstance(path, BatchedPath) for path in paths), "; ".join(reasons))
    path = MembersPath(members, X, paths, methods)
    require(
        _gives_labels(path.view, path.base[:, : raw.shape[1]], raw),
        _NOT_REPRODUCED.format(path.name),
    )
    return Choice(path, reasons)


def _check(path: FastPath, raw: np.ndarray) -> None:
    holds = (
        agrees(path.base, raw, size=path.term_size)
        and _gives_labels(path.view, path.base, raw)
        and all(_holds_after(path, *shuffle) for shuffle in _shuffles(path.view, path.X))
    )
    require(holds, _NOT_REPRODUCED.format(path.name))


def _gives_labels(view: ModelView, ours: np.ndarray, raw: np.ndarray) -> bool:
    """Outputs that are equal up to rounding can still fall on two sides of a threshold."""
    if view.task.classes is None or "predict" not in view.derived_methods:
        return True
    return view.gives_labels(ours.astype(raw.dtype), view.from_raw(raw)["predict"])


def _shuffles(view: ModelView, X: Table) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return columns and their donors. A sample shows whether columns are traced right."""
    rng = np.random.default_rng(0)
    n_rows, n_columns = X.shape
    halves = np.array_split(rng.permutation(n_columns), 2)
    # A probed step may read other rows for any one column, so then every column must move once.
    if not view.probed_steps(X):
        halves = halves[:1]
    n_checked = n_rows if has_own_code(view.model) else _CHECKED_ROWS  # a user's rule needs all
    donors = rng.permutation(n_rows)[:n_checked]
    return [(np.sort(half), donors) for half in halves]


def _shuffled(X: Table, half: np.ndarray, donors: np.ndarray) -> Table:
    return redraw_columns(take_rows(X, slice(0, len(donors))), half, donors, X)


def _holds_after(path: FastPath, half: np.ndarray, donors: np.ndarray) -> bool:
    view = path.view
    shuffled = _shuffled(path.X, half, donors)
    raw = view.raw(shuffled)
    if has_own_code(view.model):
        real = predictions_of(view.model, view.task, shuffled)
        if view.departures(raw, real):
            return False
    size = None if path.term_size is None else typical_size(path.term_size)
    redrawn = path.redraw(half, donors[None], misread=np.zeros(0, dtype=int))
    return agrees(redrawn[0], raw, size=size)
