from functools import reduce

import numpy as np
import pandas as pd
import pytest
from helpers import GRAPH, toy
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression

import concept_sklearn as cs

NAMES = list("abcde")


@pytest.fixture
def values():
    return np.random.default_rng(0).normal(size=(50, 5, 3))


def test_importance_of_each_shape(values):
    row = cs.importance_sum(GRAPH, NAMES, values).loc["M/A"]
    per_row = np.abs(values[:, :2]).mean(2).sum(1)
    assert row.importance_sum == pytest.approx(per_row.mean())
    assert row.importance_se == pytest.approx(stats.sem(per_row))
    assert row.importance_net == pytest.approx(np.abs(values[:, :2].sum(1)).mean())
    assert row.importance_share == pytest.approx(np.abs(values[:, :2]).sum() / np.abs(values).sum())
    signed = cs.importance_sum(GRAPH, NAMES, values[..., 0], signed=True, agg="sum")
    assert signed.loc["M/A", "importance_sum"] == pytest.approx(values[:, :2, 0].sum())
    with pytest.warns(UserWarning, match="signed=True"):
        flat = cs.importance_sum(GRAPH, NAMES, [1, -2, 0, 0, 0]).loc["M/A"]
    assert flat.importance_sum == 3
    assert np.isnan([flat.importance_net, flat.importance_se]).all()


def test_named_values_are_aligned(values):
    import shap

    expected = cs.importance_sum(GRAPH, NAMES, values[..., 0])
    explanation = shap.Explanation(values[:, ::-1, 0], np.zeros(50), feature_names=NAMES[::-1])
    for names in (NAMES, None):
        pd.testing.assert_frame_equal(cs.importance_sum(GRAPH, names, explanation), expected)


def test_bad_values(values):
    with pytest.raises(ValueError, match="4 feature names but values for 5"):
        cs.importance_sum(GRAPH, NAMES[:4], values)
    values[7, 2, 1] = np.nan
    with pytest.raises(ValueError, match="row 7, column 'c'"):
        cs.importance_sum(GRAPH, NAMES, values)


def test_utilization():
    table = cs.utilization(GRAPH, NAMES, [0.5, 0, 0.1, 0, 0], threshold=0.1)
    assert table.index[table.is_used].tolist() == ["M", "M/A", "M/A/a"]
    assert table.loc["M", ["used_feature_count", "feature_count"]].tolist() == [1, 5]


@pytest.mark.parametrize("method", ["spearman", "pearson"])
@given(seed=st.integers(0, 10**6), n=st.integers(2, 40), rate=st.sampled_from([0, 0.2, 0.7]))
def test_correlations_equal_pandas(method, seed, n, rate):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 5)).round(rng.integers(3)), columns=NAMES)
    X = X.mask(rng.random(X.shape) < rate)
    X["b"] = X["b"].where(X["a"].notna())
    ours = cs.feature_correlation(GRAPH, X, method=method, matrix="features")
    np.testing.assert_allclose(ours, X.corr(method), atol=1e-9)
    nullity = cs.nullity_correlation(GRAPH, X, method=method, matrix="features")
    np.testing.assert_allclose(nullity, X.isna().corr(method), atol=1e-9)


@pytest.mark.parametrize("method", ["spearman", "pearson"])
def test_sparse_correlations_equal_pandas(method):
    X = toy()[0].round().assign(d=0.0, e=lambda f: f.e + 1e6)
    ours = cs.feature_correlation(
        {"M": range(5)}, sparse.csr_matrix(X), method=method, matrix="features"
    )
    np.testing.assert_allclose(ours, X.corr(method), atol=1e-9)


def test_correlation_summaries():
    X = toy()[0].assign(b=lambda f: f.b - f.a, d=lambda f: f.d + f.a, e=lambda f: f.e + f.a)
    table, square = cs.feature_correlation(GRAPH, X), X.corr("spearman")
    row = table.loc["M/A"]
    assert [row["size"], row["min"], row.mean_abs] == pytest.approx([2, square.a.b, -square.a.b])
    assert row.mean_abs_outside == pytest.approx(square.iloc[:2, 2:].abs().mean(axis=None))
    assert row.closest == "M/Noise"
    assert np.isnan(table.loc["M/B", "mean_abs"])
    concepts = cs.feature_correlation(GRAPH, X, matrix="concepts")
    assert concepts.loc["M/A", "M/Noise"] == pytest.approx(
        square.iloc[:2, 3:].abs().mean(axis=None)
    )
    sums = cs.shap_correlation(GRAPH, NAMES, X.to_numpy(), matrix="concepts")
    assert sums.loc["M/A", "M/Noise"] == pytest.approx(stats.spearmanr(X.a + X.b, X.d + X.e)[0])


