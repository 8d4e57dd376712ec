"""A figure says what it shows, and shows what the tables hold."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from helpers import GRAPH, toy
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import concept_sklearn as cs
from concept_sklearn.plotting import dependence_plot, direction_bar
from concept_sklearn.plotting._text import short_labels
from concept_sklearn.report.tables import OUTPUTS

BY_GROUP = ["concept_disparity", "attribution_drift"]


def words(figure):
    return html.unescape(re.sub("<[^>]*>", "", figure.layout.title.text.replace("<br>", " ")))


def explainer_of(task, model=None, **settings):
    X, y = toy(task)
    model = (model or LogisticRegression()).fit(X, y)
    return cs.ConceptExplainer(FrozenEstimator(model), GRAPH, **settings).fit(X, y), X, y


def grouped_report(task, **settings):
    explainer, X, y = explainer_of(task, **settings)
    return explainer.report(
        X,
        y,
        protected={"side": np.where(X.a > 0.5, "right", "left")},
        periods={"year": 2020 + np.arange(len(X)) % 3},
        include=[*BY_GROUP, "importance_sum", "ablation"],
    )


def test_figures_name_scale_class_reference_and_baseline():
    report = grouped_report("binary", pos_label=0)
    for name in [*BY_GROUP, "importance_sum"]:
        assert "log-odds of class 0" in words(report.plot(name))
    assert "Reference: side = left" in words(report.plot("concept_disparity"))
    assert "Baseline: year = 2020" in words(report.plot("attribution_drift"))
    score = report.ablation["baseline_score"].iloc[0]
    assert f"with every concept: {score:.3f}" in words(report.plot("ablation"))
    whole, *parts = report.plot("concept_disparity").data[0].z[:, 0]
    assert whole == pytest.approx(sum(parts))


def test_every_class_is_drawn():
    report = grouped_report("multiclass")
    gaps = report.concept_disparity.query("depth == 0 and group == 'right'")
    np.testing.assert_allclose(report.plot("concept_disparity").data[0].z[0], gaps["gap"])
    lines = [line.y for line in report.plot("attribution_drift").data if line.name == "Whole model"]
    drift = report.attribution_drift.query("depth == 0")
    np.testing.assert_allclose(lines, drift.pivot(index="class", columns="period", values="psi"))
    for name in BY_GROUP:
        views = OUTPUTS[name].chart.views(report._contents(), name)
        assert [view["output"] for view in views] == report.meta["classes"]


def test_a_minor_concept_does_not_flatten_the_drift_chart():
    rng = np.random.default_rng(0)
    periods = np.repeat([1, 2], 500)
    values = rng.normal(size=(1000, 5))
    values[periods == 2] += [0.5, 0.5, 0, 9, 9]
    values[:, 3:] *= 1e-4
    table = cs.attribution_drift(GRAPH, list("abcde"), values, periods)
    peaks = table["psi"].groupby("path").max()
    figure = cs.drift_lines(GRAPH, table)
    assert peaks["M/A"] < figure.layout.yaxis.range[1] < 2 * peaks["M/A"] < peaks["M/Noise"]
    assert f"Off the scale: Noise, {peaks['M/Noise']:#.3g}" in figure.layout.annotations[0].text


def test_a_hidden_column_does_not_set_the_colour_range():
    tree = {"R": {"A": [f"a{i}" for i in range(40)], "B": [f"b{i}" for i in range(40)]}}
    X = pd.DataFrame(1.0, range(100), [*tree["R"]["A"], *tree["R"]["B"]])
    X.iloc[:5, :40] = np.nan

    def fill(X):
        trace = cs.joint_missing_map(tree, cs.joint_missing_rate(tree, X)).data[0]
        assert trace.maxdepth == 2
        return trace.marker.colors[trace.ids.index("R/A")]

    assert fill(X) == fill(X.assign(b0=np.nan))


@pytest.mark.parametrize("most", [10, 17, 28])
def test_shortened_labels_stay_distinct(most):
    pattern = "number of late payments in the last {} months on {} accounts of the applicant"
    names = [pattern.format(n, kind) for n in (3, 6, 12, 120) for kind in ("card", "loan")]
    names += ["x" * n for n in range(40, 44)] + ["short"]
    labels = short_labels(names, most)
    assert len(set(labels)) == len(names)
    assert max(map(len, labels[:8])) < len(pattern)


def test_a_repeated_name_is_drawn_with_its_parent():
    tree = {"R": {"Card": {"Use": ["a", "b"]}, "Loan": {"Use": ["c", "d", "e"]}}}
    figure = cs.correlation_block(tree, cs.feature_correlation(tree, toy()[0]))
    assert {"Card › Use", "Loan › Use"} <= set(figure.layout.yaxis.ticktext)


def test_correlation_block_takes_the_tables():
    X = toy()[0]
    pairs = X.corr("spearman").abs()
    for table in cs.feature_correlation(GRAPH, X), cs.shap_correlation(GRAPH, list(X), X.values):
        inside, _, outside, _ = cs.correlation_block(GRAPH, table).data
        assert inside.x[0] == pytest.approx(pairs.loc["a", "b"])
        assert outside.x[1] == pytest.approx(pairs["c"].drop("c").mean())
    assert cs.correlation_block(GRAPH, cs.nullity_correlation(GRAPH, X)).data
    with pytest.raises(ValueError, match="square frame"):
        cs.correlation_block(GRAPH, cs.feature_counts(GRAPH))


@pytest.mark.parametrize(("task", "label"), [("binary", 0), ("binary", 1), ("multiclass", 1)])
def test_the_waterfall_ends_at_the_models_probability(task, label):
    explainer, X, _ = explainer_of(task, pos_label=label)
    probabilities = explainer.predict_proba(X)[:, label]
    row = np.abs(probabilities - 0.3).argmin()
    figure = cs.waterfall(GRAPH, explainer.explain(X).iloc[row], output=label)
    assert figure.layout.yaxis.ticktext[-1].endswith(f"probability {probabilities[row]:.1%}")


def test_a_margin_is_not_shown_as_a_probability():
    explainer, X, _ = explainer_of("multiclass", LinearSVC())
    assert "probability" not in cs.waterfall(GRAPH, explainer.explain(X[:1]), output=1).to_json()


def test_directions_and_dependence_of_a_linear_model():
    X, y = toy()
    X["b"] = -X["b"]
    graph = cs.ConceptGraph.from_dict(GRAPH).with_metadata({"A": {"expect": "+"}})
    explainer = cs.ConceptExplainer(LogisticRegression(), graph).fit(X, y)
    report = explainer.report(X, include="effect_direction")
    slopes = explainer.estimator_.coef_[0]
    bars, marks = report.plot("effect_direction").data
    np.testing.assert_allclose(bars.x, np.sign(slopes))
    assert marks.marker.symbol == ("triangle-right", "x")

    figure = report.plot("dependence", columns="b")
    bins = np.sort(X["b"]).reshape(20, -1).mean(axis=1)
    np.testing.assert_allclose(figure.data[1].y, slopes[1] * (bins - X["b"].mean()))
    assert "log-odds of class 1" in words(figure)
    with pytest.raises(ValueError, match="binned column"):
        report.plot("dependence", columns=["z"])
    with pytest.raises(KeyError, match=r"no .dependence. figure: it was not in `include`"):
        explainer.report(X, include="feature_counts").plot("dependence")


def test_a_column_against_its_expectation_is_never_cut():
    tree = {"R": [f"c{i}" for i in range(50)]}
    table = cs.feature_counts(tree).assign(direction=0.9, expect="+")
    table.loc["R", "direction"], table.loc["R/c49", "direction"] = np.nan, -0.2
    assert "c49" in direction_bar(tree, table).layout.yaxis.ticktext


def test_categories_and_gaps_are_not_joined_to_numbers():
    bins = pd.DataFrame(
        {"path": "M/A/a", "bin": range(3), "value": [1, 2, np.nan], "label": ["1", "2", "<i>"]}
    ).assign(n_rows=10, contribution=[0.1, 0.2, -1], low=-2.0, high=2.0)
    figure = dependence_plot(GRAPH, bins)
    assert [list(trace.y) for trace in figure.data[1:]] == [[0.1, 0.2], [-1]]
    assert figure.layout.xaxis.ticktext == ("1", "2", "&lt;i&gt;")


def test_a_binary_waterfall_names_its_class():
    explainer, X, _ = explainer_of("binary", pos_label=0)
    figure = cs.waterfall(GRAPH, explainer.explain(X[:1]))
    assert figure.layout.xaxis.title.text == "Log-odds of class 0"


def test_a_small_group_does_not_set_the_colour_range():
    groups = np.repeat(["most", "many", "few"], [100, 50, 3])
    values = np.zeros((len(groups), 5))
    values[:, 0] = np.repeat([0, 1, 50], [100, 50, 3])
    table = cs.concept_disparity(GRAPH, list("abcde"), values, groups)
    assert cs.group_heatmap(GRAPH, table).data[0].zmax == pytest.approx(1)


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = np.array([int(colour[i : i + 2], 16) for i in (1, 3, 5)]) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


def test_numbers_can_be_read_on_every_shade_and_grey_is_explained():
    matrix = pd.DataFrame([[1, np.nan], [np.nan, 1]], index=["a", "b"], columns=["a", "b"])
    figure = cs.correlation_block({"M": {"A": ["a", "b"]}}, matrix)
    assert "Grey: undefined" in words(figure)
    for trace in (figure.data[0], grouped_report("binary").plot("concept_disparity").data[0]):
        for _, shade in trace.colorscale:
            assert (luminance(shade) + 0.05) / (luminance(trace.textfont.color) + 0.05) >= 4.5


def test_a_concept_that_holds_the_attribute_is_marked():
    X = pd.DataFrame({"sex": np.arange(100) % 2, "a": np.arange(100.0) // 2})
    graph = {"M": {"Person": ["sex"], "A": ["a"]}}
    figure = cs.group_heatmap(graph, cs.proxy_strength(graph, X, X["sex"], cv=2))
    assert ["†" in row[0] for row in figure.data[0].text] == [True, False]
    assert "† Holds the attribute itself" in words(figure)
