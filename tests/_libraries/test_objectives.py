"""Every reader against its library's own prediction, live and through a file."""

import io
import json
import pickle

import catboost
import lightgbm as lgb
import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost as xgb
from helpers import GRAPH, totals, toy
from scipy.special import expit
from sklearn import ensemble, linear_model, metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import concept_sklearn as cs
from concept_sklearn import as_estimator
from concept_sklearn._model import as_model
from concept_sklearn._task import predictions_of, task_of

X, _ = toy("regression", n=200)
DESIGN = sm.add_constant(X)
RNG = np.random.default_rng(0)
COST = np.exp(1 + 0.3 * X.a + 0.2 * RNG.normal(size=200)).to_numpy()
COUNT = RNG.poisson(COST * RNG.gamma(4, 0.25, 200))
LABEL = (X.a + RNG.logistic(size=200) > 0).to_numpy(int)
GRADE = np.digitize(COST, [2.3, 3.2])
QUERY = np.arange(200) // 10
TARGETS = {"binary": LABEL, "multiclass": GRADE, "ranking": GRADE}
LGB = {"n_estimators": 3, "verbose": -1, "n_jobs": 1}
XGB = {"n_estimators": 3, "max_depth": 2, "n_jobs": 1}
CAT = {"iterations": 3, "depth": 2, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
LINKS, FAMILIES = sm.families.links, sm.families


def check(model, own, kind, power=None):
    """Hold the task, and the output that scores read, to what the library says."""
    model = as_model(model)
    task = task_of(model, X)
    assert (task.kind, task.tweedie_power) == (kind, power)
    assert task.quantile == (pytest.approx(0.8) if kind == "quantile" else None)
    ours = predictions_of(model, task, X)[task.response]
    if kind == "binary" and ours.ndim > np.ndim(own):
        ours = ours[:, 1]
    np.testing.assert_allclose(ours, own, rtol=1e-5, atol=1e-6)


def saved(model, path):
    model.save_model(str(path))
    return path


def baseline(model, y, scoring, rows=X, **per_row):
    explainer = cs.ConceptExplainer(model, GRAPH, scoring=scoring).fit(rows, y, **per_row)
    return explainer.outage("A", ablation=cs.PermutationAblation(1)).baseline_score.item()


@pytest.mark.parametrize(
    ("objective", "kind", "power"),
    [
        *[(name, "regression", None) for name in ("l2", "l1", "huber", "fair", "mape")],
        ("poisson", "regression", 1),
        ("gamma", "regression", 2),
        ("tweedie", "regression", 1.3),
        ("quantile", "quantile", None),
        ("binary", "binary", None),
        ("multiclass", "multiclass", None),
        ("multiclassova", "multiclass", None),
        ("lambdarank", "ranking", None),
        ("rank_xendcg", "ranking", None),
    ],
)
def test_lightgbm(objective, kind, power, tmp_path):
    options = LGB | {"objective": objective, "alpha": 0.8, "tweedie_variance_power": 1.3}
    if kind == "ranking":
        model = lgb.LGBMRanker(**options).fit(X, GRADE, group=[10] * 20)
    elif kind in TARGETS:
        model = lgb.LGBMClassifier(**options).fit(X, TARGETS[kind])
    else:
        model = lgb.LGBMRegressor(**options).fit(X, COST)
    own = getattr(model, "predict_proba", model.predict)(X)
    for form in (model, model.booster_, as_estimator(saved(model.booster_, tmp_path / "m.txt"))):
        check(form, own, kind, power)


@pytest.mark.parametrize(
    ("objective", "kind", "power"),
    [
        ("reg:squarederror", "regression", None),
        ("reg:squaredlogerror", "regression", None),
        ("reg:pseudohubererror", "regression", None),
        ("reg:absoluteerror", "regression", None),
        ("count:poisson", "regression", 1),
        ("reg:gamma", "regression", 2),
        ("reg:tweedie", "regression", 1.3),
        ("reg:quantileerror", "quantile", None),
        ("binary:logistic", "binary", None),
        ("multi:softprob", "multiclass", None),
        ("multi:softmax", "multiclass", None),
        ("rank:ndcg", "ranking", None),
        ("rank:pairwise", "ranking", None),
        ("survival:cox", "survival", None),
    ],
)
def test_xgboost(objective, kind, power, tmp_path):
    own_options = {
        "reg:tweedie": {"tweedie_variance_power": 1.3},
        "reg:quantileerror": {"quantile_alpha": 0.8},
    }
    options = XGB | {"objective": objective} | own_options.get(objective, {})
    if kind == "ranking":
        model = xgb.XGBRanker(**options).fit(X, GRADE, qid=QUERY)
    elif kind in TARGETS:
        model = xgb.XGBClassifier(**options).fit(X, TARGETS[kind])
    else:
        model = xgb.XGBRegressor(**options).fit(X, COST)
    own = getattr(model, "predict_proba", model.predict)(X)
    files = [as_estimator(saved(model, tmp_path / name)) for name in ("m.json", "m.ubj")]
    for form in (model, model.get_booster(), *files):
        check(form, own, kind, power)


@pytest.mark.parametrize(
    ("loss", "kind", "power"),
    [
        *[
            (name, "regression", None)
            for name in ("RMSE", "MAE", "MAPE", "LogCosh", "Huber:delta=1", "Lq:q=3")
        ],
        ("Expectile:alpha=0.8", "regression", None),
        ("Poisson", "regression", 1),
        ("Tweedie:variance_power=1.3", "regression", 1.3),
        ("Quantile:alpha=0.8", "quantile", None),
        ("LogLinQuantile:alpha=0.8", "quantile", None),
        ("Logloss", "binary", None),
        ("CrossEntropy", "binary", None),
        ("Focal:focal_alpha=0.5;focal_gamma=1", "binary", None),
        ("MultiClass", "multiclass", None),
        ("MultiClassOneVsAll", "multiclass", None),
        ("YetiRank", "ranking", None),
        ("QueryRMSE", "ranking", None),
        ("Cox", "survival", None),
    ],
)
def test_catboost(loss, kind, power, tmp_path):
    options = CAT | {"loss_function": loss}
    if kind == "ranking":
        model = catboost.CatBoostRanker(**options).fit(X, GRADE, group_id=QUERY)
    elif kind in TARGETS:
        model = catboost.CatBoostClassifier(**options).fit(X, TARGETS[kind])
    else:
        model = catboost.CatBoostRegressor(**options).fit(X, COST)
    own = getattr(model, "predict_proba", model.predict)(X)
    if loss.startswith("LogLin"):
        own = model.predict(X, prediction_type="Exponent")
    path = saved(model, tmp_path / "m.cbm")
    blend = saved(catboost.sum_models([model, model], [0.5, 0.5]), tmp_path / "sum.cbm")
    for form in (model, as_estimator(path), as_estimator(blend)):
        check(form, own, kind, power)
    if kind in ("binary", "multiclass"):  # the general class has only margins
        own = model.predict(X, prediction_type="RawFormulaVal")
    check(catboost.CatBoost().load_model(str(path)), own, kind, power)


@pytest.mark.parametrize(
    ("make", "kind", "power"),
    [
        (lambda: sm.OLS(COST, DESIGN).fit(), "regression", None),
        (lambda: sm.RLM(COST, DESIGN).fit(), "regression", None),
        (lambda: sm.QuantReg(COST, DESIGN).fit(0.8), "quantile", None),
        (lambda: sm.Logit(LABEL, DESIGN).fit(disp=0), "binary", None),
        (lambda: sm.Probit(LABEL, DESIGN).fit(disp=0), "binary", None),
        (lambda: sm.MNLogit(GRADE, DESIGN).fit(disp=0), "multiclass", None),
        (lambda: sm.Poisson(COUNT, DESIGN).fit(disp=0), "regression", 1),
        (lambda: sm.NegativeBinomial(COUNT, DESIGN).fit(disp=0), "regression", 1),
        (lambda: sm.GLM(COST, DESIGN).fit(), "regression", None),
        (lambda: sm.GLM(COUNT, DESIGN, FAMILIES.Poisson()).fit(), "regression", 1),
        (lambda: sm.GLM(COST, DESIGN, FAMILIES.Gamma(LINKS.Log())).fit(), "regression", 2),
        (lambda: sm.GLM(COST, DESIGN, FAMILIES.Tweedie(var_power=1.3)).fit(), "regression", 1.3),
    ],
)
def test_statsmodels(make, kind, power):
    file = io.BytesIO()
    make().save(file, remove_data=True)
    results = make()
    for form in (results, pickle.loads(file.getvalue())):
        check(form, results.predict(DESIGN), kind, power)


@pytest.mark.parametrize(
    ("model", "power"),
    [
        (linear_model.Ridge(), None),
        (linear_model.PoissonRegressor(), 1),
        (linear_model.GammaRegressor(), 2),
        (linear_model.TweedieRegressor(), None),
        (make_pipeline(StandardScaler(), linear_model.TweedieRegressor(power=1.3)), 1.3),
        (GridSearchCV(linear_model.TweedieRegressor(), {"power": [1.3]}, cv=2), 1.3),
        (ensemble.HistGradientBoostingRegressor(loss="gamma", max_iter=2), 2),
        (ensemble.RandomForestRegressor(2, criterion="poisson"), 1),
        (DecisionTreeRegressor(criterion="poisson"), 1),
        (TransformedTargetRegressor(linear_model.GammaRegressor()), None),
    ],
)
def test_scikit_learn(model, power):
    check(model.fit(X, COST), model.predict(X), "regression", power)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("module", "name", "options", "power"),
    [
        ("glum", "GeneralizedLinearRegressor", {}, None),
        ("glum", "GeneralizedLinearRegressor", {"family": "gamma"}, 2),
        ("glum", "GeneralizedLinearRegressor", {"family": "tweedie (1.3)"}, 1.3),
        ("pygam", "PoissonGAM", {"n_splines": 4}, 1),
        ("pygam", "GAM", {"distribution": "gamma", "link": "log", "n_splines": 4}, 2),
        *[
            (
                "interpret.glassbox",
                "ExplainableBoostingRegressor",
                {
                    "objective": name,
                    "max_rounds": 2,
                    "outer_bags": 1,
                    "interactions": 0,
                    "n_jobs": 1,
                },
                power,
            )
            for name, power in [
                ("poisson_deviance", 1),
                ("tweedie_deviance:variance_power=1.3", 1.3),
            ]
        ],
    ],
)
def test_the_power_of_other_libraries(module, name, options, power):
    library = pytest.importorskip(module, reason=f"{module} is not installed")
    model = getattr(library, name)(**options).fit(X, COUNT + 1)
    check(model, model.predict(X), "regression", power)


