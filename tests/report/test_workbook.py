"""The workbook, as openpyxl and pandas read it back."""

from collections import defaultdict

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import FAST, GRAPH, ROOT, toy
from lightgbm import LGBMRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score

import concept_sklearn as cs
from concept_sklearn.report.tables import OUTPUTS


def full_report(task):
    """Return a report with every table that the task allows, and the model's held-out rows."""
    X, y = toy(task, n=500)
    model = Ridge() if task == "regression" else LogisticRegression()
    options = {} if task == "regression" else {"pos_label": 1}
    explainer = cs.ConceptExplainer(model, GRAPH, **options).fit(X[:200], y[:200])
    rival = model.fit(X[:100], y[:100])
    X, y, rng = X[200:], y[200:], np.random.default_rng(0)
    labels = {name: rng.choice(["=1+1", "-b"], 300) for name in ("segments", "protected")}
    if task == "binary":
        labels |= {"favourable": 0}
    report = explainer.report(
        X,
        y,
        groups=np.arange(300) // 2,
        periods=np.arange(300) // 150,
        challengers={"=rival": rival},
        **labels,
    )
    return report, explainer, X, y


def report_of_counts():
    """Return a report with the outputs that need an exposure, a baseline or gaps."""
    X, rates = toy("positive", n=400, missing=True)
    y, exposure = np.random.default_rng(0).poisson(rates), np.linspace(0.5, 1, 400)
    explainer = cs.ConceptExplainer(LGBMRegressor(objective="poisson", **FAST), GRAPH)
    explainer.fit(X[:200], y[:200], exposure=exposure[:200])
    include = ["column_values", "ablation"]
    return explainer.report(
        X[200:], y[200:], exposure=exposure[200:], baseline=X[:200], include=include
    )


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    report, explainer, X, y = full_report("binary")
    path = tmp_path_factory.mktemp("workbook") / "review.xlsx"
    report.to_excel(path, dominant_share=0.31)
    return report, path, roc_auc_score(y, explainer.predict_proba(X)[:, 1])


def test_it_opens_on_the_score_and_the_findings(binary):
    report, path, auc = binary
    book = openpyxl.load_workbook(path)
    assert book.active.title == book.sheetnames[0] == "overview"
    lines = list(book.active.values)
    assert "LogisticRegression" in dict(lines)["Model"]
    assert f"{auc:.3f}" in dict(lines)["Score"]
    assert "95% interval" in dict(lines)["Score"]
    messages = [text for item, text in lines if item.startswith("Finding (")]
    assert messages == report.findings(dominant_share=0.31)["message"].tolist()
    limits = pd.read_excel(path, "checks", index_col="code")["limit"]
    assert "0.31" in limits["dominant_concept"]


def test_formats_change_no_number_and_no_text(binary):
    report, path, _ = binary
    sheets = pd.read_excel(path, sheet_name=None)
    frames = {name: table.reset_index() for name, table in report.items()}
    frames |= {"performance": report.performance, "challengers": report.challengers}
    for name, frame in frames.items():
        assert list(sheets[name]) == list(frame)
        numbers = frame.select_dtypes(float)
        np.testing.assert_allclose(sheets[name][list(numbers)], numbers, rtol=1e-14)
    assert sheets["challengers"]["challenger"][0] == "=rival"
    assert sheets["calibration"]["n_rows"].sum() == 300

    book = openpyxl.load_workbook(path)
    assert not any(cell.data_type == "f" for sheet in book for row in sheet.rows for cell in row)
    for sheet in book.worksheets[1:]:
        assert (sheet.auto_filter.ref, sheet.freeze_panes) == (sheet.dimensions, "B2")
    columns = {title.value: cells for title, *cells in book["summary"].columns}
    assert columns["importance_share"][0].number_format == "0.00%"
    tiny = [cell for cell in columns["p_adjusted"] if cell.value and cell.value < 1e-4]
    assert {cell.number_format for cell in tiny} == {"0.00E+00"}  # and not 0.0000


def test_every_sheet_is_in_the_index_and_every_column_is_defined(binary, tmp_path):
    paths, seen = [binary[1]], defaultdict(set)
    for task in ("multiclass", "regression"):
        paths.append(tmp_path / f"{task}.xlsx")
        full_report(task)[0].to_excel(paths[-1])
    paths.append(tmp_path / "counts.xlsx")
    report_of_counts().to_excel(paths[-1])
    for path in paths:
        book = openpyxl.load_workbook(path)
        titles_of = {sheet.title: next(sheet.values) for sheet in book}
        defined = pd.read_excel(path, "definitions")
        assert defined[defined["definition"].isna()][["sheet", "column"]].values.tolist() == []
        for name, header in titles_of.items():
            titles = {title for title in header if not title.startswith("M/")}  # as in a matrix
            assert titles <= set(defined.loc[defined["sheet"] == name, "column"])
            seen[name] |= titles
        index = [(item, text) for item, text in book["overview"].rows if item.hyperlink]
        assert [item.value for item, _ in index] == book.sheetnames[1:]
        for item, text in index:
            assert (item.hyperlink.location, item.hyperlink.target) == (f"'{item.value}'!A1", None)
            assert text.value, item.value
    for name, output in OUTPUTS.items():
        if output.compute:  # the reference must list no column that does not exist
            assert seen[name] and set(output.columns) <= seen[name], name


def test_a_report_of_the_first_release_exports(tmp_path):
    cs.ConceptReport.load(ROOT / "tests" / "files" / "format_1.report").to_excel(
        tmp_path / "r.xlsx"
    )
    sheets = pd.read_excel(tmp_path / "r.xlsx", sheet_name=None, keep_default_na=False)
    assert "performance" not in sheets
    assert dict(sheets["overview"].values)["Score"].startswith("None.")
    assert sheets["definitions"]["definition"].ne("").all()
