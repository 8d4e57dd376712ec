"""Draw the manual's pictures: ``python docs/scripts/make_pictures.py DATA_FOLDER``.

The guide's pictures come from its own examples. The README's is of real data, and the folder must
hold ``taiwan_credit.csv.gz`` and ``taiwan_credit.yaml``. Chromium must be on the path.
"""

import ast
import contextlib
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
from lightgbm import LGBMClassifier
from playwright.sync_api import sync_playwright

import concept_sklearn as cs

DOCS = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```(?:\s+!\[.*?\]\((.*?)\))?", re.DOTALL | re.MULTILINE)
WIDTH = 912


def shoot_figure(browser, figure, picture):
    tab = browser.new_page(viewport={"width": WIDTH, "height": 600})
    tab.set_content(figure.to_html(config={"displayModeBar": False}, default_height=480))
    tab.locator(".main-svg").first.screenshot(path=DOCS / picture)


def shoot_first_screen(browser, html_file, picture, height):
    tab = browser.new_page(viewport={"width": WIDTH, "height": height})
    tab.goto(Path(html_file).resolve().as_uri())
    tab.screenshot(path=DOCS / picture)


def illustrate(browser, page):
    """Run a page's examples. A picture right after one shows what its last line draws or writes."""
    namespace = {}
    for code, picture in BLOCK.findall(page.read_text("utf-8")):
        if not picture:
            exec(code, namespace)
            continue
        *statements, last = ast.parse(code).body
        exec(ast.unparse(statements), namespace)
        figure = eval(ast.unparse(last), namespace)
        if last.value.func.attr == "to_html":
            shoot_first_screen(browser, last.value.args[0].value, picture, height=430)
        else:
            shoot_figure(browser, figure, picture)


def review_real_data(folder):
    rows = pd.read_csv(folder / "taiwan_credit.csv.gz").sample(frac=1, random_state=0)
    rows["SEX"] = pd.Categorical.from_codes(rows["SEX"] - 1, ["male", "female"])
    y = rows.pop("default_payment_next_month")
    model = LGBMClassifier(n_estimators=150, learning_rate=0.04, verbose=-1)
    explainer = cs.ConceptExplainer(model, folder / "taiwan_credit.yaml")
    explainer.fit(rows[:20_000], y[:20_000])
    return explainer.report(rows[20_000:], y[20_000:], protected="SEX", favourable=0)


def main(data_folder):
    with (
        sync_playwright() as driver,
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
    ):
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        review_real_data(data_folder).to_html("review.html", title="Credit card default model")
        shoot_first_screen(browser, "review.html", "pictures/review.png", height=950)
        for page in sorted(DOCS.glob("*.md")):
            if "](pictures/" in page.read_text("utf-8"):
                illustrate(browser, page)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
