"""How good the model is: overall, within groups of rows, and against other models."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ..._data import Grouping, Sample, take_rows
from ..._evaluation import HeldOut
from ..._scores import Estimate, Metric, Targets, Units, decisions_for, listed_metrics
from ..._support.numbers import UPPER
from ..._task import Predictions, Task, take_predictions
from ..contents import ALL
from ._intervals import Interval, interval_of, ratio_of_shares

PERFORMANCE_COLUMNS = ["breakdown", "label", "n_rows", "metric", "value", "ci_low", "ci_high"]
CHALLENGER_COLUMNS = [
    *("challenger", "metric", "champion_score", "challenger_score", "difference"),
    *("ci_low", "ci_high", "p_value", "flip_rate", "to_positive_rate", "to_negative_rate"),
]
_CALIBRATION_BINS = 10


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
    threshold: float | None

    def indicators(self) -> list[Metric]:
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
        every = np.arange(len(self.held_out.rows))
        records = list(self._records(ALL, ALL, every, per_fold=True))
        for grouping in groupings:
            for label, chosen in self._parts(grouping).items():
                records += self._records(grouping.name, label, chosen, per_fold=False)
        if favourable is not None:
            for grouping, reference in protected:
                records += self._impact_ratios(grouping, reference, favourable)
        return performance_frame(records)

    def calibration(self) -> pd.DataFrame:
        """Return the event rate beside the mean probability, by tenth of the predictions."""
        every = np.arange(len(self.held_out.rows))
        whole = self.rows(every)
        chances = decisions_for(*whole).levels
        assert chances is not None
        tenths = np.arange(1, _CALIBRATION_BINS) / _CALIBRATION_BINS
        edges = np.quantile(chances, tenths, weights=whole.targets.shares, method="inverted_cdf")
        bins = np.searchsorted(edges, chances)  # equal predictions stay together
        by_name = {each.name: each for each in self.indicators()}
        records = []
        for number, code in enumerate(np.unique(bins), start=1):
            chosen = every[bins == code]
            rows, units = self.rows(chosen), self._units(chosen)
            predicted = by_name["mean_prediction"].estimate(*rows).score
            observed = _interval(
                by_name["event_rate"], by_name["event_rate"].estimate(*rows), units
            )
            records.append((number, self._count(chosen), predicted, *observed))
        columns = ["decile", "n_rows", "mean_prediction", "event_rate", "ci_low", "ci_high"]
        return pd.DataFrame(records, columns=columns)

    def against(self, challengers: Mapping[str, Performance]) -> pd.DataFrame:
        """Compare with other models' predictions for the same rows, score by score."""
        every = np.arange(len(self.held_out.rows))
        units = self._units(every)
        records = []
        for name, other in challengers.items():
            shared = {each.name for each in other.indicators()}
            swaps = self._swaps(other, every)
            for metric in self.indicators():
                if metric.is_score and metric.name in shared:
                    ours = self.overall(metric, every)
                    theirs = other.overall(metric, every)
                    test = _paired_test(ours, theirs, units, self.held_out.variance_factor)
                    records.append((name, metric.name, ours.score, theirs.score, *test, *swaps))
        return pd.DataFrame(records, columns=CHALLENGER_COLUMNS)

    def _swaps(self, other: Performance, every: np.ndarray) -> tuple[float, float, float]:
        """Return the shares of decisions that change: all, to the positive class, and from it."""
        rows = self.rows(every)
        ours, theirs = decisions_for(*rows), decisions_for(*other.rows(every))
        shares = rows.targets.shares
        if ours.decisions is None or theirs.decisions is None:
            return np.nan, np.nan, np.nan
        if (ours.decisions.dtype == bool) != (theirs.decisions.dtype == bool):
            return np.nan, np.nan, np.nan  # the threshold applies to only one of them
        flip_rate = float(shares @ (ours.decisions != theirs.decisions))
        if self.task.positive is None:
            return flip_rate, np.nan, np.nan
        before = ours.is_decided_as(self.task.positive)
        after = theirs.is_decided_as(self.task.positive)
        assert before is not None and after is not None
        return flip_rate, float(shares @ (after & ~before)), float(shares @ (before & ~after))

    def _parts(self, grouping: Grouping) -> dict[object, np.ndarray]:
        """Return the positions of the predictions for each label that has any."""
        codes = grouping.codes[self.held_out.rows]
        order = np.argsort(codes, kind="stable")
        parts = np.split(order, np.cumsum(np.bincount(codes, minlength=len(grouping.labels)))[:-1])
        return {
            label: part for label, part in zip(grouping.labels, parts, strict=True) if len(part)
        }

    def _records(
        self, breakdown: str, label: object, chosen: np.ndarray, per_fold: bool
    ) -> Iterator[tuple]:
        rows, units, n_rows = self.rows(chosen), self._units(chosen), self._count(chosen)
        for metric in self.indicators():
            if per_fold:
                estimate = self.overall(metric, chosen, rows)
            else:
                estimate = _try(metric, rows)
            factor = self.held_out.variance_factor if metric.is_score else 1
            counted = units
            if metric.is_share and metric.terms and not np.isnan(estimate.score):
                _, is_among = metric.terms(*rows)
                counted = self._units(chosen[is_among])
            interval = _interval(metric, estimate, units, factor, counted)
            yield breakdown, label, n_rows, metric.name, *interval

    def overall(self, metric: Metric, every: np.ndarray, pooled: Rows | None = None) -> Estimate:
        """Return the mean over folds, as the drops do, unless the score is undefined in one."""
        folds = self.held_out.folds
        if metric.is_score and not metric.is_pooled and folds[-1] > 0:
            parts = [_try(metric, self.rows(every[folds == k])) for k in range(folds[-1] + 1)]
            influences = [part.influence for part in parts if part.influence is not None]
            if len(influences) == len(parts):
                mean = float(np.mean([part.score for part in parts]))
                return Estimate(mean, np.concatenate(influences) / len(parts))
        return _try(metric, pooled or self.rows(every))

    def _impact_ratios(
        self, grouping: Grouping, reference: int, favourable: int
    ) -> Iterator[tuple]:
        every = np.arange(len(self.held_out.rows))
        whole, units = self.rows(every), self._units(every)
        is_favoured = decisions_for(*whole).is_decided_as(favourable)
        codes = grouping.codes[self.held_out.rows]
        if is_favoured is None or not (codes == reference).any():
            return
        base = _share(is_favoured, whole.targets.shares * (codes == reference))
        for label, chosen in self._parts(grouping).items():
            own = _share(is_favoured, whole.targets.shares * (codes == codes[chosen[0]]))
            ratio = _ratio(own, base, units, self._units(chosen))
            yield grouping.name, label, self._count(chosen), "impact_ratio", *ratio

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

    def _count(self, chosen: np.ndarray) -> int:
        return len(np.unique(self.held_out.rows[chosen]))


