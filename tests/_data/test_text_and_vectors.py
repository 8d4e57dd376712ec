"""Columns of free text or of vectors, through every table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from concept_sklearn import ConceptExplainer, MissingAblation
from concept_sklearn._data import (
    associations,
    column,
    fill_columns,
    null_mask,
    row_hashes,
    typical_value,
)

GRAPH = {"M": {"Noise": ["a"], "Signal": ["b"]}}


def rows(kind, library="pandas", n=80, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    vectors = rng.normal(size=(n, 3)) + 2 * y[:, None]
    cells = {
        "arrays": vectors if library == "polars" else list(vectors),
        "lists": vectors.tolist(),
        "text": [f"{['bad', 'good'][label]} item {row}" for row, label in enumerate(y)],
    }[kind]
    return pytest.importorskip(library).DataFrame({"a": rng.normal(size=n), "b": cells}), y


def unpacked(X):
    return np.column_stack([X["a"], X["b"].to_list()])


@pytest.mark.parametrize(
    ("kind", "library"),
    [("arrays", "pandas"), ("arrays", "polars"), ("lists", "polars"), ("text", "pandas")],
)
def test_every_table_is_made_and_says_what_it_cannot_read(kind, library):
    X, y = rows(kind, library)
    step = FunctionTransformer(unpacked)
    if kind == "text":
        step = make_column_transformer((TfidfVectorizer(), "b"), remainder="passthrough")
    strategies = ["conditional", "retrain", MissingAblation("median")]
    model = make_pipeline(step, LogisticRegression())
    explainer = ConceptExplainer(model, GRAPH, ablation=strategies, random_state=0).fit(X, y)
    X, y = rows(kind, library, seed=1)
    report = explainer.report(X, y, protected=y, sample_weight=1 + np.arange(len(y)) % 3)
    assert report.matrices["feature_correlation"].loc["b"].isna().all()
    drops = report.ablation.loc["M/Signal"].set_index("strategy")
    assert (drops.drop_mean > 0.2).all()
    assert "not read" in drops.note["conditional"]
    assert "not read" in report.proxy_strength.note["M/Signal"]
    assert report.proxy_strength.note["M/Noise"] == ""


def test_vectors_that_repeat_or_are_missing_are_no_categories():
    X = pd.DataFrame({"a": np.arange(20.0), "b": [[1], None, [2, 3], [2, 3]] * 5})
    assert np.isnan(associations(X)[1]).all()
    assert null_mask(X).sum(axis=0).tolist() == [0, 5]
    assert typical_value(X.b) == [2, 3]
    for table in (X, X.to_numpy()):
        assert column(fill_columns(table, [1], [[2, 3]]), 1).tolist() == [[2, 3]] * 20


def test_retraining_leaves_a_word_in_text_that_is_often_blank():
    X, y = rows("text")
    X.loc[::3, "b"] = ""
    step = make_column_transformer((TfidfVectorizer(), "b"), remainder="passthrough")
    model = make_pipeline(step, LogisticRegression())
    explainer = ConceptExplainer(model, GRAPH, ablation="retrain", cv=2, random_state=0).fit(X, y)
    assert explainer.report(include=["ablation"]).ablation.drop_mean["M/Signal"] > 0.2


def test_catboost_gives_its_own_contributions_for_text():
    catboost = pytest.importorskip("catboost")
    X, y = rows("text")
    model = catboost.CatBoostClassifier(
        5, depth=2, text_features=["b"], verbose=0, allow_writing_files=False, thread_count=1
    )
    explainer = ConceptExplainer(model, GRAPH).fit(X, y)
    pool = catboost.Pool(X, text_features=["b"])
    own = explainer.estimator_.get_feature_importance(pool, type="ShapValues")
    np.testing.assert_allclose(explainer.transform(X), own[:, :-1], atol=1e-9)


def odd_column(kind, numbers):
    """A cell per number. Zero is missing."""
    if kind == "bytes":
        return pd.Series([bytes([255, n]) if n else None for n in numbers], dtype=object)
    arrow = pytest.importorskip("pyarrow")
    dtype = pd.ArrowDtype(arrow.list_(arrow.int64()))
    return pd.Series([[1, n] if n else None for n in numbers], dtype=dtype)


@pytest.mark.parametrize("kind", ["bytes", "arrow lists"])
def test_a_dropped_column_that_pandas_cannot_hash_is_in_the_data_hash(kind):
    X, y = rows("text")
    X["b"] = odd_column(kind, range(len(X)))
    model = make_pipeline(make_column_transformer(("passthrough", ["a"])), LogisticRegression())
    explainer = ConceptExplainer(model, GRAPH, cv=2, random_state=0).fit(X, y)
    hashes = [explainer.report().meta["data_hash"]]
    X, y = rows("text", seed=1)
    for numbers in ([1, 2], [1, 2], [2, 1], [0, 0]):
        X["b"] = odd_column(kind, numbers * 40)
        hashes.append(explainer.report(X, y, include="importance_sum").meta["data_hash"])
    assert hashes[1] == hashes[2]
    assert len(set(hashes)) == 4


def test_a_row_keeps_its_hash_beside_bytes_that_are_not_text():
    X = pd.DataFrame({"a": [b"text", None, 3, b"\xff", b"\xfe"]})
    assert row_hashes(X)[:3].tolist() == row_hashes(X[:3]).tolist()
    assert len(set(row_hashes(X))) == len(X)
