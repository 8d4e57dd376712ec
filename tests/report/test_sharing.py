import json
import os
import shutil
import zipfile

import openpyxl
import pandas as pd
import pytest
from helpers import toy
from lightgbm import LGBMClassifier

from concept_sklearn import ConceptExplainer, ConceptGraph, ConceptReport

AWKWARD = ["</script><b>x", "=1+1", "a&b", "收入", "%{x} $y$"]


@pytest.fixture(scope="module")
def report():
    X, y = toy(missing=True, n=400)
    X = X.set_axis(["=a", "b&amp;", "c", "<d>", "3"], axis=1)
    columns = [["=a", "b&amp;"], ["c", "=a"], ["<d>", "3"], ["c", "3"], ["3"]]
    graph = ConceptGraph.from_dict({"<i>Root": dict(zip(AWKWARD, columns, strict=True))})
    graph = graph.with_metadata({"a&b": {"tag": "<u>t", "description": '"><img src=x>'}})
    model = LGBMClassifier(n_estimators=10, verbose=-1)
    return ConceptExplainer(model, graph, cv=2, scoring=["roc_auc", "f1"]).fit(X, y).report()


@pytest.fixture(scope="module")
def page(report, tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    path = tmp_path_factory.mktemp("html") / "review.html"
    report.to_html(path)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_page()
        page.set_default_timeout(120_000)  # drawing every figure is slow on a busy machine
        page.errors, page.requested = [], []
        page.on("console", lambda m: m.type == "error" and page.errors.append(m.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: page.requested.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        page.locator("details").evaluate_all("all => all.forEach(part => part.open = true)")
        yield page
        browser.close()


def test_every_figure_is_drawn_offline(page):
    plots = page.locator(".plot").all()
    assert len(plots) >= 10
    for plot in plots:
        marks = plot.locator(".slice path, .point path, path.point, .hm image")
        assert marks.evaluate_all(
            "all => all.some(m => m.getBBox().width * m.getBBox().height > 4)"
        )
    assert page.errors == []
    assert [url for url in page.requested if not url.startswith(("data:", "blob:"))] == [page.url]
    assert page.pdf().startswith(b"%PDF")


def test_names_stay_literal_in_the_page(page):
    assert page.locator('tr[data-depth="1"] td:first-child').all_inner_texts() == AWKWARD
    assert page.locator("body img, body i, body u").count() == 0
    bars = page.locator(".plot", has_text="Drop in ROC AUC").first
    assert bars.locator(".ytick").all_text_contents() == AWKWARD
    rings = page.locator(".plot:has(.sunburst)").first
    assert set(AWKWARD) <= set(rings.locator(".slicetext").all_text_contents())
    for name in AWKWARD:
        rings.locator(".slice", has_text=name).first.dispatch_event("mouseover")
        assert name.replace("/", "\\/") in rings.locator(".hovertext").text_content()


def test_sorting_and_collapsing(page, report):
    def visible(depth):
        return page.locator(f'tr[data-depth="{depth}"]:visible td:first-child').all_inner_texts()

    assert visible(2) == []
    page.locator(".toggle").nth(1).click()
    assert visible(2) == ["=a", "b&amp;"]
    page.locator(".toggle").nth(1).click()
    assert visible(2) == []
    ranked = (
        report.importance_sum.query("depth == 1").sort_values("importance_sum")["name"].tolist()
    )
    for expected in (ranked[::-1], ranked):
        page.get_by_role("button", name="Importance").click()
        assert visible(1) == expected
    page.get_by_role("button", name="Concept").click()


def test_notebook_and_terminal_views(report):
    for view in (report._repr_html_(), report.graph._repr_html_()):
        assert "&lt;/script&gt;&lt;b&gt;x" in view
        assert "<i>" not in view
    lines = str(report).splitlines()[3:]
    assert len({line.replace("收入", "....").index(".", 16) for line in lines[1:5]}) == 1


def test_workbook(report, tmp_path):
    report.to_excel(tmp_path / "r.xlsx")
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    assert {*report, "summary", "findings", "meta"} <= set(book.sheetnames)
    assert not any(c.data_type == "f" for sheet in book for row in sheet.rows for c in row)
    back = pd.read_excel(
        tmp_path / "r.xlsx", "importance_sum", index_col="path", dtype={"name": str}
    )
    columns = ["name", "importance_sum"]
    pd.testing.assert_frame_equal(back[columns], report.importance_sum[columns])


def test_save_and_load(report, tmp_path):
    report.save(tmp_path / "r")
    back = ConceptReport.load(tmp_path / "r")
    assert (back.graph, back.meta, list(back)) == (report.graph, report.meta, list(report))
    for ours, theirs in ((back, report), (back.matrices, report.matrices)):
        for name in theirs:
            pd.testing.assert_frame_equal(ours[name], theirs[name], check_exact=True)


def test_newer_and_damaged_files(report, tmp_path):
    path = tmp_path / "r"
    report.save(path)
    content = path.read_bytes()
    manifest = json.loads(zipfile.ZipFile(path).read("report.json"))
    for change, message in [
        ({"version": 99}, "Upgrade"),
        ({"tables": {"x": [1]}}, "damaged"),
        ({}, "damaged"),
    ]:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("report.json", json.dumps(manifest | change))
        with pytest.raises(ValueError, match=message):
            ConceptReport.load(path)
    for broken in (b"", content[:-99], content[:500] + b"xx" + content[502:]):
        path.write_bytes(broken)
        with pytest.raises(ValueError, match="damaged"):
            ConceptReport.load(path)


@pytest.mark.parametrize("method", ["save", "to_html", "to_excel"])
def test_a_failed_write_leaves_the_old_file(method, tmp_path, monkeypatch):
    explainer = ConceptExplainer(LGBMClassifier(n_estimators=1, verbose=-1)).fit(*toy())
    report = explainer.report(include="feature_counts")

    def disk_full(descriptor):
        raise OSError("No space left")

    (tmp_path / "out").write_text("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        getattr(report, method)(tmp_path / "out")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
