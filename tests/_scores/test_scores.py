import numpy as np
import pytest
from helpers import GRAPH, Reverse, toy
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import concept_sklearn as cs

COMMON = ["accuracy", "balanced_accuracy", "neg_log_loss", "neg_brier_score", "f1_macro"]
ERRORS = ["squared", "absolute", "absolute_percentage", "squared_log"]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("task", "model", "names"),
    [
        ("binary", RandomForestClassifier(5, random_state=0), [*COMMON, "roc_auc", "f1"]),
        ("binary", LogisticRegression(), ["roc_auc", "average_precision", "neg_log_loss"]),
        ("multiclass", LogisticRegression(), [*COMMON, "roc_auc_ovr"]),
        (
            "positive",
            PoissonRegressor(),
            [f"neg_mean_{name}_error" for name in ERRORS]
            + ["r2", "neg_root_mean_squared_error", "neg_root_mean_squared_log_error"]
            + ["neg_mean_poisson_deviance", "neg_mean_gamma_deviance", "explained_variance"],
        ),
    ],
)
def test_scores_equal_scikit_learns(task, model, names, weighted):
    (X, y), (X_test, y_test) = toy(task), toy(task, seed=1)
    weights = np.random.default_rng(0).integers(1, 4, len(y)) if weighted else None
    explainer = cs.ConceptExplainer(model, GRAPH, ablation=Reverse(), scoring=names).fit(X, y)
    table = explainer.report(
        X_test, y_test, sample_weight=weights, include="ablation", concepts="A"
    ).ablation
    changed = Reverse().perturb(X_test, [0, 1], None)
    for row in table.loc["M/A"].itertuples():
        scorer = metrics.get_scorer(row.scoring)
        scores = [
            scorer(explainer.estimator_, Z, y_test, sample_weight=weights)
            for Z in (X_test, changed)
        ]
        assert [row.baseline_score, row.ablated_score_mean] == pytest.approx(scores), row.scoring
        assert row.drop_mean > 0


@pytest.mark.parametrize("pos_label", [None, "n"])
def test_text_labels(pos_label):
    X, y = toy()
    y, positive = np.array(["n", "y"])[y], pos_label or "y"
    scoring = ["f1", "average_precision", "neg_brier_score"]
    explainer = cs.ConceptExplainer(
        LogisticRegression(), GRAPH, scoring=scoring, pos_label=pos_label
    )
    table = explainer.fit(X, y).report(X, y, include=["ablation"]).ablation
    chances = explainer.predict_proba(X)[:, int(positive == "y")]
    assert table.loc["M/A", "baseline_score"].tolist() == pytest.approx(
        [
            metrics.f1_score(y, explainer.predict(X), pos_label=positive),
            metrics.average_precision_score(y == positive, chances),
            -metrics.brier_score_loss(y == positive, chances),
        ]
    )


def test_every_kind_of_metric():
    X, y = toy()
    model = LogisticRegression().fit(X, y)

    def drops(metric):
        return cs.auc_drop(GRAPH, model, X, y, metric=metric, n_repeats=2)["auc_drop_mean"]

    def sees_rows(estimator, rows, y):
        assert estimator is model
        return metrics.roc_auc_score(y, estimator.decision_function(rows[list("abcde")]))

    made = metrics.make_scorer(metrics.roc_auc_score, response_method="predict_proba")
    for metric in (metrics.roc_auc_score, made, sees_rows):
        np.testing.assert_allclose(drops(metric), drops("roc_auc"), atol=1e-12)
    np.testing.assert_allclose(drops(metrics.log_loss), drops("neg_log_loss"))
    np.testing.assert_allclose(drops(metrics.accuracy_score), drops("accuracy"), atol=1e-12)


def test_functions_of_labels_get_labels():
    X, y = toy()
    model = RandomForestClassifier(1, random_state=0).fit(*toy(seed=1))  # chances of 0 or 1 only
    expected = cs.auc_drop(GRAPH, model, X, y, metric="accuracy").auc_drop_mean
    for metric in (
        metrics.accuracy_score,
        lambda y, p: np.mean(y == p),
        lambda y, p: np.mean(y != p),
    ):
        ours = cs.auc_drop(GRAPH, model, X, y, metric=metric).auc_drop_mean
        np.testing.assert_allclose(ours, expected, atol=1e-12)
