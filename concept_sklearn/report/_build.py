"""Computing a report: which outputs apply, in what order, and what they add to ``meta``."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from .._evaluation import Accumulator, Population
from .._support.errors import Skipped, UndefinedScore
from .._support.messages import check_choice, warn
from ._provenance import describe, notes_on_bands, notes_on_hidden_labels
from ._report import ConceptReport
from .contents import Contents
from .drift import describe_periods
from .spec import Breakdowns, Comparisons, Computed, Need, Output, Request, unmet_needs
from .tables import OUTPUTS

# A table that needs none of these reads X alone, on one thread.
_USES_WORKERS: set[Need] = {"labels", "contributions", "protected"}
# An output that needs one of these is misled by rows that the model has seen.
_NEEDS_NEW_ROWS: set[Need] = {"labels", "segments", "protected", "periods"}

_Result = Computed | Skipped


def build_report(request: Request, baseline: object) -> ConceptReport:
    """``baseline`` is what `read_baseline` returned."""
    if isinstance(baseline, Population):
        baseline = _store_rows(request, baseline)
    if isinstance(baseline, Contents):
        request = replace(request, baseline=baseline)
    outputs, skipped = _choose(request)
    request = replace(request, outputs={output.name: output.needs for output in outputs})
    early = _compute_from_sample(request, outputs)
    request = _with_totals(request, outputs)

    results: dict[str, Computed] = {}
    tables: dict[str, pd.DataFrame] = {}
    matrices: dict[str, pd.DataFrame] = {}
    details: dict[str, pd.DataFrame] = {}
    for output in outputs:
        result = early.get(output.name) or _compute(output, request)
        if isinstance(result, Skipped):
            skipped[output.name] = result.reason
            continue
        results[output.name] = result
        matrices |= result.matrices
        if result.frame is not None:
            frames = tables if output.is_table else details
            frames[output.name] = result.frame

    meta = _meta(request, results, skipped)
    if not request.is_check:
        _store(request, outputs, meta, details)
    return ConceptReport(request.evaluation.binding.graph, tables, matrices, meta, details)


def _store_rows(request: Request, rows: Population) -> Contents:
    """Return what a report on other rows would store, to serve as this request's baseline."""
    whole = Breakdowns(segments=[], protected=[], references=[], periods=None, baseline=0)
    comparisons = Comparisons(request.comparisons.favourable)
    request = replace(request, population=rows, breakdowns=whole, comparisons=comparisons)
    unmet = unmet_needs(request).keys() - {"few_columns"}  # nothing of these rows is saved
    outputs = [each for each in OUTPUTS.values() if each.store and unmet.isdisjoint(each.needs)]
    request = replace(request, outputs={output.name: output.needs for output in outputs})
    try:
        request = _with_totals(request, outputs)
    except ValueError as error:
        raise ValueError(f"The rows of baseline cannot be explained. {error}") from error
    meta = describe(rows.evaluation) | {"n_rows": rows.n_rows, "date": None, "periods": None}
    details: dict[str, pd.DataFrame] = {}
    _store(request, outputs, meta, details)
    return Contents(rows.evaluation.binding.graph, {}, {}, meta, details)


def _choose(request: Request) -> tuple[list[Output], dict[str, str]]:
    """Return the outputs to compute, and the reason for each of the others."""
    include = request.include
    unmet = unmet_needs(request)
    named = [] if request.is_check else _check_include(include, unmet)
    chosen, skipped = [], {}
    for name, output in OUTPUTS.items():
        lacking = [need for need in output.needs if need in unmet]
        if output in named:
            chosen.append(output)
        elif request.is_check and name not in (include or ()):
            skipped[name] = "a check computes only what monitoring needs. Use `report`."
        elif lacking:
            skipped[name] = unmet[lacking[0]]
        elif request.is_check or include is None or any(map(output.comes_with, named)):
            chosen.append(output)
        else:
            skipped[name] = "it was not in `include`."
    return chosen, skipped


def _check_include(include: Collection[str] | None, unmet: Mapping[Need, str]) -> list[Output]:
    """Return the outputs that the user named. Refuse any that cannot be computed."""
    if include is None:
        return []
    if not include:
        raise ValueError("include is empty. Name at least one table, or leave it out.")
    for name in include:
        check_choice("table", name, OUTPUTS)
    named = [output for name, output in OUTPUTS.items() if name in include]
    for output in named:
        for need in output.needs:
            if need in unmet and need != "few_columns":
                raise ValueError(f"Cannot compute {output.name!r}: {unmet[need]}")
    return named


