"""A weight counts as so many copies of its row."""

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression

import concept_sklearn as cs
from concept_sklearn.ablation._weights import (
    random_part,
    shuffled_rows,
    weighted_median,
    weighted_typical,
)

MSE = "neg_mean_squared_error"
NUMBERS = ["drop_mean", "drop_ci_low", "drop_ci_high", "p_value"]
STRATEGIES = ["permutation", "conditional", "retrain", cs.MissingAblation("median")]


def two_kinds(n_rows):
    """Rows whose first column is higher where they weigh less."""
    rng = np.random.default_rng(0)
    is_high = rng.random(n_rows) < 0.5
    X = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"])
    X["a"] += 4 * is_high
    return X, X.a + X.b + 0.1 * rng.normal(size=n_rows), np.where(is_high, 1, 4)


def outage(X, y, weights, rate=1.0, ablation=STRATEGIES):
    explainer = cs.ConceptExplainer(LinearRegression(), scoring=MSE, cv=2)
    explainer.fit(X, y, sample_weight=weights)
    return explainer.outage("a", rate=rate, ablation=ablation)[NUMBERS]


@pytest.mark.parametrize("rate", [1.0, 0.4])
def test_a_weighted_drop_is_that_of_repeated_rows(rate):
    X, y, weights = two_kinds(3000)
    copies = X.a.repeat(weights)
    shuffled, filled = 2 * copies.var(), ((copies - copies.median()) ** 2).mean()
    expected = rate * np.array([shuffled, shuffled, copies.var(), filled])
    np.testing.assert_allclose(outage(X, y, weights, rate).drop_mean, expected, rtol=0.06)


def test_the_scale_of_the_weights_does_not_matter():
    X, y, weights = two_kinds(200)
    pd.testing.assert_frame_equal(outage(X, y, weights, 0.5), outage(X, y, weights * 1e-7, 0.5))
    pd.testing.assert_frame_equal(outage(X, y, np.full(200, 0.3), 0.5), outage(X, y, None, 0.5))


def test_each_row_lends_as_often_as_it_is_due():
    shares = np.random.default_rng(0).dirichlet(np.ones(50))
    counts = np.bincount(shuffled_rows(50, shares, np.random.default_rng(1)), minlength=50)
    assert np.abs(counts - 50 * shares).max() < 1


def test_a_partial_outage_hits_its_share_of_the_weight_and_every_row_alike():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(30))
    hits = np.array([random_part(0.3, 30, shares, rng) for _ in range(2000)])
    assert np.abs(hits @ shares - 0.3).max() <= shares.max()
    np.testing.assert_allclose(hits.mean(axis=0), 0.3, atol=0.04)


@pytest.mark.parametrize("seed", range(10))
def test_typical_values_are_those_of_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    weights = np.append(rng.integers(4, size=7), 1)
    floats = pd.Series([np.nan, *rng.normal(size=7)])
    copies = floats.repeat(weights)
    assert weighted_median(floats, weights / 7) == pytest.approx(copies.median())
    assert weighted_typical(floats, weights / 7) == copies.quantile(interpolation="lower")
    levels = pd.Series(rng.choice(list("uvw"), 8), dtype="category")
    assert weighted_typical(levels, weights / 7) == levels.repeat(weights).mode()[0]


def test_a_gap_in_a_row_without_weight_teaches_the_model_nothing():
    class Filling(LinearRegression):
        def fit(self, X, y, sample_weight=None):
            return super().fit(np.nan_to_num(X), y, sample_weight)

        def predict(self, X):
            return super().predict(np.nan_to_num(X))

    X, y, weights = two_kinds(50)
    X.loc[0, "a"], weights[0] = np.nan, 0
    explainer = cs.ConceptExplainer(Filling()).fit(X, y, sample_weight=weights)
    with pytest.warns(UserWarning, match="No missing value in training"):
        explainer.outage("a", X[1:] + 1, y[1:])


def test_a_partial_outage_credits_only_the_donors_that_were_used():
    X, y, _ = two_kinds(6)
    context = cs.AblationContext(FrozenEstimator(LinearRegression().fit(X, y)), X, y, list(X))
    (lost,) = context.redraw([0], [5, 4, 3, 2, 1, 0])
    assert lost.where(np.arange(6) < 2, context.baseline()).donors.tolist() == [5, 4, *[-1] * 4]
    assert context.baseline().where(np.arange(6) < 4, lost).donors.tolist() == [*[-1] * 4, 1, 0]
