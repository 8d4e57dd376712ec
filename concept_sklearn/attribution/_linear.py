"""Exact contributions of a linear model."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from .._data import Table, dense, take_rows
from .._model import ModelView, coefficients
from .._support.errors import Skipped, Unsupported
from .._support.numbers import blocks
from ._base import BLOCK_CELLS, BaseAttribution, Reference, Route
from ._mixed import check_features_suit_concepts

# The relative error that rounding can leave in a mean of equal numbers.
_MEAN_ROUNDING = 1e-12


class LinearAttribution(BaseAttribution):
    """Exact SHAP values of a linear model: coefficient times distance from the mean.

    The mean is over all rows given to ``fit``.
    """

    name = "linear"

    def _routes(self, view: ModelView, reference: Reference) -> Iterator[Route | Skipped]:
        try:
            yield LinearRoute(view, reference)
        except Unsupported as reason:
            yield Skipped(str(reason))


class LinearRoute(Route):
    name = "closed form"
    explains_features = True

    def __init__(self, view: ModelView, reference: Reference) -> None:
        weights, intercept = coefficients(view)
        check_features_suit_concepts(view, reference)
        sources = view.traced_sources()
        gather = sources.into_slots()
        # Per output, the matrix that takes encoded rows to each slot's term of the sum.
        self.maps = [sparse.diags_array(per_output) @ gather for per_output in weights.T]
        self.mean = self._mean_terms(view, reference)
        constants = np.flatnonzero(sources.counts == 0)  # such as a polynomial's bias
        first_row = view.encode(take_rows(reference.X, slice(0, 1)))
        constant_terms = dense(first_row)[0, constants] @ weights[constants]
        self.expected_value = intercept + constant_terms + self.mean.sum(axis=0)

    def values(self, X: Table, Z: Table, n_rows: int) -> np.ndarray:
        return self._terms(Z) - self.mean

    def _terms(self, Z: Table) -> np.ndarray:
        """Return coefficient times value, as (rows, slots, outputs)."""
        if not sparse.issparse(Z):
            Z = dense(Z)
        return np.stack([dense(Z @ per_output) for per_output in self.maps], axis=2)

    def _mean_terms(self, view: ModelView, reference: Reference) -> np.ndarray:
        def terms_of(rows: slice) -> np.ndarray:
            return self._terms(view.encode(take_rows(reference.X, rows)))

        n_rows = reference.X.shape[0]
        weights = np.ones(n_rows) if reference.weights is None else reference.weights
        total = np.zeros((view.traced_sources().n_slots, len(self.maps)))
        for rows in blocks(n_rows, BLOCK_CELLS // view.width):
            total += np.tensordot(weights[rows], terms_of(rows), axes=1)
        mean = total / weights.sum()
        # A constant column must get exactly zero, or it would count as used.
        first = terms_of(slice(0, 1))[0]
        return np.where(np.isclose(mean, first, rtol=_MEAN_ROUNDING, atol=0), first, mean)
