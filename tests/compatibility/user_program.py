"""A broad program as a user of the first release wrote it. It uses public names only.

The release and the current code both run it, so it must never use a later feature. A scenario is a
function that yields ``(name, result)``. Each result becomes an entry named ``scenario/name``.
"""

import tempfile
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import brier_score_loss, fbeta_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import concept_sklearn as cs
from concept_sklearn.datasets import load_breast_cancer, make_credit
from concept_sklearn.testing import check_ablation

# ---- Data: few rows and columns, since every scenario runs twice ----

TREE = {
    "Risk": {
        "Applicant": {"Person": ["age"], "Home": ["housing"]},
        "Bureau": ["late_payments", "card_utilization"],
        "Vendor": ["vendor_score", "vendor_cash_flow"],
    }
}
METADATA = {"Person": {"tag": "protected"}, "Vendor": {"reason": "Trésorerie faible"}}
GRAPH = cs.ConceptGraph.from_dict(TREE).with_metadata(METADATA)

CREDIT, DEFAULTED, _ = make_credit(400)
MIXED = CREDIT[GRAPH.features()]  # with a category and missing values
NUMERIC = MIXED.assign(housing=MIXED["housing"].cat.codes).astype(float)
NUMERIC = ((NUMERIC - NUMERIC.mean()) / NUMERIC.std()).fillna(0.0)

TRAIN, TEST, FEW = slice(0, 250), slice(250, 400), slice(250, 290)
_rng = np.random.default_rng(0)
_signal = (NUMERIC["late_payments"] - NUMERIC["vendor_score"]).to_numpy()
BINARY = DEFAULTED.to_numpy()
WORDS = np.where(BINARY == 1, "bad", "good")
AMOUNT = _signal + _rng.normal(size=400)
GRADE = np.array(["a", "b", "c"])[np.digitize(AMOUNT, [-0.7, 0.7])]
COUNT = _rng.poisson(np.exp(0.4 * _signal))
WEIGHTS = _rng.uniform(0.5, 2.0, size=400)
GROUPS = _rng.integers(40, size=400)
PERIODS = np.tile(["2024", "2025"], 200)
SEX = CREDIT["sex"].to_numpy()

# ---- Models and strategies ----


def boosted():
    return LGBMClassifier(n_estimators=8, num_leaves=5, learning_rate=0.3, n_jobs=1, verbose=-1)


def forest():
    return RandomForestClassifier(n_estimators=4, max_depth=3, random_state=0)


def linear():
    encoder = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["housing"]),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    return make_pipeline(encoder, LogisticRegression())


class Stale(cs.InputAblation):
    """Each row gets the values of an earlier one."""

    name = "stale"

    def __init__(self, lag=1):
        self.lag = lag

    def perturb(self, X, columns, rng):
        X, earlier = X.copy(), np.roll(np.arange(len(X)), self.lag)
        if isinstance(X, pd.DataFrame):
            for j in columns:
                X.isetitem(j, X.iloc[earlier, j].array)
        else:
            X[:, columns] = X[earlier][:, columns]
        return X


class RandomLag(cs.InputAblation):
    """A user's strategy that draws from ``rng`` and repeats."""

    name = "random_lag"

    def __init__(self, n_repeats=2):
        self.n_repeats = n_repeats

    def perturb(self, X, columns, rng):
        return Stale(int(rng.integers(1, len(X)))).perturb(X, columns, rng)


class StaleInTraining(cs.BaseAblation):
    """The model is trained on the lagging feed."""

    def ablate(self, context, columns, rng):
        assert len(context.X_train) == len(context.y_train)
        assert len(context.X) == len(context.y)
        assert len(context.feature_names) == context.model.n_features_in_
        model = context.refit(Stale().perturb(context.X_train, columns, rng))
        yield context.predict(context.X, model)


STRATEGIES = {
    "permutation": cs.PermutationAblation(n_repeats=2),
    "missing": cs.MissingAblation(),
    "sentinel": cs.MissingAblation(fill_value=-9),
    "median": cs.MissingAblation(fill_value="median"),
    "conditional": cs.ConditionalAblation(n_repeats=2),
    "retrain": cs.RetrainAblation(),
    "shap_marginal": cs.ShapMarginalAblation(),
    "opaque_stale": Stale(lag=7),
    "opaque_random": RandomLag(),
    "user_refit": StaleInTraining(),
}
SHUFFLE = STRATEGIES["permutation"]
SMALL_BACKGROUND = cs.AgnosticAttribution(background_size=8)


