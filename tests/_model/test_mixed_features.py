"""Features that a Pipeline makes from several columns keep the exact paths."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

import concept_sklearn as cs
from concept_sklearn._engine import _tree_path
from concept_sklearn._lineage._lineage import trace

GRAPH = {"M": {"Debt": ["a", "b"], "Income": ["c"], "Text": ["d", "e", "f"]}}


def rows(n=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, size=(n, 6)), columns=list("abcdef"))
    return X, 3 * X.a / X.c + X.b + X.d - X.e + rng.normal(size=n) / 10


def with_ratio(X):
    return X.assign(ratio=X.a / X.c, one=1.0)


def on_text(step):
    return make_column_transformer((step, ["d", "e", "f"]), remainder="passthrough")


def trees():
    return LGBMRegressor(n_estimators=15, num_leaves=8, verbose=-1)


STEPS = {
    "ratio": lambda: FunctionTransformer(with_ratio),
    "pca": lambda: on_text(PCA(2)),
    "polynomial": lambda: on_text(PolynomialFeatures(2)),
}


def sets_of(step, X):
    reads = trace([step.fit(X)], X).reads.toarray()
    return ["".join(X.columns[row]) for row in reads]


def test_sources_are_found_as_sets():
    X = rows()[0]
    assert sets_of(STEPS["ratio"](), X) == [*"abcdef", "ac", ""]
    assert sets_of(STEPS["pca"](), X) == ["def", "def", *"abc"]
    assert sets_of(STEPS["polynomial"](), X) == [
        "",
        *"def",
        "d",
        "de",
        "df",
        "e",
        "ef",
        "f",
        *"abc",
    ]
    X["f"] = X.e  # so this output is constant until the two part
    same = FunctionTransformer(lambda X: X[["a"]].assign(same=X.e == X.f))
    assert sets_of(same, X) == ["a", "ef"]


def test_parts_of_dates_keep_their_sources():
    X = rows()[0][["a", "b"]]
    X["s"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(X)), "D")
    X["t"] = X.s + pd.to_timedelta((X.a * 30).round(), "D")

    def parts(X):
        days = (X.t - X.s).dt.days
        return X[["a", "b"]].assign(year=X.s.dt.year, month=X.s.dt.month, days=days)

    assert sets_of(FunctionTransformer(parts), X) == ["a", "b", "s", "s", "st"]


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(
    ("final", "path"), [(trees, "tree engine"), (Ridge, "linear"), (KNeighborsRegressor, "batched")]
)
def test_drops_equal_those_of_the_model_itself(step, final, path, monkeypatch):
    monkeypatch.setattr(_tree_path, "_SMALL_JOB", 0)
    X, y = rows(120)
    strategies = [cs.PermutationAblation(2), cs.MissingAblation(2.0), Columnwise()]
    model = make_pipeline(STEPS[step](), final())
    explainer = cs.ConceptExplainer(model, GRAPH, ablation=strategies).fit(X[:80], y[:80])
    fast = explainer.report(X[80:], y[80:], include=["ablation"])
    native = explainer.set_params(engine="native").report(X[80:], y[80:], include=["ablation"])
    assert (fast.meta["engine"]["path"], native.meta["engine"]["path"]) == (path, "native")
    pd.testing.assert_frame_equal(fast.ablation, native.ablation, atol=1e-9)


class Columnwise(cs.BaseAblation):
    name = "columnwise"

    def ablate(self, context, columns, rng):
        donors = rng.integers(len(context.y), size=(2, len(columns), len(context.y)))
        return context.redraw(columns[::-1], donors, lenders=donors[:, 0])


@pytest.mark.parametrize("engine", ["auto", "native"])
@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_a_concept_gets_the_whole_contribution_of_its_components(engine, container):
    X, y = rows()
    model = make_pipeline(STEPS["pca"](), trees())
    explainer = cs.ConceptExplainer(model, GRAPH, engine=engine).fit(container(X), y)
    fitted = explainer.estimator_
    own = fitted[-1].predict(fitted[0].transform(container(X)), pred_contrib=True)
    expected = np.column_stack([own[:, 2] + own[:, 3], own[:, 4], own[:, 0] + own[:, 1]])
    np.testing.assert_allclose(explainer.transform(container(X)), expected, atol=1e-9)
    about = explainer.report(include=["importance_sum"]).meta["attribution"]
    assert about["mixed_features"] == [{"features": ["0", "1"], "columns": ["d", "e", "f"]}]
    assert about["split_share"] == 0


def test_a_feature_across_concepts_is_split_by_how_much_each_moves_it():
    X, _ = rows(1000)
    step = FunctionTransformer(lambda X: X[["b", "d"]].assign(total=3 * X.a + X.c, one=1.0))
    model = make_pipeline(step, Ridge(alpha=1e-9))
    explainer = cs.ConceptExplainer(model, GRAPH).fit(X, 3 * X.a + X.c + X.d)
    values, total = explainer.explain(X), 3 * X.a + X.c
    both = values["M/Debt/a"] + values["M/Income/c"]
    np.testing.assert_allclose(both, total - total.mean(), atol=1e-6)
    assert np.median(values["M/Debt/a"] / both) == pytest.approx(0.75, abs=0.04)
    sizes = (total - total.mean()).abs().mean(), (X.d - X.d.mean()).abs().mean()
    about = explainer.report(include=["importance_sum"]).meta["attribution"]
    assert about["split_share"] == pytest.approx(sizes[0] / sum(sizes), abs=0.03)


def test_a_pca_of_everything_is_sampled_with_one_warning_that_names_it():
    X, y = rows(100)
    explainer = cs.ConceptExplainer(make_pipeline(PCA(3), Ridge()), GRAPH, cv=2).fit(X, y)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        report = explainer.report(segments={"s": X.a > 2})
        explainer.transform(X[:2])
    assert report.meta["attribution"]["method"] == "agnostic"
    (message,) = [str(each.message) for each in caught if "sampled" in str(each.message)]
    assert "PCA mixes columns across concepts" in message


def test_a_model_that_refuses_a_redrawn_ratio_still_does(monkeypatch):
    monkeypatch.setattr(_tree_path, "_SMALL_JOB", 0)
    X, _ = rows(400)
    X.loc[398, "a"] = X.loc[399, "c"] = 7.0  # a row that gets both is divided by zero
    y = np.sign(X.a - X.c)
    step = FunctionTransformer(lambda X: X.assign(ratio=X.a / (X.a - X.c)))
    model = make_pipeline(step, GradientBoostingRegressor(n_estimators=30, random_state=0))

    class Swap(cs.BaseAblation):
        def ablate(self, context, columns, rng):
            return context.redraw(columns, np.roll(np.arange(len(context.y)), -1))

    explainer = cs.ConceptExplainer(model, GRAPH, ablation=Swap()).fit(X[:398], y[:398])
    with pytest.raises(ValueError, match="infinity"):
        explainer.report(X[1:], y[1:], include=["ablation"])


def with_rare_flag(X):
    return X.assign(b=X.b + 9 * ((X.a > 3) & (X.c > 3)))


class Pairing(cs.BaseAblation):
    """Gives the first row the second's values, which no shuffle of probing does."""

    def __init__(self, per_column=False):
        self.per_column = per_column

    def ablate(self, context, columns, rng):
        donors = np.arange(len(context.y))
        donors[0] = 1
        if self.per_column:
            return context.redraw(columns, np.tile(donors, (1, len(columns), 1)), lenders=donors)
        return context.redraw(columns, donors)


