"""The conditional sampler's regression: a ridge, with the products, steps and curves it needs."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.linalg import orth
from scipy.special import chdtri

from ._predictors import TINY, Predictors, unit_columns

# These bound the cost of a fit, which is paid per concept and fold.
_MOST_PREDICTORS = 96
_MOST_CURVES = 6
_MOST_STEPS = 3  # per predictor
_MOST_PRODUCTS = 24
_MOST_AXES = 6  # of the residuals, along which curves and products are sought

_ROWS_PER_PREDICTOR = 5  # with fewer, the regression fits mostly noise
_FEWEST_PREDICTORS = 4
_FALSE_TERMS = 0.05  # the chance that a search among useless terms takes one
_PENALTIES = np.logspace(-7, 3, 21)  # from next to none to a flat fit, for terms of variance one

Term = Callable[[np.ndarray], np.ndarray]
"""Makes further terms (terms, rows) from the centred predictors (predictors, rows)."""


def fit_and_predict(
    predictors: Predictors,
    is_allowed: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    new_rows: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictions for the fit rows, whose targets and weights these are, and others."""
    shares = weights / weights.sum()
    n_supported = max(_FEWEST_PREDICTORS, len(targets) // _ROWS_PER_PREDICTOR)
    chosen = predictors.most_related(targets, is_allowed)[: min(_MOST_PREDICTORS, n_supported)]
    linear = terms = predictors.centred[chosen]
    intercepts, slopes = _ridge(terms, targets, shares)
    further: list[Term] = []
    # Each term costs accuracy, so a curve's many come last, for what single terms leave.
    for search in (_products, _curves):
        left_over = principal_components(targets - intercepts - terms.T @ slopes, _MOST_AXES)
        if found := search(predictors, chosen, unit_columns(left_over)):
            further += found
            terms = _with_terms(linear, further)
            intercepts, slopes = _ridge(terms, targets, shares)
    new = predictors.cells[chosen].take(new_rows, axis=1)
    new -= predictors.means[chosen, None]
    return intercepts + terms.T @ slopes, intercepts + _with_terms(new, further).T @ slopes


def _with_terms(linear: np.ndarray, further: list[Term]) -> np.ndarray:
    if not further:
        return linear
    return np.vstack([linear, *(term(linear) for term in further)])


def _ridge(
    terms: np.ndarray, targets: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the intercepts and slopes for ``terms`` (terms, rows), with a penalty per target.

    It is chosen by generalised cross-validation, which unlike ``RidgeCV`` needs only the small
    matrix of the terms' products.
    """
    centres, mean, roots = terms @ shares, shares @ targets, np.sqrt(shares)
    weighted = terms - centres[:, None]
    weighted *= roots
    products = weighted @ weighted.T
    spread = np.sqrt(products.diagonal())
    spread = np.where(spread > TINY, spread, np.inf)[:, None]
    variances, axes = np.linalg.eigh(products / spread / spread.T)
    covariances = axes.T @ (weighted @ (roots[:, None] * (targets - mean)) / spread)

    gains = 1 / (np.maximum(variances, 0) + _PENALTIES[:, None])  # (penalties, axes)
    explained = (2 * gains - variances * gains**2) @ covariances**2
    errors = np.maximum(shares @ (targets - mean) ** 2 - explained, TINY)
    # The parameters, with the mean, per effective row.
    used = (1 + gains @ variances) * (shares @ shares)
    best = np.argmin(errors / np.maximum(1 - used, TINY)[:, None] ** 2, axis=0)
    slopes = axes @ (gains[best].T * covariances) / spread
    return mean - centres @ slopes, slopes


def _curves(predictors: Predictors, chosen: np.ndarray, residuals: np.ndarray) -> list[Term]:
    """Return steps or hinges for each predictor along which the residuals' mean varies."""
    n_rows, n_axes = residuals.shape
    axes = np.ascontiguousarray(residuals.T)
    cuts = [predictors.pieces(predictor) for predictor in chosen]
    evidence = np.zeros(len(chosen))
    for j, cut in enumerate(cuts):
        shares_explained = [(np.bincount(cut.of_row, axis) ** 2 / cut.sizes).sum() for axis in axes]
        evidence[j] = n_rows * max(shares_explained)
    needed = chdtri(predictors.n_pieces - 1, _FALSE_TERMS / (len(evidence) * n_axes))

    def curve(j: int) -> Term:
        # Hinges would smear a jump over the rows between two knots.
        edges, share_explained = _steps(predictors.centred[chosen[j]], residuals)
        if len(edges) and n_rows * share_explained > evidence[j]:
            return lambda linear: linear[j] > edges[:, None]
        return lambda linear: np.maximum(linear[j] - cuts[j].knots[:, None], 0)

    return [curve(j) for j in _strongest(evidence, needed, _MOST_CURVES)]


def _steps(values: np.ndarray, residuals: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the edges of the steps that fit best, and the share of an axis that they explain."""
    order = np.argsort(values, kind="stable")
    ranked, axes, n_rows = values[order], residuals[order], len(values)
    needed = chdtri(1, _FALSE_TERMS / axes.size)
    terms = [np.ones(n_rows), ranked, ranked**2]  # which the fit may already have
    edges: list[float] = []
    while True:
        basis = orth(np.column_stack(terms))
        left_over = axes - basis @ (basis.T @ axes)
        unexplained = np.maximum((left_over**2).sum(axis=0), TINY)
        # For a step after each row: its sum of squares, less what the terms so far hold of it.
        squares = np.arange(1, n_rows) - (np.cumsum(basis, axis=0)[:-1] ** 2).sum(axis=1)
        gains = (np.cumsum(left_over, axis=0)[:-1] ** 2 / unexplained).max(axis=1)
        evidence = np.where(np.diff(ranked) > 0, n_rows * gains / np.maximum(squares, 1), 0)
        best = evidence.argmax()
        if len(edges) == _MOST_STEPS or evidence[best] <= needed:
            return np.array(edges), 1 - unexplained.min()
        edges.append(ranked[best : best + 2].mean())
        terms.append(ranked > edges[-1])


def _products(predictors: Predictors, chosen: np.ndarray, residuals: np.ndarray) -> list[Term]:
    """Return the squares and the products of two predictors that correlate with the residuals."""
    n_rows, n_axes = residuals.shape
    seen = predictors.centred[chosen]
    squares = seen**2
    first, second = np.triu_indices(len(chosen))
    sums_of_squares = squares @ squares.T - (seen @ seen.T) ** 2 / n_rows
    covariances = np.max([np.abs((seen * axis) @ seen.T) for axis in residuals.T.copy()], axis=0)
    evidence = (n_rows * covariances**2 / np.maximum(sums_of_squares, TINY))[first, second]
    needed = chdtri(1, _FALSE_TERMS / (len(evidence) * n_axes))

    def product(pair: int) -> Term:
        return lambda linear: linear[first[pair]] * linear[second[pair]]

    return [product(pair) for pair in _strongest(evidence, needed, _MOST_PRODUCTS)]


def _strongest(evidence: np.ndarray, needed: float, most: int) -> np.ndarray:
    best = np.argsort(-evidence, kind="stable")[:most]
    return best[evidence[best] > needed]


def principal_components(values: np.ndarray, most: int) -> np.ndarray:
    centred = values - values.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)  # by rising variance
    is_real = variances >= TINY * variances[-1]  # indicators that sum to one leave an empty axis
    is_real[-1] = True
    return centred @ axes[:, is_real][:, -most:]
