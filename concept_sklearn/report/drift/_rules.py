"""Missing values and drift.

These rules compare each period, or the new rows, with the baseline. They need no labels.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import chi2

from ..._data import concept_rows
from ..._support.labels import number, percent
from ..._support.numbers import ratio
from ..rules import (
    IDLE_SHARE,
    SIGNIFICANCE,
    Facts,
    Finding,
    Limit,
    dated,
    finding_over_periods,
    is_below,
    is_significant,
    is_within,
    needs_comparison,
    needs_table,
    rule,
    shared_by_rules,
)
from ._edges import N_BINS
from ._spread import by_rows_alone
from ._stored import BASELINE, NEW_ROWS

_PSI = Limit("psi", 0.2, "The stability index from which contributions have drifted.")
DRIFT_SHIFT = Limit(
    "drift_shift", 0.1, "The shift that matters, in standard deviations of the output."
)
_MISSING_RISE = Limit(
    "missing_rise", 0.1, "The smallest rise in a node's share of missing cells to report."
)

_MOSTLY = 0.5  # of a change, from which a concept's parts account for it
_ALL_BUT = 0.99  # of a column's values: it has gone dark
_A_LITTLE = 0.25  # of the limit for the index
_MOST_FREEDOM = N_BINS - 1  # of a column's index

_Mark = Callable[[Facts, pd.Index, object], ArrayLike]


def _over_the_limits(facts: Facts) -> pd.DataFrame:
    """Return the rows of the root and of concepts that have moved enough, by chance or not."""
    table = facts.toward_pos_label("attribution_drift")
    table = table[table["psi"] >= facts.limits[_PSI]]
    is_slight = table["relative_shift"] < facts.limits[DRIFT_SHIFT]
    # Where the shift is unknown, as when the baseline's output was constant, importance decides.
    is_idle = table.index.map(facts.share).to_numpy(float) < facts.limits[IDLE_SHARE]
    is_slight |= table["relative_shift"].isna() & is_idle
    return pd.concat([table[table["depth"] == 0], concept_rows(table[~is_slight])])


def _left_out(facts: Facts) -> str:
    notes = [by_rows_alone(facts)]
    if not facts.meta.get("baseline_rows", {}).get("has_group_sums", True):
        notes.append(
            "The review comes from a release that stored no sums over its groups, so this test "
            "misses most drift. Make the review again."
        )
    table = _over_the_limits(facts)
    paths = table.index.difference(table.index[is_significant(table)], sort=False)
    if len(paths):
        why = "with too few rows or groups to judge"
        if not notes[0]:
            why = "no more than chance and the usual spread of periods explain"
        notes.append(f"Over the limit, but {why}: {facts.names(paths)}.")
    return " ".join(filter(None, notes))


@rule(
    "The output, or a concept's part of it, has drifted",
    needs=[needs_table("attribution_drift"), needs_comparison("attribution_drift", "period")],
    limits=[_PSI, DRIFT_SHIFT],
    left_out=_left_out,
    action="Find out whether the population or a source has changed, and check the recent scores.",
    evidence="attribution_drift",
    night="warn",
)
def drift(facts: Facts) -> Iterator[Finding]:
    """The review may no longer describe these rows. This is medium if the output, or a concept's
    part of it, has clearly changed, with a stability index of `psi`. A concept also needs a
    `relative_shift` of `drift_shift`. The message says whether its columns changed or went missing.

    It names the narrowest concepts that explain the shift, and none that moved only through
    another's columns. A check also leaves out drift that mostly comes from broken or missing
    columns, which have their own findings.
    """
    table, limit = _over_the_limits(facts), facts.limits[_PSI]
    table = table[is_significant(table)]
    if table.empty:
        return
    inputs = _inputs(facts)
    judged = inputs["period"][~inputs["is_small"]]
    whole = table[table["depth"] == 0]
    for row in dated(facts, whole, whole["psi"], judged).itertuples():
        text = (
            f"The model's output{row.of} has drifted: its stability index is {row.psi:.2f} in "
            f"{period_name(row, row.period)}, against {period_name(row, row.baseline)}."
        )
        if _is_against_training_rows(facts):
            text += _cause(facts, row)
        yield finding_over_periods("medium", row, text, row.psi, limit)

    table = table[table["depth"] > 0]
    table = table[~_in_each_period(facts, table, _is_echo)]
    table = table[_is_source(table)]
    if facts.is_check:  # where one fault should be one finding, and need one waiver
        is_fault = pd.Series(_in_each_period(facts, table, _is_a_fault), table.index)
        table = table[~is_fault.groupby(level=0).transform("all").to_numpy()]
    for row in dated(facts, table, table["psi"], judged).itertuples():
        text = (
            f"The contributions of {facts.name_in_feed(row.Index)}{row.of} have drifted: their "
            f"stability index is {row.psi:.2f} in {period_name(row, row.period)}, "
            f"against {period_name(row, row.baseline)}."
        )
        before = _mean_before(facts, row)
        text += f" Their mean was {number(before)}, and is {number(row.mean_contribution)}."
        if not np.isnan(row.relative_shift):
            text += (
                f" They have moved by {row.relative_shift:.2f} standard deviations of the output."
            )
        text += _cause(facts, row)
        yield finding_over_periods("medium", row, text, row.psi, limit)


def _mean_before(facts: Facts, row: Any) -> float:
    own = facts.toward_pos_label("attribution_drift").loc[[row.Index]]
    return own["mean_contribution"][(own["period"] == row.baseline) & (own["of"] == row.of)].item()


def _in_each_period(facts: Facts, table: pd.DataFrame, mark: _Mark) -> np.ndarray:
    """Mark a table's rows, one period at a time."""
    is_marked = np.zeros(len(table), dtype=bool)
    for rows in table.groupby("period", sort=False).indices.values():
        is_marked[rows] = mark(facts, table.index[rows], table["period"].iloc[rows[0]])
    return is_marked


