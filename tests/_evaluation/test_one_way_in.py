import pickle

import numpy as np
import pytest
from helpers import GRAPH, toy
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

import concept_sklearn as cs
from concept_sklearn._evaluation import Evaluation
from concept_sklearn._explainer import state_of
from concept_sklearn._scores import as_scorers
from concept_sklearn._support.parallel import SERIAL
from concept_sklearn.ablation import as_strategies


@pytest.mark.parametrize("how", ["fitted", "unpickled", "frozen"])
def test_every_entry_point_subtracts_the_explainers_own_contributions(how):
    X, y = toy("regression")
    model = LinearRegression().fit(X, y)
    given = FrozenEstimator(model) if how == "frozen" else model
    explainer = cs.ConceptExplainer(given, GRAPH, ablation="shap_marginal").fit(X, y)
    if how == "unpickled":
        explainer = pickle.loads(pickle.dumps(explainer))
    shifted, y = X.assign(c=X.c + 2), y + 2
    expected = r2_score(y, model.predict(shifted.assign(c=X.c.mean())))
    scores = [
        explainer.report(shifted, y, include="ablation").ablation.ablated_score_mean["M/B"],
        explainer.outage("B", shifted, y, ablation="shap_marginal").ablated_score_mean.item(),
        cs.AblatedScore("B")(explainer, shifted, y),
    ]
    assert scores == pytest.approx([expected] * 3)


def test_ablating_again_fits_no_fold_again():
    fits = []

    class Counted(LinearRegression):
        def fit(self, X, y):
            fits.append(len(y))
            return super().fit(X, y)

    state = state_of(cs.ConceptExplainer(Counted(), GRAPH).fit(*toy("regression")))
    evaluation = Evaluation.of_rows(state, SERIAL, None, None, cv=3)
    first, other, again = (
        evaluation.ablate([np.array([0])], as_strategies(None), as_scorers(scoring)).table
        for scoring in ("r2", "neg_mean_squared_error", "r2")
    )
    assert fits == [300, 200, 200, 200]
    assert first.equals(again)
    assert other.baseline_score.item() < 0 < first.baseline_score.item()
