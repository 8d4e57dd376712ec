"""Several concepts lost together."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import pandas as pd

from .._support.numbers import check_between
from ..ablation import (
    Detail,
    MissingAblation,
    PartialAblation,
    as_scorers,
    as_strategies,
    run_study,
)
from ..metrics import ablation_table
from ._evaluation import Evaluation


def outage_strategy(configured: Any) -> MissingAblation:
    """Return the explainer's own `MissingAblation`, which knows its fill value, or the default."""
    own = (s for s in as_strategies(configured).values() if isinstance(s, MissingAblation))
    return next(own, MissingAblation())


def outage_table(
    rows: Evaluation,
    concepts: str | Iterable[str],
    rate: float,
    ablation: Any,
    scoring: Any,
    detail: Detail,
) -> pd.DataFrame:
    check_between("rate", rate, 0, 1)
    binding = rows.fitted.binding
    nodes = binding.find([] if concepts is None else concepts)
    strategies = as_strategies(ablation)
    if rate < 1:
        strategies = {label: PartialAblation(s, rate) for label, s in strategies.items()}
    study, columns = rows.study(), binding.union(nodes)
    scorers = as_scorers(scoring, study.view)
    results = run_study(study, strategies, scorers, [columns], rows.workers, detail)
    table = ablation_table(binding, results.table.assign(item=nodes[0]))
    if len(nodes) == 1:
        return table
    lost = binding.frame().iloc[nodes]
    return table.assign(
        name=" + ".join(lost["name"]),
        kind="concept",
        depth=lost["depth"].min(),
        parent=" + ".join(lost["parent"].unique()),
        feature_count=len(columns),
    ).set_axis(pd.Index([" + ".join(lost.index)] * len(table), name="path"))
