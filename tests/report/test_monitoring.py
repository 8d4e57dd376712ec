"""Drift against other rows and against a saved report."""

import pickle
import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import FAST, ROOT
from scipy import sparse
from scipy.stats import binom
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import concept_sklearn as cs
from concept_sklearn.report.drift._spread import Yardstick
from concept_sklearn.report.drift._statistics import measure_presence

GRAPH = {"M": {"Income": ["salary", "debt"], "Feeds": {"Vendor": ["v1", "v2"], "Own": ["kind"]}}}
DRIFT = ["attribution_drift"]


def rows(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=["salary", "debt", "v1", "v2"])
    X["kind"] = pd.Categorical(rng.choice(list("abc"), n, p=[0.6, 0.3, 0.1]), list("abc"))
    z = X.salary + 0.5 * X.debt + X.v1 + 0.5 * X.v2 + (X.kind == "b")
    X.loc[rng.random(n) < 0.03, "v2"] = np.nan
    return X, (z + rng.logistic(size=n) > 0).astype(int)


def booster(**options):
    return HistGradientBoostingClassifier(max_iter=25, max_depth=3, random_state=0, **options)


@pytest.fixture(scope="module")
def explainer():
    return cs.ConceptExplainer(booster(), GRAPH).fit(*rows(2000, 0))


@pytest.fixture(scope="module")
def saved(explainer, tmp_path_factory):
    path = tmp_path_factory.mktemp("review") / "review.report"
    explainer.report(rows(2000, 1)[0], include=["importance_sum"]).save(path)
    return cs.ConceptReport.load(path)


def new_rows(report):
    return report.attribution_drift.query("period != baseline")


def index_of_counts(then, now):
    then, now = ((c + 0.5) / (c + 0.5).sum() for c in (np.asarray(then), np.asarray(now)))
    return ((now - then) * np.log(now / then)).sum()


def psi(then, now):
    edges = np.r_[-np.inf, np.quantile(then, np.arange(1, 10) / 10) + 1e-9, np.inf]
    return index_of_counts(np.histogram(then, edges)[0], np.histogram(now, edges)[0])


def test_a_saved_report_equals_its_rows_and_glued_periods(explainer, saved):
    old, new = rows(2000, 1)[0], rows(1500, 2)[0].assign(salary=lambda X: X.salary + 0.5)
    against_rows = explainer.report(new, baseline=old, include=DRIFT).attribution_drift
    unpickled = pickle.loads(pickle.dumps(explainer))
    against_report = unpickled.report(new, baseline=saved, include=DRIFT).attribution_drift
    pd.testing.assert_frame_equal(against_report, against_rows)
    periods = pd.Series(["baseline"] * 2000 + ["new rows"] * 1500, name="period")
    glued = explainer.report(pd.concat([old, new], ignore_index=True), periods=periods)
    pd.testing.assert_frame_equal(glued.attribution_drift, against_rows, rtol=1e-9)


def test_the_indices_are_the_usual_ones(explainer, saved):
    old, new = rows(2000, 1)[0], rows(1500, 2)[0]
    new = new.assign(salary=new.salary + 0.5, v2=new.v2.mask(new.index < 600))
    new.loc[:500, "kind"] = "c"
    table = new_rows(explainer.report(new, baseline=saved, include=DRIFT))
    score = explainer.estimator_.decision_function
    assert table.psi["M"] == pytest.approx(psi(score(old), score(new)))
    assert table.input_psi["M/Income"] == pytest.approx(psi(old.salary, new.salary))
    assert table.input_psi["M/Feeds/Vendor/v2"] == pytest.approx(
        psi(old.v2.dropna(), new.v2.dropna())
    )
    counts = [X.kind.value_counts(sort=False) for X in (old, new)]
    assert table.input_psi["M/Feeds/Own"] == pytest.approx(index_of_counts(*counts))
    rate = new[["v1", "v2"]].isna().to_numpy().mean()
    assert table.missing_rate["M/Feeds/Vendor"] == pytest.approx(rate)


def changes(report):
    found = report.findings().query("code in ['drift', 'going_missing'] and path != 'M'")
    return set(zip(found.code, found.path, strict=True))


