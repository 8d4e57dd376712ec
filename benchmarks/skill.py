"""The cost of ``concept_skill``, and how often its intervals hold the true value.

``python benchmarks/skill.py [runs]`` prints the coverage.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
import workload
from common import at_most
from scipy.special import expit, softmax
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

import concept_sklearn as cs

RUNS, ROWS, GROUP_SIZE, TRUE_ROWS = 200, 1000, 20, 100_000
TREE = {"M": {"A": ["a", "b"], "B": ["c"], "Noise": ["d"]}}
MODELS = {
    "binary": LogisticRegression,
    "three classes": LogisticRegression,
    "regression": LinearRegression,
    "counts": PoissonRegressor,
}


def cost_of_skill():
    X, y = workload.rows(workload.N_ROWS, 2)
    explainer = cs.ConceptExplainer(FrozenEstimator(workload.model("LightGBM")), workload.tree())
    tables = list(explainer.fit(X, y).report())
    others = [name for name in tables if name != "concept_skill"]

    def cpu_seconds(names):
        start = time.process_time()
        explainer.report(include=names)
        return time.process_time() - start

    pairs = [(cpu_seconds(tables), cpu_seconds(others)) for _ in range(3)]
    ours, theirs = map(min, zip(*pairs, strict=True))
    yield at_most("Full report with `concept_skill`, LightGBM", "without", ours, theirs, 1.1)


def draw(kind, n_rows, rng, is_weighted=False, is_grouped=False):
    """Return X, y and the other arguments of ``report``.

    Groups share half of each column's variance, and an effect that the model cannot see. Without
    groups, that effect is each row's own, so that the true values are the same.
    """
    groups = np.arange(n_rows) // (GROUP_SIZE if is_grouped else 1)
    shared = rng.normal(size=(n_rows, 5))[groups]
    X = pd.DataFrame(
        (shared[:, :4] + rng.normal(size=(n_rows, 4))) / np.sqrt(2), columns=list("abcd")
    )
    signal = (X.a + 0.25 * X.b + 0.5 * X.c).to_numpy() + 0.7 * shared[:, 4]
    arguments = {"groups": groups} if is_grouped else {}
    if is_weighted:
        arguments["sample_weight"] = rng.lognormal(sigma=0.8, size=n_rows)
    if kind == "binary":
        y = (rng.random(n_rows) < expit(signal)).astype(int)
    elif kind == "three classes":
        chances = softmax(np.outer(signal, [-1, 0, 1]), axis=1)
        y = (rng.random((n_rows, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    elif kind == "regression":
        y = signal + rng.normal(size=n_rows)
    else:
        arguments["exposure"] = rng.uniform(0.2, 2, n_rows)
        y = rng.poisson(arguments["exposure"] * np.exp(signal / 2))
    return X, y, arguments


def coverage(kind, runs):
    """Yield the rates for gains and slopes, as the mean and the least over the nodes."""
    rng = np.random.default_rng(0)
    X, y, _ = draw(kind, ROWS, rng)
    model = MODELS[kind]().fit(X, y)
    model.coef_[..., 3] = model.coef_[..., 1]  # it leans on noise
    explainer = cs.ConceptExplainer(FrozenEstimator(model), TREE).fit(X, y)

    def measure(*design):
        X, y, arguments = draw(kind, *design)
        return explainer.report(X, y, include="concept_skill", **arguments)["concept_skill"]

    truth = sum(measure(TRUE_ROWS, rng)[["gain", "slope"]] for _ in range(3)) / 3
    for design in [(False, False), (True, False), (False, True), (True, True)]:
        tables = [measure(ROWS, rng, *design) for _ in range(runs)]
        rates = [
            np.mean([truth[n].between(t[f"{n}_ci_low"], t[f"{n}_ci_high"]) for t in tables], axis=0)
            for n in ("gain", "slope")
        ]
        yield " / ".join(f"{each.mean():.0%} ({each.min():.0%})" for each in rates)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Model | Plain | Weights | Groups | Both |\n|---|---|---|---|---|")
    for kind in MODELS:
        cells = coverage(kind, int(sys.argv[1]) if len(sys.argv) > 1 else RUNS)
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)
