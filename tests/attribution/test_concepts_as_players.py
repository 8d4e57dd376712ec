import pickle
from itertools import chain, permutations, product

import numpy as np
import pandas as pd
import polars as pl
import pytest
import shap
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier

import concept_sklearn as cs

COLUMNS = list("abcdef")
UNEVEN = {"A": {"A1": ["a", "b"], "A2": ["c"]}, "B": ["d", "e"], "C": ["f"]}
SMALL = {"n_estimators": 8, "num_leaves": 12, "min_child_samples": 5, "verbose": -1}


def rows(seed=0, n_classes=2, n=300):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 6)), columns=COLUMNS)
    z = X.a * X.d + (X.b > 0) * (X.c > 0) * (X.e > 0) * 2 + X.f * X.a + rng.normal(size=n) / 3
    return X, pd.qcut(z, n_classes, labels=False).to_numpy(), rng


def random_tree(rng, columns):
    if len(columns) == 1 or rng.random() < 0.25:
        return list(columns)
    parts = np.array_split(columns, rng.integers(2, min(3, len(columns)) + 1))
    return {"_".join(part) + "_": random_tree(rng, part.tolist()) for part in parts}


def orders(tree):
    """Every order of the columns that keeps each concept together."""
    if isinstance(tree, str):
        return [(tree,)]
    children = [orders(child) for child in (tree.values() if isinstance(tree, dict) else tree)]
    return [tuple(chain(*parts)) for each in permutations(children) for parts in product(*each)]


def brute_force(output, row, background, weights, tree):
    """Return (columns, outputs): the mean gain of each column over all those orders."""
    sets = list(product([False, True], repeat=6))
    both = pd.concat([row, background])
    is_own = np.repeat(sets, len(background), axis=0)
    donors = np.where(is_own, 0, 1 + np.tile(np.arange(len(background)), len(sets))[:, None])
    mixtures = pd.DataFrame({c: both[c].array[donors[:, j]] for j, c in enumerate(COLUMNS)})
    outputs = np.reshape(output(mixtures), (len(sets), len(background), -1))
    worth = dict(zip(sets, np.average(outputs, axis=1, weights=weights), strict=True))
    every = orders(tree)
    values = np.zeros((6, outputs.shape[2]))
    for order in every:
        has = [False] * 6
        for name in order:
            before = worth[tuple(has)]
            has[COLUMNS.index(name)] = True
            values[COLUMNS.index(name)] += worth[tuple(has)] - before
    return values / len(every)


def by_column(explainer, row):
    values = explainer.explain(row).to_numpy().reshape(len(explainer.graph_.nodes), -1)
    place = {node.column: k for k, node in enumerate(explainer.graph_.nodes)}
    return values[[place[name] for name in COLUMNS]]


def explainer_of(model, tree, X, attribution="concept", weights=None, **options):
    frozen = model if isinstance(model, FrozenEstimator) else FrozenEstimator(model)
    explainer = cs.ConceptExplainer(frozen, {"M": tree}, attribution=attribution, **options)
    return explainer.fit(X, sample_weight=weights)


def against(background, model, tree):
    return explainer_of(model, tree, background, cs.ConceptAttribution(background))


def about(explainer):
    return explainer.report(include=["importance_sum"]).meta["attribution"]


def encoded(final):
    one_hot = OneHotEncoder(sparse_output=False)
    return make_pipeline(
        make_column_transformer((one_hot, ["f"]), remainder=SimpleImputer()), final
    )


def probabilities(model):
    return lambda X: model.predict_proba(X)[:, 1 if len(model.classes_) == 2 else slice(None)]


MODELS = {
    "lightgbm": (LGBMClassifier(**SMALL), lambda m: lambda X: m.predict(X, raw_score=True)),
    "xgboost": (
        XGBClassifier(n_estimators=5, max_depth=5, enable_categorical=True, n_jobs=1),
        lambda m: lambda X: m.predict(X, output_margin=True),
    ),
    "histogram": (HistGradientBoostingClassifier(max_iter=5), lambda m: m.decision_function),
    "forest": (encoded(RandomForestClassifier(3, random_state=0)), probabilities),
    "linear": (encoded(LogisticRegression()), lambda m: m.decision_function),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("seed", range(3))
def test_against_all_orders_that_respect_the_tree(name, seed):
    X, y, rng = rows(seed, n_classes=2 + seed % 2)
    X = X.mask(rng.random(X.shape) < 0.1).assign(f=pd.cut(X.f, [-9, -1, 0, 1, 9], labels=[*"pqrs"]))
    tree = UNEVEN if seed == 0 else random_tree(rng, rng.permutation(COLUMNS).tolist())
    model, output_of = MODELS[name]
    model = clone(model).fit(X, y)
    weights = rng.integers(1, 4, size=12) if seed else np.ones(12, dtype=int)
    explainer = against(X.iloc[np.repeat(range(12), weights)], model, tree)
    expected = brute_force(output_of(model), X[20:21], X[:12], weights, tree)
    np.testing.assert_allclose(by_column(explainer, X[20:21]), expected, atol=1e-6)
    assert about(explainer)["routes"] == ["closed form" if name == "linear" else "tree engine"]


def test_a_flat_graph_gives_shaps_interventional_values():
    X, _, rng = rows()
    X = X.astype(np.float32).astype(float)
    model = DecisionTreeRegressor(random_state=0).fit(X, rng.normal(size=len(X)))  # over 16 deep
    theirs = shap.TreeExplainer(model, X[:40], feature_perturbation="interventional")
    ours = explainer_of(model, COLUMNS, X, cs.ConceptAttribution(X[:40])).transform(X[40:45])
    np.testing.assert_allclose(ours, theirs.shap_values(X[40:45]), atol=1e-6)


def test_paths_with_more_players_than_a_table_has_bits():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 12)).astype(np.float32).astype(float)
    model = DecisionTreeRegressor(random_state=0).fit(X, rng.normal(size=400))
    method = cs.ConceptAttribution(X[:5])
    explainer = cs.ConceptExplainer(FrozenEstimator(model), attribution=method).fit(X[:5])
    theirs = shap.TreeExplainer(model, X[:5], feature_perturbation="interventional")
    np.testing.assert_allclose(explainer.transform(X[5:9]), theirs.shap_values(X[5:9]), atol=1e-6)


