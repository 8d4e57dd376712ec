"""Planted proxies of many shapes are found at their true strength, and absent ones are not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import concept_sklearn as cs
from concept_sklearn.metrics._proxy import _binned, _folds, _predictability

N = 3000
RNG = np.random.default_rng(0)
A, B, C = RNG.normal(size=(3, N))
CODE = RNG.integers(100, size=N)
AREA = RNG.permutation(100)[CODE]  # follows from the code, but not from its order
TEXT = CODE.astype(str)

# The columns, and the label that follows from them.
PLANTED = {
    "both tails": ({"a": A}, np.abs(A) > 0.7),
    "a wave": ({"a": A}, np.sin(8 * A) > 0),
    "gaps": ({"a": np.where(B > 0, A, np.nan)}, B > 0),
    "missing levels": ({"a": np.where(B > 0, TEXT, None)}, B > 0),
    "levels": ({"a": TEXT}, AREA % 2),
    "levels as numbers": ({"a": CODE}, AREA % 4),
    "an interaction": ({"a": A, "b": B, "c": C}, A * B > 0),
    "levels and a number": ({"a": A, "b": (CODE % 6).astype(str)}, (A > 0) == (CODE % 2 == 0)),
    "a difference": ({"a": A, "b": A + B / 3}, B > 0),
    "many labels": ({"a": TEXT, "b": B, "c": C}, AREA % 25),
    "a column per label": ({f"is {k}": k == CODE % 10 for k in range(10)}, CODE % 10),
}


def strength(columns, labels):
    X = pd.DataFrame(columns)
    return cs.proxy_strength({"M": list(X)}, X, pd.Categorical(labels)).proxy_strength["M"]


@pytest.mark.parametrize("shape", PLANTED)
def test_a_planted_proxy_has_its_true_strength(shape):
    columns, labels = PLANTED[shape]
    rng = np.random.default_rng(1)
    shuffled = rng.permutation(labels)
    # With a fifth of the labels drawn at random, the best possible ROC AUC is 0.9.
    noisy = np.where(rng.random(N) < 0.2, shuffled, labels)
    assert strength(columns, noisy) == pytest.approx(0.9, abs=0.03)
    assert strength(columns, shuffled) == pytest.approx(0.5, abs=0.04)


def test_rare_labels_count_as_much_as_a_common_one():
    labels = np.where(AREA < 20, AREA // 2, 10)
    assert strength({"a": TEXT, "b": B}, labels) > 0.99


def test_columns_that_say_nothing_are_at_chance():
    columns = {"constant": 1.0, "empty": np.nan, "id": np.arange(N).astype(str)}
    assert strength(columns, np.arange(N) < N // 2) == 0.5


@pytest.mark.parametrize(("n_labels", "is_weighted"), [(2, False), (3, True)])
def test_the_score_is_that_of_each_levels_training_shares(n_labels, is_weighted):
    rng = np.random.default_rng(0)
    level = CODE % 2
    target = np.where(rng.random(N) < 0.3, level, rng.integers(n_labels, size=N))
    weights = rng.uniform(0.5, 1.5, N) if is_weighted else np.ones(N)
    is_in = np.eye(n_labels)[target]
    folds, expected = _folds(target, None, 2, 0), []
    for train, test in folds:
        shares = pd.crosstab(
            level[train], target[train], weights[train], aggfunc="sum", normalize="index"
        )
        chances = shares.to_numpy()[level[test]]
        expected.append(roc_auc_score(is_in[test], chances, sample_weight=weights[test]))
    bins, is_unordered = _binned(level[:, None])
    ours = _predictability(
        bins, is_unordered, [0], target, weights if is_weighted else None, folds, 0
    )
    assert ours == pytest.approx(np.mean(expected), abs=1e-12)
