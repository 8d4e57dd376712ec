"""A model that was fitted elsewhere gets its columns back from a file, already in ``fit``."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import Booster, XGBRegressor

import concept_sklearn as cs

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "year": rng.integers(2019, 2024, 200),
        "home": pd.Categorical(rng.choice(["rent", "own"], 200), ["rent", "own"]),
        "branch": pd.Categorical(rng.choice([30, 10, 20], 200).astype("int32")),
        "code": pd.Categorical(rng.choice(["1", "2", "3"], 200)),
        "grade": pd.Categorical(rng.choice(["B", "A"], 200), ["B", "A"], ordered=True),
    }
)
y = X.year % 2 + (X.home == "own") + (X.branch == 20) + (X.code == "2") + (X.grade == "A")
LEVELLED = ["home", "branch", "code", "grade"]
CSV = X.to_csv(index=False)
TREES = {"n_estimators": 8, "n_jobs": 1}
MODELS = {
    "lightgbm": LGBMRegressor(verbose=-1, min_data_per_group=5, **TREES),
    "xgboost": XGBRegressor(enable_categorical=True, **TREES),
    "catboost": CatBoostRegressor(
        8, cat_features=LEVELLED, verbose=0, thread_count=1, allow_writing_files=False
    ),
    "histograms": HistGradientBoostingRegressor(max_iter=8),
    "encoder": make_pipeline(
        make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore"), ["year", "home", "branch"]),
            (
                make_pipeline(
                    SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
                ),
                ["code", "grade"],
            ),
        ),
        Ridge(),
    ),
}
FILES = {
    "as fitted": X,
    "csv": pd.read_csv(io.StringIO(CSV)),
    "text": pd.read_csv(io.StringIO(CSV), dtype=str),
    "categories": pd.read_csv(io.StringIO(CSV), dtype="category"),
    "a partition's column": X.astype({"year": "category"}),
    "polars": pl.read_csv(io.StringIO(CSV)),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return MODELS[request.param].fit(X, y)


@pytest.mark.parametrize("file", FILES)
def test_a_frozen_model_answers_as_for_its_own_rows(model, file):
    explainer = cs.ConceptExplainer(FrozenEstimator(model)).fit(FILES[file], y)
    np.testing.assert_allclose(explainer.predict(FILES[file]), model.predict(X))
    np.testing.assert_allclose(explainer.predict(X), model.predict(X))


def test_so_do_a_challenger_and_a_pickle(model):
    champion = cs.as_estimator(lambda rows: rows["year"] % 2, task="regression")
    explainer = cs.ConceptExplainer(champion).fit(FILES["csv"], y)
    table = explainer.report(challengers={"m": model}, include="performance").challengers
    score = table.loc[table["metric"] == "r2", "challenger_score"].item()
    assert score == pytest.approx(model.score(X, y))
    stored = pickle.dumps(cs.ConceptExplainer(FrozenEstimator(model)).fit(FILES["csv"]))
    np.testing.assert_allclose(pickle.loads(stored).predict(FILES["text"]), model.predict(X))


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_so_does_a_saved_booster(library, tmp_path):
    model, path = MODELS[library].fit(X, y), tmp_path / "model.json"
    (model.booster_ if library == "lightgbm" else model).save_model(path)
    explainer = cs.ConceptExplainer(cs.as_estimator(path)).fit(FILES["csv"], y)
    np.testing.assert_allclose(explainer.predict(FILES["csv"]), model.predict(X))


def test_lightgbm_refuses_to_guess_which_numbers_were_an_ordered_category():
    rows = X[["year", "home"]].astype({"year": pd.CategoricalDtype(ordered=True)})
    model = LGBMRegressor(verbose=-1, **TREES).fit(rows, y)
    with pytest.raises(ValueError, match=r"2 category columns.*'home'"):
        cs.ConceptExplainer(FrozenEstimator(model)).fit(FILES["csv"][list(rows)], y)


def test_xgboost_levels_that_are_not_ascii_keep_their_codes():
    rows = X[["home"]].assign(home=X.home.cat.rename_categories(["éa", "b"]))
    model = XGBRegressor(enable_categorical=True, **TREES).fit(rows, y)
    explainer = cs.ConceptExplainer(FrozenEstimator(model))
    np.testing.assert_allclose(explainer.fit(rows).predict(rows.astype(str)), model.predict(rows))


def test_an_early_stopped_xgboost_file_keeps_its_levels(tmp_path):
    model = XGBRegressor(enable_categorical=True, early_stopping_rounds=3, **TREES)
    model.fit(X, y, eval_set=[(X, y.mean() + (y - y.mean()) / 2)], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    model.save_model(tmp_path / "model.json")
    explainer = cs.ConceptExplainer(cs.as_estimator(tmp_path / "model.json")).fit(FILES["csv"], y)
    np.testing.assert_allclose(explainer.predict(FILES["csv"]), model.predict(X))


def test_numbers_that_may_be_levels_or_codes_are_refused():
    rows = X[["year", "branch"]]
    booster = XGBRegressor(enable_categorical=True, **TREES).fit(rows, y).get_booster()
    saved = json.loads(booster.save_raw("json"))
    del saved["learner"]["gradient_booster"]["model"]["cats"]  # as before XGBoost 3.1
    booster = Booster(model_file=bytearray(json.dumps(saved).encode()))
    with pytest.raises(ValueError, match="'branch' was a category"):
        cs.ConceptExplainer(booster).fit(FILES["csv"][list(rows)], y)
    model = FrozenEstimator(LGBMRegressor(verbose=-1, **TREES).fit(rows, y))
    with pytest.raises(ValueError, match=r"'branch'.*not their codes"):
        cs.ConceptExplainer(model).fit(rows.assign(branch=rows.branch.cat.codes), y)


def test_an_encoder_without_columns_or_of_an_imputers_flags():
    rows = pd.DataFrame({"size": [1.0, np.nan, 3.0, 4.0] * 5})
    flagging = make_pipeline(
        SimpleImputer(add_indicator=True).set_output(transform="pandas"),
        make_column_transformer((OneHotEncoder(), ["missingindicator_size"])),
    )
    steps = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_include="category")), (flagging, ["size"])
    )
    model = make_pipeline(steps, Ridge()).fit(rows, np.arange(20))
    explainer = cs.ConceptExplainer(FrozenEstimator(model)).fit(rows, np.arange(20))
    np.testing.assert_array_equal(explainer.predict(rows), model.predict(rows))
