"""A wider table and names must give what the model's columns and plain values give."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import roc_auc_score

from concept_sklearn import ConceptExplainer
from concept_sklearn._data import Columns, as_groupings

N = 400
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(N, 2)), columns=["a", "b c"])
TABLE = X.assign(
    extra=RNG.normal(size=N),
    id=[f"person {i // 2}" for i in range(N)],
    sex=RNG.choice(["f", "m"], N),
    w=RNG.integers(0, 4, N),
    day=(pd.Timestamp("2025-12-01") + pd.to_timedelta(RNG.integers(0, 90, N), "D")).astype(str),
)
TABLE = TABLE.assign(bad=(X.a + TABLE.extra + RNG.normal(size=N) > 0).astype(int)).iloc[:, ::-1]
Y = TABLE.bad.to_numpy()
GRAPH = {"M": {"A": ["a"], "B": ["b c"]}}
DICTIONARY = {"M": {**GRAPH["M"], "Admin": ["ID", "bad"]}}
MODEL = LogisticRegression().fit(X, Y)
MONTHS = pd.Grouper(key="day", freq="MS")
FEW = ["performance", "importance_sum"]


@pytest.fixture(scope="module")
def explainer():
    return ConceptExplainer(FrozenEstimator(MODEL), GRAPH).fit(X)


def stored_in(container):
    if container == "dask":
        return pytest.importorskip("dask.dataframe").from_pandas(TABLE, npartitions=2)
    if container == "polars":
        return pytest.importorskip("polars").from_pandas(TABLE)
    return pytest.importorskip("pyarrow").table(TABLE) if container == "arrow" else TABLE


@pytest.mark.parametrize("container", ["pandas", "polars", "arrow", "dask"])
def test_names_give_what_values_give(explainer, container):
    rival = LogisticRegression().fit(TABLE[["extra", "a"]], Y)
    report = explainer.report(
        stored_in(container),
        "bad",
        sample_weight="w",
        groups="id",
        segments="sex",
        periods=MONTHS,
        challengers={"rival": rival},
        include=FEW,
    )
    sliced = explainer.report(
        X,
        Y,
        sample_weight=TABLE.w,
        groups=TABLE.id,
        segments=TABLE.sex,
        periods=TABLE.day.str[:7],
        include=FEW,
    )
    pd.testing.assert_frame_equal(report.performance, sliced.performance)
    assert report.meta["target"] == "bad" and report.meta["data_hash"] == sliced.meta["data_hash"]
    scores = rival.decision_function(TABLE[["extra", "a"]])
    assert report.challengers.set_index("metric").challenger_score["roc_auc"] == pytest.approx(
        roc_auc_score(Y, scores, sample_weight=TABLE.w)
    )
    assert b"person" not in pickle.dumps(report)


def test_the_other_entry_points(explainer):
    twice = pd.concat([TABLE, TABLE.id], axis=1)  # of no concern to the model
    assert explainer.explain(twice).equals(explainer.explain(X))
    assert explainer.reasons(TABLE, reference=TABLE).equals(explainer.reasons(X, reference=X))
    np.testing.assert_allclose(explainer.explain(TABLE.loc[3]), explainer.explain(X.loc[[3]]))
    by_name = explainer.outage("A", TABLE, "bad", ablation="permutation")
    assert by_name.equals(explainer.outage("A", X, Y, ablation="permutation"))
    for strict in (explainer.predict, explainer.transform):
        with pytest.raises(ValueError, match="unseen at fit"):
            strict(TABLE)


def test_an_exposure_by_name():
    table = TABLE.assign(years=TABLE.w + 1.0)
    counts = ConceptExplainer(FrozenEstimator(PoissonRegressor().fit(X, Y)), GRAPH)
    expected = counts.fit(X).report(X, Y, exposure=table.years, include=FEW).performance
    assert counts.report(table, "bad", exposure="years", include=FEW).performance.equals(expected)
    assert (
        counts.fit(table, "bad", exposure="years").report(include=FEW).performance.equals(expected)
    )


def test_a_check_finds_the_reviews_columns_and_a_refused_cell(explainer):
    review = explainer.report(TABLE, "bad", protected="sex", include=[*FEW, "profile"])
    night = TABLE.assign(a=X.a.mask(X.index < 100))
    check = explainer.check(night, "bad", against=review)
    assert check.status == "fail" and check.meta["n_rows"] == N - 100
    assert "sex" in set(check.performance.breakdown)


@pytest.mark.filterwarnings("error")
def test_a_booster_a_table_and_its_dictionary():
    booster = LGBMClassifier(n_estimators=3, verbose=-1).fit(X, Y).booster_
    fitted = ConceptExplainer(booster, DICTIONARY, on_unknown="raise").fit(TABLE, "bad")
    assert fitted.feature_names_in_.tolist() == ["a", "b c"]
    report = fitted.report(segments="sex", include=FEW)
    auc = report.performance.query("metric == 'roc_auc'").value.iloc[0]
    assert auc == pytest.approx(roc_auc_score(Y, booster.predict(X)))
    saved = pickle.dumps(fitted)
    assert b"person" not in saved
    assert pickle.loads(saved).report(X, include="feature_counts").meta["absent_leaves"] == []


def test_only_a_leaf_that_the_table_lacks_is_absent():
    graph = {"M": {**DICTIONARY["M"], "Lost": ["gone"]}}
    with pytest.warns(UserWarning, match=r"not found in X: 'ID', 'gone'\."):
        fitted = ConceptExplainer(FrozenEstimator(MODEL), graph).fit(X, TABLE.bad)
    assert fitted.report(TABLE, include="feature_counts").meta["absent_leaves"] == ["gone"]


@pytest.mark.parametrize(
    ("freq", "labels"),
    [
        ("QE", ["2025Q4", "2026Q1"]),
        ("W", ["2025-12-29/2026-01-04", "2026-01-12/2026-01-18"]),
        ("10D", ["2025-12-31", "2026-01-10"]),
    ],
)
def test_periods_follow_the_local_clock(freq, labels):
    days = pd.DataFrame({"day": ["2026-01-12T00:30+02:00", None, "2025-12-31T23:30:00-05:00"]})
    (periods,) = as_groupings(pd.Grouper(key="day", freq=freq), "periods", 3, Columns(days))
    assert periods.labels == [*labels, "(missing)"] and periods.codes.tolist() == [1, 2, 0]


def test_spans_count_from_the_first_date_of_all_partitions(explainer):
    table, spans = TABLE.sort_values("day", ignore_index=True), pd.Grouper(key="day", freq="25D")
    parts = pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=3)
    scores = explainer.report(parts, "bad", periods=spans, include="performance").performance
    expected = table.assign(day=pd.to_datetime(table.day)).groupby(spans).size()
    sizes = scores.query("breakdown == 'day' and metric == 'roc_auc'").set_index("label").n_rows
    assert sizes.to_dict() == {str(day.date()): size for day, size in expected.items()}


def test_bad_tables(explainer):
    report, unfitted = explainer.report, ConceptExplainer(LogisticRegression(), GRAPH)
    for call, message in [
        (lambda: report(TABLE, "a"), "target 'a' is one of the model's own"),
        (lambda: report(TABLE, "bda"), "Unknown column 'bda'.*'bad'"),
        (lambda: report(TABLE.rename(columns={"a": "A"})), "now missing: 'a'.*it has: 'A'"),
        (lambda: report(TABLE.rename(columns={"id": "a"})), "duplicate column names: 'a'"),
        (lambda: report(TABLE.rename(columns={"id": "bad"}), "bad"), "duplicate.*'bad'"),
        (lambda: report(TABLE, sample_weight="sex"), "sample_weight must hold one number"),
        (lambda: report(TABLE.assign(day="01/02/2026"), periods=MONTHS), "'day' must hold dates"),
        (lambda: unfitted.fit(TABLE, "bad"), "fit cannot take y by name"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(KeyError, match=r"use report\.performance"):
        report(X, include="feature_counts")["performance"]
