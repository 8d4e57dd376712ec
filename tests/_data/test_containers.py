import tracemalloc
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import FAST, assert_adds_up, assert_same_tables, toy
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from xgboost import XGBClassifier

import concept_sklearn as cs

pytestmark = pytest.mark.filterwarnings("ignore:No missing value", "ignore:X does not have valid")
TREE = {"M": {"A": [0, 1], "B": [2], "C": [3, 4]}}
STRATEGIES = [cs.PermutationAblation(2), "retrain", "shap_marginal", cs.MissingAblation("median")]


def report(model, X, y, ablation=STRATEGIES):
    budget = cs.AgnosticAttribution(4) if isinstance(model, KNeighborsClassifier) else None
    explainer = cs.ConceptExplainer(model, TREE, ablation=ablation, attribution=budget, cv=0.5)
    return explainer.fit(X, y).report()


def numbers_of(report):
    return {name: t.reset_index(drop=True).select_dtypes("number") for name, t in report.items()}


def toy_rows(model):
    X, y = toy(n=160, missing=isinstance(model, LGBMClassifier))
    return X.mask(X.abs() < 0.3, 0.0), y


@cache
def numbers_on_pandas(model):
    return numbers_of(report(model, *toy_rows(model)))


BOXES = {
    "array": lambda X: X.to_numpy(),
    "repeated index": lambda X: X.set_axis(np.arange(len(X)) % 7),
    "nullable": lambda X: X.astype("Float64"),
    "arrow": lambda X: X.astype("double[pyarrow]"),
    "polars": pl.from_pandas,
    "csr": sparse.csr_matrix,
}
# The code for each kind of model treats these as one of the above, so one model will do.
VARIANTS = {
    "list": lambda X: X.to_numpy().tolist(),
    "two-level index": lambda X: X.set_axis(pd.MultiIndex.from_arrays([X.a > 0, X.b])),
    "csc array": sparse.csc_array,
}
LINEAR = LogisticRegression(tol=1e-12)
MODELS = [LINEAR, LGBMClassifier(**FAST), KNeighborsClassifier()]


@pytest.mark.parametrize(
    ("model", "box"),
    [*product(MODELS, BOXES), *product([LINEAR], VARIANTS)],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_the_same_values_give_the_same_report(model, box):
    if box == "arrow" and isinstance(model, LGBMClassifier):
        pytest.skip("LightGBM itself refuses this container")
    X, y = toy_rows(model)
    boxed = (BOXES | VARIANTS)[box](X)
    assert_same_tables(numbers_on_pandas(model), numbers_of(report(model, boxed, y)), 1e-6)


def mixed():
    X, y = toy(n=200)
    text = pd.Series(np.array(["u", "v", "w"])[np.digitize(X.a, [-0.5, 0.5])], dtype=object)
    days = pd.Timestamp("2020") + pd.to_timedelta((9 * X.d).round(), "D")
    columns = {
        "a": text,
        "b": X.b > 0,
        "c": (3 * X.c).astype(int),
        "d": days.mask(X.e > 1),
        "e": X.e.mask(X.d > 1),
    }
    return pd.DataFrame(columns), y


def as_days(X):
    return (np.asarray(X, dtype="datetime64[D]") - np.datetime64("2020")) / np.timedelta64(1, "D")


def mixed_report(X, y):
    """Return the report, and the containers and dtypes that the model was given."""
    seen = set()

    def spy(rows):
        seen.add((type(rows), *map(str, rows.dtypes)))
        return rows

    encoder = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["a"]),
        (FunctionTransformer(as_days), ["d"]),
        remainder=FunctionTransformer(
            lambda rows: np.asarray(
                rows.to_numpy(na_value=np.nan, dtype=float) if hasattr(rows, "iloc") else rows,
                float,
            )
        ),
    )
    model = make_pipeline(
        FunctionTransformer(spy),
        encoder,
        SimpleImputer(),
        LogisticRegression(tol=1e-12, max_iter=999),
    )
    return report(model, X, y, [*STRATEGIES, cs.ConditionalAblation(1)]), seen