def make_rows(
    task: Task,
    sample: Sample,
    predictions: Predictions,
    threshold: float | None,
    centre: float | None = None,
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
    # The figures of a single row would be that person's outcome and prediction.
    table.loc[table["n_rows"] == 1, ["value", "ci_low", "ci_high"]] = np.nan
    # One column holds "all" beside the labels of every attribute, which keep their own types.
    return table.astype({"label": object, "n_rows": int, "value": float})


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


def _paired_test(
    ours: Estimate, theirs: Estimate, units: Units, factor: int
) -> tuple[float, float, float, float]:
    """Return the difference, the ends of its interval, and a two-sided p-value."""
    difference = theirs.score - ours.score
    if ours.influence is None or theirs.influence is None:
        return difference, np.nan, np.nan, np.nan
    error = np.sqrt(units.variance_of(theirs.influence - ours.influence) * factor)
    if error == 0:
        return difference, difference, difference, float(difference == 0)
    student = stats.t(units.degrees_of_freedom())
    margin = student.ppf(UPPER) * error
    p_value = 2 * student.sf(abs(difference) / error)
    return difference, difference - margin, difference + margin, p_value


def _interval(
    metric: Metric,
    estimate: Estimate,
    units: Units,
    factor: int = 1,
    counted: Units | None = None,
) -> Interval:
    """``counted`` are the units that a share is of, such as the positive rows, if not all."""
    if estimate.influence is None or units.n_rows < 2 or np.isnan(estimate.score):
        return Interval(estimate.score)
    variance = units.variance_of(estimate.influence) * factor
    return interval_of(metric, estimate.score, variance, (counted or units).degrees_of_freedom())


def _ratio(top: Estimate, bottom: Estimate, units: Units, units_of_top: Units) -> Interval:
    """Both shares' influences are over all rows."""
    assert top.influence is not None and bottom.influence is not None
    variance = np.nan
    if top.score and bottom.score:
        variance = units.variance_of(top.influence / top.score - bottom.influence / bottom.score)
    return ratio_of_shares(top.score, bottom.score, variance, units_of_top.degrees_of_freedom())
