"""Models of counts and costs, and the null model that keeps the offset. All data is synthetic."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    GammaRegressor,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    TweedieRegressor,
)

from concept_sklearn import ConceptExplainer, ConceptReport, ConceptSelector
from concept_sklearn._libraries import Link
from concept_sklearn._scores import Targets, Units, listed_metrics, null_predictions
from concept_sklearn._task import Predictions, Task
from concept_sklearn.report.performance._intervals import interval_of

sm = pytest.importorskip("statsmodels.api")
GRAPH = {"M": {"A": ["a"], "B": ["b"]}}
FEW = ["feature_counts"]
NAMES = ["d2", "deviance", "gini", "actual_to_expected"]


def claims(n=600, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.integers(4, size=n) / 2, "b": rng.integers(3, size=n) / 2})
    exposure = rng.uniform(0.5, 5, n)
    return X, rng.poisson(exposure * np.exp(0.5 * X["a"] - 1)), exposure


def rate_model(X, y, exposure):
    return PoissonRegressor(alpha=0).fit(X, y / exposure, sample_weight=exposure)


def explain(model, X, y, **options):
    return ConceptExplainer(FrozenEstimator(model), GRAPH, random_state=0, **options).fit(X, y)


def values(report, label="all"):
    return report.performance.query("label == @label").set_index("metric")["value"]


@pytest.mark.filterwarnings("ignore:The .* link function does not respect")
@pytest.mark.parametrize(
    "family",
    [
        sm.families.Poisson(),
        sm.families.Tweedie(var_power=1.4),
        sm.families.Gamma(sm.families.links.Log()),
        sm.families.Gamma(),  # whose link is 1 / x
    ],
)
def test_deviances_are_those_of_statsmodels(family):
    X, y, exposure = claims()
    rng = np.random.default_rng(1)
    weights, offset = rng.integers(1, 4, len(y)), exposure / 20
    if isinstance(family, sm.families.Gamma):
        y = rng.gamma(2, 1 + X["a"])

    def fit(design):
        return sm.GLM(y, design, family, offset=offset, freq_weights=weights).fit(tol=1e-12)

    glm, null = fit(sm.add_constant(X)), fit(np.ones(len(y)))
    explainer = ConceptExplainer(glm, GRAPH).fit(X, y, offset=offset, sample_weight=weights)
    report = explainer.report(include=["ablation"])
    d2 = 1 - glm.deviance / null.deviance
    assert report.meta["performance"]["metric"] == "d2"
    assert values(report)["deviance"] == pytest.approx(glm.deviance / weights.sum())
    assert values(report)["d2"] == pytest.approx(d2)
    drop = report["ablation"].loc["M/A"]
    assert (drop["scoring"], drop["baseline_score"]) == ("d2", pytest.approx(d2))
    assert drop["drop_ci_low"] < drop["drop_mean"] < drop["drop_ci_high"]
    assert "native" not in str(report.meta["engine"])
    assert report.meta["ablation"]["constant_scores"]["d2"] == pytest.approx(0, abs=1e-9)


def test_counts_with_exposure_and_rates_with_weights_agree(tmp_path):
    X, y, exposure = claims()
    model = rate_model(X, y, exposure)
    explainer = explain(model, X, y)
    of_rates = explainer.report(X, y / exposure, sample_weight=exposure, include=FEW)
    glm = sm.GLM(y, sm.add_constant(X), sm.families.Poisson(), exposure=exposure).fit()
    of_counts = ConceptExplainer(glm, GRAPH).fit(X, y, exposure=exposure).report(include=FEW)

    rates = model.predict(X)
    by_rate = pd.DataFrame({"y": y, "exposure": exposure}).groupby(rates).sum()
    curve = np.vstack([[0, 0], by_rate.cumsum() / by_rate.sum()])
    gini = 1 - 2 * np.trapezoid(curve[:, 0], curve[:, 1])
    d2 = metrics.d2_tweedie_score(y / exposure, rates, sample_weight=exposure, power=1)
    for report in of_rates, of_counts:
        found = values(report)[["d2", "gini", "actual_to_expected"]]
        assert found.tolist() == pytest.approx([d2, gini, 1], rel=1e-3)
    pd.testing.assert_frame_equal(
        *(report.lift.iloc[:, :6] for report in (of_rates, of_counts)), rtol=1e-2
    )
    lift = of_counts.lift
    assert lift["exposure"].sum() == pytest.approx(exposure.sum())
    assert lift["exposure"] @ lift["actual_rate"] == pytest.approx(y.sum())
    assert lift["predicted_rate"].is_monotonic_increasing
    of_counts.save(tmp_path / "saved")
    drawn = ConceptReport.load(tmp_path / "saved").plot("lift")
    assert list(drawn.data[1].y) == lift["actual_rate"].tolist()


@pytest.mark.parametrize("power", [1, 1.5])
def test_intervals_cover_with_weights_and_groups(power):
    task = Task("regression", tweedie_power=power, link=Link("exp"))
    chosen = [each for each in listed_metrics(task, ["predict"], False) if each.name in NAMES]

    def draw(n_groups, rng):
        groups = np.repeat(np.arange(n_groups), 3)
        exposure = rng.uniform(0.5, 4, len(groups))
        mean = exposure * np.exp(0.5 * rng.normal(size=n_groups)[groups])
        y = rng.poisson(mean * rng.gamma(5, 0.25, n_groups)[groups])
        weights = rng.uniform(0.5, 3, len(y))
        targets = Targets(task, y, weights, offset=np.log(exposure)[:, None], wants_influence=True)
        predictions = Predictions(lambda method: mean, ["predict"])
        estimates = [metric.estimate(targets, predictions) for metric in chosen]
        return estimates, Units(len(y), weights, groups)

    rng = np.random.default_rng(0)
    truths = [estimate.score for estimate in draw(100_000, rng)[0]]
    covered = np.zeros(len(chosen))
    for _ in range(200):
        estimates, units = draw(400, rng)
        for k, (value, influence) in enumerate(estimates):
            variance = units.variance_of(influence)
            _, low, high = interval_of(chosen[k], value, variance, units.degrees_of_freedom())
            covered[k] += low <= truths[k] <= high
    assert len(covered) == 4
    assert all(covered >= 180) and all(covered <= 198), covered


@pytest.mark.filterwarnings("ignore:.*offset")
def test_partitions_give_each_segment_its_own_null_model():
    dd = pytest.importorskip("dask.dataframe")
    X, y, exposure = claims()
    model = rate_model(X, y, exposure)
    model.intercept_ -= np.log(1e6)  # exposures far from 1 must not cost the sums their digits
    explainer = explain(model, X, y)
    rows = X.assign(y=y, exposure=exposure * 1e6)
    parts = dd.from_pandas(rows, npartitions=3)
    tables = [
        explainer.report(
            each[["a", "b"]], each["y"], exposure=each["exposure"], segments="a", include=FEW
        ).performance
        for each in (rows, parts)
    ]
    assert tables[0].query("metric == 'd2'").notna().all(axis=None)
    pd.testing.assert_frame_equal(*tables, rtol=1e-6)


@pytest.mark.parametrize("model", [GammaRegressor(), TweedieRegressor(power=1.5)])
def test_y_outside_the_family_is_scored_by_r2(model):
    X, y, _ = claims()
    explainer = explain(model.fit(X, y + 1), X, y + 1)
    y = y - (model.get_params().get("power") == 1.5)
    report = explainer.report(X, y)
    assert report.meta["performance"]["metric"] == "r2"
    assert report["ablation"]["baseline_score"].iloc[0] == pytest.approx(
        metrics.r2_score(y, model.predict(X))
    )
    assert "no_skill" in set(report.findings()["code"])  # it was fitted to a higher level
    assert any("no deviance" in note for note in report.meta["notes"])


def test_a_challenger_is_scored_by_the_champions_deviance():
    X, y, _ = claims()
    rival = GammaRegressor().fit(X, y + 1)
    explainer = explain(PoissonRegressor().fit(X, y), X, y)
    table = explainer.report(challengers={"gamma": rival}, include=FEW).challengers
    found = table.set_index("metric")["challenger_score"]["deviance"]
    assert found == pytest.approx(metrics.mean_poisson_deviance(y, rival.predict(X)))


def test_a_model_at_the_wrong_level_is_told_from_noise():
    X, y, exposure = claims()
    explainer = explain(rate_model(X, 4 * y, exposure), X, y)
    findings = explainer.report(X, y / exposure, sample_weight=exposure, include=FEW).findings()
    assert "it ranks the rows" in findings.set_index("code")["message"]["no_skill"]


def test_the_selector_goes_by_d2():
    X, y, _ = claims()
    selector = ConceptSelector(PoissonRegressor(alpha=0), GRAPH, cv=2).fit(X, y)
    assert selector.frontier_.attrs["scoring"] == "d2"


@pytest.mark.parametrize("link", ["sigmoid", "probit"])
def test_the_binary_null_model_is_that_of_statsmodels(link):
    rng = np.random.default_rng(0)
    offset = rng.normal(size=300) - 3
    y = (rng.random(300) < expit(offset + 2)).astype(int)
    task = Task("binary", np.arange(2), 1, ("predict_proba",), link=Link(link))
    null = null_predictions(Targets(task, y, None, offset=offset[:, None]))[0]
    links = {"sigmoid": sm.families.links.Logit(), "probit": sm.families.links.Probit()}
    glm = sm.GLM(y, np.ones(300), sm.families.Binomial(links[link]), offset=offset).fit()
    assert null["predict_proba"][:, 1] == pytest.approx(glm.fittedvalues, rel=1e-4)


@pytest.mark.filterwarnings("ignore:.*offset")
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("strength", [0, 1])
def test_an_offset_is_not_skill(n_classes, strength):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 2)), columns=["a", "b"])
    n_outputs = 3 if n_classes == 3 else 1
    slopes = np.zeros((n_outputs, 2))
    slopes[0, 0] = 1
    offset = 2 * rng.normal(size=(1500, n_outputs))
    raw = offset + strength * X.to_numpy() @ slopes.T
    if n_classes == 0:
        y, model = raw[:, 0] + rng.normal(size=1500), LinearRegression()
    elif n_classes == 2:
        y, model = rng.random(1500) < expit(raw[:, 0]), LogisticRegression()
    else:
        y = (softmax(raw, axis=1).cumsum(axis=1) < rng.random((1500, 1))).sum(axis=1)
        model = LogisticRegression()
    model.fit(X, y)
    model.coef_, model.intercept_ = 0.5 * slopes.reshape(model.coef_.shape), 0 * model.intercept_
    report = explain(model, X, y).report(X, y, offset=offset, include=FEW)
    assert values(report).iloc[0] > 0.6
    assert ("no_skill" in set(report.findings()["code"])) == (strength == 0)


@pytest.mark.parametrize(
    ("factor", "advice"), [(None, "these rows need theirs"), (12, "exposure is in the units")]
)
def test_a_wrong_level_points_to_the_exposure(factor, advice):
    X, y, exposure = claims()
    given = None if factor is None else factor * exposure
    report = explain(rate_model(X, y, exposure), X, y).report(X, y, exposure=given, include=FEW)
    assert advice in report.findings().query("code == 'miscalibrated'").message.item()