def _is_echo(facts: Facts, paths: pd.Index, period: object) -> ArrayLike:
    """Mark the concepts whose own columns are as usual while another's have changed.

    Their contributions have moved only because the model combines them with that column.
    """
    columns = _columns_in(facts, period)
    has_changed = _has_gone_missing(facts, columns) | _has_other_values(facts, columns)
    is_any_changed = (has_changed | columns["is_broken"]).any()
    return [is_any_changed and _is_as_usual(facts, _below(columns, path)) for path in paths]


def _is_a_fault(facts: Facts, paths: pd.Index, period: object) -> ArrayLike:
    """Mark the concepts whose drift mostly comes from columns that have findings of their own."""
    columns = _columns_in(facts, period)
    is_named = columns["is_broken"] & (columns["relative_shift"] >= facts.limits[DRIFT_SHIFT])
    named = columns[is_named | _has_gone_missing(facts, columns)]
    shifts = _inputs_by_period(facts)[period]["relative_shift"]
    return [_below(named, path)["relative_shift"].sum() > _MOSTLY * shifts[path] for path in paths]


def _is_source(drifted: pd.DataFrame) -> np.ndarray:
    """Mark the rows whose drift does not mostly come from narrower concepts among these."""
    is_source = np.ones(len(drifted), dtype=bool)
    shifts = drifted["relative_shift"].to_numpy()
    for rows in drifted.groupby(["period", "of"]).indices.values():
        paths = drifted.index[rows]
        for row in rows[np.argsort(-drifted["depth"].to_numpy()[rows])]:  # the narrowest first
            below = rows[is_below(paths, [drifted.index[row]]) & is_source[rows]]
            if len(below):
                is_source[row] = shifts[below].sum() < _MOSTLY * shifts[row]
    return is_source


@shared_by_rules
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
    return table.assign(
        rise=rise,
        lost=ratio(rise, 1 - table["rate_before"].to_numpy()),
        is_broken=_has_broken_values(facts, table),
    )


def _has_broken_values(facts: Facts, table: pd.DataFrame) -> np.ndarray:
    """A sentinel can leave a column's index no higher than an ordinary day's."""
    faults = set()
    if (values := facts.details.get("column_values")) is not None:
        values = values[values["fault"] != ""]
        faults = set(zip(values["path"], values["period"], strict=True))
    return np.array([key in faults for key in zip(table.index, table["period"], strict=True)])


def _below(table: pd.DataFrame, path: str) -> pd.DataFrame:
    """Return the rows of this node and its parts."""
    return table[is_within(table.index, [path])]


def _has_gone_missing(facts: Facts, inputs: pd.DataFrame) -> pd.Series:
    """A feed that few rows ever had can go dark without raising its missing rate by much."""
    is_large = (inputs["rise"] >= facts.limits[_MISSING_RISE]) | (inputs["lost"] >= _MOSTLY)
    # Chance does not empty a column, so only its own ordinary days can speak against that.
    is_dark = (inputs["lost"] >= _ALL_BUT) & (inputs["rise"] >= _MOSTLY) & ~inputs["is_small"]
    is_dark &= inputs["missing_p_value"] < SIGNIFICANCE / 2
    return is_large & ((inputs["missing_p_adjusted"] < SIGNIFICANCE) | is_dark)


@shared_by_rules
def _inputs_by_period(facts: Facts) -> dict[object, pd.DataFrame]:
    return dict(iter(_inputs(facts).groupby("period", sort=False)))


def _columns_in(facts: Facts, period: object) -> pd.DataFrame:
    nodes = _inputs_by_period(facts)[period]
    return nodes[(nodes["kind"] != "concept") & nodes["missing_rate"].notna()]


def _is_unusual(columns: pd.DataFrame) -> pd.Series:
    """Whether an index is more than chance and ordinary periods give.

    The few values that an outage leaves have a high one by chance, and any day has one weekday.
    """
    now = columns["n_rows"] * (1 - columns["missing_rate"])
    then = columns["rows_before"] * (1 - columns["rate_before"])
    p_value = chi2.sf(columns["input_psi"] * ratio(now * then, now + then), _MOST_FREEDOM)
    is_ordinary = columns["input_psi"] <= columns["usual_input_psi"]
    return ~is_ordinary & (p_value * len(columns) < SIGNIFICANCE)


