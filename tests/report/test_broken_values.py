"""Sentinels, other units and stuck values are told from days and populations that merely differ."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import concept_sklearn as cs
from concept_sklearn.report._report import contents_of

CODES = ["unseen_values", "changed_units", "gone_constant"]
DRIFT = ["attribution_drift"]
GRAPH = {
    "M": {
        "Person": ["age", "income", "job"],
        "Day": ["weekday", "temp"],
        "Minor": ["score", "shop"],
        "Unread": ["note"],
    }
}
N = 300


def day(number, n=N):
    """Synthetic rows that share a weekday and the weather, read in steps of 0.9 degrees."""
    rng = np.random.default_rng(number)
    season = 55 - 25 * np.cos(number * 2 * np.pi / 40)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 65, n).astype(float),
            "income": rng.lognormal(10, 0.5, n),
            "job": rng.choice(["Clerk", "Nurse", "Driver"], n),
            "weekday": float(number % 5),
            "temp": (np.round((season + rng.uniform(-8, 8, n)) / 0.9) * 0.9).round(1),
            "score": rng.normal(size=n),
            "shop": [f"shop {each}" for each in rng.integers(0, 10**5, n)],
            "note": "confidential",
        }
    )


@pytest.fixture(scope="module")
def explainer():
    X = pd.concat(map(day, range(0, 40, 4)), ignore_index=True)
    y = X.age / 13 + X.income / 12e3 + (X.job == "Nurse") + X.weekday / 3 + X.temp / 20
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", max_categories=4), ["job", "shop"]),
        ("passthrough", ["age", "income", "weekday", "temp", "score"]),
    )
    model = make_pipeline(encoder, LinearRegression()).fit(X, y + X.score / 500)
    return cs.ConceptExplainer(FrozenEstimator(model), GRAPH).fit(X)


@pytest.fixture(scope="module")
def review(explainer, tmp_path_factory):
    X = pd.concat(map(day, range(40, 80)), ignore_index=True)
    path = tmp_path_factory.mktemp("values") / "review.report"
    explainer.report(X, periods=np.arange(len(X)) // N, include=["importance_sum"]).save(path)
    return cs.ConceptReport.load(path)


def found(explainer, X, baseline, **options):
    findings = explainer.report(X, baseline=baseline, include=DRIFT, **options).findings()
    return findings[findings["code"].isin(CODES)]


def every(step, values, value):
    return values.mask(np.arange(len(values)) % step == 0, value)


def test_days_and_populations_that_differ_are_no_fault(explainer, review):
    nights = [day(number) for number in (80, 91, 100)]  # the coldest, a mild one, the warmest
    nights.append(day(95).assign(temp=lambda X: (X.temp + 27).round(1)))  # hotter than ever
    nights.append(day(83, 3000).query("age > 55 and income > 25000"))
    periods = np.repeat(np.arange(len(nights)), list(map(len, nights)))
    assert found(explainer, pd.concat(nights, ignore_index=True), review, periods=periods).empty


FAULTS = {
    "unseen_values": {
        "income": (lambda x: every(20, x, -1), "-1 in 5.0% of rows"),
        "age": (lambda x: every(4, x.replace(40, 41), 40), "40 in 25.0% of rows"),
        "job": (lambda x: x.str.upper(), "letter case or padding in 100.0%"),
        "shop": (lambda x: every(5, x, "none"), "'none' in 20.0% of rows"),
    },
    "changed_units": {
        "age": (lambda x: x * 12, "median 41, now "),
        "income": (lambda x: x / 1000, "median 22000, now 2"),
        "temp": (lambda x: (x - 32) / 1.8, "other units"),  # as low as on a cold day
    },
    "gone_constant": {
        "temp": (lambda x: x * 0 + 54, "54 in 100.0% of rows"),
        "job": (lambda x: every(10, x.str[:0] + "Clerk", "Nurse"), "'Clerk' in 90.0%"),
    },
}


@pytest.mark.parametrize("code", CODES)
def test_each_fault_gives_one_finding(explainer, review, code):
    X = day(100)
    for column, (breaks, _) in FAULTS[code].items():
        X[column] = breaks(X[column])
    findings = found(explainer, X, review)
    assert findings["code"].tolist() == [code] * len(FAULTS[code])
    for finding in findings.itertuples():
        _, feed, column = finding.path.split("/")
        assert finding.message.startswith(f"“{column}” in “{feed}”")
        assert FAULTS[code][column][1] in finding.message
        assert finding.severity == ("medium" if column == "shop" else "high")


def test_a_minor_column_is_high_by_what_it_moves(explainer):
    before, X = day(1, 2000), day(1, 1000)
    (slight,) = found(explainer, X.assign(score=every(10, X.score, 99)), before).itertuples()
    X["score"] = every(10, X.score, 9999)
    (grave,) = found(explainer, X, before).itertuples()
    then, now = before.score / 500, X.score / 500
    shift = np.hypot(now.mean() - then.mean(), now.std() - then.std())
    shift /= explainer.predict(before).std()
    assert (slight.severity, grave.severity) == ("medium", "high")
    assert float(grave.message.split()[-3]) == pytest.approx(shift, abs=0.02)


@pytest.fixture(scope="module")
def check_arrears():
    """Check a synthetic amount that is zero in 70% of rows, after a change to it."""
    rng = np.random.default_rng(0)
    amounts = rng.lognormal(8, 0.3, 3000) * (rng.random(3000) < 0.3)
    X = pd.DataFrame({"arrears": amounts, "noise": rng.normal(size=3000)})
    model = FrozenEstimator(LinearRegression().fit(X, X.arrears / 1000 + X.noise))
    fitted = cs.ConceptExplainer(model, {"M": ["arrears", "noise"]}).fit(X[:2000])
    review, night = fitted.report(include=["importance_sum"]), X[2000:]
    return lambda breaks: fitted.check(night.assign(arrears=breaks(night.arrears)), against=review)


@pytest.mark.parametrize(
    ("breaks", "status", "words"),
    [
        (lambda x: every(20, x, -1), "fail", "-1 in 5.0% of rows"),
        (lambda x: every(80, x, 999999), "warn", "999999 in 1.3% of rows"),
        (lambda x: -x, "fail", "outside the reviewed range"),
        (lambda x: x * 100, "fail", "without zeros, median size 3000, now"),
        (lambda x: every(2, x, 0), "warn", "may be stuck in some rows: 0 in 8"),
    ],
)
def test_faults_of_an_amount_that_is_mostly_zero(check_arrears, breaks, status, words):
    night = check_arrears(breaks)
    assert night.status == status
    assert words in night.findings()["message"].iloc[0]


def test_rare_levels_may_grow_with_the_other_minorities():
    countries = ["home"] * 1800 + ["a", "b", "c"] * 50 + [f"rare {i}" for i in range(25)] * 2
    X = pd.DataFrame({"country": countries})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression())
    model.fit(X, X.country == "home")
    fitted = cs.ConceptExplainer(FrozenEstimator(model), {"M": ["country"]}).fit(X)
    assert found(fitted, X[1800:], X).empty
    recoded = X.assign(
        country=every(4, X.country, "code " + X.index.astype(str).to_series(X.index))
    )
    assert found(fitted, recoded, X)["code"].tolist() == ["unseen_values"]


def test_a_fault_is_dated_and_weighted_on_partitions(explainer, review):
    dd = pytest.importorskip("dask.dataframe")
    X = pd.concat([day(n).assign(night=n) for n in range(100, 104)], ignore_index=True)
    is_broken = (X.night >= 102) & (X.index % 10 == 0)
    X = X.assign(age=X.age.mask(is_broken, 999), weight=np.where(is_broken, 3.0, 1.0))
    parts = dd.from_pandas(X, npartitions=3)
    options = {"periods": parts["night"], "sample_weight": parts["weight"]}
    (finding,) = found(explainer, parts[list(day(0))], review, **options).itertuples()
    assert (finding.since, finding.is_ongoing) == (102, True)
    assert finding.value == pytest.approx(3 / 12)


def test_nothing_is_kept_or_quoted_that_few_share(explainer, review):
    details = contents_of(review).details
    assert set(details["value_profile_levels"]["value"]) == {"Clerk", "Nurse", "Driver"}
    assert set(details["value_profile_numbers"]["column"]) == {0, 3, 4}
    X = day(100)
    X.loc[:8, "income"] = 87654321
    X.loc[:29, "job"] = "Mayor"
    groups = np.maximum(np.arange(N), 29)  # the mayor has thirty rows
    messages = found(explainer, X, review)["message"]
    assert len(messages) == 2 and not messages.str.contains("8765").any()
    messages = found(explainer, X, review, groups=groups)["message"]
    assert messages.str.contains("job").any() and not messages.str.contains("Mayor").any()


def test_a_review_of_a_few_rows_is_saved_and_clears_nothing(explainer, tmp_path):
    few = day(1, 12).assign(job=None, shop=None)
    explainer.report(few, include=["importance_sum"]).save(tmp_path / "few.report")
    night = explainer.check(day(1), against=cs.ConceptReport.load(tmp_path / "few.report"))
    assert night.status != "pass"


def hourly(number):
    """A synthetic day on which each hour's 25 rows share one reading of the humidity."""
    rng = np.random.default_rng(number)
    humidity = (rng.uniform(30, 80) + rng.normal(0, 5, 16)).round(2)
    return pd.DataFrame({"humidity": humidity.repeat(25), "age": rng.normal(size=400)})