def test_an_intensity_is_not_taken_for_a_mean_or_a_chance():
    model = lgb.LGBMRegressor(objective="cross_entropy_lambda", **LGB).fit(X, LABEL)
    for form in (FrozenEstimator(model), model.booster_):
        with pytest.raises(ValueError, match=r"cross_entropy_lambda.*task="):
            cs.ConceptExplainer(form, GRAPH).fit(X, LABEL)
    check(as_estimator(model.booster_, task="binary"), 1 - np.exp(-model.predict(X)), "binary")


def test_xgboosts_raw_logits_are_no_probabilities():
    model = xgb.XGBClassifier(objective="binary:logitraw", **XGB).fit(X, LABEL)
    margins = model.predict(X, output_margin=True)
    if model.predict_proba(X).min() >= 0:
        pytest.skip("this XGBoost gives real probabilities")
    check(model, margins, "binary")
    explainer = cs.ConceptExplainer(FrozenEstimator(model), GRAPH).fit(X, LABEL)
    scores = explainer.report(include=["performance"]).performance.set_index("metric").value
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(LABEL, margins))
    assert "brier" not in scores
    np.testing.assert_allclose(totals(explainer, X).squeeze(), margins, atol=1e-5)
    assert baseline(FrozenEstimator(model), LABEL, "accuracy") == model.score(X, LABEL)


