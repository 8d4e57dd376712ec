"""Computing a report: which tables apply, in what order, and what they add to ``meta``."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .._evaluation import AblationOptions, Evaluation, Population
from .._scores import Scoring, as_scorers
from .._support.errors import UndefinedScore
from .._support.messages import check_choice, warn
from ..ablation import Ablation
from ._assessment import Assessment, Assessor, Comparisons
from ._provenance import describe, notes_on_bands
from ._report import ConceptReport
from .monitoring import NO_PROFILE, PROFILE, Baseline
from .tables import TABLES, Breakdowns, Computed, Need, Request, Scope, TableSpec

PERFORMANCE = "performance"  # no table, since it has no paths, but `include` may name it
_MOST_CORRELATED_COLUMNS = 5_000  # a square matrix of 200 MB
_MOST_PROFILED_COLUMNS = 5_000  # a few MB of bins in a saved report
# A table that needs none of these reads X alone, on one thread.
_USES_WORKERS: set[Need] = {"labels", "contributions", "protected"}
# A table that needs one of these is misled by rows that the model has seen.
_NEEDS_NEW_ROWS: set[Need] = {"labels", "segments", "protected", "periods"}


def build_report(
    population: Population,
    *,
    ablation: Ablation,
    scoring: Scoring,
    options: AblationOptions,
    scope: Scope,
    breakdowns: Breakdowns,
    comparisons: Comparisons,
    include: Iterable[str] | None,
) -> ConceptReport:
    evaluation = population.evaluation
    if include is not None:
        include = [include] if isinstance(include, str) else list(include)
    lacking = _lacking(evaluation, scoring, breakdowns, is_default=include is None)
    skipped = {}
    for name, spec in TABLES.items():
        if reasons := [lacking[need] for need in spec.needs if need in lacking]:
            skipped[name] = reasons[0]
    names = _chosen_names(include, skipped)
    for name in TABLES.keys() - names:
        skipped.setdefault(name, "it was not in `include`.")

    request = Request(
        population=population,
        ablation=ablation,
        scoring=scoring,
        options=options,
        scope=scope,
        breakdowns=breakdowns,
        tables=names,
    )
    specs = [TABLES[name] for name in names]
    results = _compute_from_sample(request, [spec for spec in specs if spec.accumulators is None])
    # Cross-fitted performance costs the folds, which a user who names only other tables is spared.
    has_folds = any("labels" in spec.needs for spec in specs)
    is_asked_for = include is None or PERFORMANCE in include or bool(comparisons)
    is_scored = is_asked_for or has_folds or not evaluation.is_cross_fitted
    assessor = Assessor(population, breakdowns, comparisons, options.threshold, is_scored=is_scored)
    no_profile = _why_no_profile(evaluation, specs)
    survey = None if no_profile else Baseline.survey(population)

    accumulators = assessor.accumulators()
    if survey is not None:
        accumulators |= survey.accumulators()
    for spec in specs:
        if spec.accumulators is not None:
            accumulators |= spec.accumulators(request)
    request = replace(request, totals=population.add_up(accumulators))
    for spec in specs:
        if spec.accumulators is not None:
            results[spec.name] = _computed(spec, request)
    results = {name: results[name] for name in names}  # in the catalogue's order
    assessment = assessor.assessment(request.totals)

    meta = _meta(population, results, assessment)
    meta["skipped"] = dict(sorted(skipped.items()))
    meta["notes"] += notes_on_bands([*breakdowns.segments, *breakdowns.protected])
    tables = {name: result.table for name, result in results.items()}
    matrices = {name: m for result in results.values() for name, m in result.matrices.items()}
    details = {name: frame for each in results.values() for name, frame in each.details.items()}
    details |= assessment.frames
    if survey is None:
        meta[NO_PROFILE] = no_profile
    else:
        own = Baseline.surveyed(survey, request.totals)
        meta[PROFILE] = own.meta(evaluation)
        details |= own.frames()
    return ConceptReport(evaluation.binding.graph, tables, matrices, meta, details)


def _why_no_profile(evaluation: Evaluation, specs: Sequence[TableSpec]) -> str:
    """Say why this report cannot serve as a later one's baseline. Empty if it can."""
    if not any("contributions" in spec.needs for spec in specs):
        return "Its `include` had no table of contributions, such as 'importance_sum'."
    if len(evaluation.binding.names) > _MOST_PROFILED_COLUMNS:
        return f"A report on over {_MOST_PROFILED_COLUMNS:,} columns keeps none."
    return ""


