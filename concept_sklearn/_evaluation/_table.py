"""Combining the folds' outcomes into the ablation table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from .._data import Sample
from .._model import Caveat
from .._scores import DecisionEffect, FoldScore, Scorer
from .._support.errors import Skipped
from .._support.messages import listed, warn
from .._support.numbers import holm
from ..ablation import BaseAblation
from ._folds import Common, Fold
from ._loop import AblationOptions, Batch, Columns, Outcome, Plan

_DROP = ["baseline_score", "ablated_score_mean", "drop_mean", "drop_std"]
_UNCERTAINTY = ["drop_ci_low", "drop_ci_high", "p_value", "p_adjusted"]
_ROUNDING = 1e-12  # relative to the score


@dataclass(frozen=True)
class AblationResults:
    table: pd.DataFrame
    """One row per set of columns, strategy and scorer.

    ``item`` is the position of the set, and ``scorer`` a position in ``scorers``.
    """
    scorers: Sequence[Scorer]
    fold_sizes: Sequence[int]
    engine: dict[str, str]
    notes: list[str]
    warnings: list[str]
    """Those of the notes that a user must not miss."""

    def warn(self) -> None:
        for message in self.warnings:
            warn(message)


def combine(
    common: Common,
    folds: Sequence[Fold],
    plan: Plan,
    items: Sequence[Columns | Skipped],
    batches: Sequence[Batch],
) -> AblationResults:
    outcomes: dict[tuple[str, Columns], list[Outcome]] = defaultdict(list)
    for batch in batches:
        for columns, outcome in batch.outcomes.items():
            outcomes[batch.strategy, columns].append(outcome)

    rows = []
    for position, item in enumerate(items):
        for label, strategy in plan.strategies.items():
            for number, scorer in enumerate(plan.scorers):
                row = {"item": position, "scorer": number, "strategy": label}
                row["scoring"] = scorer.label
                if isinstance(item, Skipped):
                    row["note"] = item.reason
                else:
                    row |= _across_folds(outcomes[label, item], number, strategy, plan, common)
                rows.append(row)
    table = _as_table(rows, has_intervals=plan.options is not None)
    if plan.options is not None:
        errors = np.sqrt(table.pop("variance") * _variance_factor(folds))
        table = _with_intervals(table, errors, _count_units(common.sample, folds))
    undefined = _undefined_scores(table)

    caveats = [c for per_fold in outcomes.values() for each in per_fold for c in each.caveats]
    warned = [caveat for caveat in caveats if caveat.warns]
    paths = dict.fromkeys(batch.engine_path for batch in batches)
    reasons = dict.fromkeys(batch.engine_reason for batch in batches if batch.engine_reason)
    return AblationResults(
        table=table,
        scorers=plan.scorers,
        fold_sizes=plan.fold_sizes,
        engine={"path": " and ".join(paths), "reason": "; ".join(reasons)},
        notes=[f"{text}." for text in _caveat_texts(caveats, plan, common)] + undefined,
        warnings=[f"{text}." for text in _caveat_texts(warned, plan, common)] + undefined,
    )


def unscored(
    n_items: int,
    strategies: Iterable[str],
    scorers: Sequence[Scorer],
    options: AblationOptions | None,
    reason: str,
) -> AblationResults:
    """Return the table for rows that cannot be scored at all."""
    rows = [
        {"item": item, "scorer": number, "strategy": label, "scoring": scorer.label, "note": reason}
        for item in range(n_items)
        for label in strategies
        for number, scorer in enumerate(scorers)
    ]
    table = _as_table(rows, has_intervals=options is not None)
    message = f"Every score is NaN. {reason}"
    return AblationResults(
        table=table.drop(columns="variance", errors="ignore"),
        scorers=scorers,
        fold_sizes=[],
        engine={"path": "native", "reason": "nothing was scored"},
        notes=[message],
        warnings=[message],
    )


def _across_folds(
    outcomes: list[Outcome], scorer: int, strategy: BaseAblation, plan: Plan, common: Common
) -> dict[str, Any]:
    scores = [outcome.scores[scorer] for outcome in outcomes]
    row: dict[str, Any] = _mean_drop(scores, strategy)
    if plan.options is not None:
        row["variance"] = np.mean([score.variance for score in scores])
        effects = np.mean([outcome.effects for outcome in outcomes], axis=(0, 1))
        row |= DecisionEffect(*effects)._asdict()
    caveats = [caveat for outcome in outcomes for caveat in outcome.caveats]
    notes = [score.note for score in scores if score.note] + _caveat_texts(caveats, plan, common)
    row["note"] = "; ".join(dict.fromkeys(notes))
    return row


def _mean_drop(folds: list[FoldScore], strategy: BaseAblation) -> dict[str, float]:
    """Folds count equally, as in ``cross_val_score``."""
    if len({len(fold.ablated) for fold in folds}) > 1 or not folds[0].ablated:
        raise ValueError(f"{strategy.name}: ablate must yield equally often, and at least once.")
    drops = np.mean([fold.baseline - np.array(fold.ablated) for fold in folds], axis=0)
    baseline = float(np.mean([fold.baseline for fold in folds]))
    # One draw of a random strategy has an unknown spread. A fixed strategy has none.
    is_one_draw = len(drops) == 1 and hasattr(strategy, "n_repeats")
    return {
        "baseline_score": baseline,
        "ablated_score_mean": baseline - drops.mean(),
        "drop_mean": drops.mean(),
        "drop_std": np.nan if is_one_draw else drops.std(),
    }


def _caveat_texts(caveats: Iterable[Caveat], plan: Plan, common: Common) -> list[str]:
    """Say each thing once, with all the columns that it is about."""
    columns_by_text: dict[str, set[int]] = defaultdict(set)
    for caveat in caveats:
        if caveat.about == "drop" or plan.options is not None:
            columns_by_text[caveat.text].update(caveat.columns)
    return [
        f"{text}: {listed(common.names[j] for j in sorted(columns))}" if columns else text
        for text, columns in columns_by_text.items()
    ]


def _as_table(rows: list[dict[str, Any]], has_intervals: bool) -> pd.DataFrame:
    numbers, of_intact_rows = list(_DROP), ["baseline_score"]
    if has_intervals:
        numbers += ["variance", *_UNCERTAINTY, *DecisionEffect._fields]
        of_intact_rows.append("baseline_positive_rate")
    table = pd.DataFrame(rows, columns=["item", "scorer", "strategy", "scoring", *numbers, "note"])
    table = table.astype(dict.fromkeys(numbers, float))
    # Rows that were skipped get these too.
    table[of_intact_rows] = table.groupby(["strategy", "scorer"])[of_intact_rows].transform("first")
    return table


def _with_intervals(table: pd.DataFrame, errors: pd.Series, n_units: int) -> pd.DataFrame:
    drops, student = table["drop_mean"], stats.t(n_units - 1)
    margins = errors * student.ppf(0.975)
    # A model that ignores the concept has no drop and no error, and that is no evidence of a drop.
    rounding = _ROUNDING * table["baseline_score"].abs()
    is_unmoved = (drops.abs() <= rounding) & (errors <= rounding)
    table = table.assign(
        drop_ci_low=drops - margins,
        drop_ci_high=drops + margins,
        p_value=np.where(is_unmoved, 1, student.sf(drops / errors)),
    )
    return table.assign(p_adjusted=table.groupby(["strategy", "scorer"])["p_value"].transform(holm))


def _variance_factor(folds: Sequence[Fold]) -> float:
    """Return the variance of the mean over folds, per unit of one fold's variance.

    Repeated splits add no new rows. And folds depend on each other: of any two rows, each trains
    the model that scores the other. For a useless concept that doubles the variance.
    """
    if len(folds) == 1:
        return 1
    scored = np.concatenate([fold.test for fold in folds])
    times_scored = len(scored) / len(np.unique(scored))
    return 2 * times_scored / len(folds)


def _count_units(sample: Sample, folds: Sequence[Fold]) -> int:
    """Return how many independent rows, or groups of rows, are scored."""
    scored = np.concatenate([fold.test for fold in folds])
    groups = sample.group_codes()
    return len(pd.unique(scored if groups is None else groups[scored]))


def _undefined_scores(table: pd.DataFrame) -> list[str]:
    """Return a warning for each scorer that has no score for the intact rows."""
    messages = []
    for label, rows in table.groupby("scoring", sort=False):
        if rows["baseline_score"].isna().all():
            reason = max(rows["note"], key=len)  # a skipped node has a short note of its own
            messages.append(f"The scorer {label!r} is NaN on these rows: {reason}.")
    return messages
