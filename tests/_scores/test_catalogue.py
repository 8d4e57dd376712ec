"""One declaration of a metric serves everything that shows or scores it."""

import numpy as np
import pandas as pd
import pytest
from helpers import GRAPH, Reverse, toy
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression

import concept_sklearn as cs
from concept_sklearn._scores.metrics import METRICS, SCORERS, Metric


def test_a_new_metric_is_scored_listed_and_compared(monkeypatch):
    cubed = Metric(
        "cubed",
        "mean cubed error",
        terms=lambda targets, predictions: [np.abs(targets.y - predictions["predict"]) ** 3],
        sign=-1,
        is_listed=lambda task: task.kind == "regression",
        scorer="neg_cubed",
        kinds=["regression"],
    )
    monkeypatch.setattr("concept_sklearn._scores.metrics._catalogue.METRICS", [*METRICS, cubed])
    monkeypatch.setitem(SCORERS, cubed.scorer, cubed)
    (X, y), (X_test, y_test) = toy("regression"), toy("regression", seed=1)
    explainer = cs.ConceptExplainer(
        LinearRegression(), GRAPH, ablation=Reverse(), scoring="neg_cubed"
    )
    rival = LinearRegression().fit(X[["a"]], y)
    report = explainer.fit(X, y).report(
        X_test, y_test, include="ablation", challengers={"a": rival}
    )

    ours = np.mean(np.abs(y_test - explainer.predict(X_test)) ** 3)
    theirs = np.mean(np.abs(y_test - rival.predict(X_test[["a"]])) ** 3)
    assert report.ablation.baseline_score.iloc[0] == pytest.approx(-ours)
    held_out = report.performance.query("breakdown == 'all'")
    assert held_out.set_index("metric").value["cubed"] == pytest.approx(ours)
    assert report.challengers.set_index("metric").difference["cubed"] == pytest.approx(
        theirs - ours
    )


@pytest.mark.parametrize("name", sorted(SCORERS.keys() & set(metrics.get_scorer_names())))
def test_a_scorer_has_scikit_learns_sign(name):
    assert SCORERS[name].sign == metrics.get_scorer(name)._sign


def test_a_perfect_score_never_looks_certain_through_rounding():
    X, y = toy("multiclass")
    explainer = cs.ConceptExplainer(LogisticRegression(), GRAPH).fit(X, y)
    X_test, _ = toy("multiclass", seed=1)
    rng = np.random.default_rng(0)
    table = explainer.report(
        X_test,
        explainer.predict(X_test),
        sample_weight=rng.random(len(X_test)),
        segments=pd.Series(rng.integers(8, size=len(X_test)), name="part"),
        include="performance",
    ).performance.query("breakdown != 'training'")
    perfect = table[table.metric.isin(["accuracy", "balanced_accuracy"])]
    assert perfect.value.tolist() == pytest.approx([1] * 18)
    assert perfect.ci_low.isna().all()
