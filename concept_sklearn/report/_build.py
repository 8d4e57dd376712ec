"""Computing a report: which tables apply, in what order, and what they add to ``meta``."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from .._evaluation import AblationOptions, Evaluation
from .._scores import Scoring, as_scorers
from .._support.errors import UndefinedScore
from .._support.messages import check_choice, warn
from ..ablation import Ablation
from ._assessment import Assessment, Rivalry, assess
from ._provenance import describe, notes_on_bands
from ._report import ConceptReport
from .tables import TABLES, Breakdowns, Computed, Need, Request, Scope, TableSpec

PERFORMANCE = "performance"  # no table, since it has no paths, but `include` may name it
_MOST_CORRELATED_COLUMNS = 5_000  # a square matrix of 200 MB
# A table that needs none of these reads X alone, on one thread.
_USES_WORKERS: set[Need] = {"labels", "contributions", "protected"}
# A table that needs one of these is misled by rows that the model has seen.
_NEEDS_NEW_ROWS: set[Need] = {"labels", "segments", "protected", "periods"}


def build_report(
    evaluation: Evaluation,
    *,
    ablation: Ablation,
    scoring: Scoring,
    options: AblationOptions,
    scope: Scope,
    breakdowns: Breakdowns,
    rivalry: Rivalry,
    include: Iterable[str] | None,
) -> ConceptReport:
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
        evaluation=evaluation,
        ablation=ablation,
        scoring=scoring,
        options=options,
        scope=scope,
        breakdowns=breakdowns,
        tables=names,
    )
    results = _compute(request, [TABLES[name] for name in names])
    # Cross-fitted performance costs the folds, which a user who names only other tables is spared.
    has_folds = any("labels" in TABLES[name].needs for name in names)
    is_asked_for = include is None or PERFORMANCE in include or bool(rivalry)
    if is_asked_for or has_folds or not evaluation.is_cross_fitted:
        assessment = assess(evaluation, breakdowns, rivalry, options.threshold)
    else:
        assessment = Assessment(meta={"metric": None, "skipped": "It was not in `include`."})
    meta = _meta(evaluation, results, assessment)
    meta["skipped"] = dict(sorted(skipped.items()))
    meta["notes"] += notes_on_bands([*breakdowns.segments, *breakdowns.protected])
    tables = {name: result.table for name, result in results.items()}
    matrices = {name: m for result in results.values() for name, m in result.matrices.items()}
    details = {name: frame for each in results.values() for name, frame in each.details.items()}
    details |= assessment.frames
    return ConceptReport(evaluation.binding.graph, tables, matrices, meta, details)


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
    if evaluation.task.classes is None or len(evaluation.task.classes) <= 2:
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
    if breakdowns.periods is None:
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


def _compute(request: Request, specs: Sequence[TableSpec]) -> dict[str, Computed]:
    evaluation = request.evaluation
    needs = {need for spec in specs for need in spec.needs}
    if "labels" in needs:
        # Bad labels come to light before any long work. An undefined score costs no other table.
        with suppress(UndefinedScore):
            evaluation.check_labels()
    results: dict[str, Computed] = {}

    def compute(spec: TableSpec) -> None:
        result = spec.compute(request)
        results[spec.name] = result if isinstance(result, Computed) else Computed(result)

    def read_the_rows() -> None:
        for spec in specs:
            if _USES_WORKERS.isdisjoint(spec.needs):
                compute(spec)
        evaluation.fingerprint()

    def read_the_model() -> None:
        if "contributions" in needs:
            evaluation.attributor()

    # Neither of these can be split between workers, so they run side by side.
    evaluation.workers.threads(lambda work: work(), [read_the_rows, read_the_model])
    # Scoring goes first: it predicts the intact rows, which the attribution's guard then reuses.
    for spec in sorted(specs, key=lambda spec: "labels" not in spec.needs):
        if spec.name not in results:
            compute(spec)
    return {spec.name: results[spec.name] for spec in specs}


def _meta(
    evaluation: Evaluation, results: Mapping[str, Computed], assessment: Assessment
) -> dict[str, Any]:
    row_limits = {name: each.row_limit for name, each in results.items() if each.row_limit}
    if any("contributions" in TABLES[name].needs for name in results):
        budget = len(evaluation.explained_rows()), "the attribution's evaluation budget"
        row_limits = {"attribution": budget} | row_limits
    n_rows = evaluation.sample.n_rows
    meta = describe(evaluation)
    meta["sampling"] = {
        what: {"rows": most, "of": n_rows, "limit": cause}
        for what, (most, cause) in row_limits.items()
        if most < n_rows
    }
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