def explainer_of(model, **options):
    return cs.ConceptExplainer(model, GRAPH, **{"ablation": SHUFFLE, "cv": 2} | options)


# ---- What a user reads from a report, a graph or an explainer ----

# Later releases may add rules, and so rows, to the findings.
FINDING_CODES = [
    *("frequent_outage", "outage_moves_decisions", "dominant_concept", "no_real_drop"),
    *("substitutes", "unassigned_columns", "absent_leaves", "unused_concept", "kitchen_sink"),
    *("leaky_boundary", "group_gap", "proxy", "drift", "segment_reliance", "small_group"),
]


def under(prefix, results):
    for name, result in results:
        yield f"{prefix}/{name}", result


def read_report(report):
    yield from report.items()
    yield from under("matrices", report.matrices.items())
    yield "summary", report.summary()
    findings = report.findings()
    yield "findings", findings[findings["code"].isin(FINDING_CODES)].reset_index(drop=True)
    meta = report.meta
    del meta["versions"]["concept-sklearn"]
    if "engine" in meta:  # which path is fastest may change, and must not change a number
        meta["engine"] = dict.fromkeys(meta["engine"])
    yield from under("meta", meta.items())


def read_graph(graph):
    yield "frame", graph.to_frame()
    yield "dict", graph.to_dict()
    yield "features", graph.features()
    yield "concepts", graph.concepts()
    node = graph.node("Vendor")
    yield "node", [node.name, node.path, node.kind, node.depth, dict(node.metadata)]
    yield "descendants", graph.descendant_features("Vendor")


def read_rows(explainer, X):
    for method in ("predict", "predict_proba", "decision_function", "transform"):
        if hasattr(explainer, method):
            yield method, getattr(explainer, method)(X)
    yield "names", explainer.get_feature_names_out()
    yield "expected_value", explainer.expected_value_
    yield "scale", explainer.attribution_scale_
    yield "explain", explainer.explain(X)


# ---- Scenarios ----


@cache
def full_report():
    explainer = explainer_of(boosted(), ablation=[SHUFFLE, "missing"], scoring=["roc_auc", "f1"])
    return explainer.fit(MIXED[TRAIN], BINARY[TRAIN]).report(
        MIXED[TEST],
        BINARY[TEST],
        segments="housing",
        protected=pd.DataFrame({"sex": SEX[TEST]}),
        periods=PERIODS[TEST],
        reference="male",
        baseline="2025",
    )


def binary():
    yield from under("given", read_report(full_report()))
    explainer = explainer_of(boosted()).fit(MIXED[TRAIN], BINARY[TRAIN])
    yield from under("cross_fitted", read_report(explainer.report()))
    yield from under("unlabelled", read_report(explainer.report(MIXED[TEST])))
    yield from read_rows(explainer, MIXED[FEW])
    yield "score", explainer.score(MIXED[TEST], BINARY[TEST])
    yield "reasons", explainer.reasons(MIXED[FEW], top=2)
    yield "reasons_from_reference", explainer.reasons(MIXED[FEW], reference=MIXED[TRAIN])
    yield "interactions", explainer.interactions(MIXED[FEW], max_rows=20)

    challenger = explainer_of(linear(), level=2).fit(MIXED[TRAIN], BINARY[TRAIN])
    reports = {
        "tree": explainer.report(MIXED[TEST], BINARY[TEST]),
        "linear": challenger.report(MIXED[TEST], BINARY[TEST]),
    }
    yield from under("linear", read_report(reports["linear"]))
    yield from under("linear", read_rows(challenger, MIXED[FEW]))
    yield "compare_reports", cs.compare_reports(reports)


def other_task(model, X, y, **options):
    options.setdefault("ablation", [SHUFFLE, cs.MissingAblation("median"), "shap_marginal"])
    explainer = explainer_of(model, **options).fit(X[TRAIN], y[TRAIN])
    report = explainer.report(X[TEST], y[TEST], periods=PERIODS[TEST])
    yield from under("given", read_report(report))
    yield "cross_fitted", explainer.report(include=["ablation"])["ablation"]
    yield from read_rows(explainer, X[FEW])


