"""All the rows of a report, and the sums over them."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data import Grouping, Labels, Sample, as_groupings
from .._support.numbers import sample_rows
from ..attribution import Contributions
from ._batches import Accumulator, Batch, Reads, Totals, add_up, batches_of_rows, batches_of_values
from ._evaluation import Evaluation

EDGE_ROWS = 20_000
"""The most rows from which bins are found: each decile's share is then right to 0.2 points."""
DRAW_SEED = 0  # not the explainer's, so that a baseline's bins depend on its rows alone


class Among(NamedTuple):
    """The rows that have one label."""

    grouping: Grouping
    position: int


class Population:
    """Rows that are all in memory, in ``evaluation``. See `PartitionedPopulation` for others.

    Parameters
    ----------
    attributes
        The labels per row that the user gave, by the name of their argument.
    """

    why_sampled = ""
    """What keeps ``evaluation`` from holding every row."""

    def __init__(self, evaluation: Evaluation, attributes: Mapping[str, Labels]) -> None:
        self.evaluation, self._attributes = evaluation, attributes
        self.n_rows = evaluation.sample.n_rows
        self.n_unlabelled = evaluation.sample.n_unlabelled
        weights = evaluation.sample.weights
        self.weight_unit = 1.0 if weights is None else float(weights.max())

    def groupings(self, what: str, *, bands: bool = True) -> list[Grouping]:
        """Return the attributes that were given under this argument."""
        if what not in self._attributes:
            return []
        evaluation, given = self.evaluation, self.evaluation.given
        columns = evaluation.state.columns_by_name(given.X, evaluation.table)
        return as_groupings(
            self._attributes[what], what, given.n_rows, columns, evaluation.counted, bands=bands
        )

    def in_sample(self, grouping: Grouping) -> Grouping:
        """Return one of `groupings` with a code for each of the evaluation's rows."""
        return grouping

    def without_rare_labels(self, grouping: Grouping) -> Grouping:
        if grouping.unbanded is not None:
            return grouping.without_rare_extremes(self._is_shared(grouping.unbanded))
        if grouping.is_text:
            return grouping.without_rare_labels(self._is_shared(grouping))
        return grouping

    def _is_shared(self, grouping: Grouping) -> np.ndarray:
        return grouping.is_shared(self.in_sample(grouping).codes, self.evaluation.sample.groups)

    def on_explained_rows(self, grouping: Grouping) -> Grouping:
        return self.in_sample(grouping).on(self.evaluation.explained_rows())

    def covers(self, reads: Reads) -> bool:
        """Whether such sums go beyond the evaluation's rows."""
        return False

    def add_up(self, accumulators: Mapping[Hashable, Accumulator]) -> Totals:
        """Return the sums of all, from one pass over each thing that they read."""
        passes: dict[Reads, dict[Hashable, Accumulator]] = {}
        for key, accumulator in accumulators.items():
            reads, by = accumulator.reads, accumulator.by
            if reads == "held-out contributions" and not self.evaluation.is_cross_fitted:
                reads = "contributions"
            if by is not None:
                by = self.in_sample(by) if reads == "rows" else self.on_explained_rows(by)
            passes.setdefault(reads, {})[key] = replace(accumulator, by=by)
        totals: Totals = {}
        for reads, together in passes.items():
            totals |= add_up(together, self._batches(reads))
        return totals

    def _batches(self, reads: Reads) -> Iterator[Batch]:
        assert reads != "predictions"  # in memory, they are scored row by row
        binding, sample = self.evaluation.binding, self.evaluation.sample
        if reads == "rows":
            return batches_of_rows(binding, sample, self.weight_unit)
        explained = sample.take(self.evaluation.explained_rows())
        return batches_of_values(binding, explained, self.contributions(reads), self.weight_unit)

    def contributions(self, reads: Reads) -> Contributions:
        """Return those of the evaluation's explained rows."""
        if reads == "held-out contributions":
            return self.evaluation.held_out_contributions()
        return self.evaluation.contributions()

    def draw_rows(self, most: int, among: Among | None) -> Sample:
        """Return a uniform choice of rows, which is the same wherever they lie."""
        sample = self.evaluation.sample
        rows = np.arange(sample.n_rows)
        if among is not None:
            rows = rows[self.in_sample(among.grouping).codes == among.position]
        return sample.take(rows[sample_rows(len(rows), most, DRAW_SEED)])

    def draw_contributions(self, most: int, among: Among | None, reads: Reads) -> Contributions:
        """As `draw_rows`, for the contributions of explained rows."""
        rows = np.arange(len(self.evaluation.explained_rows()))
        if among is not None:
            rows = rows[self.on_explained_rows(among.grouping).codes == among.position]
        if not len(rows):
            raise ValueError(
                "No row of the baseline period was sampled. Raise max_evals, or choose another."
            )
        return self.contributions(reads).take(rows[sample_rows(len(rows), most, DRAW_SEED)])
