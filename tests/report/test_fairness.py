"""Outcomes and errors by protected group: pairs of attributes, coded values and error rates."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression

import concept_sklearn as cs
from concept_sklearn.report.findings._error_gaps import _margins_of_shares

N = 6000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def who(rng):
    return pd.DataFrame({"sex": rng.choice(["f", "m"], N), "age": rng.choice(["old", "young"], N)})


def explainer():
    """Its model decides 1 where ``a`` is positive."""
    X = pd.DataFrame({"a": [-2.0, -1, 1, 2]})
    model = LogisticRegression(fit_intercept=False).fit(X, [0, 0, 1, 1])
    return cs.ConceptExplainer(FrozenEstimator(model), {"M": ["a"]}).fit(X)


def review(a, protected, y=None, **options):
    X = pd.DataFrame({"a": a})
    return explainer().report(
        X, y, protected=protected, favourable=1, include=["performance"], **options
    )


def page_of(report, folder):
    report.to_html(folder / "review.html")
    return (folder / "review.html").read_text(encoding="utf-8")


def serious(report, code):
    return report.findings().query("code == @code and severity != 'low'")


def test_a_pair_is_named_where_each_attribute_shows_nothing(rng, who, tmp_path):
    a = rng.normal(size=N) - ((who.sex == "f") == (who.age == "old"))
    report = review(a, who)
    rates = (a > 0).groupby(who.sex + " & " + who.age).mean()
    table = report.performance.query("breakdown == 'sex & age' and metric == 'positive_rate'")
    assert dict(zip(table.label, table.value, strict=True)) == pytest.approx(rates.to_dict())
    (found,) = serious(report, "adverse_impact").itertuples()
    assert found.severity == "high" and found.value == pytest.approx(rates.min() / rates.max(), 0.1)
    assert "f & old" in found.message and "m & young" in found.message
    assert "sex &amp; age = f &amp; old" in page_of(report, tmp_path)


@pytest.mark.parametrize(("by_age", "n_found"), [(0, 1), (0.7, 3)])
def test_a_pair_is_not_named_if_one_attribute_explains_it(rng, who, by_age, n_found):
    a = rng.normal(size=N) + 0.5 - 0.7 * (who.sex == "f") - by_age * (who.age == "old")
    assert len(serious(review(a, who), "adverse_impact")) == n_found


def test_many_groups_raise_no_alarm_by_chance_and_their_pairs_are_bounded(rng):
    a, region = rng.normal(size=N), rng.integers(0, 60, N).astype(str)
    report = review(a, {"region": region, "sex": rng.integers(0, 2, N)})
    assert serious(report, "adverse_impact").empty
    assert report.performance.query("breakdown == 'region & sex'").label.nunique() == 100


def test_a_subgroup_of_few_people_is_not_listed(rng, who):
    customer = np.arange(N) // 20
    who = who.iloc[customer].reset_index(drop=True)
    who.loc[who.sex == "f", "age"] = "young"
    who.loc[customer < 3, ["sex", "age"]] = "f", "old"  # 60 rows
    table = review(rng.normal(size=N), who, groups=customer).performance
    assert set(table.query("breakdown == 'sex & age'").label) == {
        "f & young",
        "m & old",
        "m & young",
    }


@pytest.mark.parametrize(("name", "first"), [("age", 20), ("country", 1), ("year", 1950.0)])
def test_a_code_is_named_where_its_band_hides_it(rng, name, first):
    codes = first + rng.integers(0, 40, N)
    report = review(rng.normal(size=N) - 1.25 * (codes == first + 16), {name: codes})
    (found,) = serious(report, "adverse_impact").itertuples()
    assert found.message.startswith(f"{name} = {first + 16:.0f} gets")


def test_values_are_not_named_where_their_band_is(rng):
    age = 20 + np.arange(N) % 40
    found = serious(review(rng.normal(size=N) - (age < 30), {"age": age}), "adverse_impact")
    assert found.related.tolist() == ["20 to 29"]


def test_bands_do_not_show_one_persons_extreme(rng):
    age = np.r_[17, 20 + np.arange(N - 2) % 40, 103]
    report = review(rng.normal(size=N), {"age": age}, reference="17 to 29")
    labels = report.performance.query("breakdown == 'age'").label.unique().tolist()
    assert labels == ["up to 29", "30 to 39", "40 to 49", "over 49"]
    assert report.meta["performance"]["references"] == {"age": "up to 29"}


def test_partitions_give_the_same_subgroups(rng, who):
    who["age"] = np.where(rng.random(N) < 0.05, np.nan, rng.integers(20, 45, N))
    a = rng.normal(size=N)
    frame = dd.from_pandas(who.assign(a=a), npartitions=3)
    options = {"protected": frame[["sex", "age"]], "favourable": 1, "include": ["performance"]}
    table = explainer().report(frame[["a"]], **options).performance
    assert {"sex & age", "age by value"} <= set(table.breakdown)
    pd.testing.assert_frame_equal(table, review(a, who).performance, atol=1e-3)


def test_a_ratio_is_quoted_as_the_lower_rate_over_the_higher(rng, who, tmp_path):
    a = rng.normal(size=N) - (who.sex == "f")
    report = review(a, who.sex, reference="f")
    rates = (a > 0).groupby(who.sex).mean()
    assert report.performance.query("metric == 'impact_ratio'").value.max() > 2
    assert f"is {rates.f / rates.m:.2f} (" in serious(report, "adverse_impact").message.item()
    page = page_of(report, tmp_path)
    assert f"{rates.f / rates.m:.2f}\N{NO-BREAK SPACE}†" in page


def test_unequal_error_rates_are_named_with_the_group_that_fares_worse(rng, who):
    a = rng.normal(size=N)
    y = (a + np.where(who.sex == "f", 1.5, 0.5) * rng.normal(size=N) > 0).astype(int)
    found = serious(review(a, who, y), "error_rate_gap")
    decided = pd.Series(a > 0).groupby([y, who.sex]).mean()
    gaps = [decided[1, "m"] - decided[1, "f"], decided[0, "f"] - decided[0, "m"]]
    assert sorted(found.value) == pytest.approx(sorted(gaps))
    assert set(found.related) == {"f"}


@pytest.mark.parametrize("hits", [0, 3, 40])
def test_the_margins_of_a_share_are_the_exact_binomial_ones(hits):
    test = stats.binomtest(hits, 40)
    row = pd.DataFrame(
        [[hits / 40, *test.proportion_ci(method="wilson")]], columns=["value", "ci_low", "ci_high"]
    )
    (down,), (up,) = _margins_of_shares(row, 0.001)
    assert (hits / 40 - down, hits / 40 + up) == pytest.approx(test.proportion_ci(0.998))


def test_a_regression_that_errs_more_for_one_group_is_named(rng, who):
    X = pd.DataFrame({"a": rng.normal(size=N)})
    y = X.a + np.where(who.sex == "f", 2, 1) * rng.normal(size=N)
    fitted = cs.ConceptExplainer(FrozenEstimator(LinearRegression().fit(X, y)), {"M": ["a"]})
    report = fitted.fit(X, y).report(protected=who, include=["performance"])
    (found,) = serious(report, "error_rate_gap").itertuples()
    assert (found.related, found.value) == ("f", pytest.approx(2, abs=0.15))
