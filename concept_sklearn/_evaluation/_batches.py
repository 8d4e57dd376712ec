"""Sums over rows, taken batch by batch. Rows in memory and rows in partitions both go this way."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from .._data import Binding, Grouping, Sample, Table, null_mask, take_rows
from .._support.numbers import blocks
from .._task import Predictions, take_predictions
from ..attribution import Contributions

Reads = Literal["rows", "predictions", "contributions", "held-out contributions"]
Totals = dict[Hashable, Any]
"""The sums of each accumulator, under that accumulator's key."""

_BATCH_CELLS = 2**21  # 16 MB of floats


@dataclass(frozen=True)
class Batch:
    """Some rows, with what accumulators share. Of the model's answers it has those they read."""

    binding: Binding
    source: Sample | None
    """What the rows are taken from. None for contributions that a user gave without rows."""
    rows: slice
    weights: np.ndarray
    predictions: Predictions | None = None
    contributions: np.ndarray | None = None

    @cached_property
    def sample(self) -> Sample:
        """X, y, groups and offset, row for row with the predictions or contributions."""
        assert self.source is not None
        return self.source.take(self.rows)

    @property
    def X(self) -> Table:
        return self.sample.X

    @property
    def values(self) -> np.ndarray:
        """The contributions, as (rows, columns, outputs)."""
        assert self.contributions is not None
        return self.contributions

    @cached_property
    def per_node(self) -> np.ndarray:
        """The contributions, as (rows, nodes, outputs)."""
        return np.ascontiguousarray(self.binding.roll_up(self.values))

    @cached_property
    def sizes_per_node(self) -> np.ndarray:
        """The same, from each column's absolute contribution."""
        return np.ascontiguousarray(self.binding.roll_up(np.abs(self.values)))

    @cached_property
    def is_missing(self) -> Table:
        return null_mask(self.X)

    @cached_property
    def labelled(self) -> Batch | None:
        """The part whose labels are known, if there is any."""
        if self.sample.y is None or not len(rows := self.sample.labelled_rows()):
            return None
        predictions = self.predictions and take_predictions(self.predictions, rows)
        values = take_rows(self.contributions, rows)
        sample = self.sample.labelled()
        return Batch(self.binding, sample, slice(None), self.weights[rows], predictions, values)


@dataclass(frozen=True)
class Split:
    """Which label each row of a batch has."""

    codes: np.ndarray
    n_labels: int


@dataclass(frozen=True)
class Accumulator:
    reads: Reads
    sums_of: Callable[[Batch, Split], Any]
    """Those of two batches must add up, by ``+``, to those of their rows together."""
    by: Grouping | None = None
    """Without it, all rows have one label."""
    reads_y: bool = False
    """If so, its batches hold only the rows whose y is known."""


class Sums:
    """A base for dataclasses whose fields each add up."""

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: own + vars(other)[name] for name, own in vars(self).items()})


def add_up(accumulators: Mapping[Hashable, Accumulator], batches: Iterable[Batch]) -> Totals:
    """Fill all the accumulators in one pass. Their groupings have a code for each of these rows."""
    totals: Totals = {}
    for batch in batches:
        for key, accumulator in accumulators.items():
            split = Split(np.zeros(len(batch.weights), dtype=int), n_labels=1)
            if (grouping := accumulator.by) is not None:
                split = Split(grouping.codes[batch.rows], len(grouping.labels))
            part = batch
            if accumulator.reads_y and batch.sample.n_unlabelled:
                if batch.labelled is None:
                    continue
                part = batch.labelled
                split = Split(split.codes[batch.sample.labelled_rows()], split.n_labels)
            totals = merged(totals, {key: accumulator.sums_of(part, split)})
    return totals


def merged(*parts: Totals) -> Totals:
    totals: Totals = {}
    for part in parts:
        for key, sums in part.items():
            totals[key] = totals[key] + sums if key in totals else sums
    return totals


def sums_of_values(accumulator: Accumulator, binding: Binding, values: Contributions) -> Any:
    """Fill one accumulator from contributions that are at hand."""
    return add_up({"only": accumulator}, batches_of_values(binding, None, values))["only"]


def batches_of_values(
    binding: Binding, sample: Sample | None, values: Contributions, weight_unit: float = 1
) -> Iterator[Batch]:
    """Weights are given in ``weight_unit``, so that their squares neither overflow nor vanish."""
    weights = values.row_weights() / weight_unit
    for block, computed in values:
        # A model explains large blocks. The small ones of an array stay in the processor's cache.
        for part, small in Contributions.of_array(computed):
            rows = slice(block.start + part.start, block.start + part.stop)
            yield Batch(binding, sample, rows, weights[rows], contributions=small)


def batches_of_rows(
    binding: Binding,
    sample: Sample,
    weight_unit: float = 1,
    predict: Callable[[Sample], Predictions] | None = None,
) -> Iterator[Batch]:
    weights = np.ones(sample.n_rows) if sample.weights is None else sample.weights / weight_unit
    for rows in blocks(sample.n_rows, _BATCH_CELLS // len(binding.paths)):
        predictions = None if predict is None else predict(sample.take(rows))
        yield Batch(binding, sample, rows, weights[rows], predictions)
