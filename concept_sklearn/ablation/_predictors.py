"""What the conditional sampler's fits know about their predictors, whatever they predict."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from .._support.cache import Cache

_MOST_PIECES = 24  # of a curve, which is straight between quantiles
_ROWS_PER_PIECE = 15
_ROWS_PER_TAIL = 8  # beyond the outermost knot
TINY = 1e-12  # a floor for divisors that are zero for a constant column


class Pieces(NamedTuple):
    """A centred predictor, cut at its knots."""

    knots: np.ndarray
    of_row: np.ndarray
    sizes: np.ndarray


class Predictors:
    """All cells, seen from the rows that are fitted on. Every concept's fits share it.

    ``cells`` is (predictors, all rows), so that taking some predictors copies whole lines.
    """

    def __init__(self, cells: np.ndarray, fit_rows: np.ndarray) -> None:
        self.cells, self.fit_rows = cells, fit_rows
        seen = cells.take(fit_rows, axis=1)
        self.means = seen.mean(axis=1)
        self._unit_sizes = unit_columns(np.abs(seen).T).T
        seen -= self.means[:, None]
        self.centred = seen
        """(predictors, fit rows)."""
        self._lengths = np.maximum(np.linalg.norm(seen, axis=1), TINY)

        n_rows = len(fit_rows)
        self.n_pieces = int(np.clip(n_rows // _ROWS_PER_PIECE, 3, _MOST_PIECES))
        # Even steps of a normal score put knots in the tails too, where a miss is largest.
        outermost = ndtri(min(_ROWS_PER_TAIL / n_rows, 1 / self.n_pieces))
        quantiles = ndtr(np.linspace(outermost, -outermost, self.n_pieces - 1))
        self._knot_ranks = (quantiles * n_rows).astype(int)
        self._pieces = Cache()

    def most_related(self, targets: np.ndarray, is_allowed: np.ndarray) -> np.ndarray:
        """Return the allowed predictors, first those that correlate most with any target."""
        # Sizes find U-shaped dependence, and the factors of a product.
        unit_targets = unit_columns(np.hstack([targets, np.abs(targets)]))
        by_value = np.abs(self.centred @ unit_targets) / self._lengths[:, None]
        by_size = np.abs(self._unit_sizes @ unit_targets)
        allowed = np.flatnonzero(is_allowed)
        strength = np.maximum(by_value, by_size).max(axis=1)[allowed]
        # Rounding errors must not break ties.
        return allowed[np.argsort(-strength.round(9), kind="stable")]

    def pieces(self, predictor: int) -> Pieces:
        def cut() -> Pieces:
            values = self.centred[predictor]
            knots = np.unique(np.sort(values)[self._knot_ranks])
            of_row = np.searchsorted(knots, values).astype(np.uint8)
            return Pieces(knots, of_row, np.maximum(np.bincount(of_row), 1))

        return self._pieces.get(predictor, cut)


def unit_columns(values: np.ndarray) -> np.ndarray:
    """Centre and scale columns, so that their dot products are correlations."""
    centred = values - values.mean(axis=0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), TINY)
