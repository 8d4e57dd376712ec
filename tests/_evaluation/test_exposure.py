"""Offsets and exposures reach each model in its own form. Its own answer is the oracle."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from catboost import CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from concept_sklearn import ConceptExplainer, ConceptSelector, auc_drop

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
YEARS = rng.uniform(1, 20, 300)
OFFSET = np.log(YEARS)
Y = rng.poisson(YEARS * np.exp(0.4 * X.a))
GRAPH = {"M": {"A": ["a"], "B": ["b"]}}
FOLDS = KFold(2)


class Rates(RegressorMixin, BaseEstimator):
    def _fit(self, X, y, years):
        self.inner_ = PoissonRegressor(alpha=1e-3).fit(X, y / years, sample_weight=years)
        self.coef_, self.intercept_ = self.inner_.coef_, self.inner_.intercept_
        return self


class TakesOffset(Rates):
    def fit(self, X, y, offset=0):
        return self._fit(X, y, np.exp(offset) * np.ones(len(y)))

    def predict(self, X, offset=0):
        return self.inner_.predict(X) * np.exp(offset)


class TakesExposure(Rates):
    def fit(self, X, y, exposure):
        return self._fit(X, y, exposure)

    def predict(self, X, exposure=1):
        return self.inner_.predict(X) * exposure


class TakesMonths(Rates):
    def fit(self, X, y, months):
        return self._fit(X, y, months / 12)

    def predict(self, X, months=12):
        return self.inner_.predict(X) * months / 12


class RootLink(TakesOffset):
    def predict(self, X, offset=0):
        return (np.sqrt(self.inner_.predict(X)) + offset) ** 2


class HidesItsLink(TakesOffset):
    def predict(self, X):
        return self.inner_.predict(X)


def poisson_booster():
    return LGBMRegressor(objective="poisson", n_estimators=5, n_jobs=1, verbose=-1)


def ablation(explainer, *rows, **options):
    return explainer.report(*rows, include=["ablation"], **options).ablation


def score(explainer, *rows, **options):
    return ablation(explainer, *rows, concepts="a", **options).baseline_score.max()


@pytest.mark.parametrize("engine", ["auto", "native"])
@pytest.mark.parametrize(
    ("model", "name", "values", "given"),
    [
        (TakesOffset(), "offset", OFFSET, {"exposure": YEARS}),
        (TakesExposure(), "exposure", YEARS, {"offset": OFFSET}),
        (TakesMonths(), "months", 12 * YEARS, {"months": 12 * YEARS}),
        (RootLink(), "offset", OFFSET, {"offset": OFFSET}),
    ],
)
def test_each_fold_is_scored_by_its_own_answer(model, name, values, given, engine):
    scores = []
    for train, test in FOLDS.split(X):
        fitted = clone(model).fit(X.iloc[train], Y[train], **{name: values[train]})
        scores.append(r2_score(Y[test], fitted.predict(X.iloc[test], **{name: values[test]})))
    explainer = ConceptExplainer(model, GRAPH, cv=FOLDS, scoring="r2", engine=engine)
    assert score(explainer.fit(X, Y, **given)) == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("strategy", ["permutation", "retrain", "shap_marginal"])
def test_changed_rows_keep_their_exposure(strategy):
    """Column b is noise, so its loss costs nothing unless the exposure is lost with it."""
    model = make_pipeline(StandardScaler(), TakesExposure())
    drops = []
    for engine in ("auto", "native"):
        explainer = ConceptExplainer(
            model, GRAPH, cv=FOLDS, scoring="r2", ablation=strategy, engine=engine
        )
        table = ablation(explainer.fit(X, Y, exposure=YEARS), max_depth=1)
        drops.append(table.drop_mean[["M/A", "M/B"]])
    assert explainer.attribution_scale_ == "log"
    assert drops[0]["M/A"] > 0.2 and abs(drops[0]["M/B"]) < 0.01
    np.testing.assert_allclose(*drops, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (poisson_booster(), "init_score"),
        (XGBRegressor(objective="count:poisson", n_estimators=5, n_jobs=1), "base_margin"),
        (
            CatBoostRegressor(
                5, loss_function="Poisson", verbose=0, thread_count=1, allow_writing_files=False
            ),
            "baseline",
        ),
        (make_pipeline(StandardScaler(), poisson_booster()), "lgbmregressor__init_score"),
        (GridSearchCV(poisson_booster(), {"max_depth": [2]}, cv=2), "init_score"),
    ],
)
def test_an_exposure_reaches_a_booster_as_its_own_parameter(model, name):
    explainer = ConceptExplainer(model, GRAPH, cv=FOLDS, scoring="r2")
    expected = score(explainer.fit(X, Y, **{name: OFFSET}))
    assert score(explainer.fit(X, Y, exposure=YEARS)) == pytest.approx(expected)
    np.testing.assert_allclose(
        explainer.predict(X), clone(model).fit(X, Y, **{name: OFFSET}).predict(X)
    )


def test_routing_takes_an_exposure_to_the_requested_parameter_and_respects_an_alias():
    with sklearn.config_context(enable_metadata_routing=True):
        booster = poisson_booster().set_fit_request(init_score=True)
        explainer = ConceptExplainer(make_pipeline(booster), GRAPH, cv=FOLDS)
        assert explainer.fit(X, Y, exposure=YEARS).report(include=["ablation"]).meta["has_offset"]
        expected = poisson_booster().fit(X, Y, init_score=OFFSET).predict(X)
        np.testing.assert_allclose(explainer.predict(X), expected)

        rates = PoissonRegressor().set_fit_request(sample_weight="exposure")
        explainer = ConceptExplainer(rates, GRAPH, cv=FOLDS).fit(X, Y / YEARS, exposure=YEARS)
        meta = explainer.report(include=["ablation"]).meta
        assert meta["weighted"] and not meta["has_offset"]


def test_every_entry_point_takes_an_exposure():
    model = TakesOffset().fit(X, Y, OFFSET)
    rival = TakesExposure().fit(X[["a", "b"]] * [1, 0], Y, YEARS)
    expected = pytest.approx(r2_score(Y, model.predict(X, OFFSET)))
    explainer = ConceptExplainer(FrozenEstimator(model), GRAPH, scoring="r2")
    assert score(explainer.fit(X, Y, exposure=YEARS)) == expected
    explainer = pickle.loads(pickle.dumps(explainer))
    assert score(explainer, X, Y, exposure=YEARS) == expected
    outage = explainer.outage("A", X, Y, ablation="permutation", exposure=YEARS)
    assert outage.baseline_score.item() == expected
    assert (
        auc_drop(GRAPH, model, X, Y, metric="r2", exposure=YEARS).baseline_score.max() == expected
    )

    report = explainer.report(X, Y, exposure=YEARS, challengers={"rival": rival})
    compared = report.challengers.query("metric == 'r2'")
    own = r2_score(Y, rival.predict(X, YEARS))
    assert compared.challenger_score.item() == pytest.approx(own)

    dd = pytest.importorskip("dask.dataframe")
    rows = dd.from_pandas(X.assign(y=Y, years=YEARS), npartitions=2)
    report = explainer.report(rows[["a", "b"]], rows.y, exposure=rows.years)
    assert report.performance.set_index("metric").value["r2"] == expected


def test_the_selector_scores_with_the_exposure():
    selector = ConceptSelector(TakesOffset(), GRAPH, cv=FOLDS, scoring="r2")
    selector.fit(X, Y, exposure=YEARS)
    explainer = ConceptExplainer(TakesOffset(), GRAPH, cv=FOLDS, scoring="r2")
    whole = selector.frontier_.sort_values("cost").score.iloc[-1]
    assert whole == pytest.approx(score(explainer.fit(X, Y, offset=OFFSET)))
    assert "M/A" in selector.selected_


class StartedClassifier(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.inner_ = LogisticRegression().fit(X, y)
        self.classes_ = self.inner_.classes_
        return self

    def predict_proba(self, X, init_score=0):
        chance = expit(self.inner_.decision_function(X) + init_score)
        return np.c_[1 - chance, chance]

    def predict(self, X, init_score=0):
        return self.classes_[self.predict_proba(X, init_score).argmax(axis=1)]


@pytest.mark.parametrize("threshold", [None, 0.3])
def test_a_classifier_decides_with_its_offset(threshold):
    y, start = (Y > 10).astype(int), OFFSET - 2
    model = inner = StartedClassifier().fit(X, y)
    if threshold:
        model = FixedThresholdClassifier(FrozenEstimator(inner), threshold=threshold).fit(X, y)
    expected = accuracy_score(y, inner.predict_proba(X, start)[:, 1] >= (threshold or 0.5))
    explainer = ConceptExplainer(FrozenEstimator(model), GRAPH, scoring="accuracy")
    assert score(explainer.fit(X, y, offset=start)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        (PoissonRegressor(), {"exposure": YEARS}, "takes no offset.*sample_weight=exposure"),
        (poisson_booster(), {"exposure": YEARS, "offset": OFFSET}, "only one"),
        (poisson_booster(), {"exposure": YEARS, "init_score": OFFSET}, "only one"),
        (poisson_booster(), {"exposure": np.r_[0, YEARS[1:]]}, "must be positive"),
        (poisson_booster(), {"exposure": np.r_[np.nan, YEARS[1:]]}, "must be positive"),
        (poisson_booster(), {"exposure": YEARS[1:]}, "exposure"),
        (poisson_booster(), {"exposure": pd.Series(YEARS)[::-1]}, "index of exposure"),
        (LGBMRegressor(n_estimators=2, verbose=-1), {"exposure": YEARS}, "log link"),
        (RootLink(), {"exposure": YEARS}, "log link"),
    ],
)
def test_fit_refuses_an_exposure_that_cannot_apply(model, given, message):
    with pytest.raises(ValueError, match=message):
        ConceptExplainer(model, GRAPH).fit(X, Y, **given)


def test_new_rows_are_refused_an_exposure_that_cannot_apply():
    model = LGBMClassifier(n_estimators=2, verbose=-1).fit(X, Y > 10)
    explainer = ConceptExplainer(FrozenEstimator(model), GRAPH).fit(X, Y > 10)
    with pytest.raises(ValueError, match="log link"):
        explainer.report(X, Y > 10, exposure=YEARS)
    with pytest.raises(ValueError, match="log link"):
        auc_drop(GRAPH, model, X, Y > 10, exposure=YEARS)
    with pytest.raises(ValueError, match="only one"):
        explainer.report(exposure=YEARS, offset=OFFSET)


def test_coefficients_do_not_show_that_there_is_no_link():
    explainer = ConceptExplainer(HidesItsLink(), GRAPH, cv=FOLDS).fit(X, Y, offset=OFFSET)
    with pytest.raises(ValueError, match="no output before its link"):
        ablation(explainer)


class Columns:
    """It has get_params, which does not list what it holds."""

    def __init__(self, *positions):
        self.positions = list(positions)

    def get_params(self, deep=False):
        return {}


class OnColumns:
    """It has scikit-learn's methods, but no tags."""

    def __init__(self, columns):
        self.columns = columns

    def get_params(self, deep=False):
        return {"columns": self.columns}

    def fit(self, X, y):
        self.inner_ = PoissonRegressor().fit(np.asarray(X)[:, self.columns.positions], y)
        return self

    def predict(self, X):
        return self.inner_.predict(np.asarray(X)[:, self.columns.positions])