def test_categories():
    X = toy()[0]
    X = X.assign(
        b=pd.cut(X.a + X.b, 4, labels=list("zyxw")),
        c=pd.cut(X.a + X.c, 3, labels=list("pqr")).astype(str),
        d=pd.cut(X.a + X.d, 4, labels=list("klmn"), ordered=False),
        e="same",
    )
    square = cs.feature_correlation(GRAPH, X, matrix="features")
    assert square.a.b == pytest.approx(stats.spearmanr(X.a, X.b.cat.codes)[0])
    n, counts = len(X), pd.crosstab(X.c, X.d)
    rows, columns = np.subtract(counts.shape, 1)
    phi_squared = stats.chi2_contingency(counts, correction=False)[0] / n - rows * columns / (n - 1)
    largest = min(rows - rows**2 / (n - 1), columns - columns**2 / (n - 1))
    assert square.c.d == pytest.approx(np.sqrt(max(0, phi_squared) / largest))
    within = (X.a - X.groupby("c").a.transform("mean")).pow(2).sum() / (n - X.c.nunique())
    assert square.a.c == pytest.approx(np.sqrt(max(0, 1 - within / X.a.var())))
    assert square.e.isna().all()
    with_id = cs.feature_correlation(GRAPH, X.assign(e=X.index.astype(str)), matrix="features")
    assert with_id.e.isna().all()


def test_missing_rates():
    X = toy(missing=True)[0]
    block = X[["a", "b"]].isna()
    rates = cs.column_missing_rate(GRAPH, X).loc["M/A"]
    assert rates.column_missing_rate == pytest.approx(block.mean(axis=None))
    assert rates.any_missing_rate == pytest.approx(block.any(axis=1).mean())
    joint = cs.joint_missing_rate(GRAPH, X).loc["M/A", "joint_missing_rate"]
    assert joint == pytest.approx(block.all(axis=1).mean())


def test_quadrants():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 9)), columns=list("abcdefghi"))
    X = X.assign(b=X.a + X.b / 9, f=X.e + X.f / 9)
    tree = {"R": dict(zip("WKRNU", map(list, ["ab", "cd", "ef", "gh", "i"]), strict=True))}
    table = cs.coherence_importance(tree, X, list(X)[::-1], [1, 0, 0, 0, 0, 5, 5, 5, 5])
    expected = ["well_designed", "kitchen_sink", "redundant", "noise", "undefined"]
    assert table.query("depth == 1").quadrant.tolist() == expected
    assert table.quadrant["R"] == "undefined"


def test_frames_merge_and_survive_files(tmp_path, values):
    X, y = toy(n=50)
    frames = [
        cs.feature_counts(GRAPH),
        cs.auc_drop(GRAPH, LogisticRegression().fit(X, y), X, y),
        cs.coherence_importance(GRAPH, X, NAMES, values),
        *(
            f(GRAPH, NAMES, values)
            for f in (cs.importance_sum, cs.utilization, cs.shap_correlation)
        ),
        *(f(GRAPH, X) for f in (cs.feature_correlation, cs.nullity_correlation)),
        *(f(GRAPH, X) for f in (cs.column_missing_rate, cs.joint_missing_rate)),
    ]
    for frame in frames:
        assert list(frame)[:4] == ["name", "kind", "depth", "parent"]
        assert frame.loc["M", "parent"] == ""
        frame.to_parquet(tmp_path / "f")
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "f"), frame)
    parts = [f.iloc[:, [4]].add_suffix(str(i)).reset_index() for i, f in enumerate(frames)]
    assert reduce(lambda a, b: a.merge(b, on="path"), parts).shape == (9, 11)


def test_signed_values_that_cancel_have_no_shares():
    values = np.random.default_rng(0).normal(size=(50, 2))
    table = cs.importance_sum({"M": ["a", "b"]}, ["a", "b"], values - values.mean(0), signed=True)
    assert table.importance_share.isna().all()
