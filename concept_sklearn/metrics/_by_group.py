"""Statistics of contributions per group of rows, and the long tables that hold them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._data import Binding, Grouping
from .._evaluation import Accumulator, Batch, Population, Reads, Split, Sums, sums_of_values
from .._support.numbers import ratio
from ..attribution import Contributions
from ._clusters import Clusters
from ._moments import Moments, sums_per_label

SMALL_GROUP = 30
FEW_CLUSTERS = 5  # with fewer, a test has next to no power, and its level rests on normality


@dataclass(frozen=True)
class GroupSums(Sums):
    n_rows: np.ndarray
    sizes: np.ndarray
    """Of the columns' absolute contributions."""
    moments: Moments

    @classmethod
    def of(cls, batch: Batch, split: Split) -> GroupSums:
        return cls(
            np.bincount(split.codes, minlength=split.n_labels),
            sums_per_label(batch.sizes_per_node, batch.weights, split),
            Moments.of(batch.per_node, batch.weights, split),
        )


def group_accumulator(by: Grouping | None, reads: Reads = "contributions") -> Accumulator:
    return Accumulator(reads, GroupSums.of, by)


@dataclass(frozen=True)
class Groups:
    """An attribute's labels, and how many rows and clusters each has."""

    attribute: str
    labels: Sequence[Any]
    n_rows: np.ndarray
    n_clusters: np.ndarray | None
    """None if the rows are independent."""

    def is_small(self, min_size: int) -> np.ndarray:
        if self.n_clusters is None:
            return self.n_rows < min_size
        return (self.n_rows < min_size) | (self.n_clusters < FEW_CLUSTERS)

    def untestable(self, base: int | None = None) -> dict[str, np.ndarray]:
        """Return, if the rows come in clusters, the column that says why a label has no test."""
        if self.n_clusters is None:
            return {}
        is_lone = self.n_clusters < 2
        note = np.where(is_lone, "no test: its rows come from fewer than two groups", "")
        if base is not None and is_lone[base]:
            text = f"no test: the rows of {self.labels[base]} come from one group"
            note = np.where(is_lone, note, text)
        return {"note": note[:, None, None]}

    def table(
        self,
        binding: Binding,
        classes: Sequence[Hashable] | None,
        label: str,
        min_size: int,
        **columns: ArrayLike,
    ) -> pd.DataFrame:
        """Return one row per node, label and output. Values broadcast to that, labels first."""
        n_outputs = max(np.shape(v)[2] for v in columns.values() if np.ndim(v) == 3)
        shape = (len(self.labels), len(binding.paths), n_outputs)
        node, group, output = np.indices((shape[1], shape[0], n_outputs)).reshape(3, -1)
        # As objects, numbers stay numbers beside the label of a baseline.
        is_mixed = len({isinstance(each, str) for each in self.labels}) > 1
        labels = np.array(self.labels, dtype=object if is_mixed else None)
        cells: dict[str, Any] = {"attribute": self.attribute, label: labels[group]}
        if n_outputs > 1:
            cells["class"] = np.array(classes or range(n_outputs))[output]
        cells |= {"n_rows": self.n_rows[group], "is_small": self.is_small(min_size)[group]}
        if self.n_clusters is not None:
            cells["n_groups"] = self.n_clusters[group]
        for name, values in columns.items():
            if np.ndim(values):
                values = np.broadcast_to(values, shape)[group, node, output]
            cells[name] = values
        nodes = binding.frame().iloc[node]
        # At once: adding the columns one by one costs more than all else in a small table.
        return pd.DataFrame({name: nodes[name].array for name in nodes} | cells, nodes.index)


class GroupStats:
    """Arrays are (labels, nodes, outputs), and NaN for a label without rows."""

    def __init__(
        self,
        binding: Binding,
        grouping: Grouping,
        sums: GroupSums,
        classes: Sequence[Hashable] | None,
        clusters: Clusters | None = None,
    ) -> None:
        self.binding, self.classes, self.clusters = binding, classes, clusters
        n_clusters = None if clusters is None else clusters.counts
        self.groups = Groups(grouping.name, grouping.labels, sums.n_rows, n_clusters)
        self.moments = sums.moments
        self.mean = sums.moments.mean()
        self.importance = ratio(sums.sizes, sums.moments.total_weight)

    @classmethod
    def of(cls, binding: Binding, values: Contributions, grouping: Grouping) -> GroupStats:
        """For independent rows whose contributions are at hand."""
        sums = sums_of_values(group_accumulator(grouping), binding, values)
        return cls(binding, grouping, sums, values.classes)

    @classmethod
    def of_population(
        cls, population: Population, grouping: Grouping, sums: GroupSums, reads: Reads
    ) -> GroupStats:
        """For a report's rows, with their clusters if they have any."""
        evaluation = population.evaluation
        clusters = None
        if evaluation.sample.groups is not None:
            codes = np.zeros(len(evaluation.explained_rows()), dtype=int)
            if len(grouping.labels) > 1:
                codes = population.on_explained_rows(grouping).codes
            clusters = Clusters(population.contributions(reads), codes, len(grouping.labels))
        classes = evaluation.attributor().output_names()
        return cls(evaluation.binding, grouping, sums, classes, clusters)

    def table(self, label: str, min_size: int, **columns: ArrayLike) -> pd.DataFrame:
        return self.groups.table(self.binding, self.classes, label, min_size, **columns)


def stacked(tables: list[pd.DataFrame], *labels: str) -> pd.DataFrame:
    """Join the tables of several attributes. Labels of different types become text."""
    for label in labels:
        if len({table[label].dtype for table in tables}) > 1:
            tables = [table.astype({label: str}) for table in tables]
    return pd.concat(tables)