def test_a_shift_and_an_outage_are_told_apart(explainer, saved, tmp_path):
    X = rows(1500, 3)[0]
    assert explainer.report(X, baseline=saved, include=DRIFT).findings().empty

    shifted = explainer.report(X.assign(salary=X.salary + 1), baseline=saved, include=DRIFT)
    assert changes(shifted) == {("drift", "M/Income")}
    assert new_rows(shifted).input_psi["M/Income"] > 0.5

    dark = X.copy()
    dark.loc[:900, ["v1", "v2"]] = np.nan
    report = explainer.report(dark, baseline=saved)
    assert changes(report) == {("drift", "M/Feeds/Vendor"), ("going_missing", "M/Feeds/Vendor")}
    assert new_rows(report).input_psi["M/Feeds/Vendor"] < 0.1
    first = report.findings().iloc[0]
    assert (first.code, first.severity) == ("going_missing", "high")
    report.to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "has begun to go missing" in page and saved.meta["data_hash"] in page
    assert f"{new_rows(report).psi['M/Feeds/Vendor']:.2f}" in repr(report)

    one_column = explainer.report(X.assign(v1=np.nan), baseline=saved, include=DRIFT)
    assert ("going_missing", "M/Feeds/Vendor/v1") in changes(one_column)
    assert np.isnan(new_rows(one_column).input_psi["M/Feeds/Vendor/v1"])


@pytest.fixture(scope="module")
def wide():
    """One column of twelve matters. Few rows have a value in "rare", and half in "half"."""

    def make(n, seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(n, 15))).add_prefix("c")
        X = X.rename(columns={"c12": "full", "c13": "half", "c14": "rare"})
        X["half"] = X.half.mask(rng.random(n) < 0.6)
        X["rare"] = X.rare.mask(rng.random(n) < 0.93)
        return X

    X = make(1500, 0)
    graph = {"Wide": list(X.columns[:12]), "Feed": ["full", "half"], "Alerts": ["rare"]}
    model = HistGradientBoostingRegressor(max_iter=25, max_depth=3)
    y = X.c0 + 0.3 * X.full + 5 * X.rare.notna()
    return cs.ConceptExplainer(model, graph).fit(X, y), make(1000, 1), make(1000, 2)


def said(explainer, new, old, code):
    found = explainer.report(new, baseline=old, include=DRIFT).findings()
    return found[found.code == code].set_index("path")


def test_an_outage_is_measured_by_the_values_that_it_took(wide):
    explainer, old, new = wide
    found = said(explainer, new.assign(full=np.nan, half=np.nan, rare=np.nan), old, "going_missing")
    assert found.severity.to_dict() == {"root/Feed": "high", "root/Alerts": "high"}


def test_the_cause_of_drift_goes_by_single_columns(wide):
    explainer, old, new = wide

    def cause(new, old):
        return said(explainer, new, old, "drift").message["root/Wide"].split("the output. ")[1]

    assert cause(new.assign(c0=np.nan), old) == "More is missing of “c0”."
    assert cause(new, old.assign(c0=old.c0[:200])) == "Less is missing of “c0”."
    assert cause(new.assign(c0=new.c0 + 1), old).startswith("The values of “c0” have changed")
    nearly_dark = new.assign(**{name: new[name][:35] for name in new.columns[:12]})
    assert (
        new_rows(explainer.report(nearly_dark, baseline=old, include=DRIFT)).input_psi.max() > 0.2
    )
    assert "values" not in cause(nearly_dark, old)


@pytest.mark.parametrize("n_rows", [1, 5])
def test_one_gap_in_a_tiny_batch_is_no_outage(explainer, saved, n_rows):
    X = rows(n_rows, 7)[0]
    X.loc[0, "v2"] = np.nan
    report = explainer.report(X, baseline=saved, include=DRIFT)
    assert report.findings().code.tolist() == ["small_group"]


def test_the_test_of_a_rise_keeps_its_level():
    for n_rows, rate in product([1, 5, 30, 500], [0.001, 0.03, 0.5, 0.9]):
        counts = np.arange(n_rows + 1)
        rates = np.append(rate, counts / n_rows)[:, None]
        measured = measure_presence(rates, np.array([10_000, *[n_rows] * len(counts)]), base=0)
        by_rows = Yardstick(base=0, is_usable=np.zeros(len(rates), dtype=bool))
        p_values = by_rows.p_value_of_fall("missing", measured)[1:, 0]
        for level in (0.05, 0.001):
            assert binom.pmf(counts, n_rows, rate)[p_values < level].sum() < 1.1 * level


def test_a_scorecard_in_narrower_floats_has_not_drifted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.choice([-0.3, 0.1, 0.7], 600), "b": rng.choice([5.2, 5.9], 600)})
    explainer = cs.ConceptExplainer(Ridge()).fit(X[:200], X[:200].sum(axis=1))
    report = explainer.report(X[200:].astype("float32"), baseline=X[200:], include=DRIFT)
    assert (report.attribution_drift.psi == 0).all()


