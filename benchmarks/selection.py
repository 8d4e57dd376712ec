"""What the selector costs around its fits, and what its greedy search gives up."""

import time
import warnings
from unittest import mock

import numpy as np
import pandas as pd
from common import Row, seconds, timed
from lightgbm import LGBMClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

from concept_sklearn import ConceptSelector
from concept_sklearn.datasets import make_credit

N_CONCEPTS, N_PROBLEMS, N_ROWS = 12, 10, 1000
FOLDS = KFold(5, shuffle=True, random_state=0)


def overhead():
    X, y, graph = make_credit(10_000)
    times, fit = [], LGBMClassifier.fit

    def timed_fit(*arguments, **options):
        start = time.perf_counter()
        result = fit(*arguments, **options)
        times.append(time.perf_counter() - start)
        return result

    selector = ConceptSelector(LGBMClassifier(n_jobs=1, verbose=-1), graph)
    with mock.patch.object(LGBMClassifier, "fit", timed_fit):
        whole, _ = timed(lambda: selector.fit(X, y))
    rest, fits = whole - sum(times), sum(times)
    work = "`ConceptSelector`, LightGBM, 10,000 rows: all but the fits"
    result, check = f"{rest / fits:.0%} of their time", "predicting and scoring included"
    yield Row(work, f"its {len(times)} fits", seconds(rest), seconds(fits), result, "< 20%", check)


def problem(seed):
    """Twelve vendors see five hidden factors, each some of them and through its own noise."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(N_ROWS, 5))
    loadings = rng.normal(size=(5, N_CONCEPTS)) * (rng.random((5, N_CONCEPTS)) < 0.4)
    noise = rng.normal(size=(N_ROWS, N_CONCEPTS)) * rng.uniform(0.2, 1.5, N_CONCEPTS)
    X = pd.DataFrame(factors @ loadings + noise).add_prefix("v")
    y = factors.sum(axis=1) + rng.normal(size=N_ROWS)
    return X, y, rng.integers(1, 10, N_CONCEPTS)


def exhaustive_best(X, y, costs, budget):
    """Return the best affordable subset's fold scores, by ridge regression in closed form."""
    masks = (np.arange(1, 2**N_CONCEPTS)[:, None] >> np.arange(N_CONCEPTS)) & 1 == 1
    masks, values, per_fold = masks[masks @ costs <= budget], X.to_numpy(), []
    for train, test in FOLDS.split(values):
        centred, target = values - values[train].mean(axis=0), y - y[train].mean()
        gram = centred[train].T @ centred[train] * masks[:, None] * masks[:, :, None]
        moments = (target[train] @ centred[train] * masks)[:, :, None]
        weights = np.linalg.solve(gram + np.eye(N_CONCEPTS), moments)[:, :, 0]
        errors = weights @ centred[test].T - target[test]
        per_fold.append(1 - (errors**2).mean(axis=1) / y[test].var())
    scores = np.array(per_fold)
    return scores[:, scores.mean(axis=0).argmax()]


def greedy_search():
    n_close = n_equal = most_tried = 0
    for seed in range(N_PROBLEMS):
        X, y, costs = problem(seed)
        budget = costs.sum() / 3
        prices = dict(zip(X.columns, costs, strict=True))
        with warnings.catch_warnings(action="ignore"):
            selector = ConceptSelector(Ridge(), costs=prices, budget=budget, cv=FOLDS).fit(X, y)
        ours = selector.frontier_.query("cost <= @budget")["score"].max()
        best = exhaustive_best(X, y, costs, budget)
        n_close += ours >= best.mean() - best.std(ddof=1) / np.sqrt(len(best))
        n_equal += abs(ours - best.mean()) < 1e-9
        most_tried = max(most_tried, len(selector.frontier_))
    yield Row(
        f"Greedy search, {N_CONCEPTS} concepts, {N_PROBLEMS} synthetic problems",
        "every subset",
        f"at most {most_tried} subsets",
        f"{2**N_CONCEPTS:,}",
        f"{n_close} within one standard error",
        "≥ 9, at under a tenth",
        f"the very best in {n_equal}",
    )
