"""Findings about what has changed since the baseline."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import chi2

from ..._data import concept_rows
from ..._support.labels import percent
from ..._support.numbers import ratio
from ..rules import (
    IDLE_SHARE,
    SIGNIFICANCE,
    Facts,
    Finding,
    Limit,
    is_significant,
    needs_comparison,
    needs_table,
    rule,
    worst,
)
from ._edges import N_BINS

_PSI = Limit("psi", 0.2, "The stability index from which contributions have drifted.")
_DRIFT_SHIFT = Limit(
    "drift_shift", 0.1, "The shift that matters, in standard deviations of the output."
)
_MISSING_RISE = Limit(
    "missing_rise", 0.1, "The rise in a node's share of missing cells that is named."
)

_MOSTLY = 0.5  # of a change, from which a concept's parts account for it
_MOST_FREEDOM = N_BINS - 1  # of a column's index


def _over_the_limits(facts: Facts) -> pd.DataFrame:
    """Return the rows of the root and of concepts that have moved enough, by chance or not."""
    table = facts.toward_pos_label("attribution_drift")
    table = table[table["psi"] >= facts.limits[_PSI]]
    is_slight = table["relative_shift"] < facts.limits[_DRIFT_SHIFT]
    # Where the shift is unknown, as when the baseline's output was constant, importance decides.
    is_idle = table.index.map(facts.share).to_numpy(float) < facts.limits[IDLE_SHARE]
    is_slight |= table["relative_shift"].isna() & is_idle
    return pd.concat([table[table["depth"] == 0], concept_rows(table[~is_slight])])


def _could_be_chance(facts: Facts) -> str:
    table = _over_the_limits(facts)
    paths = table.index.difference(table.index[is_significant(table)], sort=False)
    if paths.empty:
        return ""
    return f"Over the limit, but with too few rows or groups to judge: {facts.names(paths)}."


@rule(
    "The output, or a concept's part of it, has drifted",
    needs=[needs_table("attribution_drift"), needs_comparison("attribution_drift", "period")],
    limits=[_PSI, _DRIFT_SHIFT],
    left_out=_could_be_chance,
    action="Find out whether the population or a source has changed, and check the recent scores.",
    evidence="attribution_drift",
)
def drift(facts: Facts) -> Iterator[Finding]:
    table, limit = _over_the_limits(facts), facts.limits[_PSI]
    table = table[is_significant(table)]
    inputs = _inputs(facts)
    whole = table[table["depth"] == 0]
    for row in worst(whole, whole["psi"]).itertuples():
        text = (
            f"The model's output{row.of} has drifted: its stability index is {row.psi:.2f} in "
            f"{period_name(row, row.period)}, against {period_name(row, row.baseline)}."
        )
        if _is_against_training_rows(facts):
            text += _cause(facts, row, inputs)
        yield Finding("medium", row.Index, text, row.psi, limit, related=str(row.period))

    table = table[table["depth"] > 0]
    table = table[_is_source(table)]
    for row in worst(table, table["psi"]).itertuples():
        text = (
            f"The contributions of {facts.name(row.Index)}{row.of} have drifted: their "
            f"stability index is {row.psi:.2f} in {period_name(row, row.period)}, "
            f"against {period_name(row, row.baseline)}."
        )
        if not np.isnan(row.relative_shift):
            text += (
                f" They have moved by {row.relative_shift:.2f} standard deviations of the output."
            )
        text += _cause(facts, row, inputs)
        yield Finding("medium", row.Index, text, row.psi, limit, related=str(row.period))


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


def _inputs(facts: Facts) -> pd.DataFrame:
    """Return a row per node and period, with how its inputs stood in the baseline.

    ``rise`` is that of the missing rate, and ``lost`` the share of its values that this took.
    """
    table = facts.tables["attribution_drift"]
    before = table[table["period"] == table["baseline"]].groupby(level=0)
    table = table[~table.set_index("period", append=True).index.duplicated()]  # one of the classes
    table = table.assign(
        rate_before=before["missing_rate"].first(),
        rows_before=before["n_rows"].first(),
        share_before=before["importance_share"].mean(),
    )
    rise = table["missing_rate"].to_numpy() - table["rate_before"].to_numpy()
    return table.assign(rise=rise, lost=ratio(rise, 1 - table["rate_before"].to_numpy()))


def _below(table: pd.DataFrame, path: str) -> pd.DataFrame:
    """Return the rows of this node and its parts."""
    return table[(table.index + "/").str.startswith(f"{path}/")]


def _has_gone_missing(facts: Facts, inputs: pd.DataFrame) -> pd.Series:
    """A feed that few rows ever had can go dark without raising its missing rate by much."""
    is_large = (inputs["rise"] >= facts.limits[_MISSING_RISE]) | (inputs["lost"] >= _MOSTLY)
    return is_large & (inputs["missing_p_adjusted"] < SIGNIFICANCE)


def _has_other_values(facts: Facts, columns: pd.DataFrame) -> pd.Series:
    """The few values that an outage leaves have a high index by chance."""
    now = columns["n_rows"] * (1 - columns["missing_rate"])
    then = columns["rows_before"] * (1 - columns["rate_before"])
    p_value = chi2.sf(columns["input_psi"] * ratio(now * then, now + then), _MOST_FREEDOM)
    return (columns["input_psi"] >= facts.limits[_PSI]) & (p_value * len(columns) < SIGNIFICANCE)


def _is_as_before(facts: Facts, columns: pd.DataFrame) -> bool:
    """A column without an index, such as free text, may have changed unseen."""
    is_same = columns["input_psi"] < facts.limits[_PSI]
    return bool((is_same & (columns["rise"].abs() < facts.limits[_MISSING_RISE])).all())


def _cause(facts: Facts, row: Any, inputs: pd.DataFrame) -> str:
    """Say what the inputs show: a feed that went dark, changed values, or neither.

    It goes by single columns, since one that matters is lost in a wide concept's missing rate.
    """
    is_column = (inputs["kind"] != "concept") & inputs["missing_rate"].notna()
    columns = inputs[is_column & (inputs["period"] == row.period)]
    own, text = _below(columns, row.Index), ""
    dark = own[_has_gone_missing(facts, own)].sort_values("share_before", ascending=False)
    if len(dark):
        text += f" More is missing of {facts.names(dark.index)}."
    filled = own[own["rise"] <= -facts.limits[_MISSING_RISE]]
    if len(filled):
        text += f" Less is missing of {facts.names(filled.index)}."
    indices = own["input_psi"][_has_other_values(facts, own)].sort_values(ascending=False)
    if len(indices):
        text += (
            f" The values of {facts.names(indices.index)} have changed, with an index of up to "
            f"{indices.iloc[0]:.2f}."
        )
    if text or own.empty or not _is_as_before(facts, own):
        return text
    if _is_against_training_rows(facts) and _is_as_before(facts, columns):
        return " No column has changed as much: the model may only have memorised the baseline."
    return " None of its own columns has changed as much."


def _is_against_training_rows(facts: Facts) -> bool:
    return facts.meta.get("baseline_rows", {}).get("in_sample", False)


def period_name(row: Any, period: object) -> str:
    """A bare number needs the attribute's name, as in "week 9"."""
    return period if isinstance(period, str) else f"{row.attribute} {period}"


