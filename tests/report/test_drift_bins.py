"""What drift's bins notice, what they let pass, and what they keep."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import concept_sklearn as cs
from concept_sklearn.report._report import contents_of
from concept_sklearn.report.drift._edges import find_edges

N = 3000
DRIFT = ["attribution_drift"]
COLUMNS = {
    "flag": lambda rng: 1.0 * (rng.random(N) < 0.08),
    "mostly set": lambda rng: 1.0 * (rng.random(N) < 0.92),
    "grade": lambda rng: 1.0 * rng.integers(1, 5, N),
    "month": lambda rng: 1.0 * rng.integers(1, 13, N),
    "count": lambda rng: 1.0 * rng.poisson(0.5, N),
    "age": lambda rng: 1.0 * rng.integers(18, 81, N),
    "amount": lambda rng: (rng.random(N) < 0.09) * rng.lognormal(3, 0.4, N),
    "coded": lambda rng: np.where(rng.random(N) < 0.2, -999, rng.normal(size=N)),
    "normal": lambda rng: rng.normal(size=N),
    "income": lambda rng: rng.lognormal(10, 1, N),
}


def indices(old, new):
    """Return the index of the contributions and that of the input, for a linear model."""
    old, new = pd.DataFrame({"x": old}), pd.DataFrame({"x": new})
    model = LinearRegression()
    if old.x.dtype.kind == "f":
        model.fit(old, old.x)
    else:
        model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), model).fit(old, old.index)
    explainer = cs.ConceptExplainer(FrozenEstimator(model)).fit(old)
    row = explainer.report(new, baseline=old, include=DRIFT).attribution_drift.iloc[-1]
    return row.psi, row.input_psi


def samples(name):
    rng = np.random.default_rng(0)
    return COLUMNS[name](rng), COLUMNS[name](rng)


def sentinel(value, share):
    return lambda x: np.where(np.arange(N) < share * N, value, x)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("flag", lambda x: 98 * x),
        ("flag", lambda x: x / 2),
        ("flag", lambda x: -x),
        ("mostly set", lambda x: 2 * x - 1),
        ("amount", lambda x: 3 * x),
        ("amount", lambda x: x / 3),
        ("grade", sentinel(2.5, 0.06)),
        ("month", sentinel(13, 0.06)),
        ("normal", sentinel(9999, 0.06)),
        ("age", sentinel(-1, 0.06)),
        ("coded", lambda x: np.where(x == -999, x, x + 1)),
    ],
)
def test_a_change_beside_a_spike_or_outside_the_range_counts(name, change):
    old, new = samples(name)
    assert min(indices(old, change(new))) > 0.2


def test_a_negative_sentinel_lies_outside_a_positive_column():
    old, new = samples("income")
    assert indices(old, sentinel(-1, 0.06)(new))[1] > 0.2


@pytest.mark.parametrize("name", COLUMNS)
def test_a_negligible_move_does_not_count(name):
    old, new = samples(name)
    assert max(*indices(old, new + 0.001), *indices(old, new - 0.001)) < 0.03


def test_a_few_values_have_the_index_of_their_counts():
    old, new = samples("flag")
    then = np.array([(old == 0).sum(), old.sum(), 0]) + 0.5
    now = np.array([(new == 0).sum(), 0, new.sum()]) + 0.5
    then, now = then / then.sum(), now / now.sum()
    assert indices(old, 98 * new) == pytest.approx([((now - then) * np.log(now / then)).sum()] * 2)


@pytest.mark.parametrize("n_rare", [30, 600])
def test_a_new_level_in_place_of_the_rare_ones_counts(n_rare):
    names = np.array([f"shop {k}" for k in range(20 + n_rare)], dtype=object)
    chances = np.r_[np.full(20, 0.7 / 20), np.full(n_rare, 0.3 / n_rare)]
    old, new = np.random.default_rng(0).choice(len(names), (2, N), p=chances)
    assert indices(names[old], names[new])[1] < 0.05
    assert indices(names[old], np.where(new < 20, names[new], "unknown"))[1] > 0.5


def test_weighted_edges_split_the_rows_as_the_deciles_of_repeated_rows_do():
    values, weights = np.random.default_rng(0).normal(size=300), np.arange(300) % 4 + 1
    repeated = np.repeat(values, weights)
    deciles = np.quantile(repeated, np.arange(1, 10) / 10, method="inverted_cdf")
    within_fences = find_edges(values, weights, None)[1:10]
    np.testing.assert_array_equal(values[:, None] > within_fences, values[:, None] > deciles)


@pytest.mark.parametrize("n_repeats", [1, 12])
def test_bins_hold_nothing_of_one_person_or_of_a_dropped_column(n_repeats):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"pay": rng.lognormal(10, 1, 71), "secret": rng.normal(size=71)})
    people["firm"] = ["Roe Dental"] * 3 + ["Acme"] * 68
    people["faith"] = "dropped level"
    X = people.loc[people.index.repeat(n_repeats)]
    steps = make_column_transformer(("passthrough", ["pay"]), (OneHotEncoder(), ["firm"]))
    explainer = cs.ConceptExplainer(make_pipeline(steps, Ridge())).fit(X, X.pay)
    groups = X.index.to_numpy() if n_repeats > 1 else None
    details = contents_of(explainer.report(X, groups=groups, include="importance_sum")).details
    assert details["profile_levels"].level.tolist() == ["Acme"]
    inputs = details["profile_inputs"]
    assert inputs.filter(like="edge").iloc[1].isna().all()
    stored = inputs.filter(regex="edge|probe").iloc[0].to_numpy()
    assert not np.isclose(stored[:, None], people.pay.to_numpy(), rtol=1e-6, atol=0).any()


@pytest.mark.parametrize("container", ["numpy", "pandas", "polars"])
@pytest.mark.parametrize(
    "model", [make_pipeline(StandardScaler(), Ridge()), DecisionTreeRegressor(max_depth=3)]
)
def test_a_refit_in_other_units_is_another_model(model, container):
    """It has the same expected value, and the same coefficients or leaves."""

    def table(values):
        if container == "numpy":
            return values
        return pytest.importorskip(container).DataFrame({"a": values[:, 0], "b": values[:, 1]})

    X = np.random.default_rng(0).normal(size=(400, 2))
    y = 3 * X[:200, 0] + X[:200, 1]
    first, second = (cs.ConceptExplainer(model).fit(table(k * X[:200]), y) for k in (1, 2))
    review = first.report(table(X[200:]), include="importance_sum")
    with pytest.raises(ValueError, match="another model"):
        second.report(table(X[200:]), baseline=review, include=DRIFT)
    narrow = table(X[300:].astype("float32"))
    night = pickle.loads(pickle.dumps(first)).report(narrow, baseline=review, include=DRIFT)
    assert night.findings().empty


def test_a_model_is_recognised_whatever_the_dtype_of_new_rows():
    X = np.random.default_rng(0).integers(0, 900, (600, 2))
    explainer = cs.ConceptExplainer(Ridge()).fit(X[:200], X[:200].sum(axis=1))
    review = explainer.report(X[200:400] + 0.5, include="importance_sum")
    assert explainer.report(X[400:], baseline=review, include=DRIFT).findings().empty


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("ApplicantAge", np.repeat(np.arange(0, 81), 10)),
        ("Alter", np.repeat(np.arange(18, 81), 10)),
        ("height", np.repeat(np.arange(150, 200) / 100, 10)),
        ("savings", np.arange(500) * 37),
    ],
)
def test_a_quantity_is_cut_into_quarters(name, values):
    contributions = np.random.default_rng(0).normal(size=(len(values), 1))
    table = cs.concept_disparity({"M": ["a"]}, ["a"], contributions, {name: values})
    assert table.group.nunique() == 4
