import numpy as np
import pytest
from helpers import CORE_TABLES, FAST, TARGETS, encoded, real_data, totals
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from xgboost import XGBClassifier, XGBRegressor

from concept_sklearn import ConceptExplainer, PermutationAblation

XGB = {"n_estimators": 10, "max_depth": 4, "enable_categorical": True}
MODELS = {
    "lightgbm": (LGBMClassifier(**FAST), LGBMRegressor(**FAST), {"raw_score": True}),
    "xgboost": (XGBClassifier(**XGB), XGBRegressor(**XGB), {"output_margin": True}),
    "linear": (encoded(LogisticRegression(max_iter=500)), encoded(Ridge()), {}),
}
# XGBoost and the encoder pay for each category column in every call, so they skip the folds here.
MANY_CATEGORIES = ["ames_housing", "nhanes_diabetes"]


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("family", MODELS)
@pytest.mark.parametrize("name", TARGETS)
def test_full_report(name, family):
    X, y, graph = real_data(name, 1200)
    is_regression = name == "ames_housing"
    if family == "xgboost" and not is_regression:
        y = np.unique(y, return_inverse=True)[1]
    model, raw_options = MODELS[family][is_regression], MODELS[family][2]
    is_cross_fitted = family == "lightgbm" or name not in MANY_CATEGORIES
    train = slice(None) if is_cross_fitted else slice(600, None)
    explainer = ConceptExplainer(model, graph, cv=2, ablation=PermutationAblation(2))
    explainer.fit(X[train], y[train])
    bare = clone(model).fit(X[train], y[train])
    np.testing.assert_array_equal(explainer.predict(X), bare.predict(X))
    raw = (
        bare.predict(X, **raw_options)
        if raw_options or is_regression
        else bare.decision_function(X)
    )
    tolerance = 1e-4 if family == "xgboost" else 1e-6
    np.testing.assert_allclose(totals(explainer, X).squeeze(), raw, rtol=tolerance, atol=tolerance)

    if is_cross_fitted:
        report = explainer.report()
    else:
        X, y = X[:600], y[:600]
        report = explainer.report(X, y)
    assert CORE_TABLES - set(report) == ({"auc_drop"} if is_regression else set())
    assert report.meta["attribution"]["method"] == ("linear" if family == "linear" else "tree")
    assert report.ablation.drop_mean.iloc[1:].notna().all()
    assert report.ablation.drop_mean.max() > 0.03
    assert report.summary().query("depth == 1").importance_share.sum() == pytest.approx(1)
    numbers = X.select_dtypes("number")
    ours = report.matrices["feature_correlation"].loc[numbers.columns, numbers.columns]
    np.testing.assert_allclose(ours, numbers.corr("spearman"), atol=1e-9)
