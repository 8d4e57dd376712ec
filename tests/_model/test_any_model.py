"""Each kind of model gets its own score and contributions, as it is handed over."""

import pickle

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost as xgb
from catboost import CatBoostClassifier, CatBoostRanker, CatBoostRegressor
from helpers import FAST, GRAPH, totals, toy
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.covariance import EllipticEnvelope
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, QuantileRegressor, Ridge
from sklearn.multioutput import MultiOutputRegressor

import concept_sklearn as cs
from concept_sklearn import as_estimator
from concept_sklearn._engine import _tree_path
from concept_sklearn._scores.metrics import SCORERS, Targets
from concept_sklearn._task import Predictions, Task

X, AMOUNT = toy("regression", n=800)
RNG = np.random.default_rng(0)
LABEL = (AMOUNT + RNG.logistic(size=800) > 3).astype(int)
GRADE = np.digitize(AMOUNT + RNG.logistic(size=800), [2, 4.5])
TIME = np.ceil(20 * RNG.exponential(np.exp(1.5 - AMOUNT / 2)))  # with ties
IS_EVENT = RNG.random(800) < 0.7
QUERY = np.arange(800) // 10
A, B = slice(0, 400), slice(400, 800)
XGB = {"n_estimators": 10, "max_depth": 3, "n_jobs": 1}
CAT = {"iterations": 30, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
SHUFFLE = cs.PermutationAblation(3)


def check(model, y, score, raw, method, *, fit_options=None, **options):
    """Hold a frozen model to its own score and output on the second half of the rows."""
    explainer = cs.ConceptExplainer(model, GRAPH, ablation=SHUFFLE, **options)
    explainer.fit(X[B], y[B], **fit_options or {})
    report = explainer.report(include=["ablation", "importance_sum"])
    table = report.ablation
    assert table.baseline_score.iloc[1] == pytest.approx(score, rel=1e-5)
    assert table.p_value["M/A"] < 0.001
    assert table.drop_mean["M/Noise"] < table.drop_mean["M/A"] / 5
    assert table.p_adjusted["M/Noise"] > 0.01
    assert report.meta["attribution"]["method"] == method
    np.testing.assert_allclose(totals(explainer, X[B][:20]).squeeze(), raw[:20], atol=1e-4)
    return report


def train_lightgbm(y, **params):
    return lgb.train({"verbose": -1, "num_leaves": 6} | params, lgb.Dataset(X[A], y[A]), 15)


def train_xgboost(y, **params):
    return xgb.train({"max_depth": 3, "nthread": 1} | params, xgb.DMatrix(X[A], y[A]), 10)


def auc(y, scores):
    return metrics.roc_auc_score(y[B], scores, multi_class="ovr")


def concordance(risk, rows=B, weights=1.0):
    time, is_event = TIME[rows], IS_EVENT[rows]
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & ~is_event)
    pairs = outlasts * is_event[:, None] * np.outer(weights, weights)
    return np.average(np.sign(risk[:, None] - risk) / 2 + 0.5, weights=pairs)


def test_boosters_and_their_files(tmp_path, monkeypatch):
    monkeypatch.setattr(_tree_path, "_SMALL_JOB", 0)
    light = train_lightgbm(LABEL, objective="binary")
    light.save_model(tmp_path / "model.txt")
    text = (tmp_path / "model.txt").read_text()
    (tmp_path / "windows.txt").write_text(text, encoding="utf-8-sig", newline="\r\n")
    for model in (light, FrozenEstimator(light), as_estimator(tmp_path / "windows.txt")):
        raw = light.predict(X[B], raw_score=True)
        assert check(model, LABEL, auc(LABEL, raw), raw, "tree").meta["engine"]["path"] == (
            "tree engine"
        )
    with pytest.raises(ValueError, match="same order"):
        cs.ConceptExplainer(light, GRAPH).fit(X.iloc[:, ::-1])

    extreme = train_xgboost(GRADE, objective="multi:softmax", num_class=3)
    raw = extreme.predict(xgb.DMatrix(X[B]), output_margin=True)
    chances = np.exp(raw) / np.exp(raw).sum(axis=1, keepdims=True)
    for name in ("model.json", "model.ubj"):
        extreme.save_model(tmp_path / name)
        model = as_estimator(tmp_path / name, classes=["low", "mid", "top"])
        report = check(
            model, np.array(["low", "mid", "top"])[GRADE], auc(GRADE, chances), raw, "tree"
        )
        assert report.meta["engine"]["path"] == "tree engine"

    cat = CatBoostClassifier(**CAT).fit(X[A], LABEL[A])
    cat.save_model(str(tmp_path / "model.cbm"))
    raw = cat.predict(X[B], prediction_type="RawFormulaVal")
    check(as_estimator(tmp_path / "model.cbm", task="binary"), LABEL, auc(LABEL, raw), raw, "tree")


