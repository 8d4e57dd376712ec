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


class _Column:
    """A column as numbers to predict: its value, or an indicator per level; then "is missing"."""

    def __init__(self, values: pd.Series) -> None:
        numbers = as_numbers(values)
        self.missing, self.is_nominal = np.isnan(numbers), is_nominal(values)
        present = np.flatnonzero(~self.missing)
        self.order = present[np.argsort(numbers[present], kind="stable")]
        if self.is_nominal:
            codes = numbers[present].astype(int)
            rank = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
            self.level = np.full(len(numbers), -1)
            self.level[present] = np.minimum(rank[codes], _MOST_LEVELS - 1)  # rare ones share one
            body = self.level[:, None] == np.arange(max(1, self.level.max() + 1))
            self.example = body.argmax(axis=0)
        else:
            body = np.zeros((len(numbers), 1))
            body[present, 0] = _standardised(numbers[present])
            self.sorted = body[self.order, 0]
        flag = self.missing[:, None][:, : int(self.missing.any())]
        self.cells = np.hstack([body, flag]).astype(np.float32 if self.is_nominal else float)
        self.n_body = body.shape[1]

    def rows_for(self, drawn: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """Return rows whose values are closest to these drawn cells."""
        if not len(self.order):
            return donors
        if self.is_nominal:
            level = drawn[:, : self.n_body].argmax(axis=1)
            rows = np.where(level == self.level[donors], donors, self.example[level])
        else:
            rows = self.order[
                np.searchsorted((self.sorted[1:] + self.sorted[:-1]) / 2, drawn[:, 0])
            ]
        return (
            np.where(drawn[:, -1] > 0.5, self.missing.argmax(), rows)
            if self.missing.any()
            else rows
        )


def _standardised(values: np.ndarray) -> np.ndarray:
    """Standardise, which keeps sums linear; for heavy tails take normal scores instead."""
    if not len(values) or np.ptp(values) == 0:
        return np.zeros(len(values))
    scaled = (values - values.mean()) / values.std()
    if (scaled**4).mean() > _HEAVY_TAILS:
        scaled = ndtri(rankdata(values) / (len(values) + 1))
    return (scaled - scaled.mean()) / scaled.std()


class Encoding:
    def __init__(self, X: Table) -> None:
        self.columns = [_Column(column(X, j)) for j in range(X.shape[1])]
        self.owner = np.repeat(np.arange(X.shape[1]), [c.cells.shape[1] for c in self.columns])
        self.cells = np.hstack([c.cells for c in self.columns], dtype=float)
        for part in self.columns:
            del part.cells


class Sampler:
    def __init__(self, encoding: Encoding, columns: np.ndarray, rng: np.random.Generator) -> None:
        from sklearn.tree import DecisionTreeRegressor

        self.encoding, self.columns = encoding, columns
        inside = np.isin(encoding.owner, columns)
        self.owner, cells = encoding.owner[inside], encoding.cells
        targets, n_rows = cells[:, inside], len(cells)
        self.expected = np.zeros((n_rows, targets.shape[1]))
        self.group = np.zeros(n_rows, dtype=int)
        # Neighbours are sought among rows predicted by the same fit. Across fits, a row's
        # absence from its own fit would give its value away.
        parts = np.array_split(rng.permutation(n_rows), 2)
        for number, rows in enumerate(parts if n_rows >= _FEWEST_ROWS and not inside.all() else []):
            others = rng.permutation(np.setdiff1d(np.arange(n_rows), rows))[:_MOST_FIT_ROWS]
            seed = int(rng.integers(2**31))
            known, new = (cells[np.ix_(which, ~inside)] for which in (others, rows))
            self.expected[rows] = guess = _predict(known, targets[others], new, seed)
            size = max(_NEIGHBOURS, int(np.sqrt(len(rows))))
            tree = DecisionTreeRegressor(min_samples_leaf=size, random_state=seed)
            summary = _leading(guess)
            self.group[rows] = 2 * tree.fit(summary, summary).apply(summary) + number
        self.residual = targets - self.expected

    def draw(self, rng: np.random.Generator) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each column with its source rows. One donor per row keeps the columns coherent."""
        shuffled = np.lexsort((rng.random(len(self.group)), self.group))
        grouped = self.group[shuffled]
        following = np.arange(1, len(grouped) + 1)
        is_last = np.append(grouped[1:] != grouped[:-1], True)
        following[is_last] = np.searchsorted(grouped, grouped[is_last])
        donors = np.empty_like(shuffled)
        donors[shuffled] = shuffled[following]  # a cycle in each group, so no row draws itself
        drawn = self.expected + self.residual[donors]
        for j in self.columns:
            yield j, self.encoding.columns[j].rows_for(drawn[:, self.owner == j], donors)


def _leading(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, -_SIMILARITY_AXES:]


def _predict(known: np.ndarray, targets: np.ndarray, new: np.ndarray, seed: int) -> np.ndarray:
    """A ridge regression, then a forest for what it leaves, kept as far as it helps out of bag."""
    from sklearn.ensemble import ExtraTreesRegressor

    chosen = _most_related(
        known,
        targets,
        min(_MOST_PREDICTORS, max(_FEWEST_PREDICTORS, len(known) // _ROWS_PER_PREDICTOR)),
    )
    known, new = known[:, chosen], new[:, chosen]
    ridge = RidgeCV(np.logspace(-3, 5, 9), alpha_per_target=True).fit(known, targets)
    guess = ridge.predict(new).reshape(len(new), -1)
    left = targets - ridge.predict(known).reshape(targets.shape)
    forest = ExtraTreesRegressor(
        _N_TREES,
        min_samples_leaf=_LEAF_ROWS,
        max_features=min(_MOST_TRIED_PER_SPLIT, len(chosen)),
        bootstrap=True,
        random_state=seed,
    ).fit(known, left.squeeze(axis=1) if left.shape[1] == 1 else left)
    total, count = np.zeros_like(left), np.zeros((len(left), 1))
    for tree, seen in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        unseen = np.bincount(seen, minlength=len(left))[:, None] == 0
        total, count = total + unseen * tree.predict(known).reshape(left.shape), count + unseen
    out_of_bag = total / np.maximum(count, 1)
    trust = (out_of_bag * left).sum(axis=0) / np.maximum((out_of_bag**2).sum(axis=0), 1e-300)
    return guess + trust.clip(0, _MOST_TRUST) * forest.predict(new).reshape(guess.shape)


def _most_related(known: np.ndarray, targets: np.ndarray, most: int) -> np.ndarray:
    def unit(values: np.ndarray) -> np.ndarray:
        centred = values - values.mean(axis=0)
        return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)

    if known.shape[1] <= most:
        return np.arange(known.shape[1])
    strength = np.maximum(*(np.abs(unit(v).T @ unit(targets)) for v in (known, np.abs(known))))
    return np.sort(np.argsort(-strength.max(axis=1), kind="stable")[:most])