def strategy(name):
    X = NUMERIC if name == "sentinel" else MIXED  # a category has no place for -9
    explainer = explainer_of(boosted(), ablation=STRATEGIES[name]).fit(X[TRAIN], BINARY[TRAIN])
    include = ["ablation", "auc_drop"]
    yield from under("given", read_report(explainer.report(X[TEST], BINARY[TEST], include=include)))
    ablation = STRATEGIES[name]
    yield "outage", explainer.outage("Vendor", X[TEST], BINARY[TEST], ablation=ablation)
    yield "cross_fitted/outage", explainer.outage(["Vendor", "Home"], ablation=ablation)


def row_designs():
    scoring = {
        "auc": "roc_auc",
        "loss": "neg_log_loss",
        "balanced": "balanced_accuracy",
        "f2": make_scorer(fbeta_score, beta=2),
    }
    explainer = explainer_of(boosted(), scoring=scoring)
    explainer.fit(MIXED[TRAIN], BINARY[TRAIN], sample_weight=WEIGHTS[TRAIN])
    given = partial(explainer.report, MIXED[TEST], BINARY[TEST])
    only = ["ablation"]
    yield from under("weights", read_report(given(sample_weight=WEIGHTS[TEST])))
    yield from under("groups", read_report(given(groups=GROUPS[TEST], include=only)))
    yield from under("threshold", read_report(given(threshold=0.3, include=only)))
    yield from under("folds", read_report(explainer.report(groups=GROUPS[TRAIN], include=only)))

    explainer.set_params(scoring="average_precision")
    yield from under("bootstrap", read_report(given(n_bootstrap=20, include=only)))
    explainer.set_params(scoring=None)
    for name, cv in {"hold_out": 0.3, "time_series": TimeSeriesSplit(2)}.items():
        yield from under(name, read_report(explainer.set_params(cv=cv).report(include=only)))


def containers():
    tree = {"First": [0, 1], "Second": [2, 3], "Absent": [9]}  # 4 and 5 are unassigned
    for name, X in {"array": NUMERIC.to_numpy(), "sparse": sparse.csr_matrix(NUMERIC)}.items():
        explainer = cs.ConceptExplainer(LogisticRegression(), tree, ablation=SHUFFLE)
        report = explainer.fit(X[TRAIN], BINARY[TRAIN]).report(X[TEST], BINARY[TEST])
        yield from under(name, read_report(report))


def outages():
    explainer = explainer_of(boosted()).fit(MIXED[TRAIN], BINARY[TRAIN])
    given = partial(explainer.outage, X=MIXED[TEST], y=BINARY[TEST])
    yield "cross_fitted", explainer.outage("Vendor")
    yield "several", given(["Vendor", "Bureau"], threshold=0.3)
    yield "rate", given("Vendor", rate=0.4)
    yield "rate_shuffled", given("Vendor", rate=0.4, ablation=SHUFFLE)
    yield "rate_cross_fitted", explainer.outage("Vendor", rate=0.4, groups=GROUPS[TRAIN])
    yield "design", given("Vendor", sample_weight=WEIGHTS[TEST], groups=GROUPS[TEST])
    explainer = explainer_of(linear()).fit(MIXED[TRAIN], BINARY[TRAIN])
    yield "marginal_cross_fitted", explainer.outage("Vendor", ablation="shap_marginal")
    yield from use_marginal(explainer, MIXED, BINARY)


def use_marginal(explainer, X, y):
    yield "marginal_outage", explainer.outage("Vendor", X[FEW], y[FEW], ablation="shap_marginal")
    scorer = cs.AblatedScore("Vendor", ablation="shap_marginal", scoring="neg_log_loss")
    yield "marginal_score", scorer(explainer, X[FEW], y[FEW])


