"""The costliest strategy that does not retrain, against the plain shuffle."""

import workload
from common import agreement, at_most, timed
from sklearn.frozen import FrozenEstimator

from concept_sklearn import ConceptExplainer

N_ROWS = 5000
CHECKED = ["C0", "C0_3", "x0_0_0"]  # a node of each level; the second has gaps


def conditional():
    X, y = workload.rows(N_ROWS, 2)
    explainer = ConceptExplainer(FrozenEstimator(workload.model("LightGBM")), workload.tree())
    explainer.fit(X, y)

    def drops(strategy, engine="auto", concepts=None):
        explainer.set_params(ablation=strategy, engine=engine)
        return explainer.report(include=["ablation"], concepts=concepts).ablation.drop_mean

    theirs, _ = timed(lambda: drops("permutation"), 3)
    ours, fast = timed(lambda: drops("conditional"))
    native = drops("conditional", "native", CHECKED).dropna()
    check = agreement(fast[native.index], native, 1e-9)
    yield at_most("`conditional`, LightGBM, 5,000 rows", "`permutation`", ours, theirs, 40, check)
