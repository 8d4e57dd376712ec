"""Models that are members and a head, against the model's own answers and brute force."""

import pickle
from functools import wraps

import numpy as np
import pandas as pd
import pytest
from helpers import FAST, GRAPH, assert_adds_up, encoded, shapley, toy
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    BaggingClassifier,
    BaggingRegressor,
    RandomForestClassifier,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from xgboost import XGBClassifier

from concept_sklearn import AgnosticAttribution, ConceptAttribution, ConceptExplainer
from concept_sklearn._engine import _members_path
from concept_sklearn._libraries import _heads
from concept_sklearn._support import jit
from concept_sklearn.attribution import _member_mixtures

BOOSTER, REGRESSOR = LGBMClassifier(**FAST), LGBMRegressor(**FAST)
FOREST = RandomForestClassifier(5, random_state=0)
CLASSIFIERS = [
    ("trees", BOOSTER),
    ("linear", make_pipeline(StandardScaler(), LogisticRegression())),
]
REGRESSORS = [("trees", REGRESSOR), ("none", "drop"), ("linear", Ridge())]


def calibrated(model, **options):
    return CalibratedClassifierCV(model, cv=2, **options)


def logged(model):
    return TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp)


MODELS = {
    "sigmoid": (calibrated(BOOSTER, ensemble=False), "binary"),
    "isotonic": (calibrated(BOOSTER, method="isotonic"), "binary"),
    "three classes": (calibrated(BOOSTER, method="isotonic"), "multiclass"),
    "forest": (calibrated(FOREST), "multiclass"),
    "margins": (encoded(calibrated(LinearSVC())), "binary"),
    "log target": (logged(encoded(REGRESSOR)), "positive"),
    "scaled target": (
        TransformedTargetRegressor(Ridge(), transformer=StandardScaler()),
        "positive",
    ),
    "soft": (VotingClassifier(CLASSIFIERS, voting="soft", weights=[3, 1]), "binary"),
    "hard": (VotingClassifier([*CLASSIFIERS, ("forest", FOREST)]), "multiclass"),
    "mean": (VotingRegressor(REGRESSORS, weights=[1, 5, 2]), "regression"),
    "bagged trees": (BaggingRegressor(None, 3, max_features=3, random_state=0), "regression"),
    "repeated columns": (
        BaggingRegressor(Ridge(), 2, bootstrap_features=True, random_state=0),
        "regression",
    ),
    "bagged margins": (BaggingClassifier(LogisticRegression(), 3, random_state=0), "binary"),
    "stacked": (StackingClassifier(CLASSIFIERS, cv=2), "multiclass"),
    "nested": (StackingRegressor([("log", logged(REGRESSOR)), *REGRESSORS], cv=2), "positive"),
}
if "temperature" in CalibratedClassifierCV.__doc__:
    MODELS["temperature"] = (calibrated(FOREST, method="temperature"), "binary")


@pytest.fixture
def served(monkeypatch):
    """Let small jobs use the members, and count the batches of mixtures that they predict."""
    batches, outputs = [], _member_mixtures.MemberMixtures.outputs
    monkeypatch.setattr(_member_mixtures, "_FEWEST_EVALUATIONS", 0)
    monkeypatch.setattr(
        _member_mixtures.MemberMixtures, "outputs", lambda *a: batches.append(1) or outputs(*a)
    )
    return batches


def both_ways(model, X, y, **options):
    options = {"attribution": AgnosticAttribution(8), **options}
    return [
        ConceptExplainer(FrozenEstimator(model), GRAPH, engine=engine, **options).fit(X, y)
        for engine in ("auto", "native")
    ]


def drops(explainer):
    report = explainer.report(include=["ablation"], max_depth=1)
    return report["ablation"]["drop_mean"], report.meta["engine"]


