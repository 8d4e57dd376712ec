"""Each kind of ``scoring`` gives what scikit-learn computes from the model's own output."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import Reverse, toy
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.svm import LinearSVC

import concept_sklearn as cs

GRAPH = {"M": list("abcde")}
LABELS = {
    "bool": lambda y: y > 0,
    "int": lambda y: 3 * y + 2,
    "float": lambda y: y.astype("float32"),
    "text": lambda y: np.array(["bad", "good", "ugly"])[y],
    "categorical": lambda y: pd.Series(pd.Categorical.from_codes(y, ["z", "y", "x"])),
}


def report_of(model, X, y, scoring, pos_label=None, **rows):
    explainer = cs.ConceptExplainer(
        FrozenEstimator(model), GRAPH, scoring=scoring, pos_label=pos_label, ablation=Reverse()
    )
    return explainer.fit(X, y).report(X, y, include=["ablation"], concepts="a", **rows)


def rows_of(*arguments, **options):
    return report_of(*arguments, **options).ablation.loc[["M/a"]].set_index("scoring")


def baseline(*arguments, **options):
    return rows_of(*arguments, **options).baseline_score.item()


def scikit_learns(name, model, X, y, pos_label):
    """Its own scorer, told the positive class where it has a use for one."""
    scorer = metrics.get_scorer(name)
    if name in ("f1", "precision", "recall", "jaccard", "average_precision") or "brier" in name:
        scorer._kwargs |= {} if pos_label is None else {"pos_label": pos_label}
    elif "likelihood_ratio" in name and pos_label is not None:
        return scorer._sign * scorer._score_func(y == pos_label, model.predict(X) == pos_label)
    return scorer(model, X, y)


@pytest.mark.parametrize(
    ("task", "labels", "positive"),
    [
        ("binary", "bool", 0),
        ("binary", "int", 1),
        ("binary", "text", 0),
        ("multiclass", "categorical", None),
        ("positive", "float", None),
    ],
)
def test_every_named_scorer(task, labels, positive):
    X, y = toy(task, n=80)
    y = LABELS[labels](y)
    model = (PoissonRegressor() if task == "positive" else LogisticRegression(C=0.05)).fit(X, y)
    pos_label = None if positive is None else model.classes_[positive]
    expected = {}
    with warnings.catch_warnings(action="ignore"):
        for name in metrics.get_scorer_names():
            try:
                expected[name] = scikit_learns(name, model, X, y, pos_label)
            except (ValueError, TypeError, AttributeError):
                continue
        explainer = cs.ConceptExplainer(
            FrozenEstimator(model),
            {"M": {"All": list("abcde")}},
            scoring=list(expected),
            pos_label=pos_label,
            ablation=Reverse(),
        )
        table = explainer.fit(X, y).outage("All", ablation=Reverse())
    assert len(expected) > 20
    assert dict(zip(table.scoring, table.baseline_score, strict=True)) == pytest.approx(
        expected, rel=1e-5
    )


@pytest.mark.parametrize(("fitted", "scored"), [(bool, int), (int, bool), (float, bool)])
def test_labels_of_another_type(fitted, scored):
    X, y = toy(n=80)
    model, names = LogisticRegression().fit(X, y.astype(fitted)), ["accuracy", "f1", "roc_auc"]
    expected = [metrics.get_scorer(name)(model, X, y) for name in names]
    assert list(rows_of(model, X, y.astype(scored), names).baseline_score) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("fitted", "scored"),
    [
        ("float32", "float32"),
        ("float64", "float64"),
        ("float64", "float32"),
        ("float32", "float64"),
    ],
)
def test_saturated_probabilities_of_either_width(fitted, scored):
    X, y = toy(n=200)
    model, rows = LogisticRegression().fit(X.astype(fitted), y), (20 * X).astype(scored)
    names, y = ["neg_log_loss", "roc_auc", "roc_auc_ovr"], np.r_[1 - y[:20], y[20:]]
    explainer = cs.ConceptExplainer(FrozenEstimator(model), GRAPH, scoring=names)
    table = explainer.fit(X.astype(fitted), y).outage("a", rows, y, ablation=Reverse())
    expected = [metrics.get_scorer(name)(model, rows, y) for name in names]
    assert list(table.baseline_score) == pytest.approx(expected, rel=1e-3)


def test_a_scorer_is_known_by_its_parts_and_not_by_its_name():
    def r2_score(y, prediction):
        return 7.0

    X, y = toy("regression", n=80)
    scoring = {"own": metrics.make_scorer(r2_score), "real": metrics.make_scorer(metrics.r2_score)}
    report = report_of(LinearRegression().fit(X, y), X, y, scoring)
    own, real = report.ablation.loc["M/a"].itertuples()
    assert own.baseline_score == 7
    assert real.drop_ci_low > 0  # only the built-in measure has an interval


def test_functions_get_the_probability_of_pos_label():
    X, y = toy(n=80)
    y = LABELS["text"](y)
    model = LogisticRegression(C=0.01).fit(X, y)
    is_bad, chances = y == "bad", model.predict_proba(X)[:, 0]
    precision = metrics.average_precision_score(is_bad, chances)
    scoring = {
        "own": lambda y, p: metrics.average_precision_score(y == "bad", p),
        "bare": metrics.average_precision_score,
        "bound": partial(metrics.average_precision_score, pos_label="bad"),
        "loss": metrics.log_loss,
        "labelled": partial(metrics.log_loss, labels=["bad", "good"]),
    }
    with warnings.catch_warnings(action="error"):
        report = report_of(model, X, y, scoring, "bad")
    expected = [precision] * 3 + [-metrics.log_loss(is_bad, chances)] * 2
    assert list(report.ablation.baseline_score["M/a"]) == pytest.approx(expected)
    assert report.meta["ablation"]["scorer_identities"]["loss"]["parameters"] == {
        "greater_is_better": "False",
        "pos_label": "'bad'",
        "response_method": "'predict_proba'",
    }
    with pytest.warns(UserWarning, match="expects the second class"):
        report_of(model, X, y, lambda y, p: metrics.log_loss(y, p), "bad")


@pytest.mark.parametrize("loss", [metrics.median_absolute_error, metrics.mean_poisson_deviance])
def test_a_loss_is_negated_when_most_targets_are_zero(loss):
    X, _ = toy(n=80)
    y = np.maximum(0, X.a - 1)
    model = PoissonRegressor().fit(X, y)
    assert baseline(model, X, y, loss) == pytest.approx(-loss(y, model.predict(X)))


@pytest.mark.parametrize("function", [lambda y, p: np.mean(p - y), lambda y, p: 1.0])
def test_a_function_without_a_direction_is_refused(function):
    X, y = toy("regression", n=80)
    with pytest.raises(ValueError, match=r"greater is better.*make_scorer"):
        report_of(LinearRegression().fit(X, y), X, y, function)


def test_a_calibration_ratio_gives_a_number_and_a_warning():
    X, y = toy(n=80)
    model = LogisticRegression().fit(X, y)
    with pytest.warns(UserWarning, match="scores shuffled predictions like perfect ones"):
        score = baseline(model, X, y, lambda y, p: p.mean() / y.mean())
    assert abs(score) == pytest.approx(model.predict_proba(X)[:, 1].mean() / y.mean())


@pytest.mark.parametrize(
    ("task", "model", "scoring"),
    [
        ("binary", LinearSVC(), "neg_log_loss"),
        ("binary", LinearSVC(), "roc_auc_ovo"),
        ("binary", LinearSVC(), metrics.make_scorer(np.dot, response_method="predict_proba")),
        ("binary", LinearSVC(), "f1_samples"),
        ("multiclass", LinearSVC(), "f1"),
        ("multiclass", LinearSVC(), metrics.f1_score),
        ("multiclass", LinearSVC(), metrics.make_scorer(metrics.fbeta_score, beta=2)),
        ("regression", LinearRegression(), "f1_macro"),
        ("regression", LinearRegression(), "average_precision"),
    ],
)
def test_a_scorer_that_can_never_apply_raises(task, model, scoring):
    X, y = toy(task, n=80)
    with pytest.raises(ValueError, match="The scorer"):
        report_of(model.fit(X, y), X, y, scoring)


def test_an_undefined_score_names_the_class():
    X, y = toy("multiclass", n=80)
    y = LABELS["text"](y)
    model, kept = LogisticRegression().fit(X, y), y != "ugly"
    scoring = ["accuracy", "roc_auc_ovr", "roc_auc_ovo", metrics.log_loss]
    scoring.append(lambda model, X, y: metrics.log_loss(y, model.predict_proba(X)))
    with pytest.warns(UserWarning, match="'ugly'"):
        table = rows_of(model, X[kept], y[kept], scoring)
    assert list(table.baseline_score.isna()) == [False, True, True, True, True]
    assert table.note.iloc[1:].str.contains("class 'ugly'").all()


@pytest.mark.parametrize("weights", [None, np.arange(80) % 3 + 1.0])
def test_functions_that_require_weights(weights):
    def of_model(model, X, y, sample_weight):
        return -of_predictions(y, model.predict(X), sample_weight)

    def of_predictions(y, prediction, sample_weight):
        return (sample_weight * (y - prediction) ** 2).sum() / sample_weight.sum()

    X, y = toy("regression", n=80)
    model = LinearRegression().fit(X, y)
    table = rows_of(model, X, y, [of_model, of_predictions], sample_weight=weights)
    error = metrics.mean_squared_error(y, model.predict(X), sample_weight=weights)
    assert list(table.baseline_score) == pytest.approx([-error, -error])


def test_a_scorer_that_calls_the_model_cannot_have_an_offset():
    X, y = toy("regression", n=80)
    scoring = ["r2", lambda model, X, y: model.score(X, y)]
    with pytest.warns(UserWarning, match="leaves out the offset"):
        table = rows_of(LinearRegression().fit(X, y), X, y, scoring, offset=np.ones(80))
    assert list(table.baseline_score.isna()) == [False, True]
