"""Seeded draws of model, container, weights, labels, scorer and extreme values.

Whichever path predicts, each score must be that of scikit-learn's scorer, on the real model and
the same shuffles.
"""

import numpy as np
import pandas as pd
import pytest
from helpers import FAST, toy
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn import ensemble, linear_model, metrics, naive_bayes, neighbors, svm
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from xgboost import XGBClassifier, XGBRegressor

import concept_sklearn as cs
from concept_sklearn._engine import _tree_path

N_DRAWS, N_ROWS = 40, 120
NAMES = [f"x{j}" for j in range(5)]
FOREST = {"n_estimators": 4, "max_depth": 4, "random_state": 0}
XGB = {"n_estimators": 6, "max_depth": 3, "n_jobs": 1}
# Each path, with the classifiers and regressors that can take it.
MODELS = {
    "linear": (
        [linear_model.LogisticRegression(C=100), svm.LinearSVC(random_state=0)],
        [linear_model.Ridge()],
    ),
    "tree engine": (
        [ensemble.RandomForestClassifier(**FOREST), LGBMClassifier(**FAST), XGBClassifier(**XGB)],
        [ensemble.ExtraTreesRegressor(**FOREST), LGBMRegressor(**FAST), XGBRegressor(**XGB)],
    ),
    "batched": (
        [LGBMClassifier(**FAST), XGBClassifier(**XGB)],
        [neighbors.KNeighborsRegressor(), XGBRegressor(**XGB)],
    ),
    "native": (
        [naive_bayes.BernoulliNB(), linear_model.LogisticRegression()],
        [linear_model.Ridge()],
    ),
}
CONTAINERS = {
    "array": lambda values: values,
    "frame": lambda values: pd.DataFrame(values, columns=NAMES, index=-np.arange(len(values))),
    "sparse": sparse.csr_matrix,
}
LABELS = {
    "int": lambda y: y,
    "spaced": lambda y: 3 * y - 1,
    "float": lambda y: y.astype(float),
    "text": lambda y: np.array(["c", "a", "b"])[y],
    "categorical": lambda y: pd.Series(pd.Categorical.from_codes(y, ["c", "a", "b"])),
    "bool": lambda y: y > 0,
}
EXTREMES = {"none": 1, "saturating": 30, "huge cell": 1e15}
OF_LABELS = ["accuracy", "balanced_accuracy", "f1_macro", "matthews_corrcoef"]
OF_PROBABILITIES = ["neg_log_loss", "roc_auc_ovr", "roc_auc_ovr_weighted"]
OF_QUANTITIES = [
    *("r2", "neg_root_mean_squared_error", "neg_mean_absolute_error", "explained_variance"),
    "neg_mean_absolute_percentage_error",
]


class RecordedShuffles(cs.BaseAblation):
    name = "recorded"

    def __init__(self, record):
        self.record = record  # a function, which a clone shares

    def ablate(self, context, columns, rng):
        donors = context.draw_donors(rng, 2)
        self.record(columns, donors)
        return context.redraw(columns, donors)


def pick(rng, options):
    return list(options)[rng.integers(len(options))]


def scorers_for(model, rng):
    if not hasattr(model, "classes_"):
        return [str(name) for name in rng.choice(OF_QUANTITIES, 2, replace=False)]
    names = [pick(rng, OF_LABELS)]
    if len(model.classes_) == 2:
        names.append("roc_auc")
    if hasattr(model, "predict_proba"):
        names.append(pick(rng, OF_PROBABILITIES))
    return names


def draw_rows(task, rng):
    """Return training values, test values with an extreme among them, and the targets of both."""
    X, y = toy(task, n=2 * N_ROWS, seed=rng.integers(1000))
    train, test = np.split(X.to_numpy(dtype=pick(rng, ["float32", "float64"]), copy=True), 2)
    extreme = pick(rng, EXTREMES)
    if extreme == "huge cell":
        test[rng.integers(N_ROWS), rng.integers(5)] = EXTREMES[extreme]
    else:
        test *= EXTREMES[extreme]
    return train, test, *np.split(y, 2), extreme


@pytest.mark.filterwarnings("ignore:X does not have valid", "ignore:.*converge")
@pytest.mark.parametrize("seed", range(N_DRAWS))
@pytest.mark.usefixtures("kernels_by_size")
def test_a_path_gives_scikit_learns_scores(seed, monkeypatch):
    rng, path = np.random.default_rng(seed), list(MODELS)[seed % len(MODELS)]
    if path == "tree engine":
        monkeypatch.setattr(_tree_path, "_SMALL_JOB", 0)
    task = pick(rng, ["binary", "multiclass", "regression"])
    model = clone(pick(rng, MODELS[path][task == "regression"]))
    train, test, y_train, y, extreme = draw_rows(task, rng)
    if task != "regression" and not isinstance(model, XGBClassifier):  # it takes 0, 1, ... only
        as_labels = LABELS[pick(rng, LABELS)]
        y_train, y = as_labels(y_train), as_labels(y)
    container = pick(rng, CONTAINERS)
    contain = CONTAINERS[container]
    weights = pick(rng, [None, rng.uniform(0.1, 5, N_ROWS), 1e6 * rng.integers(0, 3, N_ROWS)])
    model.fit(contain(train), y_train)

    drawn = []
    explainer = cs.ConceptExplainer(
        FrozenEstimator(model),
        {"M": {"Lost": NAMES[:2], "Kept": NAMES[2:]}},
        scoring=scorers_for(model, rng),
        ablation=RecordedShuffles(lambda *shuffle: drawn.append(shuffle)),
        engine="native" if path == "native" else "auto",
    )
    report = explainer.fit(contain(train), y_train).report(
        contain(test), y, sample_weight=weights, include=["ablation"], concepts="Lost"
    )
    # A guard may turn a huge cell away, and the tree engine a sparse matrix.
    if extreme != "huge cell" and (path, container) != ("tree engine", "sparse"):
        assert report.meta["engine"]["path"] == path, report.meta["engine"]

    if weights is not None:  # donors are positions among the rows that have weight
        test, y, weights = test[weights > 0], y[weights > 0], weights[weights > 0]
    shuffles = next(donors for columns, donors in drawn if list(columns) == [0, 1])
    changed = [np.column_stack([test[donors, :2], test[:, 2:]]) for donors in shuffles]
    tolerance = 1e-4 if test.dtype == np.float32 or "XGB" in type(model).__name__ else 1e-7
    for row in report.ablation.loc[["M/Lost"]].itertuples():
        scorer = metrics.get_scorer(row.scoring)
        scores = [scorer(model, contain(Z), y, sample_weight=weights) for Z in (test, *changed)]
        expected = pytest.approx([scores[0], np.mean(scores[1:])], rel=tolerance, abs=tolerance)
        assert [row.baseline_score, row.ablated_score_mean] == expected, (row.scoring, extreme)
