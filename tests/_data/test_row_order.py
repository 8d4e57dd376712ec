"""Values whose index holds the rows' labels in another order are refused, wherever they enter."""

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge

import concept_sklearn as cs

GRAPH = {"M": ["a", "b"]}
X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])
y = X.a + X.b
TURNED = (X.a > 0).astype(int)[::-1]
# Fitted on an array, so that the rows have lost their index by the time they reach it.
MODEL = Ridge().fit(X.to_numpy(), y)


def refused(name):
    return pytest.raises(ValueError, match=f"index of {name} has .* another order.*to_numpy")


@pytest.fixture(scope="module")
def explainer():
    return cs.ConceptExplainer(FrozenEstimator(MODEL), GRAPH).fit(X, y)


@pytest.mark.parametrize("kind", [cs.ConceptExplainer, cs.ConceptSelector, cs.ConceptDropout])
@pytest.mark.parametrize("name", ["y", "sample_weight", "groups", "offset", "exposure"])
def test_fit(kind, name):
    with refused(name):
        kind(Ridge(), GRAPH).fit(X, **{"y": y, name: TURNED})


@pytest.mark.parametrize("rows", [{}, {"X": X, "y": y}])
@pytest.mark.parametrize(
    "name", ["sample_weight", "groups", "offset", "exposure", "segments", "protected", "periods"]
)
def test_report(explainer, rows, name):
    with refused(name):
        explainer.report(**rows, **{name: TURNED}, include="feature_counts")


def test_other_entries(explainer):
    with refused("protected"):
        explainer.report(protected={"a": X.a > 0, "b": TURNED})
    with refused("protected"):
        explainer.report(protected=TURNED.to_frame())
    with refused("y"):
        explainer.outage("a", X, TURNED)
    with refused("y"):
        explainer.score(X, TURNED)
    with refused("y"):
        cs.auc_drop(GRAPH, MODEL, X, TURNED, metric="r2")
    with refused("groups"):
        cs.proxy_strength(GRAPH, X, TURNED)
    with refused("segments"):
        cs.segment_importance(GRAPH, None, X, TURNED)
    with refused("groups"):
        cs.concept_disparity(GRAPH, None, X, TURNED)
    with refused("periods"):
        cs.attribution_drift(GRAPH, None, X, TURNED)


def test_without_an_index_on_x_the_others_must_agree():
    with refused("sample_weight"):
        cs.ConceptExplainer(Ridge()).fit(X.to_numpy(), y, sample_weight=TURNED + 1)


def test_repeated_labels_are_not_sent_to_loc():
    with pytest.raises(ValueError, match="sort them together"):
        cs.ConceptExplainer(Ridge()).fit(
            X.set_axis(np.arange(40) % 2), y.set_axis(np.arange(40) // 20)
        )


DAYS = pd.date_range("2024", periods=41, tz="UTC")


@pytest.mark.parametrize(
    ("of_x", "of_y"),
    [
        pytest.param(np.arange(40)[::-1] * 2, np.arange(40), id="a subset, reset on one side"),
        pytest.param(np.arange(40) % 3, np.arange(40) % 3, id="repeated"),
        pytest.param(np.arange(40), pd.array(range(40), "Int64"), id="another dtype"),
        pytest.param(DAYS[1:], DAYS[1:].tz_convert("Asia/Tokyo"), id="another zone"),
        pytest.param(DAYS[:-1], DAYS[1:], id="tomorrow's target"),
    ],
)
def test_right_pairs_pass(of_x, of_y):
    explainer = cs.ConceptExplainer(Ridge()).fit(X.set_axis(of_x), y.set_axis(of_y))
    np.testing.assert_allclose(explainer.estimator_.coef_, MODEL.coef_)