def _has_other_values(facts: Facts, columns: pd.DataFrame) -> pd.Series:
    return (columns["input_psi"] >= facts.limits[_PSI]) & _is_unusual(columns)


def _is_as_usual(facts: Facts, columns: pd.DataFrame) -> bool:
    """Columns that each move a little can move their concept much, so a little counts."""
    has_moved = _is_unusual(columns) & (columns["input_psi"] >= _A_LITTLE * facts.limits[_PSI])
    has_moved |= columns["is_broken"] | _has_gone_missing(facts, columns)
    has_moved |= columns["missing_p_adjusted"] < SIGNIFICANCE
    has_moved |= columns["rise"] <= -facts.limits[_MISSING_RISE]
    is_unknown = columns["input_psi"].isna() & (columns["importance_share"] > 0)
    return not (has_moved | is_unknown).any()


def _is_as_before(facts: Facts, columns: pd.DataFrame) -> bool:
    """A column without an index, such as free text, may have changed unseen."""
    is_same = columns["input_psi"] < facts.limits[_PSI]
    return bool((is_same & (columns["rise"].abs() < facts.limits[_MISSING_RISE])).all())


def _cause(facts: Facts, row: Any) -> str:
    """Say what the inputs show: a feed that went dark, changed values, or neither.

    It goes by single columns, since one that matters is lost in a wide concept's missing rate.
    """
    columns = _columns_in(facts, row.period)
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
    if period in (BASELINE, NEW_ROWS):
        return f"the {period}"
    return period if isinstance(period, str) else f"{row.attribute} {period}"


def what_it_moves(relative_shift: float) -> str:
    """Return a sentence to append to a finding about a fault."""
    if np.isnan(relative_shift):
        return ""
    return f" It moves the output by {relative_shift:.2f} standard deviations."


def _has_missing_rates(facts: Facts) -> str:
    """The missing rates of two periods."""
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
    left_out=by_rows_alone,
    action="Ask the source's owner whether it has failed or changed.",
    evidence="attribution_drift",
    night="fail",
)
def going_missing(facts: Facts) -> Iterator[Finding]:
    """Most models go on answering when a feed goes dark. This fires if a node's `missing_rate` has
    clearly risen, by `missing_rise` or by half of the values that it had. It names the widest node
    whose columns all share the loss.

    It is high if the share of values lost, times the node's share of the baseline's importance,
    reaches `idle_share`. Otherwise it is medium. If 5% of the review's periods had unusual gaps
    there too, only a total loss is high. A column that is empty on many ordinary days cannot be
    seen to go dark.
    """
    table, limit = _inputs(facts), facts.limits[_MISSING_RISE]
    risen = table[_has_gone_missing(facts, table) & (table["depth"] > 0)]
    if risen.empty:
        return
    risen = risen[_in_each_period(facts, risen, _is_widest_outage)]
    # An outage shows even in a period that is too small for anything else.
    judged = table["period"][~table["is_small"] | table["period"].isin(risen["period"])]
    often_missing = facts.meta.get("baseline_rows", {}).get("often_missing", [])
    for row in dated(facts, risen, risen["rise"], judged).itertuples():
        text = (
            f"{facts.name_in_feed(row.Index)} has begun to go missing: "
            f"{percent(row.missing_rate)} of its cells in {period_name(row, row.period)}, against "
            f"{percent(row.rate_before)} in {period_name(row, row.baseline)}, where it had "
            f"{percent(row.share_before)} of the importance."
        )
        if row.kind == "concept":
            columns = _below(_columns_in(facts, row.period), row.Index)
            columns = columns.sort_values("share_before", ascending=False)
            text += f" It holds {facts.names(columns.index)}."
        text += what_it_moves(row.relative_shift)
        severity = "high" if row.lost * row.share_before >= facts.limits[IDLE_SHARE] else "medium"
        # A short review cannot tell a column's habit from a fault, so only darkness is sure.
        if row.Index in often_missing and row.lost < _ALL_BUT:
            severity = "medium"
            text += " Some periods of the review had unusual gaps in it too."
        yield finding_over_periods(severity, row, text, row.rise, limit)


def _is_widest_outage(facts: Facts, paths: pd.Index, period: object) -> ArrayLike:
    """Mark the widest nodes whose rise does not come from only some of their columns.

    A column that was often missing anyway cannot rise as far, so the share that it lost counts.
    """
    columns = _columns_in(facts, period)
    is_shared = paths.isin(columns.index)
    for position in np.flatnonzero(~is_shared):
        lost = _below(columns, paths[position])["lost"]
        is_shared[position] = not lost.min() < _MOSTLY * lost.max()
    return is_shared & ~is_below(paths, paths[is_shared])


RULES = [going_missing, drift]
