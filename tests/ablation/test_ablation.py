import numpy as np
import pandas as pd
import pytest
from helpers import FAST, GRAPH, Reverse, encoded, toy
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn import metrics
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import concept_sklearn as cs
from concept_sklearn.testing import check_ablation


class Known(RegressorMixin, BaseEstimator):
    def __init__(self, function):
        self.function = function

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.function(np.asarray(X).T)


def rise_in_mse(function, X, groups):
    options = {"metric": "neg_mean_squared_error", "n_repeats": 3, "on_unknown": "ignore"}
    table = cs.auc_drop({"f": groups}, Known(function), X, function(X.T), **options)
    return table.loc[[f"f/{name}" for name in groups], "auc_drop_mean"].tolist()


def test_ishigami():
    def f(x):
        return np.sin(x[0]) + 7 * np.sin(x[1]) ** 2 + 0.1 * x[2] ** 4 * np.sin(x[0])

    X = np.random.default_rng(0).uniform(-np.pi, np.pi, (200_000, 3))
    rises = rise_in_mse(f, X, {"a": [0], "b": [1], "c": [2], "ac": [0, 2]})
    assert rises == pytest.approx([15.4392, 12.25, 6.7474, 15.4392], rel=0.03)


def test_correlated_linear():
    covariance = np.eye(6)
    covariance[[0, 1, 2, 3], [1, 0, 3, 2]] = 0.9
    X = np.random.default_rng(0).multivariate_normal(np.zeros(6), covariance, 200_000)
    groups = {"a": [0, 1], "b": [2, 3], "c": [4, 5]}
    rises = rise_in_mse(lambda x: x[0] + x[1] + x[2] - x[3] + 2 * x[4], X, groups)
    assert rises == pytest.approx([7.6, 0.4, 8.0], rel=0.03)


def test_array_with_graph_in_another_order():
    X, y = toy()
    model = LogisticRegression().fit(X.to_numpy(), y)
    tree = {"M": {"Noise": ["e", "d"], "B": ["c"], "A": ["b", "a"]}}
    ours = cs.auc_drop(tree, model, X.to_numpy(), y, list(X))
    pd.testing.assert_frame_equal(ours.sort_index(), cs.auc_drop(GRAPH, model, X, y).sort_index())
    assert ours["auc_drop_mean"].idxmax() == "M/A"
    assert np.isnan(ours.loc["M", "auc_drop_mean"])


