"""Turning a table's columns into the numbers that a library's trees compare."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from .._data import Table, column, dense, labels_of, take_columns


def category_positions(Z: Table) -> list[int]:
    if isinstance(Z, pd.DataFrame):
        dtypes = list(Z.dtypes)
    else:
        dtypes = [column(Z[:0], j).dtype for j in range(len(labels_of(Z) or []))]
    return [j for j, dtype in enumerate(dtypes) if isinstance(dtype, pd.CategoricalDtype)]


def numbers(
    Z: Table,
    features: np.ndarray,
    levels: Mapping[int, Sequence[Hashable]] | None = None,
    absent: float = 0,
) -> np.ndarray:
    """Return a new float64 array. A category becomes its position in ``levels``, else NaN."""
    if sparse.issparse(Z):
        stored = sparse.coo_array(Z[:, features])
        result = np.full(stored.shape, absent, dtype=float, order="F")
        result[stored.row, stored.col] = stored.data
        return result
    if not levels:
        return np.array(dense(take_columns(Z, features)), order="F")
    result = np.empty((Z.shape[0], len(features)), order="F")
    for out, j in zip(result.T, features, strict=True):
        values = column(Z, j)
        if j in levels:
            recoded = pd.Index(levels[j]).get_indexer(values.cat.categories)
            recoded = np.where(recoded < 0, np.nan, recoded)
            out[:] = np.append(recoded, np.nan)[values.cat.codes]  # a missing value's code is -1
        else:
            out[:] = values.to_numpy(dtype=float, na_value=np.nan)
    return result


def as_float32(values: np.ndarray) -> np.ndarray:
    """Round to single precision, as most libraries do before they compare."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(float)
