"""Combining the folds' outcomes into the ablation table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from .._support.messages import listed
from .._support.numbers import check_count, holm
from . import _decisions
from ._base import BaseAblation, Caveat
from ._scorers import Scorer
from ._study import Study
from ._tally import Score

UNCERTAINTY = ["drop_ci_low", "drop_ci_high", "p_value", "p_adjusted"]


@dataclass(frozen=True)
class Detail:
    """Asks for uncertainty and for the effect on decisions."""

    threshold: float | None = None
    n_bootstrap: int = 0

    def __post_init__(self) -> None:
        check_count("n_bootstrap", self.n_bootstrap, least=20 if self.n_bootstrap else 0)


@dataclass
class Outcome:
    """One concept on one fold."""

    scores: list[Score]
    decisions: list[list[float]]


@dataclass
class Results:
    table: pd.DataFrame
    """One row per item, strategy and scorer. ``item`` is the position of the set of columns."""
    engine: dict[str, str]
    notes: list[str]


def build_table(
    study: Study,
    strategies: Mapping[str, BaseAblation],
    scorers: Sequence[Scorer],
    keys: Sequence[tuple[int, ...] | str],
    outcomes: Mapping[tuple[str, Any], list[Outcome]],
    caveats: Mapping[str, Mapping[Caveat, set[int]]],
    detailed: bool,
) -> pd.DataFrame:
    rows, factor = [], study.variance_factor()
    for item, key in enumerate(keys):
        for label, strategy in strategies.items():
            for s, scorer in enumerate(scorers):
                row: dict[str, Any] = {"item": item, "strategy": label, "scoring": scorer.label}
                if isinstance(key, str):
                    rows.append(row | {"note": key})
                    continue
                folds = outcomes[label, key]
                row |= _combine([fold.scores[s] for fold in folds], strategy)
                if detailed:
                    variances = [fold.scores[s].variance for fold in folds]
                    row["error"] = np.sqrt(np.mean(variances) * factor)
                    effects = np.mean([fold.decisions for fold in folds], axis=(0, 1))
                    row |= dict(zip(_decisions.COLUMNS, effects, strict=True))
                notes = [fold.scores[s].note for fold in folds] + [
                    f"{caveat.text}: {listed(study.names[j] for j in key if j in columns)}"
                    for caveat, columns in caveats[label].items()
                    if columns.intersection(key)
                ]
                rows.append(row | {"note": "; ".join(dict.fromkeys(filter(None, notes)))})
    numbers = ["baseline_score", "ablated_score_mean", "drop_mean", "drop_std"]
    numbers += ["error", *UNCERTAINTY, *_decisions.COLUMNS] * detailed
    table = pd.DataFrame(rows, columns=["item", "strategy", "scoring", *numbers, "note"])
    table = table.astype(dict.fromkeys(numbers, float))
    families = table.groupby(["strategy", "scoring"], sort=False)
    table["baseline_score"] = families["baseline_score"].transform("first")
    if not detailed:
        return table
    table["baseline_positive_rate"] = families["baseline_positive_rate"].transform("first")
    drop, error = table["drop_mean"], table.pop("error")
    student = stats.t(study.n_units() - 1)
    table["drop_ci_low"], table["drop_ci_high"] = (
        drop + error * q for q in student.ppf([0.025, 0.975])
    )
    # A model that ignores the concept has no drop and no error, and that is no evidence of a drop.
    unmoved = (drop.abs() <= 1e-12 * table["baseline_score"].abs()) & (
        error <= 1e-12 * table["baseline_score"].abs()
    )
    table["p_value"] = np.where(unmoved, 1, student.sf(drop / error))
    table["p_adjusted"] = table.groupby(["strategy", "scoring"])["p_value"].transform(holm)
    return table


def _combine(folds: list[Score], strategy: BaseAblation) -> dict[str, float]:
    """Folds count equally, as in ``cross_val_score``."""
    if len({len(fold.ablated) for fold in folds}) > 1 or not folds[0].ablated:
        raise ValueError(f"{strategy.name}: ablate must yield equally often, and at least once.")
    drops = np.mean([fold.baseline - np.array(fold.ablated) for fold in folds], axis=0)
    baseline = float(np.mean([fold.baseline for fold in folds]))
    is_one_draw = len(drops) == 1 and hasattr(strategy, "n_repeats")
    return {
        "baseline_score": baseline,
        "ablated_score_mean": baseline - drops.mean(),
        "drop_mean": drops.mean(),
        "drop_std": np.nan if is_one_draw else drops.std(),
    }