def test_tables_of_all_patterns_agree_with_pairs_of_patterns():
    """The size of the job decides which is used, and values are a mean over its rows."""
    X, _, rng = rows()
    model = DecisionTreeRegressor(random_state=0).fit(X, rng.normal(size=len(X)))
    one_by_one = [explainer_of(model, UNEVEN, X[k : k + 1]).explain(X[40:]) for k in range(32)]
    together = against(X[:32], model, UNEVEN).explain(X[40:])
    np.testing.assert_allclose(together, np.mean(one_by_one, axis=0), atol=1e-10)


def smooth(X):
    return np.tanh(X.a * X.d + X.b * X.c * X.e) + X.a * X.e


@pytest.mark.parametrize("kind", ["trees", "function"])
def test_every_cut_agrees_with_explain_in_any_batch(kind):
    X, y, _ = rows()
    model = LGBMRegressor(**SMALL).fit(X, y)
    if kind == "function":
        model = cs.as_estimator(smooth, task="regression")
    tree = UNEVEN | {"D": ["a", "e"]}  # two columns in several branches
    explainer = explainer_of(model, tree, X)
    whole = explainer.explain(X[:7])
    for level in range(5):
        explainer.set_params(level=level)
        expected = whole[explainer.get_feature_names_out()]
        np.testing.assert_allclose(explainer.transform(X[:7]), expected, atol=1e-10)
        np.testing.assert_allclose(explainer.transform(X[3:4]), expected[3:4], atol=1e-10)
    reasons = explainer.set_params(level=1).reasons(X[:7])
    assert reasons.contribution.tolist() == pytest.approx(
        [whole.at[each.row, each.path] for each in reasons.itertuples()]
    )


def test_any_model_is_exact_at_the_top_and_close_below():
    X, _, _ = rows()
    explainer = against(X[:10], cs.as_estimator(smooth, task="regression"), UNEVEN)
    ours, exact = (
        by_column(explainer, X[20:21]),
        brute_force(smooth, X[20:21], X[:10], None, UNEVEN),
    )
    sums = [np.add.reduceat(each, [0, 3, 5]) for each in (ours, exact)]
    np.testing.assert_allclose(*sums, atol=1e-12)
    np.testing.assert_allclose(ours, exact, atol=0.05)
    assert ours[5] == 0  # f is not used
    assert about(explainer)["exact"].startswith("top level")


def test_top_level_values_depend_only_on_the_function():
    X, y, _ = rows()
    model = LGBMRegressor(**SMALL).fit(X, y)
    wider = X.assign(a=X.a - X.c**2, g=X.c**2)  # a is now written over two columns
    same = cs.as_estimator(
        lambda X: model.predict(X.assign(a=X.a + X.g)[COLUMNS]), task="regression"
    )
    tree = {"A": ["a", "b", "c"], "B": ["d", "e"], "C": ["f"]}
    expected = explainer_of(model, tree, X).transform(X[:5])
    ours = explainer_of(same, tree | {"A": [*"abcg"]}, wider).transform(wider[:5])
    np.testing.assert_allclose(ours, expected, atol=1e-9)


def test_many_concepts_are_sampled_and_exact_for_pairs():
    X = np.random.default_rng(0).normal(size=(30, 12))
    model = cs.as_estimator(lambda X: X[:, 0] * X[:, 1] + X[:, 2], task="regression")
    explainer = cs.ConceptExplainer(model, attribution=cs.ConceptAttribution(X[:1] * 0)).fit(X)
    half = X[:, 0] * X[:, 1] / 2
    expected = np.column_stack([half, half, X[:, 2], np.zeros((30, 9))])
    np.testing.assert_allclose(explainer.transform(X), expected, atol=1e-12)
    assert about(explainer)["exact"].startswith("no level")


