"""Reports on the tree engine: the same tables as without it, and a guard that falls back."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import FAST, GRAPH, assert_same_tables, encoded, toy
from lightgbm import LGBMClassifier
from sklearn import ensemble, tree
from sklearn.metrics import roc_auc_score

from concept_sklearn import ConceptExplainer, MissingAblation, PermutationAblation, auc_drop
from concept_sklearn._engine import _tree_path
from concept_sklearn._evaluation import _loop
from concept_sklearn._trees import _redraw, _shap


@pytest.fixture
def compiled(monkeypatch):
    """Treat every job as large."""
    for module in (_shap, _tree_path):
        monkeypatch.setattr(module, "_SMALL_JOB", 0)
    monkeypatch.setattr(_loop, "_LARGE_JOB", 0)


@pytest.mark.filterwarnings("ignore:No missing value", "ignore:X does not have valid")
@pytest.mark.parametrize(
    "model",
    [
        LGBMClassifier(**FAST),
        LGBMClassifier(**FAST | {"n_estimators": 3, "num_leaves": 3}),  # heavily tied
        encoded(ensemble.RandomForestClassifier(8, random_state=0)),
    ],
)
def test_reports_equal_the_native_path(model, compiled):
    from concept_sklearn.datasets import make_credit

    X, y, graph = make_credit(1000)
    options = {
        "ablation": [PermutationAblation(2), MissingAblation()],
        "scoring": ["roc_auc", "f1"],
    }
    fast, native = (
        ConceptExplainer(model, graph, engine=engine, n_jobs=n_jobs, **options)
        .fit(X[:700], y[:700])
        .report(X[700:], y[700:], include=["ablation", "importance_sum", "shap_correlation"])
        for engine, n_jobs in (("auto", 2), ("native", 1))
    )
    assert (fast.meta["engine"]["path"], native.meta["engine"]["path"]) == ("tree engine", "native")
    assert fast.meta["attribution"]["routes"] == ["tree engine"]
    assert native.meta["attribution"]["routes"] == ["native"]
    assert_same_tables(fast, native)


@pytest.mark.parametrize(
    "task, model",
    [
        ("binary", LGBMClassifier(**FAST)),
        ("binary", LGBMClassifier(**FAST, zero_as_missing=True)),
        ("multiclass", LGBMClassifier(**FAST)),
        ("multiclass", ensemble.RandomForestClassifier(5, max_depth=5, random_state=0)),
    ],
)
@pytest.mark.parametrize("missing", [False, True])
def test_step_functions_equal_the_native_path(task, model, missing, compiled, monkeypatch):
    monkeypatch.setattr(_redraw, "_LANES_PER_JUMP", 0)
    X, y = toy(task, missing=missing)
    model.fit(X.round(1), y)
    options = {"metric": "neg_brier_score", "n_repeats": 2, "random_state": 0}
    fast, native = (
        auc_drop(GRAPH, model, X.round(1), y, engine=engine, **options)
        for engine in ("auto", "native")
    )
    np.testing.assert_allclose(fast.auc_drop_mean, native.auc_drop_mean, atol=1e-12)


def test_the_guard_falls_back_and_says_why(compiled):
    class Shifted(ensemble.RandomForestRegressor):
        def predict(self, X):
            return super().predict(X) + np.asarray(X)[:, 4] ** 2

    X, y = toy("regression", n=100)
    explainer = ConceptExplainer(Shifted(2, random_state=0), GRAPH).fit(X, y)
    report = explainer.report(X, y)
    assert "does not reproduce" in report.meta["engine"]["reason"]
    assert report.meta["attribution"]["method"] == "agnostic"
    native = auc_drop(
        GRAPH, explainer.estimator_, X, y, metric="r2", engine="native", random_state=0
    )
    np.testing.assert_allclose(report.ablation.drop_mean, native.auc_drop_mean, atol=1e-12)


def test_compiled_auc_with_ties_and_weights(compiled):
    X, y = toy()
    model, weights = tree.DecisionTreeClassifier(max_depth=3).fit(X, y), np.arange(300) % 4
    table = auc_drop(GRAPH, model, X, y, sample_weight=weights)
    expected = roc_auc_score(y, model.predict_proba(X)[:, 1], sample_weight=weights)
    assert table.baseline_score.iloc[0] == pytest.approx(expected, abs=1e-12)


def test_a_first_small_job_imports_and_compiles_nothing_heavy(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    code = """
import sys, concept_sklearn as cs
from sklearn.ensemble import HistGradientBoostingClassifier as Model
X, y, graph = cs.datasets.make_credit(400)
cs.ConceptExplainer(Model(max_iter=20), graph, cv=2).fit(X, y).report()
print(sorted({"numba", "shap", "plotly", "jinja2"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
