"""Few groups, rare classes, empty splits, aliases, and folds that cannot stand in for the model."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import FAST, GRAPH, toy
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from concept_sklearn import AblatedScore, ConceptExplainer, PermutationAblation, auc_drop

X, AMOUNT = toy("regression")
LABEL, CLASS = toy()[1], toy("multiclass")[1]
NEW_X, NEW_AMOUNT = toy("regression", seed=1)
ROW = np.arange(300)
HALF = ROW % 2
WEIGHTS, OFFSET = np.random.default_rng(0).uniform(1, 5, (2, 300))
pytestmark = pytest.mark.filterwarnings("error:(?!No missing value):UserWarning")


def explainer_of(model, **options):
    return ConceptExplainer(model, GRAPH, **{"ablation": PermutationAblation(2), "cv": 3} | options)


def drops(explainer, *rows, **options):
    return explainer.report(*rows, include=["ablation"], **options).ablation


def gaps(explainer, *rows):
    return explainer.report(*rows, protected=HALF, include=["concept_disparity"]).concept_disparity


@pytest.mark.parametrize("model", [LinearRegression(), DecisionTreeRegressor(random_state=0)])
def test_two_groups_do_not_double_their_gap(model):
    # c is 1 in a quarter of one group and in three quarters of the other: a gap of 2 * 0.5.
    rows = X.assign(c=((ROW // 2 % 4 == 0) != HALF).astype(float))
    explainer = explainer_of(model, cv=2).fit(rows, 2 * rows.c, groups=HALF)
    means = gaps(explainer).loc["M/B", "mean_contribution"]
    np.testing.assert_allclose(means, 2 * (rows.c.groupby(HALF).mean() - rows.c.mean()))


def prefers_the_booster_on_all_rows(model, rows, y):
    return float(isinstance(model[-1], LGBMClassifier) == (len(rows) == 150))


SEARCH = GridSearchCV(
    Pipeline([("model", LGBMClassifier())]),
    {"model": [LGBMClassifier(**FAST), RandomForestClassifier(3, max_depth=3, random_state=0)]},
    scoring=prefers_the_booster_on_all_rows,
    cv=KFold(2),
)


@pytest.mark.parametrize(
    ("model", "y", "params", "reason"),
    [
        (SEARCH, LABEL, {}, "'probability', and the fitted model on 'log_odds'"),
        (LGBMClassifier(**FAST), CLASS, {"init_score": np.zeros(900)}, "folds raised"),
        (Ridge(), AMOUNT, {"groups": HALF}, "number of groups"),
    ],
)
def test_gaps_fall_back_to_the_fitted_model(model, y, params, reason):
    rows = X.assign(e=(ROW == 0).astype(int))
    explainer = explainer_of(model).fit(rows, y, **params)
    with pytest.warns(UserWarning, match=f"own training rows.*{reason}"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A fold's model raised")
        table = gaps(explainer)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        in_sample = gaps(explainer, rows)
    np.testing.assert_allclose(table.mean_contribution, in_sample.mean_contribution)


def test_the_weights_are_those_of_the_final_step():
    expected = drops(explainer_of(LinearRegression()).fit(X, AMOUNT, sample_weight=WEIGHTS))
    steps = Pipeline([("s", StandardScaler()), ("model", LinearRegression())])
    explainer = explainer_of(GridSearchCV(steps, {}, cv=2))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        explainer.fit(X, AMOUNT, s__sample_weight=OFFSET, model__sample_weight=WEIGHTS)
        np.testing.assert_allclose(drops(explainer).drop_mean, expected.drop_mean)
    with sklearn.config_context(enable_metadata_routing=True):
        final = LinearRegression().set_fit_request(sample_weight="w")
        steps = make_pipeline(StandardScaler().set_fit_request(sample_weight=True), final)
        for model, other in [(final, {}), (steps, {"sample_weight": OFFSET})]:
            table = drops(explainer_of(model).fit(X, AMOUNT, w=WEIGHTS, **other))
            np.testing.assert_allclose(table.drop_mean, expected.drop_mean)


def test_an_offset_under_an_alias():
    plain = explainer_of(LGBMRegressor(**FAST)).fit(X, AMOUNT + OFFSET, init_score=OFFSET)
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(LGBMRegressor(**FAST).set_fit_request(init_score="exposure"))
        table = drops(explainer_of(model).fit(X, AMOUNT + OFFSET, exposure=OFFSET))
    np.testing.assert_allclose(table.baseline_score, drops(plain).baseline_score)


def test_an_explainer_inside_remembers_its_offset():
    inner = explainer_of(LGBMRegressor(**FAST)).fit(X, AMOUNT + OFFSET, init_score=OFFSET)
    y = NEW_AMOUNT + OFFSET
    outer = explainer_of(FrozenEstimator(inner)).fit(NEW_X, y)
    for score in (lambda: auc_drop(GRAPH, inner, NEW_X, y, metric="r2"), lambda: drops(outer)):
        with pytest.warns(UserWarning, match="fitted with an offset"):
            assert score().baseline_score.isna().all()
    expected = r2_score(y, inner.predict(NEW_X) + OFFSET)
    assert drops(outer, offset=OFFSET).baseline_score.iloc[0] == pytest.approx(expected)
    with pytest.warns(UserWarning, match=r"a scorer cannot be given one.*[^.]\.$"):
        assert np.isnan(AblatedScore()(outer, NEW_X, y))


def test_an_offset_that_the_model_was_fitted_without():
    with pytest.warns(UserWarning, match="fitted without an offset"):
        drops(explainer_of(Ridge()).fit(X, AMOUNT), NEW_X, NEW_AMOUNT, offset=OFFSET)


@pytest.mark.parametrize(
    ("scoring", "others"), [("balanced_accuracy", CLASS), ("average_precision", 0)]
)
def test_a_class_that_a_fold_lacks_is_named(scoring, others):
    warnings.filterwarnings("ignore", "average_precision is ill-defined")
    explainer = explainer_of(LogisticRegression(), scoring=scoring)
    explainer.fit(X, np.where(ROW < 2, 7, others))
    with pytest.warns(UserWarning, match="class 7"):
        table = drops(explainer)
    assert table.note.iloc[1:].str.contains("class 7").all()


def test_a_class_of_one_row_in_a_hold_out():
    explainer = explainer_of(LogisticRegression(), cv=0.3).fit(X, np.where(ROW == 0, 7, CLASS))
    with pytest.warns(UserWarning, match="class 7"):
        assert explainer.report().importance_sum.importance_share["M/A"] > 0.3


def test_a_split_without_training_rows_is_left_out():
    explainer = explainer_of(Ridge(), cv=TimeSeriesSplit(2))
    report = explainer.fit(X, AMOUNT, sample_weight=ROW >= 100).report(include=["ablation"])
    expected = Ridge().fit(X[100:200], AMOUNT[100:200]).score(X[200:], AMOUNT[200:])
    assert report.ablation.baseline_score.iloc[0] == pytest.approx(expected)
    assert "less 1 with no weight" in report.meta["ablation"]["cv"]
    with pytest.raises(ValueError, match="positive weight"):
        drops(explainer.fit(X, AMOUNT, sample_weight=ROW >= 200))


def test_a_class_without_weight_is_scored_as_if_absent():
    model, counts = LogisticRegression(tol=1e-8, max_iter=1000), ROW >= 10
    explainer = explainer_of(model, scoring="neg_log_loss")
    explainer.fit(X, np.where(counts, CLASS, 7), sample_weight=counts)
    with pytest.warns(UserWarning, match="class 7"):
        table = drops(explainer)
    cv = StratifiedKFold(3, shuffle=True, random_state=0)
    expected = cross_val_score(model, X[counts], CLASS[counts], cv=cv, scoring="neg_log_loss")
    assert table.baseline_score.iloc[0] == pytest.approx(expected.mean(), abs=1e-4)


def test_groups_that_were_trained_on():
    explainer = explainer_of(Ridge()).fit(X, AMOUNT, groups=ROW // 5)
    with pytest.warns(UserWarning, match="50% of these rows belong to groups"):
        drops(explainer, NEW_X, NEW_AMOUNT, groups=ROW // 5 + 30)
    drops(explainer, NEW_X, NEW_AMOUNT, groups=ROW // 5 + 60)


@pytest.mark.parametrize("keep", [lambda same: same, lambda held: pickle.loads(pickle.dumps(held))])
def test_training_rows_are_those_with_weight_at_any_float_width(keep):
    explainer = keep(explainer_of(Ridge()).fit(X, AMOUNT, sample_weight=HALF))
    for rows in (ROW, HALF == 1):
        with pytest.warns(UserWarning, match="training rows"):
            drops(explainer, X.loc[rows].astype("float32"), AMOUNT[rows])
    drops(explainer, X[HALF == 0], AMOUNT[HALF == 0])
    drops(explainer, X, AMOUNT, sample_weight=1 - HALF)


def test_a_parameter_that_was_set_back_does_not_warn():
    explainer = explainer_of(Ridge()).fit(X, AMOUNT)
    before = explainer.explain(X)
    explainer.set_params(estimator__alpha=2, random_state=1).set_params(random_state=0)
    with pytest.warns(UserWarning, match="^'estimator__alpha' changed"):
        explainer.explain(X)
    pd.testing.assert_frame_equal(explainer.set_params(estimator__alpha=1.0).explain(X), before)
