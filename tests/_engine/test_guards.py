"""Shortcuts give way to the model wherever a single row disproves them. The data is synthetic."""

import threading
from dataclasses import replace
from functools import wraps

import joblib
import numpy as np
import pytest
from helpers import FAST, GRAPH, assert_same_tables, toy, view_of
from lightgbm import Booster, LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from concept_sklearn import (
    AgnosticAttribution,
    ConceptExplainer,
    MissingAblation,
    PermutationAblation,
    auc_drop,
)
from concept_sklearn._engine import _tree_path
from concept_sklearn._evaluation import _loop
from concept_sklearn._libraries import _links, agrees
from concept_sklearn._model import ModelView
from concept_sklearn._support import jit
from concept_sklearn._support.parallel import SERIAL, Workers, stop_if_abandoned
from concept_sklearn._task import task_of
from concept_sklearn._trees import _redraw, _shap

RARE_ROWS = [7, 333, 1201, 1998]  # of 2,000
RARE_VALUE = 0.123


def frozen(model, **options):
    options.setdefault("ablation", PermutationAblation(2))
    return ConceptExplainer(FrozenEstimator(model), GRAPH, **options)


def with_rare_rows(X):
    X = X.copy()
    X.loc[RARE_ROWS, "a"] = RARE_VALUE
    return X


@pytest.fixture
def large_jobs(monkeypatch):
    monkeypatch.setattr(_shap, "_SMALL_JOB", 0)
    monkeypatch.setattr(_tree_path, "_SMALL_JOB", 0)
    monkeypatch.setattr(_loop, "_LARGE_JOB", 0)
    monkeypatch.setattr(jit, "_failures", {})


def test_a_huge_row_excuses_no_other():
    theirs = np.array([[1e30], [1.0], [2.0], [0.0]])
    assert agrees(theirs * (1 + 1e-12) + 1e-12, theirs)
    assert not agrees(theirs + 0.001, theirs)


@pytest.mark.parametrize("n_huge", [1, 200])
def test_huge_cells_do_not_flatten_a_linear_model(n_huge):
    X, y = toy()
    model = LogisticRegression().fit(X, y)
    X.iloc[:n_huge, 2] = 1e30
    table = auc_drop(GRAPH, model, X, y, n_repeats=1)
    expected = roc_auc_score(y, model.decision_function(X))
    assert table.baseline_score.iloc[0] == pytest.approx(expected)


class RuledPipeline(Pipeline):
    def predict(self, X):
        return super().predict(X) + 50 * (X.a == RARE_VALUE).to_numpy()


class RuledTree(DecisionTreeRegressor):
    def predict(self, X):
        return super().predict(X) + 50 * (X.a == RARE_VALUE).to_numpy()


@pytest.mark.parametrize("is_seen_in_fit", [True, False])
@pytest.mark.parametrize("model", [RuledPipeline([("ridge", Ridge())]), RuledTree(max_depth=3)])
def test_a_rule_on_few_rows(model, is_seen_in_fit, large_jobs):
    X, y = toy("regression", n=2000)
    new = with_rare_rows(X)
    explainer = frozen(model.fit(X, y)).fit(new if is_seen_in_fit else X, y)
    report = explainer.report(new, y, include=["ablation", "importance_sum"])
    expected = r2_score(y, model.predict(new))
    assert report["ablation"].baseline_score["M/A"] == pytest.approx(expected)
    assert report.meta["attribution"]["method"] == "agnostic"


class RuledLabels(Pipeline):
    def predict(self, X):
        return np.where(X.a == RARE_VALUE, 1 - super().predict(X), super().predict(X))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_subtracting_never_guesses_labels():
    X, y = toy(n=2000)
    model = RuledLabels([("logistic", LogisticRegression())]).fit(X, y)
    explainer = frozen(model, ablation="shap_marginal", scoring="accuracy").fit(X, y)
    table = explainer.report(with_rare_rows(X), y, include=["ablation"])["ablation"]
    assert table.baseline_score.isna().all()


def booster_and_rows():
    X, y = toy(n=2000)
    return LGBMClassifier(**FAST | {"n_estimators": 30}).fit(X, y), X


