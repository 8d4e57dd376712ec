"""The review's first screen, its end, and how it prints and fits a phone."""

import re
import shutil
import subprocess
from datetime import UTC, date, datetime
from html import unescape

import numpy as np
import pandas as pd
import pytest
from helpers import FAST, GRAPH, ROOT, toy
from lightgbm import LGBMClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from concept_sklearn import ConceptExplainer, ConceptGraph, ConceptReport

TITLE = 'Review "</style><u>7'
ABOUT = {"Model ID": "PD-7", "<u>Author": "<u>A. Roe"}
NUMBER = re.compile(r"(?<![\w.])\d[\d,]*\.\d+%?")
LAPTOP = {"width": 1280, "height": 720}


@pytest.fixture(scope="module")
def rows():
    X, y = toy(n=1200, missing=True)
    return X, pd.Series(np.where(y, "yes", "no"), name="defaulted")


@pytest.fixture(scope="module")
def explainer(rows):
    X, y = rows
    # Enough concepts for the table to run over a printed page.
    tree = GRAPH["M"] | {"Noise": {f"Part {number}": ["d", "e"] for number in range(40)}}
    graph = ConceptGraph.from_dict({"M": tree})
    model = LGBMClassifier(**FAST)
    return ConceptExplainer(model, graph, ablation=["permutation", "missing"]).fit(X[:600], y[:600])


@pytest.fixture(scope="module")
def report(rows, explainer):
    X, y = rows
    stumps = LGBMClassifier(num_leaves=2, **FAST).fit(X[:600], y[:600])
    return explainer.report(
        X[600:],
        y[600:],
        include=["importance_sum", "ablation", "concept_disparity", "attribution_drift"],
        protected={"sex": np.where(X.a[600:] > 0, "F", "M")},
        periods=np.where(X.c[600:] > 0, 2025, 2024),
        favourable="no",
        challengers={"stumps": stumps},
    )


@pytest.fixture(scope="module")
def page(report, tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    path = tmp_path_factory.mktemp("page") / "review.html"
    report.to_html(path, title=TITLE, about=ABOUT, commentary="Fit <u>for use.\n\nFor a year.")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport=LAPTOP)
        page.set_default_timeout(120_000)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        yield page
        browser.close()


