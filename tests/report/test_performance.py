import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB

import concept_sklearn as cs

GRAPH = {"M": {"A": ["a"], "B": ["b", "c"]}}
ONLY = ["performance"]


def rows(n=1500, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
    y = (X.a + 0.7 * X.b + rng.logistic(size=n) > 0.5).astype(int).to_numpy()
    return X, y, rng


def frozen(model, X, y):
    return cs.ConceptExplainer(FrozenEstimator(model), GRAPH).fit(X, y)


def part(report, breakdown="all", label="all"):
    table = report.performance
    return table[(table.breakdown == breakdown) & (table.label == label)].set_index("metric")


def binary_scores(model, X, y, w):
    chance, decided = model.predict_proba(X)[:, 1], model.predict(X)
    auc = metrics.roc_auc_score(y, chance, sample_weight=w)
    fpr, tpr, _ = metrics.roc_curve(y, chance, sample_weight=w)
    return {
        "roc_auc": auc,
        "gini": 2 * auc - 1,
        "ks": np.abs(tpr - fpr).max(),
        "log_loss": metrics.log_loss(y, chance, sample_weight=w),
        "brier": metrics.brier_score_loss(y, chance, sample_weight=w),
        "event_rate": np.average(y, weights=w),
        "mean_prediction": np.average(chance, weights=w),
        "actual_to_expected": np.average(y, weights=w) / np.average(chance, weights=w),
        "calibration_slope": LogisticRegression(C=np.inf, tol=1e-10)
        .fit(model.decision_function(X)[:, None], y, sample_weight=w)
        .coef_.item(),
        "positive_rate": np.average(decided, weights=w),
        "tpr": metrics.recall_score(y, decided, sample_weight=w),
        "fpr": 1 - metrics.recall_score(y, decided, pos_label=0, sample_weight=w),
    }


@pytest.mark.parametrize("is_weighted", [False, True])
def test_binary_scores_are_scikit_learns_overall_and_by_every_attribute(is_weighted):
    X, y, rng = rows()
    w = rng.exponential(size=len(y)) if is_weighted else np.ones(len(y))
    model = LogisticRegression().fit(X, y)
    labels = {name: rng.choice([f"{name}1", f"{name}2"], len(y)) for name in "spq"}
    report = frozen(model, X, y).report(
        X,
        y,
        sample_weight=w,
        include=ONLY,
        segments={"s": labels["s"]},
        protected={"p": labels["p"]},
        periods=pd.Series(labels["q"], name="q"),
    )
    assert part(report).value.to_dict() == pytest.approx(binary_scores(model, X, y, w))
    for name, values in labels.items():
        chosen = values == f"{name}2"
        found = part(report, name, f"{name}2")
        expected = binary_scores(model, X[chosen], y[chosen], w[chosen])
        assert found.value.to_dict() == pytest.approx(expected)
        assert (found.n_rows == chosen.sum()).all()
        assert ((found.ci_low < found.value) & (found.value < found.ci_high)).all()


def test_regression_and_multiclass_scores_are_scikit_learns():
    X, _, rng = rows()
    target = X.a + rng.normal(size=len(X))
    model = LinearRegression().fit(X, target)
    found = part(frozen(model, X, target).report(include=ONLY)).value
    assert found["r2"] == pytest.approx(model.score(X, target))
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(target, model.predict(X)))
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(target, model.predict(X)))

    y = np.array(["low", "mid", "top"])[np.digitize(target, [-1, 1])]
    model = LogisticRegression().fit(X, y)
    found = part(frozen(model, X, y).report(include=ONLY)).value
    for name in "roc_auc_ovr", "accuracy", "balanced_accuracy":
        assert found[name] == pytest.approx(metrics.get_scorer(name)(model, X, y))


def test_it_is_held_out_like_the_drops():
    X, y, _ = rows(600)
    cv = KFold(3)
    report = cs.ConceptExplainer(GaussianNB(), GRAPH, cv=cv).fit(X, y).report(include=["ablation"])
    expected = cross_val_score(GaussianNB(), X, y, cv=cv, scoring="roc_auc").mean()
    assert part(report).value["roc_auc"] == pytest.approx(expected)
    assert report["ablation"].baseline_score.iloc[0] == pytest.approx(expected)
    assert f"{expected:.3f}" in repr(report).splitlines()[1]


def test_a_rate_has_wilsons_interval_and_groups_widen_it():
    X, y, _ = rows(400)
    explainer = frozen(LogisticRegression().fit(X, y), X, y)
    alone = part(explainer.report(include=ONLY)).loc["event_rate"]
    wilson = stats.binomtest(y.sum(), len(y)).proportion_ci(method="wilson")
    assert (alone.ci_low, alone.ci_high) == pytest.approx(wilson, abs=5e-4)
    copies = np.repeat(np.arange(400), 5)
    report = explainer.report(X.iloc[copies], y[copies], groups=copies, include=ONLY)
    assert part(report).ci_low["event_rate"] == pytest.approx(alone.ci_low, abs=5e-4)


