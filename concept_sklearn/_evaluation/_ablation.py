"""One ablation from start to end: settle the scorers, run the folds, and combine their results."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from .._libraries import Predictor
from .._scores import Scorer
from .._support.errors import Skipped
from .._support.parallel import Workers
from ..ablation import BaseAblation
from ._folds import Common, Fold
from ._loop import AblationOptions, Plan, run_folds
from ._table import AblationResults, combine


def run_ablation(
    column_sets: Sequence[np.ndarray | Skipped],
    strategies: Mapping[str, BaseAblation],
    scorers: Sequence[Scorer],
    options: AblationOptions | None,
    *,
    model: Predictor,
    common: Common,
    shared_common: Callable[[], Common],
    make_folds: Callable[[bool], Sequence[Fold]],
    workers: Workers,
) -> AblationResults:
    """``make_folds`` is told whether the folds may predict by a fast path."""
    settled = [
        each for scorer in scorers for each in scorer.settle(model, common.task, common.sample)
    ]
    native_reason = None
    if common.settings.engine == "native":
        native_reason = "engine='native' was asked for"
    elif any(scorer.calls_the_model for scorer in settled):
        native_reason = "a custom scorer needs the real model and rows"
    folds = make_folds(native_reason is None)

    keys = [item if isinstance(item, Skipped) else tuple(item.tolist()) for item in column_sets]
    plan = Plan(
        column_sets=[key for key in dict.fromkeys(keys) if not isinstance(key, Skipped)],
        strategies=strategies,
        scorers=settled,
        options=options,
        native_reason=native_reason,
        fold_sizes=[len(fold.test) for fold in folds],
        n_workers=workers.count,
    )
    try:
        batches = run_folds(shared_common(), folds, plan, workers)
    finally:
        common.running.clear()  # the folds' encoded rows are large
    return combine(common, folds, plan, keys, batches)
