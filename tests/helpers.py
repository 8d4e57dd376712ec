"""Data, models and independent answers that several test files use."""

import io
import itertools
import math
import os
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from concept_sklearn import InputAblation
from concept_sklearn._model import ModelView
from concept_sklearn._task import task_of

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("CONCEPT_SKLEARN_DATA", ROOT.parent / "shared" / "data"))
TARGETS = {
    "taiwan_credit": "default_payment_next_month",
    "nhanes_diabetes": "Diabetes",
    "ames_housing": "SalePrice",
    "cardiotocography": "NSP",
    "adult": "income",
}
GRAPH = {"M": {"A": ["a", "b"], "B": ["c"], "Noise": ["d", "e"]}}
# A binary classifier's default report. Tests allow more, so that a table can be added.
CORE_TABLES = {
    *("feature_counts", "importance_sum", "utilization", "coherence_importance"),
    *("ablation", "auc_drop", "column_missing_rate", "joint_missing_rate"),
    *("feature_correlation", "nullity_correlation", "shap_correlation"),
}
FAST = {"n_estimators": 15, "verbose": -1, "n_jobs": 1}
NO_HISTORY = "The git history lacks the released commits. Use a full clone."


class Reverse(InputAblation):
    def perturb(self, X, columns, rng):
        X = X.copy()
        cells = X.iloc if isinstance(X, pd.DataFrame) else X
        cells[:, columns] = np.asarray(X)[::-1, columns]
        return X


def released_files(commit, *paths):
    """Return those paths of a release as a zip file, or None without its git history."""
    command = ["git", "archive", "--format=zip", commit, *paths]
    try:
        archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError):
        return None
    return zipfile.ZipFile(io.BytesIO(archive))


def real_data(name, n_rows=None):
    if not (DATA / f"{name}.csv.gz").exists():
        pytest.skip(f"{name}.csv.gz is absent; set CONCEPT_SKLEARN_DATA to its folder")
    X = pd.read_csv(DATA / f"{name}.csv.gz", keep_default_na=False, na_values=["", "?"])
    X = X.sample(min(n_rows or len(X), len(X)), random_state=0)
    y = X.pop(TARGETS[name])
    text = X.columns.difference(X.select_dtypes("number").columns)
    return X.astype(dict.fromkeys(text, "category")), y, DATA / f"{name}.yaml"


def toy(task="binary", n=300, seed=0, missing=False):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 5)), columns=list("abcde"))
    signal = (2 * X.a + X.b + X.c + 0.5 * X.a * X.c + 0.5 * rng.normal(size=n)).to_numpy()
    y = {
        "binary": (signal > 0.3).astype(int),
        "multiclass": np.digitize(signal, [-1, 1.5]),
        "regression": signal + 3,
        "positive": np.exp(signal / 4),
    }[task]
    return (X.mask(rng.random(X.shape) < 0.15) if missing else X), y


def encoded(final):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(encoder, final)


def view_of(model, X):
    return ModelView.inspect(model, task_of(model, X), X)


def totals(explainer, X):
    """Row sums plus the expected value, as (rows, outputs)."""
    base = np.atleast_1d(explainer.expected_value_)
    values = np.asarray(explainer.transform(X))
    return values.reshape(len(values), -1, len(base)).sum(axis=1) + base


def assert_adds_up(explainer, X, tolerance=1e-6):
    """Take the totals through the link that the scale names, to the model's own response."""
    total, scale = totals(explainer, X), explainer.attribution_scale_
    if not hasattr(explainer, "classes_"):
        own = explainer.predict(X).reshape(total.shape)
    elif hasattr(explainer, "predict_proba"):
        own = explainer.predict_proba(X)[:, -total.shape[1] :]
    elif scale == "probability":
        own = explainer.predict(X)[:, None] == explainer.classes_
    else:
        own = explainer.decision_function(X).reshape(total.shape)
        scale = "identity"
    links = {"log_odds": expit, "log": np.exp, "margin": lambda raw: softmax(raw, axis=1)}
    ours = links.get(scale, np.asarray)(total)
    np.testing.assert_allclose(ours, own, atol=tolerance, rtol=tolerance)


def shapley(value, n_players):
    """Brute force. ``value`` takes a tuple of players."""
    sets = [s for k in range(n_players + 1) for s in itertools.combinations(range(n_players), k)]
    worth = {frozenset(s): value(s) for s in sets}
    return np.array(
        [
            sum(
                (worth[s | {i}] - worth[s]) / (n_players * math.comb(n_players - 1, len(s)))
                for s in worth
                if i not in s
            )
            for i in range(n_players)
        ]
    )


def assert_same_tables(a, b, tolerance=1e-9):
    assert list(a) == list(b)
    for name in a:
        left, right = (r[name].drop(columns="closest", errors="ignore") for r in (a, b))
        pd.testing.assert_frame_equal(left, right, atol=tolerance, rtol=tolerance, obj=name)
