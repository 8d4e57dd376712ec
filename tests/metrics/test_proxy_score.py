"""The proxy's score is computed on distinct rows, and must equal scikit-learn's on all of them."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from concept_sklearn.metrics._proxy import _folds, _predictability


@pytest.mark.parametrize(("n_labels", "is_weighted"), [(2, False), (3, True)])
def test_the_score_equals_scikit_learns(n_labels, is_weighted):
    rng = np.random.default_rng(0)
    X = rng.integers(6, size=(400, 2)).astype(float)
    target = (X.prod(axis=1) // 4 + (rng.random(400) < 0.3)).astype(int) % n_labels
    weights = rng.uniform(0.5, 1.5, 400) if is_weighted else np.ones(400)
    model = HistGradientBoostingClassifier(
        max_iter=25, learning_rate=0.3, max_leaf_nodes=12, l2_regularization=1
    )
    folds, expected = _folds(target, None, 2, 0), []
    for train, test in folds:
        chances = model.fit(X[train], target[train], weights[train]).predict_proba(X[test])
        is_in = np.eye(n_labels)[target[test]]
        expected.append(roc_auc_score(is_in, chances, sample_weight=weights[test]))
    ours = _predictability(X, (0, 1), target, weights if is_weighted else None, folds, 0)
    assert ours == pytest.approx(np.mean(expected), abs=1e-12)
