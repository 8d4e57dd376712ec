"""How often p-values fire on pure noise, and how often intervals cover a known drop."""

import warnings

import numpy as np
from common import Row
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer

from concept_sklearn import ConceptExplainer

GRAPH = {"M": {"Strong": [0, 1], "Weak": [2], "Noise": [3, 4]}}
RUNS, ROWS = 200, 500
TREES = {"n_estimators": 30, "verbose": -1, "n_jobs": 1}


def draw(n_rows, scoring, rng):
    X = rng.normal(size=(n_rows, 5))
    signal = X @ [1, 1, 0.5, 0, 0]
    if scoring == "neg_mean_squared_error":
        return X, signal + 0.5 * rng.normal(size=n_rows)
    return X, (rng.random(n_rows) < expit(signal)).astype(int)


def drops(explainer, **options):
    return explainer.report(include=["ablation"], **options)["ablation"]


def rate(hits):
    return f"{np.mean(hits):.1%}"


def false_alarms():
    for scoring, models in [
        ("roc_auc", [LogisticRegression(), LGBMClassifier(**TREES)]),
        ("neg_mean_squared_error", [LinearRegression(), LGBMRegressor(**TREES)]),
    ]:
        for model in models:
            p_values = []
            for seed in range(RUNS):
                rng = np.random.default_rng(seed)
                explainer = ConceptExplainer(model, GRAPH, scoring=scoring, random_state=seed)
                explainer.fit(*draw(ROWS, scoring, rng))
                X, y = draw(ROWS, scoring, rng)
                tables = drops(explainer, X=X, y=y), drops(explainer)
                p_values.append([table.loc["M/Noise", "p_value"] for table in tables])
            held, crossed = np.array(p_values).T < 0.05
            result = f"{rate(held)} held out, {rate(crossed)} cross-fitted"
            work = f"Noise has p < 0.05: {type(model).__name__}, {scoring}"
            yield Row(work, f"{RUNS} simulations", "", "", result, "≤ 9%")


def coverage():
    """The true drop is one model's on a million fresh rows, by scikit-learn's scorer."""
    for scoring, model, n_bootstrap in [
        ("roc_auc", LogisticRegression(), 0),
        ("neg_mean_squared_error", LinearRegression(), 0),
        ("average_precision", LogisticRegression(), 50),
    ]:
        rng, scorer = np.random.default_rng(RUNS), get_scorer(scoring)
        model.fit(*draw(100_000, scoring, rng))
        X, y = draw(1_000_000, scoring, rng)
        shuffled = X.copy()
        shuffled[:, :2] = X[rng.permutation(len(X)), :2]
        truth = scorer(model, X, y) - scorer(model, shuffled, y)
        covered = []
        for seed in range(RUNS):
            X, y = draw(ROWS, scoring, np.random.default_rng(seed))
            covered.append([])
            for estimator in (FrozenEstimator(model), model)[: 1 if n_bootstrap else 2]:
                explainer = ConceptExplainer(estimator, GRAPH, scoring=scoring, random_state=seed)
                with warnings.catch_warnings(action="ignore"):
                    table = explainer.fit(X, y).outage(
                        "Strong", ablation="permutation", n_bootstrap=n_bootstrap
                    )
                covered[-1].append(table.drop_ci_low.item() <= truth <= table.drop_ci_high.item())
        labels = ("held out", "cross-fitted")
        result = ", ".join(
            f"{rate(c)} {how}" for c, how in zip(np.array(covered).T, labels, strict=False)
        )
        work = f"95% interval covers: {scoring}" + ", bootstrap" * bool(n_bootstrap)
        yield Row(work, f"{RUNS} simulations", "", "", result, "≥ 90%")
