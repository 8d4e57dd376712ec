"""Segments and small groups."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..._support.labels import percent
from ..._support.messages import listed
from ...metrics import FEW_CLUSTERS, SMALL_GROUP
from ..rules import (
    MOST_LISTED,
    Facts,
    Finding,
    Limit,
    is_significant,
    needs_table,
    rule,
    worst,
)

_SEGMENT_SHIFT = Limit(
    "segment_shift", 0.15, "The smallest rise in a concept's share in a segment to report."
)

_LABEL_COLUMNS = {
    "segment_importance": "segment",
    "concept_disparity": "group",
    "attribution_drift": "period",
}


@rule(
    "A segment leans on one concept",
    needs=[needs_table("segment_importance")],
    limits=[_SEGMENT_SHIFT],
    action="Check the concept's data and the model's score in this segment.",
    evidence="segment_importance",
)
def segment_reliance(facts: Facts) -> Iterator[Finding]:
    """A fault in one concept hits hardest where the model leans on it. This is low if a concept's
    share of the importance is `segment_shift` higher in a segment than overall. A concept that
    holds the segment's own column is left out. Chance is tested only if the rows have `groups`.
    """
    table = facts.tables["segment_importance"]
    limit = facts.limits[_SEGMENT_SHIFT]
    table = table[~table["is_small"]]
    if "p_adjusted" in table:  # rows in groups: their number says little about chance
        table = table[is_significant(table)]
    # Rows that were chosen by a column stand out in that column's concepts as a matter of course.
    is_own_column = [
        attribute in map(str, facts.graph.descendant_features(path))
        for path, attribute in table["attribute"].items()
    ]
    table = table[~np.array(is_own_column, dtype=bool)]
    table = worst(table, table["importance_share"] - table["overall_share"])
    for row in facts.outermost(table[table["size"] >= limit]):
        text = (
            f"For {row.attribute} = {row.segment}, {facts.name(row.Index)} has "
            f"{percent(row.importance_share)} of the importance, against "
            f"{percent(row.overall_share)} overall."
        )
        yield Finding("low", row.Index, text, row.size, limit, related=str(row.segment))


def _has_breakdowns(facts: Facts) -> str:
    """A table by segment, protected group or period."""
    if _LABEL_COLUMNS.keys() & facts.tables.keys():
        return ""
    return "There is no table by segment, protected group or period."


@rule(
    "A segment, group or period is too small to judge",
    needs=[_has_breakdowns],
    action="Review more rows, or merge the small labels with others.",
)
def small_group(facts: Facts) -> Iterator[Finding]:
    """This is low if a segment, protected group or period has under 30 rows, or under five
    independent groups of rows. `drift`, `segment_reliance` and `group_gap` skip it, so their
    silence does not clear it.
    """
    for name, label in _LABEL_COLUMNS.items():
        if name in facts.tables:
            # Every node repeats the groups' sizes, so the root's rows are enough.
            roots = facts.tables[name].query("depth == 0")
            yield from _too_few(facts, roots, label, "rows", SMALL_GROUP)
            if "n_groups" in roots:
                with_rows = roots[roots["n_rows"] >= SMALL_GROUP]
                yield from _too_few(facts, with_rows, label, "groups", FEW_CLUSTERS)


def _too_few(
    facts: Facts, roots: pd.DataFrame, label: str, unit: str, limit: int
) -> Iterator[Finding]:
    for attribute, part in roots[roots[f"n_{unit}"] < limit].groupby("attribute"):
        labels = listed(part[label].unique().tolist(), MOST_LISTED)
        what = "rows" if unit == "rows" else "independent groups of rows"
        text = f"Too few {what} to judge these {label}s of {attribute}: {labels}."
        fewest = part[f"n_{unit}"].min()
        yield Finding("low", facts.graph.root, text, fewest, limit, related=attribute)


RULES = [segment_reliance, small_group]
