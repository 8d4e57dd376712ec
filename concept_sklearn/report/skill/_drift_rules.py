"""What works less well than before.

These rules compare each period, or the new rows, with the baseline. They read labels, so they can
see a fault that leaves every distribution as it was.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..._scores import metric_named
from ..._support.labels import numbers_like
from ..drift import period_name
from ..rules import (
    SIGNIFICANCE,
    Facts,
    Finding,
    Limit,
    dated,
    finding_over_periods,
    in_a_sentence,
    is_within,
    needs_table,
    rule,
)
from ._culprits import GAIN_FALL, SLOPE_FALL, STRICT, compared_periods, culprits, sole_part

_SCORE_FALL = Limit(
    "score_fall", 0.05, "The fall in the score that matters, as a share of its lead over chance."
)

_FAR_OVER = 2  # times the whole model's fall: a percentage of a fall near zero says nothing
_MOST = 0.5  # of the lead over chance: to lose as much is of high severity


def _can_compare_slopes(facts: Facts) -> str:
    """Two periods with enough rows for slopes."""
    if any(nodes["slope_p_value"].notna().any() for nodes in compared_periods(facts).values()):
        return ""
    return "No two periods have enough rows, and slopes, to compare."


def _without_slope(nodes: pd.DataFrame) -> pd.Index:
    """Return the top-level concepts that had a slope, and now have none."""
    is_gone = nodes["slope"].isna() & nodes["slope_before"].notna()
    return nodes.index[is_gone & (nodes["depth"] == 1)]


def _unjudged(facts: Facts) -> str:
    paths = [path for nodes in compared_periods(facts).values() for path in _without_slope(nodes)]
    if not paths:
        return ""
    names = facts.names(dict.fromkeys(paths))
    return f"Some period gives no slope for {names}. The table's note says why."


@rule(
    "A concept has stopped working",
    needs=[needs_table("skill_drift"), _can_compare_slopes],
    limits=[SLOPE_FALL, GAIN_FALL],
    left_out=_unjudged,
    action="Check that its source is joined to the right rows and still means the same; if "
    "several concepts stopped together, check the labels.",
    evidence="skill_drift",
    night="fail",
    night_needs=["labels"],
)
def stopped_working(facts: Facts) -> Iterator[Finding]:
    """A feed that is joined to the wrong rows no longer predicts the outcome. This is high if a
    concept's gain and slope both clearly fell. The slope must lose `slope_fall` of the baseline's,
    or of 1 if that is less. The gain must lose `gain_fall` of the whole model's.

    It names a part of a concept if that part alone has stopped. Parts that earn little cannot be
    judged, and may be broken too. A broken feed also flattens its neighbours' slopes, so a milder
    second fault shows only once the first is repaired. A concept whose `spread` has shrunk is named
    only if it does harm.
    """
    periods = compared_periods(facts)
    named = pd.concat([culprits(nodes) for nodes in periods.values()])
    # One fault may show in a whole concept in one period, and in only a part of it in the next.
    for row in facts.outermost(
        dated(facts, named, -named["gain_change"], periods), with_columns=True
    ):
        nodes = periods[row.period]
        write = numbers_like([row.gain, row.gain_before])
        text = (
            f"{facts.name_in_feed(row.Index)} has stopped working in "
            f"{period_name(row, row.period)}: its slope is {row.slope:z.2f}, against "
            f"{row.slope_before:.2f} in {period_name(row, row.baseline)}. Its gain in "
            f"{facts.loss} fell from {write(row.gain_before)} to {write(row.gain)}, "
            f"{_part_of_the_fall(row.gain_change, nodes)}."
        )
        column = sole_part(nodes, row.Index)
        if column is not None and (nodes["above"] == row.Index).sum() > 1:
            text += f" Of its columns, only {facts.name(column)} has clearly stopped."
        periods_within = named["period"][is_within(named.index, [row.Index])]
        others = periods_within[periods_within != row.period].unique()
        if len(others):
            when = in_a_sentence([period_name(row, period) for period in others])
            text += f" The fault also shows in {when}."
        limit = facts.limits[SLOPE_FALL]
        yield finding_over_periods("high", row, text, row.lost, limit)


def _part_of_the_fall(change: float, nodes: pd.DataFrame) -> str:
    whole = nodes["gain_change"].iloc[0]
    if whole >= 0:
        return "though the whole model's did not fall"
    share = change / whole
    if share > _FAR_OVER:
        return "which is far more than the whole model's fall, since the gain of the rest rose"
    text = f"which is {share:.0%} of the whole model's fall"
    if share > 1:
        text += " (the gain of the rest rose)"
    return text


def _can_compare_scores(facts: Facts) -> str:
    """Labels in two periods, or in the baseline and the new rows."""
    if "score_drift" not in facts.details:
        return f"The score cannot be compared: {facts.meta['skipped_details']['score_drift']}"
    if facts.details["score_drift"]["p_adjusted"].isna().all():
        return "No two periods have enough rows, of each outcome, to compare their scores."
    return ""


def _untested_periods(facts: Facts) -> str:
    table = facts.details["score_drift"]
    table = table[table["p_adjusted"].isna() & (table["period"] != table["baseline"])]
    if table.empty:
        return ""
    periods = [period_name(row, row.period) for row in table.itertuples()]
    return f"Too few rows or outcomes to judge: {in_a_sentence(periods)}."


@rule(
    "The model's score has fallen",
    needs=[_can_compare_scores],
    limits=[_SCORE_FALL],
    left_out=_untested_periods,
    action="Repair any concept that is named; otherwise see how the rows have changed, and "
    "whether the model is still good enough for them.",
    evidence="score_drift",
    night="warn",
    night_needs=["labels"],
)
def performance_fall(facts: Facts) -> Iterator[Finding]:
    """The model may no longer suit its rows. This is medium if the headline score is worse than the
    baseline's, at the 1% level, by `score_fall` of its lead over chance or of a loss itself. It is
    high from half. The message names any concept that stopped working. If no slope clearly fell, it
    points to a changed population.
    """
    table, limit = facts.details["score_drift"], facts.limits[_SCORE_FALL]
    metric = metric_named(table["metric"].iloc[0])
    before = table["value"][table["period"] == table["baseline"]].item()
    table = table.assign(lost=table["change"].abs() / abs(facts.skill(metric, before)))
    fallen = table[(table["p_adjusted"] < STRICT) & (table["lost"] >= limit)]
    if fallen.empty:
        return
    fallen = fallen.set_axis([facts.graph.root] * len(fallen))
    judged = table["period"][table["p_adjusted"].notna()]
    (row,) = dated(facts, fallen, fallen["lost"], judged).itertuples()
    others = [period_name(row, period) for period in fallen["period"] if period != row.period]
    write = numbers_like([row.value, before])
    text = (
        f"The model does worse in {period_name(row, row.period)}: its {metric.label} is "
        f"{write(row.value)}, against {write(before)} in {period_name(row, row.baseline)}. "
        + _cause(facts, row)
    )
    if others:
        text += f" It also does worse in {in_a_sentence(others)}."
    severity = "high" if row.lost >= _MOST else "medium"
    yield finding_over_periods(severity, row, text, row.lost, limit)


def _cause(facts: Facts, row: Any) -> str:
    """Say what the slopes show. Only steady ones point to the population."""
    nodes = compared_periods(facts).get(row.period) if "skill_drift" in facts.tables else None
    if nodes is None or nodes["slope_p_value"].isna().all():
        return "There are no slopes to tell a changed population from a broken concept."
    if len(stopped := culprits(nodes)):
        return f"Look at what has stopped working: {facts.names(stopped.index)}."
    if len(gone := _without_slope(nodes)):
        return f"There is no slope for {facts.names(gone)} now, as when a feed sends one value."
    fallen = nodes[(nodes["slope_p_adjusted"] < SIGNIFICANCE) & (nodes["depth"] <= 1)]
    if (fallen["depth"] == 1).any():
        names = facts.names(fallen.index[fallen["depth"] == 1])
        return f"The outcome follows {names} less strongly, but no concept has clearly stopped."
    if len(fallen):
        return "The outcome follows the whole output less strongly, but no one concept stands out."
    return (
        "No concept's slope has clearly fallen, which points to a changed population rather "
        "than a concept that stopped working."
    )


RULES = [stopped_working, performance_fall]
