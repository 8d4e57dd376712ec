"""How good the model is: overall and within groups of rows, for rows in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._data import Grouping, Sample, take_rows
from ..._evaluation import HeldOut
from ..._scores import (
    Centre,
    Estimate,
    Metric,
    Targets,
    Units,
    decisions_for,
    listed_metrics,
    recall_of,
)
from ..._task import Predictions, Task, take_predictions
from .._provenance import plain_label
from ..contents import ALL, TRUE_CLASS
from ._intervals import Interval, interval_of, paired_test, ratio_of_shares

PERFORMANCE_COLUMNS = ["breakdown", "label", "n_rows", "metric", "value", "ci_low", "ci_high"]
_N_DECILES = 10
_MEAN_OF_LABELLED = "mean_prediction_labelled"


class Rows(NamedTuple):
    targets: Targets
    predictions: Predictions


@dataclass(frozen=True)
class Performance:
    """One model's held-out predictions. ``chosen`` always stands for positions among those."""

    task: Task
    sample: Sample
    """Its y is None if there are no labels, or none that can be scored."""
    held_out: HeldOut
    """With y, of only the rows whose label is known."""
    threshold: float | None

    @cached_property
    def every(self) -> np.ndarray:
        return np.arange(len(self.held_out.rows))

    @cached_property
    def whole(self) -> Rows:
        return self.rows(self.every)

    @cached_property
    def _all_units(self) -> Units:
        return self._units(self.every)

    @cached_property
    def _folds(self) -> list[Rows]:
        folds = self.held_out.folds
        return [self.rows(self.every[folds == k]) for k in range(folds[-1] + 1)]

    def metrics(self) -> list[Metric]:
        methods, has_threshold = self.held_out.predictions.methods, self.threshold is not None
        usual = listed_metrics(self.task, methods, has_threshold)
        return [each for each in usual if self.sample.y is not None or not each.needs_labels]

    def table(
        self,
        groupings: Sequence[Grouping],
        protected: Sequence[tuple[Grouping, int]],
        favourable: int | None,
    ) -> pd.DataFrame:
        """``protected`` pairs each such attribute with the position of its reference group."""
        metrics = self.metrics()
        records = list(self._records(ALL, ALL, self.every, metrics))
        for grouping in groupings:
            for label, chosen in self._parts(grouping).items():
                records += self._records(grouping.name, label, chosen, metrics)
        if favourable is not None:
            for grouping, reference in protected:
                records += self._impact_ratios(grouping, reference, favourable)
        return performance_frame(records)

    def recalls(self) -> Iterator[tuple]:
        """Yield a record for each class of a multiclass model that has rows here."""
        has_decisions = "predict" in self.held_out.predictions.methods
        if self.task.kind != "multiclass" or self.sample.y is None or not has_decisions:
            return
        assert self.task.classes is not None
        for position, label in enumerate(self.task.classes.tolist()):
            chosen = np.flatnonzero(self.whole.targets.y == position)
            if len(chosen):
                yield from self._records(
                    TRUE_CLASS, plain_label(label), chosen, [recall_of(position)]
                )

    def _parts(self, grouping: Grouping) -> dict[object, np.ndarray]:
        """Return the positions of the predictions for each label that has any."""
        codes = grouping.codes[self.held_out.rows]
        order = np.argsort(codes, kind="stable")
        parts = np.split(order, np.cumsum(np.bincount(codes, minlength=len(grouping.labels)))[:-1])
        return {
            label: part for label, part in zip(grouping.labels, parts, strict=True) if len(part)
        }

    def _records(
        self, breakdown: str, label: object, chosen: np.ndarray, metrics: Sequence[Metric]
    ) -> Iterator[tuple]:
        n_rows = self.count(chosen)
        for metric, interval in zip(metrics, self.intervals(metrics, chosen), strict=True):
            yield breakdown, label, n_rows, metric.name, *interval

    def intervals(self, metrics: Sequence[Metric], chosen: np.ndarray) -> Iterator[Interval]:
        """Yield each metric's value on these predictions. That on `every` one is `_overall`."""
        is_whole = chosen is self.every
        rows = self.whole if is_whole else self.rows(chosen)
        units = self._all_units if is_whole else self._units(chosen)
        for metric in metrics:
            estimate = self._overall(metric) if is_whole else _try(metric, rows)
            if estimate.influence is None or units.n_rows < 2 or np.isnan(estimate.score):
                yield Interval(estimate.score)
                continue
            variance = units.variance_of(estimate.influence)
            if metric.is_score or metric.is_pooled:
                variance *= self.held_out.variance_factor
            counted = units
            if metric.is_share and metric.terms:  # its denominator, such as the positive rows
                _, is_among = metric.terms(*rows)
                counted = self._units(chosen[is_among])
            yield interval_of(metric, estimate.score, variance, counted.degrees_of_freedom())

    def compare(self, other: Performance, metric: Metric) -> tuple[float, ...]:
        """Return this model's score and another's on the same rows, then their `paired_test`."""
        ours, theirs = self._overall(metric), other._overall(metric)
        test = paired_test(ours, theirs, self._all_units, self.held_out.variance_factor)
        return ours.score, theirs.score, *test

    def _overall(self, metric: Metric) -> Estimate:
        """Return the mean over folds, as the drops do, unless the score is undefined in one."""
        if metric.is_score and not metric.is_pooled and self.held_out.folds[-1] > 0:
            parts = [_try(metric, rows) for rows in self._folds]
            influences = [part.influence for part in parts if part.influence is not None]
            if len(influences) == len(parts):
                mean = float(np.mean([part.score for part in parts]))
                return Estimate(mean, np.concatenate(influences) / len(parts))
        return _try(metric, self.whole)

    def _impact_ratios(
        self, grouping: Grouping, reference: int, favourable: int
    ) -> Iterator[tuple]:
        whole, units = self.whole, self._all_units
        is_favoured = decisions_for(*whole).is_decided_as(favourable)
        codes = grouping.codes[self.held_out.rows]
        if is_favoured is None or not (codes == reference).any():
            return
        base = _share(is_favoured, whole.targets.shares * (codes == reference))
        for label, chosen in self._parts(grouping).items():
            own = _share(is_favoured, whole.targets.shares * (codes == codes[chosen[0]]))
            ratio = _ratio(own, base, units, self._units(chosen))
            yield grouping.name, label, self.count(chosen), "impact_ratio", *ratio

    def rows(self, chosen: np.ndarray) -> Rows:
        sample, positions = self.sample, self.held_out.rows[chosen]
        own = Sample(
            np.empty((len(positions), 0)),  # X is not read
            y=take_rows(sample.y, positions),
            weights=take_rows(sample.weights, positions),
            groups=take_rows(sample.groups, positions),
            offset=take_rows(sample.offset, positions),
        )
        predictions = take_predictions(self.held_out.predictions, chosen)
        return make_rows(self.task, own, predictions, self.threshold)

    def _units(self, chosen: np.ndarray) -> Units:
        return Units.of(self.sample, self.held_out.rows[chosen])

    def count(self, chosen: np.ndarray) -> int:
        return len(np.unique(self.held_out.rows[chosen]))


