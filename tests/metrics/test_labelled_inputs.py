"""The order of periods, values that carry labels, and columns of many levels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import concept_sklearn as cs

GRAPH = {"M": ["a", "b"]}
X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])


def order_of(periods):
    table = cs.attribution_drift(GRAPH, None, X[: len(periods)], periods)
    return table.period["M"].tolist()


@pytest.mark.parametrize(
    "labels",
    [
        ["2024-9", "2024-10", "2025-1"],
        ["2024.9", "2024.10"],
        ["Q4 2023", "Q1 2024", "Q2 2024"],
        ["1Q24", "2Q24"],
        ["week 2", "week 10"],
        ["W52 2023", "W1 2024"],
        ["Nov 2023", "Dec 2023", "January 2024"],
        ["Jan-24", "Feb-24"],
        ["0-6 months", "6-12 months", "12-24 months"],
        ["Jan", "Feb", "Apr", "Sept"],
        ["31/01/2024", "01/02/2024"],
        ["01/31/2024", "02/01/2024"],
        ["-1", "0.25", "0.5", "10"],
        ["day -2", "day -1", "day 1"],
        ["week -1", "week 1", "week 60"],
        ["Nov-23", "Dec-23", "Jan-24"],
        ["Sep '23", "Dec '23", "Mar '24"],
        ["23-Dec", "24-Jan"],
        ["Jan-24", "Dec-24"],
        ["Dec-21", "Dec-22"],
        ["Dec-99", "Jan-00"],
        ["11/23", "12/23", "01/24"],
        ["11.23", "12.23", "01.24"],
        ["23/12", "24/01"],
        ["122023", "012024"],
        ["202312", "202401"],
        ["31122023", "01012024"],
        ["31DEC2023", "01JAN2024"],
        ["Sun 31 Dec 2023", "Mon 1 Jan 2024", "Fri 5 Jan 2024"],
        ["Q4 19", "Q1 21"],
        ["FY23 Q4", "FY24 Q1"],
        ["FY99", "FY00"],
        ["2H23", "1H24"],
        ["W52 23", "W1 24"],
        ["23-W52", "24-W01"],
        ["Jan W2", "Jan W4", "Feb W4"],
        ["week 25/12/2023", "week 01/01/2024"],
        ["before", "after"],
        ["pre 1", "pre 2", "post 1"],
    ],
)
def test_periods_go_by_date_or_number(labels):
    assert order_of(labels[::-1]) == labels
    assert order_of(pd.Categorical(labels[::-1])) == labels
    assert order_of(pd.Categorical(labels, labels[::-1], ordered=True)) == labels[::-1]


@pytest.mark.parametrize(
    "labels",
    [
        ["Dec-19", "Jan-21"],
        ["Jun-99", "Jun-00"],
        ["Jan-29", "Feb-05"],
        ["12/31", "01/07"],
        ["31-12-23", "01-01-24"],
        ["01/02/2024", "02/01/2024", "03/03/2024"],
        ["Nov", "Dec", "Jan"],
        ["Q4", "Q1"],
        ["W52", "W1"],
        ["Sep-Nov 2024", "Dec-Feb 2024"],
        ["Q1 2024", "Apr 2024"],
        ["Jan 2024", "January 2024"],
        ["Feb 2023", "Mär 2023", "Apr 2023"],
        ["Feb", "Mär", "Apr"],
        ["Okt 23", "Dez 23", "Okt 24"],
        ["spring", "autumn"],
    ],
)
def test_an_order_is_not_guessed(labels):
    for periods in (labels, labels[::-1]):
        with pytest.raises(ValueError, match=r"unknown which comes first.*ordered=True"):
            order_of(periods)
        named = cs.attribution_drift(GRAPH, None, X[: len(labels)], periods, baseline=labels[0])
        assert set(named.baseline) == {labels[0]}


def test_other_periods_go_as_their_category_lists_them():
    assert order_of([None, "after", "before"]) == ["before", "after", "(missing)"]
    assert order_of(pd.Categorical(["dry", "wet"], ["wet", "dry"])) == ["wet", "dry"]


def test_meta_names_the_baseline():
    explainer = cs.ConceptExplainer(Ridge(), GRAPH).fit(X, X.a)
    report = explainer.report(periods=["Feb", "Jan"] * 20, include="attribution_drift")
    assert report.meta["baseline"] == "Jan"


def test_labels_that_disagree_are_refused():
    with pytest.raises(ValueError, match="differ in"):
        cs.importance_sum(GRAPH, ["a", "b"], pd.Series([1, 2], ["b", "A"]))
    for index in (["p", "q"], [1, 0]):
        with pytest.warns(UserWarning, match="renames them by position"):
            cs.importance_sum(GRAPH, ["a", "b"], pd.Series([1, 2], index))
    with pytest.raises(ValueError, match="differ in"):
        cs.importance_sum({"M": ["x1", "b"]}, ["x1", "b"], pd.Series([1, 2], ["x0", "x1"]))
    with pytest.raises(ValueError, match="differ in"):
        cs.coherence_importance(GRAPH, X, None, pd.Series([1, 2], ["b", "A"]))


def test_values_go_by_label_and_placeholders_by_position():
    for values in ({"b": 2, "a": 1}, [1, 2], {"Feature 0": 1, "Feature 1": 2}):
        table = cs.importance_sum(GRAPH, ["a", "b"], pd.Series(values))
        assert table.importance_sum.tolist() == [3, 1, 2]
    table = cs.importance_sum({"M": [0, 1]}, [0, 1], pd.Series({1: 2, 0: 1}))
    assert table.importance_sum.tolist() == [3, 1, 2]


def test_independent_columns_of_many_levels_are_not_associated():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(50, size=(500, 3)), columns=list("abc")).astype(str)
    rows = rows.assign(x=rng.normal(size=500), copy=rows.a.where(rng.random(500) < 0.7, rows.b[0]))
    square = cs.feature_correlation({"M": list(rows)}, rows, matrix="features")
    assert square.loc["a", ["b", "c", "x"]].max() < 0.2
    graph = cs.suggest_graph(rows)
    assert [graph.descendant_features(c) for c in graph.concepts()[1:]] == [["a", "copy"]]


@pytest.mark.parametrize("scale", [1e-200, 1e307])
def test_the_correlation_ratio_ignores_the_scale(scale):
    rows = X.assign(b=(X.a > 0).astype(str))
    expected = cs.feature_correlation(GRAPH, rows).mean_abs["M"]
    scaled = cs.feature_correlation(GRAPH, rows.assign(a=X.a * scale))
    assert scaled.mean_abs["M"] == pytest.approx(expected)
