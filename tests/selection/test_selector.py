import pickle
from itertools import permutations

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import FAST, real_data
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import mean_squared_error, r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import concept_sklearn as cs

GRAPH = {"M": {"Dear": ["d1", "d2"], "Left": ["left"], "Right": ["right"], "Noise": ["n*"]}}
COSTS = {"Dear": 10, "Left": 2, "Right": 3, "Noise": 1}
COLUMNS = {
    "M/Dear": ["d1", "d2"],
    "M/Left": ["left"],
    "M/Right": ["right"],
    "M/Noise": ["n1", "n2"],
}
CV = KFold(3, shuffle=True, random_state=0)


def rows(n=600):
    """Left and Right together hold what Dear does, a little less sharply."""
    rng = np.random.default_rng(0)
    a, b, *noise = rng.normal(size=(7, n))
    X = pd.DataFrame({"d1": a, "d2": b, "left": a + noise[0] / 8, "right": b + noise[1] / 8})
    return X.assign(n1=noise[2], n2=noise[3]), a + 1.5 * b + noise[4] / 2


def selector(model=None, graph=GRAPH, **options):
    options = {"costs": COSTS, "cv": CV} | options
    return cs.ConceptSelector(Ridge() if model is None else model, graph, **options)


def scores_of(fitted):
    return dict(zip(fitted.frontier_.concepts, fitted.frontier_.score, strict=True))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"budget": 2}, ["M/Left"]),
        ({"budget": 3}, ["M/Right"]),
        ({"budget": 5}, ["M/Left", "M/Right"]),
        ({"budget": 10}, ["M/Dear"]),
        ({"tolerance": 0.05}, ["M/Left", "M/Right"]),
        ({"tolerance": 0.5, "budget": 5}, ["M/Right"]),
        ({}, ["M/Dear"]),
    ],
)
def test_the_choice(options, expected):
    assert selector(**options).fit(*rows()).selected_ == expected


def test_the_frontier_is_cross_val_score_and_worth_its_shapley_value():
    X, y = rows(150)
    model = RandomForestRegressor(2, max_features="sqrt", random_state=0)
    fitted = selector(model).fit(X, y)
    frontier, scores = fitted.frontier_, scores_of(fitted)
    assert len(frontier) == 16
    for row in frontier[1:].itertuples():
        columns = [name for path in row.concepts for name in COLUMNS[path]]
        folds = cross_val_score(model, X[columns], y, cv=CV)
        assert (row.score, row.score_se) == pytest.approx(
            (folds.mean(), folds.std(ddof=1) / 3**0.5)
        )
        is_beaten = (frontier.cost <= row.cost) & (frontier.score > row.score)
        assert row.is_efficient == (not is_beaten.any())

    def score(paths):
        return scores[tuple(path for path in COLUMNS if path in paths)]

    for path in COLUMNS:
        starts = [order[: order.index(path)] for order in permutations(COLUMNS)]
        gains = [score((*start, path)) - score(start) for start in starts]
        assert fitted.worth_[path] == pytest.approx(np.mean(gains))
    assert fitted.worth_.sum() == pytest.approx(score(COLUMNS) - score(()))


def test_no_subset_is_fitted_twice(monkeypatch):
    fits, fit = [], Ridge.fit

    def counted(self, X, y):
        fits.append((tuple(X.columns), tuple(X.index)))
        return fit(self, X, y)

    monkeypatch.setattr(Ridge, "fit", counted)
    selector(budget=5).fit(*rows())
    assert len(fits) == len(set(fits)) == 15 * 3 + 2


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_a_pipeline_by_name_predicts_without_the_dropped_columns(container):
    X, y = rows()
    X["n2"] = np.where(X.n2 > 0, "p", "q")
    numbers = ["d1", "d2", "left", "right", "n1"]
    encoder = make_column_transformer((OneHotEncoder(), ["n2"]), (StandardScaler(), numbers))
    fitted = selector(make_pipeline(encoder, Ridge()), budget=5).fit(container(X), y)
    kept = X[["left", "right"]]
    expected = make_pipeline(StandardScaler(), Ridge()).fit(kept, y).predict(kept)
    fitted = pickle.loads(pickle.dumps(fitted))
    for given in X, kept, X.drop(columns="d1"), X.assign(d1=np.nan):
        np.testing.assert_allclose(fitted.predict(container(given)), expected)
    with pytest.raises(ValueError, match="right"):
        fitted.predict(container(X.drop(columns="right")))


