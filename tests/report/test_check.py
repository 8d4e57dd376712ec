"""A night's status, and what it takes from the review. All data is synthetic."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, QuantileRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import concept_sklearn as cs

GRAPH = {"M": {"Feed": ["a", "b"], "Shop": ["shop"], "Person": ["sex", "age"]}}
TABLES = ["importance_sum", "concept_skill"]


def rows(n_rows, seed, women=0.4):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"])
    X["shop"] = rng.choice(["north", "south", "web"], n_rows)
    X["sex"] = (rng.random(n_rows) < women).astype(int)
    X["age"] = rng.integers(18, 90, n_rows)
    signal = X["a"] + X["b"] + (X["shop"] == "web") + 1.2 * X["sex"]
    return X, (signal + rng.logistic(size=n_rows) > 1).astype(int)


@pytest.fixture(scope="module")
def explainer():
    encoder = make_column_transformer((OneHotEncoder(), ["shop"]), remainder="passthrough")
    model = make_pipeline(encoder, LogisticRegression(max_iter=500)).fit(*rows(3000, seed=0))
    fitted = cs.ConceptExplainer(FrozenEstimator(model), GRAPH).fit(*rows(300, seed=1))
    return pickle.loads(pickle.dumps(fitted))


@pytest.fixture(scope="module")
def review(explainer):
    return explainer.report(*rows(2000, seed=2), include=TABLES)


@pytest.fixture(scope="module")
def signed(explainer):
    X, y = rows(2000, seed=2)
    terms = {"threshold": 0.4, "favourable": 0, "protected": ["sex", "age"]}
    return explainer.report(X, y, include=TABLES, segments="shop", **terms)


def standing(night, code):
    return night.findings().query("code == @code")["counts_as"].tolist()


def with_sentinel(X):
    return X.assign(b=X["b"].mask(X.index % 10 == 0, 9999))


def test_a_clean_night_passes_and_computes_little(explainer, review):
    night = explainer.check(*rows(600, seed=3), against=review)
    assert night.status == "pass"
    night.raise_for_status()
    assert set(night) == {"importance_sum", "attribution_drift", "skill_drift"}
    assert "profile" not in night.meta
    assert review.status is None
    with pytest.raises(ValueError, match="is no check"):
        review.raise_for_status()


def test_a_broken_column_is_not_also_its_concepts_drift(explainer, review):
    X = rows(600, seed=3)[0]
    for b, code in [(X["b"].mask(X.index % 3 == 0, 9999), "unseen_values"), (X["b"] + 1, "drift")]:
        found = explainer.check(X.assign(b=b), against=review).findings()
        assert found["code"][found["path"].str.startswith("M/Feed")].tolist() == [code]


def test_a_failure_is_raised_and_stored(explainer, review, tmp_path):
    review.save(tmp_path / "review")
    night = explainer.check(with_sentinel(rows(600, seed=3)[0]), against=tmp_path / "review")
    night.save(tmp_path / "night")
    for each in (
        night,
        cs.ConceptReport.load(tmp_path / "night"),
        pickle.loads(pickle.dumps(night)),
    ):
        assert each.status == each.findings()["status"].iloc[0] == "fail"
        with pytest.raises(AssertionError, match="unseen_values at M/Feed/b"):
            each.raise_for_status()


def test_what_cannot_be_judged_does_not_pass(explainer, review):
    X, y = rows(600, seed=3)
    without_labels = explainer.report(rows(2000, seed=2)[0], include=["importance_sum"])
    assert explainer.check(X, against=without_labels).status == "pass"
    for night, reason in [
        (explainer.check(X, y, against=without_labels), "Could not check stopped_working"),
        (explainer.check(X, y, against=review, offset=np.zeros(600)), "exposure or offset"),
        (explainer.check(X[:20], against=review), "too few rows"),
        (explainer.check(X, against=review, periods=X.index // 595), "latest period"),
    ]:
        assert night.status == "warn"
        assert reason in repr(night)


def test_a_model_that_has_no_slopes_can_pass():
    X = rows(900, seed=0)[0][["a", "b"]]
    y = X["a"] + np.random.default_rng(1).normal(size=900)
    explainer = cs.ConceptExplainer(QuantileRegressor(alpha=0)).fit(X[:100], y[:100])
    review = explainer.report(X[100:500], y[100:500], include=TABLES)
    assert explainer.check(X[100:500], y[100:500], against=review).status == "pass"


def test_the_reviews_terms_hold(explainer, signed):
    X, y = rows(800, seed=3, women=0.6)
    is_positive = explainer.predict_proba(X)[:, 1] >= 0.4
    favoured = pd.Series(~is_positive).groupby(X["sex"]).mean()
    night = explainer.check(X, against=signed)
    later = explainer.report(
        X, y, baseline=signed, protected=["sex", "age"], include=["performance"]
    )
    bands = signed.performance.query("breakdown == 'age'")["label"].unique().tolist()
    for report in (night, later):
        table = report.performance
        ratios = table.query("breakdown == 'sex' and metric == 'impact_ratio'")["value"]
        np.testing.assert_allclose(ratios, favoured / favoured[0])  # though women are now more
        by_age = table.query("breakdown == 'age' and metric == 'positive_rate'")
        assert by_age["label"].tolist() == bands
        assert by_age["n_rows"].iloc[0] == (X["age"] <= int(bands[0].split()[-1])).sum()
    assert "shop" in set(night.performance["breakdown"])


def test_signed_limits_are_inherited(explainer, review, tmp_path):
    X, _ = rows(600, seed=3)
    X["a"] += 0.8
    review.save(tmp_path / "review", psi=5)
    loaded = cs.ConceptReport.load(tmp_path / "review")
    assert "limits" not in review.meta
    assert explainer.check(X, against=loaded).status == "pass"
    assert explainer.check(X, against=loaded, limits={"psi": 0.2}).status == "warn"
    later = explainer.report(X, baseline=loaded, include=["attribution_drift"])
    assert "drift" not in set(later.findings()["code"])
    assert "drift" in set(later.findings(psi=0.2)["code"])


def test_a_known_finding_counts_only_if_it_has_worsened(explainer, signed):
    X, _ = rows(1500, seed=3)
    night = explainer.check(X, against=signed)
    assert (night.status, standing(night, "adverse_impact")) == ("pass", ["known"])
    X["a"] += 1.5 * X["sex"] - 0.6
    assert standing(explainer.check(X, against=signed), "adverse_impact") == ["worse"]


@pytest.mark.parametrize(
    ("dark", "counts_as"), [([4, 5], "new"), ([11], "new"), ([9, 10, 11], "known")]
)
def test_only_a_fault_that_lasted_is_known(dark, counts_as):
    X, y = rows(1600, seed=0)
    X = X[["a", "b"]]
    model = make_pipeline(SimpleImputer(), LogisticRegression())
    explainer = cs.ConceptExplainer(model).fit(X[:300], y[:300])
    week = np.arange(1000) * 12 // 1000
    reviewed = X[300:1300].assign(b=X["b"][300:1300].mask(np.isin(week, dark)))
    review = explainer.report(reviewed, periods=week, include=["attribution_drift"])
    night = explainer.check(X[1300:].assign(b=np.nan), against=review)
    assert standing(night, "going_missing") == [counts_as]


def test_a_fault_that_is_over_does_not_fail(explainer, review):
    X, _ = rows(900, seed=3)
    X[:300] = with_sentinel(X[:300])
    night = explainer.check(X, against=review, periods=X.index // 300)
    assert (night.status, standing(night, "unseen_values")) == ("pass", ["over"])


def test_a_waiver_covers_its_code_below_its_path(explainer, review):
    X = with_sentinel(rows(600, seed=3)[0])
    night = explainer.check(X, against=review, waive={("unseen_values", "Feed"): "Agreed"})
    found = night.findings().query("code == 'unseen_values'").iloc[0]
    assert (found["counts_as"], found["waiver"]) == ("waived", "Agreed")
    assert night.status != "fail"
    others = ["drift", ("unseen_values", "M/Feed/a")]
    assert explainer.check(X, against=review, waive=others).status == "fail"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"waive": "unseen_value"}, "Did you mean 'unseen_values'"),
        ({"waive": "no_real_drop"}, "no_real_drop"),
        ({"waive": ("drift", "Fed")}, "Did you mean 'Feed'"),
        ({"waive": {"drift": "Feed"}}, "is a node"),
        ({"limits": {"psy": 1}}, "psy"),
        ({"against": pd.DataFrame()}, "must be a ConceptReport"),
        ({"y": [0, 1]}, "inconsistent numbers"),
    ],
)
def test_bad_arguments_are_errors(explainer, review, options, message):
    with pytest.raises((TypeError, ValueError, KeyError), match=message):
        explainer.check(rows(50, seed=3)[0], **{"against": review} | options)


def broken_rows():
    X, y = rows(600, seed=3)
    X["a"] = X["a"].astype(str).mask(X.index < 30, "N/A")
    X["b"] = X["b"].mask(X.index >= 540)
    X.loc[100, "shop"] = "Jane Roe"
    return X, y


def assert_names_each_refusal(night):
    found = night.findings().query("status == 'fail'").set_index(["code", "path"])
    assert found["value"].to_dict() == {
        ("unseen_values", "M/Feed/a"): 30 / 600,
        ("going_missing", "M/Feed/b"): 60 / 600,
        ("unseen_values", "M/Shop/shop"): 1 / 600,
    }
    assert "N/A" in found["message"]["unseen_values", "M/Feed/a"]
    assert "Jane" not in str(night.meta)
    assert night.meta["n_rows"] == 600 - 91


def test_rows_that_the_model_refuses_are_the_fault(explainer, review):
    X, y = broken_rows()
    assert_names_each_refusal(explainer.check(X, y, against=review, sample_weight=np.ones(600)))
    pd.testing.assert_frame_equal(X, broken_rows()[0])


def test_refused_rows_are_found_in_partitions(explainer, review):
    dd = pytest.importorskip("dask.dataframe")
    X, y = (dd.from_pandas(each, npartitions=2) for each in broken_rows())
    assert_names_each_refusal(explainer.check(X, y, against=review))


def test_a_feed_that_spoils_every_row_is_named(explainer, review, tmp_path):
    X, _ = rows(100, seed=3)
    X["shop"] = X["shop"].str.upper()
    night = explainer.check(X, against=review)
    assert night.findings()["path"].tolist() == ["M/Shop/shop"]
    assert night.status == "fail"
    night.to_html(tmp_path / "night.html")
    night.to_excel(tmp_path / "night.xlsx")
    assert explainer.check(X, against=review, waive="unseen_values").status == "warn"
