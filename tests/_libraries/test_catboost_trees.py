"""CatBoost's trees in the engine, against CatBoost's own predictions and contributions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostError, CatBoostRegressor, Pool
from helpers import GRAPH, toy, view_of
from scipy import sparse
from sklearn.frozen import FrozenEstimator

from concept_sklearn import ConceptExplainer, PermutationAblation
from concept_sklearn._data import redraw_columns
from concept_sklearn._engine import _tree_path
from concept_sklearn._model import read_ensemble
from concept_sklearn._support.errors import Unsupported
from concept_sklearn._trees import Redrawer

SMALL = {"iterations": 6, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
ONE_HOT = {"cat_features": ("a", "c"), "one_hot_max_size": 10}
# task, and settings
MODELS = {
    "plain": ("binary", {}),
    "nan above": ("regression", {"nan_mode": "Max", "depth": 4}),
    "no nan in training": ("regression", {"nan_mode": "Forbidden"}),
    "no splits": ("regression", {"depth": 0}),
    "deep": ("regression", {"depth": 8}),
    "classes": ("multiclass", {}),
    "one-hot": ("binary", ONE_HOT),
    "depthwise": ("multiclass", {"grow_policy": "Depthwise", **ONE_HOT}),
    "lossguide": ("regression", {"grow_policy": "Lossguide", "nan_mode": "Max"}),
    "monotone": ("regression", {"monotone_constraints": [1, 0, 0, -1, 0]}),
    "ignored": ("regression", {"ignored_features": (0, 1), **ONE_HOT}),
}


def fitted(task, settings):
    X, y = toy(task, missing=settings.get("nan_mode") != "Forbidden")
    if "cat_features" in settings:
        X["a"] = np.array(["low", "", "høy", "nan"])[np.digitize(X.a, [-1, 0, 9])]
        X["c"] = np.digitize(X.c, [-1, 0, 1]) - 1
    kind = CatBoostRegressor if task == "regression" else CatBoostClassifier
    return kind(**SMALL, **settings).fit(X, y), X, y


def hard_rows(model, X):
    """Numbers on and beside every border, and categories that are new."""
    rng, hard = np.random.default_rng(0), X.copy()
    for j, borders in model.get_borders().items():
        edges = np.array([0, *borders]).clip(-1e30, 1e30)
        beside = [np.nextafter(edges.astype(t), to) for t in ("f4", "f8") for to in (-9, 9)]
        odd = [np.nan, np.inf, -np.inf, 1e300] * len(edges)
        hard[X.columns[j]] = rng.choice(np.concatenate([edges, *beside, odd]), len(X))
    if model.get_cat_feature_indices():
        hard.loc[::7, ["a", "c"]] = "unseen", 2**40
    return hard


def assert_predicts_alike(model, X):
    def own(rows):
        return model.predict(rows, prediction_type="RawFormulaVal").reshape(X.shape[0], -1)

    trees = read_ensemble(view_of(model, X))
    redrawer = Redrawer(trees, trees.encode(X))
    np.testing.assert_allclose(redrawer.base, own(X), atol=1e-12)
    donors = np.random.default_rng(0).permutation(X.shape[0])
    for columns in ([0], [2], [1, 2, 4]):
        redrawn = redrawer.redraw(trees.coders_of(columns), donors[None])[0]
        np.testing.assert_allclose(redrawn, own(redraw_columns(X, columns, donors)), atol=1e-12)


@pytest.mark.parametrize("name", MODELS)
def test_the_engine_predicts_as_catboost(name):
    model, X, _ = fitted(*MODELS[name])
    assert_predicts_alike(model, hard_rows(model, X))


def test_scale_and_a_bias_per_class():
    model, X, _ = fitted(*MODELS["classes"])
    model.set_scale_and_bias(0.3, [1.0, -2.0, 0.5])
    assert_predicts_alike(model, X)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype({"a": "category", "c": "category"}),
        lambda X: X.astype({"c": str}),
        lambda X: X.assign(c=X.c > 0),
        lambda X: X.assign(b=[str(value) if value > 0 else "NA" for value in X.b]),
        lambda X: X.to_numpy(),
    ],
    ids=["category", "digits", "booleans", "numbers as text", "objects"],
)
def test_values_are_read_as_catboost_reads_them(convert):
    model, X, _ = fitted(*MODELS["one-hot"])
    assert_predicts_alike(model, convert(X))


def test_sparse_rows():
    model, X, _ = fitted(*MODELS["plain"])
    assert_predicts_alike(model, sparse.csr_matrix(X.clip(lower=0)))


def test_a_missing_category_is_refused_as_by_the_model():
    model, X, _ = fitted(*MODELS["one-hot"])
    with pytest.raises(CatBoostError):
        read_ensemble(view_of(model, X)).encode(X.assign(a=np.nan))


def test_columns_that_catboost_would_realign_are_not_read_by_position():
    model, X, _ = fitted(*MODELS["one-hot"])
    with pytest.raises(Unsupported, match="order"):
        read_ensemble(view_of(model, X)).encode(X[list("badec")])


def test_text_is_not_read():
    X, y = toy("regression")
    X["b"] = np.where(X.b > 0, "paid in full", "late again")
    model = CatBoostRegressor(**SMALL, text_features=["b"]).fit(X, y)
    with pytest.raises(Unsupported, match="text and embedding"):
        read_ensemble(view_of(model, X))


@pytest.mark.parametrize(
    ("settings", "said"), [(ONE_HOT, "'tree engine'"), (ONE_HOT | {"one_hot_max_size": 1}, "CTRs")]
)
def test_ablation_equals_the_native_one(monkeypatch, settings, said):
    monkeypatch.setattr(_tree_path, "_SMALL_JOB", 0)
    model, X, y = fitted("binary", settings)
    explainer = ConceptExplainer(
        FrozenEstimator(model), GRAPH, ablation=PermutationAblation(2), scoring="neg_log_loss"
    )
    explainer.fit(X, y).report(include=["ablation"])
    fast = pickle.loads(pickle.dumps(explainer)).report(X, y, include=["ablation"])
    native = explainer.set_params(engine="native").report(X, y, include=["ablation"])
    pd.testing.assert_series_equal(fast.ablation.drop_mean, native.ablation.drop_mean, atol=1e-12)
    assert said in str(fast.meta["engine"])


@pytest.mark.parametrize("name", ["one-hot", "plain"])
def test_contributions_are_catboosts_own_also_with_empty_leaves(name):
    model, X, y = fitted(*MODELS[name])
    assert (model.get_leaf_weights() == 0).any()
    pool = Pool(X, cat_features=model.get_cat_feature_indices())
    own = model.get_feature_importance(pool, type="ShapValues")
    explainer = ConceptExplainer(FrozenEstimator(model)).fit(X, y)
    np.testing.assert_allclose(explainer.transform(X), own[:, :-1], atol=1e-10)
