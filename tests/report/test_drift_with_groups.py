"""One test of drift for rows in groups, whatever the baseline is."""

import itertools
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression

import concept_sklearn as cs
from concept_sklearn.report._report import contents_of
from concept_sklearn.report.storage._upgrade import upgrade

DRIFT = ["attribution_drift"]
COLUMNS = [f"x{j}" for j in range(20)]
UNIT = pd.DataFrame(np.vstack([np.eye(20), -np.eye(20)]), columns=COLUMNS)  # contributions equal X


@pytest.fixture(scope="module")
def explainer():
    model = LinearRegression().fit(UNIT, UNIT.sum(axis=1))
    return cs.ConceptExplainer(FrozenEstimator(model)).fit(UNIT)


def customers(rng, n_customers, n_each=10, shared=0.8, name="old"):
    customer = np.arange(n_customers).repeat(n_each)
    own = rng.normal(size=(n_customers, 20))[customer]
    values = np.sqrt(shared) * own + np.sqrt(1 - shared) * rng.normal(size=own.shape)
    return pd.DataFrame(values, columns=COLUMNS), np.array([f"{name}-{i}" for i in customer])


def review_of(explainer, X, groups, **options):
    return explainer.report(X, groups=groups, include=["importance_sum"], **options)


def p_values(report):
    return report.attribution_drift.query("period != baseline and depth == 1").p_value.to_numpy()


def test_a_saved_review_gives_the_table_of_periods(explainer, tmp_path):
    rng = np.random.default_rng(0)
    (old, then), (new, now) = customers(rng, 40), customers(rng, 25, name="new")
    weights = rng.lognormal(size=650)
    review_of(explainer, old, then, sample_weight=weights[:400]).save(tmp_path / "review")
    review = cs.ConceptReport.load(tmp_path / "review")
    against = explainer.report(
        new, groups=now, sample_weight=weights[400:], baseline=review, include=DRIFT
    )
    glued = explainer.report(
        pd.concat([old, new], ignore_index=True),
        groups=np.r_[then, now],
        sample_weight=weights,
        periods=pd.Series(["baseline"] * 400 + ["new rows"] * 250, name="period"),
        include=DRIFT,
    )
    pd.testing.assert_frame_equal(against.attribution_drift, glued.attribution_drift, rtol=1e-9)
    assert b"old-1" not in pickle.dumps(review)


def test_rows_and_partitions_give_the_table_of_a_review():
    dd = pytest.importorskip("dask.dataframe")
    rng = np.random.default_rng(0)
    old, new = (customers(rng, 30)[0].iloc[:, :3].assign(id=np.arange(300) // 10) for _ in "ab")
    explainer = cs.ConceptExplainer(LinearRegression()).fit(old, old.x0 + old.x1 + old.x2)
    old = old.sample(frac=1, random_state=0).assign(x0=lambda X: X.x0 + 0.5)
    review = review_of(explainer, old, "id")
    expected = explainer.report(new, groups="id", baseline=review, include=DRIFT)
    for rows, baseline in [(new, old), (dd.from_pandas(new, 3), dd.from_pandas(old, 2))]:
        got = explainer.report(rows, groups="id", baseline=baseline, include=DRIFT)
        pd.testing.assert_frame_equal(got.attribution_drift, expected.attribution_drift)


def test_the_moments_are_those_over_all_signs(explainer):
    """Each customer has one of two values, half of them each, so all parts are equally long."""
    signs = np.array([1, 1, 1, 1, 1, -1, 1, -1, -1, -1, -1, -1])
    X = pd.DataFrame(np.tile(signs.repeat(5)[:, None], 20), columns=COLUMNS, dtype=float)
    report = explainer.report(
        X, groups=np.arange(60) // 5, periods=np.arange(60) // 30, include=DRIFT
    )
    parts = signs * np.repeat([-1, 1], 6) / 6
    distances = np.square(np.array(list(itertools.product([-1, 1], repeat=12))) @ parts)
    freedom = min(2 * distances.mean() ** 2 / distances.var(), 1)
    expected = chi2.sf(freedom * parts.sum() ** 2 / distances.mean(), freedom)
    np.testing.assert_allclose(p_values(report), expected)


@pytest.mark.parametrize(("shared", "least_power"), [(0, 0.99), (0.8, 0.75), (1, 0.4)])
def test_a_review_finds_a_shift_and_raises_few_false_alarms(explainer, shared, least_power):
    rng = np.random.default_rng(0)
    found = []
    for _ in range(12):
        review = review_of(explainer, *customers(rng, 60, shared=shared))
        new, groups = customers(rng, 60, shared=shared)
        new[COLUMNS[15:]] += 0.6
        found.append(p_values(explainer.report(new, groups=groups, baseline=review, include=DRIFT)))
    fires = np.array(found) < 0.05
    assert fires[:, :15].mean() < 0.09
    assert fires[:, 15:].mean() > least_power


def test_independent_rows_are_groups_of_one(explainer):
    rng = np.random.default_rng(0)
    (old, _), (new, groups) = customers(rng, 300, n_each=1), customers(rng, 30)
    plain, single = (
        explainer.report(new, groups=groups, baseline=review_of(explainer, old, own), include=DRIFT)
        for own in (None, np.arange(300))
    )
    np.testing.assert_allclose(p_values(plain), p_values(single))


def test_a_review_without_the_sums_counts_each_group_as_one_row(explainer):
    """That is true where a group's rows are copies, so the upgrade must give the real sums."""
    X, groups = customers(np.random.default_rng(0), 30, shared=1)
    review = contents_of(review_of(explainer, X, groups))
    series = review.details["profile_contributions"]
    older = series.filter(regex="^(?!product_|concentration)")
    upgraded = upgrade(replace(review, details={"profile_contributions": older}), version=1)
    got = upgraded.details["profile_contributions"]
    pd.testing.assert_frame_equal(got, series, check_like=True, atol=1e-12)
