import numpy as np
import pandas as pd
import pytest
from helpers import encoded
from lightgbm import LGBMClassifier
from sklearn.linear_model import Lasso, LogisticRegression

from concept_sklearn import ConceptExplainer
from concept_sklearn.datasets import make_credit


def named(findings):
    return {(row.code, row.path.rpartition("/")[2]) for row in findings.itertuples()}


def blocks(n_rows, seed):
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n_rows, 4))
    tree = {name: [f"{name}{i}" for i in range(3)] for name in "ABCD"}
    values = factors.repeat(3, axis=1) + 0.5 * rng.normal(size=(n_rows, 12))
    X = pd.DataFrame(values, columns=np.ravel(list(tree.values())))
    return X, factors, tree, rng


@pytest.mark.parametrize(
    "model", [LGBMClassifier(n_estimators=40, verbose=-1), encoded(LogisticRegression())]
)
def test_planted_problems_in_the_credit_data(model):
    X, y, graph = make_credit(3000)
    found = ConceptExplainer(model, graph, cv=3).fit(X, y).report().findings()
    assert {("frequent_outage", "Vendor"), ("protected_input", "sex")} <= named(found)
    assert found.query("code in ['no_real_drop', 'undecided']").message.str.contains("Noise").any()
    assert len(found) <= 6
    assert found.value[0] == pytest.approx(X.vendor_score.isna().mean())


@pytest.mark.parametrize("seed", range(3))
def test_a_clean_control_is_silent(seed):
    X, factors, tree, rng = blocks(1500, seed)
    y = factors.sum(axis=1) + rng.logistic(size=1500) > 0
    assert ConceptExplainer(LogisticRegression(), tree).fit(X, y).report().findings().empty


def test_problems_of_the_tree():
    X, factors, tree, rng = blocks(1500, 0)
    X[["S0", "S1", "S2", "stray"]] = rng.normal(size=(1500, 4))
    X["B2"] = X.A0 + 0.2 * rng.normal(size=1500)
    X[tree["C"]] = X[tree["A"]].to_numpy() + 0.5 * rng.normal(size=(1500, 3))
    y = X[tree["A"] + tree["C"]].sum(axis=1) + 6 * X[["S0", "S1", "S2"]].sum(axis=1) + factors[:, 1]
    explainer = ConceptExplainer(
        Lasso(0.1), tree | {"S": ["S0", "S1", "S2", "S3"]}, on_unknown="ignore"
    )
    report = explainer.fit(X, y).report()
    assert named(report.findings()) >= {
        ("dominant_concept", "S"),
        ("kitchen_sink", "S"),
        ("leaky_boundary", "B"),
        ("substitutes", "A"),
        ("unused_concept", "D"),
        ("unassigned_columns", "(unassigned)"),
        ("absent_leaves", "root"),
    }
    assert "dominant_concept" not in set(report.findings(dominant_share=0.99).code)


@pytest.mark.filterwarnings("ignore:No missing value")
def test_an_outage_that_moves_decisions():
    X, y, graph = make_credit(2000, vendor_missing_rate=0)
    model = LGBMClassifier(n_estimators=40, num_leaves=6, verbose=-1)
    report = (
        ConceptExplainer(model, graph, ablation="missing", cv=0.4)
        .fit(X, y)
        .report(include="ablation")
    )
    assert named(report.findings().head(1)) == {("outage_moves_decisions", "Vendor")}
