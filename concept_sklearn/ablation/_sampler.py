"""Drawing some columns given the others, as the rows from which to take each value."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import rankdata

from .._data import Table, as_numbers, column, is_nominal
from .._support.cache import Cache
from ._predictors import Predictors
from ._regression import fit_and_predict, principal_components
from ._weights import uneven_shares

# These bound the cost of a fit, which is paid per concept and fold.
_MOST_LEVELS = 64
_MOST_FIT_ROWS = 4000
_SHARED_ROW_SETS = 3  # the two halves, and the rows that the test of realism learns from

_FEWEST_ROWS = 4  # in each half: one is fitted on, and the other predicted
_NEIGHBOURS = 10  # the fewest rows that swap residuals: fewer would repeat the same donors
_NEIGHBOUR_UNITS = 4  # the same in groups, or in rows that weights leave effective
_HEAVY_TAILS = 10  # a kurtosis, against 3 for normal values, at which a few rows decide a fit
_LIGHT_TAILS = 6  # the same, for residuals that can be lent from one row to another
_SIMILARITY_AXES = 6  # in more dimensions, neighbours are no longer near
_MISSING_ABOVE = 0.5  # a drawn "is missing" indicator is rounded to the nearer of 0 and 1
_DECIMALS = 9  # of predictions, so that rounding errors do not decide who is a neighbour


class _Column:
    """A column as numbers to predict: its value, or an indicator per level; then "is missing"."""

    def __init__(self, values: pd.Series) -> None:
        numbers = as_numbers(values)
        self.missing = np.isnan(numbers)
        self.is_nominal = is_nominal(values)
        present = np.flatnonzero(~self.missing)
        self.order = present[np.argsort(numbers[present], kind="stable")]
        self.plain: np.ndarray | None = None
        """The standardised values, where heavy tails made the cells normal scores."""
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
            if _has_kurtosis_above(body[present, 0], _HEAVY_TAILS):
                self.plain = body[:, 0].copy()
                scores = ndtri(rankdata(numbers[present]) / (len(present) + 1))
                body[present, 0] = _standardised(scores)
        parts = [body]
        if self.missing.any():
            parts.append(self.missing[:, None])
        self.cells = np.hstack(parts)
        if self.is_nominal:
            self.cells = self.cells.astype(np.float32)  # exact for indicators, in half the memory
        self.n_body = body.shape[1]

    def rows_for(self, drawn: np.ndarray, donors: np.ndarray, real: np.ndarray) -> np.ndarray:
        """Return rows whose ``real`` cells are closest to these drawn ones."""
        if not len(self.order):
            return donors
        if self.is_nominal:
            level = drawn[:, : self.n_body].argmax(axis=1)
            rows = np.where(level == self.level[donors], donors, self.example[level])
        else:
            ranked = real[self.order, 0]
            midpoints = (ranked[1:] + ranked[:-1]) / 2
            rows = self.order[np.searchsorted(midpoints, drawn[:, 0])]
        if self.missing.any():
            first_missing_row = self.missing.argmax()
            rows = np.where(drawn[:, -1] > _MISSING_ABOVE, first_missing_row, rows)
        return rows


def _standardised(values: np.ndarray) -> np.ndarray:
    if not len(values) or np.ptp(values) == 0:
        return np.zeros(len(values))
    return (values - values.mean()) / values.std()


def _has_kurtosis_above(values: np.ndarray, limit: float) -> bool:
    return (_standardised(values) ** 4).sum() > limit * len(values)


class Encoding:
    """All columns as one matrix, ``cells``. ``owner`` maps its columns to those of X."""

    def __init__(self, X: Table) -> None:
        self.columns = [_Column(column(X, j)) for j in range(X.shape[1])]
        self.owner = np.repeat(np.arange(X.shape[1]), [c.cells.shape[1] for c in self.columns])
        self.cells = np.empty((X.shape[0], len(self.owner)), order="F")  # read column by column
        np.concatenate([c.cells for c in self.columns], axis=1, out=self.cells)
        for part in self.columns:
            del part.cells  # copied above: do not hold the table twice
        self._predictors = Cache()

    def predictors(self, fit_rows: np.ndarray) -> Predictors:
        """Every concept gets the same random stream, and so asks for the same rows."""
        return self._predictors.get(
            fit_rows.tobytes(), lambda: Predictors(self.cells.T, fit_rows), keep=_SHARED_ROW_SETS
        )


class Draw(NamedTuple):
    sources: np.ndarray
    """(columns, rows). The row that holds each drawn value."""
    lenders: np.ndarray
    """The row that lent its residuals. One for all columns keeps them coherent."""


class Sampler:
    """Draws columns as their prediction from the others, plus a similar row's residual.

    A unit is a group, or without groups a row. No row is predicted by a fit on its own unit, or
    borrows from it: either would give its values away.
    """

    def __init__(
        self,
        encoding: Encoding,
        columns: np.ndarray,
        rng: np.random.Generator,
        weights: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> None:
        self.encoding, self.columns = encoding, columns
        self.is_inside = np.isin(encoding.owner, columns)
        self.owner = encoding.owner[self.is_inside]
        self.targets = encoding.cells[:, self.is_inside]
        n_rows, shares = len(self.targets), uneven_shares(weights)
        self.weights = np.ones(n_rows) if shares is None else shares * n_rows
        self.units = np.arange(n_rows)
        if groups is not None and groups.any():  # a lone group can only be split by rows
            self.units = groups

        # With nothing to fit on, these stay zero, and a draw is a plain shuffle.
        self.expected = np.zeros_like(self.targets)
        self.fitted = np.zeros_like(self.targets)
        """What `expected` would be by the fit on the row's own half, for the rows fitted on."""
        neighbourhoods = np.zeros(n_rows, dtype=int)
        self.halves = [] if self.is_inside.all() else _halves(self.units, rng)
        if self.halves:
            self._choose_scales()
        for number, rows in enumerate(self.halves):
            fit_rows = self.halves[1 - number][:_MOST_FIT_ROWS]
            self.fitted[fit_rows], expected, spread = self._predict(rows, fit_rows)
            self.expected[rows] = expected
            # Neighbours are sought among rows predicted by the same fit. Across fits, a row's
            # absence from its own fit would give its value away.
            similar = _neighbourhoods(np.hstack([expected, spread]), self._fewest_neighbours(rows))
            neighbourhoods[rows] = len(self.halves) * similar + number
        self.residual = self.targets - self.expected
        self._lottery = _Lottery(neighbourhoods, self.units, self.weights)

    def _choose_scales(self) -> None:
        """Undo the normal scores of a column whose heavy tails come from the other columns.

        A square or a product plus noise is simple as it is, and its normal scores are not.
        """
        parts = self.encoding.columns
        plain = {j: values for j in self.columns if (values := parts[j].plain) is not None}
        if not plain:
            return
        fit_rows, rows = (half[:_MOST_FIT_ROWS] for half in self.halves)
        targets = np.column_stack(list(plain.values()))
        _, expected = self._fit_and_predict(fit_rows, targets[fit_rows], rows)
        for j, residuals in zip(plain, (targets[rows] - expected).T, strict=True):
            if not _has_kurtosis_above(residuals, _LIGHT_TAILS):
                self.targets[:, np.argmax(self.owner == j)] = plain[j]

    def _fit_and_predict(
        self, fit_rows: np.ndarray, targets: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit on the cells outside the concept. Return predictions for both sets of rows."""
        predictors = self.encoding.predictors(fit_rows)
        return fit_and_predict(predictors, ~self.is_inside, targets, self.weights[fit_rows], rows)

    def _predict(self, rows: np.ndarray, fit_rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the fit rows' expected cells, these rows', and how far off those may be."""
        targets = self.targets[fit_rows]
        fitted, expected = self._fit_and_predict(fit_rows, targets, rows)
        _, spread = self._fit_and_predict(fit_rows, np.abs(targets - fitted), rows)
        return fitted, expected.round(_DECIMALS), spread.round(_DECIMALS)

    def _fewest_neighbours(self, rows: np.ndarray) -> int:
        totals = np.bincount(self.units[rows], self.weights[rows])
        rows_per_unit = len(rows) * (totals @ totals) / totals.sum() ** 2
        return round(max(_NEIGHBOURS, np.sqrt(len(rows)), _NEIGHBOUR_UNITS * rows_per_unit))

    def draw(self, rows: np.ndarray, rng: np.random.Generator) -> Draw:
        lenders = self._lottery.draw(rows, rng)
        drawn = self.expected[rows] + self.residual[lenders]
        sources = []
        for j in self.columns:
            own = self.owner == j
            part = self.encoding.columns[j]
            sources.append(part.rows_for(drawn[:, own], lenders, self.targets[:, own]))
        return Draw(np.array(sources), lenders)

    def cells_from(self, sources: np.ndarray) -> np.ndarray:
        """Return the concept's cells, with each column taken from its own source rows."""
        cells = np.empty((sources.shape[1], len(self.owner)))
        for j, rows in zip(self.columns, sources, strict=True):
            cells[:, self.owner == j] = self.targets[np.ix_(rows, self.owner == j)]
        return cells


class _Lottery:
    """Draws for a row, by weight, a row of its neighbourhood that is in another unit.

    The rows lie on a line, by neighbourhood and then unit, each as long as its weight.
    """

    def __init__(self, neighbourhoods: np.ndarray, units: np.ndarray, weights: np.ndarray) -> None:
        n_units = units.max() + 1
        keys = neighbourhoods * n_units + units
        self.order = np.argsort(keys, kind="stable")
        self.edges = np.append(0, np.cumsum(weights[self.order]))
        sorted_keys = keys[self.order]

        def start_of(key: np.ndarray) -> np.ndarray:
            return self.edges[np.searchsorted(sorted_keys, key)]

        self.own_start, own_end = start_of(keys), start_of(keys + 1)
        self.start, end = (start_of((neighbourhoods + step) * n_units) for step in (0, 1))
        # A unit that fills its neighbourhood borrows from all the rest.
        is_alone = (self.own_start == self.start) & (own_end == end)
        self.start[is_alone], end[is_alone] = 0, self.edges[-1]
        self.own_length = own_end - self.own_start
        self.length = end - self.start - self.own_length

    def draw(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        points = self.start[rows] + rng.random(len(rows)) * self.length[rows]
        points += np.where(points >= self.own_start[rows], self.own_length[rows], 0)
        return self.order[np.searchsorted(self.edges[1:-1], points, side="right")]


def _halves(units: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Return the rows of two random halves of the units, shuffled. Empty if they are too few."""
    is_first = (rng.permutation(units.max() + 1) % 2 == 0)[units]
    halves = [rng.permutation(np.flatnonzero(is_in)) for is_in in (is_first, ~is_first)]
    return halves if min(map(len, halves)) >= _FEWEST_ROWS else []


def _neighbourhoods(predicted: np.ndarray, size: int) -> np.ndarray:
    """Number the rows so that those with similar predictions share a number."""
    from sklearn.tree import DecisionTreeRegressor

    components = principal_components(predicted, _SIMILARITY_AXES)
    # A tree that predicts its own input cuts it into compact leaves of at least this size.
    tree = DecisionTreeRegressor(min_samples_leaf=size, random_state=0)
    return tree.fit(components, components).apply(components)
