"""How often a concept's data is missing."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from .._data import Binding, Grouping, Sample, TableLike
from .._evaluation import Accumulator, Batch, Split, Sums, add_up, batches_of_rows
from .._support.numbers import ratio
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
    return MissingSums.of_sample(binding, Sample(X)).column_table(binding)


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
    >>> import pandas as pd
    >>> from concept_sklearn import joint_missing_rate
    >>> X = pd.DataFrame({"a": [1, None, None, 4], "b": [1, 2, None, 4]})
    >>> joint_missing_rate({"Feed": ["a", "b"]}, X)["joint_missing_rate"].tolist()
    [0.25, 0.5, 0.25]
    """
    binding, X = bind_rows(graph, X, None, on_unknown)
    return MissingSums.of_sample(binding, Sample(X)).joint_table(binding)


@dataclass(frozen=True)
class MissingSums(Sums):
    """Arrays are (labels, nodes), or (labels, 1). The tables are of the first label."""

    weight: np.ndarray
    squared_weight: np.ndarray
    cells: np.ndarray
    rows_with_any: np.ndarray
    rows_with_all: np.ndarray

    @classmethod
    def of(cls, batch: Batch, split: Split) -> MissingSums:
        binding, weights, codes = batch.binding, batch.weights, split.codes
        found = (sparse.csr_array(batch.is_missing, dtype=float) @ binding.members).tocoo()
        n_nodes = len(binding.paths)
        slots, slot_weights = codes[found.row] * n_nodes + found.col, weights[found.row]

        def per_node(terms: np.ndarray | int) -> np.ndarray:
            sums = np.bincount(slots, slot_weights * terms, split.n_labels * n_nodes)
            return sums.reshape(split.n_labels, n_nodes)

        return cls(
            weight=np.bincount(codes, weights, split.n_labels)[:, None],
            squared_weight=np.bincount(codes, weights**2, split.n_labels)[:, None],
            cells=per_node(found.data),
            rows_with_any=per_node(1),
            rows_with_all=per_node(found.data == binding.counts[found.col]),
        )

    @classmethod
    def of_sample(cls, binding: Binding, sample: Sample) -> MissingSums:
        batches = batches_of_rows(binding, sample)
        return add_up({"missing": missing_accumulator(None)}, batches)["missing"]

    def effective_size(self) -> np.ndarray:
        return ratio(self.weight**2, self.squared_weight).ravel()

    def cell_rates(self, binding: Binding) -> np.ndarray:
        return ratio(self._rates(binding, self.cells), binding.counts)

    def column_table(self, binding: Binding) -> pd.DataFrame:
        return binding.frame(
            column_missing_rate=self.cell_rates(binding)[0],
            any_missing_rate=self._rates(binding, self.rows_with_any)[0],
            feature_count=binding.counts,
        )

    def joint_table(self, binding: Binding) -> pd.DataFrame:
        rates = self._rates(binding, self.rows_with_all)[0]
        return binding.frame(joint_missing_rate=rates, feature_count=binding.counts)

    def _rates(self, binding: Binding, sums: np.ndarray) -> np.ndarray:
        return np.where(binding.counts > 0, ratio(sums, self.weight), np.nan)


def missing_accumulator(by: Grouping | None) -> Accumulator:
    return Accumulator("rows", MissingSums.of, by)


def missing_key(by: Grouping | None) -> Hashable:
    """Return the key under which a report's tables and profiles share these sums."""
    return MissingSums, None if by is None else by.name
