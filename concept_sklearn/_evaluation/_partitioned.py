"""Rows that do not fit in memory. Only a sample of them, and sums, come to the caller.

The partitions are read three times: to count rows and labels, to fetch the sample, and to explain.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._data import (
    ROWS_CHANGED,
    Binding,
    Census,
    Columns,
    Grouping,
    Partition,
    Partitions,
    Sample,
    Schema,
    attribute_columns,
    column_labels,
    grouping_of_census,
    name_of_target,
    select_columns,
    with_named_columns,
)
from .._libraries import Predictor
from .._model import check_has_log_link
from .._support.cluster import off_the_cluster
from .._support.numbers import sample_rows
from .._support.parallel import SERIAL, Workers
from .._task import Task
from ..attribution import Attributor, Contributions
from ._batches import Accumulator, Reads, Totals, add_up, batches_of_rows, batches_of_values, merged
from ._evaluation import Evaluation
from ._held_out import intact_predictions
from ._population import DRAW_SEED, EDGE_ROWS, Among, Population
from ._rows import Beside, read_sample
from ._state import FittedState

# At 50,000 rows an AUC is known to about 0.005. A wide table gets fewer, to stay near 130 MB.
_MOST_SAMPLED, _FEWEST_SAMPLED, _SAMPLE_CELLS = 50_000, 5_000, 2**24

Key = tuple[str, str]
"""An attribute's argument and name."""


