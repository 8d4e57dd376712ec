import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression

import concept_sklearn as cs
from concept_sklearn.ablation._realism import can_be_told_from_real
from concept_sklearn.ablation._sampler import Encoding, Sampler

SHAPES = {
    "square": lambda X: X[:, 0] ** 2,
    "product": lambda X: X[:, 0] * X[:, 1],
    "wave": lambda X: np.sin(2 * X[:, 0]),
    "stairs": lambda X: np.digitize(X[:, 0], [-0.5, 0.7]),
}


def derived(shape, n_rows=1500):
    """The last column is a function of the others, plus noise of spread 0.3."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4))
    X[:, 3] = shape(X) + 0.3 * X[:, 3]
    return X, rng


def outage(X, y, **options):
    model = FrozenEstimator(LinearRegression().fit(X, y))
    graph = {"M": {"Rest": [0, 1, 2], "Last": [3]}}
    explainer = cs.ConceptExplainer(model, graph, scoring="neg_mean_squared_error").fit(X, y)
    return explainer.outage("Last", ablation="conditional", **options).iloc[0]


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_draws_keep_a_curved_dependence(shape):
    X, rng = derived(shape)
    sampler = Sampler(Encoding(X), np.array([3]), rng)
    drawn = X[sampler.draw(np.arange(len(X)), rng).sources[0], 3]
    assert np.std(drawn - shape(X)) == pytest.approx(0.3, rel=0.12)
    assert not can_be_told_from_real(sampler, rng)


def test_a_missed_dependence_withholds_the_p_value():
    X, _ = derived(lambda X: np.sign(X[:, :3].prod(axis=1)))
    row = outage(X, X[:, 3])
    assert np.isnan([row.p_value, row.p_adjusted]).all()
    assert np.isfinite([row.drop_mean, row.drop_ci_low]).all()
    assert "told from real" in row.note


def test_the_interval_counts_the_rows_that_lend():
    X, _ = derived(lambda X: 0)
    row = outage(X, X[:, 3])
    # The drop is twice a sample variance, whose standard error is known.
    error = 2 * np.std(X[:, 3] ** 2) / np.sqrt(len(X))
    assert row.drop_ci_high - row.drop_mean == pytest.approx(1.96 * error, rel=0.12)


def test_a_group_does_not_give_its_own_values_away():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 20)
    X = rng.normal(size=(60, 4))[groups]
    sampler = Sampler(Encoding(X), np.array([3]), rng, groups=groups)
    assert (groups[sampler.draw(np.arange(len(X)), rng).lenders] != groups).all()
    row = outage(X, X[:, 3], groups=groups)
    assert row.drop_mean == pytest.approx(2 * X[:, 3].var(), rel=0.3)


def test_donors_per_column():
    X, _ = derived(lambda X: 0, n_rows=5)
    model = LinearRegression().fit(X, X.sum(axis=1))
    context = cs.AblationContext(model, X, X[:, 0], list("abcd"))
    donors = np.array([[[1, 2, 3, 4, 0], [4, 4, 0, 0, 1]]])
    (predictions,) = context.redraw([0, 2], donors, lenders=donors[:, 0])
    expected = X[donors[0, 0], 0] + X[:, 1] + X[donors[0, 1], 2] + X[:, 3]
    np.testing.assert_allclose(predictions["predict"], expected)
    with pytest.raises(ValueError, match="pass lenders"):
        context.redraw([0, 2], donors)
    with pytest.raises(ValueError, match=r"in shape \(1, 3, 5\)"):
        context.redraw([0, 1, 2], donors, lenders=donors[:, 0])


@pytest.mark.parametrize("n_rows", [3, 8, 9, 20])
def test_few_rows_and_constant_columns(n_rows):
    X, _ = derived(lambda X: 0, n_rows)
    X[:, 0] = 1
    for columns in ([0], [3], [0, 1, 2, 3]):
        drawn = cs.ConditionalAblation().perturb(X, np.array(columns), np.random.default_rng(0))
        assert np.isin(drawn, X).all()


def test_a_step_is_drawn_as_a_step():
    X, rng = derived(lambda X: X[:, 0] > 0.3, n_rows=400)
    drawn = X[Sampler(Encoding(X), np.array([3]), rng).draw(np.arange(400), rng).sources[0], 3]
    is_near = np.abs(X[:, 0] - 0.3) < 0.25
    jump = drawn[is_near & (X[:, 0] > 0.3)].mean() - drawn[is_near & (X[:, 0] < 0.3)].mean()
    assert jump == pytest.approx(1, abs=0.2)


def test_a_rough_fit_withholds_the_p_value():
    X, _ = derived(lambda X: np.sin(3 * X[:, 0]), n_rows=400)
    row = outage(X, X[:, 3])
    assert np.isnan(row.p_value)
    assert "too few to learn" in row.note
    for shape, n_rows in [(lambda X: X[:, 0], 400), (lambda X: 0, 60)]:
        X, _ = derived(shape, n_rows)
        assert outage(X, X[:, 3]).p_value < 0.001


@pytest.mark.parametrize("ablation", ["permutation", "conditional"])
def test_a_cross_fitted_interval_counts_both_roles_of_a_row(ablation):
    X, _ = derived(lambda X: 0, n_rows=3000)
    graph = {"M": {"Rest": [0, 1, 2], "Last": [3]}}
    explainer = cs.ConceptExplainer(LinearRegression(), graph, scoring="neg_mean_squared_error")
    row = explainer.fit(X, X[:, 3]).outage("Last", ablation=ablation).iloc[0]
    # That of twice a sample variance, doubled for the dependence between folds.
    error = np.sqrt(2) * 2 * np.std(X[:, 3] ** 2) / np.sqrt(len(X))
    assert row.drop_ci_high - row.drop_mean == pytest.approx(1.96 * error, rel=0.12)
