"""Measuring the profile of a report's rows."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from ... import metrics
from ..._data import Grouping
from ..._evaluation import EDGE_ROWS, Accumulator, Among, Population, Reads, Totals


def group_stats(
    population: Population, grouping: Grouping, sums: metrics.GroupSums, reads: Reads
) -> metrics.GroupStats:
    """Finish the sums of contributions for a grouping, with its clusters if the rows have any."""
    evaluation, clusters = population.evaluation, None
    if evaluation.sample.groups is not None:
        codes = _codes_of_explained_rows(population, grouping)
        clusters = metrics.Clusters(population.contributions(reads), codes, len(grouping.labels))
    classes = evaluation.attributor().output_names()
    return metrics.GroupStats(evaluation.binding, grouping, sums, classes, clusters)


def _codes_of_explained_rows(population: Population, grouping: Grouping) -> np.ndarray:
    if len(grouping.labels) == 1:
        return np.zeros(len(population.evaluation.explained_rows()), dtype=int)
    return population.on_explained_rows(grouping).codes


@dataclass(frozen=True)
class Survey:
    """How to profile some rows: in which bins, and by which labels.

    Parameters
    ----------
    name
        Keeps its sums per bin apart from those of another survey in the same pass.
    """

    name: str
    population: Population
    grouping: Grouping
    reads: Reads
    bins: metrics.ContributionBins
    input_bins: metrics.InputBins

    @classmethod
    def in_own_bins(
        cls, name: str, population: Population, grouping: Grouping, base: int, reads: Reads
    ) -> Survey:
        """The bins are the deciles of the rows whose label is at position ``base``."""
        evaluation = population.evaluation
        among = Among(grouping, base) if len(grouping.labels) > 1 else None
        n_columns, n_outputs = len(evaluation.binding.names), len(evaluation.attributor().base)
        most = metrics.most_edge_rows(n_columns, n_outputs)
        values = population.draw_contributions(most, among, reads)
        bins = metrics.ContributionBins.of(evaluation.binding, values)
        input_bins = metrics.InputBins.of(population.draw_rows(EDGE_ROWS, among))
        return cls(name, population, grouping, reads, bins, input_bins)

    @property
    def _by(self) -> Grouping | None:
        return self.grouping if len(self.grouping.labels) > 1 else None

    @property
    def _moments_key(self) -> Hashable:
        """Sums that do not depend on the bins are shared with whatever else asks for them."""
        attribute = None if self._by is None else self._by.name
        return metrics.GroupSums, self.reads, attribute

    @property
    def _missing_key(self) -> Hashable:
        return metrics.missing_key(self._by)

    def accumulators(self) -> dict[Hashable, Accumulator]:
        return {
            self._moments_key: metrics.group_accumulator(self._by, self.reads),
            self._missing_key: metrics.missing_accumulator(self._by),
            (self.name, "bins"): Accumulator(self.reads, self.bins.sums_of, self._by),
            (self.name, "inputs"): Accumulator("rows", self.input_bins.sums_of, self._by),
        }

    def stats(self, totals: Totals) -> metrics.GroupStats:
        return group_stats(self.population, self.grouping, totals[self._moments_key], self.reads)

    def profile(self, stats: metrics.GroupStats, totals: Totals) -> metrics.Profile:
        inputs = metrics.input_profile(
            stats.binding,
            self.input_bins.has_bins(),
            totals[self.name, "inputs"],
            totals[self._missing_key],
            None if stats.clusters is None else stats.clusters.effective,
        )
        return metrics.Profile.of(stats, totals[self.name, "bins"], inputs)