def auc_drops():
    model = boosted().fit(MIXED[TRAIN], BINARY[TRAIN])
    X, y = MIXED[TEST], BINARY[TEST]
    drop = partial(cs.auc_drop, GRAPH, model, X, y, n_repeats=2)
    training = {"strategy": "retrain", "X_train": MIXED[TRAIN], "y_train": BINARY[TRAIN]}
    yield "default", cs.auc_drop(GRAPH, model, X, y)
    yield "root", drop(skip_root=False, random_state=1)
    yield "native", drop(engine="native")
    yield "weights", drop(sample_weight=WEIGHTS[TEST])
    yield "pos_label", drop(metric="f1", pos_label=0)
    yield "loss_function", drop(metric=brier_score_loss)
    yield "missing", drop(strategy="missing")
    yield "opaque", drop(strategy=Stale())
    yield "retrain", drop(**training)
    yield "train_fn", drop(**training, train_fn=lambda X, y: boosted().fit(X, y))
    yield "shap_marginal", drop(strategy="shap_marginal")

    supplied = {
        "strategy": "shap_marginal",
        "shap_values": model.predict(X, pred_contrib=True)[:, :-1],
    }
    yield "supplied", drop(**supplied)
    supplied["base_predictions"] = model.predict_proba(X)[:, 1]
    yield "without_model", cs.auc_drop(GRAPH, None, X, y, **supplied)

    array = NUMERIC.to_numpy()
    model = LogisticRegression().fit(array[TRAIN], BINARY[TRAIN])
    drop = partial(cs.auc_drop, GRAPH, model, array[TEST], y, list(NUMERIC), n_repeats=2)
    yield "array", drop()
    yield "array_shap_marginal", drop(strategy="shap_marginal", metric="neg_log_loss")


def scorers():
    X, y = MIXED[TEST], BINARY[TEST]
    explainer = explainer_of(linear()).fit(MIXED[TRAIN], BINARY[TRAIN])
    model = explainer.estimator_
    yield "worst", cs.AblatedScore()(explainer, X, y)
    yield "mean", cs.AblatedScore(reduce="mean", scoring="accuracy")(explainer, X, y)
    yield "weights", cs.AblatedScore("Vendor")(explainer, X, y, sample_weight=WEIGHTS[TEST])
    yield "graph", cs.AblatedScore("Vendor", graph=GRAPH, ablation="missing")(model, X, y)
    scorer = cs.AblatedScore(graph=GRAPH, ablation="shap_marginal", scoring="neg_log_loss")
    yield "graph_shap_marginal", scorer(model, X, y)
    yield "share", cs.ImportanceShare(["Vendor", "Person"])(explainer, X, y)
    yield "share_graph", cs.ImportanceShare("Vendor", graph=GRAPH, greater_is_better=True)(model, X)

    around = FixedThresholdClassifier(explainer_of(linear()), threshold=0.3)
    around.fit(MIXED[TRAIN], BINARY[TRAIN])
    yield "threshold", cs.AblatedScore("Vendor", scoring="f1")(around, X, y)
    last = make_pipeline(StandardScaler(), explainer_of(LogisticRegression()))
    last.set_output(transform="pandas").fit(NUMERIC[TRAIN], BINARY[TRAIN])
    yield "last_step", cs.AblatedScore("Vendor")(last, NUMERIC[TEST], y)


def metric_functions():
    names = list(MIXED)
    values = NUMERIC.to_numpy() * np.linspace(0, 1, len(names))
    yield "feature_counts", cs.feature_counts(GRAPH)
    yield "importance_sum", cs.importance_sum(GRAPH, names, values)
    yield "importance_signed", cs.importance_sum(GRAPH, names, values, signed=True, agg="sum")
    yield "utilization", cs.utilization(GRAPH, names, values, threshold=0.2)
    for matrix in (None, "features", "concepts"):
        yield f"feature_correlation_{matrix}", cs.feature_correlation(GRAPH, MIXED, matrix=matrix)
    yield "pearson", cs.feature_correlation(GRAPH, MIXED, method="pearson")
    yield "nullity_correlation", cs.nullity_correlation(GRAPH, MIXED)
    yield "shap_correlation", cs.shap_correlation(GRAPH, names, values)
    yield "column_missing_rate", cs.column_missing_rate(GRAPH, MIXED)
    yield "joint_missing_rate", cs.joint_missing_rate(GRAPH, MIXED)
    yield "coherence_importance", cs.coherence_importance(GRAPH, MIXED, names, values)
    yield "segment_importance", cs.segment_importance(GRAPH, names, values, GRADE)
    yield "concept_disparity", cs.concept_disparity(GRAPH, names, values, SEX, "female")
    yield "proxy_strength", cs.proxy_strength(GRAPH, MIXED, SEX, cv=2, max_rows=100)
    yield "attribution_drift", cs.attribution_drift(GRAPH, names, values, PERIODS)
    model = boosted().fit(MIXED, BINARY)
    yield "concept_interactions", cs.concept_interactions(GRAPH, model, MIXED, max_rows=20)
    yield "suggest_graph", cs.suggest_graph(MIXED).to_dict()
    yield "make_credit", CREDIT
    yield "load_breast_cancer", load_breast_cancer()[2].to_dict()
    yield "check_ablation", check_ablation(Stale())
    yield from under("graph", read_graph(GRAPH))


