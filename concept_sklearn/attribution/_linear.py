"""Exact contributions of a linear model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from .._data import dense, take_rows
from .._model import ModelView, Unsupported, coefficients
from .._support.numbers import blocks
from ._base import BaseAttribution, Reference, Route, source_matrix


class LinearAttribution(BaseAttribution):
    """Exact SHAP values of a linear model: coefficient times distance from the mean.

    The mean is over all rows given to ``fit``.
    """

    name = "linear"

    def _routes(self, view: ModelView, reference: Reference) -> Iterator[Route | str]:
        try:
            yield _LinearRoute(view, reference)
        except Unsupported as reason:
            yield str(reason)


class _LinearRoute(Route):
    name = "closed form"

    def __init__(self, view: ModelView, reference: Reference) -> None:
        weights, intercept = coefficients(view)
        gather = source_matrix(view)
        self.maps = [sparse.diags_array(per_output) @ gather for per_output in weights.T]
        n_rows = reference.X.shape[0]
        row_weights = np.ones(n_rows) if reference.weights is None else reference.weights
        total = sum(
            np.tensordot(
                row_weights[rows], self._terms(view.encode(take_rows(reference.X, rows))), 1
            )
            for rows in blocks(n_rows, 2**22 // max(gather.shape))
        )
        self.mean = np.asarray(total / row_weights.sum())
        # A mean of equal numbers can differ from them by rounding, which would count as use.
        first = self._terms(view.encode(take_rows(reference.X, slice(0, 1))))[0]
        self.mean = np.where(np.isclose(self.mean, first, rtol=1e-12, atol=0), first, self.mean)
        self.expected_value = intercept + self.mean.sum(axis=0)

    def _terms(self, Z: Any) -> np.ndarray:
        Z = Z if sparse.issparse(Z) else dense(Z)
        return np.stack([dense(Z @ per_output) for per_output in self.maps], axis=2)

    def values(self, X: Any, Z: Any, n_rows: int) -> np.ndarray:
        return self._terms(Z) - self.mean