class PartitionedPopulation(Population):
    """``evaluation`` holds one seeded uniform sample, whatever the partitioning."""

    def __init__(
        self,
        state: FittedState,
        workers: Workers,
        X: Any,
        beside: Beside,
        attributes: Mapping[str, Any],
    ) -> None:
        state.check_model_is_unchanged()
        if state.task.kind == "ranking" and "y" in beside:
            raise ValueError(
                "A ranker is scored query by query, and a sample of rows would break those up. "
                "Leave y out, or compute the rows of some whole queries and pass those."
            )
        if state.design.group_column is not None:
            beside = {"groups": state.design.group_column, **beside}
        own = column_labels(select_columns(X, state.schema.labels)) or []
        columns: dict[Hashable, Any] = dict(with_named_columns(beside, Columns(X), own).items())
        self._keys: list[Key] = []
        for what, given in attributes.items():
            for name, values in attribute_columns(given, what, Columns(X)).items():
                self._keys.append((what, name))
                columns[what, name] = values
        self._partitions = Partitions(X, columns)
        self._reader = _Reader(state.schema, state.task, state.unread_columns())

        every = dict.fromkeys(range(len(self._partitions)), self._keys)
        surveys = self._partitions.map(self._reader.survey, every)
        self._lengths = np.array([each.n_rows for each in surveys])
        n_rows = int(self._lengths.sum())
        if not n_rows:
            raise ValueError("X has no rows, or none with weight. Pass at least one.")
        self._counted = {key: [each.censuses[key] for each in surveys] for key in self._keys}
        self._censuses = {key: Census.joined(key[1], self._counted[key]) for key in self._keys}

        size = np.clip(_SAMPLE_CELLS // state.schema.n_columns, _FEWEST_SAMPLED, _MOST_SAMPLED)
        self._sampled = sample_rows(n_rows, int(size), state.settings.seed)
        # Nearly every report draws rows for its bins, and fetching them now saves a reading.
        self._fetched = np.union1d(self._sampled, sample_rows(n_rows, EDGE_ROWS, DRAW_SEED))
        self._at_hand = self._fetch(self._fetched, self._lengths, among=None)
        self._sample = self._at_hand.take(np.searchsorted(self._fetched, self._sampled))

        target_name = name_of_target(beside.get("y"), state.settings.output)
        sample = self._reader.sample_of(self._sample)
        if "exposure" in beside:
            check_has_log_link(state.view(sample.X))
        if state.task.kind == "anomaly" and sample.y is not None and sample.y.any():
            # Which label marks an anomaly shows only beside the other, which a partition may lack.
            labels = np.ravel(self._sample.beside["y"])[sample.labelled_rows()]
            label = labels[sample.labelled().targets.argmax()]
            self._reader = replace(self._reader, task=replace(state.task, anomalous_label=label))
        evaluation = Evaluation(
            state,
            sample,
            workers,
            target_name=target_name,
            has_all_rows=False,
            table=self._sample.X,
        )
        super().__init__(evaluation, {})
        self.n_rows = n_rows
        self.n_unlabelled = sum(each.n_unlabelled for each in surveys)
        self.why_sampled = "the rows lying in partitions"
        if sample.groups is not None:
            self.why_sampled = "groups, which may span partitions"

    def groupings(self, what: str, *, bands: bool = True) -> list[Grouping]:
        return [
            grouping_of_census(key, self._censuses[key], bands)
            for key in self._keys
            if key[0] == what
        ]

    def in_sample(self, grouping: Grouping) -> Grouping:
        return _on_rows_of(self._sample, grouping)

    def covers(self, reads: Reads) -> bool:
        evaluation = self.evaluation
        if reads == "rows":
            return True
        if evaluation.sample.groups is not None:  # their variances need each group's rows together
            return False
        if reads == "predictions":
            return True
        budget = evaluation.attributor().routes[0].row_limit()
        return budget is None or budget >= self.n_rows

    def add_up(self, accumulators: Mapping[Hashable, Accumulator]) -> Totals:
        covered = {key: each for key, each in accumulators.items() if self.covers(each.reads)}
        totals = super().add_up({k: each for k, each in accumulators.items() if k not in covered})
        if not covered:
            return totals
        evaluation, state = self.evaluation, self.evaluation.state
        explains = any("contributions" in each.reads for each in covered.values())
        job = _Job(
            reader=self._reader,
            binding=state.binding,
            model=state.model,
            attributor=evaluation.attributor() if explains else None,
            offset_replaces_start=state.design.offset_replaces_start,
            weight_unit=self.weight_unit,
            accumulators=covered,
        )
        lengths = {number: int(n) for number, n in enumerate(self._lengths) if n}
        found = self._partitions.reduce(job.sums_of, lengths, merged)
        evaluation.attribution_routes.update(found.pop(_Routes).names)
        return totals | found

    def draw_rows(self, most: int, among: Among | None) -> Sample:
        if len(self._sampled) == self.n_rows:
            return super().draw_rows(most, among)
        key = None if among is None else (among.grouping.name, among.position)
        return self.evaluation.cached((Among, most, key), partial(self._draw_rows, most, among))

    def _draw_rows(self, most: int, among: Among | None) -> Sample:
        counts = self._lengths
        if among is not None:
            assert among.grouping.source is not None
            parts = self._counted[among.grouping.source.key]
            counts = np.array([_count_among(among, part) for part in parts])
        chosen = sample_rows(int(counts.sum()), most, DRAW_SEED)
        if among is None and np.isin(chosen, self._fetched).all():
            rows = self._at_hand.take(np.searchsorted(self._fetched, chosen))
        else:
            rows = self._fetch(chosen, counts, among)
        return self._reader.sample_of(rows)

    def draw_contributions(self, most: int, among: Among | None, reads: Reads) -> Contributions:
        if not self.covers(reads) or len(self._sampled) == self.n_rows:
            return super().draw_contributions(most, among, reads)
        rows, evaluation = self.draw_rows(most, among), self.evaluation
        return Contributions.of_model(
            evaluation.attributor(), rows.X, evaluation.workers, weights=rows.weights
        ).kept()

    def _fetch(self, chosen: np.ndarray, counts: np.ndarray, among: Among | None) -> Partition:
        """``chosen`` counts through the eligible rows, of which each partition has ``counts``."""
        starts = np.cumsum(counts) - counts
        parts = np.split(chosen, np.searchsorted(chosen, starts[1:]))
        wanted = {
            number: (rows - starts[number], int(counts[number]))
            for number, rows in enumerate(parts)
            if len(rows)
        }
        return Partition.joined(self._partitions.map(partial(_take, among), wanted))


def _on_rows_of(partition: Partition, grouping: Grouping) -> Grouping:
    if grouping.cells is not None:
        parts = [_on_rows_of(partition, part) for part in grouping.cells.parts]
        return replace(grouping, codes=grouping.cells.codes(parts))
    assert grouping.source is not None
    key, census = grouping.source
    return grouping.on(census.entries_of(partition.beside[key]))


def _count_among(among: Among, part: Census) -> int:
    assert among.grouping.source is not None
    values, counts = part.in_use()
    codes = among.grouping.codes[among.grouping.source.census.entries_of(values)]
    return int(counts[codes == among.position].sum())


def _take(among: Among | None, partition: Partition, wanted: tuple[np.ndarray, int]) -> Partition:
    chosen, n_eligible = wanted
    rows = np.arange(len(partition.X))
    if among is not None:
        rows = rows[_on_rows_of(partition, among.grouping).codes == among.position]
    if len(rows) != n_eligible:
        raise ValueError(ROWS_CHANGED)
    return partition.take(rows[chosen])


class _Survey(NamedTuple):
    n_rows: int
    n_unlabelled: int
    censuses: dict[Key, Census]


@dataclass(frozen=True)
class _Reader:
    schema: Schema
    task: Task
    unread: list[int]

    def sample_of(self, partition: Partition) -> Sample:
        own = select_columns(partition.X, self.schema.labels)
        X = self.schema.conform(own, "ConceptExplainer", lambda: self.unread)
        # The other keys are those of attributes.
        beside = {key: values for key, values in partition.beside.items() if isinstance(key, str)}
        return read_sample(self.task, X, **beside, allows_late_labels=True)

    def survey(self, partition: Partition, keys: list[Key]) -> _Survey:
        """Count the rows and the attributes' values. Bad rows come to light before long work."""
        n_unlabelled = 0
        if len(partition.X):
            sample = self.sample_of(partition)
            n_unlabelled = sample.n_unlabelled
            if sample.y is not None:
                self.task.check_values_of(sample.y)
        censuses = {key: Census.of(key[1], partition.beside[key]) for key in keys}
        return _Survey(len(partition.X), n_unlabelled, censuses)


@dataclass(frozen=True)
class _Routes:
    """The attribution routes that were used. They are merged along with the sums."""

    names: frozenset[str]

    def __add__(self, other: _Routes) -> _Routes:
        return _Routes(self.names | other.names)


@dataclass(frozen=True, kw_only=True)
class _Job:
    """What a worker needs for one partition. It holds none of the rows that were given to fit."""

    reader: _Reader
    binding: Binding
    model: Predictor
    attributor: Attributor | None
    offset_replaces_start: bool
    weight_unit: float
    accumulators: Mapping[Hashable, Accumulator]

    def sums_of(self, partition: Partition, n_rows: int) -> Totals:
        if len(partition.X) != n_rows:
            raise ValueError(ROWS_CHANGED)
        sample = self.reader.sample_of(partition)
        of_rows, of_values = {}, {}
        for key, accumulator in self.accumulators.items():
            if accumulator.by is not None:
                accumulator = replace(accumulator, by=_on_rows_of(partition, accumulator.by))
            if "contributions" in accumulator.reads:
                of_values[key] = accumulator
            else:
                of_rows[key] = accumulator
        predict = None
        if any(each.reads == "predictions" for each in of_rows.values()):
            model, task = self.model, self.reader.task
            predict = partial(
                intact_predictions, model, task, replaces_start=self.offset_replaces_start
            )
        routes: set[str] = set()
        with off_the_cluster():
            batches = batches_of_rows(self.binding, sample, self.weight_unit, predict)
            totals = add_up(of_rows, batches)
            if self.attributor is not None:
                values = Contributions.of_model(
                    self.attributor, sample.X, SERIAL, routes, sample.weights
                )
                batches = batches_of_values(self.binding, sample, values, self.weight_unit)
                totals |= add_up(of_values, batches)
        return totals | {_Routes: _Routes(frozenset(routes))}
