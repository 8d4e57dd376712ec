"""New rows reach the model as its training rows did, whatever happened to them on the way."""

import datetime
import io
import pickle
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import concept_sklearn as cs
from concept_sklearn._data import Schema


class Echo(RegressorMixin, BaseEstimator):
    """Its prediction is the table that it was handed."""

    def fit(self, X, y):
        self.is_fitted_ = True
        return self

    def predict(self, X, echo=False):
        return X if echo else np.zeros(X.shape[0])


def handed(fitted, given, is_pickled=False):
    explainer = cs.ConceptExplainer(Echo()).fit(fitted, np.arange(fitted.shape[0]) * 0.5)
    if is_pickled:
        explainer = pickle.loads(pickle.dumps(explainer))
    return explainer.predict(given, echo=True)


def objects(*cells):
    return pd.Series(cells, dtype=object)


DAYS = pd.Series(pd.to_datetime(["2024-01-02", "2024-07-03", None]))
ROWS = pd.DataFrame(
    {
        "float": [0.5, np.nan, 2.0],
        "int": [2019, 2024, 2021],
        "flag": [True, False, True],
        "nullable int": pd.array([1, None, 3], "Int64"),
        "nullable flag": pd.array([True, None, False], "boolean"),
        "flags with gaps": objects(True, np.nan, False),
        "numbers as objects": objects(1, None, 3),
        "words": objects("own", None, "rent"),
        "numerals": objects("1", np.nan, "20"),
        "string": pd.array(["a", None, "b"], "string"),
        "levels": pd.Categorical(["rent", None, "own"], ["rent", "other", "own"]),
        "ordered": pd.Categorical(["low", "high", "low"], ["low", "high"], ordered=True),
        "number levels": pd.Categorical([30, None, 10], [30, 20, 10]),
        "flag levels": pd.Categorical([True, None, False]),
        "numeral levels": pd.Categorical(["007", "010", None]),
        "time": DAYS,
        "zoned time": DAYS.dt.tz_localize("Europe/Warsaw"),
        "date": objects(datetime.date(2024, 1, 2), None, datetime.date(2023, 5, 6)),
        "decimal": objects(Decimal("1.5"), None, Decimal("2.5")),
    }
)


def through_csv(X, **options):
    return pd.read_csv(io.StringIO(X.to_csv(index=False)), **options)


JOURNEYS = {
    "none": lambda X: X,
    "csv": through_csv,
    "csv as text": lambda X: through_csv(X, dtype=str),
    "csv as categories": lambda X: through_csv(X, dtype="category"),
    "csv as arrow": lambda X: through_csv(X, dtype_backend="pyarrow"),
    "parquet": lambda X: pd.read_parquet(io.BytesIO(X.to_parquet())),
    "categories": lambda X: X.astype(object).astype("category"),
    "nullable": lambda X: X.convert_dtypes(),
    "dask": lambda X: dd.from_pandas(X, npartitions=2).compute(),
    "array": lambda X: X.to_numpy(),
    "arrow": lambda X: pa.Table.from_pandas(X),
    "polars": lambda X: pl.from_pandas(through_csv(X, dtype=str)),
}


@pytest.mark.parametrize("journey", JOURNEYS)
@pytest.mark.parametrize("is_pickled", [False, True])
def test_every_column_comes_back_as_it_was(journey, is_pickled):
    rows = pd.concat([ROWS] * 10, ignore_index=True)
    rows["levels"] = rows["levels"].cat.remove_unused_categories()  # a pickle would hide "other"
    given = JOURNEYS[journey](rows)
    restored = handed(rows, given, is_pickled)
    pd.testing.assert_frame_equal(restored, rows)
    for name in rows.select_dtypes(object, exclude="string"):  # None is not NaN, nor 1 True
        assert list(map(repr, restored[name])) == list(map(repr, rows[name])), name


def test_rows_as_fitted_are_not_copied():
    rows = ROWS[["float", "int", "nullable int", "levels", "zoned time"]]
    assert Schema(rows).conform(rows, "") is rows


def test_bins_come_back_from_their_text():
    rows = pd.DataFrame({"a": pd.cut([1, 5, 9], [0, 4, 10])})
    pd.testing.assert_frame_equal(handed(rows, through_csv(rows)), rows)


@pytest.mark.parametrize("is_pickled", [False, True])
def test_new_levels_follow_the_fitted_ones_and_keep_their_values(is_pickled):
    given = pd.DataFrame({"levels": ["OWN", "own", None], "number levels": [9999, 10, np.nan]})
    restored = handed(ROWS[list(given)], given.set_axis([7, 7, 2]), is_pickled)
    assert restored["levels"].cat.codes.tolist() == [3, 2, -1]
    assert restored["levels"].tolist()[:2] == ["OWN", "own"]
    assert restored["number levels"].cat.categories.tolist() == [30, 20, 10, 9999]
    assert restored.index.tolist() == [7, 7, 2]


