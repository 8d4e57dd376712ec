"""Predicting mixtures from a model's members, without calling the model."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from .._data import Table, take_rows
from .._libraries import agrees, library_of
from .._model import Members, ModelView, has_members, is_linear, tree_term_size
from .._support.errors import Skipped, Unsupported, require
from .._support.numbers import sample_rows
from .._trees import TreeMixer, fixed_point_scale
from ._base import Reference
from ._linear import linear_terms, term_maps
from ._tree import traced_ensemble

Mixer = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Takes each mixture's background row, and a mask of the columns that are the explained rows' own.
Returns the raw output (mixtures, rows, outputs)."""

# About how many mixtures cost as much as one evaluation of the model. Timing them would make
# the rows that a report explains differ from run to run.
_MOST_SPEED_UP = 20
_SMALL_TREE = 32  # leaves
_FEWEST_EVALUATIONS = 50_000
_TRIED_ROWS = 200  # every later block is checked too
_BATCH_CELLS = 2**20  # 8 MB of floats, which a processor's cache can hold
_SPARE_BITS = 2**9  # a float holds integers of 53 bits exactly, and the fixed point has up to 62


def _members(view: ModelView, X: Table) -> Members:
    return view.cache.get("members", lambda: Members.inspect(view, X))


def find_speed_up(view: ModelView, reference: Reference) -> tuple[int, list[Skipped]]:
    """Estimate how many times faster the members are than the model. If 1, also say why."""
    if not has_members(view):
        return 1, []
    try:
        require(reference.engine != "native", "engine='native' was asked for")
        speed_up = _speed_up(view, reference.X)
        # Try them now: on the larger budget, the whole model would take that many times as long.
        rows = sample_rows(reference.X.shape[0], _TRIED_ROWS, seed=0)
        _make_mixer(view, take_rows(reference.X, np.append(rows, 0)), len(rows))
    except Unsupported as reason:
        return 1, [Skipped(f"the whole model predicts every mixture, since {reason}")]
    return max(2, round(speed_up)), []


def is_worth_members(speed_up: int, n_evaluations: int) -> bool:
    """Reading and checking the members costs more than a few rows gain."""
    return speed_up > 1 and n_evaluations >= _FEWEST_EVALUATIONS


def _speed_up(view: ModelView, X: Table) -> float:
    """A rule of thumb: the gain falls with the number of classes, and slowly with a tree's size."""
    if has_members(view):
        return min(_speed_up(each, X) for each in _members(view, X).views)
    if is_linear(view):
        return _MOST_SPEED_UP / len(term_maps(view))
    ensemble = traced_ensemble(view)
    size = max(1, ensemble.most_leaves / _SMALL_TREE)
    # A forest's leaf holds all classes, so there more classes cost only us.
    n_outputs, outputs_per_leaf = len(ensemble.base), ensemble.value.shape[1]
    cost = np.sqrt(n_outputs * outputs_per_leaf) * size**0.25
    return _MOST_SPEED_UP / (cost * library_of(view.final).tree_speed)


