import pickle
import warnings

import catboost
import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import CORE_TABLES, FAST, GRAPH, assert_adds_up, assert_same_tables, encoded, toy
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_checks
from xgboost import XGBClassifier

from concept_sklearn import ConceptExplainer, ConceptGraph, PermutationAblation


def logistic(**options):
    return ConceptExplainer(LogisticRegression(), **{"graph": GRAPH, "cv": 2} | options)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [LogisticRegression(), Ridge()])
def test_scikit_learn_conformance(model):
    results = estimator_checks.check_estimator(ConceptExplainer(model))
    assert len(results) > 40
    for check in (
        "set_output_transform",
        "set_output_transform_pandas",
        "global_output_transform_pandas",
        "set_output_transform_polars",
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "get_feature_names_out_error",
        "dataframe_column_names_consistency",
    ):
        getattr(estimator_checks, f"check_{check}")("ConceptExplainer", ConceptExplainer(model))


def test_search_over_estimator_ablation_and_graph():
    X, y = toy()
    graphs = [ConceptGraph.from_dict(GRAPH), ConceptGraph.from_dict({"All": list(X)})]
    grid = {"estimator__tol": [1e-4, 1e3], "ablation__n_repeats": [2], "graph": graphs}
    search = GridSearchCV(logistic(), grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_score_ == cross_val_score(LogisticRegression(), X, y, cv=3).mean()
    meta = search.best_estimator_.report(include="ablation").meta
    assert meta["ablation"]["n_repeats"] == {"permutation": 2}


def test_three_places_in_a_pipeline(credit):
    X, y, graph = credit
    around = ConceptExplainer(encoded(LogisticRegression()), graph).fit(X, y)
    tree = {
        "R": {
            "Job": ["onehotencoder__employment_*"],
            "Rest": ["pipeline__*", "*_sex_*", "*housing*"],
        }
    }
    last = encoded(logistic(graph=tree)).set_params(
        columntransformer__onehotencoder__sparse_output=False
    )
    last.set_output(transform="pandas").fit(X, y)
    job = around.set_params(level=3).transform(X)[:, 2]
    np.testing.assert_allclose(last.transform(X)["R/Job"], job, atol=1e-6)
    assert last[-1].report(include="feature_counts").feature_counts.loc["R/Job", "count"] == 3
    middle = make_pipeline(around.set_params(level=1), LogisticRegression()).fit(X, y)
    assert middle[-1].n_features_in_ == 5
    assert middle.score(X, y) > 0.8


def test_cross_fitting_does_not_credit_noise():
    X, y = toy(n=600)
    y = y ^ (np.random.default_rng(1).random(600) < 0.25)
    explainer = ConceptExplainer(LGBMClassifier(verbose=-1), GRAPH).fit(X, y)
    on_training, crossed = (
        explainer.report(*rows, include="auc_drop").auc_drop.loc["M/Noise", "auc_drop_mean"]
        for rows in ((X, y), ())
    )
    assert on_training > 0.08
    assert abs(crossed) < 0.025


@pytest.mark.parametrize("cv", [KFold(3), GroupKFold(3)])
def test_cross_fitted_baseline_is_cross_val_score(cv):
    X, y = toy()
    groups = np.arange(300) % 7 if isinstance(cv, GroupKFold) else None
    table = logistic(cv=cv).fit(X, y).report(groups=groups, include="auc_drop").auc_drop
    scores = cross_val_score(LogisticRegression(), X, y, cv=cv, groups=groups, scoring="roc_auc")
    assert table["baseline_score"].tolist() == pytest.approx([scores.mean()] * 9)


def test_hold_out_and_frozen():
    X, y = toy()
    meta = logistic(cv=0.25).fit(X, y).report(include="ablation").meta
    assert meta["ablation"]["test_rows"] == [75]
    fitted, (X_test, y_test) = LGBMClassifier(**FAST).fit(X, y), toy(seed=1)
    report = ConceptExplainer(FrozenEstimator(fitted), GRAPH).fit(X_test, y_test).report()
    assert_same_tables(report, ConceptExplainer(fitted, GRAPH).fit(X, y).report(X_test, y_test))
    expected = roc_auc_score(y_test, fitted.predict_proba(X_test)[:, 1])
    assert report.auc_drop.baseline_score.iloc[0] == pytest.approx(expected)


def test_report_keys_and_immutability():
    X, y = toy()
    explainer = logistic(scoring="accuracy", ablation=["permutation", "shap_marginal"]).fit(X, y)
    report = explainer.report()
    assert set(report) >= CORE_TABLES
    assert report.ablation.shape[0] == 18
    assert set(report.ablation.scoring) == {"accuracy"}
    by_default = logistic().fit(X, y).report(include="auc_drop")
    pd.testing.assert_frame_equal(report.auc_drop, by_default.auc_drop)
    assert {"importance_share", "drop_mean", "quadrant"} <= set(report.summary())
    pd.testing.assert_frame_equal(report.matrices["feature_correlation"], X.corr("spearman"))
    table = report["feature_counts"]
    table["count"] = 0
    assert report.feature_counts["count"].iloc[0] == 5
    assert pickle.loads(pickle.dumps(report)) == report
    assert list(explainer.report(include=["utilization"])) == ["utilization"]
    with pytest.raises(KeyError, match="needs labels"):
        explainer.report(X)["ablation"]
    with pytest.raises(KeyError, match="'ablation' table"):
        ConceptExplainer(Ridge(), cv=2).fit(X, y).report()["auc_drop"]


def test_auc_for_a_classifier_without_probabilities():
    X, y = toy("multiclass")
    explainer = ConceptExplainer(LinearSVC(), GRAPH).fit(X, y)
    expected = roc_auc_score(np.eye(3)[y], explainer.decision_function(X))
    assert explainer.report(X, y).auc_drop.baseline_score.iloc[0] == pytest.approx(expected)


def test_results_do_not_depend_on_workers_or_container():
    X, y = toy()
    strategies = ["permutation", "retrain", "shap_marginal"]
    serial = logistic(ablation=strategies).fit(X, y).report()
    assert logistic(ablation=strategies, n_jobs=2).fit(X, y).report() == serial
    reseeded = logistic(ablation=strategies, random_state=1).fit(X, y).report(include="ablation")
    assert not reseeded.ablation.drop_mean.equals(serial.ablation.drop_mean)
    on_array = logistic(graph={"M": {"A": [0, 1], "B": [2], "Noise": [3, 4]}}, ablation=strategies)
    drops = on_array.fit(X.to_numpy(), y).report(include="ablation").ablation.drop_mean
    np.testing.assert_allclose(drops, serial.ablation.drop_mean, atol=1e-9)


def test_kept_rows():
    X, y = toy()
    explainer, original = logistic().fit(X, y), X.copy()
    X.iloc[:, :] = 0
    y[:] = 0
    report = explainer.report()
    assert report == logistic().fit(*toy()).report()
    dumped = pickle.dumps(explainer)
    assert original.a.to_numpy()[5].tobytes() not in dumped
    for rowless in (pickle.loads(dumped), logistic(keep_rows=False).fit(*toy())):
        np.testing.assert_allclose(rowless.transform(original), explainer.transform(original))
        with pytest.raises(ValueError, match="Pass X and y"):
            rowless.report()
    assert pickle.loads(pickle.dumps(logistic(keep_rows="pickle").fit(*toy()))).report() == report


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_folds_and_the_scores(routing):
    X, y = toy(missing=True)
    weights, cv = np.random.default_rng(0).integers(1, 9, 300), KFold(2)
    model = HistGradientBoostingClassifier(max_iter=5)
    scores = [
        roc_auc_score(
            y[test],
            model.fit(X.iloc[train], y[train], weights[train]).decision_function(X.iloc[test]),
            sample_weight=weights[test],
        )
        for train, test in cv.split(X)
    ]
    with sklearn.config_context(enable_metadata_routing=routing):
        model = model.set_fit_request(sample_weight=True) if routing else model
        explainer = ConceptExplainer(model, GRAPH, cv=cv).fit(X, y, sample_weight=weights)
        report = explainer.report()
    assert report.auc_drop.baseline_score.iloc[0] == pytest.approx(np.mean(scores))
    rate = report.joint_missing_rate.loc["M/B", "joint_missing_rate"]
    assert rate == pytest.approx(np.average(X.c.isna(), weights=weights))
    share = np.average(np.abs(explainer.transform(X)[:, 1]), weights=weights)
    assert report.importance_sum.loc["M/B", "importance_sum"] == pytest.approx(share)


def test_eval_set_is_passed_whole_to_every_refit():
    X, y = toy()
    model = XGBClassifier(n_estimators=60, early_stopping_rounds=2, learning_rate=0.9)
    explainer = ConceptExplainer(model, GRAPH, ablation="retrain", cv=2)
    explainer.fit(X, y, eval_set=[toy(seed=1)], verbose=False)
    assert_adds_up(explainer, X, 1e-4)
    assert explainer.report(include="auc_drop", concepts="A").auc_drop.auc_drop_mean["M/A"] > 0.1
    assert not hasattr(model, "best_iteration")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": {}}, "empty"),
        ({"graph": {"R": ["zz"]}}, "No leaf"),
        ({"scoring": "roc_ac"}, "Did you mean 'roc_auc'"),
        ({"ablation": "permute"}, "Did you mean 'permutation'"),
        ({"ablation": PermutationAblation(0)}, "n_repeats"),
        ({"attribution": "magic"}, "attribution method"),
        ({"pos_label": "yes"}, "not a class"),
        ({"keep_rows": "disk"}, "keep_rows"),
        ({"engine": "fast"}, "engine"),
        ({"level": -1}, "level"),
    ],
)
def test_bad_parameters_change_nothing(options, message):
    explainer = logistic(**options)
    with pytest.raises(ValueError, match=message):
        explainer.fit(*toy())
    with pytest.raises(NotFittedError):
        explainer.report()


