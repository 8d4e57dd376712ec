"""What a search costs, and what its estimator and scorer ask for."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from catboost import CatBoostRegressor
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, cross_val_score

import concept_sklearn as cs

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(120, 2)), columns=["a", "b"])
Y = X.a + X.b + RNG.normal(size=120)
FOLDS = KFold(2)


def score_of_b_alone(selector):
    return selector.frontier_.set_index("concepts").score.to_dict()[("root/b",)]


def test_a_search_past_the_limit_is_refused_with_its_cost():
    wide = RNG.normal(size=(20, 210))
    with pytest.raises(ValueError, match=r"110,250 subsets and 220,500 fits.*limit is 200,000"):
        cs.ConceptSelector(DummyRegressor(), cv=2).fit(wide, wide[:, 0])


@pytest.mark.filterwarnings("error")
def test_a_greedy_search_states_its_cost_before_it_starts():
    wide = RNG.normal(size=(20, 40))
    with pytest.raises(UserWarning, match="8,000 fits"):
        cs.ConceptSelector(DummyRegressor(), cv=2).fit(wide, wide[:, 0])


@pytest.mark.parametrize("parameter", [{"feature_weights": "0:0"}, {"ignored_features": [0]}])
def test_a_parameter_that_places_a_column_stays_on_it(parameter):
    model = CatBoostRegressor(
        iterations=5, verbose=0, thread_count=1, allow_writing_files=False, **parameter
    )
    selector = cs.ConceptSelector(model, concepts="a", cv=FOLDS)
    scores = selector.fit(X, Y).frontier_.set_index("concepts").score.to_dict()
    expected = []
    for train, test in FOLDS.split(X):
        fitted = CatBoostRegressor(**model.get_params()).fit(X.assign(a=0).iloc[train], Y[train])
        expected.append(fitted.score(X.assign(a=0).iloc[test], Y[test]))
    assert scores[()] == pytest.approx(np.mean(expected))


@pytest.mark.parametrize(
    ("to_fit", "to_scorer"), [(True, True), (True, False), (False, True), (True, "other")]
)
def test_routed_weights_go_where_they_do_in_cross_val_score(to_fit, to_scorer):
    params = {"sample_weight": RNG.integers(0, 4, 120).astype(float)}
    if to_scorer == "other":
        params["other"] = RNG.uniform(0.1, 3, 120)
    with sklearn.config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=to_fit)
        scorer = get_scorer("r2").set_score_request(sample_weight=to_scorer)
        expected = cross_val_score(model, X[["b"]], Y, cv=FOLDS, scoring=scorer, params=params)
        selector = cs.ConceptSelector(model, cv=FOLDS, scoring=scorer).fit(X, Y, **params)
    assert score_of_b_alone(selector) == pytest.approx(expected.mean())
