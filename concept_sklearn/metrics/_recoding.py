"""Whether a column is an attribute under another coding."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .._data import as_numbers, is_nominal

# With fewer independent rows than these, one of many columns would match by chance.
_FEWEST_ROWS = 30
_FEWEST_PER_LABEL = 6
_FEWEST_PER_LEVEL = 10
_MOST_MERGED_LEVELS = 20  # more, like postcodes, say much besides the attribute: that is a proxy


def is_recoding(values: pd.Series, labels: np.ndarray, groups: np.ndarray | None) -> bool:
    """Whether the column follows from the labels, or they from its ranges or its few levels.

    That covers other names or numbers, a one-hot column, merged levels, and bands of a number.
    Rows without a value say nothing either way.
    """
    numbers = as_numbers(values)
    is_counted = ~np.isnan(numbers)
    if groups is not None:
        rows = pd.DataFrame({"value": numbers, "label": labels, "group": groups})
        is_counted &= ~rows.duplicated().to_numpy()
    numbers = numbers[is_counted]
    labels = pd.factorize(labels[is_counted])[0]
    levels, distinct = pd.factorize(numbers)
    sizes = np.bincount(labels)
    if len(numbers) < _FEWEST_ROWS or len(distinct) < 2 or (sizes >= _FEWEST_PER_LABEL).sum() < 2:
        return False
    lows = np.full(len(sizes), np.inf)
    highs = np.full(len(sizes), -np.inf)
    np.minimum.at(lows, labels, numbers)
    np.maximum.at(highs, labels, numbers)
    if (lows == highs).all():
        return True
    order = lows.argsort()
    if not is_nominal(values) and (highs[order[:-1]] < lows[order[1:]]).all():
        return True
    if len(distinct) > min(_MOST_MERGED_LEVELS, len(numbers) / _FEWEST_PER_LEVEL):
        return False
    n_pairs = len(pd.unique(levels * len(sizes) + labels))
    return n_pairs == len(distinct)  # each level has one label
