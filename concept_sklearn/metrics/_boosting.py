"""Small boosted trees that serve all of an attribute's labels at once.

scikit-learn's boosting grows a tree per label, and bins the columns anew for each fit. Here the
labels share each tree, with a value each in every leaf, and equal rows are handled once.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import softmax

from .._data import as_numbers, is_nominal
from .._support.parallel import stop_if_abandoned

_MOST_TREES = 25
_DEPTH = 4
_DEPTH_FOR_ONE_COLUMN = 6  # cheap there, and numbers that are really codes need many cuts
_LEARNING_RATE = 0.4
_PENALTY = 1.0  # on the square of a leaf's value
_LONGEST_STEP = 4.0  # in log-odds. Newton's step overshoots where a rare label is concentrated
_LIGHTEST_LEAF = 20  # in rows of average weight
_MOST_BINS = 255  # beside bin 0, so that a bin's number fits a byte
_FEWEST_PER_LEVEL = 5
_FEWEST_REPEATS = 10  # equal rows, on average, for a chi-squared to be trusted
_LEVEL_SMOOTHING = 10  # rows of the leaf's mean, added to each level before levels are sorted


def bin_column(values: pd.Series) -> np.ndarray:
    """Number a column's ranges or common levels from 1. Gaps and rare levels get 0."""
    numbers = pd.Series(as_numbers(values))
    if is_nominal(values):
        counts = numbers.value_counts().head(_MOST_BINS)
        bins = counts.index[counts >= _FEWEST_PER_LEVEL].get_indexer(numbers) + 1
        return bins.astype(np.uint8)
    if numbers.nunique() > _MOST_BINS:
        numbers = np.ceil(numbers.rank(pct=True) * _MOST_BINS)
    return (pd.factorize(numbers, sort=True)[0] + 1).astype(np.uint8)


def boosted_chances(
    bins: np.ndarray, is_unordered: np.ndarray, totals: np.ndarray, seed: int
) -> np.ndarray:
    """Fit the trees to the log loss, and return the probabilities, as labels by rows.

    ``bins`` is rows by columns. ``totals`` holds the training weights, as labels by rows. A row
    that has none is only predicted.
    """
    trained = np.flatnonzero(totals.any(axis=0))
    totals = totals.take(trained, axis=1)
    weights = totals.sum(axis=0)
    shares = totals.sum(axis=1) / weights.sum()
    grower = _TreeGrower(bins, is_unordered, trained, weights)
    scores = np.repeat(np.log(shares)[:, None], len(bins), axis=1)
    # Friedman's factor allows for all labels' scores moving at once.
    rate = _LEARNING_RATE * (len(shares) - 1) / len(shares)
    rng = np.random.default_rng(seed)
    for n_trees in range(_MOST_TREES):
        stop_if_abandoned()
        chances = softmax(scores.take(trained, axis=1), axis=0)
        expected = chances * weights
        residuals = totals - expected
        variances = expected * (1 - chances)
        if n_trees > 0 and _is_only_noise(residuals, variances, weights):
            break
        # The splits follow one random mix of the labels' residuals. Rare labels are scaled up,
        # since each label counts alike in the ROC AUC.
        mix = rng.normal(size=len(shares)) / np.sqrt(shares)
        leaves = grower.grow(np.einsum("l,lr->r", mix, residuals))
        slopes = _sum_by_leaf(leaves[trained], residuals)
        curvatures = _sum_by_leaf(leaves[trained], variances)
        steps = np.clip(slopes / (curvatures + _PENALTY), -_LONGEST_STEP, _LONGEST_STEP)
        scores += (rate * steps).take(leaves, axis=1)
    return softmax(scores, axis=0)


def _is_only_noise(residuals: np.ndarray, variances: np.ndarray, weights: np.ndarray) -> bool:
    """Whether each label's chi-squared is down to what chance gives: no tree can then add more.

    It can tell only where equal rows are many, as in one column, or in a few categories.
    """
    if weights.mean() < _FEWEST_REPEATS:
        return False
    chi_squared = (residuals**2 / np.maximum(variances, np.finfo(float).eps)).sum(axis=1)
    return bool(chi_squared.max() <= len(weights))


def _sum_by_leaf(leaves: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(leaves, of_label) for of_label in values])


