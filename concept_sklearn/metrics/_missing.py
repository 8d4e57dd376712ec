"""How often a concept's data is missing."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import sparse

from .._data import Binding, TableLike, null_mask
from .._support.numbers import blocks, ratio
from .._support.types import OnUnknown
from ..graph import GraphLike
from ._inputs import bind_rows


def column_missing_rate(
    graph: GraphLike, X: TableLike, *, on_unknown: OnUnknown = "warn"
) -> pd.DataFrame:
    """Measure how much of each node's data is missing.

    Returns
    -------
    DataFrame
        ``column_missing_rate`` (share of cells), ``any_missing_rate`` (share of rows with any
        cell missing) and ``feature_count`` per path.
    """
    binding, X = bind_rows(graph, X, None, on_unknown)
    return missing_tables(binding, null_mask(X))["column_missing_rate"]


def joint_missing_rate(
    graph: GraphLike, X: TableLike, *, on_unknown: OnUnknown = "warn"
) -> pd.DataFrame:
    """Measure how often all of a node's columns are missing together.

    Returns
    -------
    DataFrame
        ``joint_missing_rate`` (share of rows) and ``feature_count`` per path.

    Examples
    --------
    >>> X = pd.DataFrame({"a": [1, None, None, 4], "b": [1, 2, None, 4]})
    >>> joint_missing_rate({"Feed": ["a", "b"]}, X)["joint_missing_rate"].tolist()
    [0.25, 0.5, 0.25]
    """
    binding, X = bind_rows(graph, X, None, on_unknown)
    return missing_tables(binding, null_mask(X))["joint_missing_rate"]


def missing_tables(
    binding: Binding, mask: np.ndarray | sparse.csr_array, weights: np.ndarray | None = None
) -> dict[str, pd.DataFrame]:
    counts = binding.counts
    weights = np.ones(mask.shape[0]) if weights is None else weights
    totals = np.zeros((3, len(counts)))
    for rows in blocks(mask.shape[0], 2**22 // len(counts)):
        found = (sparse.csr_array(mask[rows], dtype=float) @ binding.members).tocoo()
        for total, cells in zip(
            totals, (found.data, 1, found.data == counts[found.col]), strict=True
        ):
            total += np.bincount(found.col, weights[rows][found.row] * cells, len(counts))
    cells, some, every = np.where(counts > 0, totals / weights.sum(), np.nan)
    return {
        "column_missing_rate": binding.frame(
            column_missing_rate=ratio(cells, counts), any_missing_rate=some, feature_count=counts
        ),
        "joint_missing_rate": binding.frame(joint_missing_rate=every, feature_count=counts),
    }
