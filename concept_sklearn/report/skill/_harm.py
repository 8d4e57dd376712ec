"""Harmful concepts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..._support.labels import number
from ..rules import SIGNIFICANCE, Facts, Finding, Limit, is_within, needs_table, rule
from ._culprits import stopped_paths

_HARM = Limit(
    "harm", 0.05, "The smallest loss to report, as a share of the top-level gains' sizes."
)

# Under this slope, the loss is lower without the contribution than with it.
_BREAK_EVEN_SLOPE = 0.5
# Widens a 95% interval to about three standard errors, since a tree has many nodes to try.
_WIDENING = 1.5


def _has_intervals(facts: Facts) -> str:
    """Intervals of the slopes."""
    table = facts.tables["concept_skill"]
    if table["slope_ci_high"][table["depth"] > 0].notna().any():
        return ""
    return "No concept has a slope with an interval on these rows."


def _limit(facts: Facts) -> float:
    table = facts.tables["concept_skill"]
    return -facts.limits[_HARM] * table["gain"][table["depth"] == 1].abs().sum()


def _losing(facts: Facts) -> pd.DataFrame:
    table = facts.tables["concept_skill"]
    return table[(table["gain"] < _limit(facts)) & (table["p_adjusted"] < SIGNIFICANCE)]


def _unjudged(facts: Facts) -> str:
    losing = _losing(facts)
    unknown = facts.outermost(losing[losing["slope_ci_high"].isna()], with_columns=True)
    if names := facts.names(row.Index for row in unknown):
        return f"The gain is negative, but there is no slope to judge it by, for {names}."
    return ""


@rule(
    "A concept makes the model worse",
    needs=[needs_table("concept_skill"), _has_intervals],
    limits=[_HARM],
    left_out=_unjudged,
    action="Check that its values mean what they meant in training, and if so refit without it "
    "or with stronger regularisation.",
    evidence="concept_skill",
)
def harmful_concept(facts: Facts) -> Iterator[Finding]:
    """The model is better without a contribution whose slope is under 0.5. This is medium if a
    concept's slope is clearly under that, and its gain is clearly negative. That gain's size must
    exceed `harm` of the top-level gains' summed sizes. It names a concept's one harmful part if the
    rest does no harm, and leaves out what `stopped_working` names.
    """
    table, limit = _losing(facts), _limit(facts)
    whole_gain = facts.tables["concept_skill"]["gain"].iloc[0]
    # A concept that rightly corrects a correlated one has a negative gain too, but a slope of 1.
    highest_slope = table["slope"] + _WIDENING * (table["slope_ci_high"] - table["slope"])
    is_untrue = highest_slope < _BREAK_EVEN_SLOPE
    harmful = table[is_untrue]
    stopped = stopped_paths(facts)
    for widest in facts.outermost(harmful, with_columns=True):
        row = _narrowest(facts, harmful, widest)
        # A broken feed is to be repaired, and not dropped: `stopped_working` says so.
        if is_within([row.Index], stopped).any() or is_within(stopped, [row.Index]).any():
            continue
        text = (
            f"{facts.name(row.Index)} makes the model worse: its gain in "
            f"{facts.loss} is {number(row.gain)} "
            f"({number(row.gain_ci_low)} to {number(row.gain_ci_high)}), and the whole model's is "
            f"{number(whole_gain)}. Its slope is {row.slope:z.2f}, where 1 would mean "
            "that the outcome follows it as the model believes."
        )
        yield Finding("medium", row.Index, text, row.gain, limit)


def _narrowest(facts: Facts, harmful: pd.DataFrame, row: Any) -> Any:
    """Go down to a concept's one harmful part, if the rest of the concept does no harm."""
    parts = [
        part for part in harmful.itertuples() if facts.graph.node(part.Index).parent == row.Index
    ]
    if len(parts) != 1 or row.gain - parts[0].gain < _limit(facts):
        return row
    if parts[0].kind != "concept" and row.gain - parts[0].gain < -_limit(facts):
        return row  # a column is named only to spare others that earn something
    return _narrowest(facts, harmful, parts[0])


RULES = [harmful_concept]