@pytest.mark.parametrize("pos_label", [0, 1])
def test_a_booster_in_probability(pos_label):
    X, y, _ = rows()
    model, method = (
        LGBMClassifier(**SMALL).fit(X, y),
        cs.ConceptAttribution(X[:9], scale="probability"),
    )
    explainer = explainer_of(
        model, UNEVEN, X, method, pos_label=pos_label, ablation="shap_marginal"
    )
    exact = brute_force(
        lambda X: model.predict_proba(X)[:, pos_label], X[20:21], X[:9], None, UNEVEN
    )
    expected = np.add.reduceat(exact, [0, 3, 5]).T
    np.testing.assert_allclose(explainer.transform(X[20:21]), expected, atol=1e-12)
    assert explainer.attribution_scale_ == "probability"
    assert explainer.expected_value_ == pytest.approx(
        model.predict_proba(X[:9])[:, pos_label].mean()
    )
    for each in explainer, pickle.loads(pickle.dumps(explainer)):
        report = each.report(X[:60], y[:60], include=["ablation", "importance_sum"])
        left = each.predict_proba(X[:60])[:, pos_label] - each.transform(X[:60])[:, 0]
        expected_auc = roc_auc_score(y[:60] == pos_label, left)
        assert report.ablation.ablated_score_mean["M/A"] == pytest.approx(expected_auc, abs=0.01)
        assert report.meta["attribution"]["scale"] == "probability"


@pytest.mark.parametrize(("columns", "route"), [("abc", "tree engine"), ("cd", "coalitions")])
def test_mixed_features_keep_the_top_level_exact(columns, route):
    X, y, _ = rows()
    encoder = make_column_transformer((PCA(2), list(columns)), remainder="passthrough")
    model = make_pipeline(encoder, LGBMRegressor(**SMALL)).fit(X, y)
    explainer = against(X[:10], model, UNEVEN)
    exact = brute_force(model.predict, X[20:21], X[:10], None, UNEVEN)
    expected = np.add.reduceat(exact, [0, 3, 5]).T
    np.testing.assert_allclose(explainer.transform(X[20:21]), expected, atol=1e-9)
    assert about(explainer)["routes"] == [route]
    assert about(explainer)["exact"].startswith("top level")


def test_a_background_that_sets_off_an_unseen_rule_is_refused():
    def capped(X):
        return X.assign(a=X.a.mask(X.d > 50, 0))

    X, y, _ = rows()
    model = make_pipeline(FunctionTransformer(capped), LGBMRegressor(**SMALL)).fit(X, y)
    method = cs.ConceptAttribution(X[:40].assign(d=X.d * 100))
    with pytest.raises(ValueError, match="background cannot be used"):
        explainer_of(model, UNEVEN, X, method).transform(X[:5])


def test_a_background_without_a_finite_output_is_named():
    X, _, _ = rows()
    model, method = cs.as_estimator(smooth, task="regression"), cs.ConceptAttribution(X.shift())
    with pytest.raises(ValueError, match="NaN or infinite for some background rows"):
        explainer_of(model, UNEVEN, X, method.set_params(background_size=300)).transform(X[:5])


def test_the_default_background_follows_the_weights_and_alone_is_pickled():
    X, _, _ = rows(n=5000)
    model = cs.as_estimator(smooth, task="regression")
    assert len(pickle.dumps(explainer_of(model, UNEVEN, X))) < 30_000
    linear = cs.as_estimator(lambda X: X.a, task="regression")
    weighted = explainer_of(linear, UNEVEN, X, weights=np.where(X.a > 2, 1e4, 1))
    assert weighted.expected_value_ == pytest.approx(X.a[X.a > 2].mean(), abs=0.15)


def test_a_whole_report_on_polars_rows():
    X, y, _ = rows()
    method = cs.ConceptAttribution(X[:20])
    model = HistGradientBoostingClassifier(max_iter=5)
    explainer = cs.ConceptExplainer(model, {"M": UNEVEN}, attribution=method, cv=2)
    report = explainer.fit(pl.from_pandas(X), y).report(protected={"g": (X.a > 0).to_numpy()})
    expected = np.abs(explainer.transform(pl.from_pandas(X))[:, 2]).mean()
    assert report.importance_sum.importance_sum["M/C"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda X: {"background": X.rename(columns={"a": "z"})}, r"(?s)background must be rows.*z"),
        (lambda X: {"background": X[:0]}, "has no rows"),
        (lambda X: {"scale": "odds"}, "Unknown scale 'odds'"),
        (lambda X: {"background_size": 0}, "background_size"),
        (lambda X: {"scale": "probability"}, "needs a classifier with predict_proba"),
    ],
)
def test_bad_options(options, message):
    X, y, _ = rows(n=50)
    model = DecisionTreeRegressor().fit(X, y)
    with pytest.raises(ValueError, match=message):
        explainer_of(model, UNEVEN, X, cs.ConceptAttribution(**options(X))).transform(X)
