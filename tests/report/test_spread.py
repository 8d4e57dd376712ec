"""Tests that allow for how much periods differ, and findings that say since when."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from concept_sklearn import ConceptExplainer, ConceptGraph
from concept_sklearn.report.drift._spread import Measured, measure_spread

GRAPH = ConceptGraph.from_dict({"M": {"Weather": ["temp", "gust"], "Plan": ["hour"]}})
DRIFT = ["attribution_drift"]
SKILL = [*DRIFT, "skill_drift"]
N_ROWS = 200


def days(n_days, seed):
    """Each day has its own temperature, its own share of gaps, and its own effect of the hour."""
    rng = np.random.default_rng(seed)
    day = np.repeat(np.arange(1, n_days + 1), N_ROWS)
    X = pd.DataFrame(rng.normal(size=(len(day), 3)), columns=["temp", "gust", "hour"])
    X["temp"] += rng.normal(size=n_days)[day - 1]
    effect = rng.normal(1, 0.4, n_days)[day - 1]
    y = X["temp"] + X["gust"] + effect * X["hour"] + rng.normal(size=len(day))
    X["gust"] = X["gust"].mask(rng.random(len(day)) < rng.uniform(0, 0.5, n_days)[day - 1])
    return X, y, day


@pytest.fixture(scope="module")
def explainer():
    X, y, _ = days(30, 0)
    return ConceptExplainer(make_pipeline(SimpleImputer(), LinearRegression()), GRAPH).fit(X, y)


@pytest.fixture(scope="module")
def review(explainer):
    X, y, day = days(40, 1)
    X.loc[day > 32, "temp"] = np.nan  # which must not blind later nights
    return explainer.report(X, y, periods=day, include=SKILL)


def found(report, *columns):
    findings = report.findings()
    codes = ["drift", "going_missing", "stopped_working", "performance_fall"]
    return findings[findings["code"].isin(codes)][["code", "path", *columns]].to_numpy().tolist()


@pytest.mark.parametrize("broken", [slice(0), slice(5, 6), slice(250, None)])
def test_the_spread_is_what_periods_show_beyond_their_noise_and_their_faults(broken):
    rng = np.random.default_rng(0)
    noise = rng.uniform(0.5, 2, (400, 1))
    values = rng.normal(10, np.sqrt(noise + 4), (400, 50))
    values[broken] += 100
    spread = measure_spread(Measured(values, noise))
    assert spread.centre.mean() == pytest.approx(10, abs=0.1)
    assert spread.step_variance.mean() == pytest.approx(4.4, rel=0.1)  # with its standard error
    assert spread.variance.mean() == pytest.approx(4.4, rel=0.1)


def test_what_happens_every_weekend_is_usual():
    values = (np.arange(70)[:, None] % 7 >= 5).astype(float)
    assert measure_spread(Measured(values, np.array(1e-4))).n_periods.item() == 70


def test_an_odd_day_stands_out_only_by_rows(explainer, review):
    X, y, _ = days(40, 1)
    by_rows = explainer.report(X, y, include=["concept_skill"])
    assert "stores how much its periods differ" in by_rows.meta["skipped"]["attribution_drift"]
    X, y, _ = days(1, 2)
    X["gust"] = X["gust"].fillna(0)
    X.loc[: N_ROWS * 0.48, "gust"] = np.nan
    shift = 1.5 - X["temp"].mean()
    X, y = X.assign(temp=X["temp"] + shift), y + shift
    assert found(explainer.report(X, y, baseline=review, include=SKILL)) == []
    codes = {code for code, _ in found(explainer.report(X, y, baseline=by_rows, include=SKILL))}
    assert {"drift", "going_missing"} <= codes


@pytest.mark.parametrize("column", ["temp", "gust"])
def test_a_dark_column_is_named_with_its_feed(explainer, review, column):
    X = days(1, 3)[0].assign(**{column: np.nan})
    findings = explainer.report(X, baseline=review, include=DRIFT).findings()
    (row,) = findings.query("code == 'going_missing'").itertuples()
    assert (row.path, row.severity) == (f"M/Weather/{column}", "high")
    assert f"“{column}” in “Weather”" in row.message and row.is_ongoing is None


def test_some_gaps_only_warn_where_the_review_often_had_them(explainer, review):
    X = days(1, 3)[0]
    X.loc[::2, ["temp", "hour"]] = np.nan
    rows = found(explainer.report(X, baseline=review, include=DRIFT), "severity")
    assert ["going_missing", "M/Weather/temp", "medium"] in rows
    assert ["going_missing", "M/Plan", "high"] in rows


def test_a_fortnight_shows_a_wrong_join(explainer, review):
    X, y, _ = days(14, 4)
    assert found(explainer.report(X, y, baseline=review, include=SKILL)) == []
    X["hour"] = X["hour"].to_numpy()[::-1]
    report = explainer.report(X, y, baseline=review, include=SKILL)
    assert ["stopped_working", "M/Plan"] in found(report)


def test_a_review_finds_the_fault_in_its_own_periods_and_nothing_else(review):
    gaps = [row for row in found(review, "since", "is_ongoing") if row[0] == "going_missing"]
    assert gaps == [["going_missing", "M/Weather/temp", 33, True]]
    assert all(path != "M/Plan" for _, path in found(review))


def test_a_steady_trend_is_not_the_usual_spread(explainer):
    X, _, day = days(12, 5)
    X["hour"] += 0.15 * day
    assert ["drift", "M/Plan"] in found(explainer.report(X, periods=day, include=DRIFT))


@pytest.mark.parametrize(
    ("shifts", "expected"),
    [
        ([0, 2, 4, 2, 0, 0], ["3", 2, False]),
        ([0, 4, 0, 2, 3, 2], ["5", 4, True]),
    ],
)
def test_a_finding_is_dated_from_the_start_of_its_run(explainer, review, shifts, expected):
    X, _, day = days(6, 6)
    X["hour"] += np.array(shifts)[day - 1]
    report = explainer.report(X, periods=day, baseline=review, include=DRIFT)
    assert ["drift", "M/Plan", *expected] in found(report, "related", "since", "is_ongoing")


def test_periods_without_an_order_date_nothing(explainer, review):
    X, _, day = days(2, 7)
    X["hour"] += 3 * (day == 1)
    shop = np.where(day == 1, "north", "south")
    report = explainer.report(X, periods=shop, baseline=review, include=DRIFT)
    assert ["drift", "M/Plan", None, None] in found(report, "since", "is_ongoing")


def test_a_batch_far_smaller_than_the_periods_is_noted(explainer, review):
    report = explainer.report(days(1, 8)[0][:40], baseline=review, include=DRIFT)
    assert any("far smaller" in note for note in report.meta["notes"])


def test_a_concept_is_not_blamed_for_its_interaction_with_a_broken_one():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (3000, 3)), columns=["temp", "gust", "hour"])
    model = DecisionTreeRegressor()
    explainer = ConceptExplainer(model, GRAPH).fit(X[:1000], (X["temp"] * X["hour"])[:1000])
    report = explainer.report(X[2000:].assign(temp=1), baseline=X[1000:2000], include=DRIFT)
    assert report.attribution_drift.loc["M/Plan", "psi"].max() > 1
    assert [path for _, path in found(report) if path != "M"] == ["M/Weather"]
