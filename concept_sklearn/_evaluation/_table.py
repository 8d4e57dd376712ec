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
from .._scores import FEW_UNITS, DecisionEffect, FoldScore, Scorer, Units
from .._support.errors import Skipped
from .._support.messages import listed, warn
from .._support.numbers import UPPER, holm
from .._task import Caveat
from ..ablation import BaseAblation
from ._folds import Common, Fold
from ._held_out import FOLD_DEPENDENCE
from ._loop import AblationOptions, ChunkResult, Columns, Outcome, Plan

_DROP = ["baseline_score", "ablated_score_mean", "drop_mean", "drop_std"]
_UNCERTAINTY = ["drop_ci_low", "drop_ci_high", "p_value", "p_adjusted"]
_WORKING = ["variance", "withholds_p_value"]  # columns that only lead to those
_ROUNDING = 1e-12  # relative to the score
_DOMINANT_SHARE = 2 / 3  # of the variance, in a few rows or groups


@dataclass(frozen=True)
class AblationResults:
    table: pd.DataFrame
    """One row per set of columns, strategy and scorer.

    ``item`` is the position of the set, and ``scorer`` a position in ``scorers``.
    """
    scorers: Sequence[Scorer]
    fold_sizes: Sequence[int]
    fold_scores: np.ndarray
    """The ablated score (rows of the table, folds)."""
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
    chunks: Sequence[ChunkResult],
) -> AblationResults:
    outcomes: dict[tuple[str, Columns], list[Outcome]] = defaultdict(list)
    for chunk in chunks:
        for columns, outcome in chunk.outcomes.items():
            outcomes[chunk.strategy, columns].append(outcome)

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
        table = _with_intervals(table, folds, plan, common.sample)
    undefined = _undefined_scores(table)

    caveats = [c for per_fold in outcomes.values() for each in per_fold for c in each.caveats]
    warned = [caveat for caveat in caveats if caveat.warns]
    paths = dict.fromkeys(chunk.engine_path for chunk in chunks)
    reasons = dict.fromkeys(chunk.engine_reason for chunk in chunks if chunk.engine_reason)
    return AblationResults(
        table=table,
        scorers=plan.scorers,
        fold_sizes=plan.fold_sizes,
        fold_scores=np.array([row.get("per_fold", [np.nan] * len(folds)) for row in rows]),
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
        table=table.drop(columns=_WORKING, errors="ignore"),
        scorers=scorers,
        fold_sizes=[],
        fold_scores=np.full((len(rows), 1), np.nan),
        engine={"path": "native", "reason": "nothing was scored"},
        notes=[message],
        warnings=[message],
    )


def _across_folds(
    outcomes: list[Outcome],
    scorer_position: int,
    strategy: BaseAblation,
    plan: Plan,
    common: Common,
) -> dict[str, Any]:
    scores = [outcome.scores[scorer_position] for outcome in outcomes]
    is_random = hasattr(strategy, "n_repeats") or any(outcome.is_random for outcome in outcomes)
    row: dict[str, Any] = _mean_drop(scores, strategy, is_random)
    row["per_fold"] = [np.mean(score.ablated) for score in scores]
    caveats = [caveat for outcome in outcomes for caveat in outcome.caveats]
    notes = [score.note for score in scores if score.note] + _caveat_texts(caveats, plan, common)
    if plan.options is not None:
        row["variance"] = np.mean([score.variance for score in scores])
        row["withholds_p_value"] = any(caveat.about == "p_value" for caveat in caveats)
        effects = np.mean([outcome.effects for outcome in outcomes], axis=(0, 1))
        row |= DecisionEffect(*effects)._asdict()
        if np.isfinite(row["variance"]) and _few_dominate(scores):
            units = "rows" if common.sample.groups is None else "groups"
            notes.append(
                f"{FEW_UNITS} or fewer {units} carry most of the variance, so the interval and "
                "p-value are rough"
            )
    row["note"] = "; ".join(dict.fromkeys(notes))
    return row


