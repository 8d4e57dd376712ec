"""Spearman's correlation of two columns on the rows that both have. Importing this imports numba.

A column comes as `codes` that number its distinct values from 1, with 0 in a gap, the `counts` of
those codes, and the rows of its `gaps`.
"""

from __future__ import annotations

import numpy as np

from .._support.jit import kernel


@kernel
def _centred_ranks(codes: np.ndarray, counts: np.ndarray, dropped: np.ndarray) -> np.ndarray:
    """Return twice each code's distance from the mean rank, once some rows are dropped."""
    ranks = counts.copy()
    for row in dropped:
        ranks[codes[row]] -= 1
    below_less_above = ranks[0] - (len(codes) - len(dropped))
    ranks[0] = 0
    for code in range(1, len(ranks)):
        count = ranks[code]
        ranks[code] = below_less_above + count
        below_less_above += 2 * count
    return ranks


@kernel
def spearman(
    x_codes: np.ndarray,
    x_counts: np.ndarray,
    x_gaps: np.ndarray,
    y_codes: np.ndarray,
    y_counts: np.ndarray,
    y_gaps: np.ndarray,
) -> float:
    """Return NaN if either column is constant on the shared rows."""
    x_ranks = _centred_ranks(x_codes, x_counts, y_gaps)
    y_ranks = _centred_ranks(y_codes, y_counts, x_gaps)
    xy = xx = yy = 0.0
    for row in range(len(x_codes)):
        x_code, y_code = x_codes[row], y_codes[row]
        # A gap in either column makes both zero. A branch would be mispredicted.
        x = float(x_ranks[x_code] * (y_code != 0))
        y = float(y_ranks[y_code] * (x_code != 0))
        xy += x * y
        xx += x * x
        yy += y * y
    return xy / np.sqrt(xx * yy)
