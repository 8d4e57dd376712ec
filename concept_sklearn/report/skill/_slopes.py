"""Whether the outcome follows each node's contribution as strongly as the model believes.

One regression on the top-level concepts gives their slopes. A deeper node's regression has one
series more, so its optimum lies close by: all such nodes step from there together, with the first
regression's Hessian. Only those that do not settle at once get a regression of their own.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..._data import Binding
from ..._scores import Units
from ..._scores.glm import (
    COLLINEAR,
    Derivatives,
    Point,
    Rows,
    combine,
    minimise,
    products,
    with_intercepts,
)
from ..._support.numbers import blocks

_BLOCK_CELLS = 2**16  # of the series that step together, which then stay in the processor's cache
_MOST_SHARED_STEPS = 10
_CLOSE_ENOUGH = 1e-5  # a last step, relative to the slope. What it leaves is far less
_ROUNDING = 1e-10  # of a series, relative to its size
_MOST_LEVERAGE = 0.5  # the sum over a group's rows overstates its leverage, and can pass 1

_CONSTANT = "no slope: its contribution is the same in every row"
_COLLINEAR = "no slope: its contribution cannot be told apart from others'"
_SEPARATED = "no slope: the contributions separate the outcomes, so none is finite"


@dataclass(frozen=True)
class Slopes:
    """One value per node."""

    slope: np.ndarray
    variance: np.ndarray
    dof: np.ndarray
    note: np.ndarray

    @classmethod
    def unknown(cls, n_nodes: int) -> Slopes:
        slope, variance, dof = np.full((3, n_nodes), np.nan)
        return cls(slope, variance, dof, np.full(n_nodes, "", dtype=object))


@np.errstate(all="ignore")  # a step that overflows is halved, or leaves its node unsettled
def fit_slopes(binding: Binding, rows: Rows, units: Units, columns: np.ndarray) -> Slopes:
    """``columns`` are the contributions as (columns, outputs, rows), toward class 1."""
    return _Fitter(binding, rows, units, columns).fit()


class _Fitter:
    def __init__(self, binding: Binding, rows: Rows, units: Units, columns: np.ndarray) -> None:
        self.binding = binding
        self.rows = rows
        self.slopes = Slopes.unknown(len(binding.paths))
        self.columns = columns
        self.shares = binding.shares.T.tocsr()
        self.most_dof = units.degrees_of_freedom()
        self.by_group = None
        if (groups := units.groups) is not None:
            positions = np.arange(len(groups))
            self.by_group = sparse.csr_array((np.ones(len(groups)), (groups, positions)))

    def fit(self) -> Slopes:
        depths = self.binding.depths
        self._fit_together(np.array([0]))
        tops = np.flatnonzero(depths == 1)
        shared = self._fit_together(tops)
        deeper = np.flatnonzero(depths > 1)
        for block in blocks(len(deeper), _BLOCK_CELLS // self.rows.y.size):
            nodes = deeper[block]
            series = self._series(nodes)
            places = np.searchsorted(tops, nodes) - 1  # of their concepts: the order is depth-first
            for index in np.flatnonzero(~self._step_together(shared, nodes, series, places)):
                place = places[index]
                self._fit_alone(shared, nodes[index], series[index], place, tops[place])
        return self.slopes

    def _series(self, nodes: np.ndarray) -> np.ndarray:
        """Return the nodes' centred contributions. A constant one is exactly zero."""
        flat = self.shares[nodes] @ self.columns.reshape(len(self.columns), -1)
        series = flat.reshape(len(nodes), *self.columns.shape[1:])
        highest, lowest = series.max(axis=2), series.min(axis=2)
        is_constant = (highest - lowest <= _ROUNDING * np.abs(highest)).all(axis=1)
        series -= series.mean(axis=2, keepdims=True)
        series[is_constant] = 0
        return series

    def _fit_together(self, nodes: np.ndarray) -> Point:
        design = with_intercepts(self._series(nodes))
        # The model's own slopes of 1 are a bad start where an outlier saturates the link.
        return self._fit_from(Point(self.rows, design, np.zeros(len(design))), nodes)

    def _fit_from(self, start: Point, nodes: np.ndarray) -> Point:
        """The nodes' series are the first of the design."""
        point = minimise(start)
        own = slice(len(nodes))
        pulls = point.pulls(own)
        self._record(nodes, point.coefficients[own], pulls, point.derivatives, point.leverage)
        self._blank(nodes[~point.is_settled[own]], _SEPARATED)
        # Separation also ends in a singular Hessian, but only once the slopes have grown.
        self._blank(nodes[start.is_collinear[own]], _COLLINEAR)
        self._blank(nodes[~start.design[own].any(axis=(1, 2))], _CONSTANT)
        return point

    def _step_together(
        self, shared: Point, nodes: np.ndarray, series: np.ndarray, places: np.ndarray
    ) -> np.ndarray:
        """Record the slopes that a few steps from the shared optimum settle. Return which do."""
        along = products(series, shared.weighed_basis)
        new = series - combine(along, shared.basis)  # what a node adds to the design
        square = _inner(new, self.rows.weigh(shared.derivatives, new))
        is_new = square > COLLINEAR * (square + np.square(along).sum(axis=1))
        chosen = np.flatnonzero(is_new & shared.is_settled[places])
        is_settled = np.zeros(len(nodes), dtype=bool)
        if not len(chosen):
            return is_settled
        size = np.sqrt(square[chosen])
        # A node's slope is its concept's plus that of its own series.
        by_basis = shared.inverse_root[places[chosen]]
        by_new = (1 - (by_basis * along[chosen]).sum(axis=1)) / size
        steps = _Steps(shared, new[chosen] / size[:, None, None], by_basis, by_new)
        slopes, is_settled[chosen], derivatives = steps.take(shared.coefficients[places[chosen]])
        self._record(nodes[chosen], slopes, steps.pulls(derivatives), derivatives, shared.leverage)
        return is_settled

    def _fit_alone(self, shared: Point, node: int, own: np.ndarray, place: int, top: int) -> None:
        rest = shared.design[place] - own
        note_of_top = self.slopes.note[top]
        if not own.any():
            self._blank(node, _CONSTANT)
        elif np.abs(rest).max() <= _ROUNDING * np.abs(own).max():
            for column in vars(self.slopes).values():  # it is all of its concept that varies
                column[node] = column[top]
        elif note_of_top == _SEPARATED and not shared.is_settled.any():
            self._blank(node, _SEPARATED)
        elif note_of_top in (_CONSTANT, _COLLINEAR):
            self._blank(node, _COLLINEAR)
        else:
            design = np.concatenate([own[None], shared.design])
            design[1 + place] = rest
            self._fit_from(Point(self.rows, design, np.zeros(len(design))), np.array([node]))

    def _blank(self, nodes: np.ndarray | int, note: str) -> None:
        slopes = self.slopes
        slopes.slope[nodes] = slopes.variance[nodes] = slopes.dof[nodes] = np.nan
        slopes.note[nodes] = note

    def _per_unit(self, per_row: np.ndarray) -> np.ndarray:
        return per_row if self.by_group is None else (self.by_group @ per_row.T).T

    def _record(
        self,
        nodes: np.ndarray,
        slopes: np.ndarray,
        pulls: np.ndarray,
        derivatives: Derivatives,
        leverage: np.ndarray,
    ) -> None:
        """``pulls`` say how far each slope moves per unit of each row's gradient."""
        self.slopes.slope[nodes] = slopes
        influences = self._per_unit((pulls * self.rows.descent(derivatives)).sum(axis=1))
        n_units = influences.shape[1]
        if n_units < 2:
            return
        # A unit pulls the fit toward itself, and so hides part of its residual (as in HC2).
        squares = np.square(influences) / (1 - np.minimum(self._per_unit(leverage), _MOST_LEVERAGE))
        variance = squares.sum(axis=1)
        # Satterthwaite's rule: a variance that rests on a few units is itself uncertain.
        unevenness = np.einsum("su,su->s", squares, squares) / variance**2 - 1 / n_units
        self.slopes.variance[nodes] = variance
        self.slopes.dof[nodes] = np.fmin(2 / np.abs(unevenness), self.most_dof)


