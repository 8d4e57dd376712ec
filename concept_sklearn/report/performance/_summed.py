"""The figures of `Performance` that are functions of means, over rows that lie in partitions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._data import Grouping
from ..._evaluation import Accumulator, Batch, Split, Sums
from ..._scores import Centre, Metric, decisions_for, favoured_share
from ..._support.numbers import ratio
from ..._task import Task
from ...metrics import sums_per_label
from ..contents import ALL
from ._intervals import Interval, interval_of, ratio_of_shares
from ._performance import Performance, Rows, make_rows, performance_frame, record_finder

_ROUNDING = 1e-14  # of the size of the terms that cancel in a variance


@dataclass(frozen=True)
class TermSums(Sums):
    """Per label. The first term is 1, and the others are measured from one row's."""

    n_rows: np.ndarray
    first: np.ndarray
    """(labels, terms), by weight."""
    products: np.ndarray
    """(labels, terms, terms), by squared weight."""
    fourth_powers: np.ndarray
    """(labels, terms), by the weight's fourth power."""


@dataclass(frozen=True)
class SummedPerformance:
    """Compute performance metrics from partition sums. It holds no rows, as workers get it."""

    task: Task
    threshold: float | None
    has_labels: bool
    centre: Centre
    metrics: Sequence[Metric]
    """The last is the share of favourable decisions, if ``has_favourable``."""
    has_favourable: bool
    origins: Sequence[np.ndarray]
    """Each metric's terms in some row."""

    @classmethod
    def from_sample(cls, sampled: Performance, favourable: int | None) -> SummedPerformance:
        rows = sampled.whole
        metrics = [each for each in sampled.metrics() if each.terms is not None]
        if favourable is not None and decisions_for(*rows).is_decided_as(favourable) is None:
            favourable = None
        if favourable is not None:
            metrics.append(favoured_share(favourable))
        return cls(
            task=sampled.task,
            threshold=sampled.threshold,
            has_labels=sampled.sample.y is not None,
            centre=rows.targets.centre,
            metrics=metrics,
            has_favourable=favourable is not None,
            origins=[_terms_of(each, rows)[0].copy() for each in metrics],
        )

    def accumulator(self, by: Grouping | None) -> Accumulator:
        return Accumulator("predictions", self._sums_of, by, reads_y=self.has_labels)

    def _sums_of(self, batch: Batch, split: Split) -> TermSums:
        assert batch.sample is not None and batch.predictions is not None
        sample = batch.sample if self.has_labels else batch.sample.without_labels()
        rows = make_rows(self.task, sample, batch.predictions, self.threshold, self.centre)
        pairs = zip(self.metrics, self.origins, strict=True)
        moved = [_terms_of(metric, rows) - origin for metric, origin in pairs]
        terms = np.column_stack([np.ones(sample.n_rows), *moved])
        weighted = terms * batch.weights[:, None]
        products = np.zeros((split.n_labels, terms.shape[1], terms.shape[1]))
        for label in np.unique(split.codes):
            own = weighted[split.codes == label]
            products[label] = own.T @ own
        return TermSums(
            np.bincount(split.codes, minlength=split.n_labels),
            sums_per_label(terms, batch.weights, split),
            products,
            sums_per_label(terms, batch.weights**4, split),
        )

    def table(
        self,
        sampled: pd.DataFrame,
        whole: TermSums,
        attributes: Sequence[tuple[Grouping, TermSums]],
        references: dict[str, int],
    ) -> pd.DataFrame:
        """Return the sample's table with every figure that adds up taken from all rows.

        ``references`` has the position of the reference group of each protected attribute.
        """
        of_sample = record_finder(sampled)
        names = sampled["metric"][sampled["breakdown"] == ALL]
        positions = {each.name: position for position, each in enumerate(self.metrics)}
        records = []
        for grouping, sums in [(Grouping.of_one_label(ALL, ALL), whole), *attributes]:
            for code in np.flatnonzero(sums.n_rows).tolist():
                where = grouping.name, grouping.labels[code]
                for name in names:
                    if name in positions:
                        interval = self._interval(positions[name], sums, code)
                        records.append((*where, sums.n_rows[code], name, *interval))
                    else:
                        records.append(of_sample(*where, name))
        for grouping, sums in attributes:
            if self.has_favourable and grouping.name in references:
                records += self._impact_ratios(grouping, sums, references[grouping.name])
        return performance_frame(records)

    def _first_term(self, position: int) -> int:
        return 1 + sum(map(len, self.origins[:position]))

    def _freedom(self, position: int, sums: TermSums, label: int) -> float:
        """As `Units.degrees_of_freedom`, for a share over the rows in its denominator."""
        term, origin = 0, 0
        if self.metrics[position].is_share:
            term, origin = self._first_term(position) + 1, self.origins[position][1]
        squares, fourths = (
            each[term] + origin * each[0]
            for each in (sums.products[label, 0], sums.fourth_powers[label])
        )
        return float(np.fmax(1, ratio(squares**2, fourths) - 1))

    def _estimate(self, position: int, sums: TermSums, label: int) -> tuple[float, float]:
        """Return a metric's value, and the sum of its rows' squared influences."""
        start = self._first_term(position)
        origin, combine = self.origins[position], self.metrics[position].combine
        own = np.r_[0, start : start + len(origin)]
        weight = sums.first[label, 0]
        offsets = sums.first[label, own[1:]] / weight
        try:
            value, gradient = combine(_without_rounding(origin + offsets, origin))
        except ValueError:
            return np.nan, np.nan
        direction = np.r_[-gradient @ offsets, gradient] / weight
        parts = np.outer(direction, direction) * sums.products[label][np.ix_(own, own)]
        return value, float(_without_rounding(parts.sum(), np.abs(parts).sum()))

    def _interval(self, position: int, sums: TermSums, label: int) -> Interval:
        metric, n_rows = self.metrics[position], sums.n_rows[label]
        value, variance = self._estimate(position, sums, label)
        if n_rows < 2 or np.isnan(value):
            return Interval(value)
        # As in `Units`, but with the rows' mean share of the weight for each row's own.
        mean_share = sums.products[label, 0, 0] / sums.first[label, 0] ** 2
        variance *= float(ratio(1 - 1 / n_rows, 1 - mean_share))
        if not metric.is_share:
            variance *= n_rows / (n_rows - 1)
        return interval_of(metric, value, variance, self._freedom(position, sums, label))

    def _impact_ratios(self, grouping: Grouping, sums: TermSums, reference: int) -> Iterator[tuple]:
        position = len(self.metrics) - 1
        bottom, of_bottom = self._estimate(position, sums, reference)
        for code in np.flatnonzero(sums.n_rows).tolist():
            top, of_top = self._estimate(position, sums, code)
            variance = 0.0
            if code != reference:
                variance = float(ratio(of_top, top**2) + ratio(of_bottom, bottom**2))
            interval = ratio_of_shares(top, bottom, variance, self._freedom(position, sums, code))
            yield grouping.name, grouping.labels[code], sums.n_rows[code], "impact_ratio", *interval


def _terms_of(metric: Metric, rows: Rows) -> np.ndarray:
    assert metric.terms is not None
    return np.column_stack(metric.terms(*rows)).astype(float)


def _without_rounding(values: np.ndarray, size: np.ndarray) -> np.ndarray:
    """What is left of cancelling terms of this size is zero, as for a class without rows."""
    return np.where(np.abs(values) <= _ROUNDING * np.abs(size), 0, values)
