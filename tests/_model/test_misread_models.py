"""Models whose output is easily taken for something else: another class, sign, scale or task."""

import lightgbm as lgb
import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost as xgb
from helpers import GRAPH, totals, toy
from scipy.special import expit, logit, softmax
from sklearn import metrics
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import LinearRegression, QuantileRegressor

import concept_sklearn as cs
from concept_sklearn import as_estimator

X, AMOUNT = toy("regression", n=200)
NOISY = AMOUNT + np.random.default_rng(0).logistic(size=200)
LABEL, GRADE = (NOISY > 3).astype(int), np.digitize(NOISY, [2, 4.5])
BINOMIAL = sm.families.Binomial()


def baseline(model, y, metric="roc_auc", rows=X):
    table = cs.auc_drop(GRAPH, model, rows, y, metric=metric, n_repeats=1)
    return table.baseline_score["M/A"]


@pytest.mark.parametrize("labels", [[False, True], ["bad", "good"]])
def test_a_binomial_formula_predicts_the_first_level(labels):
    y = np.array(labels)[LABEL]
    results = smf.glm("y ~ a + b", X.assign(y=y), family=BINOMIAL).fit()
    of_second = 1 - results.predict(X).to_numpy()
    assert baseline(results, y) == pytest.approx(metrics.roc_auc_score(LABEL, of_second))
    explainer = cs.ConceptExplainer(results, GRAPH, pos_label=labels[1]).fit(X, y)
    np.testing.assert_allclose(totals(explainer, X).squeeze(), logit(of_second), atol=1e-8)
    with pytest.raises(ValueError, match="in that order"):
        as_estimator(results, classes=labels)


def test_a_multinomial_model_keeps_its_labels():
    results = smf.mnlogit("y ~ a + b", X.assign(y=GRADE + 1)).fit(disp=0)
    loss = metrics.log_loss(GRADE, results.predict(X))
    assert baseline(results, GRADE + 1, "neg_log_loss") == pytest.approx(-loss)


def test_results_without_their_data_still_go_by_name():
    results = sm.NegativeBinomial(GRADE**3, sm.add_constant(X)).fit(disp=0, maxiter=200)
    score = metrics.r2_score(GRADE**3, results.predict(sm.add_constant(X)))
    results.remove_data()
    assert baseline(results, GRADE**3, "r2", X.iloc[:, ::-1]) == pytest.approx(score)


def test_a_mean_of_labels_is_a_probability_and_no_margin():
    results = sm.GLM(np.c_[LABEL + 1, 2 - LABEL], sm.add_constant(X), family=BINOMIAL).fit()
    booster = lgb.train({"verbose": -1}, lgb.Dataset(X, LABEL), 5)
    for model, chances in [
        (results, results.predict(sm.add_constant(X))),
        (booster, booster.predict(X)),
    ]:
        accuracy = np.mean((chances > 0.5) == LABEL)
        score = baseline(as_estimator(model, task="binary"), LABEL, "accuracy")
        assert score == pytest.approx(accuracy)


def test_scikit_learns_metrics_get_sorted_classes():
    y = np.array(["good", "bad"])[LABEL]
    model = as_estimator(lambda X: expit(X.a), classes=["good", "bad"])
    scorer = metrics.make_scorer(metrics.roc_auc_score, response_method="predict_proba")
    assert baseline(model, y, scorer) == pytest.approx(metrics.roc_auc_score(LABEL, X.a))
    scorer = metrics.make_scorer(metrics.accuracy_score)
    assert baseline(model, y, scorer) == pytest.approx(np.mean((X.a > 0) == LABEL))

    def chances(X):
        return softmax(np.outer(X.a, [-1, 0, 1]), axis=1)

    classes = ["low", "mid", "high"]
    model, y = as_estimator(chances, classes=classes), np.array(classes)[GRADE]
    scorer = metrics.make_scorer(
        metrics.log_loss, response_method="predict_proba", greater_is_better=False
    )
    for metric in (scorer, metrics.log_loss):
        assert baseline(model, y, metric) == pytest.approx(-metrics.log_loss(GRADE, chances(X)))


def test_an_average_of_quantile_models_is_one():
    model = BaggingRegressor(QuantileRegressor(quantile=0.9, alpha=0), 2, random_state=0)
    report = cs.ConceptExplainer(model, GRAPH).fit(X, NOISY).report(include=["feature_counts"])
    assert (report.meta["task"], report.meta["quantile"]) == ("quantile", 0.9)


class HigherIsStranger(OutlierMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def decision_function(self, X):
        return np.abs(X.a)

    def predict(self, X):
        return (self.decision_function(X) > 2).astype(int)


def test_what_would_be_misread_is_refused():
    def logistic_loss(margin, rows):
        chance = expit(margin)
        return chance - rows.get_label(), chance * (1 - chance)

    custom = xgb.train({}, xgb.DMatrix(X, LABEL), 2, obj=logistic_loss)
    two_targets = xgb.DMatrix(X, np.c_[LABEL, X.d > 0])
    for model, y, message in [
        (custom, LABEL, "task="),
        (as_estimator(lambda X: X.a), GRADE, "task="),
        (xgb.train({"objective": "binary:logistic"}, two_targets, 2), LABEL, "add up to one"),
        (HigherIsStranger(), LABEL, "sign of its scores"),
        (sm.OLS(AMOUNT, X), AMOUNT, r"results of OLS\.fit"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            cs.ConceptExplainer(model, GRAPH).fit(X, y)
    plain = xgb.train({}, xgb.DMatrix(X, AMOUNT), 2)
    score = metrics.r2_score(AMOUNT, plain.inplace_predict(X))
    assert baseline(plain, AMOUNT, "r2") == pytest.approx(score, rel=1e-5)


class NeedsFullRank(LinearRegression):
    def fit(self, X, y):
        np.linalg.cholesky(np.cov(X.T).round(9))
        return super().fit(X, y)


def test_a_model_that_cannot_be_retrained_on_a_constant():
    explainer = cs.ConceptExplainer(NeedsFullRank(), GRAPH, cv=2).fit(X, AMOUNT)
    with pytest.raises(ValueError, match="small penalty"):
        explainer.outage("A", ablation="retrain")


class RefusesConstants(LinearRegression):
    def fit(self, X, y):
        if np.ptp(np.asarray(X)[:, 0]) == 0:
            raise RuntimeError("Jane Doe is in every row")
        return super().fit(X, y)


@pytest.mark.parametrize("scoring", ["r2", lambda model, X, y: model.score(X, y)])
def test_a_failed_refit_costs_only_its_own_drop(scoring):
    def table(model):
        explainer = cs.ConceptExplainer(model, GRAPH, cv=2, ablation="retrain", scoring=scoring)
        return explainer.fit(X, AMOUNT).report(include=["ablation"])["ablation"]

    with pytest.warns(UserWarning) as caught:
        found = table(RefusesConstants())
    assert any("Jane Doe" in str(warning.message) for warning in caught)
    failed = found["note"].str.contains("RuntimeError")
    assert failed.any() and not failed.all()
    assert found.loc[failed, "drop_mean"].isna().all()
    assert "Jane Doe" not in found.to_csv()
    expected = table(LinearRegression())
    np.testing.assert_allclose(found.loc[~failed, "drop_mean"], expected.loc[~failed, "drop_mean"])
