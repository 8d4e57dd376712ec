"""What a check shows on its page, in a notebook, when printed and in its workbook."""

import re
from html import unescape

import numpy as np
import pytest
from helpers import toy
from pandas import read_excel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from concept_sklearn import ConceptExplainer

GRAPH = {"M": {"<u>Bank": ["a", "b"], "Vendor": ["c"], "Noise": ["d", "e"]}}
TABLES = ["importance_sum", "concept_skill"]


def reviewed(task):
    X, y = toy(task, n=3000)
    explainer = ConceptExplainer(FrozenEstimator(LogisticRegression().fit(X, y)), GRAPH).fit(X, y)
    return explainer, explainer.report(X[:1500], y[:1500], include=TABLES), X[1500:], y[1500:]


@pytest.fixture(scope="module")
def binary():
    return reviewed("binary")


def page_of(night, tmp_path, **options):
    night.to_html(tmp_path / "night.html", **options)
    return (tmp_path / "night.html").read_text("utf-8").split("</head>")[1]


def text_of(source):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", source)).split())


def test_every_view_has_the_status_the_faults_and_the_waiver(binary, tmp_path):
    explainer, review, X, y = binary
    week = np.repeat([1, 2, 3], 500)
    X = X.assign(
        a=X.a.mask((week >= 2) & (np.arange(1500) % 5 == 0), 9999),
        b=X.b.mask(week == 1, 0),
        c=X.c.mask(week == 3, 0),
    )
    waive = {("gone_constant", "Vendor"): "<u>Agreed"}
    labels = np.where(week == 3, np.nan, y)
    night = explainer.check(X, labels, against=review, periods=week, waive=waive)
    page = page_of(night, tmp_path, about={"Run": "<u>7"}, commentary="<u>Seen")
    assert "<u>" not in page + night._repr_html_()
    assert "Run <u>7" in text_of(page)

    night.to_excel(tmp_path / "night.xlsx")
    overview = " ".join(read_excel(tmp_path / "night.xlsx", engine="openpyxl").to_numpy().flat)
    for text in (text_of(page), text_of(night._repr_html_()), str(night), overview):
        assert re.search(r"FAIL\.? Broken: “a” in “<u>Bank”", text)
        assert all(message in text for message in night.findings()["message"])
        assert "It has held since period 2." in text
        assert "It began in period 1, and has ended." in text
        assert "Waived: <u>Agreed" in text
        assert "500 without a label yet" in text
    assert str(night).startswith("FAIL")
    assert re.search(r"Values of “a” [^|]* 9999 in 20\.0% .* Rows 1,500 500", text_of(page))


def test_the_score_and_slope_stand_beside_those_of_the_review(binary, tmp_path):
    explainer, review, X, y = binary
    X = X.assign(c=X.c.to_numpy()[::-1])
    text = text_of(page_of(explainer.check(X, y, against=review), tmp_path))
    before, now = review.performance["value"][0], roc_auc_score(y, explainer.decision_function(X))
    assert re.search(rf"ROC AUC 95% interval {before:.4f} \S+ to \S+ {now:.4f}", text)
    slope = review["concept_skill"]["slope"]["M/Vendor"]
    assert re.search(rf"believes\) {slope:.2f} -?0\.0\d", text)


def test_a_pass_and_a_night_that_cannot_be_judged_say_why(binary, tmp_path):
    explainer, review, X, _ = binary
    clean = text_of(page_of(explainer.check(X, against=review), tmp_path))
    assert "PASS The checks that ran found nothing" in clean
    assert re.search("could not run.*stopped_working", clean)

    # No row reaches the model, so the report has no tables, but a caveat.
    refused = explainer.check(X.assign(a="<u>N/A"), against=review)
    for text in (text_of(page_of(refused, tmp_path)), text_of(refused._repr_html_()), str(refused)):
        assert "FAIL" in text
        assert "<u>N/A" in text
        assert all(note in text for note in refused.meta["notes"])
    refused.to_excel(tmp_path / "night.xlsx")
    assert str(explainer.check(X[:5], against=review)).startswith("WARN. There are too few rows")


def test_of_several_classes_the_table_has_the_shift_that_the_finding_quotes(tmp_path):
    explainer, review, X, _ = reviewed("multiclass")
    text = text_of(page_of(explainer.check(X.assign(c=0.0), against=review), tmp_path))
    shift = re.search(r"moves the output by (\S+)", text)[1]
    assert re.search(rf"deviations of the output toward class \d – {shift}", text)
