"""Draws and typical values that treat a weight as so many copies of its row."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .._data import hashable, is_numeric, typical_value

_TIE = 1e-12  # of the total weight, so that rounding does not settle a tie differently per scale


def uneven_shares(weights: np.ndarray | None) -> np.ndarray | None:
    """Return weights that sum to one, or None if every row counts the same."""
    if weights is None or np.ptp(weights) == 0:
        return None
    return weights / weights.sum()


def shuffled_rows(n_rows: int, shares: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Return ``n_rows`` positions in random order, each as often as its share calls for."""
    order = rng.permutation(n_rows)
    if shares is None:
        return order
    # Evenly spaced points miss a row's due by less than one copy, unlike independent draws.
    points = (np.arange(n_rows) + rng.random()) / n_rows
    copies = order[np.searchsorted(np.cumsum(shares[order])[:-1], points, side="right")]
    return rng.permutation(copies)


def random_part(
    rate: float, n_rows: int, shares: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Mark rows that hold about ``rate`` of the weight. Each has that chance to be among them."""
    order = rng.permutation(n_rows)
    if shares is None:
        return order < int(rate * n_rows + rng.random())  # right on average
    # The rows lie around a circle, each as wide as its share, and a random arc is taken.
    centres = np.empty(n_rows)
    centres[order] = np.cumsum(shares[order]) - shares[order] / 2
    return (centres + rng.random()) % 1 < rate


def weighted_typical(values: pd.Series, weights: np.ndarray | None) -> Any:
    """Return an observed value: the lower median of numbers, else the one with most weight."""
    values, shares = _present(values, weights)
    if shares is None:
        return typical_value(values)
    if is_numeric(values):
        return _middle_values(values, shares).iloc[0]
    codes, _ = pd.factorize(hashable(values), sort=isinstance(values.dtype, pd.CategoricalDtype))
    totals = np.bincount(codes, shares)
    heaviest = np.argmax(totals >= totals.max() - _TIE)
    return values.iloc[np.argmax(codes == heaviest)]


def weighted_median(values: pd.Series, weights: np.ndarray | None) -> Any:
    """As `weighted_typical`, except that floats may give a value between two observed ones."""
    present, shares = _present(values, weights)
    if values.dtype.kind != "f" or present.empty:
        return weighted_typical(values, weights)
    if shares is None:
        return present.median()
    return _middle_values(present, shares).median()


def _present(values: pd.Series, weights: np.ndarray | None) -> tuple[pd.Series, np.ndarray | None]:
    """Return the values that are there and have weight, with their `uneven_shares`."""
    if weights is None:
        return values.dropna(), None
    is_counted = values.notna().to_numpy() & (weights > 0)
    shares = uneven_shares(weights[is_counted]) if is_counted.any() else None
    return values[is_counted], shares


def _middle_values(values: pd.Series, shares: np.ndarray) -> pd.Series:
    """Return the lower and the upper median."""
    order = np.argsort(values.to_numpy(), kind="stable")
    middle = np.searchsorted(np.cumsum(shares[order]), [0.5 - _TIE, 0.5 + _TIE])
    return values.iloc[order[middle]]
