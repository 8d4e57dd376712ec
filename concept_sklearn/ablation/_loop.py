"""The loop over folds, strategies and concepts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .._model import Predictions
from .._support.cache import Cache
from .._support.messages import listed, warn
from .._support.parallel import Workers
from ._base import BaseAblation, Caveat
from ._context import AblationContext
from ._decisions import Decisions, check_threshold
from ._scorers import Judge, Scorer
from ._study import Study
from ._table import Detail, Outcome, Results, build_table
from ._tally import Baseline, Tally

Columns = tuple[int, ...]
_LARGE_JOB = 20_000_000
"""Scored rows from which a compiled AUC pays."""


@dataclass
class _Plan:
    strategies: Mapping[str, BaseAblation]
    scorers: list[Scorer]
    n_predictions: int
    detail: Detail | None
    n_workers: int


@dataclass
class _Batch:
    outcomes: list[Outcome] = field(default_factory=list)
    caveats: dict[Caveat, np.ndarray] = field(default_factory=dict)
    engine: tuple[str, str] = ("", "")


def run_study(
    study: Study,
    strategies: Mapping[str, BaseAblation],
    scorers: Sequence[Scorer],
    column_sets: Sequence[np.ndarray | str],
    workers: Workers,
    detail: Detail | None = None,
    warns: bool = True,
) -> Results:
    """Score each set of columns (or give the reason for skipping it), per strategy and scorer.

    ``detail`` adds uncertainty and the effect on decisions.
    """
    for strategy in strategies.values():
        trainer = study.training.fit if study.training else None
        strategy._check(getattr(trainer, "estimator", None) if trainer else study.model)
    if detail is not None:
        check_threshold(detail.threshold, study.view)
    keys = [item if isinstance(item, str) else tuple(item.tolist()) for item in column_sets]
    distinct = [key for key in dict.fromkeys(keys) if not isinstance(key, str)]
    n_folds = len(study.tests)
    n_rows = sum(len(study.y[rows]) for rows in study.tests)
    n_repeats = sum(getattr(strategy, "n_repeats", 1) for strategy in strategies.values())
    scorers = _expand(study, scorers)
    plan = _Plan(strategies, scorers, n_rows * len(distinct) * n_repeats, detail, workers.count)

    models, shared = [None], workers.share(study)
    if study.splits is not None:
        models = workers.map(Study.fit, [(shared, k) for k in range(n_folds)], "Fitting folds")
    n_chunks = max(1, min(len(distinct), max(workers.chunks, n_folds) // n_folds))
    chunks = [distinct[start::n_chunks] for start in range(n_chunks)]
    jobs = [(k, label, chunk) for k in range(n_folds) for label in strategies for chunk in chunks]
    models = [None if model is None else workers.share(model) for model in models]
    tasks = [(shared, plan, models[k], k, label, chunk) for k, label, chunk in jobs]
    batches = workers.map(_run_batch, tasks, "Ablating concepts")

    study.cache = Cache()  # the folds' encoded rows are large
    outcomes: dict[tuple[str, Any], list[Outcome]] = {}
    caveats: dict[str, dict[Caveat, set[int]]] = {label: {} for label in strategies}
    for (_, label, chunk), batch in zip(jobs, batches, strict=True):
        for key, outcome in zip(chunk, batch.outcomes, strict=True):
            outcomes.setdefault((label, key), []).append(outcome)
        for caveat, columns in batch.caveats.items():
            caveats[label].setdefault(caveat, set()).update(columns.tolist())
    table = build_table(study, strategies, scorers, keys, outcomes, caveats, detail is not None)
    paths, reasons = (
        dict.fromkeys(part) for part in zip(*(b.engine for b in batches), strict=True)
    )
    engine = {"path": " and ".join(paths), "reason": "; ".join(filter(None, reasons))}
    lost = {j for key in distinct for j in key}
    notes = {
        f"{caveat.text}: {listed(study.names[j] for j in sorted(columns & lost))}.": caveat.warns
        for found in caveats.values()
        for caveat, columns in found.items()
        if columns & lost
    }
    _check_some_score(table)
    for note in notes if warns else ():
        if notes[note]:
            warn(note)
    return Results(table, engine, list(notes))


def _expand(study: Study, scorers: Sequence[Scorer]) -> list[Scorer]:
    """A callable that returns a dict stands for one scorer per key."""
    result = []
    for scorer in scorers:
        score = scorer.how(study.model, study.X, study.y) if scorer.kind == "callable" else None
        keys = list(score) if isinstance(score, Mapping) else []
        result += [replace(scorer, label=key, key=key) for key in keys] or [scorer]
    return result


def _check_some_score(table: pd.DataFrame) -> None:
    if len(table) and table["baseline_score"].isna().all():
        row = table.loc[table["note"].str.len().idxmax()]
        raise ValueError(
            f"The scorer {row['scoring']!r} cannot score this model on these rows: {row['note']}. "
            "Choose another scorer, or pass rows (or fewer folds) that hold every class."
        )


def _run_batch(
    study: Study, plan: _Plan, model: Any, fold: int, label: str, chunk: list[Columns]
) -> _Batch:
    custom = any(scorer.kind == "callable" for scorer in plan.scorers)
    native = "a custom scorer needs the real model and rows" if custom else ""
    context = study.cache.get(
        (fold, plan.n_predictions),
        lambda: study.context(fold, model, plan.n_predictions, native, Workers(plan.n_workers)),
        keep=plan.n_workers,
    )
    strategy = plan.strategies[label]
    baselines, decisions = context._cache.get(
        ("baselines", label), lambda: _baselines(study, plan, fold, context, strategy)
    )
    batch = _Batch(
        caveats=context._cache.get(("caveats", label), lambda: strategy._caveats(context))
    )
    for columns in chunk:
        tallies = [Tally(baseline, getattr(strategy, "n_repeats", 1)) for baseline in baselines]
        effects = []
        # The same stream for every concept: no result depends on what else is computed, or where.
        rng = np.random.default_rng([study.settings.seed, fold])
        for predictions in strategy.ablate(context, np.array(columns), rng):
            if not isinstance(predictions, Predictions):
                raise TypeError(f"{label}: ablate must yield results of context.predict(...).")
            for tally in tallies:
                tally.add(predictions)
            if decisions is not None:
                effects.append(decisions(predictions))
        batch.outcomes.append(Outcome([tally.finish() for tally in tallies], effects))
    batch.engine = context._engine()
    return batch


def _baselines(
    study: Study, plan: _Plan, fold: int, context: AblationContext, strategy: BaseAblation
) -> tuple[list[Baseline], Decisions | None]:
    predictions, view, detail = strategy.baseline(context), context._view, plan.detail
    predictions[next(iter(predictions.methods), "predict")]  # a model's error is not a scorer's
    if view.classes is not None and not np.array_equal(
        view.classes, np.asarray(study.view.classes)
    ):
        raise ValueError(
            "A class is absent from the training rows of a fold. Merge or drop rare classes, or "
            "pass X and y to score the fitted model."
        )
    groups = None if study.groups is None else pd.factorize(study.groups[study.pool(fold)])[0]
    n_bootstrap = 0 if detail is None else detail.n_bootstrap
    baselines, is_large = [], plan.n_predictions > _LARGE_JOB
    for scorer in plan.scorers:
        judge: Judge | str
        try:
            judge = Judge(scorer, view, context.y, context._weights, detail is not None, is_large)
        except ValueError as error:
            judge = str(error)
        baselines.append(
            Baseline(
                judge, predictions, context._pool.shape[0], groups, n_bootstrap, study.settings.seed
            )
        )
    if detail is None:
        return baselines, None
    return baselines, Decisions(view, predictions, context._weights, detail.threshold)
