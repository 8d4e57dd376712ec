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


def _frozen_booster(name, target):
    """Return an explainer that was fitted on half of a data set, and the other half."""
    X, y, graph = real_data(name, target)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X_train, X, y_train, y = train_test_split(X, y, test_size=0.5, random_state=0)
    model = LGBMClassifier(n_estimators=300, learning_rate=0.05, n_jobs=1, verbose=-1)
    explainer = ConceptExplainer(FrozenEstimator(model.fit(X_train, y_train)), graph)
    return explainer.fit(X_train, y_train), X, y


def _scikit_learns_strength(X, labels):
    booster = HistGradientBoostingClassifier(
        max_iter=25, learning_rate=0.3, max_leaf_nodes=12, l2_regularization=1, early_stopping=False
    )
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    return cross_val_score(booster, X, labels, cv=folds, scoring="roc_auc_ovr").mean()


def protected_attributes():
    explainer, X, y = _frozen_booster("nhanes_diabetes", "Diabetes")
    theirs, _ = timed(lambda: explainer.report(X, y), 2)
    ours, report = timed(lambda: explainer.report(X, y, protected=["Gender", "Race1"]), 2)
    proxies = report.proxy_strength.set_index(["name", "attribute"]).proxy_strength
    body = X[["Weight", "Height", "BMI", "BMI_WHO", "BMICatUnder20yrs"]]
    check = agreement(proxies["Body size", "Gender"], _scikit_learns_strength(body, X.Gender), 0.01)
    work = "NHANES report with two protected attributes"
    yield at_most(work, "without", ours, theirs, 3, check)


def many_levels():
    explainer, X, y = _frozen_booster("adult", "income")
    theirs, _ = timed(lambda: explainer.report(X, y, protected="sex"), 2)
    ours, report = timed(lambda: explainer.report(X, y, protected="native-country"), 2)
    proxies = report.proxy_strength.set_index("name").proxy_strength
    known = X[X.groupby("native-country", observed=True).race.transform("size") >= 10]
    expected = _scikit_learns_strength(known[["race"]], known["native-country"].astype(str))
    check = agreement(proxies["race"], expected, 0.03)  # the report samples 10,000 of the rows
    work = "Adult report with `native-country` protected, 42 levels"
    yield at_most(work, "`sex`", ours, theirs, 3, check)