# The release cannot read the categories of XGBoost 3.5, and would give its float32 values instead.
FOR_XGBOOST = MIXED if tuple(map(int, version("xgboost").split(".")[:2])) < (3, 5) else NUMERIC


def xgboost():
    return XGBClassifier(n_estimators=5, max_depth=3, n_jobs=1, enable_categorical=True)


SCENARIOS = {
    "binary": binary,
    "multiclass": partial(other_task, forest(), NUMERIC, GRADE),
    "multiclass_pos_label": partial(
        other_task, LogisticRegression(), NUMERIC, GRADE, pos_label="c"
    ),
    "regression": partial(
        other_task,
        HistGradientBoostingRegressor(max_iter=5),
        MIXED,
        AMOUNT,
        scoring=["r2", "neg_mean_absolute_error"],
    ),
    "poisson": partial(other_task, PoissonRegressor(), NUMERIC, COUNT),
    "xgboost": partial(other_task, xgboost(), FOR_XGBOOST, BINARY, pos_label=0),
    "agnostic": partial(other_task, GaussianNB(), NUMERIC, BINARY, attribution=SMALL_BACKGROUND),
    **{f"strategy_{name}": partial(strategy, name) for name in STRATEGIES},
    "row_designs": row_designs,
    "containers": containers,
    "outages": outages,
    "auc_drops": auc_drops,
    "scorers": scorers,
    "metric_functions": metric_functions,
}

# ---- Pickles: the release makes each object, and both versions use the unpickled one ----


def make_explainer(model, X, y, options, is_used=False, **fit_params):
    explainer = explainer_of(model, **options).fit(X[TRAIN], y[TRAIN], **fit_params)
    if is_used:  # so that what is built on first use is in the pickle
        explainer.transform(X[FEW])
        explainer.outage("Vendor", X[FEW], y[FEW], ablation=SHUFFLE)
    return explainer


def use_briefly(X, y, explainer):
    yield from read_rows(explainer, X[FEW])
    yield from use_marginal(explainer, X, y)


def use_explainer(X, y, explainer):
    yield from use_briefly(X, y, explainer)
    yield "reasons", explainer.reasons(X[FEW], top=2)
    yield from under("graph", read_graph(explainer.graph_))
    report = explainer.report(X[FEW], y[FEW], include=["importance_sum", "ablation"])
    yield from report.items()
    yield "attribution", report.meta["attribution"]
    yield "outage", explainer.outage("Vendor", X[FEW], y[FEW], ablation=cs.MissingAblation(0))
    if explainer.keep_rows == "pickle":
        yield "fit_rows", explainer.outage("Vendor", ablation=[SHUFFLE, "shap_marginal"])
        yield "fit_rows_importance", explainer.report(include=["importance_sum"]).importance_sum
    yield "fitted_again", clone(explainer).fit(X[TEST], y[TEST]).predict(X[FEW])


def explainer_pickle(model, X=MIXED, y=BINARY, is_used=True, fit_params=None, **options):
    make = partial(make_explainer, model, X, y, options, is_used, **fit_params or {})
    return make, partial(use_explainer if is_used else use_briefly, X, y)


def frozen_pickle(keep_rows):
    def make():
        model = FrozenEstimator(linear().fit(MIXED[TEST], BINARY[TEST]))
        return make_explainer(model, MIXED, BINARY, {"keep_rows": keep_rows})

    return make, partial(use_explainer, MIXED, BINARY)


def make_dropout():
    return cs.ConceptDropout(boosted(), GRAPH, ["Vendor"]).fit(MIXED[TRAIN], BINARY[TRAIN])


def use_dropout(dropout):
    yield "predict_proba", dropout.predict_proba(MIXED[FEW])
    yield "score", dropout.score(MIXED[TEST], BINARY[TEST])
    yield "auc_drop", cs.auc_drop(GRAPH, dropout, MIXED[TEST], BINARY[TEST], strategy="missing")
    yield "fitted_again", clone(dropout).fit(MIXED, BINARY).predict_proba(MIXED[FEW])


