"""Groups and weights in importance, segments, gaps, drift and proxies."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression

import concept_sklearn as cs
from concept_sklearn.metrics import _clusters
from concept_sklearn.report.drift import _products

CUSTOMER = np.repeat(np.arange(30), 10)
TABLES = ["importance_sum", "segment_importance", "concept_disparity", "attribution_drift"]
UNIT = np.vstack([np.eye(2), -np.eye(2)])  # centred, so that contributions equal X
MODEL = FrozenEstimator(LinearRegression().fit(UNIT, UNIT.sum(axis=1)))


def clustered(seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(30, 2))[CUSTOMER] + 0.2 * rng.normal(size=(300, 2))


def report(X, label, include=TABLES, **options):
    explainer = cs.ConceptExplainer(MODEL, {"M": {"A": [0], "B": [1]}}).fit(UNIT, UNIT.sum(axis=1))
    labels = dict.fromkeys(["segments", "protected", "periods"], label)
    return explainer.report(X, include=include, **labels, **options)


def test_equal_groups_give_the_t_tests_of_their_means():
    X = clustered()
    tables = report(X, CUSTOMER >= 18, groups=CUSTOMER)
    means = X[:, 0].reshape(30, 10).mean(axis=1)
    welch = stats.ttest_ind(means[18:], means[:18], equal_var=False)
    gap = tables["concept_disparity"].loc["M/A"].iloc[1]
    assert (gap.gap_ci_low, gap.gap_ci_high) == pytest.approx(welch.confidence_interval())
    assert gap.n_groups == 12
    sizes = np.abs(X[:, 0]).reshape(30, 10).mean(axis=1)
    assert tables["importance_sum"].importance_se["M/A"] == pytest.approx(stats.sem(sizes))


def test_groups_that_span_both_labels_give_the_paired_test():
    X = clustered()
    gaps = report(X, np.arange(300) % 2, groups=CUSTOMER)["concept_disparity"]
    paired = stats.ttest_rel(*X[:, 0].reshape(30, 5, 2).mean(axis=1).T)
    assert gaps.p_value["M/A"].iloc[1] == pytest.approx(paired.pvalue, rel=1e-3)


def test_what_is_constant_within_paired_groups_has_no_gap_or_drift():
    tables = report(clustered()[::10][CUSTOMER], np.arange(300) % 2, groups=CUSTOMER)
    for name in ("concept_disparity", "attribution_drift"):
        assert tables[name].p_value.dropna().tolist() == [1] * 5


def test_findings_ignore_clustered_noise_but_not_a_shift():
    def codes(X, **options):
        found = set(report(X, CUSTOMER % 3, **options).findings().code)
        return found & {"group_gap", "drift", "segment_reliance"}

    assert sum(len(codes(clustered(seed))) for seed in range(3)) >= 6
    assert not any(codes(clustered(seed), groups=CUSTOMER) for seed in range(3))
    shifted = clustered() + np.outer(CUSTOMER % 3 == 1, [8, 0])
    assert codes(shifted, groups=CUSTOMER) == {"group_gap", "drift", "segment_reliance"}


def test_one_group_gives_no_test_and_says_so():
    tables = report(clustered(), CUSTOMER % 2, groups=np.zeros(300))
    for name, column in zip(TABLES, ["importance_se", *["p_value"] * 3], strict=True):
        assert tables[name][column].isna().all()
        assert tables[name].note.str.contains("group").all()
    assert "small_group" in set(tables.findings().code)


def test_a_small_memory_budget_changes_nothing(monkeypatch):
    expected = report(clustered(), np.arange(300) % 7, groups=CUSTOMER)
    monkeypatch.setattr(_clusters, "_MOST_SUMS", 1)
    monkeypatch.setattr(_products, "_MOST_BIN_CODES", 1)
    got = report(clustered(), np.arange(300) % 7, groups=CUSTOMER)
    for name in TABLES:
        pd.testing.assert_frame_equal(got[name], expected[name])


def test_neither_the_scale_of_weights_nor_weightless_rows_matter():
    X, names = clustered(), [*TABLES, "proxy_strength"]
    weights = np.random.default_rng(1).random(300) * (CUSTOMER > 1)
    label = np.where(CUSTOMER > 1, np.where(CUSTOMER % 2, "before", "after"), "gone")
    got = report(X, label, names, sample_weight=1e-9 * weights, groups=CUSTOMER)
    expected = report(X[20:], label[20:], names, sample_weight=weights[20:], groups=CUSTOMER[20:])
    for name in names:
        pd.testing.assert_frame_equal(got[name], expected[name])


def test_proxies_respect_groups_and_weights():
    def strength(X, label, **options):
        return report(X, label, ["proxy_strength"], **options)["proxy_strength"].proxy_strength["M"]

    X = clustered()
    assert strength(X, CUSTOMER % 2) > strength(X, CUSTOMER % 2, groups=CUSTOMER) + 0.15
    X, is_heavy = np.random.default_rng(0).normal(size=(600, 2)), np.arange(600) % 2 == 0
    label = (X[:, 0] > 0) == is_heavy
    assert strength(X, label) < 0.6
    assert strength(X, label, sample_weight=np.where(is_heavy, 50, 1)) > 0.9


def test_uneven_groups_widen_the_error_by_the_degrees_of_freedom_lost():
    groups = np.repeat(np.arange(14), [50] * 4 + [10] * 10)
    X = clustered()
    table = report(X, groups % 2, include=["importance_sum"], groups=groups)["importance_sum"]
    sizes, shares = np.abs(X[:, 0]), np.bincount(groups) / 300
    variance = np.sum((np.bincount(groups, sizes - sizes.mean()) / 300) ** 2 / (1 - shares))
    freedom = np.sum(shares**2) ** 2 / np.sum(shares**4) - 1
    margin = stats.t.ppf(0.975, freedom) * np.sqrt(variance)
    assert stats.t.ppf(0.975, 13) * table.importance_se["M/A"] == pytest.approx(margin)