def test_it_selects_as_scikit_learns_selectors_do():
    X, y = rows()
    fitted = selector(budget=5).fit(X, y)
    assert fitted.get_support(indices=True).tolist() == [2, 3]
    assert fitted.get_feature_names_out().tolist() == ["left", "right"]
    assert fitted.transform(X).equals(X[["left", "right"]])
    by_position = {"M": {"Dear": [0, 1], "Left": [2], "Right": [3], "Noise": [4, 5]}}
    of_arrays = selector(graph=by_position, budget=5).fit(X.to_numpy(), y)
    np.testing.assert_allclose(of_arrays.predict(X.to_numpy()[:, 2:4]), fitted.predict(X))
    assert list(of_arrays.set_output(transform="pandas").transform(X.to_numpy())) == ["x2", "x3"]


def test_what_goes_by_position_is_not_shifted():
    X, y = rows()
    falling_in_left = LGBMRegressor(**FAST, monotone_constraints=[0, 0, -1, 0, 0, 0])
    scores = scores_of(selector(falling_in_left, concepts=["Dear", "Right"]).fit(X, y))
    assert scores[()] < 0.02  # left rises with y, and is not allowed to


@pytest.mark.parametrize("by_name", [False, True])
def test_a_scorer_sees_the_real_values_of_a_dropped_column(by_name):
    def weighted_by_noise(model, X, y):
        return r2_score(y, model.predict(X), sample_weight=X.n1**2)

    def taking(columns):
        return make_pipeline(make_column_transformer(("passthrough", columns)), Ridge())

    X, y = rows()
    fitted = selector(taking(list(X)) if by_name else Ridge(), scoring=weighted_by_noise).fit(X, y)
    expected = cross_val_score(taking(["left"]), X, y, cv=CV, scoring=weighted_by_noise).mean()
    assert scores_of(fitted)["M/Left",] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "target", "scoring"),
    [
        (LogisticRegression(class_weight="balanced"), lambda y: y > 2, "neg_log_loss"),
        (TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp), np.exp, "r2"),
        (LGBMRegressor(objective="l1", **FAST), np.exp, "neg_mean_absolute_error"),
    ],
)
def test_no_column_scores_as_the_model_itself_would(model, target, scoring):
    X, y = rows()
    fitted = selector(model, scoring=scoring, budget=10).fit(X, target(y))
    expected = cross_val_score(model, X * 0, target(y), cv=CV, scoring=scoring).mean()
    assert scores_of(fitted)[()] == pytest.approx(expected, abs=1e-3)


def test_a_model_that_refuses_constants_still_gets_a_choice():
    catboost = pytest.importorskip("catboost")
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    model = catboost.CatBoostRegressor(10, loss_function="Quantile:alpha=0.9", **quiet)
    with pytest.warns(UserWarning, match="cannot be fitted without any column"):
        fitted = selector(model, budget=3).fit(*rows(200))
    assert fitted.selected_ == ["M/Right"] and fitted.worth_.isna().all()
    with pytest.warns(UserWarning, match="shift every worth_"):
        selector(catboost.CatBoostRegressor(10, loss_function="MAE", **quiet)).fit(*rows(200))


def test_a_choice_that_is_no_better_than_nothing_warns():
    def loss(model, X, y):
        return mean_squared_error(y, model.predict(X))

    X, y = rows()
    with pytest.warns(UserWarning, match="better than a model without any column"):
        selector(graph=None, costs=None, scoring=loss).fit(X[["d1", "d2"]], y)


