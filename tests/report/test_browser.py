"""One full review in Chromium: its links, on paper, on a phone, in the dark and without scripts."""

import shutil
import subprocess

import numpy as np
import pytest
from helpers import FAST
from lightgbm import LGBMClassifier

import concept_sklearn as cs

PHONE = {"width": 390, "height": 800}
LAPTOP = {"width": 1280, "height": 720}
FOLD = "(parts, open) => parts.forEach((part) => { part.open = open; })"
LABELS = """plots => plots.map((plot) => [
    ...plot.querySelectorAll(".gtitle, .ytick text, .legendtext, .annotation-text, .slicetext")
].filter((text) => text.getBoundingClientRect().width > 0).map((text) => text.textContent))"""
CUT_OFF = """plots => plots.flatMap((plot) => {
    const frame = plot.querySelector("svg").getBoundingClientRect();
    return [...plot.querySelectorAll("text")].filter((text) => {
        const box = text.getBoundingClientRect();
        return box.width > 0 && (box.left < frame.left - 2 || box.right > frame.right + 2);
    }).map((text) => text.textContent);
})"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    X, y, graph = cs.datasets.make_credit(1600)
    explainer = cs.ConceptExplainer(LGBMClassifier(**FAST), graph).fit(X[:800], y[:800])
    report = explainer.report(
        X[800:],
        y[800:],
        protected=["sex", "housing"],
        periods=np.repeat([2024, 2025], 400),
        favourable=0,
        challengers={"stumps": LGBMClassifier(num_leaves=2, **FAST).fit(X[:800], y[:800])},
    )
    path = tmp_path_factory.mktemp("browser") / "review.html"
    report.to_html(path)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_context(viewport=LAPTOP, has_touch=True).new_page()
        page.set_default_timeout(120_000)  # drawing every figure is slow on a busy machine
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        yield page
        browser.close()


def fold_appendix(page, *, is_open):
    page.locator("#appendix > details").evaluate_all(FOLD, is_open)


def test_every_link_shows_its_target(page):
    assert page.locator("#findings a.evidence").count() >= page.locator("#findings li").count() > 0
    lost = page.locator("a").evaluate_all(
        """links => links.filter((link) => {
            for (const part of document.querySelectorAll("details")) part.open = false;
            link.click();
            const targets = document.querySelectorAll(`[id="${link.hash.slice(1)}"]`);
            return targets.length !== 1 || !targets[0].checkVisibility();
        }).map((link) => link.hash)"""
    )
    assert lost == []


def test_on_paper_the_body_is_short_and_the_appendix_open(page, tmp_path):
    if shutil.which("pdftotext") is None:
        pytest.skip("pdftotext is not on PATH")
    fold_appendix(page, is_open=False)
    page.pdf(path=tmp_path / "review.pdf", prefer_css_page_size=True)
    command = ["pdftotext", "-layout", tmp_path / "review.pdf", "-"]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    sheets = text.split("\f")[:-1]
    n_before = [sheet.split()[0] for sheet in sheets].index("Appendix")
    assert n_before <= 9  # with 18 columns, two protected attributes, periods and a challenger
    assert "most frequent reasons" in "".join(sheets[:n_before])
    assert "Coherence against importance" in "".join(sheets[n_before:])  # a folded figure's title
    assert "The figure in words" not in text
    assert page.locator("#appendix > details[open]").count() == 0


def test_in_forced_dark_mode_figures_keep_a_white_ground(page):
    plot = page.locator(".plot").first

    def look():
        whole, box = plot.screenshot(), plot.bounding_box()
        corner = {"x": box["x"] + 2, "y": box["y"] + 2, "width": 2, "height": 2}
        return whole, page.screenshot(clip=corner)

    light, white = look()
    session = page.context.new_cdp_session(page)
    session.send("Emulation.setAutoDarkModeOverride", {"enabled": True})
    try:
        assert look()[1] == white
        assert page.screenshot(clip={"x": 0, "y": 0, "width": 2, "height": 2}) != white
        page.emulate_media(color_scheme="dark")  # with a dark system, the page may stay light
        assert look()[0] == light
    finally:
        page.emulate_media(color_scheme="light")
        session.send("Emulation.setAutoDarkModeOverride", {})


def test_on_a_phone_figures_keep_their_labels(page):
    fold_appendix(page, is_open=True)
    plots = page.locator(".plot")
    on_a_laptop = plots.evaluate_all(LABELS)
    page.set_viewport_size(PHONE)
    page.wait_for_function("() => document.querySelector('.plot').layout.width < 390")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert plots.evaluate_all(LABELS) == on_a_laptop
    assert plots.evaluate_all(CUT_OFF) == []
    scrolls = plots.evaluate_all("plots => plots.map((p) => p.scrollWidth > p.clientWidth)")
    assert scrolls == page.locator(".sideways").evaluate_all("all => all.map((p) => !p.hidden)")


def test_on_a_phone_a_swipe_over_a_figure_scrolls_the_page(page):
    page.set_viewport_size(PHONE)
    page.wait_for_function("() => document.querySelector('.plot').layout.width < 390")
    plot = page.locator(".plot").first
    plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
    axis = "plot => plot.layout.yaxis.range"
    before, top = plot.evaluate(axis), page.evaluate("scrollY")
    touch = page.context.new_cdp_session(page)
    for kind, y in [("touchStart", 450), *(("touchMove", y) for y in (420, 380, 340, 300))]:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 250, "y": y}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function("top => scrollY > top + 50", arg=top, timeout=30_000)
    assert plot.evaluate(axis) == before


def test_without_scripts_the_page_says_so_and_gives_figures_in_words(page):
    assert "Scripts are off" not in page.inner_text("body")
    plain = page.context.browser.new_page(java_script_enabled=False)
    plain.goto(page.url)
    assert "Scripts are off" in plain.inner_text("body")
    assert all(plot.get_attribute("aria-label") for plot in plain.locator(".plot").all())
    assert "Vendor" in plain.locator(".in-words").first.text_content()
    plain.close()