@dataclass(frozen=True)
class _Steps:
    """Several nodes' regressions, each on the shared basis and one series orthonormal to it."""

    shared: Point
    new: np.ndarray
    by_basis: np.ndarray
    """How each node's slope changes with a step along each series of the basis."""
    by_new: np.ndarray
    """And with one along its new series."""

    def take(self, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray, Derivatives]:
        """Return the slopes, whether each has settled, and the derivatives there."""
        rows = self.shared.rows
        raw, derivatives = self.shared.raw, self.shared.derivatives
        descent = rows.descent(derivatives)[None]
        for _ in range(_MOST_SHARED_STEPS):
            # The Hessian is near the identity on these series, so a step is the descent itself.
            along_basis = products(descent, self.shared.basis)
            along_new = _inner(self.new, descent)
            slopes = slopes + (self.by_basis * along_basis).sum(axis=1) + self.by_new * along_new
            most_change = _length(self.by_basis, self.by_new) * _length(along_basis, along_new)
            is_settled = most_change < _CLOSE_ENOUGH * (1 + np.abs(slopes))
            if is_settled.all():
                break
            raw = raw + self._moves(along_basis, along_new)
            derivatives = rows.loss.derivatives(rows.y, raw)
            descent = rows.descent(derivatives)
        return slopes, is_settled, derivatives

    def pulls(self, derivatives: Derivatives) -> np.ndarray:
        """Return those under the shared Hessian, rescaled to each node's own curvature."""
        pulls = self._moves(self.by_basis, self.by_new)
        curvature = _inner(pulls, self.shared.rows.weigh(derivatives, pulls))
        return pulls * (_length(self.by_basis, self.by_new) ** 2 / curvature)[:, None, None]

    def _moves(self, along_basis: np.ndarray, along_new: np.ndarray) -> np.ndarray:
        return combine(along_basis, self.shared.basis) + along_new[:, None, None] * self.new


def _length(along_basis: np.ndarray, along_new: np.ndarray) -> np.ndarray:
    return np.hypot(np.linalg.norm(along_basis, axis=1), along_new)


def _inner(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the inner products of the series in pairs."""
    return np.einsum("sor,sor->s", left, right)
