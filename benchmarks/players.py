"""`ConceptAttribution`: concepts as players."""

import numpy as np
import workload
from common import Row, agreement, at_most, faster, seconds, timed
from sklearn.frozen import FrozenEstimator
from workload import N_ROWS

from concept_sklearn import ConceptAttribution, ConceptExplainer

N_BACKGROUND = 10_000


def explainer(model, graph, background):
    """A new one, so that every time includes reading the model and the background."""
    attribution = ConceptAttribution(background)
    return ConceptExplainer(FrozenEstimator(model), graph, attribution=attribution).fit(background)


def against_woodelf():
    from woodelf import WoodelfExplainer

    model, X = workload.model("LightGBM"), workload.rows(N_ROWS, 2)[0]
    background, graph = workload.rows(N_BACKGROUND, 3)[0], workload.tree()
    top, at_top = timed(lambda: explainer(model, graph, background).transform(X), 3)
    every, at_nodes = timed(lambda: explainer(model, graph, background).explain(X), 2)
    took, theirs = timed(lambda: WoodelfExplainer(model, background).shap_values(X, verbose=False))
    flat = explainer(model, None, background).transform(X[:500])
    check = f"with a flat graph, {agreement(flat, np.asarray(theirs)[:500], 1e-4)}"
    against = "woodelf-explainer's background values"
    work = "Concepts as players, LightGBM, background of 10,000"
    yield faster(f"{work}: top level", against, top, took, 5, check)
    check = f"top level {agreement(at_top, at_nodes[[f'Model/C{k}' for k in range(5)]], 1e-9)}"
    yield faster(f"{work}: every node", against, every, took, 1.5, check)


def growth():
    model, graph = workload.model("LightGBM"), workload.tree()

    def time_for(n_rows):
        X, background = workload.rows(n_rows, 2)[0], workload.rows(n_rows, 3)[0]
        return timed(lambda: explainer(model, graph, background).explain(X), 2)[0]

    large, small = time_for(20_000), time_for(2000)
    work = "Concepts as players, every node, 20,000 rows and as many in the background"
    result = f"{large / small:.1f}× the time"
    yield Row(work, "2,000 of each", seconds(large), seconds(small), result, "10×, not 100×")


def any_model():
    model, X = FrozenEstimator(workload.model("MLP")), workload.rows(1000, 2, missing=False)[0]
    ours, theirs = (
        ConceptExplainer(model, workload.tree(), attribution=method).fit(X)
        for method in ("concept", "agnostic")
    )
    took, values = timed(lambda: ours.transform(X[:200]), 3)
    before, _ = timed(lambda: theirs.transform(X[:200]), 3)
    totals = values.sum(axis=1) + ours.expected_value_
    check = agreement(totals, model.predict_proba(X[:200])[:, 1], 1e-9)
    work = "Concepts as players, MLP, `transform` of 200 rows"
    yield at_most(work, "the default, sampled method", took, before, 0.25, f"sums {check}")