class TaggedOnColumns(OnColumns, RegressorMixin, BaseEstimator):
    pass


def test_copies_keep_a_setting_that_clone_would_empty():
    for model in (OnColumns(Columns(0)), make_pipeline(TaggedOnColumns(Columns(0)))):
        explainer = clone(ConceptExplainer(model, GRAPH)).fit(X, Y)
        np.testing.assert_allclose(explainer.predict(X), model.fit(X, Y).predict(X))


def test_a_frozen_model_without_tags_is_scored():
    model = OnColumns(Columns(0)).fit(X, Y)
    explainer = ConceptExplainer(FrozenEstimator(model), GRAPH, scoring="r2").fit(X, Y)
    assert score(explainer) == pytest.approx(r2_score(Y, model.predict(X)))


@pytest.mark.parametrize("formula", [None, "a + kind"])
def test_a_frozen_glum_model_with_categories_gives_its_own_answer(formula):
    glum = pytest.importorskip("glum")
    rows = X.assign(kind=pd.Categorical(np.tile(["p", "q", "r"], 100)))
    model = glum.GeneralizedLinearRegressor(family="poisson", alpha=0.01, formula=formula)
    model.fit(rows, Y, offset=OFFSET)
    explainer = ConceptExplainer(FrozenEstimator(model), scoring="r2").fit(rows, Y, exposure=YEARS)
    assert score(explainer) == pytest.approx(r2_score(Y, model.predict(rows, offset=OFFSET)))
