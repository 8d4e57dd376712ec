"""Reading what a user passed to compare rows with: ``baseline``, and the labels per row."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from .. import metrics
from .._data import Grouping, is_partitioned
from .._evaluation import Evaluation, Population, population_of
from ._report import ConceptReport, contents_of
from .contents import OWN_BREAKDOWNS, Contents
from .drift import BASELINE, check_is_comparable, find_baseline, order_periods
from .spec import Breakdowns


def read_baseline(given: object, evaluation: Evaluation, groups: object) -> object:
    """Return a report's contents, or a `Population`. A period's label is returned as it is."""
    if isinstance(given, ConceptReport):
        check_is_comparable(contents_of(given), evaluation)
        return contents_of(given)
    is_table = len(getattr(given, "shape", ())) == 2 or isinstance(given, list)
    if not (is_partitioned(given) or is_table or hasattr(given, "columns")):
        return given
    column = groups if isinstance(groups, str) else None  # the baseline has that column too
    try:
        return population_of(evaluation.state, evaluation.workers, given, groups=column)
    except ValueError as error:
        raise ValueError(f"The rows of baseline cannot be explained. {error}") from error


def signed_terms(
    baseline: object, threshold: float | None, favourable: object
) -> tuple[float | None, object]:
    """Return the threshold and the favourable class: those given, or else the review's."""
    if not isinstance(baseline, Contents):
        return threshold, favourable
    signed = baseline.meta["performance"]
    return (
        signed.get("threshold") if threshold is None else threshold,
        signed.get("favourable") if favourable is None else favourable,
    )


def reviewed_attributes(review: Contents, columns: Collection[str]) -> dict[str, list[str]]:
    """Return those of the review's protected attributes and segments that are columns of X."""
    how, table = review.meta["performance"], review.details.get("performance")
    protected = list(how.get("references", {}))
    no_segments = {*OWN_BREAKDOWNS, *protected, *how.get("subgroups", {})}
    if (periods := review.tables.get("attribution_drift")) is not None:
        no_segments.add(periods["attribute"].iloc[0])
    breakdowns = [] if table is None else table["breakdown"].unique()
    segments = [name for name in breakdowns if name not in {*no_segments, how.get("periods")}]
    named = {
        what: [name for name in names if name in columns]
        for what, names in (("segments", segments), ("protected", protected))
    }
    return {what: names for what, names in named.items() if names}


def _signed_references(
    review: Contents, groupings: Sequence[Grouping], defaults: Sequence[int], given: Collection[Any]
) -> list[int]:
    """Take the review's reference groups, unless others were given or these rows have none."""
    signed = review.meta["performance"].get("references", {})
    references = list(defaults)
    for k, grouping in enumerate(groupings):
        if grouping.name in signed and grouping.name not in map(str, given):
            with suppress(ValueError):
                references[k] = grouping.position(signed[grouping.name], "reference group")
    return references


def read_breakdowns(population: Population, reference: object, baseline: object) -> Breakdowns:
    """``baseline`` is what `read_baseline` returned."""
    by_segment = population.groupings("segments")
    by_group = population.groupings("protected")
    by_period = population.groupings("periods", bands=False)
    if isinstance(baseline, Contents) and "performance" in baseline.details:
        labels = baseline.details["performance"].groupby("breakdown", sort=False)["label"].unique()
        by_segment = [each.in_same_bands(labels.get(each.name, [])) for each in by_segment]
        by_group = [each.in_same_bands(labels.get(each.name, [])) for each in by_group]
    if reference is not None and not by_group:
        raise ValueError("reference was given without protected. Pass both.")
    references = metrics.references_of(by_group, reference)
    by_segment = [population.without_rare_labels(each) for each in by_segment]
    by_group = [population.without_rare_labels(each) for each in by_group]
    if isinstance(baseline, Contents) and (reference is None or isinstance(reference, Mapping)):
        references = _signed_references(baseline, by_group, references, given=reference or {})
    if isinstance(baseline, Contents | Population):
        periods = order_periods(by_period) if by_period else None
        if periods is not None and BASELINE in periods.labels:
            raise ValueError(f"A period is called {BASELINE!r}, as the baseline is. Rename it.")
        return Breakdowns(by_segment, by_group, references, periods, 0)
    if by_period:
        return Breakdowns(by_segment, by_group, references, *find_baseline(by_period, baseline))
    if baseline is not None:
        raise ValueError(
            "baseline was given without periods. Pass both, or pass rows or a ConceptReport "
            "as baseline. ConceptReport.load opens a saved one."
        )
    return Breakdowns(by_segment, by_group, references, None, 0)
