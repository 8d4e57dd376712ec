"""Several concepts lost together."""

from __future__ import annotations

from collections.abc import Iterable

import pandas as pd

from .._evaluation import AblationOptions, Evaluation
from .._scores import Scoring, as_scorers
from .._support.messages import warn
from .._support.numbers import check_between
from ..ablation import Ablation, BaseAblation, MissingAblation, PartialAblation, as_strategies
from ..metrics import ablation_table


def outage_strategy(configured: Ablation) -> BaseAblation:
    """Return the explainer's own strategy for outages, which knows its fill, or the default."""
    own = (each for each in as_strategies(configured).values() if each.family == "missing")
    return next(own, MissingAblation())


def outage_table(
    evaluation: Evaluation,
    concepts: str | Iterable[str],
    *,
    rate: float,
    ablation: Ablation,
    scoring: Scoring,
    options: AblationOptions,
) -> pd.DataFrame:
    check_between("rate", rate, 0, 1)
    binding = evaluation.binding
    nodes = binding.find([] if concepts is None else concepts)
    strategies = as_strategies(ablation)
    if rate < 1:
        strategies = {label: PartialAblation(each, rate) for label, each in strategies.items()}
    columns, scorers = binding.union(nodes), as_scorers(scoring, evaluation.task)
    evaluation.check_labels()
    results = evaluation.ablate([columns], strategies, scorers, options)
    results.warn()
    for message in evaluation.leaks():
        warn(message)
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
