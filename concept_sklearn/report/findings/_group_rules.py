"""Findings about periods and segments, and about labels with too few rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..._data import concept_rows
from ..._support.labels import percent
from ..._support.messages import listed
from ...metrics import FEW_CLUSTERS, SMALL_GROUP
from ._facts import MOST_LISTED, Facts, Finding, is_significant, worst
from ._rule import needs_comparison, needs_table, rule

_MOSTLY = 0.5  # of a concept's shift, from which its drifted parts account for it
_LABEL_COLUMNS = {
    "segment_importance": "segment",
    "concept_disparity": "group",
    "attribution_drift": "period",
}


@rule(
    "The output, or a concept's part of it, has drifted",
    needs=[needs_table("attribution_drift"), needs_comparison("attribution_drift", "period")],
    limits=["psi", "drift_shift"],
)
def drift(facts: Facts) -> Iterator[Finding]:
    table, limit = facts.toward_pos_label("attribution_drift"), facts.limits.psi
    table = table[is_significant(table) & (table["psi"] >= limit)]
    whole = table[table["depth"] == 0]
    for row in worst(whole, whole["psi"]).itertuples():
        text = (
            f"The model's output{row.of} has drifted: its stability index is {row.psi:.2f} in "
            f"{row.period}, against {row.baseline}."
        )
        yield Finding("drift", "medium", row.Index, text, row.psi, limit, related=str(row.period))

    table = concept_rows(table)
    if "relative_shift" in table:
        # "Not below" keeps a shift that is unknown, because the baseline's output was constant.
        table = table[~(table["relative_shift"] < facts.limits.drift_shift)]
    else:  # a report that the first release saved
        shares = table.index.map(facts.share).to_numpy(float)
        table = table[~(shares < facts.limits.idle_share)].assign(relative_shift=np.nan)
    table = table[_is_source(table)]
    for row in worst(table, table["psi"]).itertuples():
        text = (
            f"The contributions of {facts.name(row.Index)}{row.of} have drifted: their "
            f"stability index is {row.psi:.2f} in {row.period}, against {row.baseline}."
        )
        if not np.isnan(row.relative_shift):
            text += (
                f" They have moved by {row.relative_shift:.2f} standard deviations of the output."
            )
        yield Finding("drift", "medium", row.Index, text, row.psi, limit, related=str(row.period))


def _is_source(drifted: pd.DataFrame) -> np.ndarray:
    """Mark the rows whose drift does not mostly come from narrower concepts among these."""
    is_source = np.ones(len(drifted), dtype=bool)
    shifts = drifted["relative_shift"].to_numpy()
    for rows in drifted.groupby(["period", "of"]).indices.values():
        paths = drifted.index[rows]
        for row in rows[np.argsort(-drifted["depth"].to_numpy()[rows])]:  # the narrowest first
            below = rows[paths.str.startswith(f"{drifted.index[row]}/") & is_source[rows]]
            if len(below):
                is_source[row] = shifts[below].sum() < _MOSTLY * shifts[row]
    return is_source


@rule(
    "A segment leans on one concept",
    needs=[needs_table("segment_importance")],
    limits=["segment_shift"],
)
def segment_reliance(facts: Facts) -> Iterator[Finding]:
    table = facts.tables["segment_importance"]
    limit = facts.limits.segment_shift
    table = table[~table["is_small"]]
    if "p_adjusted" in table:  # rows in groups: their number says little about chance
        table = table[is_significant(table)]
    if "overall_share" not in table:  # a report that the first release saved
        table = table.assign(overall_share=table.index.map(facts.share).to_numpy(float))
    table = worst(table, table["importance_share"] - table["overall_share"])
    for row in facts.outermost(table[table["size"] >= limit]):
        text = (
            f"For {row.attribute} = {row.segment}, {facts.name(row.Index)} has "
            f"{percent(row.importance_share)} of the importance, against "
            f"{percent(row.overall_share)} overall."
        )
        yield Finding(
            "segment_reliance", "low", row.Index, text, row.size, limit, related=str(row.segment)
        )


def _has_breakdowns(facts: Facts) -> str:
    if _LABEL_COLUMNS.keys() & facts.tables.keys():
        return ""
    return "There is no table by segment, protected group or period."


@rule("A segment, group or period is too small to judge", needs=[_has_breakdowns])
def small_group(facts: Facts) -> Iterator[Finding]:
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
        yield Finding(
            "small_group", "low", facts.graph.root, text, fewest, limit, related=attribute
        )


RULES = [drift, segment_reliance, small_group]