def test_whole_numbers_and_booleans_may_go_missing():
    lightgbm = pytest.importorskip("lightgbm")
    X, y = rows(900, 0)
    X = X.assign(salary=(9 * X.salary).astype(int), debt=X.debt > 0)
    explainer = cs.ConceptExplainer(lightgbm.LGBMClassifier(**FAST), GRAPH).fit(X[:300], y[:300])
    new = X[600:].assign(salary=None, debt=None)  # as SQL gives them
    assert said(explainer, new, X[300:600], "going_missing").index.tolist() == ["M/Income"]


def test_sparse_rows_give_the_table_of_dense_ones():
    X = sparse.random(900, 6, density=0.3, format="csr", random_state=0)
    explainer = cs.ConceptExplainer(Ridge()).fit(X[:300], X[:300] @ np.arange(6))
    dense = cs.ConceptExplainer(FrozenEstimator(explainer.estimator_)).fit(X[:300].toarray())
    pd.testing.assert_frame_equal(
        explainer.report(2 * X[600:], baseline=X[300:600], include=DRIFT).attribution_drift,
        dense.report(2 * X[600:], baseline=X[300:600], include=DRIFT).attribution_drift,
    )


def test_new_rows_keep_their_own_periods(explainer, saved, tmp_path):
    X, weeks = rows(900, 4)[0], np.repeat([10, 9, 11], 300)
    report = explainer.report(X, baseline=saved, periods=weeks, include=DRIFT)
    assert report.attribution_drift.loc["M", "period"].tolist() == ["baseline", 9, 10, 11]
    alone = explainer.report(X[weeks == 9], baseline=saved, include=DRIFT)
    np.testing.assert_allclose(new_rows(report).query("period == 9").psi, new_rows(alone).psi)
    report.save(tmp_path / "r")
    loaded = cs.ConceptReport.load(tmp_path / "r")
    pd.testing.assert_frame_equal(loaded.attribution_drift, report.attribution_drift)
    assert loaded.findings().empty
    with pytest.raises(ValueError, match="called 'baseline'"):
        explainer.report(X, baseline=saved, periods=["baseline", "later", "last"] * 300)


def test_weights_count_as_repeats(explainer):
    old, new = rows(600, 5)[0], rows(600, 6)[0]
    weights = np.random.default_rng(0).integers(0, 4, 600)
    weighted = explainer.report(new, sample_weight=weights, baseline=old, include=DRIFT)
    repeated = explainer.report(new.loc[new.index.repeat(weights)], baseline=old, include=DRIFT)
    ours, theirs = new_rows(weighted), new_rows(repeated)
    for name in ("mean_contribution", "missing_rate"):
        np.testing.assert_allclose(ours[name], theirs[name])
    for name in ("psi", "input_psi"):  # but for the half row that is added to each bin
        np.testing.assert_allclose(ours[name], theirs[name], atol=0.005)
    assert any("weighted" in note for note in weighted.meta["notes"])


def test_copies_of_few_customers_are_no_drift(explainer, tmp_path):
    def customers(seed):
        X = rows(40, seed)[0]
        X = X.loc[X.index.repeat(25)]
        return {"X": X.reset_index(drop=True), "groups": X.index.to_numpy()}

    baseline = explainer.report(**customers(0), include=["importance_sum"])
    report = explainer.report(**customers(1), baseline=baseline, include=DRIFT)
    assert report.attribution_drift.psi.max() > 0.2
    assert report.findings().empty
    assert report.attribution_drift.loc["M", "n_groups"].tolist() == [40, 40]
    report.to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "too few rows or groups to judge" in page
    assert "= baseline" not in page


def test_training_rows_as_the_baseline_are_named():
    X, y = rows(1000, 0)
    X, new = X.drop(columns="kind"), rows(1000, 1)[0].drop(columns="kind")
    explainer = cs.ConceptExplainer(RandomForestClassifier(20, random_state=0)).fit(X, y)
    for baseline in (X, explainer.report(include=["importance_sum"])):
        report = explainer.report(new, baseline=baseline, include=DRIFT)
        assert "training rows" in report.meta["notes"][0]
        assert "only have memorised" in report.findings().message[0]


@pytest.mark.parametrize("model", [LogisticRegression(), KNeighborsClassifier()])
def test_arrays_of_several_classes(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 3))
    y = np.digitize(X[:, 0] + X[:, 1], [-0.5, 0.5])
    attribution = None if hasattr(model, "C") else cs.AgnosticAttribution(4, max_evals=3000)
    explainer = cs.ConceptExplainer(model, attribution=attribution).fit(X[:300], y[:300])
    earlier = explainer.report(X[300:600], include=["importance_sum"])
    tables = [
        explainer.report(X[600:], baseline=baseline, include=DRIFT).attribution_drift
        for baseline in (earlier, X[300:600], X[300:600].tolist())
    ]
    assert set(tables[0]["class"]) == {0, 1, 2}
    for table in tables[1:]:
        pd.testing.assert_frame_equal(table, tables[0])


