"""The tree engine against each library's own predictions and contributions."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from concept_sklearn.attribution._native import native_values
from helpers import FAST, GRAPH, assert_same_tables, encoded, shapley, toy
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier

from concept_sklearn import ConceptExplainer, MissingAblation, PermutationAblation, auc_drop
from concept_sklearn._data import redraw_columns
from concept_sklearn._model import ModelView, read_ensemble
from concept_sklearn._support.numbers import sort_with_order
from concept_sklearn._trees import Redrawer, TreeShap, _ensemble, _redraw, _shap
from concept_sklearn.ablation import _exact_paths, _loop

LGB = {"n_estimators": 5, "verbose": -1, "min_child_samples": 2, "min_data_per_group": 3}
XGB = {"n_estimators": 5, "enable_categorical": True, "max_cat_to_onehot": 1}
# model, task, what its input may hold, whether its library's contributions are right
MODELS = {
    "lightgbm": (LGBMClassifier(**LGB), "binary", "nan inf category", True),
    "lightgbm no nan in training": (LGBMRegressor(**LGB), "regression", "late inf", True),
    "lightgbm multiclass": (LGBMClassifier(**LGB, num_leaves=50), "multiclass", "nan", True),
    "lightgbm large": (LGBMRegressor(**LGB, num_leaves=99), "regression", "nan category", True),
    "lightgbm zero": (LGBMRegressor(**LGB, zero_as_missing=True), "regression", "nan", True),
    "lightgbm dart": (
        LGBMRegressor(**LGB, boosting_type="dart", drop_rate=0.9),
        "regression",
        "",
        True,
    ),
    "lightgbm rf": (
        LGBMClassifier(**LGB, boosting_type="rf", subsample=0.7, subsample_freq=1),
        "binary",
        "",
        True,
    ),
    "lightgbm sparse": (LGBMClassifier(**LGB), "multiclass", "sparse", True),
    "lightgbm stump": (LGBMRegressor(**LGB, min_split_gain=1e9), "regression", "", False),
    "xgboost": (XGBClassifier(**XGB), "binary", "nan inf category", True),
    "xgboost multiclass": (XGBClassifier(**XGB), "multiclass", "late", True),
    "xgboost dart": (XGBRegressor(**XGB, booster="dart", rate_drop=0.5), "regression", "nan", True),
    "xgboost poisson": (XGBRegressor(**XGB, objective="count:poisson"), "positive", "nan", True),
    "xgboost sentinel": (XGBRegressor(**XGB, missing=0.0), "regression", "", True),
    "xgboost pruned": (
        XGBRegressor(n_estimators=5, tree_method="exact", gamma=20),
        "regression",
        "",
        True,
    ),
    "xgboost forest": (XGBRFClassifier(n_estimators=3), "multiclass", "nan", True),
    "xgboost sparse": (XGBRegressor(**XGB), "regression", "sparse", True),
    "tree": (tree.DecisionTreeRegressor(), "regression", "nan", True),
    "forest": (ensemble.RandomForestClassifier(4), "multiclass", "nan", True),
    "small forest": (ensemble.RandomForestClassifier(4, max_depth=3), "multiclass", "late", True),
    "extra trees": (ensemble.ExtraTreesClassifier(4), "binary", "sparse", True),
    "boosting": (ensemble.GradientBoostingRegressor(n_estimators=5), "regression", "", True),
    "boosting multiclass": (
        ensemble.GradientBoostingClassifier(n_estimators=3),
        "multiclass",
        "",
        False,
    ),
    "histogram": (ensemble.HistGradientBoostingClassifier(max_iter=4), "binary", "nan inf", True),
    "histogram category": (
        ensemble.HistGradientBoostingClassifier(max_iter=4),
        "multiclass",
        "nan category",
        False,
    ),
}
if "categorical_features" in tree.DecisionTreeRegressor().get_params():
    for kind in (tree.DecisionTreeRegressor, ensemble.ExtraTreesRegressor):
        model = kind(categorical_features=["c"], max_depth=4)
        MODELS[f"{kind.__name__} category"] = (model, "regression", "category", False)


@pytest.fixture
def compiled(monkeypatch):
    """Treat every job as large."""
    for module in (_shap, _exact_paths):
        monkeypatch.setattr(module, "_SMALL_JOB", 0)
    monkeypatch.setattr(_loop, "_LARGE_JOB", 0)


def fitted_with_hard_rows(name, seed):
    model, task, features, _ = MODELS[name]
    rng = np.random.default_rng(seed)
    X, y = toy(task, seed=seed, missing="nan" in features)
    X = X.round(1)
    if "category" in features:
        X["c"] = pd.cut(X.c, 7, labels=list("qwertyu"), ordered=False)
    box = sparse.csr_matrix if "sparse" in features else lambda frame: frame
    model = clone(model).set_params(random_state=seed).fit(box(X), y)
    view = ModelView(model).inspect(box(X))
    trees = read_ensemble(view)
    hard = X[:150].copy()
    for j, name in enumerate(X.columns):
        if X[name].dtype == "category":
            levels = list("uytrewq") + ["unseen"] * (not isinstance(model, XGBClassifier))
            hard[name] = pd.Categorical(rng.choice([*levels, None], 150), levels)
            continue
        edges = np.concatenate([[0, 1e-36], *(c.edges for c in trees.coders if c.feature == j)])
        edges = edges[np.abs(edges) < 1e30]
        beside = [
            np.nextafter(edges.astype(t), t(to)) for t in (np.float32, np.float64) for to in (-9, 9)
        ]
        odd = [np.nan] * ("nan" in features or "late" in features) + [np.inf, -np.inf] * (
            "inf" in features
        )
        hard[name] = rng.choice(np.concatenate([edges, *beside, odd * len(edges)]), 150)
    return view, trees, box(hard), rng


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=3)
@given(seed=st.integers(0, 999))
def test_against_the_library(name, seed):
    view, trees, X, rng = fitted_with_hard_rows(name, seed)
    close = {"atol": 2e-5 if "xgboost" in name else 1e-10, "rtol": 0}
    codes = trees.encode(X)
    redrawer = Redrawer(trees, codes)
    np.testing.assert_allclose(redrawer.base, view.raw(X), **close)
    donors = np.array([rng.permutation(150) for _ in range(2)])
    for columns in ([0], [2], [1, 2, 4]):
        expected = [view.raw(redraw_columns(X, columns, rows)) for rows in donors]
        np.testing.assert_allclose(redrawer.redraw(np.array(columns), donors), expected, **close)

    shap = TreeShap(trees, np.arange(5), 5)
    values = shap.values(codes, n_rows=10**9)
    np.testing.assert_allclose(values, shap.values(codes, n_rows=1), atol=1e-12)
    np.testing.assert_allclose(values.sum(axis=1) + shap.expected_value, view.raw(X), **close)
    if MODELS[name][3]:
        np.testing.assert_allclose(values, native_values(view, X)[:, :-1], **close)


@settings(max_examples=15)
@given(seed=st.integers(0, 999), depth=st.integers(1, 9))
def test_against_brute_force_shapley(seed, depth):
    X, y = toy("regression", n=80, seed=seed)
    explainer = ConceptExplainer(tree.DecisionTreeRegressor(max_depth=depth, random_state=0)).fit(
        X, y
    )
    nodes, row = explainer.estimator_.tree_, X.iloc[0].to_numpy(np.float32)

    def worth(players, node=0):
        left, right = nodes.children_left[node], nodes.children_right[node]
        if left < 0:
            return nodes.value[node, 0, 0]
        if nodes.feature[node] in players:
            return worth(
                players, left if row[nodes.feature[node]] <= nodes.threshold[node] else right
            )
        return np.average(
            [worth(players, n) for n in (left, right)], weights=nodes.n_node_samples[[left, right]]
        )

    np.testing.assert_allclose(explainer.transform(X[:1])[0], shapley(worth, 5), atol=1e-12)


def test_past_the_limits_on_thresholds_and_kept_leaves(monkeypatch):
    monkeypatch.setattr(_ensemble, "_MOST_EDGES", 7)
    monkeypatch.setattr(_redraw, "_MOST_KEPT_LEAVES", 0)
    X, y = toy("regression", n=2500, missing=True)
    view = ModelView(ensemble.RandomForestRegressor(2, random_state=0).fit(X, y)).inspect(X)
    trees, donors = read_ensemble(view), np.arange(2500)[::-1]
    ours = Redrawer(trees, trees.encode(X)).redraw(np.array([0, 3]), donors[None])[0]
    np.testing.assert_allclose(ours, view.raw(redraw_columns(X, [0, 3], donors)))


@pytest.mark.filterwarnings("ignore:No missing value", "ignore:X does not have valid")
@pytest.mark.parametrize(
    "model",
    [
        LGBMClassifier(**FAST),
        LGBMClassifier(**FAST | {"n_estimators": 3, "num_leaves": 3}),  # heavily tied
        encoded(ensemble.RandomForestClassifier(8, random_state=0)),
    ],
)
def test_reports_equal_the_native_path(model, compiled):
    from concept_sklearn.datasets import make_credit

    X, y, graph = make_credit(1000)
    options = {
        "ablation": [PermutationAblation(2), MissingAblation()],
        "scoring": ["roc_auc", "f1"],
    }
    fast, native = (
        ConceptExplainer(model, graph, engine=engine, n_jobs=n_jobs, **options)
        .fit(X[:700], y[:700])
        .report(X[700:], y[700:], include=["ablation", "importance_sum", "shap_correlation"])
        for engine, n_jobs in (("auto", 2), ("native", 1))
    )
    assert (fast.meta["engine"]["path"], native.meta["engine"]["path"]) == ("tree engine", "native")
    assert fast.meta["attribution"]["routes"] == ["tree engine"]
    assert native.meta["attribution"]["routes"] == ["native"]
    assert_same_tables(fast, native)


def test_the_guard_falls_back_and_says_why(compiled):
    class Shifted(ensemble.RandomForestRegressor):
        def predict(self, X):
            return super().predict(X) + np.asarray(X)[:, 4] ** 2

    X, y = toy("regression", n=100)
    explainer = ConceptExplainer(Shifted(2, random_state=0), GRAPH).fit(X, y)
    report = explainer.report(X, y)
    assert "does not reproduce" in report.meta["engine"]["reason"]
    assert report.meta["attribution"]["method"] == "agnostic"
    native = auc_drop(
        GRAPH, explainer.estimator_, X, y, metric="r2", engine="native", random_state=0
    )
    np.testing.assert_allclose(report.ablation.drop_mean, native.auc_drop_mean, atol=1e-12)


def test_compiled_auc_with_ties_and_weights(compiled):
    X, y = toy()
    model, weights = tree.DecisionTreeClassifier(max_depth=3).fit(X, y), np.arange(300) % 4
    table = auc_drop(GRAPH, model, X, y, sample_weight=weights)
    expected = roc_auc_score(y, model.predict_proba(X)[:, 1], sample_weight=weights)
    assert table.baseline_score.iloc[0] == pytest.approx(expected, abs=1e-12)


@given(
    st.lists(
        st.floats(allow_nan=False) | st.integers(0, 9).map(lambda k: 1 + k * 2.0**-52), min_size=1
    )
)
def test_sorting_is_exact(values):
    ranked, order = sort_with_order(np.array(values))
    assert ranked.tolist() == sorted(values) == [values[i] for i in order]


def test_a_small_job_imports_and_compiles_nothing_heavy():
    code = """
import sys, concept_sklearn as cs
from sklearn.ensemble import HistGradientBoostingClassifier as Model
X, y, graph = cs.datasets.make_credit(400)
cs.ConceptExplainer(Model(max_iter=20), graph, cv=2).fit(X, y).report()
print(sorted({"numba", "shap", "plotly", "jinja2"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_kernels_compile_without_a_cache_folder():
    from concept_sklearn._support.jit import kernel

    assert kernel(eval("lambda x: x + 1"))(1) == 2  # numba can find no place for this one's cache
