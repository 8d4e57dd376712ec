"""Computing a night's report: only what its rules read, on the terms of the review."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..._data import Columns, TableLike, select_columns
from ..._evaluation import AblationOptions, FittedState, population_of
from ..._support.files import PathLike
from ..._support.parallel import Workers
from .._baseline import read_baseline, read_breakdowns, reviewed_attributes, signed_terms
from .._build import build_report
from .._report import ConceptReport, contents_of, report_of_check
from ..contents import Contents, without_performance
from ..findings import RULES, Result, Verdict, known_records, run_rules, signed_limits
from ..performance import read_comparisons
from ..rules import Facts, Finding, Rule
from ..spec import Request, Scope, unmet_needs
from ._refusals import Refusals, find_refusals
from ._waivers import Waivers, read_waivers

_NIGHT_RULES = [rule for rule in RULES.values() if rule.night]
_NIGHT_OUTPUTS = {"importance_sum", *(rule.evidence for rule in _NIGHT_RULES if rule.evidence)}
_LASTING = 0.1  # of the review's rows
_NO_ROWS = "The model takes none of these rows."


@dataclass(frozen=True)
class Night:
    """The rows to check, as the user passed them."""

    X: TableLike
    beside: Mapping[str, Any]
    """The arguments of `population_of` that have a value per row, such as ``y``."""
    attributes: Mapping[str, Any]


def check_night(
    state: FittedState,
    workers: Workers,
    night: Night,
    against: ConceptReport | PathLike,
    limits: Mapping[str, float],
    waive: Waivers | None,
) -> ConceptReport:
    if night.X is None:
        raise TypeError("X is None. Pass the rows to check.")
    if isinstance(against, str | os.PathLike):
        against = ConceptReport.load(against)
    if not isinstance(against, ConceptReport):
        raise TypeError(
            "against must be a ConceptReport, or the path of a saved one; got "
            f"{type(against).__name__}. Make a review with explainer.report(X, y)."
        )
    review = contents_of(against)
    limits = signed_limits(review, limits)
    waivers = read_waivers(waive, state.binding.graph)
    given = {what: labels for what, labels in night.attributes.items() if labels is not None}
    names = {*state.binding.names, *Columns(night.X)}
    night = replace(night, attributes=reviewed_attributes(review, names) | given)
    own = select_columns(night.X, state.schema.labels)

    refusals = None
    try:
        request = _request(state, workers, night, against)
        contents = contents_of(build_report(request, review))
    except Exception:  # each library refuses rows with exceptions of its own
        has_groups = night.beside["groups"] is not None or state.design.group_column is not None
        refusals = find_refusals(state, own, review, has_groups=has_groups)
        if refusals is None:
            raise
        request, contents = _without(refusals, state, workers, night, against)

    refused = [] if refusals is None else refusals.records
    check: dict[str, Any] = {"waivers": waivers, "refused": refused}
    contents = replace(contents, meta={**contents.meta, "limits": limits, "check": check})
    facts, results = run_rules(contents, {})
    # A review of many periods is slow to judge, so only the rules that found something do that.
    reviewed, in_review = run_rules(
        review, limits, [each.rule for each in results if each.findings]
    )
    check["known"] = list(_known(reviewed, in_review))
    check["due"] = list(_due(request, results, reviewed))
    return report_of_check(contents, Verdict(facts, results))


def _request(state: FittedState, workers: Workers, night: Night, against: ConceptReport) -> Request:
    population = population_of(state, workers, night.X, **night.beside, attributes=night.attributes)
    evaluation = population.evaluation
    review = read_baseline(against, evaluation, groups=None)
    threshold, favourable = signed_terms(review, threshold=None, favourable=None)
    return Request(
        population=population,
        ablation=None,
        scoring=None,
        breakdowns=read_breakdowns(population, None, review),
        options=AblationOptions(threshold, n_bootstrap=0),
        scope=Scope.checked(evaluation.binding, None, None),
        comparisons=read_comparisons(evaluation, favourable, challengers=None),
        baseline=contents_of(against),
        include=_NIGHT_OUTPUTS,
        is_check=True,
    )


def _without(
    refusals: Refusals, state: FittedState, workers: Workers, night: Night, against: ConceptReport
) -> tuple[Request, Contents]:
    """Check the rows that the model takes, since they may show other faults."""
    review = contents_of(against)
    if refusals.n_taken:
        taken = Night(*map(refusals.leave_out, (night.X, night.beside, night.attributes)))
        request = _request(state, workers, taken, against)
        contents = contents_of(build_report(request, review))
        note = (
            f"The model cannot take {refusals.n_rows - refusals.n_taken:,} of the "
            f"{refusals.n_rows:,} rows. All other figures are of the rest."
        )
        meta = {**contents.meta, "notes": [note, *contents.meta["notes"]]}
        return request, replace(contents, meta=meta)

    # A row that the model does take describes it, and shows that the review is its own.
    beside = {} if state.design.group_column is None else {"groups": [0]}
    request = _request(state, workers, Night(refusals.host, beside, {}), against)
    contents = contents_of(build_report(replace(request, include=()), review))
    meta = {**contents.meta, "n_rows": 0, "n_groups": None, "data_hash": "", "notes": [_NO_ROWS]}
    meta["performance"] = without_performance(_NO_ROWS)
    for key in ("skipped", "skipped_details"):
        meta[key] = dict.fromkeys(meta[key], _NO_ROWS)
    return request, replace(contents, meta=meta)


def _compares(rule: Rule) -> bool:
    """Whether it finds a change since a baseline, and not a fault of the rows by themselves."""
    return rule.evidence != "performance"


def _known(review: Facts, results: list[Result]) -> Iterator[dict[str, Any]]:
    for rule, obstacle, findings in results:
        if _compares(rule):
            findings = [finding for finding in findings if _has_lasted(review, finding)]
        if rule.usual is not None and not obstacle and (sizes := rule.usual(review)):
            findings = [*findings, Finding("medium", review.graph.root, "", 0, 0, sizes=sizes)]
        yield from known_records(rule, findings)


def _has_lasted(review: Facts, finding: Finding) -> bool:
    """Whether a change had become the state of things by the review's end.

    One that was over, or an odd last day, must not excuse every night to come. Nor can a change
    since an earlier baseline be what sets a night apart from the review.
    """
    is_dated = "attribution_drift" in review.tables and "baseline_rows" not in review.meta
    if not (finding.is_ongoing and is_dated):
        return False
    sizes = review.tables["attribution_drift"].groupby("period", sort=False)["n_rows"].first()
    return bool(sizes.iloc[sizes.index.get_loc(finding.since) :].sum() >= _LASTING * sizes.sum())


def _due(request: Request, results: list[Result], review: Facts) -> Iterator[str]:
    """Yield the codes of the rules without which these rows cannot pass."""
    unmet = unmet_needs(request)
    for rule, obstacle, _ in results:
        is_possible = not obstacle or _suits_the_model(rule, obstacle, review)
        if is_possible and unmet.keys().isdisjoint(rule.night_needs):
            yield rule.code


def _suits_the_model(rule: Rule, obstacle: str, review: Facts) -> bool:
    """No review can mend it that a ranker has no slopes, or a regressor no impact ratio."""
    if not _compares(rule):
        return not rule.obstacle(review)
    without_slopes = review.meta["skipped"].get("concept_skill")
    return not (
        review.headline_score() is not None and without_slopes and without_slopes in obstacle
    )
