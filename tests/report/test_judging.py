"""Calibration, weak segments, challengers, training scores and recalls."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, TweedieRegressor
from sklearn.tree import DecisionTreeClassifier

import concept_sklearn as cs

ONLY = ["performance"]


def rows(n=4000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])
    return X, (2 * X.a + X.b).to_numpy(), rng


def draw(signal, rng):
    return (signal + rng.logistic(size=len(signal)) > 0).astype(int)


def logistic(factor=1.0, shift=0.0, of_b=1.0):
    def chances(X):
        return expit(factor * (2 * X["a"] + of_b * X["b"]) + shift)

    return cs.as_estimator(chances, task="binary")


def review(model, X, y, **options):
    explainer = cs.ConceptExplainer(FrozenEstimator(model)).fit(X, y)
    return explainer.report(include=ONLY, **options)


def figure(report, metric, breakdown="all"):
    return report.performance.query("metric == @metric and breakdown == @breakdown")


def slope(report):
    return figure(report, "calibration_slope").value.item()


def found(report, code):
    return report.findings().query("code == @code")


def glm_slope(y, x, family, **options):
    return sm.GLM(y, sm.add_constant(np.asarray(x)), family, **options).fit(tol=1e-12).params[1]


def test_slopes_of_probabilities_are_statsmodels():
    X, z, rng = rows(600)
    y, w, binomial = draw(z, rng), rng.exponential(size=600), sm.families.Binomial()
    expected = glm_slope(y, 3 * z + 1, binomial, var_weights=w)
    assert slope(review(logistic(3, 1), X, y, sample_weight=w)) == pytest.approx(expected)

    y = np.digitize(z + rng.logistic(size=600), [-1, 1])
    model = LogisticRegression(C=0.01).fit(X, y)
    is_right = (model.predict(X) == y).astype(int)
    expected = glm_slope(is_right, logit(model.predict_proba(X).max(axis=1)), binomial)
    assert slope(review(model, X, y)) == pytest.approx(expected)


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_slopes_of_counts_and_costs_keep_their_offset(power):
    X, z, rng = rows(600)
    exposure = rng.uniform(0.5, 5, 600)
    y = rng.gamma(2, exposure * np.exp(0.3 * z) / 2)
    model = TweedieRegressor(power=power).fit(X, y / exposure)
    family = sm.families.Tweedie(var_power=power)
    expected = glm_slope(y, np.log(model.predict(X)), family, exposure=exposure)
    assert slope(review(model, X, y, exposure=exposure)) == pytest.approx(expected)


def test_a_regressors_slope_has_the_interval_of_least_squares():
    X, z, rng = rows(600)
    y, model = 0.7 * z + rng.normal(size=600) * X.a.to_numpy(), LinearRegression().fit(X, z)
    fit = sm.OLS(y, sm.add_constant(z)).fit(cov_type="HC3", use_t=True)
    row = figure(review(model, X, y), "calibration_slope").iloc[0]
    assert row.value == pytest.approx(fit.params[1])
    assert (row.ci_low, row.ci_high) == pytest.approx(fit.conf_int()[1], abs=1e-5)


def test_a_slope_that_does_not_exist_is_nan():
    X, z, rng = rows(200)
    y = draw(z, rng)
    assert np.isnan(slope(review(DummyClassifier().fit(X, y), X, y)))
    assert np.isnan(slope(review(logistic(), X, (z > 0).astype(int))))


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (logistic(), None),
        (logistic(2), "too sure"),
        (logistic(0.5), "too cautious"),
        (logistic(shift=1), "too high"),
        (logistic(2, shift=-2), "too low"),
    ],
)
def test_an_overall_fault_is_named_once_and_narrow_segments_not_at_all(model, words):
    X, z, rng = rows(8000)
    segments = {"risk": np.digitize(X.a, [-0.7, 0.7]), "kind": rng.choice(["p", "q"], 8000)}
    report = review(model, X, draw(z, rng), segments=segments)
    messages = found(report, "miscalibrated").message.tolist()
    assert [words in message for message in messages] == ([True] if words else [])
    assert found(report, "weak_segment").empty


def test_a_group_is_named_for_its_own_level():
    X, z, rng = rows()
    is_new = rng.random(4000) < 0.15
    y = draw(z - 1.2 * is_new, rng)
    report = review(logistic(), X, y, protected={"new": is_new})
    assert found(report, "miscalibrated").message.item() == (
        f"For new = True, the predictions are too high: the model predicts "
        f"{expit(z[is_new]).mean():.1%}, and {y[is_new].mean():.1%} happened."
    )


def test_a_weak_segment_is_named_once_and_a_period_is_no_segment():
    X, z, rng = rows()
    channel = pd.Series(rng.choice([1, 2, 3], 4000, p=[0.45, 0.4, 0.15]), name="channel")
    y = draw(z * (channel != 3).to_numpy(), rng)
    report = review(logistic(), X, y, segments=channel)
    assert found(report, "weak_segment").related.tolist() == ["3"]
    assert set(found(report, "miscalibrated").related) <= {""}
    assert found(review(logistic(), X, y, periods=channel), "weak_segment").empty


def test_a_regressor_is_judged_by_its_level_and_its_errors():
    X, z, rng = rows()
    model, kind = LinearRegression().fit(X, z), rng.choice(["p", "q", "r"], 4000)
    y = z + rng.normal(size=4000) * np.where(kind == "q", 3, 1) + 0.7 * (kind == "r")
    report = review(model, X, y, segments={"kind": kind, "band": np.digitize(z, [-1, 1])})
    assert found(report, "weak_segment").related.tolist() == ["q"]
    assert "r, the predictions are too low" in found(report, "miscalibrated").message.item()


def test_a_segment_without_any_claim_is_named():
    X, z, rng = rows()
    is_lost = rng.random(4000) < 0.03
    y = rng.poisson(np.exp(0.2 * z - 1))
    report = review(TweedieRegressor(power=1, alpha=0).fit(X, y), X, y * ~is_lost, segments=is_lost)
    assert found(report, "miscalibrated").related.tolist() == ["True"]


def test_only_a_challenger_that_is_clearly_and_fairly_better_is_named():
    X, z, rng = rows()
    y = draw(z, rng)
    rivals = {"full": logistic(), "hardly": logistic(of_b=0.05), "worse": logistic(of_b=-1)}
    report = review(logistic(of_b=0), X, y, challengers=rivals)
    assert found(report, "better_challenger").related.tolist() == ["full"]

    explainer = cs.ConceptExplainer(LogisticRegression(), cv=2).fit(X, y)
    rivals = {"memorised": DecisionTreeClassifier().fit(X, y)}
    for given in (), (X, y):
        with pytest.warns(UserWarning, match="flatter"):
            report = explainer.report(*given, include=ONLY, challengers=rivals)
        assert found(report, "better_challenger").empty


@pytest.mark.parametrize("keep_rows", ["memory", "pickle", False])
def test_the_training_score_survives_a_pickle_and_is_no_finding(keep_rows):
    X, z, rng = rows(1000)
    y, w = draw(z, rng), rng.exponential(size=500)
    model = DecisionTreeClassifier(max_depth=3, random_state=0)
    explainer = cs.ConceptExplainer(model, keep_rows=keep_rows)
    explainer.fit(X[:500], y[:500], sample_weight=w)
    chances = explainer.predict_proba(X[:500])[:, 1]
    expected = metrics.roc_auc_score(y[:500], chances, sample_weight=w)
    for each in explainer, pickle.loads(pickle.dumps(explainer)):
        report = each.report(X[500:], y[500:], include=ONLY, segments={"training": X.a[500:] > 0})
        assert figure(report, "roc_auc", "training").value.item() == pytest.approx(expected)
        assert f"{expected:.4f} on 500 training rows" in repr(report)
    assert figure(review(explainer.estimator_, X, y), "roc_auc", "training").empty


def test_each_class_has_its_recall(tmp_path):
    X, z, rng = rows(600)
    y = np.array(["high", "low", "mid"])[np.digitize(z + rng.normal(size=600), [-1, 1])]
    model, w = LogisticRegression().fit(X, y), rng.exponential(size=600)
    report = review(model, X, y, sample_weight=w)
    recalls = figure(report, "recall", "true_class")
    expected = metrics.recall_score(y, model.predict(X), average=None, sample_weight=w)
    assert recalls.label.tolist() == model.classes_.tolist()
    assert recalls.value.tolist() == pytest.approx(expected)
    report.to_html(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text("utf-8").count("Class mid") == 1


def test_rare_events_that_are_well_predicted_have_a_slope():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(-2, 0.1, 2000), "b": 5.0 * (np.arange(2000) < 30)})
    z = 2 * X.a + X.b
    y = draw(z, rng)
    expected = glm_slope(y.to_numpy(), z, sm.families.Binomial())
    assert slope(review(logistic(), X, y)) == pytest.approx(expected)


def test_a_model_is_named_without_the_wrappers_that_we_add():
    X, z, rng = rows(200)
    y = draw(z, rng)
    glm = sm.GLM(y, sm.add_constant(X), sm.families.Binomial()).fit()
    report = cs.ConceptExplainer(glm).fit(X, y).report(include=ONLY)
    assert report.meta["model"] == "statsmodels GLMResults"
