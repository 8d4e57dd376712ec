"""How good the model is: overall and within groups of rows, for rows in memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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
from ._intervals import Interval, interval_of, ratio_of_shares

PERFORMANCE_COLUMNS = ["breakdown", "label", "n_rows", "metric", "value", "ci_low", "ci_high"]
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
        records = list(self._records(ALL, ALL, self.every))
        for grouping in groupings:
            for label, chosen in self._parts(grouping).items():
                records += self._records(grouping.name, label, chosen)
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
                metric, units = recall_of(position), self.units(chosen)
                interval = self.interval(metric, _try(metric, self.rows(chosen)), units, units)
                yield TRUE_CLASS, plain_label(label), self.count(chosen), metric.name, *interval

    def _parts(self, grouping: Grouping) -> dict[object, np.ndarray]:
        """Return the positions of the predictions for each label that has any."""
        codes = grouping.codes[self.held_out.rows]
        order = np.argsort(codes, kind="stable")
        parts = np.split(order, np.cumsum(np.bincount(codes, minlength=len(grouping.labels)))[:-1])
        return {
            label: part for label, part in zip(grouping.labels, parts, strict=True) if len(part)
        }

    def _records(self, breakdown: str, label: object, chosen: np.ndarray) -> Iterator[tuple]:
        rows = self.whole if breakdown == ALL else self.rows(chosen)
        units = self.units(chosen)
        n_rows = self.count(chosen)
        for metric in self.metrics():
            estimate = self.overall(metric) if breakdown == ALL else _try(metric, rows)
            counted = units
            if metric.is_share and metric.terms and not np.isnan(estimate.score):
                _, is_among = metric.terms(*rows)
                counted = self.units(chosen[is_among])
            interval = self.interval(metric, estimate, units, counted)
            yield breakdown, label, n_rows, metric.name, *interval

    def interval(
        self, metric: Metric, estimate: Estimate, units: Units, counted: Units
    ) -> Interval:
        """``counted`` are the units in a share's denominator, such as the positive rows."""
        if estimate.influence is None or units.n_rows < 2 or np.isnan(estimate.score):
            return Interval(estimate.score)
        variance = units.variance_of(estimate.influence)
        if metric.is_score or metric.is_pooled:
            variance *= self.held_out.variance_factor
        return interval_of(metric, estimate.score, variance, counted.degrees_of_freedom())

    def overall(self, metric: Metric) -> Estimate:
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
        whole, units = self.whole, self.units(self.every)
        is_favoured = decisions_for(*whole).is_decided_as(favourable)
        codes = grouping.codes[self.held_out.rows]
        if is_favoured is None or not (codes == reference).any():
            return
        base = _share(is_favoured, whole.targets.shares * (codes == reference))
        for label, chosen in self._parts(grouping).items():
            own = _share(is_favoured, whole.targets.shares * (codes == codes[chosen[0]]))
            ratio = _ratio(own, base, units, self.units(chosen))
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

    def units(self, chosen: np.ndarray) -> Units:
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


def join_tables(
    labelled: pd.DataFrame, whole: pd.DataFrame, groupings: Sequence[Grouping]
) -> pd.DataFrame:
    """Take what needs no label from the table of all rows, and the rest from the labelled ones'."""
    figures = {
        (row.breakdown, row.label, row.metric): row
        for table in (labelled, whole)
        for row in table.itertuples(index=False)
    }
    names = labelled["metric"][labelled["breakdown"] == ALL].tolist()
    if "mean_prediction" in names:
        names.insert(names.index("mean_prediction"), _MEAN_OF_LABELLED)
    for row in labelled[labelled["metric"] == "mean_prediction"].itertuples(index=False):
        figures[row.breakdown, row.label, _MEAN_OF_LABELLED] = row._replace(
            metric=_MEAN_OF_LABELLED
        )
    records = []
    for grouping in [Grouping.of_one_label(ALL, ALL), *groupings]:
        for label, name in product(grouping.labels, names):
            unscored = grouping.name, label, 0, name, *Interval(np.nan)
            records.append(tuple(figures.get((grouping.name, label, name), unscored)))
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
