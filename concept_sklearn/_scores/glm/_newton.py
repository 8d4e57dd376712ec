"""Regressing y on a few series, such as contributions, with the model's link and an intercept."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ._losses import Derivatives, Loss

_MOST_STEPS = 30  # a finite optimum takes under ten. Under separation, steps never shrink
_MOST_HALVINGS = 30
_SETTLED = 1e-7  # a step this small, relative to the coefficient
_LOSS_ROUNDING = 1e-10  # relative. The deviance of large counts loses digits
COLLINEAR = 1e-11
"""A series lies in the span of others if they leave this share of its square unexplained."""
_IN_NULL_SPACE = 1e-6


@dataclass(frozen=True)
class Rows:
    """Series over these rows are (series, outputs, rows)."""

    loss: Loss
    y: np.ndarray
    start: np.ndarray
    weights: np.ndarray

    def total_loss(self, raw: np.ndarray) -> float:
        return float(self.loss.per_row(self.y, raw) @ self.weights)

    def descent(self, derivatives: Derivatives) -> np.ndarray:
        return derivatives.descent * self.weights

    def weigh(self, derivatives: Derivatives, series: np.ndarray) -> np.ndarray:
        return derivatives.times_hessian(series) * self.weights


def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the inner product of each series on the left with each on the right."""
    n_cells = left.shape[1] * left.shape[2]
    return left.reshape(-1, n_cells) @ right.reshape(-1, n_cells).T


def combine(coefficients: np.ndarray, series: np.ndarray) -> np.ndarray:
    flat = coefficients @ series.reshape(len(series), series.shape[1] * series.shape[2])
    return flat.reshape(*coefficients.shape[:-1], *series.shape[1:])


@dataclass(frozen=True)
class Point:
    """The regression at some coefficients."""

    rows: Rows
    design: np.ndarray
    coefficients: np.ndarray

    @cached_property
    def raw(self) -> np.ndarray:
        return self.rows.start + combine(self.coefficients, self.design)

    @cached_property
    def total_loss(self) -> float:
        return self.rows.total_loss(self.raw)

    @cached_property
    def derivatives(self) -> Derivatives:
        return self.rows.loss.derivatives(self.rows.y, self.raw)

    @cached_property
    def _spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        hessian = products(self.design, self.rows.weigh(self.derivatives, self.design))
        hessian[~np.isfinite(hessian)] = 0
        sizes = np.sqrt(np.maximum(np.diag(hessian), 0))
        sizes[sizes == 0] = 1
        values, vectors = np.linalg.eigh(hessian / np.outer(sizes, sizes))
        is_kept = values > COLLINEAR
        root = vectors[:, is_kept] / np.sqrt(values[is_kept]) / sizes[:, None]
        return root, np.square(vectors[:, ~is_kept]).sum(axis=1) > _IN_NULL_SPACE

    @property
    def inverse_root(self) -> np.ndarray:
        """Times its own transpose, this is the pseudo-inverse of the Hessian."""
        return self._spectrum[0]

    @property
    def is_collinear(self) -> np.ndarray:
        """For each coefficient, whether the other series can stand in for its own."""
        return self._spectrum[1]

    @cached_property
    def basis(self) -> np.ndarray:
        """Series that span the design, and are orthonormal under the Hessian."""
        return combine(self.inverse_root.T, self.design)

    @cached_property
    def weighed_basis(self) -> np.ndarray:
        return self.rows.weigh(self.derivatives, self.basis)

    @cached_property
    def leverage(self) -> np.ndarray:
        """Per row, how far it pulls the fit toward itself."""
        return np.einsum("sor,sor->r", self.basis, self.weighed_basis)

    def pulls(self, which: slice) -> np.ndarray:
        """Return how far each of these coefficients moves per unit of each row's gradient."""
        return combine(self.inverse_root[which], self.basis)

    @cached_property
    def newton_step(self) -> np.ndarray:
        descent = products(self.design, self.rows.descent(self.derivatives)[None])[:, 0]
        return self.inverse_root @ (self.inverse_root.T @ descent)

    @property
    def is_settled(self) -> np.ndarray:
        """For each coefficient, whether it has a finite optimum, and is there."""
        is_still = np.abs(self.newton_step) <= _SETTLED * (1 + np.abs(self.coefficients))
        return is_still & ~self.is_collinear


def with_intercepts(series: np.ndarray) -> np.ndarray:
    """Put an intercept for each output after the series."""
    _, n_outputs, n_rows = series.shape
    intercepts = np.broadcast_to(np.eye(n_outputs)[:, :, None], (n_outputs, n_outputs, n_rows))
    return np.concatenate([series, intercepts])


def minimise(point: Point) -> Point:
    """Take Newton's steps from this point, halving any that does not lower the loss."""
    for _ in range(_MOST_STEPS):
        if (point.is_settled | point.is_collinear).all():
            break
        # Where events are rare and well predicted, a whole step overshoots and never comes back.
        for halvings in range(_MOST_HALVINGS):
            coefficients = point.coefficients + point.newton_step / 2**halvings
            trial = Point(point.rows, point.design, coefficients)
            if trial.total_loss <= point.total_loss * (1 + _LOSS_ROUNDING):
                break
        else:
            break
        point = trial
    return point
