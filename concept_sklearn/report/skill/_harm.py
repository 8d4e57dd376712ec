"""The finding that a concept makes the model worse."""

from __future__ import annotations

from collections.abc import Iterator

from ..._support.labels import number
from ..rules import SIGNIFICANCE, Facts, Finding, Limit, needs_table, rule

_HARM = Limit("harm", 0.05, "The share of all gains from which a negative one is harmful.")

# Under this slope, the loss is lower without the contribution than with it.
_BREAK_EVEN_SLOPE = 0.5
# Widens a 95% interval to about three standard errors, since a tree has many nodes to try.
_WIDENING = 1.5


def _has_intervals(facts: Facts) -> str:
    table = facts.tables["concept_skill"]
    if table["slope_ci_high"][table["depth"] > 0].notna().any():
        return ""
    return "No concept has a slope with an interval on these rows."


@rule(
    "A concept makes the model worse",
    needs=[needs_table("concept_skill"), _has_intervals],
    limits=[_HARM],
    action="Check that its values mean what they meant in training, and if so refit without it "
    "or with stronger regularisation.",
    evidence="concept_skill",
)
def harmful_concept(facts: Facts) -> Iterator[Finding]:
    table = facts.tables["concept_skill"]
    limit = -facts.limits[_HARM] * table["gain"][table["depth"] == 1].abs().sum()
    is_loss = (table["gain"] < limit) & (table["p_adjusted"] < SIGNIFICANCE)
    # A concept that rightly corrects a correlated one has a negative gain too, but a slope of 1.
    highest_slope = table["slope"] + _WIDENING * (table["slope_ci_high"] - table["slope"])
    is_untrue = highest_slope < _BREAK_EVEN_SLOPE
    for row in facts.outermost(table[is_loss & is_untrue], with_columns=True):
        text = (
            f"{facts.name(row.Index)} makes the model worse: its gain in "
            f"{facts.meta['concept_skill']['loss']} is {number(row.gain)} "
            f"({number(row.gain_ci_low)} to {number(row.gain_ci_high)}), and the whole model's is "
            f"{number(table['gain'].iloc[0])}. Its slope is {row.slope:z.2f}, where 1 would mean "
            "that the outcome follows it as the model believes."
        )
        yield Finding("medium", row.Index, text, row.gain, limit)


RULES = [harmful_concept]
