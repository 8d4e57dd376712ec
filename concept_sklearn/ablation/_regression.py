"""The conditional sampler's regression: a ridge, with the curves and products that it needs."""

from __future__ import annotations

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

# These bound the cost of a fit, which is paid per concept and fold.
_MOST_PREDICTORS = 96
_MOST_CURVES = 6
_MOST_PRODUCTS = 24
_MOST_AXES = 6  # of the residuals, along which curves and products are sought

_ROWS_PER_PREDICTOR = 5  # with fewer, the regression fits mostly noise
_FEWEST_PREDICTORS = 4
_MOST_PIECES = 24  # of a curve, which is straight between quantiles
_ROWS_PER_PIECE = 15
_ROWS_PER_TAIL = 8  # beyond the outermost knot
_FALSE_TERMS = 0.05  # the chance that a search among useless terms takes one
_PENALTIES = np.logspace(-7, 3, 21)  # from next to none to a flat fit, for terms of variance one
_TINY = 1e-12  # a floor for divisors that are zero for a constant column


def fit_and_predict(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray, X_new: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictions for X, on which it is fitted, and for ``X_new``."""
    n_rows, shares = len(X), weights / weights.sum()
    n_supported = max(_FEWEST_PREDICTORS, n_rows // _ROWS_PER_PREDICTOR)
    chosen = most_related(X, targets)[: min(_MOST_PREDICTORS, n_supported)]
    linear = np.vstack([X[:, chosen], X_new[:, chosen]])
    linear -= linear[:n_rows].mean(axis=0)
    terms = linear
    predicted = _ridge(terms, targets, shares)
    # Each term costs accuracy, so a curve's many come last, for what single terms leave.
    for search in (_products, _curves):
        left_over = principal_components(targets - predicted[:n_rows], _MOST_AXES)
        if further_terms := search(linear, _unit_columns(left_over)):
            terms = np.column_stack([terms, *further_terms])
            predicted = _ridge(terms, targets, shares)
    return predicted[:n_rows], predicted[n_rows:]


def _ridge(terms: np.ndarray, targets: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Fit on the first rows and predict all, with a penalty per target.

    It is chosen by generalised cross-validation, which unlike ``RidgeCV`` needs only the small
    matrix of the terms' products.
    """
    n_rows = len(targets)
    terms = terms - shares @ terms[:n_rows]
    spread = np.sqrt(shares @ terms[:n_rows] ** 2)
    terms /= np.where(spread > _TINY, spread, np.inf)
    mean = shares @ targets
    weighted = terms[:n_rows].T * shares
    variances, axes = np.linalg.eigh(weighted @ terms[:n_rows])
    covariances = axes.T @ (weighted @ (targets - mean))

    gains = 1 / (np.maximum(variances, 0) + _PENALTIES[:, None])  # (penalties, axes)
    explained = (2 * gains - variances * gains**2) @ covariances**2
    errors = np.maximum(shares @ (targets - mean) ** 2 - explained, _TINY)
    # The parameters, with the mean, per effective row.
    used = (1 + gains @ variances) * (shares @ shares)
    best = np.argmin(errors / np.maximum(1 - used, _TINY)[:, None] ** 2, axis=0)
    return mean + terms @ (axes @ (gains[best].T * covariances))


def _curves(X: np.ndarray, residuals: np.ndarray) -> list[np.ndarray]:
    """Return hinges for each column along which the residuals' mean varies."""
    n_rows, n_axes = residuals.shape
    n_pieces = int(np.clip(n_rows // _ROWS_PER_PIECE, 3, _MOST_PIECES))
    ranked = np.sort(X[:n_rows].T, axis=1)
    # Even steps of a normal score put knots in the tails too, where a miss is largest.
    outermost = ndtri(min(_ROWS_PER_TAIL / n_rows, 1 / n_pieces))
    quantiles = ndtr(np.linspace(outermost, -outermost, n_pieces - 1))
    knots = [np.unique(row) for row in ranked[:, (quantiles * n_rows).astype(int)]]
    evidence = np.zeros(X.shape[1])
    for j in range(X.shape[1]):
        piece = np.searchsorted(knots[j], X[:n_rows, j])
        sizes = np.maximum(np.bincount(piece), 1)
        shares_explained = [(np.bincount(piece, axis) ** 2 / sizes).sum() for axis in residuals.T]
        evidence[j] = n_rows * max(shares_explained)
    needed = chdtri(n_pieces - 1, _FALSE_TERMS / (len(evidence) * n_axes))
    return [np.maximum(X[:, [j]] - knots[j], 0) for j in _strongest(evidence, needed, _MOST_CURVES)]


def _products(X: np.ndarray, residuals: np.ndarray) -> list[np.ndarray]:
    """Return the squares and the products of two columns that correlate with the residuals."""
    n_rows, n_axes = residuals.shape
    seen = X[:n_rows]
    first, second = np.triu_indices(X.shape[1])
    sums_of_squares = (seen**2).T @ seen**2 - (seen.T @ seen) ** 2 / n_rows
    covariances = np.max([np.abs((seen.T * axis) @ seen) for axis in residuals.T], axis=0)
    evidence = (n_rows * covariances**2 / np.maximum(sums_of_squares, _TINY))[first, second]
    needed = chdtri(1, _FALSE_TERMS / (len(evidence) * n_axes))
    return [X[:, first[k]] * X[:, second[k]] for k in _strongest(evidence, needed, _MOST_PRODUCTS)]


def _strongest(evidence: np.ndarray, needed: float, most: int) -> np.ndarray:
    best = np.argsort(-evidence, kind="stable")[:most]
    return best[evidence[best] > needed]


def most_related(X: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the positions of X's columns, first those that correlate most with any target."""
    # Sizes find U-shaped dependence, and the factors of a product.
    unit_targets = _unit_columns(np.hstack([targets, np.abs(targets)]))
    by_value = np.abs(_unit_columns(X).T @ unit_targets)
    by_size = np.abs(_unit_columns(np.abs(X)).T @ unit_targets)
    strength = np.maximum(by_value, by_size).max(axis=1)
    return np.argsort(-strength.round(9), kind="stable")  # rounding errors must not break ties


def principal_components(values: np.ndarray, most: int) -> np.ndarray:
    centred = values - values.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)  # by rising variance
    is_real = variances >= _TINY * variances[-1]  # indicators that sum to one leave an empty axis
    is_real[-1] = True
    return centred @ axes[:, is_real][:, -most:]


def _unit_columns(values: np.ndarray) -> np.ndarray:
    """Centre and scale columns, so that their dot products are correlations."""
    centred = values - values.mean(axis=0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), _TINY)
