"""Findings about what has changed since the baseline."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..._data import concept_rows
from ..._support.labels import percent
from ._facts import SIGNIFICANCE, Facts, Finding, is_significant, worst
from ._rule import needs_comparison, needs_table, rule

_MOSTLY = 0.5  # of a change, from which a concept's parts account for it


@rule(
    "The output, or a concept's part of it, has drifted",
    needs=[needs_table("attribution_drift"), needs_comparison("attribution_drift", "period")],
    limits=["psi", "drift_shift"],
)
def drift(facts: Facts) -> Iterator[Finding]:
    table, limit = _with_rises(facts.toward_pos_label("attribution_drift")), facts.limits.psi
    table = table[is_significant(table) & (table["psi"] >= limit)]
    whole = table[table["depth"] == 0]
    for row in worst(whole, whole["psi"]).itertuples():
        text = (
            f"The model's output{row.of} has drifted: its stability index is {row.psi:.2f} in "
            f"{_when(row, row.period)}, against {_when(row, row.baseline)}."
        )
        if facts.meta.get("baseline_in_sample"):
            text += _cause(facts, row)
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
            f"stability index is {row.psi:.2f} in {_when(row, row.period)}, "
            f"against {_when(row, row.baseline)}."
        )
        if not np.isnan(row.relative_shift):
            text += (
                f" They have moved by {row.relative_shift:.2f} standard deviations of the output."
            )
        text += _cause(facts, row)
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


def _with_rises(table: pd.DataFrame) -> pd.DataFrame:
    """Add how each node stood in the baseline, and by how much more of it is now missing."""
    if "missing_rate" not in table:  # a report that the first release saved
        return table.assign(input_psi=np.nan, rise=np.nan, largest_rise=np.nan)
    before = table[table["period"] == table["baseline"]].groupby(level=0)
    rates = before["missing_rate"].first().reindex(table.index).to_numpy()
    shares = before["importance_share"].mean().reindex(table.index).to_numpy()
    table = table.assign(rate_before=rates, share_before=shares, rise=table["missing_rate"] - rates)
    return table.assign(largest_rise=table.groupby("period", sort=False)["rise"].transform("max"))


def _cause(facts: Facts, row: Any) -> str:
    """Say what the inputs show: a feed that went dark, changed values, or neither."""
    text = ""
    if row.rise >= facts.limits.missing_rise:
        text += f" More of the data is missing: {percent(row.missing_rate)} of the cells."
    if row.input_psi >= facts.limits.psi:
        text += f" The values differ too: the index of a column is {row.input_psi:.2f}."
    if text or np.isnan(row.input_psi):
        return text
    if row.largest_rise < facts.limits.missing_rise and facts.meta.get("baseline_in_sample"):
        return " No column has changed as much: the model may only have memorised the baseline."
    return " None of its own columns has changed as much." if row.depth else ""


def _when(row: Any, period: object) -> str:
    """A bare number needs the attribute's name, as in "week 9"."""
    return period if isinstance(period, str) else f"{row.attribute} {period}"


def _has_missing_rates(facts: Facts) -> str:
    table = facts.tables["attribution_drift"]
    if "missing_rate" not in table:
        return "This report was saved without the periods' missing rates."
    if table["missing_p_adjusted"].isna().all():
        return "No two periods have rows to compare."
    return ""


@rule(
    "A concept has begun to go missing",
    needs=[needs_table("attribution_drift"), _has_missing_rates],
    limits=["missing_rise", "idle_share"],
)
def going_missing(facts: Facts) -> Iterator[Finding]:
    table, limit = _with_rises(facts.tables["attribution_drift"]), facts.limits.missing_rise
    table = table[~table.set_index("period", append=True).index.duplicated()]  # one of the classes
    is_real = (table["rise"] >= limit) & (table["missing_p_adjusted"] < SIGNIFICANCE)
    risen = table[is_real & (table["depth"] > 0)]
    risen = risen[_is_shared_by_its_columns(risen, table[table["kind"] != "concept"])]
    found = set(zip(risen.index, risen["period"], strict=True))
    parents = (facts.graph.node(path).parent for path in risen.index)
    is_widest = [pair not in found for pair in zip(parents, risen["period"], strict=True)]
    risen = risen[np.array(is_widest, dtype=bool)]
    for row in worst(risen, risen["rise"]).itertuples():
        text = (
            f"{facts.name(row.Index)} has begun to go missing: {percent(row.missing_rate)} of its "
            f"cells in {_when(row, row.period)}, against {percent(row.rate_before)} in "
            f"{_when(row, row.baseline)}, where it had {percent(row.share_before)} of the "
            "importance."
        )
        severity = "high" if row.rise * row.share_before >= facts.limits.idle_share else "medium"
        yield Finding(
            "going_missing", severity, row.Index, text, row.rise, limit, related=str(row.period)
        )


def _is_shared_by_its_columns(risen: pd.DataFrame, leaves: pd.DataFrame) -> np.ndarray:
    """Mark the rows whose rise does not come from only some of the node's columns."""
    is_shared = np.ones(len(risen), dtype=bool)
    by_period = dict(iter(leaves["rise"].groupby(leaves["period"].to_numpy(), sort=False)))
    for position, row in enumerate(risen.itertuples()):
        rises = by_period[row.period]
        below = rises[rises.index.str.startswith(f"{row.Index}/")]
        is_shared[position] = not below.min() < _MOSTLY * below.max()
    return is_shared


RULES = [going_missing, drift]
