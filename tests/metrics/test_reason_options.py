"""The options of `reasons`, on a model whose contributions are its centred columns."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import concept_sklearn as cs
from concept_sklearn._evaluation import RowExplainer

GRAPH = cs.ConceptGraph.from_dict({"M": {"A": {"Inner": ["a", "b"]}, "B": ["c"]}}).with_metadata(
    {"A": {"reason": "Outer"}, "Inner": {"reason": "Nearest"}, "b": {"reason": "Own"}}
)
X = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=list("abc"))
ROW = pd.DataFrame({"a": [3.0], "b": 2.0, "c": 1.0}, index=["applicant"])
ORIGIN = 0 * ROW


def fitted(**options):
    return cs.ConceptExplainer(LinearRegression(), GRAPH, **options).fit(X, X.sum(axis=1))


def test_level_inherits_the_nearest_reason_text():
    reasons = fitted().reasons(ROW, reference=ORIGIN, level=3)
    assert reasons["reason"].tolist() == ["Nearest", "Own", "c"]
    assert reasons["contribution"].tolist() == pytest.approx([3, 2, 1])
    assert reasons["leading_value"].tolist() == [3, 2, 1]
    assert fitted(level=3).reasons(ROW, reference=ORIGIN).equals(reasons)


def test_a_reference_is_explained_once_until_it_changes(monkeypatch):
    explainer, reference = fitted(), X.copy()
    first = explainer.reasons(ROW, reference=reference)
    sizes, explain = [], RowExplainer.contributions
    monkeypatch.setattr(
        RowExplainer, "contributions", lambda self, X: sizes.append(len(X)) or explain(self, X)
    )
    assert explainer.reasons(ROW, reference=reference).equals(first)
    assert sizes == [1]
    reference.iloc[:] = 0
    assert explainer.reasons(ROW, reference=reference).contribution.sum() == pytest.approx(6)


def test_small_reasons_are_left_out():
    explainer = fitted()
    assert explainer.reasons(ROW, reference=ORIGIN, min_contribution=1.5).path.tolist() == ["M/A"]
    assert explainer.reasons(ROW, min_contribution=100).empty
    for name, bad in [("level", -1), ("min_contribution", -1), ("min_contribution", np.nan)]:
        with pytest.raises(ValueError, match=name):
            explainer.reasons(ROW, **{name: bad})


def test_leading_value_is_the_rows_own():
    mixed = X.assign(c=np.where(X["c"] > 0, "rent", "own")).set_axis([7] * 50)
    encoder = make_column_transformer((OneHotEncoder(), ["c"]), remainder="passthrough")
    explainer = cs.ConceptExplainer(make_pipeline(encoder, LinearRegression()), GRAPH)
    explainer.fit(mixed, X.sum(axis=1).to_numpy())
    reasons = explainer.reasons(mixed.reset_index(drop=True))
    cells = zip(reasons["row"], reasons["leading_column"], strict=True)
    assert reasons["leading_value"].tolist() == [mixed[name].iloc[row] for row, name in cells]
    assert "rent" in reasons["leading_value"].tolist()

    matrix = sparse.csr_matrix(X.clip(lower=0).to_numpy())
    explainer = cs.ConceptExplainer(LinearRegression(), {"M": [0, 1, 2]})
    reasons = explainer.fit(matrix, matrix @ [1, -1, 1]).reasons(matrix)
    want = matrix.toarray()[reasons["row"], reasons["leading_column"].astype(int)]
    np.testing.assert_array_equal(reasons["leading_value"], want)


def summing(metadata):
    """Explain a score that adds its columns, and counts a missing value as 9."""
    graph = cs.ConceptGraph.from_dict({"M": {"A": {"Inner": ["a", "b"]}, "B": ["c"]}})
    model = cs.as_estimator(lambda X: X.fillna(9).sum(axis=1), task="regression")
    return cs.ConceptExplainer(model, graph.with_metadata(metadata)).fit(X)


def test_where_higher_is_better_the_reasons_are_the_points_lost():
    row = pd.DataFrame({"a": [1.0], "b": -5.0, "c": -2.0})
    options = {"reference": ORIGIN, "higher_is_better": True}
    reasons = fitted().reasons(row, **options)
    assert reasons["contribution"].tolist() == pytest.approx([-4, -2])
    assert reasons["leading_column"].tolist() == ["b", "c"]
    assert fitted().reasons(row, min_contribution=3, **options).path.tolist() == ["M/A"]
    assert fitted().reasons(ROW, **options).empty
    with pytest.raises(ValueError, match="True or False"):
        fitted().reasons(row, higher_is_better="no")


@pytest.mark.parametrize(
    ("metadata", "level", "expected"),
    [
        ({}, 1, ["A", "A", "A: a is missing"]),
        ({"A": {"reason": "Low"}, "a": {"reason": "Own"}}, 1, ["Low", "Low", "A: a is missing"]),
        ({"A": {"reason": "Low"}}, 3, ["Low", "Low", "a is missing"]),
        ({"M": {"reason_missing": "None"}, "A": {"reason": "Low"}}, 1, ["Low", "Low", "None"]),
        ({"a": {"reason": "Own", "reason_missing": "No a"}}, 1, ["Own", "A", "No a"]),
        ({"Inner": {"reason": "Near"}, "b": {"reason": "B"}}, 1, ["Near", "B", "A: a is missing"]),
    ],
)
def test_the_text_follows_the_leading_column_and_its_value(metadata, level, expected):
    rows = pd.DataFrame({"a": [3, 1, np.nan], "b": [1.0, 3, 1], "c": 0.0})
    reasons = summing(metadata).reasons(rows, top=1, reference=ORIGIN, level=level)
    assert reasons["reason"].tolist() == expected
