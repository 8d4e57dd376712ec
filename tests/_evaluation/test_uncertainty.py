import numpy as np
import pandas as pd
import pytest
from helpers import FAST, GRAPH, toy
from lightgbm import LGBMClassifier
from scipy import stats
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import RepeatedKFold

from concept_sklearn import ConceptExplainer, MissingAblation

ZERO = MissingAblation(0.0)
ONLY_A = {"concepts": "A"}


def ablation(model, task, rows=None, options=(), **settings):
    explainer = ConceptExplainer(model, GRAPH, **settings).fit(*toy(task))
    rows = toy(task, seed=1) if rows is None else rows
    return explainer, explainer.report(*rows, include="ablation", **dict(options)).ablation


def width(table):
    return (table.drop_ci_high - table.drop_ci_low)["M/A"]


def test_mean_losses_get_the_paired_t_test():
    explainer, table = ablation(
        LinearRegression(), "regression", ablation=ZERO, scoring="neg_mean_squared_error"
    )
    X, y = toy("regression", seed=1)
    losses = [(y - explainer.predict(Z)) ** 2 for Z in (X.assign(d=0.0, e=0.0), X)]
    row = table.loc["M/Noise"]
    assert row.p_value == pytest.approx(stats.ttest_rel(*losses, alternative="greater").pvalue)
    assert (row.drop_ci_low, row.drop_ci_high) == pytest.approx(
        stats.ttest_rel(*losses).confidence_interval()
    )
    tested = table.p_value.dropna().sort_values()
    holm = (tested * np.arange(len(tested), 0, -1)).cummax().clip(upper=1)
    np.testing.assert_allclose(table.p_adjusted[holm.index], holm)


def test_auc_gets_paired_delong():
    explainer, table = ablation(LGBMClassifier(**FAST, num_leaves=3), "binary", ablation=ZERO)
    X, y = toy(seed=1)
    a, b = (explainer.predict_proba(Z)[:, 1] for Z in (X, X.assign(a=0.0, b=0.0)))
    wins = (np.sign(a[y == 1, None] - a[y == 0]) - np.sign(b[y == 1, None] - b[y == 0])) / 2
    error = np.hypot(stats.sem(wins.mean(0)), stats.sem(wins.mean(1)))
    assert table.drop_mean["M/A"] == pytest.approx(wins.mean())
    assert width(table) == pytest.approx(2 * stats.t(299).ppf(0.975) * error)
    assert table.loc["M/Noise", ["drop_mean", "p_value"]].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("task", "name", "twin"),
    [
        ("regression", "r2", "explained_variance"),
        ("binary", "f1", make_scorer(fbeta_score, beta=1)),
    ],
)
def test_bootstrap_is_opt_in_and_agrees_with_the_closed_form(task, name, twin):
    model = LinearRegression() if task == "regression" else LogisticRegression()
    settings = {"ablation": ZERO, "scoring": twin}
    plain = ablation(model, task, options=ONLY_A, **settings)[1].loc["M/A"]
    assert np.isnan(plain.p_value)
    assert "n_bootstrap" in plain.note
    explainer, closed = ablation(model, task, options=ONLY_A, ablation=ZERO, scoring=name)
    resampled = explainer.set_params(**settings).outage("A", *toy(task, seed=1), n_bootstrap=200)
    assert width(resampled) == pytest.approx(width(closed), rel=0.2)


def test_copies_of_rows_add_no_certainty():
    X, y = toy("regression", seed=1)
    rows = np.repeat(np.arange(300), 4)
    once = ablation(LinearRegression(), "regression", ablation=ZERO)[1]
    copied = ablation(
        LinearRegression(), "regression", (X.iloc[rows], y[rows]), {"groups": rows}, ablation=ZERO
    )[1]
    assert width(copied) == pytest.approx(width(once), rel=0.01)
    cvs = [RepeatedKFold(n_splits=3, n_repeats=r, random_state=0) for r in (1, 4)]
    one, four = (ablation(LinearRegression(), "regression", (), ONLY_A, cv=cv)[1] for cv in cvs)
    assert width(four) == pytest.approx(width(one), rel=0.15)


def test_false_alarms_and_coverage():
    """The quick form of benchmarks/calibration.py. Here half the variance is the donors'."""
    model = LinearRegression().fit(np.eye(3)[:, :2], [1, 0.1, 0])
    fired, covered = [], []
    for seed in range(80):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(400, 2))
        explainer = ConceptExplainer(FrozenEstimator(model), scoring="neg_mean_squared_error")
        table = (
            explainer.fit(X, X[:, 0] + 0.3 * rng.normal(size=400))
            .report(include="ablation")
            .ablation
        )
        covered.append(table.drop_ci_low.iloc[1] <= 2 <= table.drop_ci_high.iloc[1])
        fired.append(table.p_value.iloc[2] < 0.05)
    assert np.mean(covered) >= 0.9
    assert np.mean(fired) <= 0.09


@pytest.mark.parametrize("threshold", [None, 0.2])
def test_decisions(threshold):
    explainer, table = ablation(
        LogisticRegression(), "binary", options={"threshold": threshold}, ablation=ZERO, pos_label=0
    )
    X = toy(seed=1)[0]
    before, after = (explainer.predict_proba(Z)[:, 0] for Z in (X, X.assign(c=0.0)))
    was, now = before >= (threshold or 0.5), after >= (threshold or 0.5)
    expected = pd.Series(
        {
            "prediction_shift": after - before,
            "flip_rate": was != now,
            "positive_rate": now,
            "baseline_positive_rate": was,
        }
    ).map(np.mean)
    assert table.loc["M/B", expected.index].tolist() == pytest.approx(expected.tolist())


def test_threshold_needs_a_classifier():
    with pytest.raises(ValueError, match="threshold needs a classifier"):
        ablation(LinearRegression(), "regression", options={"threshold": 0.5})
