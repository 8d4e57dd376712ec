"""How contributions and inputs have changed: since a baseline period, or since other rows."""

from __future__ import annotations

from collections.abc import Iterator

from ... import metrics, plotting
from ..._data import Grouping
from ..monitoring import Baseline, Survey
from ..spec import Chart, Computed, Output, Request, each_class, toward_pos_label

_NEW_ROWS = "new rows"  # their label, if they have no periods


def _baseline(request: Request) -> Baseline | int:
    if request.baseline is None:
        return request.breakdowns.baseline
    return Baseline.of_report(request.baseline, request.evaluation)


def _survey(request: Request) -> Survey:
    population, breakdowns = request.population, request.breakdowns
    periods, baseline = breakdowns.periods, _baseline(request)

    def plan() -> Survey:
        if not isinstance(baseline, Baseline):
            assert periods is not None
            return Survey.in_own_bins(
                "drift", population, periods, baseline, "held-out contributions"
            )
        grouping = periods or Grouping.of_one_label("period", _NEW_ROWS)
        return Survey(
            "drift", population, grouping, "contributions", baseline.bins, baseline.input_bins
        )

    return request.evaluation.cached(_survey, plan)


def _compute(request: Request) -> Computed:
    survey, baseline = _survey(request), _baseline(request)
    stats = survey.stats(request.totals)
    profile = survey.profile(stats, request.totals)
    if isinstance(baseline, Baseline):
        profile = profile.after(baseline.profile)
        table = metrics.drift_table(stats.binding, stats.classes, profile, base=0)
        rows = {
            "n_rows": int(profile.groups.n_rows[0]),
            "data_hash": baseline.data_hash,
            "date": baseline.date,
            "in_sample": baseline.is_training_rows,
        }
        meta = {"baseline": profile.groups.labels[0], "baseline_rows": rows}
        return Computed(table, meta=meta, notes=list(_notes(request, baseline)))
    p_value = None
    if stats.clusters is not None:
        p_value = metrics.p_values_over_clusters(
            stats.binding, stats.clusters, survey.bins, baseline
        )
    table = metrics.drift_table(stats.binding, stats.classes, profile, baseline, p_value=p_value)
    return Computed(table, meta={"baseline": profile.groups.labels[baseline]})


def _notes(request: Request, baseline: Baseline) -> Iterator[str]:
    if baseline.is_training_rows:
        yield (
            "The baseline of drift is the model's training rows. A model that has memorised them, "
            "as a forest does, answers new rows otherwise even if nothing has changed. `input_psi` "
            "is not affected. Held-out rows make a safer baseline."
        )
    if baseline.is_weighted != (request.evaluation.sample.weights is not None):
        yield (
            "Only one of these rows and the baseline is weighted, which alone may look like drift. "
            "For a weighted baseline, pass a report that was made with sample_weight."
        )


ATTRIBUTION_DRIFT = Output(
    name="attribution_drift",
    compute=_compute,
    accumulators=lambda request: _survey(request).accumulators(),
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
        toward_pos_label(plotting.drift_lines),
        "Drift",
        "A line rises when a concept's contributions are spread otherwise than in the baseline. "
        "The dashed line is the usual limit of 0.2. The index is blind to size, so a concept above "
        "it is no finding if it barely moves the output, or if chance explains it.",
        views=each_class("psi"),
    ),
)
