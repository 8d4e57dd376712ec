import numpy as np
import pandas as pd
import pytest
from helpers import FAST, GRAPH, real_data, toy
from lightgbm import LGBMClassifier
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import concept_sklearn as cs

NAMES = list("abcde")
VALUES = np.random.default_rng(0).normal(size=(300, 5))
LABELS = np.array(["p", "q", "r"])[np.arange(300) % 7 % 3]


def test_segments_equal_importance_on_their_rows():
    labels = pd.Categorical(np.where(LABELS == "r", None, LABELS), ["q", "p", "empty"])
    table = cs.segment_importance(GRAPH, NAMES, VALUES, labels)
    for segment, rows in (("p", LABELS == "p"), ("(missing)", LABELS == "r")):
        columns = ["importance_sum", "importance_share"]
        expected = cs.importance_sum(GRAPH, NAMES, VALUES[rows])[columns]
        pd.testing.assert_frame_equal(table[table.segment == segment][columns], expected)
    empty = table[table.segment == "empty"]
    assert (empty.n_rows == 0).all()
    assert (empty.is_small & empty.importance_sum.isna()).all()


def test_gaps_get_welchs_interval(tmp_path):
    groups = {"letter": LABELS, "rare": np.arange(300) < 9}
    table = cs.concept_disparity(GRAPH, NAMES, VALUES, groups, {"letter": "q"})
    row = table.query("group == 'r'").loc["M/A"]
    ours, theirs = (VALUES[label == LABELS, :2].sum(1) for label in "rq")
    welch = stats.ttest_ind(ours, theirs, equal_var=False)
    assert [row.gap, row.p_value] == pytest.approx([ours.mean() - theirs.mean(), welch.pvalue])
    assert (row.gap_ci_low, row.gap_ci_high) == pytest.approx(welch.confidence_interval())
    assert table.loc["M"].is_small.tolist() == [False] * 4 + [True]
    table.to_parquet(tmp_path / "labels of two types")
    for arguments, message in [
        ((LABELS, "z"), "Unknown reference group 'z'"),
        ((LABELS[1:],), "has 299"),
    ]:
        with pytest.raises(ValueError, match=message):
            cs.concept_disparity(GRAPH, NAMES, VALUES, *arguments)


def test_adult_by_sex():
    X, y, graph = real_data("adult", 3000)
    explainer = cs.ConceptExplainer(LGBMClassifier(**FAST), graph).fit(X, y)
    report = explainer.report(
        X, protected="sex", reference="Male", include=["concept_disparity", "proxy_strength"]
    )
    means = (
        pd.Series(explainer.predict(X, raw_score=True), X.index)
        .groupby(X.sex, observed=True)
        .mean()
    )
    gaps = report.concept_disparity.query("depth == 1 and group == 'Female'").gap
    assert gaps.sum() == pytest.approx(means.Female - means.Male, abs=1e-6)
    proxies = report.proxy_strength.set_index("name").proxy_strength
    assert proxies["Family"] > 0.85
    assert proxies["Survey design"] < 0.6
    assert "Income level/Demographics/Family" in set(
        report.findings().query("code == 'proxy'").path
    )


def test_a_planted_drift_and_its_absence():
    rng = np.random.default_rng(0)
    values, periods = rng.normal(size=(3000, 5)), np.repeat([2021, 2022, 2023], 1000)
    values[:, 3:] = values[:, 3:] > 1  # few distinct values
    values[periods == 2023, 2] += 1
    table = cs.attribution_drift(GRAPH, NAMES, values, periods).query("depth == 1")
    assert table.query("p_adjusted < 0.05 or psi > 0.1").period.to_dict() == {"M/B": 2023}
    edges = [-99, *np.quantile(values[:1000, 2], np.arange(1, 10) / 10), 99]
    now = np.histogram(values[2000:, 2], edges)[0] / 1000
    assert table.psi.max() == pytest.approx(((now - 0.1) * np.log(now / 0.1)).sum(), rel=0.03)
    assert table.mean_contribution.max() == pytest.approx(values[2000:, 2].mean())
    assert (table.query("period == 2021").psi == 0).all()


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_report_with_every_breakdown(task, tmp_path):
    X, y = toy(task, n=600)
    explainer = cs.ConceptExplainer(LogisticRegression(), GRAPH).fit(X, y)
    months = pd.Series(pd.period_range("2024-01", periods=3, freq="M").repeat(200), name="month")
    X.loc[400:, "c"] += 2
    protected = pd.DataFrame(
        {"tall": X.a + 0.3 * X.e > 0, "coin": np.where(X.index % 50, X.index % 2, np.nan)}
    )
    report = explainer.report(X, segments=X.b.abs() > 1.5, protected=protected, periods=months)
    found = {(row.code, row.path) for row in report.findings().itertuples()}
    assert found >= {("drift", "M/B"), ("proxy", "M/A"), ("group_gap", "M/A"), ("small_group", "M")}
    assert not any(path == "M/Noise" for _, path in found)
    report.to_html(tmp_path / "r.html")
    assert all(
        f"<h2>{h}</h2>" in (tmp_path / "r.html").read_text("utf-8")
        for h in ("Whom does it treat differently?", "Is it stable?")
    )
    report.to_excel(tmp_path / "r.xlsx")
    report.save(tmp_path / "r")
    assert cs.ConceptReport.load(tmp_path / "r") == report
    with pytest.raises(ValueError, match="Unknown column 'sex'"):
        explainer.report(X, protected=["a", "sex"])
    with pytest.raises(ValueError, match="needs `periods`"):
        explainer.report(X, include="attribution_drift")