def test_shuffle_is_shared_and_keeps_dtypes(credit):
    X = credit[0].set_axis(np.arange(600)[::-1] // 2)
    changed = cs.PermutationAblation().perturb(X, np.array([1, 2]), np.random.default_rng(0))
    order = np.random.default_rng(0).permutation(600)
    pd.testing.assert_frame_equal(changed.iloc[:, 1:3], X.iloc[order, 1:3].set_axis(X.index))
    pd.testing.assert_frame_equal(changed.iloc[:, 3:], X.iloc[:, 3:])


@pytest.mark.parametrize("selector", [["a", "c", "b"], [0, 2, 1]])
def test_retrain_equals_dropping_the_columns(selector):
    (X, y), (X_test, y_test) = toy("regression"), toy("regression", seed=1)
    model = make_pipeline(make_column_transformer((StandardScaler(), selector)), LinearRegression())
    expected = LinearRegression().fit(X[["c"]], y).score(X_test[["c"]], y_test)
    options = {"strategy": "retrain", "metric": "r2", "X_train": X, "y_train": y}
    for train_fn in (None, lambda X, y: clone(model).fit(X, y)):
        table = cs.auc_drop(GRAPH, model.fit(X, y), X_test, y_test, train_fn=train_fn, **options)
        assert table.loc["M/A", "ablated_score_mean"] == pytest.approx(expected)


def test_retrain_refuses_frozen_models_and_missing_rows():
    X, y = toy()
    model = LogisticRegression().fit(X, y)
    for frozen in (
        FrozenEstimator(model),
        make_pipeline(CalibratedClassifierCV(FrozenEstimator(model))),
    ):
        with pytest.raises(ValueError, match="frozen"):
            cs.ConceptExplainer(frozen, GRAPH, ablation="retrain").fit(X, y).report()
    with pytest.raises(ValueError, match="X_train"):
        cs.auc_drop(GRAPH, model, X, y, strategy="retrain")


@pytest.mark.parametrize("kind", ["forest", "boosting"])
def test_shap_marginal_subtracts_on_the_right_scale(kind):
    import shap

    X, y = toy()
    if kind == "forest":
        model = RandomForestClassifier(5, max_depth=4, random_state=0).fit(X, y)
        values = shap.TreeExplainer(model).shap_values(X)[..., 1]
        left = (model.predict_proba(X)[:, 1] - values[:, :2].sum(1)).clip(0, 1)
    else:
        model = LGBMClassifier(**FAST).fit(X, y)
        values = model.predict(X, pred_contrib=True)[:, :-1]
        left = expit(model.predict(X, raw_score=True) - values[:, :2].sum(1))
    supplied = {"shap_values": values, "base_predictions": model.predict_proba(X)[:, 1]}
    options = {"strategy": "shap_marginal", "metric": "neg_brier_score"}
    for which, given in [
        (model, {}),
        (model, supplied),
        (None, supplied),
        (model, {"shap_values": values}),
    ]:
        score = cs.auc_drop(GRAPH, which, X, y, **options, **given).loc["M/A", "ablated_score_mean"]
        assert score == pytest.approx(-metrics.brier_score_loss(y, left))
    with pytest.raises(ValueError, match="do not add up"):
        cs.auc_drop(GRAPH, model, X, y, **options, shap_values=values[::-1])


def test_supplied_multiclass_margins():
    X, y = toy("multiclass")
    model = LGBMClassifier(**FAST).fit(X, y)
    values = model.predict(X, pred_contrib=True).reshape(len(X), 3, 6)[..., :-1].transpose(0, 2, 1)
    ours = cs.auc_drop(GRAPH, model, X, y, strategy="shap_marginal", shap_values=values)
    pd.testing.assert_frame_equal(ours, cs.auc_drop(GRAPH, model, X, y, strategy="shap_marginal"))


def test_shortcuts_equal_the_native_path(credit):
    X, y, graph = credit
    model = encoded(LogisticRegression()).fit(X, y)
    tables = [cs.auc_drop(graph, model, X, y, n_repeats=2, engine=e) for e in ("auto", "native")]
    pd.testing.assert_frame_equal(*tables, atol=1e-12)


@pytest.mark.parametrize(
    "strategy",
    [cs.PermutationAblation(2), cs.RetrainAblation(), cs.ShapMarginalAblation(), Reverse()],
)
def test_strategies_conform(strategy):
    assert check_ablation(strategy) is None


class InPlace(cs.InputAblation):
    def perturb(self, X, columns, rng):
        X[:, columns] = 0
        return X


class Unseeded(cs.PermutationAblation):
    def perturb(self, X, columns, rng):
        return super().perturb(X, columns, np.random.default_rng())


class Idle(cs.InputAblation):
    def perturb(self, X, columns, rng):
        return X.copy()


@pytest.mark.parametrize(
    ("strategy", "rule"),
    [(InPlace(), "in place"), (Unseeded(), "rng"), (Idle(), "changed nothing")],
)
def test_check_ablation_catches_faults(strategy, rule):
    with pytest.raises(AssertionError, match=rule):
        check_ablation(strategy)


def test_supplied_values_for_the_first_class():
    X, y = toy()
    model = LGBMClassifier(**FAST).fit(X, y)
    first = {
        "shap_values": -model.predict(X, pred_contrib=True)[:, :-1],
        "base_predictions": model.predict_proba(X)[:, 0],
    }
    expected = cs.auc_drop(GRAPH, model, X, y, strategy="shap_marginal").auc_drop_mean
    for which, pos_label in ((model, None), (None, 0)):
        ours = cs.auc_drop(
            GRAPH, which, X, y, strategy="shap_marginal", pos_label=pos_label, **first
        )
        np.testing.assert_allclose(ours.auc_drop_mean, expected, atol=1e-4)


def test_retraining_that_is_not_like_the_original_fit():
    X, y = toy()
    model = LogisticRegression().fit(X.to_numpy(), y, sample_weight=1 + 30 * y)
    with pytest.warns(UserWarning, match="train_fn"):
        table = cs.auc_drop(
            GRAPH, model, X, y, strategy="retrain", metric="accuracy", X_train=X, y_train=y
        )
    plain = LogisticRegression().fit(X, y).score(X, y)
    others = X.drop(columns=cs.ConceptGraph.from_dict(GRAPH).descendant_features("A"))
    without = LogisticRegression().fit(others, y).score(others, y)
    assert table.auc_drop_mean["M/A"] == pytest.approx(plain - without, abs=0.005)
    with pytest.raises(ValueError, match="same order"):
        cs.auc_drop(GRAPH, model, X, y, strategy="retrain", X_train=X.iloc[:, ::-1], y_train=y)
    table = cs.auc_drop(GRAPH, model, X, y, strategy=cs.MissingAblation("median"))
    assert "median is that of these rows" in table.note["M/A"]
