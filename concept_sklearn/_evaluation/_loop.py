"""The loop over folds, strategies and sets of columns."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .._scores import BoundScorer, DecisionEffect, Decisions, FoldScore, Scorer, Tally, Units
from .._support.cache import Cache
from .._support.numbers import check_count
from .._support.parallel import SERIAL, Workers
from .._task import Caveat, Predictions
from ..ablation import BaseAblation, repeats_of
from ._context import open_fold
from ._folds import Common, Fold

Columns = tuple[int, ...]
_LARGE_JOB = 20_000_000  # scored rows from which a compiled AUC pays for its compiling
_FEWEST_RESAMPLES = 20  # a variance from fewer is itself off by a third


@dataclass(frozen=True)
class AblationOptions:
    """Asks for intervals and for the effect on decisions."""

    threshold: float | None = None
    n_bootstrap: int = 0

    def __post_init__(self) -> None:
        least = _FEWEST_RESAMPLES if self.n_bootstrap else 0
        check_count("n_bootstrap", self.n_bootstrap, least=least)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The work of one call to `Evaluation.ablate`."""

    column_sets: Sequence[Columns]
    strategies: Mapping[str, BaseAblation]
    scorers: Sequence[Scorer]
    options: AblationOptions | None
    native_reason: str | None
    """Why no fast path may be used."""
    fold_sizes: Sequence[int]
    n_workers: int
    token: uuid.UUID = field(default_factory=uuid.uuid4)
    """Tells this call's folds from an earlier one's, in a worker that still holds those."""

    @property
    def n_predictions(self) -> int:
        """How many rows the whole job will predict, to tell small jobs from large."""
        n_repeats = sum(map(repeats_of, self.strategies.values()))
        return sum(self.fold_sizes) * len(self.column_sets) * n_repeats


@dataclass(frozen=True)
class Outcome:
    """One set of columns, lost by one strategy, on one fold."""

    scores: list[FoldScore]
    """One per scorer."""
    effects: list[DecisionEffect]
    """One per repeat."""
    caveats: list[Caveat]
    is_random: bool
    """Whether the strategy drew from its generator."""


@dataclass(frozen=True)
class ChunkResult:
    """What one task returns."""

    strategy: str
    outcomes: dict[Columns, Outcome]
    engine_path: str
    engine_reason: str


def run_folds(
    common: Common, folds: Sequence[Fold], plan: Plan, workers: Workers
) -> list[ChunkResult]:
    """Return the results in the order of the folds."""
    n_chunks = max(1, min(len(plan.column_sets), workers.chunks // len(folds)))
    chunks = [range(start, len(plan.column_sets), n_chunks) for start in range(n_chunks)]
    shared_folds = [workers.share(fold) for fold in folds]
    tasks = [
        (common, fold, plan, strategy, chunk)
        for fold in shared_folds
        for strategy in plan.strategies
        for chunk in chunks
    ]
    return workers.map(_run_chunk, tasks, "Ablating concepts")


def _run_chunk(common: Common, fold: Fold, plan: Plan, strategy: str, chunk: range) -> ChunkResult:
    # Tasks come fold by fold, so no more folds are in use than there are workers.
    run = common.running.get(
        (plan.token, fold.number), lambda: _FoldRun(common, fold, plan), keep=plan.n_workers
    )
    column_sets = [plan.column_sets[position] for position in chunk]
    outcomes = {columns: run.ablate(strategy, columns) for columns in column_sets}
    return ChunkResult(strategy, outcomes, *run.engine.describe())


class _FoldRun:
    """A fold at work in this process. Its context holds the fold's cache."""

    def __init__(self, common: Common, fold: Fold, plan: Plan) -> None:
        self.plan, self.number = plan, fold.number
        self.task, self.seed = common.task, common.settings.seed
        # The other workers would only wait for the set-up of a lone fold, so they share it.
        helpers = Workers(plan.n_workers) if len(plan.fold_sizes) == 1 else SERIAL
        self.context, self.engine = open_fold(
            common, fold, plan.n_predictions, plan.native_reason, helpers
        )
        self.units = Units.of(self.engine.donors)
        self._bound = Cache()  # per strategy

    def ablate(self, label: str, columns: Columns) -> Outcome:
        strategy = self.plan.strategies[label]
        scorers, decisions = self._bound.get(label, lambda: self._bind(strategy))
        tallies = [Tally(scorer, repeats_of(strategy), self.units) for scorer in scorers]
        effects: list[DecisionEffect] = []
        caveats = self._absent_classes(scorers)
        # The same stream for every concept: no result depends on what else is computed, or where.
        rng = np.random.default_rng([self.seed, self.number])
        unused_state = rng.bit_generator.state
        repeats = strategy.ablate(self.context, np.array(columns), rng)
        if isinstance(repeats, Predictions):
            raise TypeError(f"{label}: ablate must yield its Predictions, not return them.")
        for predictions in repeats:
            if not isinstance(predictions, Predictions):
                raise TypeError(
                    f"{label}: ablate must yield Predictions from the context; got "
                    f"{type(predictions).__name__}. For several, as from context.redraw, use "
                    "`yield from`."
                )
            predictions.check_rows(self.engine.test.n_rows)
            for tally in tallies:
                tally.add(predictions)
            if decisions is not None:
                effects.append(decisions.effect(predictions))
            caveats += predictions.caveats
        is_random = rng.bit_generator.state != unused_state
        return Outcome([tally.finish() for tally in tallies], effects, caveats, is_random)

    def _absent_classes(self, scorers: Sequence[BoundScorer]) -> list[Caveat]:
        """A mean over classes, such as balanced accuracy, is a number even if one is missing."""
        defined = [scorer for scorer in scorers if not scorer.problem]  # the others say it already
        if not defined or not self.task.is_labelled:
            return []
        if not (absence := defined[0].targets.describe_absent_classes()):
            return []
        where = "In a fold" if len(self.plan.fold_sizes) > 1 else "Here"
        return [Caveat(f"{where} {absence}, so that score says nothing of this class", warns=True)]

    def _bind(self, strategy: BaseAblation) -> tuple[list[BoundScorer], Decisions | None]:
        """Tie the scorers and the decisions to the strategy's predictions for the intact rows."""
        intact, options = strategy.baseline(self.context), self.plan.options
        intact.check_rows(self.engine.test.n_rows)
        # Predict now, or an error of the model's would pass for an undefined score.
        intact[next(iter(intact.methods), "predict")]
        scorers = [
            BoundScorer(
                scorer,
                self.task,
                self.engine.test,
                intact,
                wants_variance=options is not None,
                n_bootstrap=0 if options is None else options.n_bootstrap,
                seed=self.seed,
                is_large_job=self.plan.n_predictions > _LARGE_JOB,
            )
            for scorer in self.plan.scorers
        ]
        if options is None:
            return scorers, None
        return scorers, Decisions(self.task, intact, self.context.weights, options.threshold)
