"""A missing label is not known yet. The labelled subset and the unlabelled whole are the oracle."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.ensemble import IsolationForest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

from concept_sklearn import ConceptExplainer
from concept_sklearn.report._report import contents_of

N = 600
GRAPH = {"M": {"A": ["a", "b"], "C": ["c"]}}
RNG = np.random.default_rng(0)
TRAIN, X = (pd.DataFrame(RNG.normal(size=(N, 3)), columns=list("abc")) for _ in range(2))
NOISE = RNG.logistic(size=N)
WEEK = np.repeat([1, 2, 3], N // 3)
SEX = RNG.choice(["f", "m"], N)
# The last week has no labels, and those of high rows come first, so the subset is no fair sample.
IS_KNOWN = (WEEK < 3) & (X["a"].to_numpy() + RNG.normal(size=N) > -0.5)
KEYS = ["breakdown", "label", "metric"]
OF_ALL_ROWS = ["importance_sum", "attribution_drift", "column_missing_rate"]
TARGETS = {
    "binary": (LogisticRegression, lambda level: (level > 0).astype(int)),
    "multiclass": (
        LogisticRegression,
        lambda level: np.array(list("xyz"))[np.digitize(level, [-1, 1])],
    ),
    "regression": (LinearRegression, lambda level: level),
    "counts": (PoissonRegressor, lambda level: np.exp(level / 4).round()),
}


def fitted(kind, **options):
    model, target = TARGETS[kind]
    y_train, y = (target((2 * rows["a"] + rows["c"]).to_numpy() + NOISE) for rows in (TRAIN, X))
    frozen = FrozenEstimator(model().fit(TRAIN, y_train))
    return ConceptExplainer(frozen, GRAPH, **options).fit(TRAIN), y


def late(y, is_known=IS_KNOWN):
    return pd.Series(y).where(is_known)


def figures(report):
    return report.performance.set_index(KEYS)


@pytest.mark.parametrize("kind", TARGETS)
def test_labelled_rows_are_scored_and_all_rows_serve_the_rest(kind):
    explainer, y = fitted(kind, ablation=["permutation", "shap_marginal"])
    per_row = {"sample_weight": 1 + np.arange(N) % 3, "periods": WEEK}
    options = {}
    if kind == "binary":
        per_row["protected"] = SEX
        options = {"favourable": 1, "reference": "f"}
    if kind == "regression":
        per_row["groups"] = np.arange(N) // 4
    if kind == "counts":
        per_row["exposure"] = 1 + np.arange(N) % 5 / 10
    rivals = {"half": TARGETS[kind][0]().fit(X[["a"]], y)}
    of_subset = {name: values[IS_KNOWN] for name, values in per_row.items()}

    whole = explainer.report(X, include=OF_ALL_ROWS, **per_row, **options)
    options |= {"challengers": rivals, "include": [*OF_ALL_ROWS, "ablation", "concept_skill"]}
    report = explainer.report(X, late(y), **per_row, **options)
    subset = explainer.report(X[IS_KNOWN], y[IS_KNOWN], **of_subset, **options)

    assert (report.meta["n_rows"], report.meta["n_unlabelled"]) == (N, (~IS_KNOWN).sum())
    for name in whole:
        assert_frame_equal(report[name], whole[name])
    for name in ("ablation", "concept_skill"):
        assert_frame_equal(report[name], subset[name])
    for name in {"binary": ["calibration"], "counts": ["lift", "null_model"]}.get(kind, []):
        assert_frame_equal(contents_of(report).details[name], contents_of(subset).details[name])
    paired = ["champion_score", "challenger_score", "ci_low", "p_value"]
    assert_frame_equal(report.challengers[paired], subset.challengers[paired])
    rates = figures(whole)
    assert_frame_equal(figures(report).loc[rates.index], rates, check_index_type=False)
    scores = figures(subset)[~figures(subset).index.isin(rates.index)]
    assert_frame_equal(figures(report).loc[scores.index], scores)

    drift = report["skill_drift"]
    assert drift["gain"][drift["period"] != 3].tolist() == pytest.approx(
        subset["skill_drift"]["gain"].tolist()
    )
    assert drift["gain"][drift["period"] == 3].isna().all()
    last = figures(report).loc["period", 3, report.meta["performance"]["metric"]]
    assert last["n_rows"] == 0 and np.isnan(last["value"])
    of_labels = "code in ['miscalibrated', 'stopped_working', 'performance_fall']"
    found, expected = (each.findings().query(of_labels)["message"] for each in (report, subset))
    assert found.tolist() == expected.tolist()


def test_calibration_is_judged_by_the_predictions_of_the_labelled_rows():
    explainer, y = fitted("binary")
    is_known = X["a"].to_numpy() < 0
    report = explainer.report(X, late(0 * y + (X["a"] < -1), is_known), include="performance")
    predicted = explainer.predict_proba(X)[is_known, 1].mean()
    value = figures(report)["value"]["all", "all", "mean_prediction_labelled"]
    assert value == pytest.approx(predicted)
    (message,) = report.findings().query("code == 'miscalibrated'")["message"]
    assert f"predicts {predicted:.1%}" in message


@pytest.mark.parametrize(
    ("kind", "form"),
    [
        ("binary", lambda y: y.to_numpy()),
        ("binary", lambda y: y.astype("Int64")),
        ("binary", lambda y: y.astype("boolean")),
        ("binary", lambda y: y.to_frame()),
        ("multiclass", lambda y: y.tolist()),
        ("multiclass", lambda y: y.astype("category")),
        ("multiclass", lambda y: y.astype("string")),
        ("multiclass", lambda y: pytest.importorskip("polars").from_pandas(y)),
        ("regression", lambda y: [None if np.isnan(value) else value for value in y]),
        ("regression", lambda y: y.astype("Float64")),
    ],
)
def test_every_form_of_a_missing_label_is_read(kind, form):
    explainer, y = fitted(kind)
    report = explainer.report(X, form(late(y)), include="performance")
    subset = explainer.report(X[IS_KNOWN], y[IS_KNOWN], include="performance")
    assert_frame_equal(report.performance.head(2), subset.performance.head(2))


def test_an_anomaly_detector_takes_late_labels():
    explainer = ConceptExplainer(IsolationForest(n_estimators=5, random_state=0), GRAPH).fit(TRAIN)
    y = np.where(X["a"] > 1, -1, 1)
    report = explainer.report(X, late(y), include="performance")
    subset = explainer.report(X[IS_KNOWN], y[IS_KNOWN], include="performance")
    assert_frame_equal(report.performance.head(1), subset.performance.head(1))


def test_no_label_at_all_is_as_no_y():
    explainer, _ = fitted("binary")
    report, whole = explainer.report(X, [None] * N), explainer.report(X)
    assert report.meta == whole.meta
    assert_frame_equal(report.performance, whole.performance)
    with pytest.raises(ValueError, match="y has 5"):
        explainer.report(X, [None] * 5)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("kind", "n_known"), [("binary", 1), ("binary", 9), ("regression", 2), ("multiclass", 3)]
)
def test_few_labels_or_one_class_cost_no_other_table(kind, n_known):
    explainer, y = fitted(kind)
    is_known = np.arange(N) < n_known
    if kind == "binary":
        is_known = (y == 1) & (np.cumsum(y) <= n_known)
    report = explainer.report(X, late(y, is_known), periods=WEEK)
    whole = explainer.report(X, periods=WEEK, include="attribution_drift")
    assert_frame_equal(report["attribution_drift"], whole["attribution_drift"])
    assert not {"stopped_working", "performance_fall"} & set(report.findings()["code"])


def test_partitions_give_what_memory_gives():
    dd = pytest.importorskip("dask.dataframe")
    explainer, y = fitted("binary")
    frame = dd.from_pandas(X.assign(y=late(y), week=WEEK, sex=SEX), npartitions=3)
    options = {"favourable": 1, "include": ["concept_skill"]}
    report = explainer.report(
        frame[list(X)], frame["y"], periods=frame["week"], protected=frame["sex"], **options
    )
    in_memory = explainer.report(
        X, late(y), periods={"week": WEEK}, protected={"sex": SEX}, **options
    )
    assert report.meta["n_unlabelled"] == (~IS_KNOWN).sum()
    assert_frame_equal(report.performance, in_memory.performance, rtol=1e-6)
    assert_frame_equal(report["skill_drift"], in_memory["skill_drift"])


def test_the_report_says_how_many_rows_had_no_label(tmp_path):
    explainer, y = fitted("binary")
    report = explainer.fit(X, late(y)).report(include="performance")
    report.to_html(tmp_path / "page.html")
    for text in (repr(report), (tmp_path / "page.html").read_text(encoding="utf-8")):
        assert f"{(~IS_KNOWN).sum()} without a label yet" in text


def test_a_model_is_not_trained_on_missing_labels():
    with pytest.raises(ValueError, match="NaN"):
        ConceptExplainer(LinearRegression(), GRAPH).fit(X, late(NOISE))
