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
    rows = pd.DataFrame({"value": as_numbers(values), "label": labels}).dropna()
    if groups is not None:
        rows = rows.assign(group=groups[rows.index]).drop_duplicates()
    ranges = rows.groupby("label")["value"].agg(["min", "max", "size"]).sort_values("min")
    n_levels = rows["value"].nunique()
    if len(rows) < _FEWEST_ROWS or n_levels < 2 or (ranges["size"] >= _FEWEST_PER_LABEL).sum() < 2:
        return False
    lows, highs = ranges["min"].to_numpy(), ranges["max"].to_numpy()
    if (lows == highs).all():
        return True
    if not is_nominal(values) and (highs[:-1] < lows[1:]).all():
        return True
    if n_levels > min(_MOST_MERGED_LEVELS, len(rows) / _FEWEST_PER_LEVEL):
        return False
    return bool((rows.groupby("value")["label"].nunique() == 1).all())