def test_rare_text_is_not_kept_and_narrower_floats_are_no_change(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"rate": rng.choice([0.1, 0.7], 400), "x": rng.normal(size=400)})
    X["name"] = [f"Person {i}" for i in range(400)]
    model = make_pipeline(make_column_transformer(("passthrough", ["rate", "x"])), Ridge())
    explainer = cs.ConceptExplainer(FrozenEstimator(model.fit(X, X.x))).fit(X)
    review = explainer.report(include=["importance_sum"])
    assert b"Person" not in pickle.dumps(review)
    table = new_rows(explainer.report(X.astype({"rate": "float32"}), baseline=review))
    assert table.input_psi["root/rate"] == 0
    assert np.isnan(table.input_psi["root/name"])


def test_a_baseline_that_does_not_compare_is_refused(explainer, saved):
    X, y = rows(2000, 0)
    others = {
        "another model": cs.ConceptExplainer(booster(learning_rate=0.11), GRAPH),
        "the pos_label '1'": cs.ConceptExplainer(booster(), GRAPH, pos_label=0),
        "another graph": cs.ConceptExplainer(booster()),
        "the scale 'log_odds'": cs.ConceptExplainer(
            booster(), GRAPH, attribution=cs.ConceptAttribution(scale="probability")
        ),
    }
    for message, other in others.items():
        with pytest.raises(ValueError, match=f"{message}.*Pass the baseline's rows"):
            other.fit(X, y).report(X[:50], baseline=saved)
    released = cs.ConceptReport.load(ROOT / "tests" / "files" / "format_1.report")
    with pytest.raises(ValueError, match=r"no bins.*An earlier release"):
        explainer.report(X[:50], baseline=released)
    counts = explainer.report(rows(50, 1)[0], include=["feature_counts"])
    with pytest.raises(ValueError, match=r"no bins.*'profile'.*`include`"):
        explainer.report(X[:50], baseline=counts)
    with pytest.raises(ValueError, match=r"(?s)rows of baseline.*now missing"):
        explainer.report(X[:50], baseline=X.drop(columns="v1"))
    with pytest.raises(ValueError, match=r"ConceptReport\.load"):
        explainer.report(X[:50], baseline="review.report")


@pytest.mark.parametrize(
    "pair",
    [
        (LinearRegression(), Ridge(alpha=1)),
        (DecisionTreeRegressor(max_depth=2), DecisionTreeRegressor(max_depth=3)),
    ],
)
def test_models_with_one_expected_value_are_told_apart(pair):
    X = np.random.default_rng(0).normal(size=(400, 2))
    first, second = (cs.ConceptExplainer(m).fit(X[:200], X[:200].sum(axis=1)) for m in pair)
    assert first.expected_value_ == pytest.approx(second.expected_value_)
    with pytest.raises(ValueError, match="another model"):
        second.report(X[200:], baseline=first.report(X[200:]))


def test_reports_with_different_graphs_are_aligned():
    X, y = rows(600, 0)
    before = {"Old/model": {"Income": ["salary", "debt"], "Feeds": {"Own": ["kind"]}}}
    reports = {}
    for name, graph, part in ("old", before, X.drop(columns=["v1", "v2"])), ("new", GRAPH, X):
        explainer = cs.ConceptExplainer(booster(), graph).fit(part[:300], y[:300])
        reports[name] = explainer.report(
            part[300:], y[300:], include=["importance_sum", "ablation"]
        )
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        table = cs.compare_reports(reports)
    assert table.name.tolist()[4:] == ["Feeds", "Own", "kind", "Vendor", "v1", "v2"]
    vendor = table.loc[r"Old\/model/Feeds/Vendor"]
    assert vendor[["importance_share[old]", "drop_mean[old]", "drop_mean_change[new]"]].isna().all()
    assert vendor["drop_mean[new]"] == reports["new"].ablation.drop_mean["M/Feeds/Vendor"]
    assert "'old' lacks" in table.attrs["notes"][0]


def test_a_vendor_that_is_in_both_graphs_but_in_one_model_is_noted(explainer, saved):
    X, y = rows(300, 0)
    old = cs.ConceptExplainer(booster(), GRAPH, on_unknown="ignore")
    old = old.fit(X.drop(columns=["v1", "v2"]), y).report(include=["importance_sum"])
    notes = cs.compare_reports({"old": old, "new": saved}).attrs["notes"]
    assert notes[0].startswith("'old' has no column under 'M/Feeds/Vendor', so")
