"""Gains, slopes and the score against a baseline, and the findings that rest on them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import concept_sklearn as cs

GRAPH = {"M": {"Bureau": {"Loans": ["a", "b"], "Cards": ["c"]}, "Bank": ["d"], "Noise": ["e"]}}
SLOPES = np.array([1.5, 1, 1.2, 1, 0])
SKILL = {"include": ["concept_skill"]}


def rows(seed, n=3000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 5)), columns=list("abcde"))
    return X, (X.to_numpy() @ SLOPES + rng.logistic(size=n) > 0).astype(int)


def wrongly_joined(X, columns):
    return X.assign(**{column: X[column].to_numpy()[::-1] for column in columns})


def found(report, code):
    return report.findings().query("code == @code")


@pytest.fixture(scope="module")
def explainer():
    model = LogisticRegression().fit(*rows(0, 100))
    model.coef_, model.intercept_ = SLOPES[None], np.zeros(1)
    return cs.ConceptExplainer(FrozenEstimator(model), GRAPH).fit(*rows(1))


@pytest.fixture(scope="module")
def review(explainer, tmp_path_factory):
    path = tmp_path_factory.mktemp("review") / "review.report"
    explainer.report(**SKILL).save(path)
    return cs.ConceptReport.load(path)


def test_the_changes_split_the_change_in_loss_and_equal_those_of_two_glms(explainer, review):
    X, y = rows(2)
    X = wrongly_joined(X, "d")
    report = explainer.report(X, y, baseline=review, **SKILL)
    now = report["skill_drift"].query("period == 'new rows'")

    gains, fits, aucs = [], [], []
    for features, labels in rows(1), (X, y):
        start = np.full(len(labels), expit(explainer.expected_value_))
        predicted = explainer.predict_proba(features)[:, 1]
        gains.append(log_loss(labels, start) - log_loss(labels, predicted))
        aucs.append(roc_auc_score(labels, predicted))
        parts = sm.add_constant(np.asarray(explainer.transform(features))[:, :2])
        fits.append(sm.Logit(labels, parts).fit(disp=0, cov_type="HC0"))
    assert now.query("depth == 1")["gain_change"].sum() == pytest.approx(gains[1] - gains[0])
    change = fits[1].params[1] - fits[0].params[1]
    assert now.at["M/Bureau", "slope_change"] == pytest.approx(change, abs=1e-5)
    statistic = change / np.hypot(fits[0].bse[1], fits[1].bse[1])
    assert stats.norm.ppf(now.at["M/Bureau", "slope_p_value"]) == pytest.approx(statistic, rel=0.02)
    assert report.score_drift["change"].tolist() == pytest.approx([0, aucs[1] - aucs[0]])
    share = now.at["M/Bank", "gain_change"] / (gains[1] - gains[0])
    assert f"{share:.0%} of the whole" in found(report, "stopped_working")["message"].item()


@pytest.mark.parametrize(
    ("columns", "paths"),
    [
        ("", []),
        ("abc", ["M/Bureau"]),  # which flattens the slope of Bank too
        ("ab", ["M/Bureau/Loans"]),
        ("c", ["M/Bureau/Cards"]),
        ("cd", ["M/Bank", "M/Bureau/Cards"]),
        ("e", []),
    ],
)
def test_a_wrong_join_names_the_concepts_that_it_broke(explainer, review, columns, paths):
    X, y = rows(3)
    report = explainer.report(wrongly_joined(X, columns), y, baseline=review, **SKILL)
    stopped, fall = found(report, "stopped_working"), found(report, "performance_fall")
    assert sorted(stopped["path"]) == paths
    assert (stopped["severity"] == "high").all()
    assert len(fall) == bool(paths)
    for path in paths:
        assert path.split("/")[-1] in fall["message"].item()


def test_steady_slopes_point_to_the_population_and_a_stuck_feed_does_not(explainer, review):
    X, y = rows(4, 6000)
    is_narrow = (X[["a", "c"]].abs() < 0.7).all(axis=1).to_numpy()
    report = explainer.report(X[is_narrow], y[is_narrow], baseline=review, **SKILL)
    assert found(report, "stopped_working").empty
    assert "points to a changed population" in found(report, "performance_fall")["message"].item()

    report = explainer.report(X.assign(d=0.0), y, baseline=review, **SKILL)
    assert "no slope for “Bank”" in found(report, "performance_fall")["message"].item()


def test_periods_are_compared_as_separate_reports_would_be(explainer, review, tmp_path):
    (X1, y1), (X2, y2) = rows(1), rows(5)
    X2 = wrongly_joined(X2, "d")
    X, y = pd.concat([X1, X2, X1[:1]], ignore_index=True), np.r_[y1, y2, 1]
    week = pd.Series(np.repeat([1, 2, 3], [3000, 3000, 1]), name="week")
    report = explainer.report(X, y, periods=week, **SKILL)
    apart = explainer.report(X2, y2, baseline=review, **SKILL)["skill_drift"]
    table, figures = report["skill_drift"], ["gain_change", "slope_change", "gain_p_value"]
    np.testing.assert_allclose(table.query("period < 3")[figures], apart[figures], atol=1e-8)
    assert table.query("period == 3")[["loss", "gain"]].isna().all(axis=None)  # one person's
    assert "in week 2" in found(report, "stopped_working")["message"].item()

    both = explainer.report(X, y, periods=week, baseline=review, **SKILL)
    assert found(both, "stopped_working")[["path", "related"]].values.tolist() == [["M/Bank", "2"]]
    both.save(tmp_path / "both.report")
    both = cs.ConceptReport.load(tmp_path / "both.report")
    both.to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "The score by period" in page and "Gains and slopes by period" in page


def test_a_fault_that_spreads_is_one_finding(explainer, review):
    (X1, y1), (X2, y2) = rows(10), rows(11)
    X = pd.concat([wrongly_joined(X1, "c"), wrongly_joined(X2, "abc")], ignore_index=True)
    week = pd.Series(np.repeat([1, 2], 3000), name="week")
    report = explainer.report(X, np.r_[y1, y2], periods=week, baseline=review, **SKILL)
    message = found(report, "stopped_working")["message"].item()
    assert message.startswith("“Bureau” has stopped working in week 2")
    assert message.endswith("also shows in week 1.")


def test_copies_of_a_row_in_one_group_are_no_more_proof(explainer, review):
    X, y = rows(6, 400)
    copies = np.repeat(np.arange(400), 5)
    once = explainer.report(X, y, baseline=review, **SKILL)["skill_drift"]
    copied = explainer.report(X.iloc[copies], y[copies], groups=copies, baseline=review, **SKILL)
    figures = ["gain_p_value", "slope_p_value"]
    np.testing.assert_allclose(copied["skill_drift"][figures], once[figures], atol=0.01)


def test_a_regressor_stops_working_too():
    X, _ = rows(7)
    y = X.to_numpy() @ SLOPES + np.random.default_rng(0).normal(size=3000)
    explainer = cs.ConceptExplainer(LinearRegression(), GRAPH).fit(X[:1000], y[:1000])
    review = explainer.report(X[1000:2000], y[1000:2000], **SKILL)
    report = explainer.report(wrongly_joined(X[2000:], "d"), y[2000:], baseline=review, **SKILL)
    assert found(report, "stopped_working")["path"].tolist() == ["M/Bank"]
    assert "R²" in found(report, "performance_fall")["message"].item()


def test_a_baseline_without_labels_serves_for_drift_and_says_what_to_do(explainer):
    X, y = rows(8, 300)
    include = ["concept_skill", "attribution_drift"]
    for baseline in X, explainer.report(X, include=["importance_sum"]):
        report = explainer.report(X, y, baseline=baseline, include=include)
        assert "attribution_drift" in report
        assert "with y" in report.meta["skipped"]["skill_drift"]
        assert "with y" in report.meta["skipped_details"]["score_drift"]


def test_what_a_model_memorised_is_no_baseline():
    X, y = rows(9, 600)
    explainer = cs.ConceptExplainer(RandomForestClassifier(3, random_state=0), GRAPH)
    explainer.fit(X[:300], y[:300])
    with pytest.warns(UserWarning, match="train"):
        review = explainer.report(X[:300], y[:300], **SKILL)
    report = explainer.report(X[300:], y[300:], baseline=review, **SKILL)
    assert found(report, "performance_fall").empty
    assert "training rows" in report.meta["skipped"]["skill_drift"]


def test_a_narrow_range_under_a_coarse_step_has_not_stopped_working():
    X, y = rows(1, 6000)
    stump = DecisionTreeClassifier(max_depth=1).fit(X, y)
    explainer = cs.ConceptExplainer(FrozenEstimator(stump), GRAPH).fit(X, y)
    # Nineteen in twenty rows lie just above the step, and the rest just below it.
    new, _ = rows(2, 6000)
    new["a"] = stump.tree_.threshold[0] + 0.2 * (new["a"] + 1.6)
    truth = new.to_numpy() @ SLOPES + np.random.default_rng(3).logistic(size=6000) > 0
    report = explainer.report(new, truth.astype(int), baseline=explainer.report(**SKILL), **SKILL)
    before, now = report["skill_drift"].loc["M/Bureau"].itertuples()
    assert now.spread == pytest.approx(explainer.explain(new)["M/Bureau"].std(), rel=1e-3)
    assert now.spread < before.spread / 2
    assert now.slope_p_adjusted < 0.01
    assert found(report, "stopped_working").empty