def test_a_catboost_file_of_unknown_scale_needs_its_task(tmp_path):
    parts = [
        catboost.CatBoostRegressor(loss_function=loss, **CAT).fit(X, COST)
        for loss in ("RMSE", "MAE", "Poisson")
    ]
    blend = catboost.sum_models(parts[:2])
    check(as_estimator(saved(blend, tmp_path / "m.cbm")), blend.predict(X), "regression")
    mixed = catboost.sum_models(parts)
    path = saved(mixed, tmp_path / "m.cbm")
    for form in (mixed, as_estimator(path)):
        with pytest.raises(ValueError, match="task="):
            cs.ConceptExplainer(form, GRAPH).fit(X, COST)
    for task in ("regression", "binary"):
        explainer = cs.ConceptExplainer(as_estimator(path, task=task), GRAPH).fit(X)
        explainer = pickle.loads(pickle.dumps(explainer))
        np.testing.assert_allclose(totals(explainer, X).squeeze(), mixed.predict(X), atol=1e-6)


def test_a_missing_log_link_is_applied_in_every_fold():
    model = catboost.CatBoostRegressor(loss_function="LogLinQuantile:alpha=0.8", **CAT)
    folds = [(np.arange(100), np.arange(100, 200))]
    explainer = cs.ConceptExplainer(model, GRAPH, cv=folds).fit(X, COST)
    predicted = model.fit(X[:100], COST[:100]).predict(X[100:], prediction_type="Exponent")
    loss = metrics.mean_pinball_loss(COST[100:], predicted, alpha=0.8)
    table = explainer.outage("A", ablation=cs.PermutationAblation(1))
    assert table.baseline_score.item() == pytest.approx(-loss)