class MemberMixtures:
    """``pool`` holds the explained rows, and then the background.

    Raises `Unsupported` unless each member, and the head, gives the model's own answer for them.
    """

    def __init__(self, view: ModelView, pool: Table, n_rows: int) -> None:
        self._mixer = _make_mixer(view, pool, n_rows)
        own = view.raw(pool).astype(float)
        self.batch_size = _BATCH_CELLS // max(own[:n_rows].size, view.n_columns)
        # Each background row as it is, and then the explained rows as they are.
        origins = np.append(np.arange(len(own) - n_rows), 0)
        is_own = np.zeros((len(origins), view.n_columns), dtype=bool)
        is_own[-1] = True
        ours = self._mixer(origins, is_own)
        self._start, self._own_start = ours[:-1, :1], own[n_rows:, None]
        self._end, self._own_end = ours[-1], own[:n_rows]
        # If only the model tells a walk's two ends apart, a column that is in use takes that gap.
        has_gap = (self._start == self._end) & (self._own_start != self._own_end)
        self._gap_column = self._find_leading_column(view.n_columns) if has_gap.any() else 0

    def _find_leading_column(self, n_columns: int) -> int:
        """Return the column that by itself moves the first background row's output the most."""
        first_origin = np.zeros(n_columns, dtype=int)
        each_alone = np.eye(n_columns, dtype=bool)
        moves = self._mixer(first_origin, each_alone) - self._start[0]
        return int(np.abs(moves).sum(axis=(1, 2)).argmax())

    def outputs(self, origins: np.ndarray, is_own: np.ndarray) -> np.ndarray:
        outputs = self._mixer(origins, is_own)
        # A walk starts and ends at the model's own output, which is rounded otherwise than ours.
        # That gap must not go to the column that happens to switch first or last, if it is idle.
        is_at_start, is_at_end = outputs == self._start[origins], outputs == self._end
        # An output that equals both ends is at the end once the gap's column has switched.
        has_switched = is_own[:, self._gap_column, None, None]
        is_at_end &= has_switched | ~is_at_start
        np.copyto(outputs, self._own_start[origins], where=is_at_start)
        np.copyto(outputs, self._own_end, where=is_at_end)
        return outputs


def _make_mixer(view: ModelView, pool: Table, n_rows: int) -> Mixer:
    if has_members(view):
        members = _members(view, pool)
        require(members.head.is_cheap, "the final estimator of the stack is not linear")
        members.check_head(pool)
        mixers = [_make_mixer(each, pool, n_rows) for each in members.views]

        def combined(origins: np.ndarray, is_own: np.ndarray) -> np.ndarray:
            n_mixed = len(origins) * n_rows
            raws = (mixer(origins, is_own).reshape(n_mixed, -1) for mixer in mixers)
            return members.combine(raws).reshape(len(origins), n_rows, -1)

        return combined

    sources = view.traced_sources()
    require(not len(sources.mixed), f"{' or '.join(sources.mixing_steps)} mixes columns")
    reason = view.why_sources_fail(pool)
    require(not reason, reason)
    build = _linear_mixer if is_linear(view) else _tree_mixer
    Z = view.encode(pool)
    return build(view, Z, view.final_raw(Z), n_rows)


def _tree_mixer(view: ModelView, Z: Table, own: np.ndarray, n_rows: int) -> Mixer:
    ensemble, slots = traced_ensemble(view), view.traced_sources().slots
    trees = view.cache.get("mixer", lambda: TreeMixer(ensemble, slots))
    codes = ensemble.encode(Z)
    background = np.ascontiguousarray(codes[:, n_rows:])

    intact = trees.outputs(codes, background, np.zeros(1, int), np.ones((1, view.n_columns), bool))
    _check(view, intact[0], own, tree_term_size(ensemble, own))
    return partial(trees.outputs, codes[:, :n_rows], background)


def _linear_mixer(view: ModelView, Z: Table, own: np.ndarray, n_rows: int) -> Mixer:
    terms = linear_terms(Z, term_maps(view))
    sizes = np.abs(terms).sum(axis=1).max(axis=1)
    require(np.isfinite(sizes).all(), "the linear model takes values that are not finite")
    # Whole numbers add up exactly in any order, so a column that does nothing changes no bit.
    scale = fixed_point_scale(2 * sizes.max()) / _SPARE_BITS
    terms = np.rint(terms * scale)
    totals = terms.sum(axis=1) / scale
    constant = np.median(own - totals, axis=0)
    _check(view, totals + constant, own, sizes + np.abs(constant).max())
    rows, background = terms[:n_rows], terms[n_rows:]

    def mixer(origins: np.ndarray, is_own: np.ndarray) -> np.ndarray:
        of_rows = np.tensordot(is_own.astype(float), rows, axes=(1, 1))
        of_background = np.einsum("mc,mco->mo", ~is_own, background[origins])
        return (of_rows + of_background[:, None]) / scale + constant

    return mixer


def _check(view: ModelView, ours: np.ndarray, own: np.ndarray, size: np.ndarray | float) -> None:
    name = type(view.final).__name__
    require(agrees(ours, own, size=size), f"the member {name} is not reproduced on these rows")
