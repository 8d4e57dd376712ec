"""Weighted means and variances of many series, from sums that add up over batches of rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._evaluation import Split
from .._support.numbers import ratio, variance_of_mean


def sums_per_label(values: np.ndarray, weights: np.ndarray, split: Split) -> np.ndarray:
    """Return the weighted sums (labels, ...) of values (rows, ...)."""
    flat = values.reshape(len(values), -1)
    if split.n_labels == 1:
        sums = weights @ flat
    else:
        cells = (weights, split.codes, np.arange(len(values) + 1))
        sums = sparse.csc_array(cells, shape=(split.n_labels, len(values))) @ flat
    return sums.reshape(split.n_labels, *values.shape[1:])


@dataclass(frozen=True)
class Moments:
    """The sums have two layers: one with each row's weight, and one with its square.

    Results are (labels, nodes, outputs), and NaN for a label without rows.
    """

    origin: np.ndarray
    """Values are measured from one row's, since squares about a nearby point keep their digits."""
    weights: np.ndarray
    first: np.ndarray
    second: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray, split: Split) -> Moments:
        """``values`` is (rows, nodes, outputs)."""
        origin = values[0].copy()
        distances = values - origin
        layers = [
            np.array([sums_per_label(terms, each, split) for each in (weights, weights**2)])
            for terms in (np.ones((len(values), 1, 1)), distances, distances**2)
        ]
        return cls(origin, *layers)

    def __add__(self, other: Moments) -> Moments:
        shift = other.origin - self.origin
        moved = other.first + shift * other.weights
        return Moments(
            self.origin,
            self.weights + other.weights,
            self.first + moved,
            self.second + other.second + shift * (other.first + moved),
        )

    def pooled(self) -> Moments:
        """Return the moments of all labels' rows together."""
        layers = (self.weights, self.first, self.second)
        return Moments(self.origin, *(each.sum(axis=1, keepdims=True) for each in layers))

    @property
    def total_weight(self) -> np.ndarray:
        return self.weights[0]

    def mean(self) -> np.ndarray:
        return self.origin + self._offset()

    def spread(self) -> np.ndarray:
        mean_square = ratio(self.second[0], self.total_weight)
        return np.sqrt(np.maximum(mean_square - self._offset() ** 2, 0))

    def effective_size(self) -> np.ndarray:
        """Return the number of equal rows that would tell as much."""
        return ratio(self.total_weight**2, self.weights[1])

    def variance_of_mean(self) -> np.ndarray:
        """For independent rows."""
        first, second, squares = (
            ratio(each[1], self.total_weight**2) for each in (self.first, self.second, self.weights)
        )
        return variance_of_mean(first, second, self._offset(), squares)

    def _offset(self) -> np.ndarray:
        return ratio(self.first[0], self.total_weight)
