"""Ablation of the reference workload with CatBoost, and by other scores than ROC AUC."""

from functools import cache

import workload
from common import agreement, at_most, timed
from sklearn import metrics
from sklearn.frozen import FrozenEstimator

from concept_sklearn import ConceptExplainer, PermutationAblation

CHECKED_ROWS = 2000


def ablation(model_name, scoring, X, y, n_repeats, engine="auto"):
    explainer = ConceptExplainer(
        FrozenEstimator(workload.model(model_name)),
        workload.tree(),
        scoring=scoring,
        ablation=PermutationAblation(n_repeats),
        engine=engine,
    )
    return explainer.fit(X, y).report(include=["ablation"]).ablation


@cache
def seconds_for(model_name, scoring):
    X, y = workload.rows(workload.N_ROWS, 2)
    workload.model(model_name)  # fitted before the clock starts
    return timed(lambda: ablation(model_name, scoring, X, y, workload.REPEATS), 3)[0]


def check(model_name, scoring, native_scoring):
    X, y = workload.rows(CHECKED_ROWS, 2)
    ours = ablation(model_name, scoring, X, y, 1)
    native = ablation(model_name, native_scoring, X, y, 1, engine="native")
    return agreement(ours.drop_mean, native.drop_mean, 1e-9)


def catboost():
    ours, theirs = (seconds_for(name, "roc_auc") for name in ("CatBoost", "LightGBM"))
    agrees = check("CatBoost", "roc_auc", "roc_auc")
    yield at_most("Ablation, CatBoost", "LightGBM", ours, theirs, 2.5, agrees)


def other_scores():
    # As bare functions, scikit-learn's own metrics score the native path.
    functions = {"f1": metrics.f1_score, "average_precision": metrics.average_precision_score}
    for name, function in functions.items():
        ours, theirs = (seconds_for("LightGBM", scoring) for scoring in (name, "roc_auc"))
        agrees = check("LightGBM", name, function)
        yield at_most(f"Ablation scored by `{name}`", "by `roc_auc`", ours, theirs, 1.5, agrees)