def _few_dominate(folds: list[FoldScore]) -> bool:
    total = sum(fold.all_squares for fold in folds)
    if np.sqrt(total) <= _ROUNDING * abs(folds[0].baseline):
        return False
    largest = np.sort(np.concatenate([fold.largest_squares for fold in folds]))[-FEW_UNITS:]
    return largest.sum() > _DOMINANT_SHARE * total


def _mean_drop(folds: list[FoldScore], strategy: BaseAblation, is_random: bool) -> dict[str, float]:
    """Folds count equally, as in ``cross_val_score``."""
    if len({len(fold.ablated) for fold in folds}) > 1 or not folds[0].ablated:
        raise ValueError(f"{strategy.name}: ablate must yield equally often, and at least once.")
    drops = np.mean([fold.baseline - np.array(fold.ablated) for fold in folds], axis=0)
    baseline = float(np.mean([fold.baseline for fold in folds]))
    # One draw of a random strategy has an unknown spread. A fixed strategy has none.
    is_one_draw = len(drops) == 1 and is_random
    return {
        "baseline_score": baseline,
        "ablated_score_mean": np.mean([fold.ablated for fold in folds]),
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
        f"{text}: {listed(common.binding.names[j] for j in sorted(columns))}" if columns else text
        for text, columns in columns_by_text.items()
    ]


def _as_table(rows: list[dict[str, Any]], has_intervals: bool) -> pd.DataFrame:
    numbers, of_intact_rows = list(_DROP), ["baseline_score"]
    if has_intervals:
        numbers += [*_WORKING, *_UNCERTAINTY, *DecisionEffect._fields]
        of_intact_rows.append("baseline_positive_rate")
    names = ["item", "scorer", "strategy", "scoring", *numbers, "note"]
    columns = {name: [row.get(name, np.nan) for row in rows] for name in names}
    table = pd.DataFrame(columns | {name: np.array(columns[name], float) for name in numbers})
    # Rows that were skipped get these too.
    table[of_intact_rows] = table.groupby(["strategy", "scorer"])[of_intact_rows].transform("first")
    return table


def _with_intervals(
    table: pd.DataFrame, folds: Sequence[Fold], plan: Plan, sample: Sample
) -> pd.DataFrame:
    scored = np.concatenate([fold.test for fold in folds])
    rows = np.unique(scored)
    drops = table["drop_mean"]
    freedom = Units.of(sample, rows).degrees_of_freedom()
    times_scored = len(scored) / len(rows)  # repeated splits add no new rows
    independent = np.sqrt(table["variance"] * times_scored / len(folds))
    errors = independent * np.sqrt(FOLD_DEPENDENCE if len(folds) > 1 else 1)
    margins = errors * stats.t.ppf(UPPER, freedom)

    # A model that was fitted with a useless concept is worse than one refitted without it, by an
    # amount that grows with the folds' dependence. So this test needs no second allowance for it.
    refits = [label for label, strategy in plan.strategies.items() if strategy.family == "retrain"]
    p_values = stats.t.sf(drops / errors.mask(table["strategy"].isin(refits), independent), freedom)
    # A model that ignores the concept has no drop and no error, and that is no evidence of a drop.
    rounding = _ROUNDING * table["baseline_score"].abs()
    p_values[(drops.abs() <= rounding) & (errors <= rounding)] = 1
    p_values[table["withholds_p_value"] == 1] = np.nan
    table = table.drop(columns=_WORKING).assign(
        drop_ci_low=drops - margins, drop_ci_high=drops + margins, p_value=p_values
    )
    return table.assign(p_adjusted=table.groupby(["strategy", "scorer"])["p_value"].transform(holm))


def _undefined_scores(table: pd.DataFrame) -> list[str]:
    """Return a warning for each scorer that has no score for the intact rows."""
    messages = []
    for label, rows in table.groupby("scoring", sort=False):
        if rows["baseline_score"].isna().all():
            reason = max(rows["note"], key=len)  # a skipped node has a short note of its own
            messages.append(f"The scorer {label!r} is NaN on these rows: {reason}.")
    return messages
