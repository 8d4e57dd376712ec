"""What users store, and what they later read from it.

A release runs ``python stored_objects.py COMMIT FOLDER`` to write the files and its own readings
of them. Today's code must read the same, so this file may use only what the releases offer.
"""

import json
import pickle
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVR

import concept_sklearn as cs

TREE = {
    "Risk": {
        "Applicant": {"Person": ["age"], "Home": ["housing"]},
        "Bureau": ["late_payments", "card_utilization"],
        "Vendor": ["vendor_score", "vendor_cash_flow"],
    }
}
GRAPH = cs.ConceptGraph.from_dict(TREE).with_metadata({"Vendor": {"reason": "Trésorerie faible"}})
GRAPH_FILES = ["graph.yaml", "graph.json", "graph.csv", "graph.tsv", "graph.xlsx"]

CREDIT, DEFAULTED, _ = cs.datasets.make_credit(300)
MIXED = CREDIT[GRAPH.features()]  # with a category and missing values
NUMERIC = MIXED.assign(housing=MIXED["housing"].cat.codes).astype(float)
NUMERIC = ((NUMERIC - NUMERIC.mean()) / NUMERIC.std()).fillna(0.0)
BINARY = DEFAULTED.to_numpy()
AMOUNT = (NUMERIC["late_payments"] - NUMERIC["vendor_score"]).to_numpy()
GRADE = np.array(["a", "b", "c"])[np.digitize(AMOUNT, [-0.7, 0.7])]
PERIODS = np.tile(["2024", "2025"], 150)
TRAIN, TEST = slice(0, 200), slice(200, 300)

SHUFFLE = cs.PermutationAblation(n_repeats=2)
BOOSTED = LGBMClassifier(n_estimators=8, num_leaves=5, learning_rate=0.3, n_jobs=1, verbose=-1)
FOREST = RandomForestClassifier(n_estimators=4, max_depth=3, random_state=0)
LINEAR = make_pipeline(
    make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["housing"]),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    ),
    LogisticRegression(),
)
# Its columns interact at most in pairs, so sampled contributions depend on the background alone.
PAIRWISE = SVR(kernel="poly", degree=2, coef0=1, epsilon=1)


# ---- Making ----


def explainer(model, X=MIXED, y=BINARY, is_used=False, fit_params=None, **options):
    options = {"ablation": SHUFFLE, "cv": 2} | options
    fitted = cs.ConceptExplainer(model, GRAPH, **options)
    fitted.fit(X[TRAIN], y[TRAIN], **fit_params or {})
    if is_used:  # so that the pickle holds what is built on first use
        fitted.transform(X[TEST])
        fitted.outage("Vendor", X[TEST], y[TEST], ablation=SHUFFLE)
    return fitted, X, y


def concept_explainer(model, X=MIXED, y=BINARY, settings=None, **options):
    return explainer(model, X, y, attribution=cs.ConceptAttribution(**settings or {}), **options)


def risk(X):
    return expit(X["late_payments"] - X["vendor_score"])


def foreign_model(kind):
    """Return what `as_estimator` makes of a model that is no estimator."""
    X, y = NUMERIC[TRAIN], BINARY[TRAIN]
    if kind == "function":
        return cs.as_estimator(risk, task="binary")
    if kind == "lightgbm":
        return cs.as_estimator(clone(BOOSTED).fit(X, y).booster_)
    if kind == "xgboost":
        from xgboost import XGBClassifier

        return cs.as_estimator(XGBClassifier(n_estimators=3, n_jobs=1).fit(X, y).get_booster())
    from statsmodels.discrete.discrete_model import Logit

    return cs.as_estimator(Logit(y, X.assign(const=1.0)).fit(disp=0))


def selector(model):
    selecting = cs.ConceptSelector(model, GRAPH, concepts=["Vendor", "Home"], budget=1, cv=2)
    return selecting.fit(MIXED[TRAIN], BINARY[TRAIN]), MIXED, BINARY


