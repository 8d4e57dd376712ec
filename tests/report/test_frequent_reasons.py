"""The most frequent reasons, against a count of what `reasons` lists row by row."""

import numpy as np
import pytest
from helpers import FAST, toy
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression, Ridge

import concept_sklearn as cs

TREE = {"M": {name.upper(): [name] for name in "abcde"}}
GRAPH = cs.ConceptGraph.from_dict(TREE).with_metadata({"A": {"reason": "Too much of a"}})


@pytest.mark.parametrize(
    ("task", "pos_label", "favourable"),
    [
        ("binary", 1, None),
        ("binary", 1, 0),
        ("binary", 1, 1),
        ("binary", 0, 1),
        ("multiclass", 2, 2),
    ],
)
def test_it_counts_the_reasons_of_the_adverse_rows(task, pos_label, favourable):
    X, y = toy(task, n=500, missing=True)
    X["b"] = X["b"].mask(y == 1)  # so that a gap is a frequent reason
    explainer = cs.ConceptExplainer(LGBMClassifier(**FAST), GRAPH, pos_label=pos_label)
    explainer.fit(X[:300], y[:300])
    X = X[300:]
    weights = 1 + X.index.to_series() % 3
    table = explainer.report(
        X, sample_weight=weights, threshold=0.4, favourable=favourable, include="frequent_reasons"
    )["frequent_reasons"]

    is_good = favourable == pos_label
    adverse = X[(explainer.predict_proba(X)[:, pos_label] >= 0.4) != is_good]
    listed = explainer.reasons(adverse, higher_is_better=is_good)
    listed["share"] = weights[listed["row"]].to_numpy() / weights[adverse.index].sum()
    assert list(table.index) == [f"M/{name}" for name in "ABCDE"]
    for path, row in table.iterrows():
        own = listed[listed["path"] == path]
        assert row["n_rows"] == len(adverse)
        assert row["top_four_share"] == pytest.approx(own["share"].sum())
        assert row["first_share"] == pytest.approx(own["share"][own["rank"] == 1].sum())
        per_text = own.groupby("reason", observed=True)["share"].sum()
        assert row["reason"] == (per_text.idxmax() if len(own) else "")


def test_it_says_which_decision_it_counts():
    X, y = toy()
    explainer = cs.ConceptExplainer(LogisticRegression(), GRAPH).fit(X, y)
    report = explainer.report(include="frequent_reasons")
    title = report.plot("frequent_reasons").layout.title.text.replace("<br>", " ")
    assert f"the {np.sum(explainer.predict(X) == 1)} rows decided as 1" in title
    assert "favourable was not stated" in title


@pytest.mark.parametrize(
    ("task", "model", "options", "reason"),
    [
        ("regression", Ridge(), {}, "classifier"),
        ("multiclass", LogisticRegression(), {}, "favourable"),
        ("binary", LogisticRegression(C=1e-4), {"threshold": 0.99}, "no row"),
    ],
)
def test_without_an_adverse_decision_it_is_skipped(task, model, options, reason):
    X, y = toy(task)
    explainer = cs.ConceptExplainer(model, GRAPH).fit(X[:200], y[:200])
    report = explainer.report(X[200:], include="frequent_reasons", **options)
    assert reason in report.meta["skipped"]["frequent_reasons"]