def _compute(output: Output, request: Request) -> _Result:
    if output.compute is None:
        return Computed(None)
    result = output.compute(request)
    return Computed(result) if isinstance(result, pd.DataFrame) else result


def _compute_from_sample(request: Request, outputs: Sequence[Output]) -> dict[str, _Result]:
    """Compute the tables that read no sums. The other outputs then reuse their model's answers."""
    evaluation = request.evaluation
    tables = [output for output in outputs if output.is_table and output.accumulators is None]
    if request.is_needed("labels"):
        # Bad labels come to light before any long work. An undefined score costs no other table.
        with suppress(UndefinedScore):
            evaluation.check_labels()
    results: dict[str, _Result] = {}

    def read_the_rows() -> None:
        for table in tables:
            if _USES_WORKERS.isdisjoint(table.needs):
                results[table.name] = _compute(table, request)
        evaluation.fingerprint()

    def read_the_model() -> None:
        if request.is_needed("contributions"):
            evaluation.attributor()

    # Neither of these can be split between workers, so they run side by side.
    evaluation.workers.threads(lambda work: work(), [read_the_rows, read_the_model])
    # Scoring goes first: it predicts the intact rows, which the attribution's guard then reuses.
    for table in sorted(tables, key=lambda table: "labels" not in table.needs):
        if table.name not in results:
            results[table.name] = _compute(table, request)
    return results


def _with_totals(request: Request, outputs: Sequence[Output]) -> Request:
    """Take the sums of all outputs together, so that the rows are read once."""
    accumulators: dict[Hashable, Accumulator] = {}
    for output in outputs:
        if output.accumulators is not None:
            accumulators |= output.accumulators(request)
    return replace(request, totals=request.population.add_up(accumulators))


def _store(
    request: Request,
    outputs: Sequence[Output],
    meta: dict[str, Any],
    details: dict[str, pd.DataFrame],
) -> None:
    """Put each output's stored form where `Request.stored` finds it."""
    for output in outputs:
        if output.store is not None:
            stored = output.store(request)
            meta[output.name] = {**meta.get(output.name, {}), **stored.meta}
            details |= {f"{output.name}_{key}": frame for key, frame in stored.frames.items()}


def _meta(
    request: Request, results: Mapping[str, Computed], skipped: Mapping[str, str]
) -> dict[str, Any]:
    meta = describe(request.evaluation)
    meta["n_rows"] = request.population.n_rows
    meta["n_unlabelled"] = request.population.n_unlabelled
    meta["periods"] = describe_periods(request.breakdowns.periods)
    if request.baseline is not None and "limits" in request.baseline.meta:
        meta["limits"] = request.baseline.meta["limits"]
    meta["sampling"] = _sampling(request, results)
    meta["notes"] = _notes(request, results)
    for result in results.values():
        meta |= result.meta
    reasons = sorted(skipped.items())
    meta["skipped"] = {name: why for name, why in reasons if OUTPUTS[name].is_table}
    meta["skipped_details"] = {name: why for name, why in reasons if not OUTPUTS[name].is_table}
    return meta


def _notes(request: Request, results: Mapping[str, Computed]) -> list[str]:
    notes = list(dict.fromkeys(note for result in results.values() for note in result.notes))
    is_flagged = any(result.needs_new_rows for result in results.values())
    if is_flagged or any(map(request.is_needed, _NEEDS_NEW_ROWS)):
        for message in request.evaluation.leaks():
            warn(message)
            notes.append(message)
    attributes = [*request.breakdowns.segments, *request.breakdowns.protected]
    return notes + notes_on_bands(attributes) + notes_on_hidden_labels(attributes)


def _sampling(request: Request, results: Mapping[str, Computed]) -> dict[str, dict[str, Any]]:
    """Return what did not use every row, with the number that it used and the cause."""
    population, evaluation = request.population, request.evaluation
    n_in_memory = evaluation.sample.n_rows
    in_memory = n_in_memory, population.why_sampled
    limits = {}
    if request.is_needed("contributions") and not population.covers("contributions"):
        budget = len(evaluation.explained_rows()), "the attribution's evaluation budget"
        limits["attribution"] = budget if budget[0] < n_in_memory else in_memory
    for name, result in results.items():
        limit = in_memory
        if result.row_limit and result.row_limit[0] < n_in_memory:
            limit = result.row_limit
        if OUTPUTS[name].reads_sample:
            limits[name] = limit
        limits |= dict.fromkeys(result.sampled, limit)
    limits["data_hash"] = in_memory
    return {
        what: {"rows": most, "of": population.n_rows, "limit": cause}
        for what, (most, cause) in limits.items()
        if most < population.n_rows
    }
