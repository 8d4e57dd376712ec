import numpy as np
import pandas as pd
import pytest
from helpers import GRAPH, toy
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Lasso, LogisticRegression

import concept_sklearn as cs

NAMES = list("abcde")


@pytest.fixture(scope="module")
def report():
    explainer = cs.ConceptExplainer(Lasso(0.2), GRAPH, ablation=["permutation", "shap_marginal"])
    return explainer.fit(*toy("regression")).report()


def assert_drawable(trace):
    sizes = pd.Series(trace["values"], trace.ids)
    below = sizes.groupby(list(trace.parents)).sum().drop("")
    assert (sizes >= 0).all()
    assert sizes.iloc[0] > 0
    assert (sizes[below.index] >= below).all()


def test_every_table_has_a_figure_and_scores_keep_their_names(report):
    figures = {name: report.plot(name) for name in [*report, *report.matrices, "tags"]}
    for figure in figures.values():
        assert "AUC" not in figure.to_json()
        if figure.data[0].type in ("sunburst", "icicle"):
            assert_drawable(figure.data[0])
    assert "R²" in figures["ablation"].layout.title.text
    with pytest.raises(KeyError, match="'ablation' table"):
        report.plot("auc_drop")


def test_a_branch_keeps_its_colour(report):
    rings, bars = report.plot("importance_sum").data[0], report.plot("ablation").data[0]
    colours = dict(zip(rings.ids, rings.marker.colors, strict=True))
    assert list(bars.marker.color) == [colours[f"M/{name}"] for name in GRAPH["M"]]
    assert report.plot("coherence_importance").data[1].marker.color == colours["M/Noise"]
    outlines = [shape.line.color for shape in report.plot("feature_correlation").layout.shapes]
    assert outlines == list(bars.marker.color)


def test_bars_carry_the_intervals(report):
    rows = report.ablation.query("depth == 1 and strategy == 'permutation'")
    trace = report.plot("ablation").data[0]
    np.testing.assert_allclose(trace.x + trace.error_x.array, rows.drop_ci_high)


def test_signed_values_are_sized_by_magnitude_and_coloured_by_sign():
    trace = cs.sunburst(
        GRAPH, cs.importance_sum(GRAPH, NAMES, [3, -2, -1, 0, 0], signed=True)
    ).data[0]
    assert_drawable(trace)
    assert trace["values"][:5] == pytest.approx([6, 5, 3, 2, 1])
    assert trace.marker.colors[2] != trace.marker.colors[3]


def test_shared_unassigned_absent_and_filtered(report):
    tree = {"R": {"A": ["a", "b", "gone"], "B": ["a"]}}
    rates = cs.joint_missing_rate(tree, toy(missing=True)[0], on_unknown="ignore")
    for figure in [
        cs.sunburst(tree, cs.feature_counts(tree)),
        cs.sunburst(tree, rates.reset_index()),
        cs.joint_missing_map(tree, rates),
        cs.joint_missing_map(tree, rates.query("kind == 'feature'")),
        cs.sunburst(GRAPH, report.ablation, "drop_mean"),
        cs.auc_drop_map(GRAPH, report.ablation),
    ]:
        assert_drawable(figure.data[0])
    with pytest.raises(ValueError, match="not in this graph"):
        cs.sunburst(GRAPH, rates)
    with pytest.raises(ValueError, match="Unknown column"):
        cs.sunburst(tree, rates, "rate")


def test_unused_branches_are_grey_and_tags_are_inherited(report):
    trace = report.plot("utilization").data[0]
    fills = dict(zip(trace.ids, trace.marker.colors, strict=True))
    assert fills["M/Noise"] == "#c4c8cc" != fills["M/A"]
    graph = report.graph.with_metadata({"A": {"tag": "own"}, "c": {"tag": "bought"}})
    fills = cs.tag_map(graph).data[0].marker.colors
    assert fills[1] == fills[2] != fills[4] == fills[5] != fills[6]


def test_calibration_shows_the_deciles_of_the_held_out_rows():
    X, y = toy()
    model = LogisticRegression().fit(X, y)
    report = (
        cs.ConceptExplainer(FrozenEstimator(model), GRAPH).fit(X, y).report(include="performance")
    )
    trace = report.plot("calibration").data[0]
    rows = pd.DataFrame({"p": model.predict_proba(X)[:, 1], "y": np.asarray(y)})
    expected = rows.groupby(pd.qcut(rows["p"], 10), observed=True).mean()
    np.testing.assert_allclose(trace.x, expected["p"])
    np.testing.assert_allclose(trace.y, expected["y"])