def test_no_value_is_changed_to_fit_a_dtype():
    given = pd.DataFrame({"int": [1.5, None, 3], "flag": [9, 0, 1], "words": ["own", 9999, None]})
    restored = handed(ROWS[list(given)], given)
    np.testing.assert_array_equal(restored[["int", "flag"]], given[["int", "flag"]])
    assert restored["words"].tolist() == ["own", "9999", None]


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        ([1.5, 2.5], ["1.5", "Jane Roe"]),
        (["007", "010"], [7, 10]),
        (["own", "rent"], [0, 1]),
        (pd.Categorical(["own", "rent"]), [0, 1]),
        (pd.Categorical(["01", "1"]), [1, 1]),
        (DAYS[:2], ["02/01/2024", "Jane Roe"]),
        (DAYS[:2], [20240102, 20240703]),
        (DAYS[:2].dt.tz_localize("UTC"), DAYS[:2]),
        (objects(1, "a"), pd.array(["1", "a"], "string")),
    ],
)
def test_what_cannot_be_restored_is_refused_by_name(fitted, given):
    with pytest.raises(ValueError, match="The column 'b'") as error:
        handed(pd.DataFrame({"a": [1, 2], "b": fitted}), pd.DataFrame({"a": [1, 2], "b": given}))
    assert "Jane" not in str(error.value)


@pytest.mark.parametrize("box", [pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("journey", ["csv", "csv as text", "csv as categories", "polars"])
def test_other_frames_come_back_as_they_were(box, journey):
    rows = ROWS[["float", "int", "nullable int", "nullable flag", "numerals", "levels", "date"]]
    fitted = box(rows)
    restored = handed(fitted, JOURNEYS[journey](rows), is_pickled=True)
    assert type(restored) is type(fitted)
    assert pl.DataFrame(restored).schema == pl.DataFrame(fitted).schema
    assert pl.DataFrame(restored).rows() == pl.DataFrame(fitted).rows()
    assert Schema(fitted).conform(fitted, "") is fitted


@pytest.mark.parametrize("box", [pl.DataFrame, pd.DataFrame])
def test_an_enum_keeps_its_order(box):
    fitted = pl.DataFrame({"a": pl.Series(["low", "high"], dtype=pl.Enum(["low", "high"]))})
    restored = handed(fitted, box({"a": ["high", "new", "low"]}))
    assert restored["a"].dtype == pl.Enum(["low", "high", "new"])
    assert restored["a"].to_physical().to_list() == [1, 2, 0]


def test_a_model_of_arrays_gets_numbers():
    given = through_csv(ROWS[["float", "int", "flag"]], dtype="category")
    restored = handed(np.ones((3, 3)), given)
    assert restored.dtype == float
    np.testing.assert_array_equal(restored, ROWS[list(given)].to_numpy(dtype=float))


def test_a_model_of_object_arrays_gets_its_cells():
    rows = ROWS[["int", "words", "numerals"]]
    restored = handed(rows.to_numpy(), through_csv(rows))
    assert repr(restored.tolist()) == repr(rows.to_numpy().tolist())


@pytest.mark.parametrize("is_pickled", [False, True])
def test_a_column_that_the_model_drops_may_hold_anything(is_pickled):
    X = pd.DataFrame({"id": np.arange(20), "a": np.arange(20.0) % 7})
    model = make_pipeline(
        make_column_transformer(("drop", ["id"]), remainder="passthrough"), Ridge()
    )
    explainer = cs.ConceptExplainer(model).fit(X, X.a)
    expected = explainer.transform(X)
    if is_pickled:
        explainer = pickle.loads(pickle.dumps(explainer))
    np.testing.assert_allclose(explainer.transform(X.assign(id="A-1")), expected)


def test_partitions_are_scored_as_the_model_scores_the_rows():
    rng = np.random.default_rng(0)
    X = ROWS[["flags with gaps", "words", "numbers as objects"]].iloc[rng.integers(3, size=90)]
    X = X.reset_index(drop=True)
    y = X["words"].isna() + rng.normal(size=90) / 3
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge())
    explainer = cs.ConceptExplainer(model).fit(X[:45], y[:45])
    parts = dd.from_pandas(X.assign(y=y)[45:], npartitions=2)
    table = explainer.report(parts[list(X)], parts["y"], include="ablation")["ablation"]
    expected = explainer.estimator_.score(X[45:], y[45:])
    assert table["baseline_score"].dropna().iloc[0] == pytest.approx(expected)


@pytest.mark.parametrize("box", [pd.DataFrame, pl.DataFrame])
def test_sampled_contributions_see_fractions_where_fit_saw_integers(box):
    model = cs.as_estimator(lambda X: np.asarray(X["a"] * 2.0), task="regression")
    explainer = cs.ConceptExplainer(model).fit(box({"a": [1, 1, 1], "b": [0, 1, 2]}))
    values = explainer.transform(box({"a": [1.75], "b": [0]}))
    np.testing.assert_allclose(values, [[1.5, 0]])
