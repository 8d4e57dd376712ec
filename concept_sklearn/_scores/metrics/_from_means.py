"""Figures that are functions of the means of a few terms per row, and so add up over partitions."""

from __future__ import annotations

import numpy as np

_ROUNDING = 1e-12  # of a mean square

Value = tuple[float, np.ndarray]
"""A figure, and its gradient with respect to the means. Raises ValueError where it is undefined."""


def mean(means: np.ndarray) -> Value:
    return float(means[0]), np.ones(1)


def root(means: np.ndarray) -> Value:
    value = float(np.sqrt(means[0]))
    return value, np.array([1 / (2 * value) if value else 0.0])


def quotient(means: np.ndarray) -> Value:
    top, bottom = means
    if not bottom > 0:
        raise ValueError("the ratio is undefined: its denominator is not positive")
    return float(top / bottom), np.array([1, -top / bottom]) / bottom


def mean_share(means: np.ndarray) -> Value:
    """The terms are in pairs: whether a row is counted, and whether it could be."""
    counted, among = means[::2], means[1::2]
    is_seen = among > 0
    if not is_seen.any():
        raise ValueError("no row counts toward this share")
    scale = is_seen / np.where(is_seen, among, 1)
    shares = np.minimum(counted * scale, 1)  # the weights may round to over one
    gradient = np.column_stack([scale, -shares * scale]).ravel()
    return float(shares[is_seen].mean()), gradient / is_seen.sum()


def explained_variance(means: np.ndarray) -> Value:
    """The terms are the squared error, the target, and its square."""
    error, target, square = means
    variance = square - target**2
    if variance <= _ROUNDING * square:
        raise ValueError("R² is undefined: y is constant here")
    unexplained = error / variance
    gradient = np.array([-1, -2 * unexplained * target, unexplained]) / variance
    return float(1 - unexplained), gradient
