"""Every family and wrapper: contributions add up on a named scale, by the expected method."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from catboost import CatBoostClassifier, CatBoostRegressor
from helpers import FAST, GRAPH, assert_adds_up, assert_same_tables, totals, toy
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit
from sklearn import ensemble as en
from sklearn import linear_model as lm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier

import concept_sklearn as cs

# From 3.5 on, XGBoost takes this objective for the logistic one.
IS_NEW_XGBOOST = tuple(map(int, xgboost.__version__.split(".")[:2])) >= (3, 5)
RAW_LOGITS = ["log_odds"] if IS_NEW_XGBOOST else ["margin", np.asarray]
XGB, FEW = {"n_estimators": 6}, {"n_estimators": 6, "random_state": 0}
CAT = {"iterations": 8, "depth": 3, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
LGBM, LOGIT = LGBMClassifier(**FAST), lm.LogisticRegression()
MEMBERS = [("trees", LGBM), ("linear", LOGIT)]
B, M, R, P = "binary", "multiclass", "regression", "positive"


def search(model):
    return GridSearchCV(model, {}, cv=2, scoring="neg_log_loss")


# model, task, method, scale, and the link where the scale does not name one
MODELS = [
    (LGBM, M, "tree", "margin"),
    (LGBMClassifier(**FAST, boosting_type="dart"), B, "tree", "log_odds"),
    (LGBMClassifier(**FAST, boosting_type="rf", colsample_bytree=0.8), B, "tree", "log_odds"),
    (LGBMClassifier(**FAST, zero_as_missing=True), B, "tree", "log_odds"),
    (LGBMClassifier(**FAST, sigmoid=2), B, "tree", "margin", lambda raw: expit(2 * raw)),
    (LGBMClassifier(**FAST, objective="multiclassova"), M, "tree", "margin", expit),
    (LGBMRegressor(**FAST, linear_tree=True), R, "agnostic", "identity"),
    (LGBMRegressor(**FAST, reg_sqrt=True), P, "tree", "margin", np.square),
    *((LGBMRegressor(**FAST, objective=name), P, "tree", "log") for name in ("poisson", "tweedie")),
    (XGBClassifier(**XGB), M, "tree", "margin"),
    (XGBClassifier(**XGB, booster="dart", rate_drop=0.3), B, "tree", "log_odds"),
    (XGBClassifier(**XGB, booster="gblinear", updater="coord_descent"), B, "agnostic", "log_odds"),
    (XGBClassifier(**XGB, missing=-999), B, "tree", "log_odds"),
    (XGBClassifier(**XGB, multi_strategy="multi_output_tree"), M, None, "margin"),
    (XGBClassifier(**XGB, objective="binary:logitraw"), B, "tree", *RAW_LOGITS),
    (XGBRFClassifier(n_estimators=3, reg_lambda=1), M, "tree", "margin"),
    *(
        (XGBRegressor(**XGB, objective=name), P, "tree", "log")
        for name in ("reg:gamma", "reg:tweedie")
    ),
    (CatBoostClassifier(**CAT), B, "tree", "log_odds"),
    (CatBoostClassifier(**CAT), M, "tree", "margin"),
    (CatBoostClassifier(**CAT, grow_policy="Depthwise", nan_mode="Max"), B, None, "log_odds"),
    (CatBoostRegressor(**CAT), R, "tree", "identity"),
    (CatBoostRegressor(**CAT, loss_function="Poisson"), P, "tree", "log"),
    (en.RandomForestClassifier(**FEW), B, "tree", "probability"),
    (en.ExtraTreesClassifier(**FEW), M, "tree", "probability"),
    (en.RandomForestRegressor(**FEW, criterion="poisson"), P, "tree", "identity"),
    (en.GradientBoostingClassifier(**FEW), M, "tree", "margin"),
    (
        en.GradientBoostingClassifier(**FEW, loss="exponential"),
        B,
        "tree",
        "margin",
        lambda raw: expit(2 * raw),
    ),
    (en.GradientBoostingClassifier(**FEW, init=LOGIT), B, "agnostic", "log_odds"),
    (en.HistGradientBoostingRegressor(max_iter=5, loss="gamma"), P, "tree", "log"),
    (en.AdaBoostClassifier(**FEW), B, "agnostic", "log_odds"),
    (LOGIT, M, "linear", "margin"),
    (lm.PoissonRegressor(), P, "linear", "log"),
    (lm.TweedieRegressor(power=1.5), P, "linear", "log"),
    (lm.RidgeClassifier(), M, "linear", "margin"),
    (LinearSVC(), B, "linear", "margin"),
    (SVC(decision_function_shape="ovo"), M, "agnostic", "probability"),
    (SVC(), B, "agnostic", "margin"),
    (SVC(kernel="linear"), M, "agnostic", "margin"),
    (MLPClassifier(4, solver="lbfgs", tol=0.1, random_state=0), M, "agnostic", "probability"),
    (KNeighborsRegressor(), R, "agnostic", "identity"),
    (GaussianNB(), B, "agnostic", "probability"),
    (DummyClassifier(), B, "agnostic", "probability"),
    (
        OneVsRestClassifier(LOGIT),
        M,
        "agnostic",
        "margin",
        lambda raw: expit(raw) / expit(raw).sum(1, keepdims=True),
    ),
    (search(make_pipeline(StandardScaler(), search(LGBM))), B, "tree", "log_odds"),
    (CalibratedClassifierCV(search(LGBM), cv=3), B, "agnostic", "probability"),
    (
        TunedThresholdClassifierCV(make_pipeline(StandardScaler(), LOGIT), cv=2),
        B,
        "linear",
        "log_odds",
    ),
    (
        search(FixedThresholdClassifier(cs.ConceptDropout(LGBM, GRAPH), threshold=0.2)),
        B,
        "tree",
        "log_odds",
    ),
    (
        FixedThresholdClassifier(CalibratedClassifierCV(LGBM, cv=2), threshold=0.3, pos_label=0),
        B,
        "agnostic",
        "probability",
    ),
    (
        cs.ConceptDropout(en.VotingClassifier([("a", LGBM)], voting="soft"), GRAPH),
        M,
        "agnostic",
        "probability",
    ),
    (en.StackingClassifier(MEMBERS, cv=2), B, "agnostic", "log_odds"),
    (
        TransformedTargetRegressor(LGBMRegressor(**FAST), func=np.log, inverse_func=np.exp),
        P,
        "agnostic",
        "identity",
    ),
]


@pytest.mark.filterwarnings("ignore:X does not have valid")
@pytest.mark.parametrize("case", MODELS, ids=lambda case: f"{type(case[0]).__name__}-{case[1]}")
@pytest.mark.usefixtures("kernels_by_size")
def test_every_model(case):
    model, task, method, scale, *link = case
    (X, y), (X_test, y_test) = toy(task, n=200), toy(task, n=40, seed=1)
    explainer = cs.ConceptExplainer(model, GRAPH, ablation=cs.PermutationAblation(2)).fit(X, y)
    assert explainer.attribution_scale_ == scale
    if link:
        own = getattr(explainer, "predict_proba", explainer.predict)(X_test).reshape(40, -1)
        ours = link[0](totals(explainer, X_test))
        np.testing.assert_allclose(ours, own[:, -ours.shape[1] :], atol=1e-5)
    else:
        assert_adds_up(explainer, X_test, 1e-4 if "XGB" in type(model).__name__ else 1e-6)
    report = explainer.report(X_test, y_test, include=["ablation", "importance_sum"])
    assert method in (None, report.meta["attribution"]["method"])
    native = explainer.set_params(engine="native").report(X_test, y_test, include="ablation")
    assert native.meta["engine"]["reason"] == "engine='native' was asked for"
    assert_same_tables({"ablation": report.ablation}, native, 1e-5)


def test_a_classifier_with_labels_only():
    X, y = toy(n=100)
    explainer = cs.ConceptExplainer(en.VotingClassifier(MEMBERS), GRAPH).fit(X, y)
    np.testing.assert_allclose(totals(explainer, X[:9])[:, 0], explainer.predict(X[:9]), atol=1e-9)
    report = explainer.report(X[:30], y[:30])
    assert "auc_drop" not in report
    assert report.ablation.baseline_score.iloc[0] == pytest.approx(explainer.score(X[:30], y[:30]))


@pytest.mark.parametrize(
    "model", [XGBRegressor(**XGB), en.RandomForestRegressor(**FEW), lm.Ridge()]
)
def test_several_targets_can_be_explained(model):
    X, y = toy(R)
    explainer = cs.ConceptExplainer(model, GRAPH).fit(X, np.c_[y, -X.d])
    assert_adds_up(explainer, X, 1e-4)
    with pytest.raises(ValueError, match="one target"):
        explainer.report()


@pytest.mark.parametrize(
    "model",
    [
        CatBoostClassifier(**CAT, cat_features=["k"]),
        make_pipeline(CatBoostClassifier(**CAT, cat_features=["k"])),
        en.HistGradientBoostingClassifier(max_iter=9, categorical_features=["k"]),
    ],
)
def test_integer_categories_with_a_refit(model):
    X, y = toy()
    X["k"] = np.array([7, 2, 9, 4])[np.digitize(X.pop("a"), [-1, 0, 1])]
    explainer = clone(cs.ConceptExplainer(model, ablation="retrain", cv=0.5)).fit(X, y)
    assert_adds_up(explainer, X)
    report = explainer.report(include=["ablation", "importance_sum"])
    assert report.meta["attribution"]["method"] == "tree"
    assert (
        report.ablation.drop_mean.idxmax()
        == report.importance_sum.importance_sum[1:].idxmax()
        == "root/k"
    )


def test_calibration_uses_every_member_and_says_so():
    X, y = toy(n=200)
    explainer = cs.ConceptExplainer(CalibratedClassifierCV(LOGIT, cv=3)).fit(X, y)
    members = [m.predict_proba(X[:9])[:, 1] for m in explainer.estimator_.calibrated_classifiers_]
    np.testing.assert_allclose(totals(explainer, X[:9])[:, 0], np.mean(members, axis=0))
    assert explainer.report(X[:9]).meta["attribution"]["output_of"] == "CalibratedClassifierCV"


def test_background_of_101_rows_is_explicit_and_seeded():
    X, y = toy(n=101, missing=True)
    options = {"attribution": cs.AgnosticAttribution(101)}
    explainer = cs.ConceptExplainer(en.RandomForestClassifier(**FEW), **options).fit(X, y)
    assert explainer.expected_value_ == pytest.approx(explainer.predict_proba(X)[:, 1].mean())
    assert explainer.report(X[:3]).meta["attribution"]["background_rows"] == 101


@pytest.mark.parametrize("attribution", ["tree", "agnostic"])
@pytest.mark.parametrize("model", [LGBM, XGBClassifier(**XGB, enable_categorical=True)])
def test_categories_use_the_training_levels(model, attribution):
    X, y = toy()
    X["a"] = pd.cut(X.a, 5, labels=list("vwxyz"), ordered=False)
    explainer = cs.ConceptExplainer(model, attribution=attribution).fit(X, y)
    rows = X[X.a != "v"][:9]
    recoded = rows.assign(a=rows.a.cat.set_categories(list("zyxw")))
    np.testing.assert_allclose(explainer.transform(recoded), explainer.transform(rows), atol=1e-6)
    assert_adds_up(explainer, recoded, 1e-4)


def test_xgboosts_expected_value_is_its_own_bias():
    from xgboost import DMatrix

    X, y = toy()
    explainer = cs.ConceptExplainer(XGBClassifier(**XGB)).fit(X, y)
    bias = explainer.estimator_.get_booster().predict(DMatrix(X), pred_contribs=True)[0, -1]
    assert explainer.expected_value_ == pytest.approx(bias, abs=1e-6)


def test_awkward_names_for_lightgbm():
    X, y = toy()
    names = ["a:b", "with space", *"cde"]
    model = LGBM.fit(X.to_numpy(), y)
    options = {"strategy": "retrain", "X_train": X.to_numpy(), "y_train": y}
    assert (
        cs.auc_drop({"M": names}, model, X.to_numpy(), y, names, **options).auc_drop_mean.idxmax()
        == "M/a:b"
    )
    X = X.rename(columns={"b": "with space"})
    frozen = cs.ConceptExplainer(FrozenEstimator(clone(LGBM).fit(X, y))).fit(X, y)
    assert "root/with space" in frozen.get_feature_names_out()


def test_misspelt_keywords_are_refused():
    with pytest.raises(TypeError, match="n_repeat"):
        cs.auc_drop(GRAPH, LOGIT, *toy(), n_repeat=3)
    with pytest.raises(ValueError, match="n_repeat"):
        cs.ConceptExplainer(LOGIT).set_params(ablation__n_repeat=3)
