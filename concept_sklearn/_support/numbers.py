"""Checks on numeric arguments, and division that leaves NaN where it is undefined."""

from __future__ import annotations

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import beta

from .types import RandomState

UPPER = 0.975  # the quantile at the top of a 95% interval


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}; got {value!r}.")


def check_between(name: str, value: object, low: float, high: float = np.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        bounds = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be a number {bounds}; got {value!r}.")


def as_seed(random_state: RandomState) -> int:
    """Turn any scikit-learn ``random_state`` into one integer that can be recorded."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    check_count("random_state", random_state, least=0)
    return int(random_state)


def ratio(top: ArrayLike, bottom: ArrayLike) -> np.ndarray:
    """Divide, with NaN and no warning where the denominator is zero."""
    top, bottom = np.broadcast_arrays(np.asarray(top, float), np.asarray(bottom, float))
    return np.divide(top, bottom, out=np.full(top.shape, np.nan), where=bottom != 0)


def sample_rows(n_rows: int, most: int, seed: int) -> np.ndarray:
    """Return all positions, or a sorted random choice of ``most`` of them."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, most, replace=False))


def blocks(n_items: int, size: int) -> list[slice]:
    size = max(1, size)
    return [slice(start, min(start + size, n_items)) for start in range(0, n_items, size)]


def variance_of_mean(
    first: np.ndarray | float,
    second: np.ndarray | float,
    offset: np.ndarray | float,
    squares: np.ndarray | float,
) -> np.ndarray:
    """Return the sampling variance of a mean whose weights w sum to one.

    With x measured from any origin, the arguments are the sums of w²x, w²x², wx and w².
    """
    return ratio(np.maximum(second - 2 * offset * first + offset**2 * squares, 0), 1 - squares)


def holm(p_values: ArrayLike) -> np.ndarray:
    """Adjust p-values by Holm's method, as one family of any shape. NaN stays, and is no test."""
    shape = np.shape(p_values)
    p_values = np.asarray(p_values, dtype=float).ravel()
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).reshape(shape)


def sort_with_order(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return floats without NaN sorted, and the order that sorts them.

    Sorting integers that carry the position in their low bits is several times faster than
    ``argsort``. The few values that differ only in those bits are then put right.
    """
    low = (1 << len(values).bit_length()) - 1
    keys = values.astype(float).view(np.int64)
    keys ^= (keys >> 63) & np.int64(2**63 - 1)
    keys &= ~low
    keys |= np.arange(len(values))
    keys.sort()
    keys &= low
    ranked = values.take(keys)
    if (ranked[1:] < ranked[:-1]).any():
        fix = np.argsort(ranked, kind="stable")
        return ranked[fix], keys[fix]
    return ranked, keys


def shapley_values(worth: np.ndarray) -> np.ndarray:
    """Return each player's value, from the worth of every coalition along the first axis.

    A coalition's position has a bit set for each of its members.
    """
    n_players = len(worth).bit_length() - 1
    coalitions = np.arange(len(worth))
    sizes = np.array([coalition.bit_count() for coalition in range(len(worth))])
    values = []
    for player in range(n_players):
        without = coalitions[(coalitions >> player) & 1 == 0]
        chances = beta(sizes[without] + 1, n_players - sizes[without])  # that just these come first
        gains = worth[without | (1 << player)] - worth[without]
        values.append(np.einsum("c,c...->...", chances, gains))
    return np.array(values)