class _TreeGrower:
    """Grows least-squares trees on the ``trained`` rows, a whole depth at a time."""

    def __init__(
        self, bins: np.ndarray, is_unordered: np.ndarray, trained: np.ndarray, weights: np.ndarray
    ) -> None:
        self.bins = bins
        self.unordered = np.flatnonzero(is_unordered)
        self.trained = trained
        self.n_columns = bins.shape[1]
        self.depth = _DEPTH if self.n_columns > 1 else _DEPTH_FOR_ONE_COLUMN
        self.n_bins = int(bins.max()) + 1
        # Each training cell's place in one leaf's histogram of columns by bins.
        self.places = bins[trained] + self.n_bins * np.arange(self.n_columns)
        self.weights = weights
        self.root_weights = self._histograms(weights, self.places, 1)

    def grow(self, residuals: np.ndarray) -> np.ndarray:
        """Return every row's leaf, given the training rows' weighted residuals."""
        rows = np.arange(len(self.bins))
        leaves = np.zeros_like(rows)
        sums = self._histograms(residuals, self.places, 1)
        weights = self.root_weights
        for depth in range(self.depth):
            # Of each split, the lighter side moves to a new leaf, and the other keeps its number.
            n_leaves = 2**depth
            columns, is_moved = self._best_splits(sums, weights)
            moves = is_moved[leaves, self.bins[rows, columns[leaves]]]
            parents = leaves
            leaves = parents + n_leaves * moves
            if depth == self.depth - 1 or not moves.any():
                break
            # Only the rows that moved are summed again. Those that stay are the difference.
            moved = np.flatnonzero(moves[self.trained])
            places = self.places.take(moved, axis=0)
            places += parents[self.trained[moved], None] * self.n_columns * self.n_bins
            moved_sums = self._histograms(residuals[moved], places, n_leaves)
            moved_weights = self._histograms(self.weights[moved], places, n_leaves)
            sums = np.concatenate([sums - moved_sums, moved_sums])
            weights = np.concatenate([weights - moved_weights, moved_weights])
        return leaves

    def _histograms(self, values: np.ndarray, places: np.ndarray, n_leaves: int) -> np.ndarray:
        """Sum one value per row, as leaves by columns by bins."""
        size = n_leaves * self.n_columns * self.n_bins
        sums = np.bincount(places.ravel(), values.repeat(self.n_columns), size)
        return sums.reshape(n_leaves, self.n_columns, self.n_bins)

    def _best_splits(self, sums: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each leaf's column, and the bins of the lighter side: none, if it can't split."""
        leaves = np.arange(len(sums))
        total = sums[:, :1].sum(axis=2, keepdims=True)
        weight = weights[:, :1].sum(axis=2, keepdims=True)
        # With the leaf's mean taken out, the sum right of a cut is minus the sum left of it.
        sums = sums - weights * (total / np.maximum(weight, _LIGHTEST_LEAF))
        order = np.empty(sums.shape, dtype=np.uint8)
        order[:] = np.arange(self.n_bins)
        if self.unordered.size:
            # Once levels are sorted by their means, the best subset of them is a cut too.
            means = sums[:, self.unordered] / (weights[:, self.unordered] + _LEVEL_SMOOTHING)
            ranked = means.argsort(kind="stable")
            by_mean = leaves[:, None, None], self.unordered[:, None], ranked
            weights = weights.copy()
            order[:, self.unordered] = ranked
            sums[:, self.unordered] = sums[by_mean]
            weights[:, self.unordered] = weights[by_mean]
        left = weights.cumsum(axis=2)
        right = weight - left
        is_allowed = np.minimum(left, right) >= _LIGHTEST_LEAF
        gains = np.full(sums.shape, -1.0)
        np.divide(sums.cumsum(axis=2) ** 2, left * right, out=gains, where=is_allowed)
        columns, cuts = np.divmod(gains.reshape(len(sums), -1).argmax(axis=1), self.n_bins)
        best = leaves, columns, cuts, None
        is_right = order[leaves, columns].argsort(axis=1, kind="stable") > cuts[:, None]
        is_lighter = is_right == (right[best] < left[best])
        return columns, is_lighter & is_allowed[best]
