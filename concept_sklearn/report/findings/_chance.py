"""Skill.

A model's *skill* is its score less that of [the null model](metrics.md#the-null-model), which knows
only the best constant and any offset or exposure.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._scores import metric_named
from ..._support.labels import number
from ..contents import ALL
from ..rules import Facts, Finding, rule, shared_by_rules
from ._figures import Figure


class _Score(NamedTuple):
    """Greater is better."""

    name: str
    figure: Figure
    chance: float


def _score(facts: Facts) -> _Score | None:
    """Return a score that can be set against chance, if possible one with an interval."""
    has_offset = facts.meta["has_offset"]
    if (table := facts.details.get("performance")) is not None:
        for row in table[table["value"].notna() & (table["breakdown"] == ALL)].itertuples():
            metric = metric_named(row.metric)
            if metric.chance is not None and (metric.allows_for_offset or not has_offset):
                figure = Figure(row.value, row.ci_low, row.ci_high)
                return _Score(metric.label, figure, metric.chance(facts.n_classes))
    if has_offset:
        return _lead_over_offset(facts)
    if (table := facts.tables.get("ablation")) is not None:
        scoring, value = table[["scoring", "baseline_score"]].iloc[0]
        chance = facts.constant_score(scoring)
        if not np.isnan(value - chance):
            return _Score(f"score ({scoring})", Figure(value), chance)
    return None


def _lead_over_offset(facts: Facts) -> _Score | None:
    table = facts.details.get("null_model")
    if table is None or table["difference"].isna().all():
        return None
    row = table[table["difference"].notna()].iloc[0]
    metric = metric_named(row["metric"])
    low, high = sorted(metric.sign * row[["ci_low", "ci_high"]])
    return _Score(f"lead in {metric.label}", Figure(metric.sign * row["difference"], low, high), 0)


def _ranks_rows(facts: Facts) -> bool:
    """Whether a model of counts or costs puts the rates in a better order than chance."""
    if facts.meta["performance"]["metric"] != "d2":
        return False
    table = facts.details["performance"]
    gini = table[(table["breakdown"] == ALL) & (table["metric"] == "gini")]
    return bool((gini["ci_low"] > 0).any())


@shared_by_rules
def shortfall(facts: Facts) -> Finding | None:
    """Return the finding that the model has no skill, if the report shows none."""
    if (found := _score(facts)) is None:
        return None
    name, score, chance = found
    if np.fmin(score.low, score.value) > chance:
        return None
    rival = "the exposure or offset alone" if facts.meta["has_offset"] else "chance"
    verdict = f"is not shown to be better than {rival}"
    if score.high < chance:
        verdict = f"is worse than {rival}"
    value = number(score.value) if np.isnan(score.low) else score.text(number)
    text = f"The model {verdict}: its {name} is {value}"
    if score.value < chance and _ranks_rows(facts):
        text += ". Its Gini is above zero, so it ranks the rows but misjudges their level or spread"
    text += ". What it loses without a concept then says little, and is not judged."
    return Finding("high", facts.graph.root, text, score.value, chance)


def _is_scored(facts: Facts) -> str:
    """A score that can be set against the null model's."""
    if _score(facts) is None:
        return "The report has no score that can be set against the null model's."
    return ""


def has_skill(facts: Facts) -> str:
    """A model that does not get `no_skill`."""
    if shortfall(facts):
        return "The model shows no skill, so its drops say little."
    return ""


@rule(
    "The model is no better than chance",
    needs=[_is_scored],
    action="Check the labels, the rows and how the model was fitted, and do not rely on it yet.",
    evidence="performance",
)
def no_skill(facts: Facts) -> Iterator[Finding]:
    """Drops mean little if the model knows nothing. This is high if the interval of the ROC AUC,
    concordance, D², R² or balanced accuracy does not lie above the null model's score. Without
    these, the first scorer's plain value decides.

    It silences `weak_segment`, the slope in `miscalibrated`, and every rule on drops except
    `outage_moves_decisions`.
    """
    if finding := shortfall(facts):
        yield finding


RULES = [no_skill]
