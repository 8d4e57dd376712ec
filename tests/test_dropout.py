import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import FAST, GRAPH, assert_adds_up, encoded, toy
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator
from xgboost import XGBRegressor

from concept_sklearn import ConceptDropout, ConceptExplainer


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model", [HistGradientBoostingClassifier(max_iter=8), DecisionTreeRegressor(random_state=0)]
)
def test_dropout_conforms(model):
    assert len(check_estimator(ConceptDropout(model))) > 35


def test_dropout_survives_the_outage_at_no_cost():
    rng = np.random.default_rng(0)
    level = rng.normal(size=(4000, 1))
    X = pd.DataFrame(
        level + rng.normal(size=(4000, 5)) * [0.1, 0.1, 0.3, 0.4, 0.4], columns=list("abcde")
    )
    y = level[:, 0] + 0.3 * rng.normal(size=4000)
    model = XGBRegressor(n_estimators=30, max_depth=4)
    plain = ConceptExplainer(model, GRAPH).fit(X[:3000], y[:3000])
    robust = ConceptExplainer(ConceptDropout(model, GRAPH), GRAPH).fit(X[:3000], y[:3000])
    X, y = X[3000:], y[3000:]
    assert r2_score(y, plain.predict(X.assign(a=np.nan, b=np.nan))) < 0
    with warnings.catch_warnings(action="error", category=UserWarning):
        row = robust.outage("A", X, y).iloc[0]
    assert row.ablated_score_mean > 0.84
    assert row.baseline_score > plain.score(X, y) - 0.01
    assert_adds_up(robust, X, 1e-4)
    assert robust.report(X[:9]).meta["attribution"]["method"] == "tree"


def test_dropout_copies_weights_and_leaves_x_alone(credit):
    X, y, graph = credit
    X["age"] = X["age"] > 40
    before = X.copy()
    model = ConceptDropout(LGBMClassifier(**FAST), graph, ["Applicant", "Income"], rate=0.5)
    model.fit(X, y, sample_weight=np.ones(600))
    assert (
        model.estimator_.booster_.dump_model()["tree_info"][0]["tree_structure"]["internal_count"]
        == 1200
    )
    pd.testing.assert_frame_equal(X, before)
    assert ConceptDropout(encoded(LogisticRegression()), graph).fit(X, y).score(X, y) > 0.8


def test_inner_folds_are_never_scored_on_copies_of_their_rows():
    X, _ = toy()
    y = np.random.default_rng(0).integers(2, size=len(X))  # so any skill is a leak
    tree = DecisionTreeClassifier(random_state=0)
    for inner in GridSearchCV(tree, {}), make_pipeline(CalibratedClassifierCV(tree)):
        with pytest.raises(ValueError, match=r"CV would train on a row.*outside"):
            ConceptDropout(inner, GRAPH, "Noise", rate=1).fit(X, y)
    model = ConceptDropout(GridSearchCV(tree, {}, cv=GroupKFold(3)), GRAPH, "Noise", rate=1)
    assert model.fit(X, y, groups=np.arange(len(X))).estimator_.best_score_ < 0.57