@pytest.mark.parametrize("scoring", [mean_squared_error, "neg_mean_squared_error"])
def test_a_negated_loss_is_called_so(scoring):
    fitted = selector(scoring=scoring).fit(*rows(60))
    assert fitted.frontier_.score.max() < 0
    assert fitted.plot().layout.yaxis.title.text == "Negative mean squared error"


def test_other_and_shared_columns_stay():
    X, y = rows()
    graph = {"M": GRAPH["M"] | {"Dear": ["d1", "d2", "left"]}}
    fitted = selector(graph=graph, concepts=["Dear", "Left"], budget=2).fit(X, y)
    assert fitted.get_feature_names_out().tolist() == ["left", "right", "n1", "n2"]
    assert selector(concepts="Dear", budget=0).fit(X, y).selected_ == []


def test_costs_come_from_the_metadata_or_are_one():
    X, y = rows(60)
    graph = cs.ConceptGraph.from_dict(GRAPH)
    priced = graph.with_metadata({name: {"cost": str(cost / 10)} for name, cost in COSTS.items()})
    assert selector(graph=priced, costs=None).fit(X, y).frontier_.cost.max() == 1.6
    assert selector(costs=None).fit(X, y).frontier_.cost.max() == 4
    with pytest.raises(ValueError, match="no cost for 'M/Left'"):
        selector(graph=graph.with_metadata({"Dear": {"cost": "1"}}), costs=None).fit(X, y)


def test_weights_and_groups_reach_the_folds_under_any_backend():
    X, y = rows(120)
    weights, groups = np.arange(120) % 3 + 1.0, np.arange(120) // 10
    with joblib.parallel_config(backend="threading"):
        fitted = selector(cv=GroupKFold(3), n_jobs=2).fit(
            X, y, sample_weight=weights, groups=groups
        )
    expected = []
    for train, test in GroupKFold(3).split(X, y, groups):
        model = Ridge().fit(X.iloc[train, [2]], y[train], weights[train])
        expected.append(model.score(X.iloc[test, [2]], y[test], weights[test]))
    assert scores_of(fitted)["M/Left",] == pytest.approx(np.mean(expected))


def test_an_offset_is_part_of_every_score():
    X, y = rows(300)
    offset, model = 5 * np.sin(np.arange(300)), LGBMRegressor(**FAST)
    fitted = selector(model, concepts=["Dear"]).fit(X, y + offset, init_score=offset)
    expected = []
    for train, test in CV.split(X):
        own = clone(model).fit(X.iloc[train, 2:], (y + offset)[train], init_score=offset[train])
        expected.append(r2_score((y + offset)[test], own.predict(X.iloc[test, 2:]) + offset[test]))
    assert scores_of(fitted)[()] == pytest.approx(np.mean(expected))


def test_many_candidates_are_searched_greedily():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 9))).add_prefix("v")
    X["v1"] = X.v0 + X.v1 / 10  # only their difference tells anything
    y = 10 * (X.v1 - X.v0) + X.v2 / 2 + rng.normal(size=200) / 5
    with pytest.warns(UserWarning, match="search is greedy"):
        fitted = cs.ConceptSelector(LinearRegression(), budget=3, cv=2).fit(X, y)
    assert fitted.selected_ == ["root/v0", "root/v1", "root/v2"]
    assert fitted.worth_.isna().all() and fitted.frontier_.concepts.is_unique
    assert len(fitted.frontier_) < 120


@pytest.mark.parametrize("model", [Ridge(), LGBMRegressor(**FAST, monotone_constraints=[0] * 6)])
def test_the_selector_can_be_explained_exactly(model):
    X, y = rows(200)
    fitted = selector(model, concepts=["Dear", "Noise"], budget=0.5)
    explainer = cs.ConceptExplainer(fitted, GRAPH, cv=2).fit(X, y)
    report = explainer.report(include=["importance_sum", "ablation"])
    assert report.meta["attribution"]["method"] in ("linear", "tree")
    assert report.importance_sum.importance_sum["M/Dear"] == 0
    assert report.ablation.drop_mean["M/Dear"] == 0 and report.ablation.drop_mean["M/Right"] > 0.5
    assert explainer.columns_of("Noise") == ["n1", "n2"]