def test_bad_rows():
    X, y = toy()
    explainer = ConceptExplainer(LGBMClassifier(**FAST), GRAPH).fit(X, y)
    frozen = ConceptExplainer(FrozenEstimator(explainer.estimator_), GRAPH)
    for call, message in [
        (lambda: explainer.fit(X.rename(columns={"b": "a"}), y), "duplicate column names: 'a'"),
        (lambda: explainer.fit(X, y[1:]), "300 rows but y has 299"),
        (lambda: explainer.predict(X.iloc[:, ::-1]), "same order"),
        (lambda: frozen.fit(X.iloc[:, ::-1], y), "same order"),
        (lambda: frozen.fit(X.drop(columns="c"), y), "now missing: 'c'"),
        (lambda: explainer.report(X.drop(columns="c"), y), "now missing: 'c'"),
        (lambda: explainer.outage("A", X, y * 0), "one class"),
        (lambda: explainer.report(X, y + 1), "the model's classes"),
        (lambda: explainer.report(X[:1], y[:1]), "one row"),
        (lambda: explainer.report(X, y, sample_weight=-y), "non-negative"),
        (lambda: explainer.report(include=["auc"]), "Unknown table"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert_adds_up(explainer, X)


def test_progress_is_quiet_off_a_terminal(capsys):
    logistic().fit(*toy()).report()
    assert capsys.readouterr() == ("", "")
    logistic(verbose=True).fit(*toy()).report(include="ablation")
    assert "Ablating concepts" in capsys.readouterr().err


@pytest.mark.parametrize("engine", ["auto", "native"])
def test_a_concept_that_is_constant_within_each_fold(engine):
    X, groups = toy(n=600)[0], np.arange(600) % 10
    X["c"] = groups - 4.5
    options = {"ablation": ["permutation", "conditional"], "scoring": "neg_mean_squared_error"}
    explainer = ConceptExplainer(Ridge(), GRAPH, cv=10, engine=engine, **options).fit(X, X.a + X.c)
    table = explainer.report(groups=groups, include="ablation", concepts="B").ablation
    # The sampler predicts a group from the nine others, whose mean is 10/9 as far from it.
    expected = [2 * X.c.var(), 2 * X.c.var() * (10 / 9) ** 2]
    assert table.drop_mean["M/B"].tolist() == pytest.approx(expected, rel=0.12)


def test_a_frozen_model_takes_no_misspelt_fit_parameter():
    frozen = ConceptExplainer(FrozenEstimator(LogisticRegression().fit(*toy())))
    with pytest.raises(TypeError, match="sample_weights"):
        frozen.fit(*toy(), sample_weights=np.ones(300))
    meta = frozen.set_params(ablation__n_repeats=1, ablation=None).fit(*toy()).report().meta
    assert meta["rows"] == "fit rows, frozen model"


def test_a_fitted_model_is_not_silently_replaced_by_a_new_fit():
    X, y = toy()
    model = LogisticRegression().fit(X[:100], y[:100])
    with pytest.warns(UserWarning, match="already fitted.*FrozenEstimator"):
        ConceptExplainer(model, GRAPH).fit(X, y)

    with warnings.catch_warnings(action="error"):
        ConceptExplainer(LogisticRegression(), GRAPH).fit(X, y)
        frozen = ConceptExplainer(FrozenEstimator(model), GRAPH).fit(X, y)
    np.testing.assert_array_equal(frozen.predict_proba(X), model.predict_proba(X))


def test_a_model_that_cannot_be_cloned_is_told_to_be_frozen():
    X, y = toy()
    options = {"iterations": 3, "loss_function": "Logloss", "allow_writing_files": False}
    model = catboost.train(catboost.Pool(X, y), options, verbose=0)
    with pytest.raises(TypeError, match=r"cannot be cloned.*FrozenEstimator"):
        ConceptExplainer(model, GRAPH).fit(X, y)
    frozen = ConceptExplainer(FrozenEstimator(model), GRAPH).fit(X, y)
    margins = frozen.transform(X).sum(axis=1) + frozen.expected_value_
    np.testing.assert_allclose(margins, model.predict(X), atol=1e-6)
