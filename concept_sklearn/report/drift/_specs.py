"""A report's outputs: the table of drift, and the profile that later reports compare with."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import compress

from ..._data import Grouping
from ..._evaluation import Accumulator
from ..contents import Contents
from ..spec import (
    STABILITY,
    Chart,
    Computed,
    Output,
    Request,
    Stored,
    each_class,
    once_per_report,
    toward_pos_label,
)
from ._figure import drift_lines
from ._periods import describe_periods
from ._spread import FEWEST_REVIEWED, Review, has_spread, is_often_odd
from ._stored import BASELINE, NEW_ROWS, read_bins, read_profile, store_profile
from ._survey import Survey
from ._table import drift_table, spread_of_periods

_FAR_SMALLER = 0.25  # of the rows of a period of the review


@once_per_report
def survey_all_rows(request: Request) -> Survey:
    # The fitted model explains even its training rows, since new rows will meet that one.
    whole = Grouping.of_one_label("period", BASELINE)
    return Survey.in_own_bins("profile", request.population, whole, "contributions", base=0)


def _survey_for_spread(request: Request) -> Survey | None:
    """Return how to see each period as a later report will see its rows."""
    periods = request.breakdowns.periods
    if periods is None or len(periods.labels) < FEWEST_REVIEWED:
        return None
    return replace(survey_all_rows(request), name="spread", periods=periods, base=None)


def _accumulators(request: Request) -> dict[Hashable, Accumulator]:
    accumulators = survey_all_rows(request).accumulators()
    if (by_period := _survey_for_spread(request)) is not None:
        accumulators |= by_period.accumulators()
    return accumulators


def _store(request: Request) -> Stored:
    survey = survey_all_rows(request)
    (profile,) = survey.profiles(request.totals)
    frames, meta = store_profile(profile, survey.bins, survey.input_bins, request.evaluation)
    if (by_period := _survey_for_spread(request)) is not None:
        frames = {**frames, **spread_of_periods(by_period.profiles(request.totals), profile)}
    return Stored(frames, meta)


PROFILE = Output(
    name="profile",
    is_table=False,
    needs=["few_columns", "contributions"],
    comes_with=lambda other: "contributions" in other.needs,
    accumulators=_accumulators,
    reads_sample=False,
    store=_store,
)


def periods_to_compare(request: Request) -> Grouping:
    """Rows without periods are compared with their baseline as one."""
    return request.breakdowns.periods or Grouping.of_one_label("period", NEW_ROWS)


@once_per_report
def _survey_periods(request: Request) -> Survey:
    population = request.population
    periods = periods_to_compare(request)
    if (stored := request.stored("profile")) is not None:
        return Survey("drift", population, periods, "contributions", *read_bins(stored))
    base = request.breakdowns.baseline
    return Survey.in_own_bins("drift", population, periods, "held-out contributions", base)


def _compute(request: Request) -> Computed:
    survey = _survey_periods(request)
    profiles = survey.profiles(request.totals)
    review = None
    if request.baseline is not None and (stored := request.stored("profile")) is not None:
        profiles.insert(0, read_profile(stored))
        review = Review(request.baseline, stored.frames)
    base = request.breakdowns.baseline
    classes = request.evaluation.attributor().output_names()
    binding = request.evaluation.binding
    table = drift_table(binding, classes, survey.periods.name, profiles, base, review=review)
    if request.baseline is None:
        return Computed(table, meta={"baseline": profiles[base].label})
    earlier = request.baseline.meta
    rows = {
        "n_rows": profiles[base].n_rows,
        "data_hash": earlier["data_hash"],
        "date": earlier["date"],
        "in_sample": earlier["profile"]["training_rows"],
        "periods": earlier["periods"],
        "has_group_sums": earlier["profile"]["has_group_sums"],
    }
    if review is not None and "spread" in review.frames:
        rows["often_missing"] = list(compress(binding.paths, is_often_odd(review, "missing")))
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
    reviewed, own = baseline.meta["periods"], describe_periods(request.breakdowns.periods)
    n_rows = request.population.n_rows if own is None else own["typical_rows"] or 0
    if has_spread(reviewed, FEWEST_REVIEWED) and n_rows < _FAR_SMALLER * reviewed["typical_rows"]:
        yield (
            f"These batches are far smaller than the review's periods, of about "
            f"{reviewed['typical_rows']:,} rows each. A shorter stretch of time may differ more "
            "than those did. Check more rows at once, or review by shorter periods."
        )


ATTRIBUTION_DRIFT = Output(
    name="attribution_drift",
    about="How far each concept's contributions and values moved from the baseline.",
    method="""
    The index uses at most 18 bins, which are found from up to 20,000 of the baseline's rows. Half a
    row is added to each.

    - Numbers are cut at their deciles. A value that would fill a bin gets its own, and so does each
      side well outside the range.
    - The 14 most frequent levels get a bin each, which other levels of ten rows or more share. Rare
      and new levels are spread over four more bins.
    - A new number inside the range may hardly move the index, so pass codes as a category.

    `p_value` comes from the chi-squared approximation, with a Rao-Scott correction for `groups`.
    Where [the spread of periods](#how-much-periods-differ) is known, the mean contribution or the
    importance must also have moved by more than is usual.

    Only a report has the columns on inputs and missing values. `input_psi` is NaN for a column that
    the model never reads, for text without a level of ten rows, and with under 30 values on either
    side.
    """,
    compute=_compute,
    accumulators=lambda request: _survey_periods(request).accumulators(),
    reads_sample=False,
    needs=["periods", "contributions"],
    columns={
        "importance_sum": "The sum, over the node's columns, of their mean absolute contributions.",
        "importance_share": "`importance_sum` over the root's.",
        "mean_contribution": "The node's mean contribution in these rows, with its sign.",
        "psi": "The population stability index of the node's contributions, against the baseline. "
        "Small periods have a high one by chance.",
        "input_psi": "The same index for a column's own values, leaving out the missing ones. A "
        "concept has the largest among its columns.",
        "usual_input_psi": "The `input_psi` that ordinary periods reach, at two standard "
        "deviations above their mean. Blank with too few periods.",
        "missing_rate": "The share of the node's cells that are missing.",
        "missing_p_value": "The chance of so large a rise in missing cells without a change.",
        "missing_p_adjusted": "`missing_p_value`, adjusted by Holm's method.",
        "relative_shift": "How far the contributions' mean and spread have moved, in standard "
        "deviations of the baseline's output.",
        "p_value": "The chance of so large a change without drift.",
    },
    chart=Chart(
        toward_pos_label(drift_lines),
        STABILITY,
        "A line rises when a concept's contributions are spread otherwise than in the baseline. "
        "The dashed line is the usual limit of 0.2. The index is blind to size, so a concept above "
        "it is no finding if it barely moves the output, or if chance explains it.",
        views=each_class("psi"),
    ),
)
