"""Combining the folds' outcomes into the ablation table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from .._support.messages import listed
from ._base import BaseAblation
from ._scorers import Scorer
from ._study import Study
from ._tally import Score


@dataclass
class Outcome:
    """One concept on one fold."""

    scores: list[Score]
    decisions: dict[str, float] = field(default_factory=dict)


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
    caveats: Mapping[str, Mapping[str, set[int]]],
    detailed: bool,
) -> pd.DataFrame:
    rows = []
    for item, key in enumerate(keys):
        for label, strategy in strategies.items():
            for s, scorer in enumerate(scorers):
                row: dict[str, Any] = {"item": item, "strategy": label, "scoring": scorer.label}
                if isinstance(key, str):
                    rows.append(row | {"note": key})
                    continue
                folds = outcomes[label, key]
                row |= _combine([fold.scores[s] for fold in folds], strategy)
                notes = [fold.scores[s].note for fold in folds] + [
                    f"{text}: {listed(study.names[j] for j in key if j in columns)}"
                    for text, columns in caveats[label].items()
                    if columns.intersection(key)
                ]
                rows.append(row | {"note": "; ".join(dict.fromkeys(filter(None, notes)))})
    numbers = ["baseline_score", "ablated_score_mean", "drop_mean", "drop_std"]
    table = pd.DataFrame(rows, columns=["item", "strategy", "scoring", *numbers, "note"])
    table = table.astype(dict.fromkeys(numbers, float))
    families = table.groupby(["strategy", "scoring"], sort=False)
    table["baseline_score"] = families["baseline_score"].transform("first")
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
