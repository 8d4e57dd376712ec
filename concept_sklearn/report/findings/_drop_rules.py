"""What the model loses without a concept.

These rules read the first scorer, and know a strategy by its `family`. A drop is *damaging* if it
reaches `damage` of the skill, unless its interval reaches zero. The null model's scores are in
`meta["ablation"]["constant_scores"]`. A scorer `f(estimator, X, y)` has none, so any real drop is
then damaging, and no concept gets `no_real_drop`.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..._scores import drop_label
from ..._support.labels import number, percent
from ..rules import (
    IDLE_SHARE,
    Facts,
    Finding,
    Limit,
    is_below,
    is_within,
    needs_drops,
    needs_table,
    rule,
)
from ._chance import has_skill

_DOMINANT_SHARE = Limit(
    "dominant_share", 0.4, "The share of net importance from which one concept carries the model."
)
_OUTAGE_RATE = Limit("outage_rate", 0.05, "The share of rows from which an outage is frequent.")
_DAMAGE = Limit("damage", 0.05, "The share of the model's skill from which a drop is damaging.")
_RATE_SHIFT = Limit(
    "rate_shift", 0.1, "The change in the positive rate from which an outage matters."
)
_FLIP_RATE = Limit("flip_rate", 0.3, "The share of changed decisions from which an outage matters.")
_NEGLIGIBLE = Limit(
    "negligible", 0.01, "The share of the model's skill under which a drop is negligible."
)

_DOMINANT_MULTIPLE = 2  # of an even share: among few concepts, a large share is to be expected
_ALWAYS_DOMINANT_SHARE = 0.8  # caps that multiple, which for two concepts would ask for 100%
_MOSTLY_ABSENT = 0.8  # of rows: the few that are left can show only a fraction of the drop
_WEIGHTY_SHARE = 0.05  # of the importance: more than a rarely filled concept usually has
# Under these, the drop is this model's, and other concepts cannot make up for the lost one.
_RELIANCE = ("permutation", "shap_marginal", "missing")
_ANY = (*_RELIANCE, "conditional", "retrain")
_OUTAGE = ("missing", "permutation", "shap_marginal", "conditional", "retrain")


def _is_damaging(facts: Facts, drops: pd.DataFrame, column: str = "drop") -> pd.Series:
    """Whether a drop is real and large. An unknown interval or skill does not excuse one."""
    size = drops[f"{column}_mean"]
    is_small = size < facts.limits[_DAMAGE] * drops["skill"]
    may_be_zero = drops[f"{column}_ci_low"] <= 0
    return (size > 0) & ~is_small & ~may_be_zero


def _too_absent_to_judge(facts: Facts) -> pd.DataFrame:
    """Return the drops that are small for want of values, as when a feed has failed altogether."""
    drops = facts.drops(*_OUTAGE)
    if "joint_missing_rate" not in facts.tables:
        return drops.iloc[:0]
    rates = facts.tables["joint_missing_rate"]["joint_missing_rate"]
    drops = drops.assign(rate=rates, share=drops.index.map(facts.share))
    drops = drops[drops["rate"] >= _MOSTLY_ABSENT]
    # The most that the values may bring, against what would matter on the rows that have them.
    at_most = drops.get("values_drop_ci_high", drops["drop_ci_high"])
    is_harmless = at_most < facts.limits[_DAMAGE] * drops["skill"] * (1 - drops["rate"])
    # With no value at all, an imputer can leave a concept that matters without any importance.
    is_empty = np.isclose(drops["rate"], 1)
    return drops[is_empty | ((drops["share"] >= _WEIGHTY_SHARE) & ~is_harmless)]


@rule(
    "A concept that matters is often missing",
    needs=[needs_table("joint_missing_rate"), needs_drops(*_OUTAGE), has_skill],
    limits=[_OUTAGE_RATE, _DAMAGE],
    action="Ask the source's owner why it is missing, and check how the model treats those rows.",
    evidence="ablation",
)
def frequent_outage(facts: Facts) -> Iterator[Finding]:
    """Rows that lack a useful concept get worse predictions. This fires if `outage_rate` of the
    rows wholly lack a concept whose drop is damaging, by the `missing` strategy if that ran.

    A gap can itself be a signal, as for a house without a garage. So `values_drop_mean`, from
    shuffling only the values that are there, must be damaging too. The finding is then high. It is
    medium if that drop is unknown, if every row lacks the concept, or if 80% lack an important one
    and the rest cannot show it to be harmless.
    """
    limit = facts.limits[_OUTAGE_RATE]
    rates = facts.tables["joint_missing_rate"]["joint_missing_rate"]
    drops = facts.drops(*_OUTAGE).assign(rate=rates)
    drops = drops[_is_damaging(facts, drops) & (drops["rate"] >= limit) & (drops["rate"] > 0)]
    # The table has these columns only if some rows wholly lack a concept.
    drops = drops.reindex(columns=drops.columns.union(["values_drop_mean", "values_drop_ci_low"]))
    is_unknown = drops["values_drop_mean"].isna() & ~np.isclose(drops["rate"], 1)
    drops = drops[is_unknown | _is_damaging(facts, drops, "values_drop")]
    for row in facts.outermost(drops):
        text = (
            f"{facts.name(row.Index)} is wholly missing in {percent(row.rate)} of rows, and "
            f"losing it brings a {drop_label(row.scoring)} of {number(row.drop_mean)} "
            f"({facts.describe_strategy(row.strategy)})."
        )
        if not np.isnan(row.values_drop_mean):
            severity = "high"
            text += (
                f" Shuffling only the values that are there brings {number(row.values_drop_mean)}."
            )
        else:
            severity = "medium"
            text += " This report does not show whether its values matter, or only its gaps."
        yield Finding(severity, row.Index, text, row.rate, limit, row.drop_mean)

    unsure = _too_absent_to_judge(facts)
    unsure = unsure[(unsure["rate"] >= limit) & ~is_within(unsure.index, drops.index)]
    for row in facts.outermost(unsure):
        text = (
            f"{facts.name(row.Index)} is wholly missing in {percent(row.rate)} of rows, so they "
            "cannot show what its values are worth. Check whether its source has failed."
        )
        yield Finding("medium", row.Index, text, row.rate, limit, row.drop_mean)


def _has_decisions(facts: Facts) -> str:
    """A model that makes decisions."""
    if facts.drops("missing")["flip_rate"].notna().any():
        return ""
    return "It needs a model that makes decisions."


@rule(
    "An outage would change many decisions",
    needs=[needs_drops("missing"), _has_decisions],
    limits=[_RATE_SHIFT, _FLIP_RATE],
    action="Decide what happens to decisions while this source is down, and monitor it.",
    evidence="ablation",
)
def outage_moves_decisions(facts: Facts) -> Iterator[Finding]:
    """A score can hold up while decisions change. This is high if, under the `missing` strategy,
    the positive rate moves by `rate_shift` or `flip_rate` of the decisions change. It does not know
    how likely the outage is.
    """
    drops = facts.drops("missing")
    shift_limit = facts.limits[_RATE_SHIFT]
    flip_limit = facts.limits[_FLIP_RATE]
    drops = drops.assign(moved=(drops["positive_rate"] - drops["baseline_positive_rate"]).abs())
    past_a_limit = (drops["moved"] >= shift_limit) | (drops["flip_rate"] >= flip_limit)
    for row in facts.outermost(drops[past_a_limit]):
        text = (
            f"An outage of {facts.name(row.Index)} changes {percent(row.flip_rate)} of decisions."
        )
        if not np.isnan(row.moved):
            text += (
                f" The share decided as {facts.meta['pos_label']!r} goes from "
                f"{percent(row.baseline_positive_rate)} to {percent(row.positive_rate)}."
            )
        if row.moved >= shift_limit:
            value, limit = row.moved, shift_limit
        else:
            value, limit = row.flip_rate, flip_limit
        yield Finding("high", row.Index, text, value, limit, row.drop_mean)


def _rival_shares(facts: Facts) -> pd.Series:
    """Return the net shares of the concepts among which one may dominate."""
    table = facts.tables["importance_sum"]
    shares = table["importance_net_share"]
    level = 1
    if table["depth"].eq(1).sum() == 1:
        level = 2  # an only child of the root has all the importance, so compare its children
    return shares[(table["depth"] == level) & (table["feature_count"] > 0)]


def _has_rivals(facts: Facts) -> str:
    """Two concepts to compare."""
    if len(_rival_shares(facts)) < 2:
        return "It needs two concepts to compare."
    return ""


def _dominance_limit(facts: Facts) -> float:
    well_above_even = min(_ALWAYS_DOMINANT_SHARE, _DOMINANT_MULTIPLE / len(_rival_shares(facts)))
    return max(facts.limits[_DOMINANT_SHARE], well_above_even)


def _raised_dominance_limit(facts: Facts) -> str:
    limit = _dominance_limit(facts)
    if limit == facts.limits[_DOMINANT_SHARE]:
        return ""
    return f"Among only {len(_rival_shares(facts))} concepts, the share must be {percent(limit)}."


@rule(
    "One concept carries the model",
    needs=[needs_table("importance_sum"), needs_drops(*_ANY), has_skill, _has_rivals],
    limits=[_DOMINANT_SHARE, _DAMAGE],
    limit_note=_raised_dominance_limit,
    action="Check that it is known at the time of the decision, and does not leak the target.",
    evidence="importance_sum",
)
def dominant_concept(facts: Facts) -> Iterator[Finding]:
    """A concept that carries the model may leak the target. This is medium if a top-level concept
    has a damaging drop and an `importance_net_share` of `dominant_share`. Among few concepts, the
    share must also reach twice an equal share, or 80%.
    """
    limit = _dominance_limit(facts)
    drops = facts.drops(*_ANY).assign(share=_rival_shares(facts))
    for row in drops[(drops["share"] >= limit) & _is_damaging(facts, drops)].itertuples():
        text = (
            f"{facts.name(row.Index)} carries the model, with {percent(row.share)} of its net "
            f"importance. Losing it brings a {drop_label(row.scoring)} of {number(row.drop_mean)} "
            f"({facts.describe_strategy(row.strategy)})."
        )
        yield Finding("medium", row.Index, text, row.share, limit, row.drop_mean)


def _has_intervals(facts: Facts) -> str:
    """Intervals of the drops."""
    if facts.drops(*_RELIANCE)["drop_ci_high"].notna().any():
        return ""
    return "The drops have no intervals. Their notes say why."


_IDLE_NEEDS = [needs_table("importance_sum"), needs_drops(*_RELIANCE), _has_intervals, has_skill]


def _without_real_drop(facts: Facts) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split the weighty nodes whose drop may be zero: those where it is surely small, the rest."""
    drops = facts.drops(*_RELIANCE)
    drops = drops.assign(share=drops.index.map(facts.share))
    drops = drops[(drops["drop_ci_low"] <= 0) & (drops["share"] >= facts.limits[IDLE_SHARE])]
    # A wide interval shows too few rows, not the lack of a drop. So may a scorer that is too coarse
    # to show any skill, as accuracy is for a rare class.
    is_small = drops["drop_ci_high"] < facts.limits[_NEGLIGIBLE] * drops["skill"]
    is_small &= drops["skill"] > 0
    # Values that are not there cannot be shuffled, so their lack of a drop proves nothing.
    is_small &= ~is_within(drops.index, _too_absent_to_judge(facts).index)
    return drops[is_small], drops[~is_small]


