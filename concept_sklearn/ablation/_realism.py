"""Testing whether redrawn rows can be told from real ones."""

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