@pytest.mark.parametrize("name", MODELS)
def test_drops_and_contributions_equal_the_models_own(name, served):
    model, task = MODELS[name]
    model = pickle.loads(pickle.dumps(model)).fit(*toy(task))
    X, y = toy(task, seed=1)
    ours, native = both_ways(model, X, y)
    (fast, engine), (slow, _) = drops(ours), drops(native)
    assert "members" in str(engine)
    np.testing.assert_allclose(fast, slow, atol=1e-9)

    expected = native.transform(X)
    assert not served
    np.testing.assert_allclose(ours.transform(X), expected, atol=1e-9)
    assert served
    assert_adds_up(ours, X)


def test_concepts_get_their_shapley_values_with_gaps_and_categories(served):
    X, y = toy(n=600, missing=True)  # more rows than the kernel takes at once
    X["c"] = pd.cut(X["c"], 6, labels=list("uvwxyz"))
    model = calibrated(BOOSTER).fit(X, y)
    background, concepts = X[:7], [["a", "b"], ["c"], ["d", "e"]]
    explainer, _ = both_ways(model, X, y, attribution=ConceptAttribution(background))
    values = np.asarray(explainer.transform(X))
    assert served

    for row in (8, 599):

        def worth(players, row=row):
            mixed = background.copy()
            for column in (column for k in players for column in concepts[k]):
                mixed[column] = X[column].iloc[[row] * 7].array
            return model.predict_proba(mixed)[:, 1].mean()

        np.testing.assert_allclose(values[row], shapley(worth, 3), atol=1e-12)


def test_a_boosters_probability_is_a_head_too(served):
    X, y = toy()
    model = LGBMClassifier(**FAST).fit(X, y)
    ours, native = both_ways(model, X, y, attribution=ConceptAttribution(scale="probability"))
    np.testing.assert_allclose(ours.transform(X[:40]), native.transform(X[:40]), atol=1e-12)
    assert served


def test_single_precision_gives_an_idle_column_nothing(served):
    X, y = toy()
    model = calibrated(XGBClassifier(n_estimators=10), method="isotonic")
    model.fit(X.assign(d=0.0, e=0.0), y)
    ours, native = both_ways(model, X, y)
    values = np.asarray(ours.transform(X))
    assert served
    assert not values[:, 2].any()
    np.testing.assert_allclose(values, native.transform(X), atol=1e-4)
    assert "members" in str(drops(ours)[1])


def test_a_target_that_comes_back_as_a_frame(served):
    X, y = toy("regression")
    model = TransformedTargetRegressor(Ridge(), func=np.array, inverse_func=pd.DataFrame)
    ours, native = both_ways(model.fit(X, y), X, y)
    np.testing.assert_allclose(ours.transform(X), native.transform(X), atol=1e-12)
    assert served


def test_single_precision_is_read_with_three_classes():
    X, y = toy("multiclass")
    model = calibrated(XGBClassifier(n_estimators=3), method="isotonic", ensemble=False)
    (fast, engine), (slow, _) = map(drops, both_ways(model.fit(X, y), *toy("multiclass", seed=1)))
    assert engine["path"] == "members"
    # Three trees leave many rows tied, and float32 breaks some of those ties.
    np.testing.assert_allclose(fast, slow, atol=1e-3)


def test_repeats_that_do_not_fit_in_memory_together(monkeypatch):
    monkeypatch.setattr(_members_path, "_MOST_HELD_CELLS", 2000)
    X, y = toy()
    (fast, engine), (slow, _) = map(drops, both_ways(calibrated(LinearSVC()).fit(X, y), X, y))
    assert engine["path"] == "members"
    np.testing.assert_allclose(fast, slow, atol=1e-12)


def test_rows_at_the_corners_of_an_isotonic_curve_stay_tied():
    X, y = toy(n=1000)
    booster = FrozenEstimator(LGBMClassifier(**FAST).fit(*toy(seed=1)))
    model = CalibratedClassifierCV(booster, method="isotonic").fit(X, y)
    (fast, engine), (slow, _) = map(drops, both_ways(model, X, y))
    assert "members" in str(engine)
    np.testing.assert_allclose(fast, slow, atol=1e-12)


