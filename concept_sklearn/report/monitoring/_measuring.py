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
        codes = _codes_in_sample(population, grouping)[evaluation.explained_rows()]
        clusters = metrics.Clusters(population.contributions(reads), codes, len(grouping.labels))
    classes = evaluation.attributor().output_names()
    return metrics.GroupStats(evaluation.binding, grouping, sums, classes, clusters)


def _codes_in_sample(population: Population, grouping: Grouping) -> np.ndarray:
    if len(grouping.labels) == 1:
        return np.zeros(population.evaluation.sample.n_rows, dtype=int)
    return population.in_sample(grouping).codes


@dataclass(frozen=True)
class Survey:
    """How to profile some rows: in which bins, and by which labels.

    Parameters
    ----------
    name
        Keeps its sums apart from those of another survey in the same pass.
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

    def accumulators(self) -> dict[Hashable, Accumulator]:
        by = self.grouping if len(self.grouping.labels) > 1 else None
        return {
            (self.name, "moments"): metrics.group_accumulator(by, self.reads),
            (self.name, "bins"): Accumulator(self.reads, self.bins.sums_of, by),
            (self.name, "inputs"): Accumulator("rows", self.input_bins.sums_of, by),
            (self.name, "missing"): metrics.missing_accumulator(by),
        }

    def stats(self, totals: Totals) -> metrics.GroupStats:
        return group_stats(self.population, self.grouping, totals[self.name, "moments"], self.reads)

    def profile(self, totals: Totals) -> metrics.Profile:
        stats = self.stats(totals)
        inputs = metrics.input_profile(
            stats.binding,
            self.input_bins.has_bins(),
            totals[self.name, "inputs"],
            totals[self.name, "missing"],
            None if stats.clusters is None else stats.clusters.effective,
        )
        return metrics.Profile.of(stats, totals[self.name, "bins"], inputs)