def test_a_librarys_own_trees_predict_every_row_once(monkeypatch):
    (model, X), sizes, predict = booster_and_rows(), [], Booster.predict
    view = view_of(FrozenEstimator(model), X)

    def counted(self, data, *arguments, **options):
        sizes.append(len(data))
        return predict(self, data, *arguments, **options)

    monkeypatch.setattr(Booster, "predict", counted)
    assert view.checked_on(X, SERIAL)[0] is view
    assert len(X) < sum(sizes) < 1.5 * len(X)


@pytest.mark.parametrize("step", [-1, 1])
def test_a_cut_off_that_is_wrong_by_one_value(step):
    model, X = booster_and_rows()
    chances = np.unique(model.predict_proba(X)[:, 1])
    cuts, middle = (chances[1:] + chances[:-1]) / 2, np.searchsorted(chances, 0.5)
    real, assumed = (
        FixedThresholdClassifier(FrozenEstimator(model), threshold=cuts[middle + shift])
        for shift in (0, step)
    )
    view = view_of(real.fit(X, model.predict(X)), X)
    assert "predict" in view.checked_on(X, SERIAL)[0].derived_methods
    view = replace(view, thresholded=assumed)
    assert "predict" not in view.checked_on(X, SERIAL)[0].derived_methods


@pytest.mark.parametrize("end", [0, -1])
def test_a_link_that_is_wrong_only_at_one_end(end, monkeypatch):
    model, X = booster_and_rows()
    view = view_of(model, X)
    extreme, sigmoid = np.unique(view.raw(X))[end], _links._FUNCTIONS["sigmoid"]
    monkeypatch.setitem(_links._FUNCTIONS, "sigmoid", lambda raw: sigmoid(raw + (raw == extreme)))
    assert "predict_proba" not in view.checked_on(X, SERIAL)[0].derived_methods


@pytest.mark.parametrize("is_on_class", [False, True])
def test_a_patch_that_passes_for_the_librarys_code(is_on_class, monkeypatch):
    model, X = booster_and_rows()
    view, owner = view_of(model, X), LGBMClassifier if is_on_class else model
    predict, row = owner.predict, np.argsort(view.raw(X)[:, 0])[3]

    @wraps(predict)
    def ruled(*arguments, **options):
        labels = predict(*arguments, **options)
        return labels if options else np.where(arguments[-1].index == row, 1, labels)

    monkeypatch.setattr(owner, "predict", ruled)
    assert "predict" not in view.checked_on(X, SERIAL)[0].derived_methods


class RuledRow(Pipeline):
    def predict(self, X):
        return np.where(X.index == RARE_ROWS[0], 50, super().predict(X))


def test_a_rule_inside_the_model_of_one_target():
    X, y = toy("regression", n=2000)
    model = MultiOutputRegressor(RuledRow([("trees", LGBMRegressor(**FAST))]))
    model.fit(X, np.column_stack([y, -y]))
    view = ModelView.inspect(model, task_of(model, X, output=0), X)
    assert "predict" in view.derived_methods
    assert "predict" not in view.checked_on(X, SERIAL)[0].derived_methods


class RuledGaps(Pipeline):
    def predict(self, X):
        return np.where(X.d.isna() & (X.a > 2.5), 50, super().predict(X))


@pytest.mark.filterwarnings("ignore:No missing value")
def test_a_rule_for_missing_values():
    X, y = toy("regression", n=2000)
    model = RuledGaps([("trees", LGBMRegressor(**FAST))]).fit(X, y)
    explainer = frozen(model, ablation=MissingAblation()).fit(X, y)
    table = explainer.report(include=["ablation"])["ablation"]
    expected = r2_score(y, model.predict(X.assign(d=np.nan)))
    assert table.ablated_score_mean["M/Noise/d"] == pytest.approx(expected)


def borrow(X):
    return X.assign(a=X.a.where(X.a != RARE_VALUE, X.d)).drop(columns="d")


def test_a_step_that_reads_another_column_only_on_new_rows():
    X, y = toy("regression", n=2000)
    model, new = make_pipeline(FunctionTransformer(borrow), Ridge()).fit(X, y), with_rare_rows(X)
    explainer, include = frozen(model).fit(X, y), ["ablation", "importance_sum"]
    assert explainer.report(include=include).meta["probed_steps"] == ["FunctionTransformer"]

    report = explainer.report(new, y, include=include)
    native = frozen(model, engine="native").fit(X, y).report(new, y, include=["ablation"])
    np.testing.assert_allclose(report.ablation.drop_mean, native.ablation.drop_mean, atol=1e-12)
    assert report.meta["attribution"]["method"] == "agnostic"
    with pytest.raises(ValueError, match="mixes columns"):
        explainer.transform(new)


