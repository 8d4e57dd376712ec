"""Scorers that would give a number without a meaning are refused."""

import numpy as np
import pytest
from sklearn import metrics

from concept_sklearn import ConceptExplainer, as_estimator

X = np.random.default_rng(0).normal(size=(60, 2))
SIGNED_TIMES = np.exp(X[:, 0]) * np.tile([1, 1, -1], 20)  # negative where censored


def ablation(task, y, scoring, **params):
    model = as_estimator(lambda X: -X[:, 0], task=task)
    explainer = ConceptExplainer(model, scoring=scoring).fit(X, y, **params)
    return explainer.report(include=["ablation"]).ablation


@pytest.mark.parametrize(
    "scoring",
    [
        "r2",
        "neg_mean_absolute_error",
        "explained_variance",
        metrics.mean_squared_error,
        metrics.make_scorer(metrics.mean_pinball_loss, alpha=0.3),
    ],
)
def test_a_score_of_quantities_is_refused_for_risks_and_ranks(scoring):
    with pytest.raises(ValueError, match=r"not for a survival model.*'concordance'"):
        ablation("survival", SIGNED_TIMES, scoring)
    with pytest.raises(ValueError, match=r"not for a ranking model.*'ndcg'"):
        ablation("ranking", np.tile([0, 1, 2], 20), scoring, groups=np.arange(60) // 6)


def test_a_survival_model_keeps_its_own_score():
    assert ablation("survival", SIGNED_TIMES, "concordance").baseline_score.max() == pytest.approx(
        1
    )
