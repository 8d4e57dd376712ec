"""The headline score of each period, against the baseline's."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import stats

from ..._scores import Metric, metric_named
from ..._support.errors import Skipped
from ..._support.numbers import UPPER, holm
from ...metrics import SMALL_GROUP, Groups
from ..contents import ALL, Contents
from ..drift import (
    BASELINE,
    NEW_ROWS,
    Measured,
    Review,
    Yardstick,
    periods_to_compare,
    store_spreads,
)
from ..performance import shared_performance
from ..rules import has_few_events
from ..spec import Computed, Output, Request
from ._drift import REVIEW_AGAIN, unfit_baseline

SCORE_DRIFT_COLUMNS = [
    *("attribute", "period", "baseline", "n_rows", "is_small", "metric"),
    *("value", "ci_low", "ci_high", "change", "p_adjusted"),
]


def _scores(performance: pd.DataFrame, breakdown: str, metric: str) -> pd.DataFrame:
    """Return one metric's rows of a breakdown, by their label."""
    rows = performance[performance["breakdown"] == breakdown].set_index("label")
    scores = rows[rows["metric"] == metric]
    rate = rows["value"][rows["metric"] == "event_rate"].reindex(scores.index)
    is_small = (scores["n_rows"] < SMALL_GROUP) | has_few_events(scores["n_rows"], rate)
    return scores.assign(is_small=is_small)


def _reviewed(request: Request, metric: Metric) -> pd.DataFrame | Skipped:
    assert request.baseline is not None
    if unfit := unfit_baseline(request.baseline):
        return unfit
    has_offset = request.evaluation.sample.offset is not None
    if request.baseline.meta["has_offset"] not in (has_offset, None):  # None is not known
        return Skipped(
            "only one of these rows and the baseline has an exposure or offset, so their scores "
            "cannot be compared. Give it to both."
        )
    if (performance := request.baseline.details.get("performance")) is not None:
        scores = _scores(performance, ALL, metric.name)
        if scores["value"].notna().any():
            return scores.set_axis([BASELINE])
    return Skipped(f"the baseline report holds no {metric.label}. {REVIEW_AGAIN}")


def _measured(scores: pd.DataFrame, metric: Metric) -> Measured:
    """Read the variance off the interval, which is all that a saved review has. More is better."""
    value, low, high = scores[["value", "ci_low", "ci_high"]].to_numpy(float).T
    margin = np.maximum(value - low, high - value)  # the other end may be cut at a bound
    is_perfect = np.isnan(margin) & np.isin(value, metric.bounds)  # which has no interval
    variance = np.where(is_perfect, 0, margin / stats.norm.ppf(UPPER)) ** 2
    return Measured(metric.sign * value[:, None], variance[:, None])


def _as_groups(scores: pd.DataFrame) -> Groups:
    """A period with too few of an outcome counts as having no rows."""
    return Groups(
        "period", list(scores.index), np.where(scores["is_small"], 0, scores["n_rows"]), None
    )


def _review(baseline: Contents, metric: Metric) -> Review:
    """The scores of a review's periods are in its ``performance``, so nothing more is stored."""
    if baseline.meta["periods"] is None:
        return Review(baseline, {})
    breakdown = baseline.meta["performance"].get("periods") or baseline.meta["periods"]["name"]
    scores = _scores(baseline.details["performance"], breakdown, metric.name)
    return Review(baseline, store_spreads({"score": _measured(scores, metric)}, _as_groups(scores)))


def _compute(request: Request) -> Computed | Skipped:
    performance = shared_performance(request)
    about = performance.meta["performance"]
    if performance.frame is None or about["metric"] is None:
        return Skipped(about["skipped"] or "it needs labels. Pass y with X.")
    metric, periods = metric_named(about["metric"]), request.breakdowns.periods
    if periods is None:
        scores = _scores(performance.frame, ALL, metric.name).set_axis([NEW_ROWS])
    else:
        breakdown = about["periods"] or periods.name  # None if they are also a segment
        scores = _scores(performance.frame, breakdown, metric.name)

    notes = []
    review = None
    if request.baseline is None:
        assert periods is not None
        baseline = periods.labels[request.breakdowns.baseline]
        if baseline not in scores.index:
            return Skipped("no row of the baseline period was scored. Choose another baseline.")
    else:
        reviewed = _reviewed(request, metric)
        if isinstance(reviewed, Skipped):
            return reviewed
        baseline = BASELINE
        review = _review(request.baseline, metric)
        scores = pd.concat([reviewed, scores])
        if request.baseline.meta["weighted"] != (request.evaluation.sample.weights is not None):
            notes.append(
                "Only one of these rows and the baseline is weighted, which alone may change the "
                "score, the gains and the slopes. Give sample_weight to both reports."
            )

    is_baseline = scores.index == baseline
    before = scores[is_baseline]
    yardstick = Yardstick.of(_as_groups(scores), int(is_baseline.argmax()), review)
    p_value = yardstick.p_value_of_fall("score", _measured(scores, metric))[:, 0]
    p_value[is_baseline | scores["is_small"] | before["is_small"].item()] = np.nan
    table = scores.rename_axis("period").reset_index().astype({"period": object})
    table["attribute"] = periods_to_compare(request).name
    table["baseline"] = pd.Series([baseline] * len(table), dtype=object)
    table["change"] = table["value"] - before["value"].item()
    table["p_adjusted"] = holm(p_value)
    return Computed(table[SCORE_DRIFT_COLUMNS], notes=notes)


SCORE_DRIFT = Output(
    name="score_drift",
    about="How the score changed from the baseline.",
    method="""
    The test reads its variances off the two intervals, and allows for [how much periods
    differ](#how-much-periods-differ). A period has no test with under 30 rows, or under 10 of
    either of two outcomes.
    """,
    is_table=False,
    needs=["periods"],  # and not "labels", which would cost every report its folds
    comes_with=lambda other: True,
    reads_sample=False,
    compute=_compute,
    columns={
        "value": "The headline score in this period.",
        "ci_low": "The lower end of the 95% interval.",
        "ci_high": "The upper end of the 95% interval.",
        "change": "`value` less the baseline's.",
        "p_adjusted": "The chance of so much worse a score without a change, adjusted by Holm's "
        "method over the periods.",
    },
)
