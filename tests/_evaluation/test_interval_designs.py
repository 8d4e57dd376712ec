"""Intervals under uneven designs, and under strategies that break the rules."""

import numpy as np
import pytest
from helpers import GRAPH, toy
from scipy import stats
from sklearn.linear_model import LinearRegression

import concept_sklearn as cs

ZERO = cs.MissingAblation(0.0)


def outage(strategy, rows=None, scoring="neg_mean_squared_error", concept="A", **options):
    explainer = cs.ConceptExplainer(LinearRegression(), GRAPH, scoring=scoring)
    rows = toy("regression", seed=1) if rows is None else rows
    explainer.fit(*toy("regression"))
    return explainer.outage(concept, *rows, ablation=strategy, **options).iloc[0]


def t_of(row, degrees):
    return row.drop_mean / (row.drop_ci_high - row.drop_mean) * stats.t(degrees).ppf(0.975)


def test_uneven_groups_have_fewer_degrees_of_freedom():
    sizes = np.array([100, 100, *[5] * 20])
    row = outage(ZERO, groups=np.repeat(np.arange(22), sizes))
    degrees = np.sum(sizes**2) ** 2 / np.sum(sizes**4) - 1
    assert row.p_value == pytest.approx(stats.t(degrees).sf(t_of(row, degrees)))


def test_a_note_where_few_rows_or_groups_carry_the_variance():
    X, y = toy("regression", seed=1)
    assert outage(ZERO, (X, y)).note == ""
    assert "groups carry most" in outage(ZERO, (X, y), groups=np.arange(300) % 3).note
    X.loc[X.index[0], "a"] = 100
    assert "rows carry most" in outage(ZERO, (X, y)).note


def test_only_retrains_p_value_leaves_out_the_dependence_of_folds():
    refit, filled = (outage(strategy, rows=()) for strategy in ("retrain", ZERO))
    assert stats.t(299).isf(refit.p_value) == pytest.approx(np.sqrt(2) * t_of(refit, 299))
    assert stats.t(299).isf(filled.p_value) == pytest.approx(t_of(filled, 299))


@pytest.mark.parametrize("rate", [1.0, 0.5])
def test_predictions_for_other_rows_are_refused(rate):
    class OneRow(cs.BaseAblation):
        def ablate(self, context, columns, rng):
            yield context.predict(context.X[:1])

    with pytest.raises(ValueError, match="for 1 rows, where 300 are scored"):
        outage(OneRow(), rate=rate)


@pytest.mark.parametrize("n_yields", [1, 7])
def test_each_resample_counts_once_however_often_a_strategy_yields(n_yields):
    class Miscounts(cs.BaseAblation):
        n_repeats = 5

        def ablate(self, context, columns, rng):
            return [context.fill(columns, [0.0] * len(columns))] * n_yields

    options = {"scoring": "explained_variance", "n_bootstrap": 20}
    ours, expected = outage(Miscounts(), **options), outage(ZERO, **options)
    assert ours.drop_ci_low == pytest.approx(expected.drop_ci_low)


def test_one_random_draw_has_no_spread():
    class Noisy(cs.InputAblation):
        def perturb(self, X, columns, rng):
            X.iloc[:, columns] += rng.normal(size=(len(X), len(columns)))
            return X

    assert np.isnan(outage(Noisy()).drop_std)
    assert outage(ZERO).drop_std == 0
