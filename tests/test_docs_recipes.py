"""The examples that are no Python programs: the commands, and the recipes for contributors."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from helpers import FAST, GRAPH, ROOT, toy
from lightgbm import LGBMClassifier

import concept_sklearn as cs
from concept_sklearn._scores.metrics import _catalogue, _regression
from concept_sklearn.cli import main
from concept_sklearn.report.findings import LIMITS, RULES, _tree_rules
from concept_sklearn.report.tables import OUTPUTS

COMMAND = re.compile(r"^(?:\.venv/bin/)?concept-sklearn (.*)", re.MULTILINE)
RECIPE = re.compile(r"^```py\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", ["README.md", "docs/index.md", "docs/reference/command-line.md"])
def test_the_commands_write_a_review_and_pass_a_clean_night(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = toy(n=1200)
    LGBMClassifier(**FAST).fit(X[:400], y[:400]).booster_.save_model("model.txt")
    dates = np.resize(["2026-01-05", "2026-02-05", "2026-03-05"], 1200)
    rows = X.assign(default=y, date=dates, applied_on=dates, sex=np.resize(["f", "m"], 1200))
    rows[400:1000].to_csv("rows.csv", index=False)
    X[1000:].to_csv("tonight.csv", index=False)
    graph = cs.ConceptGraph.from_dict(GRAPH)
    graph.to_yaml("concepts.yaml")
    graph.to_frame().to_excel("dictionary.xlsx", index=False)

    review, check = COMMAND.findall((ROOT / page).read_text("utf-8").replace("\\\n", ""))
    assert main(shlex.split(review)) == 0
    assert Path("signed/review.html").exists()
    capsys.readouterr()
    assert main(shlex.split(check)) == 0
    assert capsys.readouterr().out.startswith("PASS")


def test_the_recipes_add_a_table_a_finding_and_a_metric(monkeypatch):
    contributing = (ROOT / "docs" / "CONTRIBUTING.md").read_text("utf-8")
    table_code, rule_code, metric_code = RECIPE.findall(contributing)

    # Each runs where the page says to put it.
    new_file = {"__package__": "concept_sklearn.report.tables"}
    exec(table_code, new_file)
    monkeypatch.setitem(OUTPUTS, "missing_cells", new_file["MISSING_CELLS"])
    rules_file = dict(vars(_tree_rules))
    exec(rule_code, rules_file)
    monkeypatch.setitem(RULES, "sparse_concept", rules_file["sparse_concept"])
    monkeypatch.setitem(LIMITS, "sparse", rules_file["_SPARSE"])
    metrics = eval(f"[{metric_code}]", dict(vars(_regression)))
    monkeypatch.setattr(_catalogue, "METRICS", _catalogue.METRICS + metrics)

    X, y = toy("regression")
    model = cs.as_estimator(lambda X: 2 * X["a"], task="regression")
    X.loc[10:, ["d", "e"]] = np.nan
    explainer = cs.ConceptExplainer(model, GRAPH).fit(X, y)
    report = explainer.report(include=["missing_cells", "column_missing_rate"])
    assert report["missing_cells"].loc["M/Noise", "missing_cells"] == 2 * 290
    assert list(report.findings().query("code == 'sparse_concept'")["path"]) == ["M/Noise"]
    cubed = report.performance.set_index("metric").loc["mean_cubed_error", "value"]
    assert cubed == pytest.approx(np.mean(np.abs(y - 2 * X["a"]) ** 3))
