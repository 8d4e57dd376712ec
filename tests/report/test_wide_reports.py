"""Without a graph every column is a concept, so the matrices by concept grow with the square."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import concept_sklearn as cs


def correlation_report(n_columns):
    """The columns are independent, apart from two pairs with a negative correlation."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, n_columns))).add_prefix("x")
    X["x7"] = -X["x3"]
    X.iloc[:, -1] = X.iloc[:, -1] / 4 - X["x5"]
    explainer = cs.ConceptExplainer(Ridge()).fit(X[:20], X["x0"][:20])
    return explainer.report(X[20:], include=["feature_correlation"]), X[20:]


@pytest.fixture(scope="module")
def wide():
    return correlation_report(601)


def test_a_small_matrix_has_its_sheet(tmp_path):
    correlation_report(10)[0].to_excel(tmp_path / "r.xlsx")
    sheets = pd.read_excel(tmp_path / "r.xlsx", sheet_name=None, index_col=0)
    assert sheets["feature_correlation_concepts"].shape == (10, 10)
    assert "sheet: feature_correlation. " in sheets["overview"].at["Left out", "statement"]


def test_the_workbook_names_the_matrix_that_it_leaves_out(wide, tmp_path):
    report, _ = wide
    report.to_excel(tmp_path / "r.xlsx")
    sheets = pd.read_excel(tmp_path / "r.xlsx", sheet_name=None, index_col=0)
    name = "feature_correlation_concepts"
    assert name not in {*sheets, *sheets["overview"].index, *sheets["definitions"].index}
    assert name in sheets["overview"].at["Left out", "statement"]
    closest = sheets["feature_correlation"].set_index("name")["closest"]
    assert closest["x600"].endswith("/x5")

    report.save(tmp_path / "r.report")
    assert cs.ConceptReport.load(tmp_path / "r.report").matrices[name].shape == (601, 601)


def test_a_figure_too_wide_to_see_shows_the_strongest_pairs(wide):
    report, X = wide
    figure = report.plot("feature_correlation")
    shown = [label.strip() for label in figure.data[0].x]
    assert {"x3", "x7", "x5", "x600"} <= set(shown)
    assert "40 of 601" in figure.layout.title.text
    expected = X[shown].corr("spearman").abs().to_numpy()
    is_pair = ~np.eye(40, dtype=bool)
    np.testing.assert_allclose(figure.data[0].z[is_pair], expected[is_pair], atol=1e-6)
    assert report.plot("feature_correlation_concepts").data[0].z.shape == (601, 601)