def test_the_figure_marks_the_choice():
    fitted = selector(budget=5).fit(*rows())
    others, efficient, chosen = fitted.plot().data
    assert len(others.x) + len(efficient.x) == 16
    assert (chosen.x[0], chosen.y[0]) == (5, scores_of(fitted)["M/Left", "M/Right"])


def test_nhanes_with_made_up_prices():
    X, y, graph = real_data("nhanes_diabetes", 2500)
    prices = {"Examination": 30, "Laboratory": 80, "Lifestyle": 5}
    fitted = selector(LGBMClassifier(**FAST), graph, concepts=list(prices), costs=prices, budget=40)
    fitted.fit(X, y)
    assert "TotChol" not in fitted.get_feature_names_out()
    assert (fitted.predict(fitted.transform(X)) == fitted.predict(X)).all()
    assert fitted.frontier_.score.min() > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"concepts": ["Deer"]}, "Deer"),
        ({"costs": COSTS | {"Deer": 1}}, "Deer"),
        ({"costs": COSTS | {"Dear": -1}}, "cost of 'M/Dear' must be a number of at least 0"),
        ({"costs": COSTS | {"Dear": np.nan}}, "cost of 'M/Dear'"),
        ({"costs": {"Dear": 1}}, "no cost for 'M/Left'"),
        ({"concepts": ["Dear", "d1"]}, "overlap: 'M/Dear/d1'"),
        ({"budget": 0.5}, "Nothing meets the budget"),
        ({"cv": 0.3}, "no standard error"),
        ({"scoring": ["r2", "explained_variance"]}, "one scorer"),
        ({"scoring": lambda model, X, y: {"a": 1, "b": 2}}, "returns several"),
        ({"model": FrozenEstimator(Ridge().fit(*rows(20)))}, "cannot be frozen"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises((ValueError, KeyError), match=message):
        selector(**options).fit(*rows(30))


def test_without_a_score_everything_is_kept():
    X, _ = rows(30)
    with pytest.warns(UserWarning) as caught:
        fitted = selector().fit(X, np.ones(30))
    assert "every candidate is kept" in str(caught[-1].message)
    assert len(fitted.selected_) == 4 and fitted.worth_.isna().all()
    with pytest.raises(ValueError, match=r"within the budget.*constant"):
        selector(budget=5).fit(X, np.ones(30))


def test_the_filter_can_be_searched_over_and_explained():
    X, y = rows()
    pipeline = make_pipeline(cs.ConceptFilter(GRAPH), Ridge())
    grid = {"conceptfilter__drop": [["Dear", "Left"], "Noise"]}
    best = GridSearchCV(pipeline, grid, cv=2).fit(X, y).best_estimator_
    assert best[0].get_feature_names_out().tolist() == ["d1", "d2", "left", "right"]
    np.testing.assert_allclose(best.predict(X.iloc[:, :4]), best.predict(X))
    meta = cs.ConceptExplainer(best, GRAPH).fit(X, y).report(include=["importance_sum"]).meta
    assert meta["attribution"]["method"] == "linear" and "probed_steps" not in meta


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        cs.ConceptFilter(None),
        cs.ConceptSelector(LogisticRegression(), concepts=[0], cv=2),
        cs.ConceptSelector(Ridge(), concepts=[0], cv=2),
    ],
)
def test_scikit_learn_conformance(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_repeating_the_same_folds_does_not_shrink_the_error():
    X, y = rows()
    splits = list(CV.split(X))
    once, often = (
        selector(cv=splits * n, concepts=["Noise"], costs={"Noise": 1}).fit(X, y) for n in (1, 4)
    )
    # Only the degrees of freedom differ: 2 of 3 against 11 of 12.
    expected = once.frontier_.score_se * np.sqrt((2 / 3) / (11 / 12))
    np.testing.assert_allclose(often.frontier_.score_se, expected)
