"""Directions and dependence bins, against scipy and closed forms."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy import sparse, stats
from sklearn.linear_model import LinearRegression, LogisticRegression

import concept_sklearn as cs
from concept_sklearn.attribution import Attributor

GRAPH = cs.ConceptGraph.from_dict({"M": {"A": ["up", "down"], "B": ["bowl", "kind", "flat"]}})
ONLY = ["effect_direction"]


def rows(n_rows=600):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["up", "down", "bowl"])
    X["down"] = X["down"].round()
    X["kind"] = pd.Categorical(rng.choice(["a", "b", "c"], n_rows))
    X["flat"] = 1.0
    y = 2 * X["up"] - X["down"] + X["bowl"] ** 2 + (X["kind"] == "a")
    return X, y


def fitted(X, y, graph=GRAPH):
    return cs.ConceptExplainer(LGBMRegressor(n_estimators=20, verbose=-1), graph).fit(X, y)


def dependence(report):
    return report._contents().details["dependence"]


def test_direction_is_spearman_with_weights_as_repeated_rows():
    X, y = rows()
    X.loc[:49, "up"] = np.nan
    explainer = fitted(X, y)
    weights = np.random.default_rng(1).integers(0, 4, len(X))
    report = explainer.report(X, sample_weight=weights, include=ONLY)
    table = report.effect_direction.set_index("name")
    pushes = explainer.estimator_.predict(X, pred_contrib=True).round(10)
    for position, name in enumerate(["up", "down", "bowl"]):
        repeated = np.repeat(X[name], weights), np.repeat(pushes[:, position], weights)
        want = stats.spearmanr(*repeated, nan_policy="omit").statistic
        assert table.loc[name, "direction"] == pytest.approx(want)
    assert table.loc[["M", "A", "kind", "flat"], "direction"].isna().all()
    assert "no order" in table.loc["kind", "note"]

    gaps = dependence(report).query("path == 'M/A/up'").iloc[-1]
    repeated = np.repeat(pushes[:50, 0], weights[:50])
    assert (gaps["label"], gaps["n_rows"]) == ("missing", np.count_nonzero(weights[:50]))
    assert gaps["contribution"] == pytest.approx(repeated.mean())
    band = np.quantile(repeated, [0.1, 0.9], method="inverted_cdf")
    assert [gaps["low"], gaps["high"]] == pytest.approx(band)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_direction_points_toward_pos_label(n_classes):
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = np.digitize(X[:, 0], [-0.5, 0.5][: n_classes - 1])
    for label, want in [(0, -1), (n_classes - 1, 1)]:
        explainer = cs.ConceptExplainer(LogisticRegression(), {"M": [0, 1]}, pos_label=label)
        table = explainer.fit(X, y).report(X, include=ONLY).effect_direction
        assert table.loc["M/0", "direction"] == pytest.approx(want)
    if n_classes > 2:
        report = explainer.set_params(pos_label=None).fit(X, y).report(X)
        assert "pos_label" in report.meta["skipped"]["effect_direction"]


def test_a_large_table_is_sampled_and_explained_once(monkeypatch):
    X = sparse.random(6000, 14, density=0.5, format="csr", random_state=0)
    slopes = np.arange(1.0, 15) * (-1) ** np.arange(14)
    explainer = cs.ConceptExplainer(LinearRegression(), {"M": list(range(14))}).fit(X, X @ slopes)
    explained, values = [], Attributor.values

    def counted(self, block, *rest):
        explained.append(block.shape[0])
        return values(self, block, *rest)

    monkeypatch.setattr(Attributor, "values", counted)
    report = explainer.report(X, include=["importance_sum", *ONLY])
    assert sum(explained) == 6000
    assert report.meta["sampling"]["effect_direction"]["rows"] == 5000
    assert report.effect_direction["direction"].iloc[1:].tolist() == pytest.approx(np.sign(slopes))
    bins = dependence(report)
    assert set(bins["path"]) == {f"M/{j}" for j in range(2, 14)}
    line = bins.query("path == 'M/13'")
    assert line["n_rows"].sum() == 5000
    assert np.polyfit(line["value"], line["contribution"], 1)[0] == pytest.approx(-14, rel=1e-3)

    monkeypatch.setattr("concept_sklearn.attribution._contributions.KEPT_CELLS", 100)
    streamed = explainer.report(X, include=ONLY)
    pd.testing.assert_frame_equal(dependence(streamed), bins)


def test_no_bin_shows_a_few_rows(tmp_path):
    X, y = rows()
    X["kind"] = pd.Categorical([f"person {i}" for i in range(15)] + list(X["kind"][15:]))
    X.loc[0, "down"] = 1e6
    report = fitted(X, y).report(X, include=ONLY)
    bins = dependence(report)
    assert bins["n_rows"].min() >= 10
    assert bins.groupby("path").size().max() <= 21
    assert (bins.groupby("path")["n_rows"].sum() == len(X)).all()
    assert set(bins.query("path == 'M/B/kind'")["label"]) == {"a", "b", "c", "(other)"}
    report.save(tmp_path / "saved")
    pd.testing.assert_frame_equal(dependence(cs.ConceptReport.load(tmp_path / "saved")), bins)


def test_expect_is_inherited_and_checked():
    X, y = rows(100)
    graph = GRAPH.with_metadata({"A": {"expect": "+"}, "down": {"expect": "-"}})
    table = fitted(X, y, graph).report(X, include=ONLY).effect_direction
    assert table["expect"].tolist() == ["", "+", "+", "-", "", "", "", ""]
    with pytest.warns(UserWarning, match="'expect' is 'up'"):
        report = fitted(X, y, GRAPH.with_metadata({"A": {"expect": "up"}})).report(X, include=ONLY)
    assert set(report.effect_direction["expect"]) == {""}


def test_graph_files_carry_expect(tmp_path):
    graph = GRAPH.with_metadata({"A": {"expect": "+"}, "down": {"expect": "-"}})
    graph.to_yaml(tmp_path / "graph.yaml")
    graph.to_frame().to_csv(tmp_path / "graph.csv", index=False)
    graph.to_frame().to_excel(tmp_path / "graph.xlsx", index=False)
    for file in tmp_path.iterdir():
        assert cs.ConceptGraph.from_file(file) == graph


def test_a_dictionary_column_of_signs_is_no_level():
    frame = pd.DataFrame({"Area": ["A", "A", "B"], "Expect": list("+-+"), "Variable": list("xyz")})
    assert cs.ConceptGraph.from_frame(frame).node("root/A/y").metadata == {"expect": "-"}