@pytest.mark.parametrize("per_column", [False, True])
@pytest.mark.parametrize(
    ("final", "path"),
    [(trees(), "tree engine"), (Ridge(), "linear"), (KNeighborsRegressor(), "batched")],
)
def test_a_flag_that_only_a_scored_draw_sets_off(final, path, per_column, monkeypatch):
    monkeypatch.setattr(_tree_path, "_SMALL_JOB", 0)
    X, y = rows()
    model = make_pipeline(FunctionTransformer(with_rare_flag), final).fit(X, y)
    X.loc[0, ["a", "b"]], X.loc[1, "c"] = [4, 1], 4
    assert sets_of(model[0], X)[1] == "b"

    explainer = cs.ConceptExplainer(FrozenEstimator(model), GRAPH, ablation=Pairing(per_column))
    report = explainer.fit(X, y).report(include=["ablation"])
    assert report.meta["engine"]["path"] == path
    expected = model.score(X.assign(c=X.c.mask(X.index == 0, 4)), y)
    assert report.ablation.ablated_score_mean["M/Income/c"] == pytest.approx(expected, abs=1e-12)


def test_gaps_in_a_sparse_output_are_no_sign_of_mixing():
    X = sparse.csr_array(rows()[0].to_numpy())
    reads = trace([FunctionTransformer(np.log1p, accept_sparse=True).fit(X)], X).reads
    np.testing.assert_array_equal(reads.toarray(), np.eye(6))


@pytest.mark.parametrize("name", "abcdef")
def test_a_step_that_fills_gaps_from_its_batch_gets_no_shortcut(name):
    X, y = rows()
    X.loc[5::4, name] = np.nan
    step = FunctionTransformer(lambda X: X.fillna(X.median()))
    model = FrozenEstimator(make_pipeline(step, Ridge()).fit(X, y))
    explainer = cs.ConceptExplainer(model, GRAPH, ablation=cs.PermutationAblation(1)).fit(X, y)
    assert explainer.report(include=["ablation"]).meta["engine"]["path"] == "native"