@pytest.mark.parametrize(
    ("options", "positive"),
    [
        ({"class_weights": {"yes": 3, "no": 1}}, "yes"),
        ({"class_weights": {"no": 1, "yes": 3}}, "yes"),
        ({"class_names": ["yes", "no"]}, "no"),
    ],
)
def test_catboosts_positive_class(options, positive, tmp_path):
    y = np.array(["no", "yes"])[LABEL]
    model = catboost.CatBoostClassifier(**options, **CAT).fit(X, y)
    recall = metrics.recall_score(y, model.predict(X), pos_label=positive)
    for form in (FrozenEstimator(model), as_estimator(saved(model, tmp_path / "m.cbm"))):
        assert baseline(form, y, "recall") == pytest.approx(recall)


def test_xgboost_files_stop_at_the_best_round(tmp_path):
    model = xgb.XGBClassifier(n_estimators=50, learning_rate=1, early_stopping_rounds=5, n_jobs=1)
    model.fit(X[:100], LABEL[:100], eval_set=[(X[100:], LABEL[100:])], verbose=False)
    booster = model.get_booster()
    assert model.best_iteration + 1 < booster.num_boosted_rounds()
    check(as_estimator(saved(model, tmp_path / "m.json")), model.predict_proba(X), "binary")
    check(booster, booster.inplace_predict(X), "binary")
    with pytest.raises(ValueError, match="best_iteration"):
        as_estimator(saved(booster, tmp_path / "m.json"))