def text_of(report, tmp_path, **options):
    report.to_html(tmp_path / "review.html", **options)
    source = (tmp_path / "review.html").read_text()
    source = re.sub(r"<(script|style).*?</\1>", "", source, flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", source)).split())


def test_the_first_screen(page, rows, explainer, report):
    X, y = (each[600:] for each in rows)
    page.set_viewport_size(LAPTOP)
    page.evaluate("scrollTo(0, 0)")
    labels, texts = (page.locator(f"#cover {tag}").all_inner_texts() for tag in ("dt", "dd"))
    cover = dict(zip(labels, texts, strict=True))
    auc = roc_auc_score(y, explainer.predict_proba(X)[:, 1])
    assert cover["Model"].startswith("LGBMClassifier")
    assert cover["Target"].startswith("defaulted (binary")
    assert cover["Positive class"] == f"'yes', in {(y == 'yes').mean():.1%} of rows"
    assert cover["Score"].startswith(f"ROC AUC {auc:.4f} (95% interval")
    assert cover["Date"].startswith(report.meta["date"])
    assert ABOUT.items() <= cover.items()
    decided, is_positive = explainer.predict(X) == "yes", y == "yes"
    assert re.findall(NUMBER, cover["Cut-off"]) == [
        f"{each.mean():.1%}" for each in (decided, decided[is_positive], decided[~is_positive])
    ]
    predicted = explainer.predict_proba(X)[:, 1].mean()
    expected = f"{predicted:.1%} on average, against an actual {is_positive.mean():.1%}"
    assert expected in cover["Calibration"]
    assert page.locator("#findings li").first.bounding_box()["y"] < LAPTOP["height"] - 40
    assert page.locator("#commentary p").all_inner_texts() == ["Fit <u>for use.", "For a year."]
    assert page.locator("u").count() == 0


def test_every_number_in_a_finding_is_in_the_tables_that_it_links_to(page, report):
    findings = report.findings()
    assert {"outage_moves_decisions", "group_gap", "drift"} <= set(findings["code"])
    for message in findings["message"]:
        links = page.locator("#findings p", has_text=message).locator(".evidence").all()
        assert links, message
        cells = " ".join(page.locator(link.get_attribute("href")).text_content() for link in links)
        assert set(NUMBER.findall(message)) <= set(NUMBER.findall(cells)), message


def test_findings_are_numbered_by_question_and_cause(page, report):
    findings = report.findings()
    numbers = page.locator(".numbered > b").all_inner_texts()
    assert numbers == [str(number + 1) for number in range(len(numbers))]
    on_sex = page.locator("h3:has-text('Whom does it treat') + ol > li")
    assert on_sex.count() == 1
    text = on_sex.inner_text()
    about_sex = findings[findings["code"].isin(["adverse_impact", "group_gap"])]
    assert about_sex["code"].nunique() == 2
    for finding in about_sex.itertuples():
        assert finding.message in text
        assert text.count(finding.action) == 1
    drift = findings["message"][findings["code"] == "drift"].iloc[0]
    assert drift in page.locator("h3:has-text('Is it stable') + ol").inner_text()


def test_print(page, tmp_path):
    if shutil.which("pdftotext") is None:
        pytest.skip("pdftotext is not on PATH")
    page.click("#open-all")
    page.pdf(path=tmp_path / "review.pdf", prefer_css_page_size=True)
    page.click("#close-all")

    def read(option):
        command = ["pdftotext", option, tmp_path / "review.pdf", "-"]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    sheets = read("-layout").split("\f")[:-1]
    for number, sheet in enumerate(sheets, start=1):
        assert f"Page {number} of {len(sheets)}" in sheet
        assert TITLE in sheet
    with_table = [sheet for sheet in sheets if re.search(r"Part \d+ +2 +\d", sheet)]
    assert len(with_table) > 1
    assert all("Adjusted" in sheet for sheet in with_table)
    assert "What each concept weighs" in sheets[0] + sheets[1]
    appendix = next(n for n, sheet in enumerate(sheets) if sheet.split()[0] == "Appendix")
    assert "Validated by" in sheets[appendix - 1]
    assert "Data hash" in "".join(sheets[appendix:])  # which is folded on screen
    boxes = read("-bbox")
    assert float(re.search(r'<page width="([\d.]+)', boxes)[1]) == pytest.approx(595, abs=1)
    assert max(map(float, re.findall(r'xMax="([\d.]+)', boxes))) < 595 - 38  # 14 mm, in points


def test_on_paper_no_short_interval_or_word_of_a_heading_breaks(page):
    page.emulate_media(media="print")
    broken = page.evaluate(
        """() => [...document.querySelectorAll(".grid th, .grid td:not(.words) .short")].filter(
            (cell) => [...cell.textContent.matchAll(cell.matches("th") ? /\\w+/g : /.+/g)].some(
                (match) => {
                    const range = new Range();
                    range.setStart(cell.firstChild, match.index);
                    range.setEnd(cell.firstChild, match.index + match[0].length);
                    return range.getClientRects().length > 1;
                })).map((cell) => cell.textContent)"""
    )
    page.emulate_media(media="null")
    assert broken == []


def test_the_reference_group_has_no_interval_against_itself(page):
    text = page.get_by_label("Outcomes and predictions, by group").inner_text()
    assert "reference" in text
    assert "1.00 to 1.00" not in text


def test_focus_is_not_under_the_sticky_heading(page):
    page.set_viewport_size(LAPTOP)
    page.click("#open-all")
    toggle = page.locator(".toggle").nth(20)
    toggle.evaluate("toggle => scrollBy(0, toggle.getBoundingClientRect().top - 5)")
    toggle.focus()
    heading = page.locator("#concepts th").first.bounding_box()
    assert toggle.bounding_box()["y"] >= heading["y"] + heading["height"]
    page.click("#close-all")


def test_changed_limits_and_skipped_checks_leave_a_trace(rows, explainer, tmp_path):
    report = explainer.report(rows[0][600:], include=["feature_counts"])
    text = text_of(report, tmp_path, psi=9)
    assert "Limits were changed: psi = 9 (default 0.2)" in text
    assert re.search(r"Not run\. [^=]*periods[^=]*psi = 9", text)
    assert "Score Not measured." in text
    assert "Is it stable? Not checked." in text
    for options in ({"about": "PD-7"}, {"commentary": ["Fit"]}, {"pzi": 9}):
        with pytest.raises(TypeError, match=next(iter(options))):
            report.to_html(tmp_path / "review.html", **options)


def test_a_released_report_says_what_it_lacks(tmp_path):
    text = text_of(ConceptReport.load(ROOT / "tests" / "files" / "format_1.report"), tmp_path)
    assert "Score Not measured. An earlier release" in text
    for label in ("Date", "parameters"):
        assert f"{label} Not recorded" in text
    assert "Net share" in text  # which the finding on dominance quotes


def test_provenance_holds_no_rows_and_is_saved(tmp_path):
    X, y = toy(n=60)
    secret = X.a + 123456
    held = {"series": secret, "list": secret.tolist(), "table": [[123456.0]], "few": [1, 2]}
    keep = FunctionTransformer(lambda X, **_: X, kw_args=held)
    search = GridSearchCV(LogisticRegression(), {"C": [0.25]}, cv=PredefinedSplit(X.index % 2))
    explainer = ConceptExplainer(make_pipeline(keep, search), ConceptGraph.from_dict(GRAPH))
    explainer.fit(X, pd.Series(y, name="bad")).report(include="feature_counts").save(tmp_path / "r")
    meta = ConceptReport.load(tmp_path / "r").meta
    assert meta["target"] == "bad"
    assert (datetime.now(UTC).date() - date.fromisoformat(meta["date"])).days in (0, 1)
    assert meta["parameters"]["LogisticRegression"]["C"] == "0.25"
    assert meta["parameters"]["GridSearchCV"]["cv"] == "<PredefinedSplit>"
    assert "'few': [1, 2]" in meta["parameters"]["Pipeline"]["functiontransformer"]
    assert "12345" not in str(meta["parameters"])


def test_the_target_is_named_after_the_explained_column():
    X, y = toy("regression", n=40)
    targets = pd.DataFrame({"price": y, "rent": -y})
    explainer = ConceptExplainer(LinearRegression(), ConceptGraph.from_dict(GRAPH), output=1)
    assert explainer.fit(X, targets).report(include="feature_counts").meta["target"] == "rent"
    explainer.fit(X, targets.to_numpy())
    assert explainer.report(include="feature_counts").meta["target"] is None
    assert explainer.report(X + 1, targets, include="feature_counts").meta["target"] == "rent"