def test_a_segment_of_one_class_has_no_auc_but_keeps_its_rates():
    X, y, _ = rows(400)
    explainer = frozen(LogisticRegression().fit(X, y), X, y)
    found = part(explainer.report(include=ONLY, segments={"y": y}), "y", 1).value
    assert np.isnan(found["roc_auc"]) and np.isnan(found["fpr"]) and found["event_rate"] == 1


@pytest.mark.parametrize("favourable", [0, 1])
def test_the_impact_ratio_compares_favourable_decisions(favourable):
    X, y, _ = rows()
    model, group = LogisticRegression().fit(X, y), np.where(X.a > 0.5, "few", "many")
    report = frozen(model, X, y).report(
        include=ONLY, protected={"g": group}, favourable=favourable, threshold=0.4
    )
    is_favoured = (model.predict_proba(X)[:, 1] >= 0.4) == favourable
    expected = is_favoured[group == "few"].mean() / is_favoured[group == "many"].mean()
    assert part(report, "g", "few").value["impact_ratio"] == pytest.approx(expected)
    assert part(report, "g", "many").value["impact_ratio"] == 1


def test_a_challengers_interval_agrees_with_a_paired_bootstrap():
    X, y, rng = rows(800)
    champion, simpler = LogisticRegression().fit(X, y), LogisticRegression().fit(X[["a"]], y)
    report = frozen(champion, X, y).report(include=ONLY, challengers={"simpler": simpler})
    found = report.challengers.set_index("metric").loc["roc_auc"]
    ours, theirs = champion.decision_function(X), simpler.decision_function(X[["a"]])

    def difference(chosen):
        is_event = y[chosen] == 1
        ranks = stats.rankdata(theirs[chosen]) - stats.rankdata(ours[chosen])
        return ranks[is_event].mean() / (~is_event).sum()

    draws = [difference(rng.integers(800, size=800)) for _ in range(1000)]
    expected = metrics.roc_auc_score(y, theirs) - metrics.roc_auc_score(y, ours)
    assert found.difference == pytest.approx(expected)
    low, high = np.quantile(draws, [0.025, 0.975])
    assert (found.ci_low, found.ci_high) == pytest.approx((low, high), abs=0.08 * (high - low))
    assert found.p_value < 0.05
    assert found.flip_rate == pytest.approx(np.mean((ours > 0) != (theirs > 0)))
    assert found.to_positive_rate == pytest.approx(np.mean((ours <= 0) & (theirs > 0)))


def test_bad_requests_name_their_cause():
    X, y, _ = rows(200)
    explainer = frozen(LogisticRegression().fit(X, y), X, y)
    with pytest.raises(ValueError, match="favourable='good' is not a class"):
        explainer.report(favourable="good")
    with pytest.raises(ValueError, match=r"'r' cannot score.*regression model"):
        explainer.report(challengers={"r": LinearRegression().fit(X, y)})
    with pytest.raises(ValueError, match=r"'new' cannot score.*not fitted"):
        explainer.report(challengers={"new": LogisticRegression()})
    with pytest.raises(ValueError, match="needs labels"):
        explainer.report(X, challengers={"same": LogisticRegression().fit(X, y)})


def test_it_is_saved_with_the_report(tmp_path):
    X, y, _ = rows(300)
    report = frozen(LogisticRegression().fit(X, y), X, y).report(
        include=ONLY, segments={"s": X.c > 0}, challengers={"nb": GaussianNB().fit(X, y)}
    )
    report.save(tmp_path / "r")
    loaded = cs.ConceptReport.load(tmp_path / "r")
    pd.testing.assert_frame_equal(loaded.performance, report.performance)
    pd.testing.assert_frame_equal(loaded.challengers, report.challengers)


def test_one_row_gives_nothing_away_and_bands_are_noted():
    X, y, _ = rows(300)
    explainer = frozen(LogisticRegression().fit(X, y), X, y)
    protected, segments = {"kind": ["rare"] + ["usual"] * 299}, {"region": np.arange(300) % 25}
    report = explainer.report(
        X, y, include=ONLY, protected=protected, segments=segments, favourable=0
    )
    assert part(report, "kind", "rare")[["value", "ci_low", "ci_high"]].isna().all(axis=None)
    assert part(report, "kind", "usual")["value"].notna().all()
    (note,) = [note for note in report.meta["notes"] if "quartiles" in note]
    assert "'region'" in note


def test_missing_the_only_few_positives_leaves_the_rate_open():
    X = pd.DataFrame({"a": np.linspace(-3, -1, 100)})
    y = (np.arange(100) < 5).astype(int)
    model = cs.as_estimator(lambda X: 1 / (1 + np.exp(-X["a"])), task="binary")
    table = cs.ConceptExplainer(model).fit(X, y).report(include=ONLY).performance
    tpr = table.set_index("metric").loc["tpr"]
    assert tpr.value == 0
    assert tpr.ci_high > stats.binomtest(0, 5).proportion_ci(method="wilson").high