def _lacking(
    evaluation: Evaluation, scoring: Scoring, breakdowns: Breakdowns, is_default: bool
) -> dict[Need, str]:
    """Return each need that cannot be met, with the reason to give for a table that has it."""
    lacking: dict[Need, str] = {}
    task = evaluation.task
    if evaluation.sample.y is None:
        reason = "it needs labels. Pass y with X."
        # An anomaly detector can be ablated without them, by the shift in its own score.
        if task.is_labelled or any(scorer.needs_labels for scorer in as_scorers(scoring, task)):
            lacking["labels"] = reason
        else:
            lacking["class_scores"] = reason
    if not task.has_class_scores:
        lacking["class_scores"] = (
            "ROC AUC needs a classifier that gives scores. Use the 'ablation' table instead."
        )
    if task.classes is None or len(task.classes) <= 2:
        lacking["several_classes"] = (
            "it needs a classifier with more than two classes. Use 'importance_sum' instead."
        )
    if task.positive is None and task.classes is not None and len(task.classes) > 2:
        lacking["one_output"] = "it needs one class to point toward. Set pos_label, and fit again."
    elif task.positive is None and task.n_outputs > 1:
        lacking["one_output"] = "the model has several outputs. Choose one with output=."
    if is_default and len(evaluation.binding.names) > _MOST_CORRELATED_COLUMNS:
        lacking["square_matrix"] = (
            f"it needs a square matrix, and X has over {_MOST_CORRELATED_COLUMNS:,} columns. "
            "Name it in `include` to compute it anyway."
        )
    if not breakdowns.segments:
        lacking["segments"] = "it needs `segments`."
    if not breakdowns.protected:
        lacking["protected"] = "it needs `protected`."
    if not breakdowns.has_drift:
        lacking["periods"] = "it needs `periods`."
    return lacking


def _chosen_names(include: Sequence[str] | None, skipped: Mapping[str, str]) -> list[str]:
    if include is None:
        return [name for name in TABLES if name not in skipped]
    if not include:
        raise ValueError("include is empty. Name at least one table, or leave it out.")
    for name in include:
        check_choice("table", name, [*TABLES, PERFORMANCE])
        if name in skipped:
            raise ValueError(f"Cannot compute {name!r}: {skipped[name]}")
    return [name for name in TABLES if name in include]


def _computed(spec: TableSpec, request: Request) -> Computed:
    result = spec.compute(request)
    return result if isinstance(result, Computed) else Computed(result)


def _compute_from_sample(request: Request, specs: Sequence[TableSpec]) -> dict[str, Computed]:
    evaluation = request.evaluation
    needs = {need for name in request.tables for need in TABLES[name].needs}
    if "labels" in needs:
        # Bad labels come to light before any long work. An undefined score costs no other table.
        with suppress(UndefinedScore):
            evaluation.check_labels()
    results: dict[str, Computed] = {}

    def read_the_rows() -> None:
        for spec in specs:
            if _USES_WORKERS.isdisjoint(spec.needs):
                results[spec.name] = _computed(spec, request)
        evaluation.fingerprint()

    def read_the_model() -> None:
        if "contributions" in needs:
            evaluation.attributor()

    # Neither of these can be split between workers, so they run side by side.
    evaluation.workers.threads(lambda work: work(), [read_the_rows, read_the_model])
    # Scoring goes first: it predicts the intact rows, which the attribution's guard then reuses.
    for spec in sorted(specs, key=lambda spec: "labels" not in spec.needs):
        if spec.name not in results:
            results[spec.name] = _computed(spec, request)
    return results


def _sampling(
    population: Population, results: Mapping[str, Computed], assessment: Assessment
) -> dict[str, dict[str, Any]]:
    """Return what did not use every row, with the number that it used and the cause."""
    evaluation, limits = population.evaluation, {}
    n_in_memory = evaluation.sample.n_rows
    in_memory = n_in_memory, population.why_sampled
    explains = any("contributions" in TABLES[name].needs for name in results)
    if explains and not population.covers("contributions"):
        budget = len(evaluation.explained_rows()), "the attribution's evaluation budget"
        limits["attribution"] = budget if budget[0] < n_in_memory else in_memory
    for name, result in results.items():
        if result.row_limit and result.row_limit[0] < n_in_memory:
            limits[name] = result.row_limit
        elif TABLES[name].reads_sample:
            limits[name] = in_memory
    limits |= dict.fromkeys([*assessment.sampled, "data_hash"], in_memory)
    return {
        what: {"rows": most, "of": population.n_rows, "limit": cause}
        for what, (most, cause) in limits.items()
        if most < population.n_rows
    }


def _meta(
    population: Population, results: Mapping[str, Computed], assessment: Assessment
) -> dict[str, Any]:
    evaluation = population.evaluation
    meta = describe(evaluation)
    meta["n_rows"] = population.n_rows
    meta["sampling"] = _sampling(population, results, assessment)
    meta["notes"] = list(dict.fromkeys(note for each in results.values() for note in each.notes))
    meta["notes"] += assessment.notes
    meta[PERFORMANCE] = dict(assessment.meta)
    is_scored = assessment.meta["metric"] is not None
    if is_scored or any(_NEEDS_NEW_ROWS.intersection(TABLES[name].needs) for name in results):
        for message in evaluation.leaks():
            warn(message)
            meta["notes"].append(message)
    for result in results.values():
        meta |= result.meta
    return meta