def test_rows_that_share_a_reading_count_as_that_one_reading():
    X = pd.concat(map(hourly, range(20)), ignore_index=True)
    model = LinearRegression().fit(X, X.humidity / 15 + X.age)
    explainer = cs.ConceptExplainer(FrozenEstimator(model)).fit(X)
    review = explainer.report(X, periods=np.arange(len(X)) // 400, include=["importance_sum"])

    # Many rows share each reviewed value, yet other days never take those values again.
    for number in range(20, 32):
        assert found(explainer, hourly(number), review).empty

    night = hourly(21)

    def severities(**columns):
        return list(found(explainer, night.assign(**columns), review)["severity"])

    in_one_hour = np.arange(400) < 25
    assert severities(humidity=night.humidity.mask(in_one_hour, 140)) == ["medium"]
    assert severities(age=night.age.mask(in_one_hour, 8)) == ["high"]  # 25 rows of their own
    assert severities(humidity=night.humidity.mask(in_one_hour, 9999)) == ["high"]
    assert severities(humidity=55.5) == ["high"]


def test_a_feed_that_is_stuck_all_day_fails_however_few_its_readings():
    def shifts(number):
        """Three synthetic readings a day, of ten possible ones."""
        rng = np.random.default_rng(number)
        level = rng.choice(10, 3, replace=False).astype(float)
        return pd.DataFrame({"level": level.repeat(100), "age": rng.normal(size=N)})

    X = pd.concat(map(shifts, range(20)), ignore_index=True)
    explainer = cs.ConceptExplainer(FrozenEstimator(LinearRegression().fit(X, X.level + X.age)))
    review = explainer.fit(X).report(periods=np.arange(len(X)) // N, include=["importance_sum"])
    assert explainer.check(shifts(20), against=review).status == "pass"
    assert explainer.check(shifts(20).assign(level=4.0), against=review).status == "fail"
