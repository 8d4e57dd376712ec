import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import GRAPH, toy
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    RandomizedSearchCV,
    cross_validate,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import concept_sklearn as cs


def test_scorers_equal_the_report_wherever_the_explainer_is():
    (X, y), test = toy(), toy(seed=1)
    explainer = cs.ConceptExplainer(LogisticRegression(), GRAPH)
    scaled = make_pipeline(
        StandardScaler().set_output(transform="pandas"), sklearn.clone(explainer)
    )
    report = explainer.fit(X, y).report(*test, include=["ablation", "importance_sum"])
    left = report.ablation.query("depth == 1").ablated_score_mean
    share = report.importance_sum.importance_share[["M/A", "M/B"]].sum()
    search = GridSearchCV(explainer, {"level": [1]}, cv=2).fit(X, y)
    for model, graph, tolerance in [
        (explainer, None, 1e-12),
        (search, None, 1e-12),
        (scaled.fit(X, y), None, 0.01),
        (explainer.estimator_, GRAPH, 0.01),
    ]:
        scorers = [
            cs.AblatedScore(graph=graph),
            cs.AblatedScore(["B", "Noise"], graph=graph, reduce="mean"),
            cs.ImportanceShare(["A", "a", "B"], graph=graph),
        ]
        scores = [pickle.loads(pickle.dumps(scorer))(model, *test) for scorer in scorers]
        assert scores == pytest.approx([left.min(), left.iloc[1:].mean(), -share], abs=tolerance)


def test_only_the_named_concepts_are_ablated():
    seen = []

    class Spy(cs.InputAblation):
        def perturb(self, X, columns, rng):
            seen.append(columns.tolist())
            return X

    cs.AblatedScore("B", graph=GRAPH, ablation=Spy())(LogisticRegression().fit(*toy()), *toy())
    assert seen == [[2]]


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_scorers_in_a_search(routing):
    X, y = toy()
    weights, cv = np.random.default_rng(0).random(300), KFold(2)
    expected = []
    for train, test in cv.split(X):
        model = LogisticRegression().fit(X.iloc[train], y[train], weights[train])
        scores = model.decision_function(X.iloc[test].assign(c=0.0))
        expected.append(roc_auc_score(y[test], scores, sample_weight=weights[test]))
    scoring = {
        "left": cs.AblatedScore("B", ablation=cs.MissingAblation(0.0)),
        "share": cs.ImportanceShare("B"),
    }
    with sklearn.config_context(enable_metadata_routing=routing):
        model = LogisticRegression()
        explainer = cs.ConceptExplainer(
            model.set_fit_request(sample_weight=True) if routing else model, GRAPH
        )
        search = RandomizedSearchCV(
            explainer, {"level": [1]}, n_iter=1, scoring=scoring, refit=False, cv=cv
        )
        search.fit(X, y, sample_weight=weights)
    assert search.cv_results_["mean_test_left"][0] == pytest.approx(np.mean(expected))


def test_worker_processes_agree():
    options = {"scoring": cs.AblatedScore(graph=GRAPH), "cv": 2, "error_score": "raise"}
    runs = [cross_validate(LogisticRegression(), *toy(), n_jobs=n, **options) for n in (1, 2)]
    np.testing.assert_allclose(*(run["test_score"] for run in runs))


@pytest.mark.filterwarnings("ignore:No missing value")
def test_search_selects_a_model_that_survives():
    rng = np.random.default_rng(0)
    level = rng.normal(size=(4000, 1))
    X = pd.DataFrame(
        level + rng.normal(size=(4000, 5)) * [0.02, 0.02, 0.5, 0.5, 0.5], columns=list("abcde")
    )
    y = level[:, 0] + 0.2 * rng.normal(size=4000) > 0
    trees = HistGradientBoostingClassifier(max_iter=30, max_depth=2)
    grid = {"model": [DummyClassifier(), trees, cs.ConceptDropout(trees, GRAPH, "A", rate=1)]}
    outage = cs.AblatedScore(graph=GRAPH, ablation="missing")
    search = GridSearchCV(
        Pipeline([("model", trees)]),
        grid,
        scoring={"auc": "roc_auc", "outage": outage},
        refit=cs.best_within("auc", 0.02, "outage"),
        cv=3,
        error_score="raise",
    ).fit(X[:3000], y[:3000])
    assert (search.best_index_, search.cv_results_["mean_test_auc"].argmax()) == (2, 1)
    plain = trees.fit(X[:3000], y[:3000])
    assert outage(search, X[3000:], y[3000:]) > outage(plain, X[3000:], y[3000:]) + 0.1


def test_a_threshold_around_the_explainer_counts():
    X, y = toy()
    explainer, scorer = (
        cs.ConceptExplainer(LogisticRegression(), GRAPH),
        cs.AblatedScore("Noise", scoring="recall"),
    )
    model = FixedThresholdClassifier(explainer, threshold=0.02).fit(X, y)
    assert scorer(model, X, y) == pytest.approx(model.predict(X)[y == 1].mean(), abs=0.005)
    model.set_params(
        estimator=make_pipeline(StandardScaler().set_output(transform="pandas"), explainer)
    )
    with pytest.raises(ValueError, match="threshold"):
        scorer(model.fit(X, y), X, y)


def test_clear_errors():
    results = {"mean_test_auc": [0.9, 0.8, np.nan], "mean_test_left": [0.5, 0.6, 0.9]}
    assert cs.best_subject_to("auc", at_least={"left": 0.55})(results) == 1
    model = LogisticRegression().fit(*toy())
    for call, message in [
        (lambda: cs.best_subject_to("auc", {"left": 0.95})(results), r"No candidate.*best is 0\.9"),
        (lambda: cs.best_within("auk", 0.1, "left")(results), "Did you mean 'auc'"),
        (lambda: cs.best_within("auc", -1, "left"), "tolerance"),
        (lambda: cs.AblatedScore("Nois", graph=GRAPH), "Did you mean 'Noise'"),
        (lambda: cs.AblatedScore(scoring="r3"), "Unknown scorer"),
        (lambda: cs.AblatedScore()(model, *toy()), "Pass graph="),
        (lambda: cs.AblatedScore(graph=GRAPH, ablation="retrain")(model, *toy()), "training rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