def _has_missing_rates(facts: Facts) -> str:
    table = facts.tables["attribution_drift"]
    if table["missing_rate"].isna().all():
        return "The periods' missing rates are unknown."
    if table["missing_p_adjusted"].isna().all():
        return "No two periods have rows to compare."
    return ""


@rule(
    "A concept has begun to go missing",
    needs=[needs_table("attribution_drift"), _has_missing_rates],
    limits=[_MISSING_RISE, IDLE_SHARE],
    action="Ask the source's owner whether it has failed or changed.",
    evidence="attribution_drift",
)
def going_missing(facts: Facts) -> Iterator[Finding]:
    table, limit = _inputs(facts), facts.limits[_MISSING_RISE]
    risen = table[_has_gone_missing(facts, table) & (table["depth"] > 0)]
    risen = risen[_is_shared_by_its_columns(risen, table[table["kind"] != "concept"])]
    risen = risen[_is_widest(risen)]
    for row in worst(risen, risen["rise"]).itertuples():
        text = (
            f"{facts.name(row.Index)} has begun to go missing: {percent(row.missing_rate)} of its "
            f"cells in {period_name(row, row.period)}, against {percent(row.rate_before)} in "
            f"{period_name(row, row.baseline)}, where it had {percent(row.share_before)} of the "
            "importance."
        )
        severity = "high" if row.lost * row.share_before >= facts.limits[IDLE_SHARE] else "medium"
        yield Finding(severity, row.Index, text, row.rise, limit, related=str(row.period))


def _is_shared_by_its_columns(risen: pd.DataFrame, leaves: pd.DataFrame) -> np.ndarray:
    """Mark the rows whose rise does not come from only some of the node's columns.

    A column that was often missing anyway cannot rise as far, so the share that it lost counts.
    """
    is_shared = np.ones(len(risen), dtype=bool)
    by_period = dict(iter(leaves[["lost"]].groupby(leaves["period"].to_numpy(), sort=False)))
    for position, row in enumerate(risen.itertuples()):
        if row.kind == "concept":
            lost = _below(by_period[row.period], row.Index)["lost"]
            is_shared[position] = not lost.min() < _MOSTLY * lost.max()
    return is_shared


def _is_widest(risen: pd.DataFrame) -> np.ndarray:
    is_widest = np.ones(len(risen), dtype=bool)
    for rows in risen.groupby("period", sort=False).indices.values():
        paths = risen.index[rows]
        is_widest[rows] = ~paths.str.startswith(tuple(f"{path}/" for path in paths))
    return is_widest


RULES = [going_missing, drift]