def search():
    searching = GridSearchCV(
        cs.ConceptExplainer(cs.ConceptDropout(BOOSTED, GRAPH, ["Vendor"]), GRAPH),
        {"estimator__rate": [0.0, 0.5]},
        scoring={
            "auc": "roc_auc",
            "outage": cs.AblatedScore("Vendor", ablation=cs.MissingAblation()),
            "share": cs.ImportanceShare("Vendor", graph=GRAPH),
        },
        refit=cs.best_within("auc", 0.05, prefer="outage"),
        cv=2,
    )
    return searching.fit(MIXED[TRAIN], BINARY[TRAIN]), MIXED, BINARY


def settings():
    strategies = [cs.ConditionalAblation(2), cs.RetrainAblation(), cs.ShapMarginalAblation()]
    unfitted = cs.ConceptExplainer(BOOSTED, GRAPH, ablation=strategies, cv=2)
    return unfitted, cs.best_subject_to("auc", at_least={"outage": 0.7}), GRAPH


@cache
def review():
    """Return a report with all that the release offers, and its explainer."""
    fitted, X, y = explainer(BOOSTED, ablation=[SHUFFLE, "missing"])
    options = {"segments": "housing", "protected": CREDIT[["sex"]][TEST], "periods": PERIODS[TEST]}
    if hasattr(cs.ConceptReport, "challengers"):
        options["challengers"] = {"linear": clone(LINEAR).fit(X[TRAIN], y[TRAIN])}
    return fitted.report(X[TEST], y[TEST], **options), fitted


def multiclass_report():
    return explainer(FOREST, NUMERIC, GRADE)[0].report(periods=PERIODS[TRAIN])


# ---- Reading: each yields (name, result). Only results named "sampled ..." may move. ----


def read_model(stored):
    model, X, _ = stored
    for method in ("predict", "predict_proba", "transform"):
        if hasattr(model, method):
            yield method, getattr(model, method)(X[TEST][:20])


def read_explainer(stored):
    fitted, X, y = stored
    yield from read_model(stored)
    yield "expected value", fitted.expected_value_
    yield "scale", fitted.attribution_scale_
    yield "explanation", fitted.explain(X[TEST][:5])
    yield "graph", fitted.graph_.to_dict()
    # Cross-fitting needs the stored rows, their weights, and the estimator to refit.
    rows = () if fitted.keep_rows == "pickle" else (X[TEST], y[TEST])
    outages = fitted.outage("Vendor", *rows, ablation=[cs.MissingAblation(0), SHUFFLE])
    yield "outage", outages.iloc[[0]][["baseline_score", "drop_mean"]]
    yield "sampled outage", outages.iloc[[1]]


def read_selector(stored):
    yield from read_model(stored)
    for name in ("selected_", "frontier_", "worth_"):
        yield name, getattr(stored[0], name)


def read_search(stored):
    searched, X, y = stored
    yield "choice", searched.refit(searched.cv_results_)
    for name, scorer in searched.scorer_.items():
        yield f"score by {name}", scorer(searched, X[TEST], y[TEST])
    yield from read_explainer((searched.best_estimator_, X, y))


def read_settings(stored):
    unfitted, rule, graph = stored
    fitted = clone(unfitted).fit(MIXED[TRAIN], BINARY[TRAIN])
    report = fitted.report(MIXED[TEST], BINARY[TEST], include=["ablation"])
    yield "sampled drops", report["ablation"]
    yield "choice", rule({"mean_test_auc": [0.9, 0.8], "mean_test_outage": [0.6, 0.75]})
    yield "graph", graph.to_dict()


def read_report(report):
    yield from report.items()
    yield "matrices", dict(report.matrices)
    yield "graph", report.graph.to_dict()
    yield "meta", report.meta
    for name in ("performance", "challengers"):
        if hasattr(report, name):
            yield name, getattr(report, name)


def read_monitoring(stored):
    report, fitted = stored
    rows = MIXED[TEST].assign(vendor_score=np.nan)
    drift = fitted.report(rows, baseline=report, include=["attribution_drift"])["attribution_drift"]
    yield "drift", drift[["period", "psi", "input_psi", "missing_rate"]]


# ---- The catalogue: name -> (make, read) ----


def in_each_state(kind, make):
    """A fresh explainer may draw its background later, so give it one of all the rows."""
    return {
        f"{kind}-{keep_rows}-{'used' if is_used else 'fresh'}": (
            partial(make, size=8 if is_used else 200, keep_rows=keep_rows, is_used=is_used),
            read_explainer,
        )
        for keep_rows, is_used in [("memory", 0), ("pickle", 0), ("pickle", 1), (False, 1)]
    }