def make_rows(
    task: Task,
    sample: Sample,
    predictions: Predictions,
    threshold: float | None,
    centre: Centre | None = None,
) -> Rows:
    if sample.y is None:  # no metric that reads them is asked for
        labels = np.resize(0 if task.classes is None else task.classes, sample.n_rows)
        sample = replace(sample, y=labels)
    targets = Targets.from_sample(
        task, sample, threshold=threshold, centre=centre, wants_influence=True
    )
    return Rows(targets, predictions)


def deciles(values: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """Return the positions in each tenth of the weight, by rising value. Ties stay together."""
    levels = np.arange(1, _N_DECILES) / _N_DECILES
    edges = np.quantile(values, levels, weights=weights, method="inverted_cdf")
    bins = np.searchsorted(edges, values)
    return [np.flatnonzero(bins == code) for code in np.unique(bins)]


def performance_frame(records: Sequence[tuple]) -> pd.DataFrame:
    table = pd.DataFrame(records, columns=PERFORMANCE_COLUMNS)
    # One column holds "all" beside the labels of every attribute, which keep their own types.
    table["label"] = table["label"].astype(object)
    n_rows = table["n_rows"].to_numpy(int)
    table["n_rows"] = n_rows
    for name in ("value", "ci_low", "ci_high"):
        # The figures of a single row would be that person's outcome and prediction.
        table[name] = np.where(n_rows == 1, np.nan, table[name].to_numpy(float))
    return table


def record_finder(*tables: pd.DataFrame) -> Callable[[str, object, str], tuple]:
    """Look records up by breakdown, label and metric: in the last table that has one, or empty."""
    records = {
        (row.breakdown, row.label, row.metric): tuple(row)
        for table in tables
        for row in table.itertuples(index=False)
    }

    def find(breakdown: str, label: object, metric: str) -> tuple:
        empty = breakdown, label, 0, metric, *Interval(np.nan)
        return records.get((breakdown, label, metric), empty)

    return find


def join_tables(
    labelled: pd.DataFrame, whole: pd.DataFrame, groupings: Sequence[Grouping]
) -> pd.DataFrame:
    """Take what needs no label from the table of all rows, and the rest from the labelled ones'."""
    means = labelled[labelled["metric"] == "mean_prediction"].assign(metric=_MEAN_OF_LABELLED)
    record_of = record_finder(labelled, means, whole)
    names = labelled["metric"][labelled["breakdown"] == ALL].tolist()
    if "mean_prediction" in names:
        names.insert(names.index("mean_prediction"), _MEAN_OF_LABELLED)
    records = [
        record_of(grouping.name, label, name)
        for grouping in [Grouping.of_one_label(ALL, ALL), *groupings]
        for label, name in product(grouping.labels, names)
    ]
    ratios = whole[whole["metric"] == "impact_ratio"]
    return performance_frame([*records, *ratios.itertuples(index=False, name=None)])


def _try(metric: Metric, rows: Rows) -> Estimate:
    try:
        return metric.estimate(*rows)
    except ValueError:  # such as an AUC where the rows have one class
        return Estimate(np.nan)


def _share(is_counted: np.ndarray, weights: np.ndarray) -> Estimate:
    """Return a weighted share of rows. Rows of zero weight are outside its denominator."""
    weights = weights / weights.sum()
    share = min(1.0, float(weights @ is_counted))  # the weights may round to over one
    return Estimate(share, weights * (is_counted - share))


def _ratio(top: Estimate, bottom: Estimate, units: Units, units_of_top: Units) -> Interval:
    """Both shares' influences are over all rows."""
    assert top.influence is not None and bottom.influence is not None
    variance = np.nan
    if top.score and bottom.score:
        variance = units.variance_of(top.influence / top.score - bottom.influence / bottom.score)
    return ratio_of_shares(top.score, bottom.score, variance, units_of_top.degrees_of_freedom())
