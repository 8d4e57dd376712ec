"""A report's outputs: the table of drift, and the profile that later reports compare with."""

from __future__ import annotations

from collections.abc import Iterator

from ..._data import Grouping
from ..contents import Contents
from ..spec import Chart, Computed, Output, Request, Stored, each_class, toward_pos_label
from ._figure import drift_lines
from ._stored import BASELINE, NEW_ROWS, read_bins, read_profile, store_profile
from ._survey import Survey
from ._table import drift_table


def _survey_all_rows(request: Request) -> Survey:
    def plan() -> Survey:
        # The fitted model explains even its training rows, since new rows will meet that one.
        whole = Grouping.of_one_label("period", BASELINE)
        return Survey.in_own_bins("profile", request.population, whole, "contributions", base=0)

    return request.evaluation.cached(_survey_all_rows, plan)


def _store(request: Request) -> Stored:
    survey = _survey_all_rows(request)
    (profile,) = survey.profiles(request.totals)
    return store_profile(profile, survey.bins, survey.input_bins, request.evaluation)


PROFILE = Output(
    name="profile",
    is_table=False,
    needs=["few_columns", "contributions"],
    comes_with=lambda other: "contributions" in other.needs,
    accumulators=lambda request: _survey_all_rows(request).accumulators(),
    reads_sample=False,
    store=_store,
)


def _survey_periods(request: Request) -> Survey:
    def plan() -> Survey:
        population = request.population
        periods = request.breakdowns.periods or Grouping.of_one_label("period", NEW_ROWS)
        if (stored := request.stored("profile")) is not None:
            return Survey("drift", population, periods, "contributions", *read_bins(stored))
        base = request.breakdowns.baseline
        return Survey.in_own_bins("drift", population, periods, "held-out contributions", base)

    return request.evaluation.cached(_survey_periods, plan)


def _compute(request: Request) -> Computed:
    survey = _survey_periods(request)
    profiles = survey.profiles(request.totals)
    if (stored := request.stored("profile")) is not None:
        profiles.insert(0, read_profile(stored))
    base = request.breakdowns.baseline
    classes = request.evaluation.attributor().output_names()
    table = drift_table(request.evaluation.binding, classes, survey.periods.name, profiles, base)
    if request.baseline is None:
        return Computed(table, meta={"baseline": profiles[base].label})
    earlier = request.baseline.meta
    rows = {
        "n_rows": profiles[base].n_rows,
        "data_hash": earlier["data_hash"],
        "date": earlier["date"],
        "in_sample": earlier["profile"]["training_rows"],
    }
    meta = {"baseline": BASELINE, "baseline_rows": rows}
    return Computed(table, meta=meta, notes=list(_notes(request, request.baseline)))


def _notes(request: Request, baseline: Contents) -> Iterator[str]:
    if baseline.meta["profile"]["training_rows"]:
        yield (
            "The baseline of drift is the model's training rows. A model that has memorised them, "
            "as a forest does, answers new rows otherwise even if nothing has changed. `input_psi` "
            "is not affected. Held-out rows make a safer baseline."
        )
    if baseline.meta["weighted"] != (request.evaluation.sample.weights is not None):
        yield (
            "Only one of these rows and the baseline is weighted, which alone may look like drift. "
            "For a weighted baseline, pass a report that was made with sample_weight."
        )


ATTRIBUTION_DRIFT = Output(
    name="attribution_drift",
    compute=_compute,
    accumulators=lambda request: _survey_periods(request).accumulators(),
    reads_sample=False,
    needs=["periods", "contributions"],
    columns={
        "period": "The period of these rows.",
        "baseline": "The period with which this one is compared.",
        "importance_sum": "The sum, over the node's columns, of their mean absolute contributions.",
        "importance_share": "importance_sum over the root's.",
        "mean_contribution": "The node's mean contribution in these rows, with its sign.",
        "psi": "The population stability index of the node's contributions, against the baseline.",
        "input_psi": "The largest stability index among the node's columns, "
        "over the values present.",
        "missing_rate": "The share of the node's cells that are missing.",
        "missing_p_adjusted": "The chance of so large a rise in missing cells since the baseline "
        "without a change, adjusted by Holm's method.",
        "relative_shift": "How far the contributions' mean and spread have moved, in standard "
        "deviations of the baseline's output.",
        "p_value": "The chance of so large a change without drift.",
    },
    chart=Chart(
        toward_pos_label(drift_lines),
        "Drift",
        "A line rises when a concept's contributions are spread otherwise than in the baseline. "
        "The dashed line is the usual limit of 0.2. The index is blind to size, so a concept above "
        "it is no finding if it barely moves the output, or if chance explains it.",
        views=each_class("psi"),
    ),
)
