"""What is lost without each concept."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._data import Binding, Schema, as_target, as_weights, check_length, labels_of
from .._model import Predictions, StandIn, Trainer, match_fitted_input
from .._support.messages import warn
from .._support.numbers import as_seed
from .._support.parallel import Workers
from ..ablation import (
    RetrainAblation,
    Settings,
    ShapMarginalAblation,
    Study,
    Training,
    as_metric,
    as_strategies,
    run_study,
    supplied_additive,
)
from ..graph import GraphLike
from ._inputs import Names, bind_rows, in_order_of


def auc_drop(
    graph: GraphLike,
    model: Any,
    X: Any,
    y: Any,
    feature_names: Names = None,
    *,
    strategy: Any = "permutation",
    metric: Any = "roc_auc",
    n_repeats: int = 10,
    random_state: Any = 42,
    skip_root: bool = True,
    train_fn: Callable[[Any, Any], Any] | None = None,
    X_train: Any = None,
    y_train: Any = None,
    shap_values: Any = None,
    base_predictions: Any = None,
    sample_weight: Any = None,
    pos_label: Any = None,
    engine: str = "auto",
    n_jobs: int | None = None,
    verbose: bool | str = "auto",
    on_unknown: str = "warn",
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
        explain (the model's by default). Their scale is the one on which they add up.
    sample_weight : array-like, optional
        The rows' weights in the score.
    pos_label, engine, n_jobs, verbose, on_unknown
        As in `ConceptExplainer`.

    Returns
    -------
    DataFrame
        ``baseline_score``, ``ablated_score_mean``, ``auc_drop_mean`` (positive is worse without
        it), ``auc_drop_std`` over repeats, ``feature_count``, ``strategy``, ``scoring`` and a
        ``note`` (the reason for a NaN, or a caveat) per path.
    """
    binding, X = bind_rows(graph, X, feature_names, on_unknown)
    y = as_target(y, X.shape[0])
    strategies = as_strategies([strategy])
    ((label, chosen),) = strategies.items()
    if isinstance(strategy, str) and hasattr(chosen, "n_repeats"):
        strategies[label] = clone(chosen).set_params(n_repeats=n_repeats)
    if not isinstance(chosen, ShapMarginalAblation):
        shap_values = base_predictions = None
    elif shap_values is None and base_predictions is not None:
        raise ValueError("base_predictions was given without shap_values. Pass both, or neither.")

    training, labels = None, labels_of(X)
    if model is None and base_predictions is not None:
        model = _model_behind(y, base_predictions)
    elif not hasattr(model, "predict"):
        raise TypeError(f"model must be a fitted estimator with a predict method; got {model!r}.")
    else:
        X = match_fitted_input(model, X, feature_names if labels is None else None)
    if X_train is not None:
        X_train = Schema(X, labels).conform(X_train, "the model")
        targets = None if y_train is None else as_target(y_train, X_train.shape[0])
        training = Training(X_train, targets, train_fn or Trainer(model, {}))
    if isinstance(chosen, RetrainAblation):
        if training is None or y_train is None:
            raise ValueError("Retraining needs the training rows. Pass X_train and y_train.")
        if train_fn is None:
            chosen._check(model)
            _warn_if_refit_differs(model, training, X)

    settings = Settings(pos_label, as_seed(random_state), engine)
    weights = as_weights(sample_weight, len(y))
    study = Study(model, X, y, binding.names, settings, weights, training=training)
    if shap_values is not None:
        values = in_order_of(binding, feature_names, shap_values, need_rows=True).collect()
        check_length("shap_values", values, len(y))
        study.additive = supplied_additive(study.view, X, values, base_predictions)
    scorers = [as_metric(metric, study.view)]
    columns = node_columns(binding, skip_root)
    results = run_study(study, strategies, scorers, columns, Workers(n_jobs, verbose))
    return auc_drop_view(ablation_table(binding, results.table))


def _warn_if_refit_differs(model: Any, training: Training, X: Any) -> None:
    method = next(m for m in ("predict_proba", "decision_function", "predict") if hasattr(model, m))
    given, again = (
        np.asarray(getattr(m, method)(X)) for m in (model, training.fit(training.X, training.y))
    )
    if given.dtype.kind == "f" and np.abs(given - again).mean() > 0.2 * given.std(axis=0).mean():
        warn(
            "A clone fitted on X_train predicts quite differently from the model, and that "
            "difference is in every drop. Pass a train_fn that fits as the model was fitted."
        )


def _model_behind(y: np.ndarray, predictions: Any) -> StandIn:
    """Without a model, two labels, or one per column of predictions, mean a classifier."""
    labels = np.unique(y)
    n_classes = np.shape(predictions)[1] if np.ndim(predictions) == 2 else 2
    classes = labels if len(labels) <= n_classes else None
    return StandIn(Predictions(np.asarray, ("predict_proba", "predict")), classes, False)


def node_columns(binding: Binding, skip_root: bool = True) -> list[np.ndarray | str]:
    """Return each node's columns, or the reason why it is not ablated."""
    sets: list[np.ndarray | str] = [c if len(c) else "not in X" for c in binding.columns]
    return ["the root is skipped", *sets[1:]] if skip_root else sets


def ablation_table(binding: Binding, table: pd.DataFrame) -> pd.DataFrame:
    """Put the standard columns in front of the loop's results."""
    nodes = binding.frame(feature_count=binding.counts).iloc[table["item"]]
    return pd.concat([nodes, table.drop(columns="item").set_axis(nodes.index)], axis=1)


def auc_drop_view(table: pd.DataFrame) -> pd.DataFrame:
    """Return one strategy's and scorer's rows of an ablation table as the ``auc_drop`` table."""
    table = table.rename(columns={"drop_mean": "auc_drop_mean", "drop_std": "auc_drop_std"})
    scores = ["baseline_score", "ablated_score_mean", "auc_drop_mean", "auc_drop_std"]
    return table[
        ["name", "kind", "depth", "parent", *scores, "feature_count", "strategy", "scoring", "note"]
    ]