def test_the_budget_covers_more_rows_and_survives_a_pickle():
    X, y = toy()
    model = calibrated(BOOSTER).fit(X, y)
    budget = AgnosticAttribution(8, max_evals=8 * 2 * 4 * 60)
    ours, native = both_ways(model, X, y, attribution=budget)
    ours = pickle.loads(pickle.dumps(ours))
    assert not ours.report(X, y, include=["importance_sum"]).meta["sampling"]
    assert "60" in str(native.report(include=["importance_sum"]).meta["sampling"])


@pytest.mark.parametrize(
    ("member", "reason"), [(SVC(kernel="linear"), "SVC is not reproduced"), (BOOSTER, "no numba")]
)
def test_members_that_cannot_predict_get_no_larger_budget(member, reason, monkeypatch):
    monkeypatch.setitem(jit._failures, "mixture", "no numba")
    X, y = toy("multiclass")
    ours, _ = both_ways(calibrated(member).fit(X, y), X, y)
    described = ours.report(include=["importance_sum"]).meta["attribution"]
    assert described["speed_up"] == 1
    assert reason in str(described["rejected"])


def is_rare(X):
    """True of no row of `toy`, but of some that an ablation or a mixture makes."""
    return (X["a"] > 2) & (X["d"] > 1.5)


class RuledRidge(Ridge):
    def _decision_function(self, X):
        return np.where(is_rare(X), 5, super()._decision_function(X))


@pytest.mark.parametrize("ruled", ["model", "member", "subclass"])
def test_a_rule_that_passes_for_the_librarys_code(ruled, served):
    X, y = toy("positive")
    X, y = X[~is_rare(X)], y[~is_rare(X)]
    model = logged(RuledRidge() if ruled == "subclass" else Ridge()).fit(X, y)
    if ruled != "subclass":
        owner = model if ruled == "model" else model.regressor_
        predict = owner.predict
        owner.predict = wraps(predict)(lambda X: np.where(is_rare(X), 5, predict(X)))
    ours, native = both_ways(model, X, y)
    np.testing.assert_allclose(drops(ours)[0], drops(native)[0], atol=1e-12)
    np.testing.assert_allclose(ours.transform(X), native.transform(X), atol=1e-12)


class Overruled(LGBMClassifier):
    def predict_proba(self, X, **options):
        return np.where((X["a"] > 2).to_numpy()[:, None], 0.5, super().predict_proba(X, **options))


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (StackingClassifier(CLASSIFIERS, cv=2, passthrough=True), "also reads the columns"),
        (VotingClassifier([("own", Overruled(**FAST))], voting="soft"), "code of its own"),
        (VotingClassifier([*CLASSIFIERS, ("k", KNeighborsClassifier())], voting="soft"), "KNei"),
    ],
)
def test_what_cannot_be_read_falls_back_with_a_reason(model, reason):
    X, y = toy()
    ours, native = both_ways(model.fit(X, y), X, y)
    report = ours.report(include=["ablation", "importance_sum"], max_depth=1)
    assert reason in str(report.meta["engine"])
    assert reason in str(report.meta["attribution"]["rejected"])
    np.testing.assert_allclose(report["ablation"]["drop_mean"], drops(native)[0], atol=1e-9)


def test_a_head_that_the_model_contradicts_is_not_used(monkeypatch, served):
    X, y = toy()
    model = calibrated(BOOSTER).fit(X, y)
    ours, native = both_ways(model, X, y)  # so that the check at fit has passed
    calibrate = _heads._calibrate
    monkeypatch.setattr(_heads, "_calibrate", lambda *a: calibrate(*a) * 0.999)
    (fast, engine), (slow, _) = drops(ours), drops(native)
    assert "do not reproduce the model" in str(engine)
    np.testing.assert_allclose(fast, slow, atol=1e-9)
    np.testing.assert_allclose(ours.transform(X), native.transform(X), atol=1e-12)
    assert not served
