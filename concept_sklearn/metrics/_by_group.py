"""Statistics of contributions per group of rows, and the long tables that hold them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from .._data import Binding, Grouping
from .._support.numbers import ratio, variance_of_mean
from ..attribution import Contributions
from ._clusters import Clusters

SMALL_GROUP = 30
FEW_CLUSTERS = 5  # with fewer, a test has next to no power, and its level rests on normality


class GroupStats:
    """One pass over the contributions. Arrays are (groups, nodes, outputs), NaN for no rows."""

    def __init__(self, binding: Binding, values: Contributions, grouping: Grouping) -> None:
        self.binding, self.grouping, self.classes = binding, grouping, values.classes
        codes, n_groups, weights = grouping.codes, len(grouping.labels), values.row_weights()
        self.sizes, totals = grouping.sizes(), np.bincount(codes, weights, n_groups)
        self.weights = np.nan_to_num(ratio(weights, totals[codes]))  # they sum to one per group
        shape = (n_groups, len(binding.paths), values.shape[2])
        sums, origin = np.zeros((5, n_groups, shape[1] * shape[2])), np.zeros(1)
        for rows, block in values:
            cells = (self.weights[rows], (codes[rows], np.arange(len(block))))
            by_group = sparse.csr_array(cells, shape=(n_groups, len(block)))
            signed, sized = (binding.roll_up(v).reshape(len(v), -1) for v in (block, np.abs(block)))
            origin = signed[0] if rows.start == 0 else origin
            signed, squared = signed - origin, by_group.power(2)
            powers = signed**2
            sums[:3] += [by_group @ sized, by_group @ signed, by_group @ powers]
            sums[3:] += [squared @ signed, squared @ powers]
        sums[:, totals == 0] = np.nan
        self.importance, offset, mean_square, first, second = sums.reshape(5, *shape)
        self.spread = np.sqrt(np.maximum(mean_square - offset**2, 0))
        squares = np.bincount(codes, self.weights**2, n_groups)[:, None, None]
        self.mean = offset + origin.reshape(shape[1:])
        self.effective_size = ratio(1, squares)
        self.variance_of_mean = variance_of_mean(first, second, offset, squares)
        """For independent rows. See ``clusters`` for others."""
        self.clusters = None
        if values.groups is not None:
            self.clusters = Clusters(values.groups, codes, n_groups, self.weights)

    def is_small(self, min_size: int) -> np.ndarray:
        if self.clusters is None:
            return self.sizes < min_size
        return (self.sizes < min_size) | (self.clusters.counts < FEW_CLUSTERS)

    def untestable(self, base: int | None = None) -> dict[str, np.ndarray]:
        """Return, if the rows come in clusters, the column that says why a label has no test."""
        if self.clusters is None:
            return {}
        is_lone = self.clusters.counts < 2
        note = np.where(is_lone, "no test: its rows come from fewer than two groups", "")
        if base is not None and is_lone[base]:
            text = f"no test: the rows of {self.grouping.labels[base]} come from one group"
            note = np.where(is_lone, note, text)
        return {"note": note[:, None, None]}

    def table(
        self, label: str, groups: Sequence[int], min_size: int, **columns: ArrayLike
    ) -> pd.DataFrame:
        """Return one row per node, group and output. Values broadcast as the arrays do."""
        n_outputs = max(np.shape(v)[2] for v in columns.values() if np.ndim(v) == 3)
        shape = (len(self.sizes), len(self.binding.paths), n_outputs)
        node, chosen, output = np.indices((shape[1], len(groups), n_outputs)).reshape(3, -1)
        group = np.asarray(groups)[chosen]
        cells = {"attribute": self.grouping.name, label: np.array(self.grouping.labels)[group]}
        if n_outputs > 1:
            cells["class"] = np.array(self.classes or range(n_outputs))[output]
        cells |= {"n_rows": self.sizes[group], "is_small": self.is_small(min_size)[group]}
        if self.clusters is not None:
            cells["n_groups"] = self.clusters.counts[group]
        cells |= {
            name: np.broadcast_to(v, shape)[group, node, output] for name, v in columns.items()
        }
        return self.binding.frame().iloc[node].assign(**cells)


def stacked(tables: list[pd.DataFrame], *labels: str) -> pd.DataFrame:
    """Join the tables of several attributes. Labels of different types become text."""
    for label in labels:
        if len({table[label].dtype for table in tables}) > 1:
            tables = [table.astype({label: str}) for table in tables]
    return pd.concat(tables)
