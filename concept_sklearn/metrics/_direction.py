"""Which way each column pushes the model's output, and which way it was expected to."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .._data import Binding, Table, as_numbers, column, is_nominal, is_sparse
from .._support.messages import listed, warn
from .._support.numbers import sort_with_order
from ..graph import ConceptGraph
from ._dependence import FEWEST_ROWS, NO_BINS, describe_bins
from ._metadata import inherited

DIRECTION_ROWS = 5_000  # a rank correlation's standard error is then at most about 0.014
_MOST_BINNED_COLUMNS = 12  # a page of small figures
_ROUNDING = 1e-12  # of the largest contribution: closer ones are equal but for rounding


class Effects:
    """Each column's values beside its contributions, of shape (rows, columns), to one output."""

    def __init__(
        self,
        binding: Binding,
        X: Table,
        contributions: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray | None,
    ) -> None:
        if is_sparse(X):
            X = X.tocsc()  # it is read column by column
        self._binding, self._X = binding, X
        self._groups = groups
        self._contributions, self._weights = contributions, weights / weights.sum()
        sizes = np.abs(contributions)
        self._importances = self._weights @ sizes
        self._rounding = _ROUNDING * sizes.max()

    def direction_table(self) -> pd.DataFrame:
        binding = self._binding
        expected = _expected_signs(binding.graph)
        directions = np.full(len(binding.paths), np.nan)
        notes = [""] * len(binding.paths)
        for leaf in np.flatnonzero(~binding.is_concept):
            columns = binding.columns[leaf]
            if len(columns) == 0:
                notes[leaf] = "the column is not in X"
            elif len(columns) > 1:
                notes[leaf] = "the pattern matches several columns: list them to get directions"
            else:
                directions[leaf], notes[leaf] = self._direction(columns[0])
        return binding.frame(direction=directions, expect=expected, note=notes)

    def _direction(self, position: int) -> tuple[float, str]:
        """Return the rank correlation, or NaN and the reason."""
        pushes = np.ascontiguousarray(self._contributions[:, position])
        if np.ptp(pushes) <= self._rounding:
            return np.nan, "its contributions do not vary"
        cells = column(self._X, position)
        if is_nominal(cells):
            return np.nan, "its values have no order"
        values = as_numbers(cells)
        is_present = ~np.isnan(values)
        if is_present.sum() < FEWEST_ROWS:
            return np.nan, f"fewer than {FEWEST_ROWS} rows have a value"
        values, pushes, weights = values[is_present], pushes[is_present], self._weights[is_present]
        value_ranks = _centred_ranks(values, weights, tolerance=0)
        push_ranks = _centred_ranks(pushes, weights, tolerance=self._rounding)
        if np.ptp(value_ranks) == 0:
            return np.nan, "its values do not vary"
        if np.ptp(push_ranks) == 0:
            return np.nan, "its contributions do not vary on the rows that have a value"
        covariance = weights @ (value_ranks * push_ranks)
        spread = np.sqrt((weights @ value_ranks**2) * (weights @ push_ranks**2))
        return float(np.clip(covariance / spread, -1, 1)), ""

    def dependence(self) -> pd.DataFrame:
        """Bin the most important columns that have a leaf of their own, in that order."""
        binding = self._binding
        paths: dict[int, str] = {}
        for leaf in np.flatnonzero(~binding.is_concept & (binding.counts == 1)):
            paths.setdefault(binding.columns[leaf][0], binding.paths[leaf])
        rows: list[dict[str, object]] = []
        n_binned = 0
        for position in sorted(paths, key=lambda position: -self._importances[position]):
            if n_binned == _MOST_BINNED_COLUMNS or self._importances[position] <= self._rounding:
                break
            cells, pushes = column(self._X, position), self._contributions[:, position]
            bins = describe_bins(cells, pushes, self._weights, self._groups)
            if len(bins) > 1:  # one bin, as of free text, shows no dependence
                rows += [{"path": paths[position]} | each for each in bins]
                n_binned += 1
        if not rows:
            return NO_BINS.copy()
        return pd.DataFrame(rows)


def _expected_signs(graph: ConceptGraph) -> list[str]:
    """Return each node's "+" or "-", or "" if neither it nor an ancestor has one."""
    signs = [sign.strip() for sign in inherited(graph, "expect")]
    # No error: metadata is free text, so a user's graph may mean something else by this key.
    if others := sorted(set(signs) - {"+", "-", ""}):
        warn(
            f"No direction is checked where the metadata 'expect' is {listed(others)}. Write '+' "
            "if higher values should raise the model's output, or '-' if they should lower it."
        )
    return ["" if sign in others else sign for sign in signs]


def _centred_ranks(values: np.ndarray, weights: np.ndarray, tolerance: float) -> np.ndarray:
    """Rank as if each row were repeated by its weight. Ties share their mean rank."""
    ranked, order = sort_with_order(values)
    codes = np.zeros(len(values), dtype=np.intp)
    codes[order[1:]] = np.cumsum(ranked[1:] > ranked[:-1] + tolerance)
    tied = np.bincount(codes, weights)
    ranks = np.cumsum(tied) - tied / 2 - tied.sum() / 2
    return ranks[codes]
