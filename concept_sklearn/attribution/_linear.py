"""Exact contributions of a linear model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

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
    """Exact SHAP values of a linear model. It is the default for a model with ``coef_``.

    A column's contribution is its coefficient times its distance from the mean of the rows given
    to ``fit``.

    Examples
    --------
    >>> import concept_sklearn as cs
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = [[0, 0], [2, 0], [0, 2], [2, 2]], [0, 20, 2, 22]
    >>> explainer = cs.ConceptExplainer(LinearRegression(), attribution=cs.LinearAttribution())
    >>> explainer.fit(X, y).transform([[2, 0]]).round()
    array([[10., -1.]])
    """

    name = "linear"

    def _routes(self, view: ModelView, reference: Reference) -> Iterator[Route | Skipped]:
        try:
            yield LinearRoute(view, reference.binding, *linear_means(view, reference))
        except Unsupported as reason:
            yield Skipped(str(reason))


@dataclass(eq=False)
class LinearRoute(Route):
    mean: np.ndarray
    """Each slot's mean term (slots, outputs)."""
    expected_value: np.ndarray

    name = "closed form"
    kind = "linear"
    explains_features = True

    @cached_property
    def _maps(self) -> list[sparse.csr_array]:
        return term_maps(self.view)

    def origin(self) -> np.ndarray:
        return self.expected_value

    def values(self, X: Table, Z: Table, n_rows: int) -> np.ndarray:
        return linear_terms(Z, self._maps) - self.mean


def linear_means(view: ModelView, reference: Reference) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean terms and the expected value. Raise `Unsupported` for another model."""
    coefficient, intercept = coefficients(view)
    check_features_suit_concepts(view, reference)
    maps, sources = term_maps(view), view.traced_sources()

    n_rows = reference.X.shape[0]
    weights = np.ones(n_rows) if reference.weights is None else reference.weights
    total = np.zeros((sources.n_slots, len(maps)))
    for rows in blocks(n_rows, BLOCK_CELLS // view.width):
        terms = linear_terms(view.encode(take_rows(reference.X, rows)), maps)
        total += np.tensordot(weights[rows], terms, axes=1)
    mean = total / weights.sum()

    # A constant column must get exactly zero, or it would count as used.
    first_row = view.encode(take_rows(reference.X, slice(0, 1)))
    first = linear_terms(first_row, maps)[0]
    mean = np.where(np.isclose(mean, first, rtol=_MEAN_ROUNDING, atol=0), first, mean)
    constants = np.flatnonzero(sources.counts == 0)  # such as a polynomial's bias
    constant_terms = dense(first_row)[0, constants] @ coefficient[constants]
    return mean, intercept + constant_terms + mean.sum(axis=0)


def term_maps(view: ModelView) -> list[sparse.csr_array]:
    """Return, per output, the matrix that takes encoded rows to each slot's term of the sum."""
    gather = view.traced_sources().into_slots()
    return [sparse.diags_array(per_output) @ gather for per_output in coefficients(view)[0].T]


def linear_terms(Z: Table, maps: list[sparse.csr_array]) -> np.ndarray:
    """Return coefficient times value, as (rows, slots, outputs)."""
    if not sparse.issparse(Z):
        Z = dense(Z)
    return np.stack([dense(Z @ per_output) for per_output in maps], axis=2)
