"""Draw the README's picture: ``python docs/make_picture.py``. Needs Chromium on PATH."""

import shutil
from pathlib import Path

from lightgbm import LGBMClassifier
from playwright.sync_api import sync_playwright

from concept_sklearn import ConceptExplainer
from concept_sklearn.datasets import make_credit

X, y, graph = make_credit()
model = LGBMClassifier(n_estimators=60, num_leaves=8, verbose=-1)
explainer = ConceptExplainer(model, graph, ablation=["permutation", "retrain"]).fit(X, y)
figure = explainer.report(include=["ablation"]).plot("ablation")

with sync_playwright() as driver:
    page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.set_content(figure.to_html(config={"displayModeBar": False}))
    page.locator(".main-svg").first.screenshot(path=Path(__file__).with_name("ablation.png"))
