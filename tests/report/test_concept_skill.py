"""Gains against brute force, slopes against statsmodels, and the finding that reads both."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xgboost as xgb
from helpers import FAST, GRAPH, shapley, toy
from numpy.testing import assert_allclose
from scipy.integrate import quad_vec
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax
from sklearn import metrics
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.svm import LinearSVC

import concept_sklearn as cs

TOPS = {"M/A": [0, 1], "M/B": [2], "M/Noise": [3, 4]}
GLM = sm.families


def frozen(model, X, y, **options):
    return cs.ConceptExplainer(FrozenEstimator(model), GRAPH, **options).fit(X, y)


def skill(explainer, *data, **options):
    return explainer.report(*data, include=["concept_skill"], **options)["concept_skill"]


def per_column(explainer, X):
    """Return the contributions as (rows, columns, outputs)."""
    columns = clone(explainer).set_params(graph={"M": list(X)}).fit(X, explainer.predict(X))
    return np.asarray(columns.transform(X)).reshape(len(X), X.shape[1], -1)


def with_slopes(kind, slopes, X, y):
    model = kind().fit(X, y)
    model.coef_ = np.reshape(slopes, model.coef_.shape).astype(float)
    model.intercept_ = 0 * model.intercept_
    return model


def designs(values):
    """Yield each path, with the series of its regression. Its own is the first."""
    yield "M", [values.sum(axis=1)]
    for top, own in TOPS.items():
        others = [values[:, columns].sum(axis=1) for path, columns in TOPS.items() if path != top]
        yield top, [values[:, own].sum(axis=1), *others]
        for j in own:
            rest = [values[:, k] for k in own if k != j]
            yield f"{top}/{'abcde'[j]}", [values[:, j], *rest, *others]


def assert_slopes(table, values, y, family, **options):
    for path, series in designs(values[:, :, 0]):
        design = np.column_stack([*series, np.ones(len(y))])
        fit = sm.GLM(y, design, family, **options).fit(tol=1e-12)
        assert table.slope[path] == pytest.approx(fit.params[0], rel=1e-5, abs=1e-5), path


@pytest.mark.parametrize("pos_label", [0, 1])
def test_a_weighted_classifier_has_the_gains_of_the_formula_and_the_slopes_of_a_glm(pos_label):
    model = lgb.LGBMClassifier(**FAST).fit(*toy(n=500))
    X, y = toy(n=600, seed=1)
    y[::5] = 1 - y[::5]
    weights = np.random.default_rng(0).uniform(0.2, 3, 600)
    table = skill(frozen(model, X, y, pos_label=pos_label), sample_weight=weights)

    own = model.predict(X, pred_contrib=True)
    values, start, raw = own[:, :-1], own[:, -1], own.sum(axis=1)
    fall = np.logaddexp(0, start) - np.logaddexp(0, raw) + y * (raw - start)
    gains = np.average(values * (fall / (raw - start))[:, None], axis=0, weights=weights)
    assert_allclose(table.gain[table.kind == "feature"], gains, atol=1e-9)
    assert_allclose(table.gain[list(TOPS)], [gains[j].sum() for j in TOPS.values()], atol=1e-9)
    assert_slopes(table, values[:, :, None], y, GLM.Binomial(), var_weights=weights)


def test_a_forest_has_the_shapley_values_of_its_brier_score_and_least_squares():
    model = RandomForestClassifier(5, max_depth=5, random_state=0).fit(*toy())
    X, y = toy(seed=1)
    explainer = frozen(model, X, y)
    table, values = skill(explainer), per_column(explainer, X)

    def worth(columns):
        return -np.mean((y - explainer.expected_value_ - values[:, columns, 0].sum(axis=1)) ** 2)

    assert_allclose(table.gain[table.kind == "feature"], shapley(worth, 5), atol=1e-9)
    assert_slopes(table, values, y, GLM.Gaussian())


@pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")  # its deviance takes log(0)
@pytest.mark.parametrize(
    ("objective", "power"), [("count:poisson", 1), ("reg:tweedie", 1.5), ("reg:gamma", 2)]
)
def test_a_count_model_has_its_offset_inside_the_deviance(objective, power):
    X, mean = toy("positive", n=500)
    rng = np.random.default_rng(0)
    offset = rng.normal(size=500)
    y = rng.poisson(3 * mean * np.exp(offset)) + (power == 2)
    model = xgb.XGBRegressor(objective=objective, n_estimators=8, max_depth=4, n_jobs=1)
    model.fit(X, y, base_margin=offset)
    explainer = frozen(model, X, y)
    table, values = skill(explainer, offset=offset), per_column(explainer, X)

    predicted = model.predict(X, base_margin=offset).astype(float)
    start = predicted / np.exp(values.sum(axis=(1, 2)))
    before, after = (metrics.mean_tweedie_deviance(y, p, power=power) for p in (start, predicted))
    assert table.gain["M"] == pytest.approx(before - after, rel=1e-5)
    assert_slopes(table, values, y, GLM.Tweedie(var_power=power), offset=offset)


def test_a_probit_keeps_its_own_link():
    family = GLM.Binomial(GLM.links.Probit())
    X, y = toy(n=600)
    y[::5] = 1 - y[::5]
    model = sm.GLM(y[:200], sm.add_constant(X[:200]), family).fit()
    X, y = X[200:], y[200:]
    explainer = cs.ConceptExplainer(model, GRAPH).fit(X, y)
    values = (X - X.mean()).to_numpy() * model.params.to_numpy()[1:]
    assert_slopes(skill(explainer), values[:, :, None], y, family)


def test_several_classes_integrate_the_gradient_and_share_one_slope():
    model = LogisticRegression().fit(*toy("multiclass"))
    X, y = toy("multiclass", seed=1)
    y[::4] = y[::4][::-1]
    explainer = frozen(model, X, y)
    table, values = skill(explainer), per_column(explainer, X)

    start, move, flags = explainer.expected_value_, values.sum(axis=1), np.eye(3)[y]
    rates, _ = quad_vec(lambda t: flags - softmax(start + t * move, axis=1), 0, 1)
    gains = np.einsum("rco,ro->c", values, rates) / len(y)
    assert_allclose(table.gain[table.kind == "feature"], gains, atol=1e-8)
    for path, series in designs(values):

        def loss(b, series=series):
            return -(flags * log_softmax(np.tensordot(b[3:], series, 1) + b[:3], axis=1)).sum()

        best = minimize(loss, np.zeros(3 + len(series)), tol=1e-8).x[3]
        assert table.slope[path] == pytest.approx(best, rel=1e-3, abs=1e-3), path


@pytest.mark.parametrize("cv", [KFold(3, shuffle=True, random_state=0), TimeSeriesSplit(2)])
def test_cross_fitted_gains_are_those_of_each_fold_on_its_own_rows(cv):
    X, y = toy()
    model = lgb.LGBMClassifier(**FAST)
    table = skill(cs.ConceptExplainer(model, GRAPH, cv=cv).fit(X, y))
    of_folds = []
    for train, test in cv.split(X):
        fitted = clone(model).fit(X.iloc[train], y[train])
        of_folds.append(skill(frozen(fitted, X.iloc[test], y[test])).gain)
    assert_allclose(table.gain, np.mean(of_folds, axis=0), atol=1e-9)


def test_cross_fitted_rows_have_the_loss_of_their_folds_predictions_with_the_offset():
    X, mean = toy("positive")
    exposure = np.random.default_rng(0).uniform(0.5, 5, 300)
    y = np.random.default_rng(1).poisson(mean * exposure)
    model = xgb.XGBRegressor(objective="count:poisson", n_estimators=5, n_jobs=1)
    explainer = cs.ConceptExplainer(model, GRAPH, cv=3).fit(X, y, exposure=exposure)
    report = explainer.report(include=["concept_skill"])
    deviance = report.performance.query("metric == 'deviance'").value.iloc[0]
    assert report.meta["concept_skill"]["model_loss"] == pytest.approx(deviance, rel=1e-5)


def test_classes_with_a_sigmoid_each_add_their_log_losses():
    X, y = toy("multiclass")
    model = lgb.LGBMClassifier(objective="multiclassova", **FAST).fit(X, y)
    explainer = frozen(model, X, y)
    start = np.tile(expit(explainer.expected_value_), (len(y), 1))
    before, after = (
        sum(metrics.log_loss(y == k, chances[:, k]) for k in range(3))
        for chances in (start, model.predict_proba(X))
    )
    assert skill(explainer).gain["M"] == pytest.approx(before - after)


def test_constant_and_collinear_contributions_cost_only_their_own_slopes():
    X, y = toy("regression")
    X["d"] = X.c
    table = skill(frozen(with_slopes(LinearRegression, [2, 0, 1, 1, 0], X, y), X, y))
    expected = sm.OLS(y, sm.add_constant(X[["a", "c"]])).fit().params["a"] / 2
    assert_allclose(table.slope[["M/A", "M/A/a"]], expected)
    assert table.slope[table.note != ""].isna().all()
    assert list(table.index[table.note.str.contains("the same")]) == ["M/A/b", "M/Noise/e"]
    assert table.note[["M/B", "M/B/c", "M/Noise", "M/Noise/d"]].str.contains("told apart").all()


def test_separation_costs_only_the_slopes_that_are_infinite():
    X, y = toy()
    y[::5] = 1 - y[::5]
    X["c"] = (y == 1) & (np.arange(300) < 20)
    X["d"] = (y == 0) & (np.arange(300) < 20)
    model = with_slopes(LogisticRegression, [1, 1, 1, -1, 1], X, y)
    table = skill(frozen(model, X, y))
    assert list(table.index[table.slope.isna()]) == ["M/B", "M/B/c", "M/Noise/d"]
    rest = sm.Logit(y[20:], sm.add_constant(X[["a", "b", "e"]][20:].eval("a = a + b")[["a", "e"]]))
    assert table.slope["M/Noise/e"] == pytest.approx(rest.fit(disp=0).params["e"], abs=1e-5)

    table = skill(frozen(model, X, y), X, model.predict(X))
    assert table.slope.isna().all() and table.note.str.contains("separate").all()
    assert table.gain["M"] > 0


def test_copying_the_rows_of_each_group_leaves_the_intervals():
    X, y = toy("regression", n=200)
    explainer = frozen(LinearRegression().fit(X[:50], y[:50]), X, y)
    rows = np.repeat(np.arange(200), 3)
    alone = skill(explainer, X, y).select_dtypes(float)
    copied = skill(explainer, X.iloc[rows], y[rows], groups=rows).select_dtypes(float)
    assert_allclose(copied, alone, rtol=1e-6, atol=1e-9)


def test_intervals_are_as_wide_as_statsmodels_robust_ones():
    X, y = toy("regression", n=3000)
    table = skill(frozen(with_slopes(LinearRegression, np.ones(5), X, y), X, y))
    for path, series in designs(X.to_numpy()):
        fit = sm.OLS(y, np.column_stack([*series, np.ones(3000)])).fit(cov_type="HC2")
        width = table.slope_ci_high[path] - table.slope_ci_low[path]
        assert width == pytest.approx(np.ptp(fit.conf_int()[0]), rel=0.02)


@pytest.mark.parametrize(
    ("model", "reason"), [(LinearSVC(), "no probabilities"), (QuantileRegressor(), "quantile")]
)
def test_a_model_without_such_a_loss_is_skipped_with_the_reason(model, reason):
    X, y = toy(n=60)
    report = frozen(model.fit(X, y), X, y).report(include=["concept_skill"])
    assert reason in report.meta["skipped"]["concept_skill"]


def harmful(X, slopes, true_slopes):
    y = (np.random.default_rng(1).random(len(X)) < expit(X @ true_slopes)).astype(int)
    report = frozen(with_slopes(LogisticRegression, slopes, X, y), X, y).report(
        include=["concept_skill"]
    )
    return report, report.findings().query("code == 'harmful_concept'").path.tolist()


def test_a_concept_that_is_noise_is_harmful_and_shows_everywhere():
    X, _ = toy(n=3000)
    report, paths = harmful(X, [2, 1, 1, 1, 0], [2, 1, 1, 0, 0])
    assert paths == ["M/Noise"]
    assert report.findings(harm=0.9).query("code == 'harmful_concept'").empty
    gain = report["concept_skill"].gain
    pd.testing.assert_series_equal(report.summary().gain, gain)
    assert_allclose(report.plot("concept_skill").data[0].x, gain[list(TOPS)])
    assert f"{gain['M/A']:.4f}" in str(report)

    better, _ = harmful(X, [2, 1, 1, 0, 0], [2, 1, 1, 0, 0])
    compared = cs.compare_reports({"old": report, "new": better})
    assert_allclose(compared["gain_change[new]"], better["concept_skill"].gain - gain)
    assert cs.comparison_bar(GRAPH, compared, "gain").data[0].error_x.array is not None


def test_gains_in_different_losses_are_not_compared():
    X, y = toy()
    models = {"logistic": LogisticRegression(), "forest": RandomForestClassifier(3, max_depth=2)}
    reports = {
        name: frozen(model.fit(X, y), X, y).report(include=["concept_skill"])
        for name, model in models.items()
    }
    compared = cs.compare_reports(reports)
    assert compared.filter(like="gain").empty
    assert any("losses differ" in note for note in compared.attrs["notes"])


def test_a_concept_that_corrects_another_is_not_harmful():
    X, _ = toy(n=3000)
    X["c"] = X.a + 0.5 * X.c
    report, paths = harmful(X, [3, 0, -1.5, 0, 0], [3, 0, -1.5, 0, 0])
    assert report["concept_skill"].gain_ci_high["M/B"] < 0
    assert paths == []