def test_files_that_are_no_models(tmp_path):
    text = train_lightgbm(LABEL).model_to_string().encode()
    for content, message in [
        (pickle.dumps(Ridge()), "is a pickle"),
        (b"a,b\n1,2", "not a model"),
        (b'{"tree_learner_options": {}}', "not a model"),  # as in CatBoost's JSON
        (text[: len(text) // 3], "cut short"),
        (b'{"learner": 3', "XGBoost cannot read"),
    ]:
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(ValueError, match=message):
            as_estimator(tmp_path / "model")


def test_auc_drop_and_the_scorers_take_the_same_models():
    results = sm.Logit(LABEL[A], sm.add_constant(X[A])).fit(disp=0)
    booster = train_xgboost(LABEL, objective="binary:logistic")
    for model, scores in [
        (results, results.predict(sm.add_constant(X[B]))),
        (booster, booster.inplace_predict(X[B])),
        (as_estimator(lambda X: expit(X.a + X.c), task="binary"), (X.a + X.c)[B]),
    ]:
        table = cs.auc_drop(GRAPH, model, X[B], LABEL[B], n_repeats=2)
        assert table.baseline_score["M/A"] == pytest.approx(auc(LABEL, scores))
        left = cs.AblatedScore("Noise", graph=GRAPH)(model, X[B], LABEL[B])
        assert left == pytest.approx(auc(LABEL, scores), abs=0.02)
        assert cs.ImportanceShare("A", graph=GRAPH)(model, X[B][:40]) < -0.3


def logistic_loss(y, margin):
    chance = expit(margin)
    return chance - y, chance * (1 - chance)


@pytest.mark.filterwarnings("ignore:Cannot compute class probabilities")
def test_custom_objectives():
    model = lgb.LGBMClassifier(objective=logistic_loss, **FAST).fit(X[A], LABEL[A])
    raw = model.predict(X[B], raw_score=True)
    check(FrozenEstimator(model), LABEL, auc(LABEL, raw), raw, "tree")

    def for_a_booster(margin, rows):
        return logistic_loss(rows.get_label(), margin)

    booster = train_lightgbm(LABEL, objective=for_a_booster)
    with pytest.raises(ValueError, match="task="):
        cs.ConceptExplainer(booster, GRAPH).fit(X, LABEL)
    raw = booster.predict(X[B])
    check(as_estimator(booster, task="binary"), LABEL, auc(LABEL, raw), raw, "tree")
    booster = xgb.train({"max_depth": 3}, xgb.DMatrix(X[A], LABEL[A]), 10, obj=for_a_booster)
    raw = booster.inplace_predict(X[B])
    check(as_estimator(booster, task="binary"), LABEL, auc(LABEL, raw), raw, "tree")


def test_statsmodels():
    frame = X.assign(y=LABEL, amount=AMOUNT, grade=GRADE)
    results = smf.logit("y ~ a + I(a**2) + b + C(c > 0) + d", frame[A]).fit(disp=0)
    chances = results.predict(X[B]).to_numpy()
    report = check(results, LABEL, auc(LABEL, chances), logit(chances), "linear")
    assert report.meta["engine"]["path"] == "linear"
    assert report.importance_sum.importance_sum["M/Noise/e"] == 0

    results = sm.Probit(LABEL[A], sm.add_constant(X[A].to_numpy())).fit(disp=0)
    chances = results.predict(sm.add_constant(X[B].to_numpy()))
    check(results, LABEL, auc(LABEL, chances), stats.norm.ppf(chances), "linear")

    results = smf.ols("amount ~ a * c + b", frame[A]).fit()
    predicted = results.predict(X[B]).to_numpy()
    check(results, AMOUNT, metrics.r2_score(AMOUNT[B], predicted), predicted, "linear")

    results = smf.mnlogit("grade ~ a + b + c", frame[A]).fit(disp=0)
    chances = results.predict(X[B]).to_numpy()
    check(results, GRADE, auc(GRADE, chances), np.log(chances / chances[:, :1]), "linear")

    results = smf.quantreg("amount ~ a + b + c", frame[A]).fit(q=0.2)
    predicted = results.predict(X[B]).to_numpy()
    loss = metrics.mean_pinball_loss(AMOUNT[B], predicted, alpha=0.2)
    check(results, AMOUNT, -loss, predicted, "linear")

    results = sm.PHReg(TIME[A], X[A], status=IS_EVENT[A]).fit()
    raw = (X[B] @ results.params).to_numpy()
    check(results, np.where(IS_EVENT, TIME, -TIME), concordance(raw), raw, "linear")


def test_a_statsmodels_exposure_is_known():
    exposure = RNG.uniform(1, 3, 800)
    count = RNG.poisson(exposure * np.exp(X.a / 2 + 1))
    results = sm.Poisson(count[A], sm.add_constant(X[A]), exposure=exposure[A]).fit(disp=0)
    predicted = results.predict(sm.add_constant(X[B]), exposure=exposure[B]).to_numpy()
    options = {"offset": np.log(exposure[B])}
    raw = np.log(predicted / exposure[B])
    years = exposure[B]
    d2 = metrics.d2_tweedie_score(count[B] / years, np.exp(raw), sample_weight=years, power=1)
    check(results, count, d2, raw, "linear", fit_options=options)
    with pytest.warns(UserWarning, match="fitted with an offset"):
        cs.auc_drop(GRAPH, results, X[B], count[B], metric="r2")


@pytest.mark.parametrize(
    "model",
    [
        lgb.LGBMRegressor(objective="quantile", alpha=0.8, **FAST),
        xgb.XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.8, **XGB),
        CatBoostRegressor(loss_function="Quantile:alpha=0.8", **CAT),
        GradientBoostingRegressor(loss="quantile", alpha=0.8, n_estimators=15),
        HistGradientBoostingRegressor(loss="quantile", quantile=0.8, max_iter=15),
        QuantileRegressor(quantile=0.8, alpha=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_quantile_models(model):
    predicted = model.fit(X[A], AMOUNT[A]).predict(X[B])
    loss = metrics.mean_pinball_loss(AMOUNT[B], predicted, alpha=0.8)
    method = "linear" if isinstance(model, QuantileRegressor) else "tree"
    assert check(FrozenEstimator(model), AMOUNT, -loss, predicted, method).meta["quantile"] == (
        pytest.approx(0.8)
    )


def test_one_of_several_outputs():
    targets = np.c_[X.d, AMOUNT]
    for model, method in [
        (Ridge(), "linear"),
        (RandomForestRegressor(5, max_depth=5, random_state=0), "tree"),
        (MultiOutputRegressor(lgb.LGBMRegressor(**FAST)), "tree"),
        (xgb.XGBRegressor(**XGB), "tree"),
    ]:
        predicted = model.fit(X[A], targets[A]).predict(X[B])[:, 1]
        score = metrics.r2_score(AMOUNT[B], predicted)
        check(FrozenEstimator(model), targets, score, predicted, method, output=1)

    model = xgb.XGBRegressor(objective="reg:quantileerror", quantile_alpha=[0.1, 0.7], **XGB)
    predicted = model.fit(X[A], AMOUNT[A]).predict(X[B])[:, 1]
    loss = metrics.mean_pinball_loss(AMOUNT[B], predicted, alpha=0.7)
    check(FrozenEstimator(model), AMOUNT, -loss, predicted, "tree", output=1)
    with pytest.warns(UserWarning, match="output="):
        cs.ConceptExplainer(FrozenEstimator(model), GRAPH).fit(X, AMOUNT).report()
    with pytest.raises(ValueError, match="last output is number 1"):
        cs.ConceptExplainer(model, GRAPH, output=2).fit(X, AMOUNT)

    labels = pd.DataFrame({"other": (X.d > 0).astype(int), "own": LABEL})
    forest = RandomForestClassifier(5, max_depth=4, random_state=0)
    explainer = cs.ConceptExplainer(forest, GRAPH, output=1, cv=2).fit(X[A], labels[A])
    chances = explainer.predict_proba(X[B])[1][:, 1]
    table = explainer.outage("A", X[B], labels[B], ablation=SHUFFLE)
    assert table.baseline_score.item() == pytest.approx(auc(LABEL, chances))
    assert explainer.outage("A", ablation="retrain").drop_mean.item() > 0.1


@pytest.mark.parametrize(
    ("model", "params"),
    [
        (lgb.LGBMRanker(**FAST), {"group": [10] * 40}),
        (xgb.XGBRanker(**XGB), {"qid": QUERY[A]}),
        (CatBoostRanker(**CAT), {"group_id": QUERY[A]}),
    ],
    ids=["lightgbm", "xgboost", "catboost"],
)
def test_rankers(model, params):
    explainer = cs.ConceptExplainer(model, GRAPH, cv=2).fit(X[A], GRADE[A], **params)
    report = explainer.report(include=["ablation"])
    assert report.meta["n_groups"] == 40
    assert report.ablation.p_value["M/A"] < 0.001
    scores = explainer.predict(X[B])
    ndcg = metrics.ndcg_score(GRADE[B].reshape(-1, 10), scores.reshape(-1, 10))
    frozen = FrozenEstimator(explainer.estimator_)
    check(frozen, GRADE, ndcg, scores, "tree", fit_options={"groups": QUERY[B]})


def test_cox_and_aft():
    signed = np.where(IS_EVENT, TIME, -TIME)
    cox = xgb.XGBRegressor(objective="survival:cox", **XGB).fit(X[A], signed[A])
    raw = cox.predict(X[B], output_margin=True)
    check(FrozenEstimator(cox), signed, concordance(raw), raw, "tree")

    bounds = np.c_[TIME, np.where(IS_EVENT, TIME, np.inf)]
    rows = xgb.DMatrix(X[A], label_lower_bound=bounds[A, 0], label_upper_bound=bounds[A, 1])
    aft = xgb.train({"objective": "survival:aft", "max_depth": 3}, rows, 20)
    raw = aft.inplace_predict(X[B], predict_type="margin")
    check(aft, bounds, concordance(-raw), raw, "tree")


def test_scikit_survival():
    pytest.importorskip("sksurv", reason="scikit-survival is not installed")
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    y = Surv.from_arrays(IS_EVENT, TIME)
    model = CoxPHSurvivalAnalysis().fit(X[A], y[A])
    check(FrozenEstimator(model), y, model.score(X[B], y[B]), model.predict(X[B]), "linear")
    report = cs.ConceptExplainer(model, GRAPH, cv=2).fit(X[A], y[A]).report()
    assert report.ablation.p_value["M/A"] < 0.001


def test_concordance_has_the_jackknifes_variance():
    rows, weights = slice(0, 150), RNG.uniform(1, 3, 150)
    risk, signed = AMOUNT[rows].round(), np.where(IS_EVENT, TIME, -TIME)[rows]
    targets = Targets(Task("survival"), signed, weights)
    score, influence = SCORERS["concordance"].score(
        targets, Predictions(lambda method: risk, ["predict"])
    )
    assert score == pytest.approx(concordance(risk, rows, weights))
    left_out = [concordance(risk, rows, weights * (np.arange(150) != i)) for i in range(150)]
    assert (influence**2).sum() == pytest.approx(149 * np.var(left_out), rel=0.1)


def test_an_anomaly_detector():
    is_odd = np.arange(800) % 20 == 0
    rows = X.assign(a=X.a + 4 * is_odd, b=X.b + 4 * is_odd)
    explainer = cs.ConceptExplainer(EllipticEnvelope(random_state=0), GRAPH, cv=2).fit(rows[A])
    strangeness = -explainer.decision_function(rows[B])
    np.testing.assert_allclose(totals(explainer, rows[B][:20]).squeeze(), strangeness[:20])
    for y in (is_odd, np.where(is_odd, -1, 1)):
        table = explainer.report(rows[B], y[B], include=["ablation"]).ablation
        assert table.baseline_score["M/A"] == pytest.approx(auc(is_odd, strangeness))
        assert table.p_value["M/A"] < 0.001 < table.p_value["M/Noise"]
    table = explainer.outage("A", rows[B], ablation=cs.MissingAblation(0))
    filled = -explainer.decision_function(rows[B].assign(a=0.0, b=0.0))
    assert table.drop_mean.item() == pytest.approx(np.abs(filled - strangeness).mean())
    assert explainer.report(include=["ablation"]).ablation.drop_mean.idxmax() == "M/A"
    with pytest.raises(ValueError, match="pos_label"):
        explainer.report(rows, np.where(is_odd, "fraud", "fine"))


def test_a_scorecard():
    optbinning = pytest.importorskip("optbinning", reason="optbinning is not installed")
    binning = optbinning.BinningProcess(list(X), max_n_prebins=6)
    card = optbinning.Scorecard(binning, LogisticRegression()).fit(X[A], LABEL[A])
    raw = card.decision_function(X[B])
    check(FrozenEstimator(card), LABEL, auc(LABEL, raw), raw, "agnostic")


def test_gini_and_ks():
    model = lgb.LGBMClassifier(**FAST).fit(X[A], LABEL[A])
    chances = model.predict_proba(X[B])[:, 1]
    explainer = cs.ConceptExplainer(
        FrozenEstimator(model), GRAPH, scoring=["roc_auc", "gini", "ks"]
    )
    table = explainer.fit(X[B], LABEL[B]).outage("A", ablation=SHUFFLE).set_index("scoring")
    assert table.baseline_score["gini"] == pytest.approx(2 * auc(LABEL, chances) - 1)
    assert table.drop_ci_low["gini"] == pytest.approx(2 * table.drop_ci_low["roc_auc"])
    ks = stats.ks_2samp(chances[LABEL[B] == 1], chances[LABEL[B] == 0]).statistic
    assert table.baseline_score["ks"] == pytest.approx(ks)


class Untagged(BaseEstimator):
    def __init__(self, rule):
        self.rule = rule

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.rule(X)


class NeedsExposure(Ridge):
    def predict(self, X, exposure):
        return super().predict(X) * exposure


def test_labels_settle_the_task_of_a_model_without_tags():
    def kind_of(rule, y):
        explainer = cs.ConceptExplainer(Untagged(rule), GRAPH).fit(X, y)
        return explainer.report(include=["feature_counts"]).meta["task"]

    assert kind_of(lambda X: X.a, AMOUNT) == "regression"
    assert kind_of(lambda X: (X.a > 0).astype(int), LABEL) == "binary"
    with pytest.raises(ValueError, match="Cannot tell"):
        kind_of(lambda X: expit(X.a), LABEL)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (KMeans(2, n_init=1), "Cannot tell"),
        (DummyClassifier(strategy="uniform"), "random"),
        (NeedsExposure(), "needs exposure"),
        (lambda X: X.a, "as_estimator"),
        (as_estimator(lambda X: X.a, task="binary"), "must give probabilities"),
        (as_estimator(lambda X: X.a - X.a.mean() + X.a.iloc[0], task="regression"), "other rows"),
    ],
)
def test_models_that_are_refused_at_fit(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cs.ConceptExplainer(model, GRAPH).fit(X, LABEL)
