"""Measuring the profiles of a report's rows."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from ... import metrics
from ..._data import Grouping
from ..._evaluation import EDGE_ROWS, Accumulator, Among, Population, Reads, Totals
from ..._support.numbers import ratio
from ._bins import ContributionBins, InputBins, most_edge_rows
from ._edges import N_BINS
from ._products import sum_products
from ._profile import InputProfile, Profile, profile_contributions


@dataclass(frozen=True)
class Survey:
    """How to profile some rows: in which bins, and by which periods.

    Parameters
    ----------
    name
        Keeps its sums per bin apart from those of another survey in the same pass.
    base
        The position of the period that is the baseline, or None if other rows are.
    """

    name: str
    population: Population
    periods: Grouping
    reads: Reads
    bins: ContributionBins
    input_bins: InputBins
    base: int | None = None

    @classmethod
    def in_own_bins(
        cls, name: str, population: Population, periods: Grouping, reads: Reads, base: int
    ) -> Survey:
        """Find the bins from the period at position ``base``."""
        evaluation = population.evaluation
        among = Among(periods, base) if len(periods.labels) > 1 else None
        most = most_edge_rows(len(evaluation.binding.names), len(evaluation.attributor().base))
        values = population.draw_contributions(most, among, reads)
        bins = ContributionBins.of(evaluation.binding, values)
        unread = evaluation.attributor().model_view.unread_columns(evaluation.sample.X)
        input_bins = InputBins.of(population.draw_rows(EDGE_ROWS, among), unread)
        return cls(name, population, periods, reads, bins, input_bins, base)

    def accumulators(self) -> dict[Hashable, Accumulator]:
        by = self.periods if len(self.periods.labels) > 1 else None
        # Sums that do not depend on the bins are shared with whatever else asks for them.
        moments_key = metrics.GroupSums, self.reads, None if by is None else by.name
        return {
            moments_key: metrics.group_accumulator(by, self.reads),
            metrics.missing_key(by): metrics.missing_accumulator(by),
            (self.name, "bins"): Accumulator(self.reads, self.bins.sums_of, by),
            (self.name, "inputs"): Accumulator("rows", self.input_bins.sums_of, by),
        }

    def profiles(self, totals: Totals) -> list[Profile]:
        """Return one per period."""
        sums, missing, per_bin, input_sums = (totals[key] for key in self.accumulators())
        stats = metrics.GroupStats.of_population(self.population, self.periods, sums, self.reads)
        missing_rates = missing.cell_rates(stats.binding)
        has_bins = self.input_bins.has_bins()
        n_independent = missing.effective_size()
        products = None
        if stats.clusters is not None:
            n_independent = stats.clusters.effective
            products = sum_products(stats.binding, stats.clusters, self.bins, self.base)

        profiles = []
        for i, profile in enumerate(profile_contributions(stats, per_bin)):
            weights = input_sums.per_bin[[i]].toarray().reshape(-1, N_BINS)
            present = weights.sum(axis=1)
            inputs = InputProfile(
                shares=np.nan_to_num(ratio(weights, present[:, None])),
                sizes=np.where(has_bins, ratio(present**2, input_sums.squares[i]), np.nan),
                missing_rate=missing_rates[i],
                n_independent=float(n_independent[i]),
            )
            own_products = None if products is None else products[i]
            profiles.append(replace(profile, products=own_products, inputs=inputs))
        return profiles