def test_compare_reports():
    X, y = toy()
    models = [
        LogisticRegression(),
        LGBMClassifier(**FAST),
        RandomForestClassifier(5, random_state=0),
    ]
    a, b, c = (
        cs.ConceptExplainer(model, GRAPH)
        .fit(X, y)
        .report(*toy(seed=1), include=["importance_sum", "ablation"])
        for model in models
    )
    table = cs.compare_reports({"champion": a, "challenger": b})
    np.testing.assert_allclose(
        table["drop_mean_change[challenger]"], b.ablation.drop_mean - a.ablation.drop_mean
    )
    assert table["importance_sum[challenger]"].equals(b.importance_sum.importance_sum)
    mixed = cs.compare_reports({"champion": a, "forest": c})
    assert "importance_sum[forest]" not in mixed
    assert "scales differ" in mixed.attrs["notes"][0]
    bars = cs.comparison_bar(GRAPH, mixed).data[2]
    np.testing.assert_allclose(bars.x, c.importance_sum.query("depth == 1").importance_share)


def test_suggest_graph_finds_blocks_and_only_blocks():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(400, 2))[:, [0, 1, 0, 1, 0, 1]]
    X = pd.DataFrame(factors + 0.6 * rng.normal(size=(400, 6)), columns=list("uvwxyz"))
    X["y"], X["z"] = pd.cut(X.y, 4).astype(str), -X.z.where(rng.random(400) < 0.8)
    X = X.assign(noise=rng.normal(size=400), id=rng.integers(300, size=400).astype(str), same=1)
    graph = cs.suggest_graph(X)
    assert [graph.descendant_features(c) for c in graph.concepts()[1:]] == [
        list("uwy"),
        list("vxz"),
    ]
    assert sorted(graph.features()) == sorted(X)
    assert cs.ConceptGraph.from_yaml(graph.to_yaml()) == graph
    assert cs.suggest_graph(rng.normal(size=(40, 30))).concepts() == ["root"]


def test_findings_name_the_class_and_follow_pos_label():
    X, y = toy("multiclass")
    report = (
        cs.ConceptExplainer(LogisticRegression(), GRAPH, pos_label=0)
        .fit(X, y)
        .report(
            X, protected=X.a > 0, reference=False, include=["importance_sum", "concept_disparity"]
        )
    )
    message = report.findings().query("code == 'group_gap'").message.iloc[0]
    assert "toward class 0" in message
    assert "lower" in message
    assert "class 0" in report.plot("concept_disparity").layout.title.text


def test_small_and_weightless_groups():
    X, y = toy()
    explainer, rows = cs.ConceptExplainer(LogisticRegression(), GRAPH).fit(X, y), np.arange(300)
    report = explainer.report(
        X, sample_weight=rows >= 100, periods=rows // 100, protected=rows > 295, reference=True
    )
    assert report.attribution_drift.loc["M", ["n_rows", "baseline"]].to_numpy().tolist() == [
        [100, 1],
        [100, 1],
    ]
    assert report.proxy_strength.proxy_strength.isna().all()
    assert "two groups" in report.proxy_strength.note["M"]
    assert not report.findings().message.str.contains("False").any()


def test_periods_keep_the_order_of_a_polars_enum():
    import polars as pl

    months = pl.Series(["Jan", "Feb", "Mar"] * 100, dtype=pl.Enum(["Jan", "Feb", "Mar"]))
    assert cs.attribution_drift(GRAPH, NAMES, VALUES, months).period["M"].tolist() == [
        "Jan",
        "Feb",
        "Mar",
    ]


def test_reports_that_do_not_compare_get_a_note():
    X, y = toy()
    explainer = cs.ConceptExplainer(LogisticRegression()).fit(X, y)
    reports = {"crossed": explainer.report(), "seen": explainer.report(X, y)}
    assert "cross-fitted" in cs.compare_reports(reports).attrs["notes"][0]
    assert "No concept" in reports["seen"].plot("coherence_importance").layout.annotations[-1].text
