"""Errors by protected group."""

from __future__ import annotations

from collections.abc import Iterator
from math import comb

import numpy as np
import pandas as pd
from scipy import stats

from ..._data import MISSING
from ..._scores import metric_named
from ..._support.labels import numbers_like, percent
from ..._support.numbers import UPPER
from ...metrics import SMALL_GROUP
from ..rules import Facts, Finding, Limit, Size, rule
from ._figures import Figure

_ERROR_GAP = Limit(
    "error_gap", 0.05, "The smallest gap in a true or false positive rate to report."
)
_ERROR_RATIO = Limit(
    "error_ratio",
    1.25,
    "The smallest ratio of two groups' mean absolute errors to report.",
    lowest=1,
)
_LEVEL = 0.01  # over all attributes, metrics and pairs of groups
_Z = stats.norm.ppf(UPPER)


def _comparable(facts: Facts) -> list[pd.DataFrame]:
    """Return the rows of ``performance`` for each attribute and metric with two groups to judge."""
    table, how = facts.details["performance"], facts.meta["performance"]
    # The errors of counts and costs grow with their mean, so they are not compared.
    metrics = ["mae"] if how["metric"] == "r2" else ["tpr", "fpr"]
    table = table[table["breakdown"].isin(list(how["references"])) & table["metric"].isin(metrics)]
    is_judged = (table["n_rows"] >= SMALL_GROUP) & (table["label"] != MISSING)
    table = table[is_judged & table["ci_low"].notna()]
    return [part for _, part in table.groupby(["breakdown", "metric"], sort=False) if len(part) > 1]


def _has_error_rates(facts: Facts) -> str:
    """Labels, two protected groups of 30 rows, and a positive class or a score of R²."""
    if "performance" in facts.details and _comparable(facts):
        return ""
    return (
        "It needs labels, two `protected` groups of enough rows, and decisions for a positive "
        "class or a regression that is scored by R²."
    )


@rule(
    "The model's errors differ between protected groups",
    needs=[_has_error_rates],
    limits=[_ERROR_GAP, _ERROR_RATIO],
    action="Decide whom these errors harm, and check the data and the threshold for that group.",
    evidence="performance",
    night="warn",
    night_needs=["labels", "protected"],
)
def error_rate_gap(facts: Facts) -> Iterator[Finding]:
    """Groups that get the same decisions can still bear different errors. This is medium if two
    groups' true or false positive rates differ by `error_gap`, or a regressor's mean absolute
    errors by a factor of `error_ratio`. The test is at 1%. Errors in counts and costs grow with
    their mean, and are not compared.
    """
    parts = _comparable(facts)
    n_tests = sum(comb(len(part), 2) for part in parts)
    for part in parts:
        attribute, metric = part[["breakdown", "metric"]].iloc[0]
        values, lows, highs = part[["value", "ci_low", "ci_high"]].to_numpy(float).T
        if metric == "mae":  # on the log scale, where a ratio is a gap
            limit, write = facts.limits[_ERROR_RATIO], numbers_like(values)
            figures = Figure.around(np.log(values), highs / values - 1)
            pair = _clearest_gap(figures.adjusted(n_tests, _LEVEL), np.log(limit))
        else:
            limit, write = facts.limits[_ERROR_GAP], percent
            figures = Figure(values, lows, highs)
            down, up = _margins_of_shares(part, _LEVEL / 2 / n_tests)
            pair = _clearest_gap(Figure(values, values - down, values + up), limit)
        if pair is None:
            continue
        high, low = part.iloc[list(pair)].itertuples()
        worse, better = (low, high) if metric == "tpr" else (high, low)
        text = (
            f"The {metric_named(metric).label} is {write(worse.value)} for {attribute} = "
            f"{worse.label}, against {write(better.value)} for {better.label}."
        )
        higher, lower = (Figure(*np.array(figures)[:, group]) for group in pair)
        gap = higher.less(lower)
        size, margin = gap.value, gap.value - gap.low
        if metric == "mae":
            size = np.exp(size)
            margin *= size
        sizes = {f"{attribute} = {worse.label}: {metric}": Size(size, margin)}
        root = facts.graph.root
        yield Finding("medium", root, text, size, limit, related=str(worse.label), sizes=sizes)


def _margins_of_shares(part: pd.DataFrame, tail: float) -> tuple[np.ndarray, np.ndarray]:
    """Return how far each share may be too high and too low, by Clopper and Pearson's bounds."""
    share, low, high = part[["value", "ci_low", "ci_high"]].to_numpy(float).T
    # The ends of Wilson's interval give back the number of independent rows behind the share.
    pull = (share**2 + (1 - share) ** 2) / (low * high + (1 - low) * (1 - high)) - 1
    hits, misses = share * _Z**2 / pull, (1 - share) * _Z**2 / pull
    lowest = np.where(hits > 0, stats.beta.ppf(tail, hits, misses + 1), 0)
    highest = np.where(misses > 0, stats.beta.isf(tail, hits + 1, misses), 1)
    return share - lowest, highest - share


def _clearest_gap(groups: Figure, least: float) -> tuple[int, int] | None:
    """Return the higher and the lower group of the gap that most exceeds its margin, if any."""
    gaps = Figure(*np.array(groups)[:, :, None]).less(groups)  # each group less each other
    excess = np.nan_to_num(np.where(gaps.value >= least, gaps.low, 0))
    high, low = divmod(int(excess.argmax()), len(excess))
    return (high, low) if excess[high, low] > 0 else None