@pytest.fixture(scope="module")
def plain_mixed_report():
    return mixed_report(*mixed())[0]


@pytest.mark.parametrize(
    "box",
    [
        lambda X: X.astype({"a": "category", "c": "int8"}),
        lambda X: X.astype({"a": "string", "b": "boolean", "c": "Int64", "e": "Float64"}),
        lambda X: X.astype({"a": "string[pyarrow]", "b": "bool[pyarrow]", "c": "int64[pyarrow]"}),
        pl.from_pandas,
        lambda X: pl.from_pandas(X).cast({"a": pl.Categorical, "d": pl.Date}),
        lambda X: pl.from_pandas(X).cast({"a": pl.Enum(list("uvw"))}),
    ],
)
def test_mixed_dtypes_reach_the_model_as_they_were_fitted(box, plain_mixed_report):
    X, y = mixed()
    boxed_report, seen = mixed_report(box(X), y)
    assert_same_tables(plain_mixed_report, boxed_report, 1e-6)
    assert len(seen) == 1


@pytest.mark.parametrize(
    "dtype",
    ["timestamp[us][pyarrow]", "date32[pyarrow]", "datetime64[ns, UTC]", object, "period[D]"],
)
def test_every_kind_of_date_is_ordered(dtype):
    X, _ = mixed()
    dates = X.d.dt.tz_localize("UTC") if "UTC" in str(dtype) else X.d.astype(dtype)
    ours, expected = (
        cs.feature_correlation(TREE, Z, matrix="features") for Z in (X.assign(d=dates), X)
    )
    np.testing.assert_allclose(ours, expected)


def test_other_containers_are_converted_to_the_fitted_one(credit):
    X, y, graph = credit
    on_pandas = cs.ConceptExplainer(HistGradientBoostingClassifier(max_iter=5), graph).fit(X, y)
    on_polars = cs.ConceptExplainer(HistGradientBoostingClassifier(max_iter=5), graph).fit(
        pl.from_pandas(X), y
    )
    for rows in (pl.from_pandas(X), X.to_numpy(), X.astype({"sex": object}), X):
        for explainer in (on_pandas, on_polars):
            np.testing.assert_allclose(explainer.transform(rows), on_pandas.transform(X), atol=1e-9)
    outage = on_polars.outage("Applicant", pl.from_pandas(X), y)
    pd.testing.assert_frame_equal(outage, on_pandas.outage("Applicant", X, y))


def test_absent_entries_stay_missing_for_xgboost():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"k": rng.integers(40, size=400).astype(str), "x": rng.normal(size=400)})
    y = (X.k.astype(int) % 2 + X.x > 0.5).astype(int)
    encoder = make_column_transformer((OneHotEncoder(), ["k"]), remainder="passthrough")
    explainer = cs.ConceptExplainer(make_pipeline(encoder, XGBClassifier(n_estimators=10))).fit(
        X, y
    )
    assert_adds_up(explainer, X, 1e-4)
    fast = explainer.report(X, y)
    assert fast.meta["attribution"]["routes"] == ["tree engine"]
    native = (
        explainer.set_params(engine="native")
        .fit(X, y)
        .report(X, y, include=["ablation", "importance_sum"])
    )
    assert_same_tables({name: fast[name] for name in native}, native, 1e-4)


def test_a_wide_sparse_matrix_is_not_densified():
    rng = np.random.default_rng(0)
    cells = (np.ones(100_000), (np.arange(100_000) % 20_000, rng.integers(6000, size=100_000)))
    X = sparse.csr_matrix(cells)
    y = np.asarray(X[:, :900].sum(axis=1)).ravel() > 0
    graph = {"M": [f"{digit}*" for digit in range(10)]}
    explainer = cs.ConceptExplainer(LogisticRegression(), graph).fit(X, y)
    tracemalloc.start()
    skipped = explainer.report(X, y).meta["skipped"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 6000 * 8 / 4
    assert "square matrix" in skipped["feature_correlation"]
