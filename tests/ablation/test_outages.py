import numpy as np
import pandas as pd
import pytest
from helpers import FAST, GRAPH, encoded, toy
from lightgbm import LGBMClassifier
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score

from concept_sklearn import ConceptDropout, ConceptExplainer, ConditionalAblation, MissingAblation
from concept_sklearn.testing import check_ablation


@pytest.mark.parametrize(
    "strategy", [MissingAblation(), MissingAblation("median"), ConditionalAblation(2)]
)
def test_strategies_conform(strategy):
    assert check_ablation(strategy) is None


def test_blanking_keeps_dtypes():
    X = pd.DataFrame(
        {
            "k": pd.Categorical(["u", "v", "v"], ordered=True),
            "f": np.float32([1, 2, 9]),
            "n": pd.array([1, 2, 9], "Int64"),
            "t": pd.array(["p", "q", "q"], "string"),
            "d": pd.date_range("2020", periods=3, tz="UTC"),
        }
    )
    blank, typical = (MissingAblation(v).perturb(X, np.arange(5), None) for v in (np.nan, "median"))
    assert blank.isna().all(axis=None)
    assert typical.iloc[0, :4].tolist() == ["v", 2, 2, "q"]
    assert blank.dtypes.equals(X.dtypes)
    assert typical.dtypes.equals(X.dtypes)
    with pytest.raises(ValueError, match="does not suit the column 'k'"):
        MissingAblation(-1).perturb(X, np.arange(5), None)
    with pytest.raises(ValueError, match="Unknown column in fill_value 'ff'"):
        MissingAblation({"ff": 1}).perturb(X, np.arange(5), None)


def test_outage_is_the_model_on_blanked_rows(credit):
    X, y, graph = credit
    explainer = ConceptExplainer(LGBMClassifier(**FAST), graph, ablation="missing").fit(
        X[:400], y[:400]
    )
    X, y = X[400:], y[400:]
    with pytest.warns(UserWarning, match="No missing value in training.*'age'") as caught:
        row = explainer.outage(["Vendor", "Applicant"], X, y)
    assert "vendor" not in str(caught[0].message)
    lost = graph.descendant_features("Vendor") + graph.descendant_features("Applicant")
    blanked = X.assign(**{c: X[c].where(y < 0) for c in lost})
    expected = roc_auc_score(y, explainer.predict_proba(blanked)[:, 1])
    assert row.ablated_score_mean.item() == pytest.approx(expected)
    assert row.feature_count.item() == 8
    with pytest.warns(UserWarning, match="No missing"):
        table = explainer.report(X, y, include="ablation").ablation
    assert list(row) == [name for name in table if not name.startswith("values_")]
    assert table.note["Credit risk/Vendor"] == ""
    assert "'salary'" in table.note["Credit risk/Income"]
    with pytest.raises(ValueError, match="Did you mean 'Vendor'"):
        explainer.outage("Vendr", X, y)


def test_partial_outage_scales_a_mean_loss():
    explainer = ConceptExplainer(Ridge(), GRAPH, ablation=MissingAblation("median"))
    explainer.fit(*toy("regression"))
    X, y = toy("regression", n=3000, seed=1)
    none, some, full = (explainer.outage("A", X, y, rate).drop_mean.item() for rate in (0, 0.3, 1))
    assert (none, some) == pytest.approx((0, 0.3 * full), rel=0.05)
    filled = X.assign(**toy("regression")[0][["a", "b"]].median())
    assert full == pytest.approx(explainer.score(X, y) - explainer.score(filled, y))


def test_a_model_that_rejects_nan():
    X, y = toy()
    with pytest.raises(ValueError, match=r"refuses an outage of 'a', 'b'.*fill_value='median'"):
        ConceptExplainer(LogisticRegression(), GRAPH).fit(X, y).outage("A", X, y)
    with pytest.raises(ValueError, match="fill_value='median'"):
        ConceptDropout(LogisticRegression(), GRAPH).fit(X, y)


def twins(kind, n=1500):
    rng = np.random.default_rng(0)
    a, own, noise = rng.normal(size=(3, n))
    first, second, effect = a, a + 0.02 * rng.normal(size=n), a
    if kind == "curved":
        second = np.exp(2 * a)
    if kind == "category":
        effect = np.digitize(a, [-1, 0, 1])
        first, second = (pd.Categorical(np.array(list(s))[effect]) for s in ("pqrs", "zxwy"))
    if kind == "missing":
        gone = rng.random(n) < 0.3
        first, second = (np.where(gone, np.nan, v) for v in (first, second))
        effect = np.where(gone, 1.5, a)
    X = pd.DataFrame({"first": first, "second": second, "own": own, "noise": noise})
    return X, 2 * effect + own + 0.2 * rng.normal(size=n)


@pytest.mark.parametrize("kind", ["number", "curved", "category", "missing"])
def test_duplicates_add_nothing_to_each_other(kind):
    model = encoded(ExtraTreesRegressor(30, max_features=1, random_state=0))
    explainer = ConceptExplainer(model, ablation=["permutation", ConditionalAblation(3)], cv=0.4)
    table = explainer.fit(*twins(kind)).report(include="ablation").ablation
    drops = table.pivot(index="name", columns="strategy", values="drop_mean")
    assert (drops.permutation[["first", "second"]] > 0.15).all()
    assert (drops.conditional[["first", "second"]].abs() < 0.015).all()
    assert drops.conditional["own"] == pytest.approx(drops.permutation["own"], rel=0.15)


def test_conditional_drop_of_correlated_normals():
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 8000)
    explainer = ConceptExplainer(Ridge(), ablation="conditional", scoring="neg_mean_squared_error")
    table = explainer.fit(X, X.sum(1)).report(X, X.sum(1), include="ablation").ablation
    assert table.drop_mean.iloc[1] == pytest.approx(2 * (1 - 0.8**2), rel=0.05)
