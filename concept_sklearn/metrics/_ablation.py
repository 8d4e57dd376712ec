"""What is lost without each concept."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from .._data import (
    Binding,
    Sample,
    Schema,
    Table,
    TableLike,
    Vector,
    as_target,
    check_aligned,
    check_length,
    labels_of,
)
from .._evaluation import (
    Evaluation,
    FitDesign,
    FittedState,
    Settings,
    offset_use_of,
    supplied_additive,
)
from .._libraries import Predictor, match_fitted_input
from .._model import Trainer, TrainFunction, as_model, check_has_log_link
from .._scores import ScorerLike, as_metric
from .._support.errors import Skipped
from .._support.messages import warn
from .._support.numbers import as_seed
from .._support.parallel import Workers
from .._support.types import Engine, OnUnknown, RandomState, Verbose
from .._task import Predictions, StandIn, Task, classifier_task, predictions_of, task_of
from ..ablation import BaseAblation, StrategyLike, as_strategies
from ..graph import GraphLike
from ._inputs import Importances, Names, bind_rows, in_order_of

_MOST_REFIT_DIFFERENCE = 0.2  # of the predictions' spread; another seed alone stays below this


def auc_drop(
    graph: GraphLike,
    model: Predictor | None,
    X: TableLike,
    y: Vector,
    feature_names: Names = None,
    *,
    strategy: StrategyLike = "permutation",
    metric: ScorerLike = "roc_auc",
    n_repeats: int = 10,
    random_state: RandomState = 42,
    skip_root: bool = True,
    train_fn: TrainFunction | None = None,
    X_train: TableLike | None = None,
    y_train: Vector | None = None,
    shap_values: Importances | None = None,
    base_predictions: ArrayLike | None = None,
    sample_weight: Vector | None = None,
    groups: Vector | str | None = None,
    offset: Vector | None = None,
    exposure: Vector | None = None,
    pos_label: object = None,
    engine: Engine = "auto",
    n_jobs: int | None = None,
    verbose: Verbose = "auto",
    on_unknown: OnUnknown = "warn",
) -> pd.DataFrame:
    """Measure how much a fitted model's score falls without each node.

    Parameters
    ----------
    graph : ConceptGraph, dict or path
        The concept tree.
    model : estimator
        A fitted model. May be None if ``shap_values`` and ``base_predictions`` are given.
    X, y : array-like
        Rows that the model was not fitted on, and their targets.
    feature_names : list, optional
        The column names, if X is an array.
    strategy : str or BaseAblation
        What "without" means.
    metric : str or callable
        A scorer's name, a scorer, or ``f(y, prediction)``. A loss is negated.
    n_repeats : int
        The number of repeats, for a random strategy given by name.
    random_state : int or None
        The seed.
    skip_root : bool
        Leave the root's row NaN.
    train_fn : callable, optional
        ``train_fn(X, y)`` returns a fitted model, for "retrain". By default a clone is fitted.
    X_train, y_train : array-like, optional
        The training rows, which "retrain" needs.
    shap_values, base_predictions : array-like, optional
        For "shap_marginal": contributions computed elsewhere, and the predictions that they
        explain (the model's by default). Their scale is the one on which they add up. With two
        classes, a single column of predictions is matched to the model's, or else taken as that
        of ``pos_label``.
    sample_weight : array-like, optional
        The rows' weights in the score.
    groups : array-like or str, optional
        Each row's query, for a ranker.
    offset : array-like, optional
        A term per row, added before the model's link. To retrain, fit with it in a ``train_fn``.
    exposure : array-like, optional
        Means ``offset=log(exposure)``, for a model with a log link.
    pos_label, engine, n_jobs, verbose, on_unknown : optional
        As in `ConceptExplainer`.

    Returns
    -------
    DataFrame
        ``baseline_score``, ``ablated_score_mean``, ``auc_drop_mean`` (positive is worse without
        it), ``auc_drop_std`` over repeats, ``feature_count``, ``strategy``, ``scoring`` and a
        ``note`` (the reason for a NaN, or a caveat) per path.
    """
    binding, X = bind_rows(graph, X, feature_names, on_unknown)
    chosen = _one_strategy(strategy, n_repeats)
    if chosen.family != "shap_marginal":
        shap_values = base_predictions = None
    elif shap_values is None and base_predictions is not None:
        raise ValueError("base_predictions was given without shap_values. Pass both, or neither.")

    per_row = {
        "y": y,
        "sample_weight": sample_weight,
        "groups": groups,
        "offset": offset,
        "exposure": exposure,
    }
    supplied_rows = {"shap_values": shap_values, "base_predictions": base_predictions}
    check_aligned({"X": X, **per_row, **supplied_rows})
    check_aligned({"X_train": X_train, "y_train": y_train})

    labels = labels_of(X)
    if model is None and base_predictions is not None:
        model, task = _model_behind(y, base_predictions, pos_label)
    elif model is not None and hasattr(model, "predict"):
        model = as_model(model)
        X = match_fitted_input(model, X, feature_names if labels is None else None)
        task = task_of(model, X, y, pos_label=pos_label)
    else:
        raise TypeError(
            f"model must be a fitted estimator with a predict method; got {model!r}. Pass a "
            "function or the path of a saved model through as_estimator."
        )
    schema = Schema(X, labels)
    sample = Sample.checked(
        X, task.targets(y), weights=sample_weight, groups=groups, offset=offset, exposure=exposure
    )
    fit_sample, trainer = sample, None
    if X_train is not None:
        fit_sample = Sample.checked(schema.conform(X_train, "the model"), y_train)
        trainer = train_fn or Trainer(model, {})
    if chosen.family == "retrain":
        if X_train is None or y_train is None:
            raise ValueError("Retraining needs the training rows. Pass X_train and y_train.")
        if train_fn is None and sample.offset is not None:
            raise ValueError("A plain refit would lack the offset. Pass a train_fn that has it.")
        if train_fn is None:
            chosen.check_estimator(model)
            model = _baseline_for_refits(model, task, fit_sample, X)
    state = FittedState(
        model=model,
        task=task,
        design=FitDesign(offset=offset_use_of(model)),
        binding=binding,
        schema=schema,
        settings=Settings(pos_label, as_seed(random_state), engine),
        sample=fit_sample,
        trainer=trainer,
    )
    if exposure is not None and shap_values is None:
        check_has_log_link(state.view(X))

    supplied = None
    if shap_values is not None and sample.offset is not None:
        raise ValueError("An offset cannot be combined with shap_values. Leave out shap_values.")
    if shap_values is not None:
        values = in_order_of(binding, feature_names, shap_values, need_rows=True).collect()
        check_length("shap_values", values, sample.n_rows)
        state.task.check_targets(sample.targets)
        supplied = supplied_additive(model, state.task, X, values, base_predictions)
    evaluation = Evaluation(state, sample, Workers(n_jobs, verbose), supplied=supplied)
    evaluation.check_labels()
    results = evaluation.ablate(
        node_columns(binding, skip_root),
        {chosen.name: chosen},
        [as_metric(metric, evaluation.task)],
    )
    results.warn()
    for message in evaluation.leaks():
        warn(message)
    return auc_drop_view(ablation_table(binding, results.table))


def _one_strategy(strategy: StrategyLike, n_repeats: int) -> BaseAblation:
    (chosen,) = as_strategies([strategy]).values()
    if isinstance(strategy, str) and hasattr(chosen, "n_repeats"):
        return clone(chosen).set_params(n_repeats=n_repeats)
    return chosen


def _baseline_for_refits(model: Predictor, task: Task, training: Sample, X: Table) -> Predictor:
    """Return the model, or its plain refit if their difference would be in every drop."""
    refitted = Trainer(model, {})(training.X, training.y)
    given = predictions_of(model, task, X)[task.response]
    again = predictions_of(refitted, task, X)[task.response]
    if given.dtype.kind == "f":
        difference = np.abs(given - again).mean()
        spread = given.std(axis=0).mean()
    else:  # only labels: how often they differ, against how often two rows' do
        difference = np.mean(given != again)
        spread = 1 - np.sum((np.unique(given, return_counts=True)[1] / len(given)) ** 2)
    if difference <= _MOST_REFIT_DIFFERENCE * spread:
        return model
    warn(
        "A clone fitted on X_train predicts quite differently from the model, so the baseline and "
        "the drops are the clone's. Pass a train_fn that fits as the model was fitted."
    )
    return refitted


def _model_behind(y: Vector, predictions: ArrayLike, pos_label: object) -> tuple[StandIn, Task]:
    """Without a model, two labels, or one per column of predictions, mean a classifier."""
    labels = np.unique(as_target(y, len(np.asarray(y))))
    n_classes = np.shape(predictions)[1] if np.ndim(predictions) == 2 else 2
    task = Task("regression")
    if len(labels) <= n_classes:
        task = classifier_task(labels, ("predict_proba", "predict"), pos_label)
    return StandIn(Predictions(np.asarray, task.methods), task.classes), task


def node_columns(binding: Binding, skip_root: bool = True) -> list[np.ndarray | Skipped]:
    """Return each node's columns, or the reason why it is not ablated."""
    sets = [columns if len(columns) else Skipped("not in X") for columns in binding.columns]
    return [Skipped("the root is skipped"), *sets[1:]] if skip_root else sets


def ablation_table(binding: Binding, table: pd.DataFrame) -> pd.DataFrame:
    """Put the standard columns in front of the loop's results."""
    nodes = binding.frame(feature_count=binding.counts).iloc[table["item"]]
    results = table.drop(columns=["item", "scorer"]).set_axis(nodes.index)
    return pd.concat([nodes, results], axis=1)


def auc_drop_view(table: pd.DataFrame) -> pd.DataFrame:
    """Return one strategy's and scorer's rows of an ablation table as the ``auc_drop`` table."""
    table = table.rename(columns={"drop_mean": "auc_drop_mean", "drop_std": "auc_drop_std"})
    scores = ["baseline_score", "ablated_score_mean", "auc_drop_mean", "auc_drop_std"]
    return table[
        ["name", "kind", "depth", "parent", *scores, "feature_count", "strategy", "scoring", "note"]
    ]
