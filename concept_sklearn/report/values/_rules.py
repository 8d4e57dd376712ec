"""Broken values.

These rules compare each column that the model reads, except dates, with a baseline report or
baseline rows. They sample 20,000 rows, or 2,000 per period if that is more. A column has at most
one such fault per period. No message quotes a value that fewer than ten rows or groups share.

Odd values must be beyond chance, and well beyond their share in the review's worst period. So IDs
and the weekday stay quiet. A finding is high if the column moves the output by `drift_shift`, or if
the model uses it and its concept had `idle_share` of the importance. Otherwise it is medium.

A review's periods also show whether rows share their readings, as an hour's flights share its
weather. An odd value that a few such readings could explain is only medium, unless it fills half of
all rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from ..._data import FEWEST_SHARING
from ..drift import DRIFT_SHIFT, NEW_ROWS, period_name, what_it_moves
from ..rules import (
    IDLE_SHARE,
    Facts,
    Finding,
    Limit,
    dated,
    finding_over_periods,
    needs_table,
    rule,
)

_UNSEEN_SHARE = Limit("unseen_share", 0.02, "The share of a column's values that must be unseen.")


def _has_values(facts: Facts) -> str:
    """At least ten rows."""
    if not (facts.details["column_values"]["n_rows"] >= FEWEST_SHARING).any():
        return "There are too few rows to compare any column's values."
    return ""


_NEEDS = [needs_table("column_values"), _has_values, needs_table("attribution_drift")]


@rule(
    "A column sends values that the review never saw",
    needs=_NEEDS,
    limits=[_UNSEEN_SHARE, IDLE_SHARE, DRIFT_SHIFT],
    action="Ask the source's owner whether these stand for gaps, or its codes have changed.",
    evidence="column_values",
    night="fail",
)
def unseen_values(facts: Facts) -> Iterator[Finding]:
    """A feed may send a sentinel, or change its codes. This fires if `unseen_share` of a column's
    values are new or respelled levels, numbers far outside the reviewed range, or one lone value
    that is outside it or four times as common as before. A value that the review knew needs 10% of
    the rows, or 75% if it is a level or one of up to 20 codes.

    A smaller share is medium, if it moves the output by `drift_shift`. A real extreme far
    outside the range, such as an hour of record rain, looks like a sentinel.
    """

    def says(row: Any) -> str:
        what = "values that the review never saw"
        if row.before.split(" in ")[0] == row.now.split(" in ")[0]:
            what = "one value far more often than in the review"
        return f"sends {what}{row.when}: {row.now}. Before: {row.before}."

    return _findings(facts, "unseen_values", says, facts.limits[_UNSEEN_SHARE])


@rule(
    "A column has changed its units",
    needs=_NEEDS,
    limits=[IDLE_SHARE, DRIFT_SHIFT],
    action="Ask the source's owner whether its units or its format have changed.",
    evidence="column_values",
    night="fail",
)
def changed_units(facts: Facts) -> Iterator[Finding]:
    """A new population changes how often the old values occur, but other units move them all. This
    fires on any of three signs:

    - Half of the rows lie well outside the reviewed range, at several values.
    - The column took only certain values. Three quarters of the rows have others, whose size
      differs by a factor of 1.4.
    - All deciles moved by one factor of at least 1.4, well beyond any reviewed period's. A factor
      under 8 must also be large for the column's spread.

    A seasonal column must move further. A small factor, or a shift within the range such as another
    time zone, shows only as `drift`. A population with far smaller amounts looks rescaled.
    """

    def says(row: Any) -> str:
        now = row.now.removeprefix("median ")
        return f"seems to be in other units{row.when}: {row.before}, now {now}."

    return _findings(facts, "changed_units", says)


@rule(
    "A column is stuck at one value",
    needs=_NEEDS,
    limits=[IDLE_SHARE, DRIFT_SHIFT],
    action="Ask the source's owner whether it sends a default. If every batch is like this, as "
    "with the weekday, make the review with periods of a batch's length.",
    evidence="column_values",
    night="fail",
)
def gone_constant(facts: Facts) -> Iterator[Finding]:
    """A failed feed often sends a default. This fires if one value fills over half of the rows, and
    is far more common than in the review. If it has taken only a third of the other values' rows,
    the column *may be* stuck. That is medium, if it moves the output by `drift_shift`. A very
    narrow population also looks stuck.
    """

    def says(row: Any) -> str:
        what = "may be stuck in some rows" if row.is_doubtful else "is stuck"
        return f"{what}{row.when}: {row.now}. Before: {row.before}."

    return _findings(facts, "gone_constant", says)


def _findings(
    facts: Facts, code: str, says: Callable[[Any], str], limit: float = 0
) -> Iterator[Finding]:
    table = facts.details["column_values"]
    found = table[table["fault"] == code]
    if found.empty:
        return
    found = _with_effects(facts, found)
    # What is small or doubtful is still worth a warning if the output moves.
    is_clear = ~found["is_doubtful"] & (found["share"] >= limit)
    found = found.assign(matters=found["matters"] & is_clear & ~found["is_few_readings"])
    found = found[is_clear | (found["shift"] >= facts.limits[DRIFT_SHIFT])]
    judged = table["period"][table["n_rows"] >= FEWEST_SHARING].unique()
    # Of two periods, one in which the column matters comes first.
    found = dated(facts, found, found["matters"] + found["share"], judged)
    for row in found.sort_values("shift", ascending=False).itertuples():  # a long list is cut
        name = facts.name_in_feed(row.Index)
        if facts.graph.node(row.Index).name != row.column:  # a pattern, or a column's position
            name = f"The column “{row.column}” of {name}"
        text = f"{name} {says(row)}{what_it_moves(row.shift)}"
        severity = "high" if row.matters else "medium"
        yield finding_over_periods(severity, row, text, row.share, limit)


def _with_effects(facts: Facts, found: pd.DataFrame) -> pd.DataFrame:
    """Add how far each column moves the output, and whether it matters."""
    drift = facts.tables["attribution_drift"]
    shifts = drift.groupby(["path", "period"], sort=False)["relative_shift"].max()  # over classes
    shares = drift[drift["period"] == drift["baseline"]].groupby(level=0)["importance_share"].mean()
    found = found.assign(
        shift=[shifts[key] for key in zip(found["path"], found["period"], strict=True)],
        attribute=drift["attribute"].iloc[0],
    )
    concepts = found["path"].map(lambda path: _concept_above(facts, path))
    was_important = concepts.map(shares) >= facts.limits[IDLE_SHARE]
    was_used = found["path"].map(shares) > 0
    return found.assign(
        matters=(was_important & was_used) | (found["shift"] >= facts.limits[DRIFT_SHIFT]),
        when=[
            "" if row.period == NEW_ROWS else f" in {period_name(row, row.period)}"
            for row in found.itertuples()
        ],
    ).set_index("path")


def _concept_above(facts: Facts, path: str) -> str:
    """A top-level column stands for itself."""
    node = facts.graph.node(path)
    return node.parent if node.parent is not None and node.depth > 1 else path


RULES = [unseen_values, changed_units, gone_constant]
