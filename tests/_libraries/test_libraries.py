"""Each library's reader against its own predictions and contributions, and adding a library."""

import numpy as np
import pandas as pd
import pytest
from helpers import GRAPH, assert_adds_up, toy, view_of
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.base import BaseEstimator, RegressorMixin, clone
from xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier

from concept_sklearn import ConceptExplainer
from concept_sklearn._data import redraw_columns
from concept_sklearn._libraries import _registry, library_of
from concept_sklearn._libraries._registry import Library
from concept_sklearn._model import native_shap, read_ensemble
from concept_sklearn._trees import Redrawer, TreeShap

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


def fitted_with_hard_rows(name, seed):
    model, task, features, _ = MODELS[name]
    rng = np.random.default_rng(seed)
    X, y = toy(task, seed=seed, missing="nan" in features)
    X = X.round(1)
    if "category" in features:
        X["c"] = pd.cut(X.c, 7, labels=list("qwertyu"), ordered=False)
    box = sparse.csr_matrix if "sparse" in features else lambda frame: frame
    model = clone(model).set_params(random_state=seed).fit(box(X), y)
    view = view_of(model, box(X))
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
@pytest.mark.usefixtures("kernels_by_size")
def test_against_the_library(name, seed):
    view, trees, X, rng = fitted_with_hard_rows(name, seed)
    close = {"atol": 2e-5 if "xgboost" in name else 1e-10, "rtol": 0}
    codes = trees.encode(X)
    redrawer = Redrawer(trees, codes)
    np.testing.assert_allclose(redrawer.base, view.raw(X), **close)
    donors = np.array([rng.permutation(150) for _ in range(2)])
    for columns in ([0], [2], [1, 2, 4]):
        expected = [view.raw(redraw_columns(X, columns, rows)) for rows in donors]
        np.testing.assert_allclose(
            redrawer.redraw(redrawer.ensemble.coders_of(columns), donors), expected, **close
        )

    shap = TreeShap(trees, np.arange(5), 5)
    values = shap.values(codes, n_rows=10**9)
    np.testing.assert_allclose(values, shap.values(codes, n_rows=1), atol=1e-12)
    np.testing.assert_allclose(values.sum(axis=1) + shap.expected_value, view.raw(X), **close)
    if MODELS[name][3]:
        np.testing.assert_allclose(values, native_shap(view, X)[:, :-1], **close)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_xgboost_explains_infinities_in_an_array(dtype):
    X, y = toy("regression")
    X = np.array(X, dtype)
    view = view_of(XGBRegressor(n_estimators=3).fit(X, y), X)
    X[:2, 0] = np.inf, -np.inf
    np.testing.assert_allclose(native_shap(view, X).sum(axis=1), view.raw(X), atol=2e-5)


class Counts(RegressorMixin, BaseEstimator):
    """Stands for an estimator of a library that is not listed: one tree behind a log link."""

    def fit(self, X, y):
        self.inner_ = tree.DecisionTreeRegressor(max_depth=3, random_state=0).fit(X, np.log(y))
        return self

    def predict(self, X):
        return np.exp(self.inner_.predict(X))


def test_a_subclass_belongs_to_its_base_and_the_rest_to_scikit_learn():
    class Tuned(LGBMClassifier):
        def predict(self, X):
            return self.predict_proba(X)[:, 1] > 0.2

    assert library_of(Tuned()).name == "lightgbm"
    assert library_of(Counts()).name == "sklearn"
    assert _registry.has_plain_decision_rule(LGBMClassifier())
    assert not _registry.has_plain_decision_rule(Tuned())


class NameOnly(Library):
    name = __name__


class WithTrees(NameOnly):
    def raw_output(self, estimator, Z):
        return estimator.inner_.predict(Z)

    def check_has_trees(self, estimator):
        pass

    def read_trees(self, estimator):
        return library_of(estimator.inner_).read_trees(estimator.inner_)


@pytest.mark.parametrize(
    ("library", "method", "scale"),
    [(NameOnly(), "agnostic", "identity"), (WithTrees(), "tree", "log")],
)
def test_a_library_takes_one_class_and_one_list_entry(monkeypatch, library, method, scale):
    monkeypatch.setattr(_registry, "LIBRARIES", [library, *_registry.LIBRARIES])
    X, y = toy("positive", n=100)
    explainer = ConceptExplainer(Counts(), GRAPH).fit(X, y)
    meta = explainer.report(X, y, include=["ablation", "importance_sum"]).meta
    assert (meta["attribution"]["method"], meta["attribution"]["scale"]) == (method, scale)
    assert library.name in meta["versions"]
    assert_adds_up(explainer, X)
