"""Findings need the evidence that their sentences claim. benchmarks/findings.py has the rates."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline

import concept_sklearn as cs
from concept_sklearn.report.findings import judge

TREE = {"M": {"A": ["a"], "B": ["b"], "C": ["c"]}}
DROPS = ["importance_sum", "ablation", "joint_missing_rate"]


def rows(n=1000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
    return X, (X.a + X.b + X.c + rng.logistic(size=n) > 0.5).astype(int), rng


def frozen(model, X, y, graph=TREE, **options):
    return cs.ConceptExplainer(FrozenEstimator(model), graph, **options).fit(X, y)


def logistic(X, y, graph=TREE):
    return frozen(LogisticRegression().fit(X, y), X, y, graph)


def of(report, code, **limits):
    findings = report.findings(**limits)
    return findings[findings.code == code]


def test_constant_scores_are_those_of_scikit_learns_dummies():
    X, y, rng = rows(200)
    weights, amounts = rng.random(200), np.exp(X.a)
    for model, target, dummies in [
        (
            LogisticRegression(),
            y,
            dict.fromkeys(["accuracy", "neg_log_loss", "roc_auc", "f1"], DummyClassifier()),
        ),
        (
            LinearRegression(),
            amounts,
            {"r2": DummyRegressor(), "neg_mean_absolute_error": DummyRegressor(strategy="median")},
        ),
    ]:
        explainer = frozen(model.fit(X, target), X, target, scoring=list(dummies))
        meta = explainer.report(include="ablation", sample_weight=weights).meta
        for name, dummy in dummies.items():
            dummy.fit(X, target, sample_weight=weights)
            expected = get_scorer(name)(dummy, X, target, sample_weight=weights)
            assert meta["ablation"]["constant_scores"][name] == pytest.approx(expected, abs=1e-9)


def test_no_skill_silences_the_drops_and_the_checks_say_so():
    X, y, _ = rows()
    report = frozen(LogisticRegression().fit(X, 1 - y), X, y).report(include=DROPS)
    assert report.findings().code.tolist() == ["no_skill", "miscalibrated"]
    assert "worse than chance" in report.findings().message[0]
    listed = judge(report._contents(), {"psi": 0.3}).checks.set_index("code")
    assert listed.n_found["no_skill"] == 1
    assert "no skill" in listed.reason["no_real_drop"]
    assert listed.loc["drift", ["ran", "limit"]].tolist() == [False, "psi = 0.3, drift_shift = 0.1"]


def test_adding_nothing_needs_a_narrow_interval():
    X, _, rng = rows(4000)
    y = X.a + X.b + rng.normal(size=4000)
    model = LinearRegression().fit(X, X.a + X.b + 0.04 * X.c)
    many, few = (frozen(model, X[:n], y[:n]).report(include=DROPS) for n in (4000, 40))
    assert of(many, "undecided").empty
    assert of(few, "no_real_drop").empty
    assert "M/C" in of(few, "undecided").related.item()
    assert (
        f"at most {many.ablation.drop_ci_high['M/C']:.4f}"
        in of(many, "no_real_drop").message.item()
    )


@pytest.mark.parametrize("slope", [0, 1])
def test_an_outage_needs_values_that_matter(slope):
    X, _, rng = rows(3000)
    is_absent = rng.random(3000) < 0.3
    y = X.a + np.where(is_absent, 3, slope * X.c) + rng.normal(size=3000)
    X["c"] = X.c.mask(is_absent)
    model = make_pipeline(SimpleImputer(add_indicator=True), LinearRegression()).fit(X, y)
    report = frozen(model, X, y, scoring="neg_mean_squared_error").report(include=DROPS)
    # A shuffle adds twice the variance of the term, on the rows that have it.
    expected = 2 * (model[-1].coef_[2] * X.c).var() * (~is_absent).mean()
    assert report.ablation.values_drop_mean["M/C"] == pytest.approx(expected, abs=0.1)
    assert report.ablation.drop_mean["M/C"] > 3
    assert len(of(report, "frequent_outage")) == slope


def test_net_shares_add_up_and_ignore_what_cancels():
    graph = {"M": {"A": ["a"], "Wide": ["b", "c"]}}
    table = cs.importance_sum(graph, list("abc"), [[3.0, 6.0, -5.0], [-3.0, -6.0, 5.0]])
    expected = [1, 0.75, 0.75, 0.25, 0.25 * 6 / 11, 0.25 * 5 / 11]
    assert table.importance_net_share.tolist() == pytest.approx(expected)
    X, y, _ = rows(200)
    explainer = logistic(X, y, graph)
    share = explainer.report(include="importance_sum").importance_sum.importance_net_share["M/Wide"]
    assert cs.ImportanceShare("Wide", net=True)(explainer, X) == pytest.approx(-share)


def test_an_attribute_is_held_under_any_coding():
    rng = np.random.default_rng(0)
    level = rng.integers(3, size=300)
    X = pd.DataFrame(
        {
            "dummy": level == 1,
            "ranges": level + rng.random(300),
            "near": level + rng.normal(size=300) / 2,
        }
    )
    X["merged"] = level + 3 * rng.integers(2, size=300)
    table = cs.proxy_strength({"M": list(X)}, X, np.array(list("xyz"))[level], cv=2)
    assert table.holds_attribute.tolist() == [True, True, True, False, True]


def test_a_measurement_is_cut_into_quarters():
    X, y, _ = rows(400)
    age = np.arange(400) // 10 + 20
    explainer, include = logistic(X, y), ["concept_disparity", "attribution_drift"]
    report = explainer.report(protected=age, reference=45, periods=age, include=include)
    gaps = report.concept_disparity.loc["M"]
    assert gaps.group.tolist() == ["20 to 29", "30 to 39", "40 to 49", "50 to 59"]
    assert set(gaps.reference) == {"40 to 49"}
    assert len(report.attribution_drift.loc["M"]) == 40
    kept = explainer.report(protected=pd.Categorical(age), include="concept_disparity")
    assert len(kept.concept_disparity.loc["M"]) == 40


@pytest.mark.parametrize("reference", ["x", "y"])
def test_adverse_impact_does_not_depend_on_the_reference(reference):
    X, y, _ = rows()
    label, explainer = np.where(X.a > 0, "x", "y"), logistic(X, y)
    report = explainer.report(
        protected=label, reference=reference, favourable=0, include="performance"
    )
    rates = pd.Series(explainer.predict(X) == 0).groupby(label).mean()
    (found,) = of(report, "adverse_impact").itertuples()
    assert (found.severity, found.related) == ("high", "x")
    assert found.value == pytest.approx(rates.x / rates.y)
    assert of(report, "adverse_impact", impact_ratio=0.2).empty


def test_drift_names_the_narrowest_concept_that_moves_the_output():
    X, _, _ = rows(2000)
    is_late = np.arange(2000) >= 1000
    X.loc[is_late, ["a", "c"]] += 1.5
    y = X.a + X.b + 0.03 * X.c
    graph = {"M": {"Wide": {"Part": ["a"], "B": ["b"]}, "Other": {"Part": ["c"]}}}
    explainer = frozen(LinearRegression().fit(X, y), X, y, graph)
    report = explainer.report(periods=is_late, include="attribution_drift")
    found = of(report, "drift")
    assert found.path.tolist() == ["M", "M/Wide/Part"]
    assert "“M/Wide/Part”" in found.message.iloc[1]
    change = X.a[is_late].agg(["mean", "std"]) - X.a[~is_late].agg(["mean", "std"])
    shift = report.attribution_drift.relative_shift["M/Wide/Part"].iloc[1]
    assert shift == pytest.approx(np.hypot(*change) / y[~is_late].std(), rel=0.002)


def test_a_wrong_direction_needs_weight_and_a_trend():
    X, _, _ = rows(300)
    y = X.b - X.a - 0.001 * X.c
    graph = cs.ConceptGraph.from_dict(TREE).with_metadata({"M": {"expect": "+"}})
    explainer = frozen(LinearRegression().fit(X, y), X, y, graph)
    report = explainer.report(include=["importance_sum", "effect_direction"])
    assert of(report, "wrong_direction").path.tolist() == ["M/A/a"]
    assert of(report, "wrong_direction", direction=1.1).empty


def test_a_report_of_the_first_release_still_gives_findings():
    report = cs.ConceptReport.load(ROOT / "tests" / "files" / "format_1.report")
    assert report.findings().code.tolist() == ["dominant_concept", "no_real_drop"]


def listed_checks(report):
    return judge(report._contents(), {}).checks.set_index("code")


@pytest.mark.parametrize(("rate", "fill"), [(1, 0), (1, 1), (0.99, 1)])
def test_a_feed_that_has_failed_altogether_is_an_outage_and_not_idle(rate, fill):
    X, y, rng = rows()
    model = make_pipeline(SimpleImputer(strategy="constant", fill_value=fill), LogisticRegression())
    explainer = cs.ConceptExplainer(model, TREE).fit(X, y)
    failed = X.assign(c=X.c.mask(rng.random(len(X)) < rate))
    report = explainer.report(failed, y, include=[*DROPS, "utilization"])
    assert of(report, "frequent_outage").path.tolist() == ["M/C"]
    assert of(report, "no_real_drop").empty
    assert not report.findings().message.str.contains("does not use").any()


def test_a_rare_concept_whose_gaps_are_the_signal_is_no_outage():
    X, _, rng = rows(3000)
    is_absent = rng.random(3000) < 0.85
    y = X.a + 3 * is_absent + rng.normal(size=3000)
    X["c"] = X.c.mask(is_absent)
    model = make_pipeline(SimpleImputer(add_indicator=True), LinearRegression()).fit(X, y)
    assert of(frozen(model, X, y).report(include=DROPS), "frequent_outage").empty


def test_a_proxy_beside_the_attribute_is_found():
    X, y, rng = rows()
    X["sex"] = rng.integers(2, size=len(X))
    X["c"] += 2 * X.sex
    explainer = logistic(X, y, {"M": {"A": ["a", "b"], "Person": ["sex", "c"]}})
    report = explainer.report(include="proxy_strength", protected="sex")
    assert of(report, "proxy").path.tolist() == ["M/Person/c"]


@pytest.mark.parametrize(
    ("shifts", "expected"),
    [
        ([0, 0, 0], None),
        ([0, 0.27, -0.27], "higher for g = y than for z"),
        ([0, 0.9, 0.6], "also passes the limit for z"),
    ],
)
def test_gaps_of_every_group_are_found(shifts, expected):
    X, y, _ = rows(8000)
    codes = np.resize([0, 0, 1, 2], len(X))
    model = LogisticRegression().fit(X, y)
    X["a"] += np.take(shifts, codes)
    group = pd.Series(np.take(list("xyz"), codes), name="g")
    report = frozen(model, X, y).report(include="concept_disparity", protected=group)
    messages = of(report, "group_gap").query("path == 'M'").message
    if expected is None:
        assert messages.empty
    else:
        assert expected in messages.item()


def test_findings_that_get_no_sentence_are_named():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 7)), columns=list("abcdefg"))
    graph = cs.ConceptGraph.from_dict({"M": {"P": list(X)}})
    graph = graph.with_metadata({"P": {"tag": "protected"}})
    y = X @ 2.0 ** -np.arange(7)
    report = frozen(LinearRegression().fit(X, y), X, y, graph).report(include="importance_sum")
    assert of(report, "protected_input").message.iloc[-1].endswith("(2 more like this: “f”, “g”.)")
    assert "only by their name or tag" in listed_checks(report).reason["protected_input"]


def test_checks_state_the_limit_that_was_applied():
    X, y, _ = rows(200)
    limit = listed_checks(logistic(X, y).report(include=DROPS)).limit["dominant_concept"]
    assert limit.endswith("Among only 3 concepts, the share must be 66.7%.")


@pytest.mark.filterwarnings("ignore:No missing value")
def test_a_check_with_nothing_to_compare_is_no_all_clear():
    X, y, _ = rows(200)
    report = logistic(X, y).report(include="performance", protected=np.ones(200), favourable=0)
    assert not listed_checks(report).ran["adverse_impact"]
    model = make_pipeline(SimpleImputer(), LinearRegression()).fit(X, X.a)
    report = frozen(model, X, X.a, ablation="missing").report(include="ablation")
    assert "decisions" in listed_checks(report).reason["outage_moves_decisions"]


def test_checks_name_the_concepts_that_have_no_drop():
    X, y, _ = rows(200)
    contents = logistic(X, y).report(include=DROPS)._contents()
    contents.tables["ablation"].loc["M/B", "drop_mean"] = np.nan
    check = judge(contents, {}).checks.set_index("code").loc["no_real_drop"]
    assert check.ran
    assert check.reason == "No drop could be computed for “B”."
