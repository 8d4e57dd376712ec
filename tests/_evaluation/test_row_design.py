"""Groups, offsets and zero weights reach every evaluation, and leaks are noticed."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from catboost import CatBoostRegressor, Pool
from helpers import FAST, GRAPH, assert_same_tables, toy
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping, record_evaluation
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from concept_sklearn import ConceptExplainer, PermutationAblation, auc_drop
from concept_sklearn._engine import _tree_path
from concept_sklearn._support.numbers import sample_rows

X, AMOUNT = toy("regression")
LABEL = toy()[1]
NEW_X, NEW_AMOUNT = toy("regression", seed=1)
RNG = np.random.default_rng(0)
OFFSET = np.log(RNG.uniform(5, 50, 300))
COUNT = RNG.poisson(np.exp(OFFSET + 0.3 * X.a))
CUSTOMER = np.arange(300) // 5
TRAIN, TEST = slice(0, 200), slice(200, 300)
CAT = {"iterations": 20, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
pytestmark = pytest.mark.filterwarnings("error:(?!No missing value):UserWarning")


def explainer_of(model, **options):
    return ConceptExplainer(model, GRAPH, **{"ablation": PermutationAblation(2), "cv": 3} | options)


def drops(explainer, *rows, **options):
    return explainer.report(*rows, include=["ablation"], **options).ablation


def test_rows_of_zero_weight_are_absent():
    is_kept, weights = RNG.random(300) < 0.7, RNG.uniform(1, 3, 300)
    segment = np.tile(["north", "south"], 150)
    spoilt = X.where(np.broadcast_to(is_kept[:, None], X.shape), 99.0)
    whole = explainer_of(Ridge()).fit(spoilt, AMOUNT, sample_weight=weights * is_kept)
    part = explainer_of(Ridge()).fit(X[is_kept], AMOUNT[is_kept], sample_weight=weights[is_kept])
    assert_same_tables(whole.report(segments=segment), part.report(segments=segment[is_kept]))


def test_weights_given_to_report_do_not_thin_out_the_training_rows():
    is_scored, cv = np.arange(300) % 2 == 0, KFold(3)
    table = drops(explainer_of(Ridge(), cv=cv).fit(X, AMOUNT), sample_weight=is_scored)
    scores = []
    for train, test in cv.split(X):
        test = test[is_scored[test]]
        scores.append(Ridge().fit(X.iloc[train], AMOUNT[train]).score(X.iloc[test], AMOUNT[test]))
    assert table.baseline_score.iloc[0] == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("routing", [False, True])
def test_groups_given_to_fit_are_those_of_the_report(routing):
    search = GridSearchCV(Ridge(), {"alpha": [1]}, cv=GroupKFold(2))
    with sklearn.config_context(enable_metadata_routing=routing):
        for model in (Ridge(), make_pipeline(Ridge()), FrozenEstimator(Ridge().fit(X, AMOUNT))):
            given = drops(explainer_of(model).fit(X, AMOUNT), groups=CUSTOMER, concepts="A")
            kept = drops(explainer_of(model).fit(X, AMOUNT, groups=CUSTOMER), concepts="A")
            pd.testing.assert_frame_equal(kept, given)
        searched = explainer_of(search).fit(X, AMOUNT, groups=CUSTOMER)
        report = searched.report(include=["ablation"], concepts="A")
    assert report.meta["n_groups"] == 60
    assert "GroupKFold" in report.meta["ablation"]["cv"]


def test_groups_for_new_rows():
    by_name = explainer_of(Ridge()).fit(X.assign(e=CUSTOMER), AMOUNT, groups="e")
    assert by_name.report(NEW_X.assign(e=100 + CUSTOMER // 2), NEW_AMOUNT).meta["n_groups"] == 30
    with pytest.warns(UserWarning, match="Pass groups"):
        drops(explainer_of(Ridge()).fit(X, AMOUNT, groups=CUSTOMER), NEW_X, NEW_AMOUNT)
    with pytest.raises(ValueError, match="Unknown column 'customer'"):
        explainer_of(Ridge()).fit(X, AMOUNT, groups="customer")


WITH_OFFSET = {
    "init_score": (
        LGBMRegressor(objective="poisson", **FAST),
        lambda model, X, offset: model.predict(X) * np.exp(offset),
    ),
    "base_margin": (
        XGBRegressor(objective="count:poisson", n_estimators=10, n_jobs=1),
        lambda model, X, offset: model.predict(X, base_margin=offset),
    ),
    "baseline": (
        CatBoostRegressor(loss_function="Poisson", learning_rate=0.05, **CAT),
        lambda model, X, offset: model.predict(Pool(X, baseline=offset)),
    ),
}


@pytest.mark.parametrize("parameter", WITH_OFFSET)
def test_an_offset_is_in_every_scored_prediction(parameter, monkeypatch):
    monkeypatch.setattr(_tree_path, "_SMALL_JOB", 0)
    model, predict = WITH_OFFSET[parameter]
    strategies = [PermutationAblation(2), "missing", "retrain", "shap_marginal"]
    explainer = explainer_of(model, ablation=strategies, scoring="r2")
    explainer.fit(X[TRAIN], COUNT[TRAIN], **{parameter: OFFSET[TRAIN]})

    def score(rows):
        return r2_score(COUNT[TEST], predict(explainer.estimator_, rows, OFFSET[TEST]))

    for engine in ("auto", "native"):
        table = explainer.set_params(engine=engine).outage(
            "A", X[TEST], COUNT[TEST], offset=OFFSET[TEST], ablation=strategies
        )
        np.testing.assert_allclose(table.baseline_score, score(X[TEST]), atol=1e-5)
        blanked = X[TEST].assign(a=np.nan, b=np.nan)
        assert table.ablated_score_mean.iloc[1] == pytest.approx(score(blanked), abs=1e-4)
        assert table.ablated_score_mean.iloc[2] > 0.3  # the exposure alone explains this much

    frozen = auc_drop(
        GRAPH, explainer.estimator_, X[TEST], COUNT[TEST], metric="r2", offset=OFFSET[TEST]
    )
    assert frozen.baseline_score.iloc[0] == pytest.approx(score(X[TEST]), abs=1e-5)
    assert explainer.outage("A", ablation="permutation").baseline_score.item() > 0.6
    with pytest.warns(UserWarning, match="fitted with an offset"):
        report = pickle.loads(pickle.dumps(explainer)).report(X[TEST], COUNT[TEST])
    assert report.ablation.baseline_score.isna().all()
    assert report.importance_sum.importance_share["M/A"] > 0.5


def test_an_offset_per_class():
    y, offset = toy("multiclass")[1], RNG.normal(size=(300, 3))
    explainer = explainer_of(LGBMClassifier(**FAST), scoring="neg_log_loss")
    explainer.fit(X[TRAIN], y[TRAIN], init_score=offset[TRAIN])
    chances = softmax(explainer.estimator_.predict(X[TEST], raw_score=True) + offset[TEST], axis=1)
    table = drops(explainer, X[TEST], y[TEST], offset=offset[TEST])
    assert table.baseline_score.iloc[0] == pytest.approx(-log_loss(y[TEST], chances))
    with pytest.raises(ValueError, match=r"shape \(rows, 3\)"):
        drops(explainer, X[TEST], y[TEST], offset=OFFSET[TEST])


def test_an_offset_needs_a_link():
    forest = FrozenEstimator(RandomForestClassifier(3).fit(X, LABEL))
    with pytest.raises(ValueError, match="before its link"):
        drops(explainer_of(forest).fit(X, LABEL, offset=OFFSET))


def test_gaps_come_from_the_folds_that_held_the_rows_out():
    cv, is_second = KFold(3, shuffle=True, random_state=0), np.arange(300) % 2
    explainer = explainer_of(LinearRegression(), cv=cv).fit(X, AMOUNT)
    gaps = explainer.report(protected=is_second, include=["concept_disparity"]).concept_disparity
    # Every fold's mean over the common rows is the fitted model's.
    centre = X.c.iloc[sample_rows(300, 256, seed=0)].mean()
    of_c = np.full(300, explainer.estimator_.coef_[2] * (centre - X.c.mean()))
    for train, test in cv.split(X):
        slope = LinearRegression().fit(X.iloc[train], AMOUNT[train]).coef_[2]
        of_c[test] += slope * (X.c.iloc[test] - centre)
    means = pd.Series(of_c).groupby(is_second).mean()
    np.testing.assert_allclose(gaps.loc["M/B", "mean_contribution"], means)


def test_folds_that_follow_time_make_no_drift():
    explainer = explainer_of(DecisionTreeRegressor(max_depth=3), cv=TimeSeriesSplit(2))
    report = explainer.fit(X, AMOUNT).report(periods=np.arange(300) // 100)
    assert (report.attribution_drift.n_rows == 100).all()
    assert report.attribution_drift.p_adjusted.min() > 0.05


def test_copies_are_told_from_rows_that_are_equal_by_chance():
    twice = np.r_[0:300, 0:100]
    explainer = explainer_of(LogisticRegression())
    with pytest.warns(UserWarning, match="identical copies"):
        drops(explainer.fit(X.iloc[twice], LABEL[twice]))
    drops(explainer, groups=twice)
    few_values = (X > 0).astype(int)
    drops(explainer.fit(few_values, LABEL))
    drops(explainer.fit(few_values.assign(b=few_values.a, c=few_values.a, d=few_values.a), LABEL))
    drops(explainer.fit(few_values[TRAIN], LABEL[TRAIN]), few_values[TEST], LABEL[TEST])


def test_training_rows_passed_as_new_ones():
    explainer = explainer_of(Ridge()).fit(X[TRAIN], AMOUNT[TRAIN])
    with pytest.warns(UserWarning, match="67% of these rows"):
        drops(explainer, X[::-1], AMOUNT[::-1])
    with pytest.warns(UserWarning, match=r"training rows.*FrozenEstimator"):
        drops(pickle.loads(pickle.dumps(explainer)), X[TRAIN], AMOUNT[TRAIN])
    drops(explainer, X[TEST], AMOUNT[TEST])
    explainer.report(X)  # no table here takes the rows to be new
    with pytest.raises(ValueError, match="both its training and its test rows"):
        drops(explainer.set_params(cv=[(np.arange(150), np.arange(100, 200))]))


def test_an_undefined_score_costs_no_other_table(tmp_path):
    y = np.where(np.arange(300) == 0, "rare", np.where(LABEL, "yes", "no"))
    explainer = explainer_of(LogisticRegression()).fit(X, y)
    for rows, named in [((), "'rare'"), ((NEW_X, np.full(300, "no")), "'no'")]:
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            report = explainer.report(*rows, segments=LABEL)
        assert any(named in str(each.message) for each in said)
        assert report.ablation.drop_mean.isna().all()
        assert report.ablation.note.str.contains(named).all()
        assert report.importance_sum.importance_share["M/A"] > 0.3
        report.to_html(tmp_path / "review.html")
        assert "is NaN" in (tmp_path / "review.html").read_text()


def test_set_params_after_fit_applies_or_warns():
    explainer = explainer_of(LogisticRegression()).fit(X, LABEL)
    report = explainer.set_params(engine="native", random_state=0).report(include=["ablation"])
    assert report.meta["engine"]["path"] == "native"
    explainer.set_params(pos_label=0, estimator__C=2)
    with pytest.warns(UserWarning, match="'estimator__C', 'pos_label' changed after fit"):
        explainer.transform(X)
    assert explainer.fit(X, LABEL).report(include="feature_counts").meta["pos_label"] == 0


@pytest.mark.parametrize("model", [KNeighborsRegressor(), Ridge(), DecisionTreeRegressor()])
def test_a_frozen_model_that_changed_is_noticed(model):
    explainer = explainer_of(FrozenEstimator(model.fit(X, AMOUNT))).fit(NEW_X, NEW_AMOUNT)
    explainer.transform(X[:2])
    model.fit(X, -AMOUNT)
    for call in (lambda: explainer.transform(X[:2]), lambda: drops(explainer)):
        with pytest.raises(ValueError, match=r"(?i)fit (the explainer )?again"):
            call()


def test_refits_have_their_own_callbacks():
    history = {}
    explainer = explainer_of(LGBMRegressor(**FAST), ablation="retrain").fit(
        X,
        AMOUNT,
        eval_set=[(NEW_X, NEW_AMOUNT)],
        callbacks=[record_evaluation(history), early_stopping(3, verbose=False)],
    )
    of_first_fit = list(history["valid_0"]["l2"])
    explainer.outage("A", ablation="retrain")
    assert history["valid_0"]["l2"] == of_first_fit
