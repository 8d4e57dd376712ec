"""Tables on awkward data, against their plain neighbours."""

import numpy as np
import pandas as pd
from common import agreement, at_most, real_data, timed
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split

from concept_sklearn import ConceptExplainer, feature_correlation


def scattered_gaps():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20_000, 200)) + rng.normal(size=(20_000, 1))
    complete = pd.DataFrame(values).add_prefix("x")
    gappy = complete.mask(rng.random(complete.shape) < 0.01)
    graph = {"Model": list(complete)}
    ours, square = timed(lambda: feature_correlation(graph, gappy, matrix="features"), 3)
    theirs, _ = timed(lambda: feature_correlation(graph, complete, matrix="features"), 3)
    some = complete.columns[::10]  # pandas takes minutes for all of them
    check = agreement(square.loc[some, some], gappy[some].corr("spearman"), 1e-12)
    work = "Correlations with 1% scattered NaN, 20,000 × 200"
    yield at_most(work, "complete", ours, theirs, 10, check)


def protected_attributes():
    X, y, graph = real_data("nhanes_diabetes", "Diabetes")
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X_train, X, y_train, y = train_test_split(X, y, test_size=0.5, random_state=0)
    model = LGBMClassifier(n_estimators=300, learning_rate=0.05, n_jobs=1, verbose=-1)
    explainer = ConceptExplainer(FrozenEstimator(model.fit(X_train, y_train)), graph)
    explainer.fit(X_train, y_train)
    theirs, _ = timed(lambda: explainer.report(X, y), 2)
    ours, report = timed(lambda: explainer.report(X, y, protected=["Gender", "Race1"]))
    proxies = report.proxy_strength.set_index(["name", "attribute"]).proxy_strength
    body = X[["Weight", "Height", "BMI", "BMI_WHO", "BMICatUnder20yrs"]]
    booster = HistGradientBoostingClassifier(max_iter=25, learning_rate=0.3, max_leaf_nodes=12)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    expected = cross_val_score(booster, body, X.Gender, cv=folds, scoring="roc_auc").mean()
    check = agreement(proxies["Body size", "Gender"], expected, 0.01)
    work = "NHANES report with two protected attributes"
    yield at_most(work, "without", ours, theirs, 4, check)
