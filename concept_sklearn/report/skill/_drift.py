"""The table of how gains and slopes change, and what a report keeps for a later one's."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from ..._evaluation import Accumulator
from ..._support.errors import Skipped
from ..._support.numbers import holm
from ...metrics import SMALL_GROUP, Groups
from ..contents import Contents
from ..drift import (
    BASELINE,
    Measured,
    Review,
    Yardstick,
    drift_lines,
    periods_to_compare,
    store_spreads,
)
from ..spec import STABILITY, Chart, Computed, Output, Request, Stored, of_table
from ._measure import loss_name, measure_skill, skill_accumulators, slope_row_limit

REVIEW_AGAIN = "Make that report again, on held-out rows with y."
_FIGURES = ("gain", "slope")


def _accumulators(request: Request) -> dict[Hashable, Accumulator]:
    return skill_accumulators(request) | skill_accumulators(request, request.breakdowns.periods)


def _store(request: Request) -> Stored:
    measured = measure_skill(request, None)
    if isinstance(measured, Skipped):
        return Stored({}, {"loss": None})

    frames = {"nodes": measured[0].drop(columns="note")}
    periods = request.breakdowns.periods
    if periods is not None and not isinstance(each := measure_skill(request, periods), Skipped):
        figures = {figure: _figure(each, figure) for figure in _FIGURES}
        frames |= store_spreads(figures, _as_groups(periods.name, periods.labels, each, True))
    return Stored(frames, {"loss": loss_name(request.evaluation)})


SKILL_PROFILE = Output(
    name="skill_profile",
    is_table=False,
    needs=["labels", "contributions"],
    comes_with=lambda other: other.name in ("concept_skill", "skill_drift"),
    accumulators=_accumulators,
    reads_sample=False,
    store=_store,
)


def unfit_baseline(baseline: Contents) -> Skipped | None:
    """Say why no figure that needs labels can be compared with this baseline, if none can."""
    if "skipped" not in baseline.meta:  # which every report has
        return Skipped("rows that are given as baseline bring no y. Pass a report made with y.")
    if baseline.meta["profile"]["training_rows"] and baseline.meta["rows"] != "cross-fitted":
        return Skipped(
            "the baseline report is of the model's training rows, beside which any new rows look "
            f"worse. {REVIEW_AGAIN}"
        )
    return None


def _reviewed(request: Request) -> Review | Skipped:
    """Return the baseline report's gains and slopes."""
    assert request.baseline is not None
    if unfit := unfit_baseline(request.baseline):
        return unfit
    stored = request.stored(SKILL_PROFILE.name)
    if stored is None or stored.meta["loss"] != loss_name(request.evaluation):
        return Skipped(
            "the baseline report holds no gains and slopes for this loss. It had no labels, left "
            f"out concept_skill, or comes from an earlier release. {REVIEW_AGAIN}"
        )
    return Review(request.baseline, stored.frames)


def _compute(request: Request) -> Computed | Skipped:
    evaluation, periods = request.evaluation, periods_to_compare(request)
    measured = measure_skill(request, request.breakdowns.periods)
    if isinstance(measured, Skipped):
        return measured
    labels = periods.labels
    has_groups = evaluation.sample.groups is not None
    review = None if request.baseline is None else _reviewed(request)
    if isinstance(review, Skipped):
        return review
    if review is not None:
        measured = [review.frames["nodes"].assign(note=""), *measured]
        labels = [BASELINE, *labels]
        has_groups |= review.contents.meta["n_groups"] is not None

    groups = _as_groups(periods.name, labels, measured, has_groups)
    base = request.breakdowns.baseline
    columns = {name: _stack(measured, name) for name in ("loss", "spread")}
    yardstick = Yardstick.of(groups, base, review)
    for figure in _FIGURES:
        columns |= _compare(measured, yardstick, figure, evaluation.binding.depths)
    for values in columns.values():
        values[groups.n_rows == 1] = np.nan  # they would tell that person's outcome
    columns["note"] = _stack(measured, "note")
    cells = {name: values[:, :, None] for name, values in columns.items()}
    table = groups.table(
        evaluation.binding, None, "period", SMALL_GROUP, baseline=labels[base], **cells
    )
    # With one dtype, the two columns can be compared.
    table = table.astype({"baseline": table["period"].dtype})
    return Computed(table, sampled=["slope"], row_limit=slope_row_limit(evaluation))


def _stack(measured: Sequence[pd.DataFrame], column: str) -> np.ndarray:
    """Return (periods, nodes)."""
    return np.array([frame[column].to_numpy() for frame in measured])


def _as_groups(
    attribute: str, labels: Sequence[Hashable], measured: Sequence[pd.DataFrame], has_groups: bool
) -> Groups:
    n_rows = _stack(measured, "n_rows")[:, 0].astype(int)
    n_groups = np.nan_to_num(_stack(measured, "n_groups")[:, 0]).astype(int)
    return Groups(attribute, labels, n_rows, n_groups if has_groups else None)


def _figure(measured: Sequence[pd.DataFrame], figure: str) -> Measured:
    return Measured(*(_stack(measured, figure + part) for part in ("", "_variance", "_dof")))


def _compare(
    measured: Sequence[pd.DataFrame], yardstick: Yardstick, figure: str, depths: np.ndarray
) -> dict[str, np.ndarray]:
    now = _figure(measured, figure)
    p_values = yardstick.p_value_of_fall(figure, now)
    adjusted = np.empty_like(p_values)
    # Each level of the tree is a family, so that many columns do not hide a top-level concept.
    for depth in np.unique(depths):
        adjusted[:, depths == depth] = holm(p_values[:, depths == depth])
    return {
        figure: now.value,
        f"{figure}_change": now.value - now.value[yardstick.base],
        f"{figure}_p_value": p_values,
        f"{figure}_p_adjusted": adjusted,
    }


_ADJUSTED = "adjusted by Holm's method over the periods and the nodes of this depth."

SKILL_DRIFT = Output(
    name="skill_drift",
    about="How each concept's gain and slope changed from the baseline.",
    method="""
    A gain also moves with the population, and a slope much less. So `gain_change` says which
    concept carries a fall, and the slope says whether something broke. The tests are Welch's, and
    allow for [how much periods differ](#how-much-periods-differ). `include=["concept_skill"]`
    brings this table too.
    """,
    needs=["periods", "labels", "contributions"],
    comes_with=lambda other: other.name == "concept_skill",
    accumulators=lambda request: skill_accumulators(request, request.breakdowns.periods),
    reads_sample=False,
    compute=_compute,
    columns={
        "loss": "The whole model's mean loss in this period.",
        "spread": "The standard deviation of the node's contribution in this period.",
        "gain": "The node's part of the fall in loss that the model achieves in this period.",
        "gain_change": "`gain` less the baseline's. Children add up to their parent.",
        "gain_p_value": "The chance of so large a fall in gain without a change.",
        "gain_p_adjusted": f"`gain_p_value`, {_ADJUSTED}",
        "slope": "How strongly the outcome follows the node's contribution in this period: "
        "1 is as the model believes, and 0 is not at all.",
        "slope_change": "`slope` less the baseline's.",
        "slope_p_value": "The chance of so large a fall in slope without a change.",
        "slope_p_adjusted": f"`slope_p_value`, {_ADJUSTED}",
    },
    chart=Chart(
        of_table(partial(drift_lines, value="gain")),
        STABILITY,
        "What each concept earns in each period: by how much it lowers the mean error, in the "
        "units of the table below. Under zero, it makes the predictions worse. A "
        "gain also moves with the population, so a fall is a finding only if the slope fell too.",
    ),
)
