"""Precision, recall, F1 and average precision, against scikit-learn and against resampling."""

import warnings
from functools import partial

import numpy as np
import pytest
from helpers import GRAPH, toy
from sklearn import metrics
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from concept_sklearn import ConceptExplainer, PermutationAblation
from concept_sklearn._scores.metrics import SCORERS, Targets
from concept_sklearn._task import Predictions, task_of

OF_LABELS = ["precision", "recall", "f1"]
BINARY = [*OF_LABELS, "average_precision"]
AVERAGED = [f"{name}_{how}" for name in OF_LABELS for how in ("macro", "weighted", "micro")]


def task_with(n_classes):
    X = np.eye(n_classes)
    return task_of(DecisionTreeClassifier().fit(X, range(n_classes)), X)


TASKS = {n_classes: task_with(n_classes) for n_classes in (2, 4)}


def estimate(name, y, guess, weights=None):
    """``guess`` holds margins for average precision, and else labels."""
    targets = Targets(TASKS[2 if name in BINARY else 4], y, weights, wants_influence=True)
    predictions = Predictions(lambda method: guess, ["predict", "decision_function"])
    return SCORERS[name].score(targets, predictions)


def reference(name, y, guess, weights, **options):
    if name == "average_precision":
        return metrics.average_precision_score(y, guess, sample_weight=weights)
    metric, _, average = name.partition("_")
    function = getattr(metrics, f"{metric}_score")
    return function(y, guess, average=average or "binary", sample_weight=weights, **options)


def draw(name, n_rows, rng):
    n_classes = 2 if name in BINARY else 4
    y = rng.integers(n_classes, size=n_rows)
    if name == "average_precision":
        return y, (y + rng.normal(size=n_rows)).round(1)  # with ties
    return y, np.where(rng.random(n_rows) < 0.5, y, rng.integers(n_classes, size=n_rows))


@pytest.mark.parametrize("name", BINARY + AVERAGED)
def test_equal_to_scikit_learn_also_where_classes_are_absent(name):
    warnings.simplefilter("ignore", UserWarning)
    rng = np.random.default_rng(0)
    for n_rows in [1, 2, 3, 5] * 6 + [200]:
        y, guess = draw(name, n_rows, rng)
        uneven = np.append(0.5, rng.choice([0, 1e-3, 1, 7], n_rows - 1))
        for weights in (None, uneven):
            expected = reference(name, y, guess, weights)
            assert estimate(name, y, guess, weights).score == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("name", ["recall", "f1", "average_precision"])
def test_without_positives_there_is_a_warning_and_no_interval(name):
    with pytest.warns(UndefinedMetricWarning, match="counts as 0"):
        score, influence = estimate(name, np.zeros(9, int), np.zeros(9, int))
    assert score == 0
    assert np.isnan(influence).all()


@pytest.mark.parametrize("name", BINARY + AVERAGED)
def test_influence_is_the_slope_in_a_rows_weight(name):
    rng, step = np.random.default_rng(0), 1e-6
    (y, guess), weights = draw(name, 60, rng), rng.exponential(size=60)
    score, influence = estimate(name, y, guess, weights)
    moved = [estimate(name, y, guess, weights * (1 + step * row)).score for row in np.eye(60)]
    slopes = (np.array(moved) - score) / step
    np.testing.assert_allclose(influence, slopes, rtol=0.03, atol=1e-8)  # but for Bessel's factor


@pytest.mark.parametrize("name", [*BINARY, "f1_macro", "precision_weighted"])
def test_the_variance_is_that_of_a_bootstrap(name):
    rng = np.random.default_rng(0)
    y, guess = draw(name, 400, rng)
    scores = [estimate(name, y[r], guess[r]).score for r in rng.integers(400, size=(500, 400))]
    influence = estimate(name, y, guess).influence
    assert np.linalg.norm(influence) == pytest.approx(np.std(scores), rel=0.1)


@pytest.mark.parametrize("model", [LogisticRegression(), DecisionTreeClassifier(max_depth=3)])
@pytest.mark.parametrize("classes", [("good", "bad"), (False, True), (5, -1), (1.0, 2.0)])
@pytest.mark.parametrize("side", [0, 1])
def test_reports_for_any_labels_and_positive_class(model, classes, side):
    X, y = toy()
    y, positive, weights = np.array(classes)[y], classes[side], 1 + np.arange(len(y)) % 3
    model.fit(X, y)
    explainer = ConceptExplainer(
        FrozenEstimator(model),
        GRAPH,
        scoring=BINARY,
        pos_label=positive,
        ablation=PermutationAblation(1),
    )
    table = explainer.fit(X, y).outage("A", X, y, sample_weight=weights, ablation="permutation")
    score = partial(reference, y=y == positive, weights=weights)
    chances = model.predict_proba(X)[:, list(model.classes_).index(positive)]
    expected = [score(name, guess=model.predict(X) == positive) for name in OF_LABELS]
    expected.append(score("average_precision", guess=chances))
    np.testing.assert_allclose(table.baseline_score, expected, atol=1e-12)
    assert (table.drop_ci_low < table.drop_ci_high).all()


def test_a_model_without_classes_may_predict_labels():
    X, y = toy()
    explainer = ConceptExplainer(
        FrozenEstimator(DecisionTreeRegressor().fit(X, y)), GRAPH, scoring="f1"
    ).fit(X, y)
    assert explainer.outage("A", X, y, ablation="permutation").baseline_score.item() == 1
