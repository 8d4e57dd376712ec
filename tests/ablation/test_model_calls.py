"""How often the model itself is called, and what concepts share."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from lightgbm import Booster, LGBMClassifier
from sklearn.frozen import FrozenEstimator

import concept_sklearn as cs
from concept_sklearn._engine import _tree_path
from concept_sklearn.ablation import _conditional, _sampler

N_ROWS = 600
GRAPH = {"M": {"A": [0, 1], "B": [2, 3]}}
NUMBERS = ["drop_mean", "drop_std", "drop_ci_low", "flip_rate"]
SCORING = ["roc_auc", "accuracy", "neg_log_loss"]
TIES = 5e-5  # the last bit of a sum of leaves can break a tie, which the AUC counts


class Noise(cs.InputAblation):
    def __init__(self, n_repeats=1):
        self.n_repeats = n_repeats

    def perturb(self, X, columns, rng):
        X[:, columns] += rng.normal(size=(len(X), len(columns)))
        return X


@pytest.fixture
def explainer(monkeypatch):
    monkeypatch.setattr(_tree_path, "_SMALL_JOB", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_ROWS, 4))
    y = X.sum(axis=1) + rng.normal(size=N_ROWS) > 0
    X[rng.random(X.shape) < 0.05] = np.nan
    model = LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1).fit(X, y)
    explainer = cs.ConceptExplainer(FrozenEstimator(model), GRAPH, scoring=SCORING).fit(X, y)
    explainer.outage("A")  # the model is inspected once, on first use
    return explainer


@pytest.fixture
def counted_outage(explainer, monkeypatch):
    """Return an outage's numbers, and how many rows the booster predicted for them."""
    counts, predict = Counter(), Booster.predict

    def counting(self, data, **options):
        counts["rows"] += len(data)
        return predict(self, data, **options)

    monkeypatch.setattr(Booster, "predict", counting)

    def outage(strategy, engine="auto", rate=1.0):
        counts.clear()
        table = explainer.set_params(engine=engine).outage("A", rate=rate, ablation=strategy)
        return table[NUMBERS], counts["rows"]

    return outage


@pytest.mark.parametrize("kind", [cs.PermutationAblation, cs.ConditionalAblation])
def test_more_repeats_of_a_partial_outage_cost_no_call(counted_outage, kind):
    _, for_one = counted_outage(kind(1), rate=0.3)
    fast, for_many = counted_outage(kind(12), rate=0.3)
    native, without_engine = counted_outage(kind(12), "native", rate=0.3)
    assert for_many == for_one
    assert without_engine >= 12 * N_ROWS
    pd.testing.assert_frame_equal(fast, native, atol=TIES)


def test_a_partial_blank_costs_what_a_full_one_does(counted_outage):
    _, for_all = counted_outage("missing")
    fast, for_some = counted_outage("missing", rate=0.3)
    native, _ = counted_outage("missing", "native", rate=0.3)
    assert for_some == for_all
    pd.testing.assert_frame_equal(fast, native, atol=TIES)


@pytest.mark.parametrize("rate", [1.0, 0.3])
def test_an_opaque_change_costs_one_call_per_copy(counted_outage, rate):
    _, for_one = counted_outage(Noise(1), rate=rate)
    derived, for_six = counted_outage(Noise(6), rate=rate)
    native, _ = counted_outage(Noise(6), "native", rate=rate)
    assert for_six - for_one == 5 * N_ROWS
    pd.testing.assert_frame_equal(derived, native, atol=TIES)


def test_conditional_concepts_share_their_predictors(explainer, monkeypatch):
    made, predictors = [], _sampler.Predictors
    monkeypatch.setattr(_sampler, "Predictors", lambda *args: made.append(1) or predictors(*args))
    table = explainer.set_params(ablation="conditional").report(include=["ablation"]).ablation
    assert len(made) == 2  # one for each half of the rows

    monkeypatch.setattr(_conditional, "_MOST_SOURCES", 3 * N_ROWS)
    alone = explainer.outage("B", ablation="conditional")
    pd.testing.assert_frame_equal(alone[NUMBERS], table.loc["M/B", NUMBERS], atol=1e-12)