@pytest.mark.parametrize("options", [{"base_score": 0.5}, {"objective": "reg:logistic"}])
def test_an_xgboost_file_remembers_that_a_regressor_saved_it(options, tmp_path):
    model = xgb.XGBRegressor(**options, **XGB).fit(X, expit(X.a))
    path = saved(model, tmp_path / "m.json")
    text = json.dumps(json.loads(path.read_text()), indent=2)
    path.write_text(text, encoding="utf-8-sig")  # as an editor leaves it
    check(as_estimator(path), model.predict(X), "regression")
    path.write_text(text[: len(text) // 2])
    with pytest.raises(ValueError, match="XGBoost cannot read"):
        as_estimator(path)


@pytest.mark.parametrize(
    ("forward", "back", "level"),
    [(np.log, np.exp, 0.8), (np.negative, np.negative, 0.2), (np.reciprocal, np.reciprocal, 0.2)],
)
def test_a_falling_transform_mirrors_the_quantile(forward, back, level):
    inner = linear_model.QuantileRegressor(quantile=0.8, alpha=0)
    model = TransformedTargetRegressor(inner, func=forward, inverse_func=back).fit(X, COST)
    assert np.mean(model.predict(X) >= COST) == pytest.approx(level, abs=0.03)
    assert task_of(model, X).quantile == level


@pytest.mark.parametrize(
    "fit",
    [
        lambda X: sm.OLS(COST, X).fit(),
        lambda X: sm.OLS(COST, X.to_numpy()).fit(),
        lambda X: smf.ols("y ~ 0 + a + b + e", X.assign(y=COST)).fit(),
    ],
)
def test_a_column_that_was_constant_in_training_is_read(fit):
    results = fit(X.assign(e=2.0))
    explainer = cs.ConceptExplainer(results, GRAPH).fit(X.assign(e=2.0))
    for fitted in (explainer, cs.ConceptExplainer(results, GRAPH).fit(X)):
        np.testing.assert_allclose(fitted.predict(X), results.predict(X))
    np.testing.assert_allclose(totals(fitted, X).squeeze(), results.predict(X), atol=1e-8)


@pytest.mark.filterwarnings("ignore:The .* link function does not respect")
@pytest.mark.parametrize(
    ("family", "y"),
    [
        (FAMILIES.Binomial(LINKS.LogLog()), LABEL),
        (FAMILIES.Binomial(LINKS.Cauchy()), LABEL),
        (FAMILIES.Gamma(), COST),
        (FAMILIES.Gamma(LINKS.Power(0.3), check_link=False), COST),
        (FAMILIES.Poisson(LINKS.Sqrt(), check_link=False), COUNT),
        (FAMILIES.NegativeBinomial(LINKS.NegativeBinomial(0.5), alpha=0.5), COST),
    ],
)
def test_every_link_takes_an_offset(family, y):
    offset = np.linspace(-0.02, 0.02, 200)
    results = sm.GLM(y, DESIGN, family, offset=offset).fit()
    scoring = "neg_brier_score" if y is LABEL else "neg_mean_squared_error"
    error = np.mean((y - results.fittedvalues) ** 2)
    assert baseline(results, y, scoring, offset=offset) == pytest.approx(-error)


@pytest.mark.filterwarnings("ignore:Maximum Likelihood")
@pytest.mark.parametrize("kind", [sm.NegativeBinomialP, sm.GeneralizedPoisson, sm.NegativeBinomial])
def test_count_models_forget_their_training_exposure(kind):
    exposure = np.linspace(0.5, 2, 200)
    results = kind(COUNT, DESIGN, exposure=exposure).fit(disp=0)
    score = metrics.r2_score(COUNT[:50], results.predict()[:50])
    ours = baseline(results, COUNT[:50], "r2", X[:50], offset=np.log(exposure[:50]))
    assert ours == pytest.approx(score)


@pytest.mark.parametrize("term", ["I(a - a.mean())", "I(a / a.max())"])
def test_a_formula_that_reads_its_batch_is_refused(term):
    results = smf.ols(f"y ~ {term}", X.assign(y=COST)).fit()
    with pytest.raises(ValueError, match="batch"):
        cs.ConceptExplainer(results, GRAPH).fit(X, COST)


@pytest.mark.parametrize(
    ("target", "raw", "transformed"),
    [
        ("np.log(y)", COST, np.log(COST)),
        ("np.log1p(y)", COUNT, np.log1p(COUNT)),
        ("I(y / 1000)", COST, COST / 1000),
    ],
)
def test_a_formula_of_a_transformed_target_needs_that_target(target, raw, transformed):
    results = smf.ols(f"{target} ~ center(a) + b", X.assign(y=raw)[:100]).fit()
    score = metrics.r2_score(transformed[100:], results.predict(X[100:]))
    assert baseline(results, transformed[100:], "r2", X[100:]) == pytest.approx(score)
    with pytest.raises(ValueError, match="looks like y itself"):
        cs.ConceptExplainer(results, GRAPH).fit(X[100:], raw[100:])
    explainer = cs.ConceptExplainer(results, GRAPH).fit(X)
    for include in (None, ["performance"]):
        with pytest.raises(ValueError, match="looks like y itself"):
            explainer.report(X[100:], raw[100:], include=include)