def make_search():
    return GridSearchCV(
        explainer_of(cs.ConceptDropout(boosted(), GRAPH, ["Vendor"])),
        {"estimator__rate": [0.0, 0.5]},
        scoring={
            "auc": "roc_auc",
            "outage": cs.AblatedScore("Vendor", ablation=cs.MissingAblation()),
            "share": cs.ImportanceShare("Vendor", graph=GRAPH),
        },
        refit=cs.best_within("auc", 0.05, prefer="outage"),
        cv=2,
        error_score="raise",
    ).fit(MIXED[TRAIN], BINARY[TRAIN])


def use_search(search):
    yield "choice", search.refit(search.cv_results_)
    for name in ("outage", "share"):
        yield name, search.scorer_[name](search, MIXED[TEST], BINARY[TEST])
    yield from under("best", use_explainer(MIXED, BINARY, search.best_estimator_))
    results = clone(search).fit(MIXED[TRAIN], BINARY[TRAIN]).cv_results_
    yield "searched_again", {key: results[key] for key in results if key.startswith("mean_test")}


def make_settings():
    return {
        "strategies": STRATEGIES,
        "attributions": [cs.TreeAttribution(), cs.LinearAttribution(), SMALL_BACKGROUND],
        "rule": cs.best_subject_to("auc", at_least={"outage": 0.7}),
        "unfitted": explainer_of(boosted(), attribution=cs.TreeAttribution()),
    }


def use_settings(settings):
    explainer = settings["unfitted"].fit(NUMERIC[TRAIN], BINARY[TRAIN])
    for name, ablation in settings["strategies"].items():
        yield name, explainer.outage("Vendor", NUMERIC[FEW], BINARY[FEW], ablation=ablation)
    models = [forest(), LogisticRegression(), GaussianNB()]
    for model, attribution in zip(models, settings["attributions"], strict=True):
        explainer = explainer_of(model, attribution=attribution).fit(NUMERIC, BINARY)
        yield attribution.name, explainer.transform(NUMERIC[FEW])
    yield "rule", settings["rule"]({"mean_test_auc": [0.9, 0.8], "mean_test_outage": [0.6, 0.75]})


def use_report(report):
    yield from read_report(report)
    yield from under("graph", read_graph(report.graph))
    yield "compared_with_new", cs.compare_reports({"stored": report, "new": full_report()})
    with tempfile.TemporaryDirectory() as folder:
        report.save(Path(folder) / "again.report")
        yield "saved_again", cs.ConceptReport.load(Path(folder) / "again.report") == report


def make_grade_report():
    explainer = explainer_of(forest(), ablation=cs.MissingAblation(-9)).fit(NUMERIC, GRADE)
    return explainer.report(periods=PERIODS)


REPORTS = {"binary": full_report, "multiclass": make_grade_report}

_KINDS = {
    "tree": partial(explainer_pickle, boosted()),
    "linear": partial(explainer_pickle, linear()),
    "agnostic": partial(explainer_pickle, GaussianNB(), NUMERIC, attribution=SMALL_BACKGROUND),
}
PICKLES = {
    **{
        f"{kind}_{keep_rows}_{state}": pickle_of(keep_rows=keep_rows, is_used=state == "used")
        for kind, pickle_of in _KINDS.items()
        for keep_rows in ("memory", "pickle", False)
        for state in ("fresh", "used")
    },
    "tree_native": explainer_pickle(boosted(), engine="native"),
    "tree_xgboost": explainer_pickle(xgboost()),
    "tree_multiclass": explainer_pickle(forest(), NUMERIC, GRADE, pos_label="c"),
    "tree_threshold": explainer_pickle(FixedThresholdClassifier(boosted(), threshold=0.3)),
    "linear_pos_label": explainer_pickle(linear(), y=WORDS, pos_label="bad"),
    "linear_weights": explainer_pickle(
        LogisticRegression(),
        NUMERIC,
        fit_params={"sample_weight": WEIGHTS[TRAIN]},
        keep_rows="pickle",
    ),
    "linear_frozen_memory": frozen_pickle("memory"),
    "linear_frozen_pickle": frozen_pickle("pickle"),
    "dropout": (make_dropout, use_dropout),
    "search": (make_search, use_search),
    "settings": (make_settings, use_settings),
    "graph": (lambda: GRAPH, read_graph),
    "report": (full_report, use_report),
}
