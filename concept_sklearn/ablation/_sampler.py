"""Drawing some columns given the others, as the rows from which to take each value."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.linear_model import RidgeCV

from .._data import Table, as_numbers, column, is_nominal

# These bound the cost of a fit, which is paid per concept and fold.
_MOST_LEVELS = 64
_MOST_PREDICTORS = 96
_MOST_FIT_ROWS = 4000
_N_TREES = 20
_MOST_TRIED_PER_SPLIT = 24

_FEWEST_ROWS = 8  # to fit on half of them, and predict the other half
_NEIGHBOURS = 10  # the fewest rows that swap residuals: fewer would repeat the same donors
_LEAF_ROWS = 3  # a leaf of one row would memorise it
_ROWS_PER_PREDICTOR = 5  # with fewer, the regression fits mostly noise
_FEWEST_PREDICTORS = 4
_HEAVY_TAILS = 10  # a kurtosis, against 3 for normal values, at which a few rows decide a fit
_SIMILARITY_AXES = 6  # in more dimensions, neighbours are no longer near
_MOST_TRUST = 1.5  # averaging trees shrinks their prediction, so it may be scaled up a little
_RIDGE_PENALTIES = np.logspace(-3, 5, 9)  # a decade apart, from next to none to a near-flat fit
_MISSING_ABOVE = 0.5  # a drawn "is missing" indicator is rounded to the nearer of 0 and 1
_N_HALVES = 2  # each half of the rows is predicted by a fit on the other
# Floors for divisors that are zero for a constant column.
_SMALLEST_SUM_OF_SQUARES = 1e-300
_SMALLEST_NORM = 1e-12


class _Column:
    """A column as numbers to predict: its value, or an indicator per level; then "is missing"."""

    def __init__(self, values: pd.Series) -> None:
        numbers = as_numbers(values)
        self.missing = np.isnan(numbers)
        self.is_nominal = is_nominal(values)
        present = np.flatnonzero(~self.missing)
        self.order = present[np.argsort(numbers[present], kind="stable")]
        if self.is_nominal:
            codes = numbers[present].astype(int)
            commonest_first = np.argsort(-np.bincount(codes), kind="stable")
            rank = np.argsort(commonest_first)
            self.level = np.full(len(numbers), -1)
            self.level[present] = np.minimum(rank[codes], _MOST_LEVELS - 1)  # rare ones share one
            body = self.level[:, None] == np.arange(max(1, self.level.max() + 1))
            self.example = body.argmax(axis=0)  # the first row of each level
        else:
            body = np.zeros((len(numbers), 1))
            body[present, 0] = _standardised(numbers[present])
            self.sorted = body[self.order, 0]
        parts = [body]
        if self.missing.any():
            parts.append(self.missing[:, None])
        self.cells = np.hstack(parts)
        if self.is_nominal:
            self.cells = self.cells.astype(np.float32)  # exact for indicators, in half the memory
        self.n_body = body.shape[1]

    def rows_for(self, drawn: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """Return rows whose values are closest to these drawn cells."""
        if not len(self.order):
            return donors
        if self.is_nominal:
            level = drawn[:, : self.n_body].argmax(axis=1)
            rows = np.where(level == self.level[donors], donors, self.example[level])
        else:
            midpoints = (self.sorted[1:] + self.sorted[:-1]) / 2
            rows = self.order[np.searchsorted(midpoints, drawn[:, 0])]
        if self.missing.any():
            first_missing_row = self.missing.argmax()
            rows = np.where(drawn[:, -1] > _MISSING_ABOVE, first_missing_row, rows)
        return rows


def _standardised(values: np.ndarray) -> np.ndarray:
    """Standardise, which keeps sums linear; for heavy tails take normal scores instead."""
    if not len(values) or np.ptp(values) == 0:
        return np.zeros(len(values))
    scaled = (values - values.mean()) / values.std()
    if (scaled**4).mean() > _HEAVY_TAILS:
        scaled = ndtri(rankdata(values) / (len(values) + 1))
    return (scaled - scaled.mean()) / scaled.std()


class Encoding:
    """All columns as one matrix, ``cells``. ``owner`` maps its columns to those of X."""

    def __init__(self, X: Table) -> None:
        self.columns = [_Column(column(X, j)) for j in range(X.shape[1])]
        self.owner = np.repeat(np.arange(X.shape[1]), [c.cells.shape[1] for c in self.columns])
        self.cells = np.hstack([c.cells for c in self.columns], dtype=float)
        for part in self.columns:
            del part.cells  # copied above: do not hold the table twice


class Sampler:
    """Draws columns as their prediction from the others, plus a similar row's residual."""

    def __init__(self, encoding: Encoding, columns: np.ndarray, rng: np.random.Generator) -> None:
        self.encoding = encoding
        self.columns = columns
        inside = np.isin(encoding.owner, columns)
        self.owner = encoding.owner[inside]
        cells = encoding.cells
        targets = cells[:, inside]
        n_rows = len(cells)
        # With nothing to fit on, these stay zero, and a draw is a plain shuffle.
        self.expected = np.zeros((n_rows, targets.shape[1]))
        self.group = np.zeros(n_rows, dtype=int)
        halves = np.array_split(rng.permutation(n_rows), _N_HALVES)
        if n_rows >= _FEWEST_ROWS and not inside.all():
            for half, rows in enumerate(halves):
                others = rng.permutation(np.setdiff1d(np.arange(n_rows), rows))[:_MOST_FIT_ROWS]
                seed = int(rng.integers(2**31))
                X_fit = cells[np.ix_(others, ~inside)]
                X_new = cells[np.ix_(rows, ~inside)]
                predicted = _predict(X_fit, targets[others], X_new, seed)
                self.expected[rows] = predicted
                # Neighbours are sought among rows predicted by the same fit. Across fits, a row's
                # absence from its own fit would give its value away.
                self.group[rows] = _N_HALVES * _neighbourhoods(predicted, seed) + half
        self.residual = targets - self.expected

    def draw(self, rng: np.random.Generator) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each column with its source rows. One donor per row keeps the columns coherent."""
        shuffled = np.lexsort((rng.random(len(self.group)), self.group))
        grouped = self.group[shuffled]
        # Each row takes from the next in its group, and the last from the first.
        following = np.arange(1, len(grouped) + 1)
        is_last = np.append(grouped[1:] != grouped[:-1], True)
        following[is_last] = np.searchsorted(grouped, grouped[is_last])
        donors = np.empty_like(shuffled)
        donors[shuffled] = shuffled[following]  # a cycle in each group, so no row draws itself
        drawn = self.expected + self.residual[donors]
        for j in self.columns:
            yield j, self.encoding.columns[j].rows_for(drawn[:, self.owner == j], donors)


def _neighbourhoods(predicted: np.ndarray, seed: int) -> np.ndarray:
    """Number the rows so that those with similar predictions share a number."""
    from sklearn.tree import DecisionTreeRegressor

    size = max(_NEIGHBOURS, int(np.sqrt(len(predicted))))
    components = _principal_components(predicted)
    # A tree that predicts its own input cuts it into compact leaves of at least this size.
    tree = DecisionTreeRegressor(min_samples_leaf=size, random_state=seed)
    return tree.fit(components, components).apply(components)


def _principal_components(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)  # by rising variance
    return centred @ axes[:, -_SIMILARITY_AXES:]


def _predict(X_fit: np.ndarray, targets: np.ndarray, X_new: np.ndarray, seed: int) -> np.ndarray:
    """A ridge regression, then a forest for what it leaves, kept as far as it helps out of bag."""
    from sklearn.ensemble import ExtraTreesRegressor

    n_supported = max(_FEWEST_PREDICTORS, len(X_fit) // _ROWS_PER_PREDICTOR)
    chosen = _most_related(X_fit, targets, min(_MOST_PREDICTORS, n_supported))
    X_fit = X_fit[:, chosen]
    X_new = X_new[:, chosen]
    ridge = RidgeCV(_RIDGE_PENALTIES, alpha_per_target=True).fit(X_fit, targets)
    linear = ridge.predict(X_new).reshape(len(X_new), -1)
    residual = targets - ridge.predict(X_fit).reshape(targets.shape)

    forest = ExtraTreesRegressor(
        _N_TREES,
        min_samples_leaf=_LEAF_ROWS,
        max_features=min(_MOST_TRIED_PER_SPLIT, len(chosen)),
        bootstrap=True,
        random_state=seed,
    )
    if residual.shape[1] == 1:
        forest.fit(X_fit, residual[:, 0])  # scikit-learn warns of a y with one column
    else:
        forest.fit(X_fit, residual)

    # By hand, since ``oob_score`` warns of rows that every tree saw.
    total = np.zeros_like(residual)
    count = np.zeros((len(residual), 1))
    for tree, seen in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        unseen = np.bincount(seen, minlength=len(residual))[:, None] == 0
        total += unseen * tree.predict(X_fit).reshape(residual.shape)
        count += unseen
    out_of_bag = total / np.maximum(count, 1)
    # The slope of the residual on its out-of-bag prediction is near zero if the forest fits noise.
    sum_of_squares = np.maximum((out_of_bag**2).sum(axis=0), _SMALLEST_SUM_OF_SQUARES)
    trust = (out_of_bag * residual).sum(axis=0) / sum_of_squares
    return linear + trust.clip(0, _MOST_TRUST) * forest.predict(X_new).reshape(linear.shape)


def _most_related(X: np.ndarray, targets: np.ndarray, most: int) -> np.ndarray:
    """Return the positions of the columns that correlate most with any target."""
    if X.shape[1] <= most:
        return np.arange(X.shape[1])
    unit_targets = _unit_columns(targets)
    by_value = np.abs(_unit_columns(X).T @ unit_targets)
    by_size = np.abs(_unit_columns(np.abs(X)).T @ unit_targets)  # finds U-shaped dependence
    strength = np.maximum(by_value, by_size).max(axis=1)
    return np.sort(np.argsort(-strength, kind="stable")[:most])


def _unit_columns(values: np.ndarray) -> np.ndarray:
    """Centre and scale columns, so that their dot products are correlations."""
    centred = values - values.mean(axis=0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), _SMALLEST_NORM)
