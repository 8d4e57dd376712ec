"""Whether the model does better than one that knows nothing."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._support.labels import metric_label, number
from ..contents import ALL
from ..rules import Facts, Finding

# The metrics of `performance` on which a constant model's score does not depend on the rows.
_CHANCE = {"roc_auc": 0.5, "roc_auc_ovr": 0.5, "concordance": 0.5, "r2": 0.0}


class _Score(NamedTuple):
    """Greater is better."""

    name: str
    value: float
    chance: float
    low: float = np.nan
    high: float = np.nan


def _score(facts: Facts) -> _Score | None:
    """Return a score that can be set against chance, if possible one with an interval."""
    if (table := facts.details.get("performance")) is not None:
        levels = dict(_CHANCE)
        if facts.meta["classes"]:
            levels["balanced_accuracy"] = 1 / len(facts.meta["classes"])
        is_usable = table["metric"].isin(levels) & table["value"].notna()
        for row in table[is_usable & (table["breakdown"] == ALL)].itertuples():
            name = metric_label(row.metric)
            return _Score(name, row.value, levels[row.metric], row.ci_low, row.ci_high)
    if (table := facts.tables.get("ablation")) is not None:
        scoring, value = table[["scoring", "baseline_score"]].iloc[0]
        chance = facts.constant_score(scoring)
        if not np.isnan(value - chance):
            return _Score(f"score ({scoring})", value, chance)
    return None


def shortfall(facts: Facts) -> Finding | None:
    """Return the finding that the model has no skill, if the report shows none."""
    score = _score(facts)
    if score is None or np.fmin(score.low, score.value) > score.chance:
        return None
    verdict = "is not shown to be better than chance"
    if score.high < score.chance:
        verdict = "is worse than chance"
    text = f"The model {verdict}: its {score.name} is {number(score.value)}"
    if not np.isnan(score.low):
        text += f" ({number(score.low)} to {number(score.high)})"
    text += ". What it loses without a concept then says little, and is not judged."
    return Finding("no_skill", "high", facts.graph.root, text, score.value, score.chance)


def is_scored(facts: Facts) -> str:
    if _score(facts) is None:
        return "The report has no score that can be set against a constant model's."
    return ""


def has_skill(facts: Facts) -> str:
    if shortfall(facts):
        return "The model shows no skill, so its drops say little."
    return ""
