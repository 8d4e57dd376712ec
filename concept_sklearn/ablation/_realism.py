"""Testing whether redrawn rows are close enough to real ones for a p-value."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtri

from ._sampler import Sampler

_MOST_ROWS = 2000  # per half, which bounds the cost
_N_DRAWS = 4  # their mean adds a quarter to the noise of the real values
_NEIGHBOURS = 10
_DIMENSIONS = (1, 2, 3, 6)  # how many columns define nearness: few if few matter
_FALSE_ALARMS = 0.01
# No sampler is exact, so many rows would tell any. This one misses about 4% of the variance.
_LEAST_CORRELATION = 0.1
_ROUNDING = 1e-9  # in cells, which have a spread of about one
# From this share of the residuals' variance, the fit's own error passes for what a concept adds.
_MOST_FIT_ERROR = 0.06
_NEGLIGIBLE_ERROR = 0.001  # of a column's variance


def is_roughly_fitted(sampler: Sampler) -> bool:
    """Whether a column depends on the others, but its two halves' fits disagree about how.

    Their error is in every draw. Neighbours cannot see it, since it differs between the halves.
    """
    if not sampler.halves:
        return False
    rows = np.concatenate([half[:_MOST_ROWS] for half in sampler.halves])

    def variance_per_column(cells: np.ndarray) -> np.ndarray:
        squares = np.average(cells**2, axis=0, weights=sampler.weights[rows])
        return np.bincount(sampler.owner, squares)

    targets = sampler.targets[rows]
    total = variance_per_column(targets - np.average(targets, 0, sampler.weights[rows]))
    left_over = variance_per_column(sampler.residual[rows])
    # The fits are independent, so each has half of the variance of their difference.
    error = variance_per_column(sampler.fitted[rows] - sampler.expected[rows]) / 2
    is_dependent = total - left_over > error
    is_rough = error > np.maximum(_MOST_FIT_ERROR * left_over, _NEGLIGIBLE_ERROR * total)
    return bool((is_dependent & is_rough).any())


def can_be_told_from_real(sampler: Sampler, rng: np.random.Generator) -> bool:
    """Whether the other columns predict how a row's real values differ from its redrawn ones.

    Under a right sampler nothing does. Nearest neighbours try it, since they find shapes that the
    sampler's regression cannot. They learn from one half of the units and predict the other.
    """
    if sampler.is_inside.all():
        return False  # there is nothing to depend on
    if not sampler.halves:
        return True  # too few rows to fit on, so every dependence was ignored
    known, new = (rows[:_MOST_ROWS] for rows in sampler.halves)
    of_known = _differences(sampler, known, rng)
    of_new = _differences(sampler, new, rng)
    ranking = sampler.encoding.predictors(known).most_related(of_known, ~sampler.is_inside)

    guesses = []
    for size in sorted({min(size, len(ranking)) for size in _DIMENSIONS}):
        cells = sampler.encoding.cells[:, ranking[:size]]
        n_neighbours = min(_NEIGHBOURS, len(known))
        _, near = KDTree(cells[known]).query(cells[new], n_neighbours)
        guesses.append((of_known[near] * sampler.weights[known][near, None]).mean(axis=1))
    differences = np.tile(of_new, len(guesses))
    return _any_agrees(np.hstack(guesses), differences, sampler.weights[new], sampler.units[new])


def _differences(sampler: Sampler, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return real less redrawn: the values, then their distances from what was expected."""

    def described(sources: np.ndarray) -> np.ndarray:
        values = sampler.cells_from(sources)
        return np.hstack([values, np.abs(values - sampler.expected[rows])])

    real = described(np.tile(rows, (len(sampler.columns), 1)))
    redrawn = [described(sampler.draw(rows, rng).sources) for _ in range(_N_DRAWS)]
    differences = real - np.mean(redrawn, axis=0)
    return np.where(np.abs(differences) > _ROUNDING, differences, 0)


def _any_agrees(
    guesses: np.ndarray, differences: np.ndarray, weights: np.ndarray, units: np.ndarray
) -> bool:
    """Whether some column of guesses correlates with its differences, clearly and by enough."""
    products = weights[:, None] * guesses * differences
    agreement = products.sum(axis=0)
    _, codes = np.unique(units, return_inverse=True)
    per_unit = np.array([np.bincount(codes, column) for column in products.T])
    errors = np.linalg.norm(per_unit, axis=1)
    is_clear = agreement > errors * ndtri(1 - _FALSE_ALARMS / len(errors))
    perfect = np.sqrt((weights @ guesses**2) * (weights @ differences**2))
    return bool((is_clear & (agreement > _LEAST_CORRELATION * perfect)).any())
