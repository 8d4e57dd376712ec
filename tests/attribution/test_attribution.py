import numpy as np
import pandas as pd
import pytest
from helpers import FAST, GRAPH, assert_adds_up, encoded, shapley, totals, toy
from lightgbm import LGBMClassifier
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVR

from concept_sklearn import AgnosticAttribution, ConceptExplainer


def method_of(explainer, X):
    return explainer.report(X[:5], include="importance_sum").meta["attribution"]["method"]


def additive_effects(model, X):
    """For an additive model: the output, less its mean over the column's values."""
    n_rows = len(X)
    copies = X.iloc[np.tile(np.arange(n_rows), n_rows)].reset_index(drop=True)
    outputs = [model.predict(copies.assign(**{c: X[c].repeat(n_rows).array})) for c in X]
    shifts = np.reshape(outputs, (-1, n_rows, n_rows)).mean(axis=2)
    return shifts.T - model.predict(X).mean()


def test_linear_is_the_closed_form():
    X, y = toy("regression")
    explainer = ConceptExplainer(Ridge()).fit(X, y)
    np.testing.assert_allclose(explainer.transform(X), (X - X.mean()) * explainer.estimator_.coef_)
    assert explainer.expected_value_ == pytest.approx(y.mean())


def test_colliding_one_hot_names():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.choice(["b_c", "z"], 40), "a_b": rng.choice(["c", "z"], 40)})
    y = 3.0 * (X.a_b == "c")
    explainer = ConceptExplainer(make_pipeline(pre.OneHotEncoder(drop="first"), LinearRegression()))
    np.testing.assert_allclose(
        explainer.fit(X, y).transform(X), np.c_[0 * y, y - y.mean()], atol=1e-6
    )


def log_and_flag(X):
    return X.assign(big=X.b > 1, c=np.tanh(X.c))[["big", "c", "a", "d", "e"]]


@pytest.mark.parametrize(
    "step",
    [
        make_pipeline(pre.KBinsDiscretizer(3, strategy="uniform"), SelectKBest(f_regression, k=6)),
        make_union(pre.SplineTransformer(3), pre.StandardScaler()),
        pre.FunctionTransformer(log_and_flag),
        pre.FunctionTransformer(np.tanh),
        ColumnTransformer(
            [
                ("s", pre.RobustScaler(), slice("d", "e")),
                ("x", "drop", [1]),
                ("p", pre.PolynomialFeatures(), ["c"]),
            ],
            remainder="passthrough",
        ),
        make_pipeline(
            pre.FunctionTransformer(np.round),
            pre.OneHotEncoder(min_frequency=4, drop="first", handle_unknown="infrequent_if_exist"),
        ),
    ],
)
def test_lineage_through_column_wise_steps(step):
    X, y = toy("regression", n=25)
    explainer = ConceptExplainer(make_pipeline(step, Ridge())).fit(X, y)
    assert method_of(explainer, X) == "linear"
    np.testing.assert_allclose(explainer.transform(X), additive_effects(explainer, X), atol=1e-9)


@pytest.mark.filterwarnings("ignore:Skipping features")
def test_imputer_that_drops_a_column_and_adds_flags():
    X, y = toy("regression", n=25, missing=True)
    X["b"] = np.nan
    explainer = ConceptExplainer(make_pipeline(SimpleImputer(add_indicator=True), Ridge())).fit(
        X, y
    )
    np.testing.assert_allclose(explainer.transform(X), additive_effects(explainer, X), atol=1e-9)


@pytest.mark.parametrize(
    "step",
    [
        PCA(3),
        pre.Normalizer(),
        KNNImputer(),
        pre.PolynomialFeatures(),
        pre.FunctionTransformer(lambda X: np.where(np.isnan(X), X[:, ::-1], X)),
    ],
)
def test_mixing_steps_go_agnostic(step):
    X, y = toy("regression", n=60)
    explainer = ConceptExplainer(make_pipeline(pre.StandardScaler(), step, Ridge())).fit(X, y)
    assert method_of(explainer, X) == "agnostic"
    assert_adds_up(explainer, X)


@pytest.mark.parametrize(
    ("model", "tolerance"),
    [(make_pipeline(pre.PolynomialFeatures(), Ridge()), 1e-9), (SVR(), 0.06)],
)
def test_agnostic_against_brute_force(model, tolerance):
    X, y = toy("regression", n=60)
    explainer = ConceptExplainer(model).fit(X, y)
    background = explainer._fitted.attributor().routes[0].background

    def worth(players):
        return explainer.predict(background.assign(**X.iloc[0, list(players)])).mean()

    np.testing.assert_allclose(explainer.transform(X[:1])[0], shapley(worth, 5), atol=tolerance)


def test_agnostic_rows_do_not_depend_on_their_batch(credit):
    X, y, graph = credit
    model = make_pipeline(encoded("passthrough")[0], PCA(5), LogisticRegression())
    explainer = ConceptExplainer(model, graph, attribution=AgnosticAttribution(8, 30_000)).fit(X, y)
    np.testing.assert_allclose(
        explainer.transform(X[:9])[7:], explainer.transform(X[7:9]), atol=1e-12
    )
    assert_adds_up(explainer, X[:9])
    meta = explainer.report(include="importance_sum").meta
    assert meta["sampling"]["attribution"]["rows"] == 30_000 // (2 * 8 * 17)
    assert meta["attribution"]["background_rows"] == 8


def test_dropped_columns_are_unused():
    X, y = toy("regression", n=60)
    model = make_pipeline(make_column_transformer((PCA(), ["a", "b", "c"])), SVR())
    used = ConceptExplainer(model, GRAPH).fit(X, y).report(X).utilization.is_used
    assert used[["M/A", "M/B", "M/Noise"]].tolist() == [True, True, False]


@pytest.mark.parametrize(
    "model", [LGBMClassifier(**FAST), RandomForestClassifier(5, random_state=0)]
)
def test_pos_label_turns_the_contributions(model):
    X, y = toy()
    one, zero = (ConceptExplainer(model, GRAPH, pos_label=k).fit(X, y) for k in (1, 0))
    np.testing.assert_allclose(zero.transform(X), -one.transform(X))
    whole = one.attribution_scale_ == "probability"
    np.testing.assert_allclose(totals(zero, X) + totals(one, X), whole, atol=1e-9)


def test_a_method_that_does_not_apply_is_refused():
    X, y = toy()
    with pytest.raises(ValueError, match="not a tree model"):
        ConceptExplainer(LogisticRegression(), attribution="tree").fit(X, y).transform(X)


def test_uneven_cut_and_class_names():
    X, y = toy("multiclass")
    tree = {"M": {"A": {"In": ["a", "b"]}, "B": ["c", "a"], "N": {"Deep": {"Deeper": ["d", "e"]}}}}
    explainer = ConceptExplainer(LogisticRegression(), tree, level=3).fit(X, y)
    names = explainer.get_feature_names_out().tolist()
    assert names[::3] == [f"M/{p}[0]" for p in ("A/In/a", "A/In/b", "B/c", "B/a", "N/Deep/Deeper")]
    np.testing.assert_allclose(totals(explainer, X), explainer.decision_function(X))