@rule(
    "A concept has weight, but adds next to nothing",
    needs=_IDLE_NEEDS,
    limits=[IDLE_SHARE, _NEGLIGIBLE],
    action="Retrain without it, and drop it if the score holds.",
    evidence="ablation",
)
def no_real_drop(facts: Facts) -> Iterator[Finding]:
    """Importance without a drop is a sign of overfitting. This is medium if a concept has
    `idle_share` of the importance, and its drop's interval reaches zero and stays under
    `negligible` of the skill. A model that is fitted on more rows may still gain from the concept.
    """
    idle, _ = _without_real_drop(facts)
    limit = facts.limits[IDLE_SHARE]
    for row in facts.outermost(idle):
        text = (
            f"{facts.name(row.Index)} has {percent(row.share)} of the importance, but adds next "
            f"to nothing to this model: the {drop_label(row.scoring)} without it is at most "
            f"{number(row.drop_ci_high)} (the top of its 95% interval; "
            f"{facts.describe_strategy(row.strategy)})."
        )
        yield Finding("medium", row.Index, text, row.share, limit, row.drop_mean)


@rule(
    "The rows cannot tell whether a concept adds anything",
    needs=_IDLE_NEEDS,
    limits=[IDLE_SHARE, _NEGLIGIBLE],
    action="Review more rows before you keep or drop these concepts.",
    evidence="ablation",
)
def undecided(facts: Facts) -> Iterator[Finding]:
    """A wide interval does not show that a concept is useless. One low finding names the concepts
    that would be `no_real_drop` if their intervals ended lower, or if more rows had their values.
    Their paths are in `related`.
    """
    idle, unsure = _without_real_drop(facts)
    rows = list(facts.outermost(unsure[~is_below(unsure.index, idle.index)]))
    if not rows:
        return
    rows.sort(key=lambda row: -row.share)
    names = facts.names(row.Index for row in rows)
    text = (
        f"These rows do not settle what is lost without {names}: the "
        f"{drop_label(rows[0].scoring)} may be zero, or large enough to matter "
        f"({facts.describe_strategy(rows[0].strategy)})."
    )
    related = "; ".join(row.Index for row in rows)
    yield Finding("low", facts.graph.root, text, len(rows), 0, related=related)


RULES = [frequent_outage, outage_moves_decisions, dominant_concept, no_real_drop, undecided]
