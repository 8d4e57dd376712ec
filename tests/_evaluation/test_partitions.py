"""A Dask DataFrame gives what its rows give in memory."""

import os
import signal
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import concept_sklearn as cs
from concept_sklearn._evaluation import _partitioned
from concept_sklearn.attribution import Attributor, _contributions

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

COLUMNS = ["a", "b", "c", "kind"]
GRAPH = {"M": {"A": ["a", "b"], "B": ["c", "kind"]}}
SUMMED = [
    *("importance_sum", "utilization", "column_missing_rate", "joint_missing_rate"),
    *("segment_importance", "concept_disparity", "attribution_drift"),
]
LABELS = {"segments": ["kind"], "protected": "age", "periods": "month"}
SAMPLE = 500


def rows(n, seed):
    """Sorted by month and kind, so that no partition looks like the whole."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
    frame["kind"] = pd.Categorical(rng.choice(["x", "y", "z", None], n, p=[0.5, 0.3, 0.15, 0.05]))
    frame["month"] = rng.choice(["Jan 2024", "Feb 2024", "Dec 2023"], n)
    frame["a"] += frame.month == "Feb 2024"
    frame["z"] = frame.a + frame.b * frame.c + (frame.kind == "y") + rng.normal(size=n)
    frame["y"] = (frame.z > 0.5).astype(int)
    frame["age"], frame["w"] = rng.integers(18, 80, n), rng.integers(0, 4, n) * 1e-3
    frame["customer"] = rng.integers(0, n // 5, n)
    frame.loc[rng.random(n) < 0.1, ["b", "c"]] = np.nan
    return frame.sort_values(["month", "kind"], ignore_index=True)


def split(frame, cuts):
    """Each partition has only the levels that it uses, and its own index."""
    parts = []
    for start, stop in zip([0, *cuts], [*cuts, len(frame)], strict=True):
        part = frame[start:stop].reset_index(drop=True)
        parts.append(part.assign(kind=part.kind.cat.remove_unused_categories()))
    meta = dd.utils.clear_known_categories(frame[:0])
    return dd.from_delayed([dask.delayed(part) for part in parts], meta=meta, verify_meta=False)


def report_of(explainer, frame, columns=COLUMNS, target="y", weights=False, **options):
    labels = {what: frame[name] for what, name in LABELS.items()}
    if weights:
        options["sample_weight"] = frame["w"]
    return explainer.report(frame[columns], frame[target], **labels, **options)


def assert_same_sums(ours, theirs, tables=SUMMED):
    for name in tables:
        pd.testing.assert_frame_equal(ours[name], theirs[name], rtol=1e-6, atol=1e-12, obj=name)
    is_summed = ~theirs.performance.metric.isin(ours.meta["sampling"])
    scores = [report.performance[is_summed] for report in (ours, theirs)]
    tolerance = 2e-3 if ours.meta["weighted"] else 1e-9  # for the ends of intervals
    pd.testing.assert_frame_equal(*scores, rtol=1e-6, atol=tolerance)
    np.testing.assert_allclose(scores[0].value, scores[1].value, rtol=1e-6, atol=1e-12)
    assert ours.meta["n_rows"] == theirs.meta["n_rows"]


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(_partitioned, "_MOST_SAMPLED", SAMPLE)


@pytest.fixture(scope="module")
def explainer():
    train = rows(1000, 0)
    model = HistGradientBoostingClassifier(max_iter=15, max_depth=3)
    return cs.ConceptExplainer(model, GRAPH).fit(train[COLUMNS], train.y)


@pytest.mark.parametrize("weights", [False, True])
def test_any_partitioning_gives_the_tables_of_memory(explainer, weights):
    frame = rows(3000, 1)
    options = {"weights": weights, "favourable": 0, "threshold": 0.4}
    in_memory = report_of(explainer, frame, include=SUMMED, **options)
    options |= {"include": [*SUMMED, "ablation", "feature_correlation", "frequent_reasons"]}
    options["max_depth"] = 1
    one, many = (
        report_of(explainer, split(frame, cuts), **options)
        for cuts in ([], [0, 1, 2, 700, 700, 1001, 1500, 1600, 1700, 2999])
    )
    assert_same_sums(many, in_memory)
    for name in many:  # the sample is the same too
        pd.testing.assert_frame_equal(many[name], one[name], rtol=1e-6, obj=name)
    sampling = many.meta["sampling"]
    assert {"ablation", "feature_correlation", "roc_auc", "calibration"} <= set(sampling)
    assert not set(sampling) & {*SUMMED, "attribution", "log_loss"}
    assert sampling["ablation"]["rows"] == sampling["frequent_reasons"]["rows"] == SAMPLE
    assert sampling["ablation"]["of"] == in_memory.meta["n_rows"]
    score = many.performance.query("metric == 'roc_auc'").iloc[0]
    assert score.n_rows == SAMPLE
    assert score.ci_low < in_memory.performance.value[0] < score.ci_high


def test_gains_cover_every_row_and_slopes_the_sample(explainer):
    frame = rows(3000, 1)
    in_memory, in_parts = (
        report_of(explainer, each, weights=True, include=["concept_skill"])
        for each in (frame, split(frame, [1, 700, 700, 2000]))
    )
    gains = [report["concept_skill"].filter(like="gain") for report in (in_parts, in_memory)]
    pd.testing.assert_frame_equal(*gains, rtol=1e-9)
    assert in_parts.meta["sampling"]["slope"]["rows"] == SAMPLE
    assert not {"concept_skill", "attribution"} & set(in_parts.meta["sampling"])


def test_bins_come_from_the_same_rows(explainer, monkeypatch):
    for module in (_partitioned, cs.report.drift._bins, cs.report.drift._survey):
        monkeypatch.setattr(module, "EDGE_ROWS", 300)
    frame, new = rows(3000, 2), rows(500, 3)[COLUMNS]
    parts = split(frame, [500, 1200, 2500])
    options = {"include": SUMMED, "baseline": "Jan 2024"}
    ours, theirs = report_of(explainer, parts, **options), report_of(explainer, frame, **options)
    assert_same_sums(ours, theirs)
    from_rows, from_parts, from_theirs, from_ours = (
        explainer.report(new, baseline=baseline, include=["attribution_drift"]).attribution_drift
        for baseline in (frame[COLUMNS], parts[COLUMNS], theirs, ours)
    )
    pd.testing.assert_frame_equal(from_parts, from_rows, rtol=1e-6)
    pd.testing.assert_frame_equal(from_ours, from_theirs, rtol=1e-6)
    # The tests against a review allow for how much its periods differ, which plain rows lack.
    shared = from_rows.columns[~from_rows.columns.str.contains("p_value|p_adjusted|usual_")]
    pd.testing.assert_frame_equal(from_ours[shared], from_rows[shared], rtol=1e-6)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (LinearRegression(), "large"),
        (QuantileRegressor(quantile=0.8, alpha=0), "z"),
        (LogisticRegression(), "month"),
    ],
)
def test_other_tasks_from_parquet_with_text(model, target, tmp_path):
    train, frame = (rows(n, n).assign(large=lambda f: f.z + 1e8) for n in (200, 1500))
    train, frame = (f.assign(kind=f.kind.astype(object)) for f in (train, frame))
    text = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    encoder = make_column_transformer((text, ["kind"]), (SimpleImputer(), list("abc")))
    explainer = cs.ConceptExplainer(make_pipeline(encoder, model), GRAPH)
    explainer.fit(train[COLUMNS], train[target])
    dd.from_pandas(frame, npartitions=5).to_parquet(tmp_path)
    ours, theirs = (
        report_of(explainer, each, target=target, include=SUMMED)
        for each in (dd.read_parquet(tmp_path), frame)
    )
    assert_same_sums(ours, theirs)


def test_a_partition_of_normal_rows_holds_no_anomaly():
    frame = rows(1500, 4).fillna({"b": 0, "c": 0})
    frame["y"] = np.where(frame.index < 300, -1, 1)
    model = IsolationForest(n_estimators=5, random_state=0)
    attribution = cs.AgnosticAttribution(2, max_evals=800)
    explainer = cs.ConceptExplainer(model, attribution=attribution).fit(rows(99, 0)[["a"]])
    report = report_of(explainer, split(frame, [400]), ["a"], include=["importance_sum"])
    rates = report.performance.query("metric == 'event_rate'")
    assert rates.value.iloc[0] == pytest.approx(0.2)
    assert report.meta["sampling"]["attribution"]["rows"] == SAMPLE


def test_groups_keep_to_the_sample_and_say_so(explainer):
    frame = rows(3000, 5)
    parts = split(frame, [1000, 2000])
    report = report_of(explainer, parts, groups=parts.customer, include=SUMMED)
    sample = frame.iloc[np.sort(np.random.default_rng(0).choice(3000, SAMPLE, replace=False))]
    expected = report_of(explainer, sample, groups=sample.customer, include=SUMMED)
    pd.testing.assert_frame_equal(report.importance_sum, expected.importance_sum)
    assert "groups" in report.meta["sampling"]["attribution"]["limit"]
    assert "performance" in report.meta["sampling"]
    assert report.column_missing_rate.column_missing_rate["M/A/b"] == frame.b.isna().mean()


@pytest.mark.parametrize("in_memory", [True, False])
def test_rows_are_explained_once_for_all_tables(explainer, monkeypatch, in_memory):
    for module in (_partitioned, cs.report.drift._bins):
        monkeypatch.setattr(module, "EDGE_ROWS", 100)
    monkeypatch.setattr(_contributions, "KEPT_CELLS", 10)
    counts, values = [], Attributor.values

    def counting(self, X, *arguments):
        counts.append(len(X))
        return values(self, X, *arguments)

    monkeypatch.setattr(Attributor, "values", counting)
    frame = rows(3000, 6)
    report_of(explainer, frame if in_memory else split(frame, [1000]), include=SUMMED)
    assert sum(counts) == 3000 + 2 * 100  # and the rows that set the two kinds of bins


def test_bad_input(explainer):
    frame = rows(1500, 7)
    parts = split(frame, [500, 1000])
    X = parts[COLUMNS]
    unknown_class = split(frame.assign(y=frame.y.mask(frame.index == 1499, 7)), [500, 1000])
    cases = {
        "y must be a Dask Series": (X, frame.y),
        "3 partitions but y has 2": (X, split(frame, [500]).y),
        "partition 1: X and y do not have the same rows|partition 2: X and y": (
            X,
            split(frame, [500, 900]).y,
        ),
        "partition 2: y holds 7": (X, unknown_class.y),
        "now missing": (parts[COLUMNS[1:]], None),
        "no rows": (X[X.a > 99], None),
        "but X is not": (frame[COLUMNS], parts.y),
    }
    for message, arguments in cases.items():
        with pytest.raises((TypeError, ValueError), match=message):
            explainer.report(*arguments)
    with pytest.raises(ValueError, match="changed between two readings"):
        rng = np.random.default_rng(0)
        explainer.report(X.map_partitions(lambda p: p[: rng.integers(100, 500)], meta=X._meta))


def test_a_worker_may_die_midway(explainer, client, tmp_path):
    frame = rows(3000, 8)
    expected = report_of(explainer, frame, include=SUMMED)

    def die_on_third_reading(part, folder=str(tmp_path)):
        """The third is the one that explains. By then, other partitions' sums are done."""
        if len(part) == 123:
            marks = Path(folder)
            (marks / f"{os.getpid()} {threading.get_ident()} {len(os.listdir(marks))}").touch()
            if len(os.listdir(marks)) == 3:
                os.kill(os.getpid(), signal.SIGKILL)
        return part

    parts = split(frame, [500, 1000, 1500, 1623, 2000, 2500])
    parts = parts.map_partitions(die_on_third_reading, meta=parts._meta)
    labels = {what: parts[name] for what, name in LABELS.items() if what != "periods"}
    report = explainer.report(parts[COLUMNS], parts.y, include=SUMMED[:-1], **labels)
    assert len(os.listdir(tmp_path)) == 4
    for name in SUMMED[:-1]:
        pd.testing.assert_frame_equal(report[name], expected[name], rtol=1e-6, obj=name)