def agnostic(size, **options):
    attribution = cs.AgnosticAttribution(background_size=size)
    return explainer(PAIRWISE, NUMERIC, AMOUNT, attribution=attribution, **options)


def concept(size, **options):
    return concept_explainer(BOOSTED, settings={"background_size": size}, **options)


REPORTS = {"binary": lambda: review()[0], "multiclass": multiclass_report}
_EXPLAINERS = {
    "native": lambda: explainer(BOOSTED, engine="native", is_used=True),
    "multiclass": lambda: explainer(FOREST, NUMERIC, GRADE, pos_label="c", is_used=True),
    "frozen": lambda: explainer(FrozenEstimator(clone(LINEAR).fit(MIXED, BINARY))),
    "weights": lambda: explainer(
        BOOSTED, keep_rows="pickle", fit_params={"sample_weight": np.linspace(1, 2, 200)}
    ),
}
_LATER_EXPLAINERS = {
    "concept-linear": lambda: concept_explainer(LINEAR, settings={"background": MIXED[:30]}),
    "concept-any": lambda: concept_explainer(PAIRWISE, NUMERIC, AMOUNT, is_used=True),
    "mixed-features": lambda: explainer(
        make_pipeline(
            make_column_transformer(
                (PolynomialFeatures(), ["age", "vendor_score"]), remainder="passthrough"
            ),
            LogisticRegression(),
        ),
        NUMERIC,
    ),
    "booster": lambda: explainer(foreign_model("lightgbm"), NUMERIC),
}
OF_3A6234B = {
    **in_each_state("tree", lambda size, **options: explainer(BOOSTED, **options)),
    **in_each_state("linear", lambda size, **options: explainer(LINEAR, **options)),
    **in_each_state("agnostic", agnostic),
    **{name: (make, read_explainer) for name, make in _EXPLAINERS.items()},
    "search": (search, read_search),
    "settings": (settings, read_settings),
    "report": (REPORTS["binary"], read_report),
}
OF_D6A7BC7 = {
    **OF_3A6234B,
    **in_each_state("concept", concept),
    **{name: (make, read_explainer) for name, make in _LATER_EXPLAINERS.items()},
    **{
        f"as_estimator-{kind}": (lambda k=kind: (foreign_model(k), NUMERIC, BINARY), read_model)
        for kind in ("function", "lightgbm", "xgboost", "statsmodels")
    },
    "selector-removing": (partial(selector, BOOSTED), read_selector),
    "selector-holding": (partial(selector, LINEAR), read_selector),
    "filter": (lambda: (cs.ConceptFilter(GRAPH, ["Vendor"]).fit(MIXED), MIXED, BINARY), read_model),
    "monitoring": (review, read_monitoring),
}
PICKLES = {"3a6234b": OF_3A6234B, "d6a7bc7": OF_D6A7BC7}


def write(release, folder):
    GRAPH.to_yaml(folder / "graph.yaml")
    (folder / "graph.json").write_text(json.dumps(GRAPH.to_dict()))
    GRAPH.to_frame().to_csv(folder / "graph.csv", index=False)
    GRAPH.to_frame().to_csv(folder / "graph.tsv", index=False, sep="\t")
    GRAPH.to_frame().to_excel(folder / "graph.xlsx", index=False)

    readings = {"package": cs.__file__}
    for name, make in REPORTS.items():
        file = folder / f"{name}.report"
        make().save(file)
        readings[file.name] = dict(read_report(cs.ConceptReport.load(file)))
    for name, (make, read) in PICKLES[release].items():
        file = folder / f"{name}.pickle"
        file.write_bytes(pickle.dumps(make()))
        readings[file.name] = dict(read(pickle.loads(file.read_bytes())))
    pd.to_pickle(readings, folder / "readings")


if __name__ == "__main__":
    import numba
    import stored_objects  # so that pickles find `risk` under a name that the tests can import

    # On so few rows, a kernel runs as plain Python in far less time than it takes to compile.
    numba.njit = lambda **options: lambda function: function
    stored_objects.write(sys.argv[1], Path(sys.argv[2]))