class Centring(Ridge):
    def predict(self, X):
        X -= 1
        return super().predict(X)


@pytest.mark.parametrize("model", [LinearRegression(copy_X=False), Centring(copy_X=False)])
def test_the_callers_rows_are_never_overwritten(model):
    X, y = toy("regression", n=60)
    given = np.array(X, order="C")
    explainer = ConceptExplainer(model, cv=2, attribution=AgnosticAttribution(2)).fit(given, y)
    explainer.predict(given)
    explainer.transform(given)
    explainer.report(include=["ablation"])
    auc_drop(explainer.graph_, explainer.estimator_, given, y, metric="r2", n_repeats=1)
    np.testing.assert_array_equal(given, X)


def test_sparse_rows_for_a_model_of_dense_ones():
    xgboost = pytest.importorskip("xgboost")
    X = np.maximum(toy()[0].to_numpy(), 0)
    explainer = ConceptExplainer(xgboost.XGBRegressor(n_estimators=3, n_jobs=1)).fit(X, X[:, 0])
    np.testing.assert_array_equal(explainer.predict(sparse.csr_array(X)), explainer.predict(X))


@pytest.mark.filterwarnings("ignore:X does not have valid")
@pytest.mark.parametrize("steps", [[], [StandardScaler()]])
def test_a_frozen_model_after_steps_refuses_reordered_columns(steps):
    X, y = toy()
    model = make_pipeline(*steps, FrozenEstimator(LGBMClassifier(**FAST).fit(X, y)))
    ConceptExplainer(model, GRAPH).fit(X, y)
    with pytest.raises(ValueError, match="same order"):
        ConceptExplainer(model, GRAPH).fit(X.iloc[:, ::-1], y)


def forest_report(**options):
    X, y = toy(n=1100)
    model = RandomForestClassifier(4, random_state=0).fit(X, np.where(X.e > 0, y, 1 - y))
    return frozen(model, **options).fit(X, y).report(include=["ablation", "importance_sum"])


def test_kernels_cut_into_pieces(large_jobs, monkeypatch):
    monkeypatch.setattr(_redraw, "_WALKS_PER_CALL", 1)
    monkeypatch.setattr(_redraw, "_SWEEPS_PER_CALL", 1)
    monkeypatch.setattr(_shap, "_WORK_PER_CALL", 1)
    report = forest_report()
    assert report.meta["engine"]["path"] == "tree engine"
    assert report.meta["attribution"]["routes"] == ["tree engine"]
    assert_same_tables(report, forest_report(engine="native"))


def test_failing_kernels_fall_back_and_say_why(large_jobs, monkeypatch):
    def damaged(*arguments):
        raise EOFError("Ran out of input")

    for name in (
        *("_trees._redraw_kernels.walk", "_trees._redraw_kernels.sweep"),
        *("_trees._shap_kernel.shap_rows", "_scores.metrics._auc_kernel.placements"),
    ):
        monkeypatch.setattr(f"concept_sklearn.{name}", damaged)
    report = forest_report()
    assert "redraw kernel (EOFError" in report.meta["engine"]["reason"]
    assert "AUC kernel (EOFError" in report.meta["engine"]["reason"]
    assert "SHAP kernel (EOFError" in report.meta["attribution"]["rejected"][0]
    assert_same_tables(report, forest_report(engine="native"))


def test_a_backend_without_generators():
    class Plain(joblib.parallel.ThreadingBackend):
        supports_retrieve_callback = False

    with joblib.parallel_config(backend=Plain()):
        assert Workers(2).map(pow, [(2, 3), (3, 2)], "") == [8, 9]


def test_an_interrupt_stops_the_other_threads():
    has_started, ran_to_the_end = threading.Event(), []

    def work(is_long):
        if not is_long:
            has_started.wait(10)
            raise KeyboardInterrupt
        has_started.set()
        for _ in range(1000):
            stop_if_abandoned()
            threading.Event().wait(0.01)
        ran_to_the_end.append(True)

    with pytest.raises(KeyboardInterrupt):
        Workers(2).threads(work, [False, True])
    assert not ran_to_the_end
