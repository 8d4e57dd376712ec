"""The kernels on the tree arrays, against independent answers."""

import numpy as np
from helpers import shapley, toy, view_of
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble, tree

from concept_sklearn import ConceptExplainer
from concept_sklearn._data import redraw_columns
from concept_sklearn._model import read_ensemble
from concept_sklearn._trees import Redrawer, _ensemble, _redraw


@settings(max_examples=15)
@given(seed=st.integers(0, 999), depth=st.integers(1, 9))
def test_against_brute_force_shapley(seed, depth):
    X, y = toy("regression", n=80, seed=seed)
    explainer = ConceptExplainer(tree.DecisionTreeRegressor(max_depth=depth, random_state=0)).fit(
        X, y
    )
    nodes, row = explainer.estimator_.tree_, X.iloc[0].to_numpy(np.float32)

    def worth(players, node=0):
        left, right = nodes.children_left[node], nodes.children_right[node]
        if left < 0:
            return nodes.value[node, 0, 0]
        if nodes.feature[node] in players:
            return worth(
                players, left if row[nodes.feature[node]] <= nodes.threshold[node] else right
            )
        return np.average(
            [worth(players, n) for n in (left, right)], weights=nodes.n_node_samples[[left, right]]
        )

    np.testing.assert_allclose(explainer.transform(X[:1])[0], shapley(worth, 5), atol=1e-12)


def test_past_the_limits_on_thresholds_and_kept_leaves(monkeypatch):
    monkeypatch.setattr(_ensemble, "_MOST_EDGES", 7)
    monkeypatch.setattr(_redraw, "_MOST_KEPT_LEAVES", 0)
    X, y = toy("regression", n=2500, missing=True)
    view = view_of(ensemble.RandomForestRegressor(2, random_state=0).fit(X, y), X)
    trees, donors = read_ensemble(view), np.arange(2500)[::-1]
    ours = Redrawer(trees, trees.encode(X)).redraw(trees.coders_of([0, 3]), donors[None])[0]
    np.testing.assert_allclose(ours, view.raw(redraw_columns(X, [0, 3], donors)))
