"""What is lost without each concept. One run of the loop serves both tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ... import metrics, plotting
from ..._data import concept_rows
from ..._evaluation import AblationResults
from ..._scores import Scorer, as_scorers, auc_scorer
from ..._support.identity import value_text
from ...ablation import (
    BaseAblation,
    PresentValuesAblation,
    as_strategies,
    repeats_of,
    strategy_identity,
)
from ..contents import Contents, scope_note, scope_of
from ..spec import (
    RELIANCE,
    Chart,
    Computed,
    Output,
    Request,
    noted,
    of_table,
    once_per_report,
    positive_class,
)

_DROP = "The score with the node less the score without it. Positive is worse without it."
_DROP_SPREAD = (
    "The standard deviation of the drop over repeats, which is only the noise of the shuffles. "
    "Blank after a single shuffle."
)
_SCORE_COLUMNS = {
    "strategy": "How the node was taken away.",
    "scoring": "The name of the score. Greater is always better, so losses are negated.",
    "baseline_score": "The score of the intact rows. Cross-fitted, it is the mean over folds.",
    "ablated_score_mean": "The score without the node, averaged over repeats.",
}
_COLUMNS = {
    **_SCORE_COLUMNS,
    "drop_mean": _DROP,
    "drop_std": _DROP_SPREAD,
    "drop_ci_low": "The lower end of the drop's 95% interval.",
    "drop_ci_high": "The upper end of the drop's 95% interval.",
    "p_value": "The chance of so large a drop, if the true one is zero. It is one-sided.",
    "p_adjusted": "`p_value`, adjusted by Holm's method over the nodes that were tested with this "
    "strategy and scorer.",
    "values_drop_mean": "The drop when values are shuffled only among rows that have the concept.",
    "values_drop_ci_low": "The lower end of the 95% interval of `values_drop_mean`.",
    "values_drop_ci_high": "The upper end of the 95% interval of `values_drop_mean`.",
    "prediction_shift": "The mean change in the prediction, or the positive class's probability.",
    "flip_rate": "The share of rows whose decision changes.",
    "positive_rate": "The share of rows decided as the positive class, without the node.",
    "baseline_positive_rate": "The share of intact rows decided as the positive class.",
}


@once_per_report
def _run(request: Request) -> dict[str, Computed]:
    evaluation, task = request.evaluation, request.evaluation.task
    strategies, asked = as_strategies(request.ablation), as_scorers(request.scoring, task)
    first_strategy = next(iter(strategies))
    if "ablation" not in request.outputs:
        strategies, asked = {first_strategy: strategies[first_strategy]}, []
    auc, extra = auc_scorer(task), []
    if "auc_drop" in request.outputs and not any(map(auc.is_same_as, asked)):
        extra = [auc]

    column_sets = request.scope.column_sets()
    options = request.options if asked else None
    results = evaluation.ablate(column_sets, strategies, [*asked, *extra], options)
    results.warn()
    shown = results.scorers[: len(results.scorers) - len(extra)]
    rows = results.table
    tables = {
        "ablation": metrics.ablation_table(evaluation.binding, rows[rows["scorer"] < len(shown)])
    }
    if asked and results.fold_sizes:
        tables["ablation"] = _with_drops_of_values(request, tables["ablation"], asked)
    if "auc_drop" in request.outputs:
        position = [auc.is_same_as(scorer) for scorer in results.scorers].index(True)
        of_auc = rows[(rows["scorer"] == position) & (rows["strategy"] == first_strategy)]
        table = metrics.auc_drop_view(metrics.ablation_table(evaluation.binding, of_auc))
        tables["auc_drop"] = table.assign(scoring=auc.label)
    meta = {"engine": results.engine, "ablation": _describe(request, strategies, shown, results)}
    notes = list(results.notes)
    if note := scope_note(meta):
        notes.append(
            f"{note} The others have no drop, no finding on drops clears them, and Holm's "
            "adjustment does not count them."
        )
    return {name: Computed(table, meta=meta, notes=notes) for name, table in tables.items()}


def _with_drops_of_values(
    request: Request, table: pd.DataFrame, scorers: Sequence[Scorer]
) -> pd.DataFrame:
    """Add, for concepts that some rows wholly lack, what their values are worth on the others."""
    evaluation = request.evaluation
    missing = metrics.MissingSums.of_sample(evaluation.binding, evaluation.labelled)
    rates = missing.joint_table(evaluation.binding)
    concepts = concept_rows(rates[request.scope.includes])
    paths = concepts.index[concepts["joint_missing_rate"] > 0]
    if paths.empty:
        return table
    column_sets = [evaluation.binding.columns[node] for node in rates.index.get_indexer(paths)]
    strategies = {"values": PresentValuesAblation()}
    drops = evaluation.ablate(column_sets, strategies, scorers, request.options).table
    drops.index = pd.MultiIndex.from_arrays([paths[drops["item"]], drops["scoring"]])
    drops = drops.reindex(pd.MultiIndex.from_arrays([table.index, table["scoring"]]))
    names = ["drop_mean", "drop_ci_low", "drop_ci_high"]
    return table.assign(**{f"values_{name}": drops[name].to_numpy() for name in names})


def _constant_scores(request: Request, scorers: Sequence[Scorer]) -> dict[str, float | None]:
    scores = {each.label: request.evaluation.constant_score(each) for each in scorers}
    return {label: None if np.isnan(score) else score for label, score in scores.items()}


def _describe(
    request: Request,
    strategies: Mapping[str, BaseAblation],
    scorers: Sequence[Scorer],
    results: AblationResults,
) -> dict[str, Any]:
    evaluation, threshold = request.evaluation, request.options.threshold
    columns = evaluation.binding.names
    return {
        "strategies": {
            label: value_text(each, columns, is_key=False) for label, each in strategies.items()
        },
        "strategy_identities": {
            label: strategy_identity(each, columns) for label, each in strategies.items()
        },
        "n_repeats": {label: int(repeats_of(each)) for label, each in strategies.items()},
        "scoring": [scorer.label for scorer in scorers],
        "scorer_identities": {each.label: each.identity(evaluation.task) for each in scorers},
        "constant_scores": _constant_scores(request, scorers if results.fold_sizes else []),
        "scope": request.scope.describe(),
        "cross_fitted": evaluation.is_cross_fitted,
        "threshold": None if threshold is None else float(threshold),
        "n_bootstrap": int(request.options.n_bootstrap),
        "cv": evaluation.describe_splits(),
        "test_rows": list(results.fold_sizes),
    }


def _draw_bars(contents: Contents, name: str, **options: Any) -> plotting.Figure:
    table = contents.tables[name].copy()
    if scope := scope_of(contents.meta):  # an empty bar would look like no drop
        table = table[table.index.isin(scope["ablated"])]
    return plotting.ablation_bar(contents.graph, table, **options)


ABLATION = Output(
    name="ablation",
    about="How far the score drops without each concept, by strategy, with intervals.",
    method="""
    It has a row per path, strategy and [scorer](metrics.md#scoring). The root is skipped.
    [Methods](methods.md#intervals-of-drops) explains the intervals. The rates need a classifier,
    and with several classes `positive_rate` and `prediction_shift` need a `pos_label`.

    A shuffle also moves a concept's gaps. Where a gap means something, such as a house without a
    garage, that alone gives a drop. So a concept that some rows wholly lack also gets
    `values_drop_mean`, which is the same under every strategy.
    """,
    compute=lambda request: _run(request)["ablation"],
    needs=["labels"],
    headline=[
        "strategy",
        "scoring",
        "drop_mean",
        "drop_std",
        "drop_ci_low",
        "drop_ci_high",
        "p_adjusted",
    ],
    columns=_COLUMNS,
    chart=Chart(
        noted(_draw_bars, positive_class, scope_note),
        RELIANCE,
        "The longer a bar, the worse the model does without that concept. An interval that reaches "
        "zero may mean no loss. A concept's bar is not the sum of its parts'.",
        rank=-1,
        # Drops in different units cannot share an axis.
        views=lambda contents, name: [
            {"scoring": scoring} for scoring in contents.tables[name]["scoring"].unique()
        ],
    ),
)
AUC_DROP = Output(
    name="auc_drop",
    about="How far ROC AUC drops without each concept.",
    method="""
    It uses the first strategy. With several classes, the AUC is one-vs-rest.
    """,
    compute=lambda request: _run(request)["auc_drop"],
    needs=["class_scores", "labels"],
    headline=["auc_drop_mean"],
    columns={
        **_SCORE_COLUMNS,
        "auc_drop_mean": f"{_DROP} The score is ROC AUC.",
        "auc_drop_std": _DROP_SPREAD,
    },
    chart=Chart(noted(of_table(plotting.auc_drop_map), positive_class, scope_note)),
)
