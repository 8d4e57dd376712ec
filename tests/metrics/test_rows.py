import numpy as np
import pandas as pd
import pytest
from helpers import FAST, GRAPH, encoded, toy
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from xgboost import DMatrix, XGBClassifier

import concept_sklearn as cs


@pytest.fixture
def fitted(credit):
    X, y, graph = credit
    X.index = np.arange(600)[::-1]
    return cs.ConceptExplainer(LGBMClassifier(**FAST), graph).fit(X, y.to_numpy()), X


def test_explain_is_the_librarys_contributions_at_every_node(fitted):
    explainer, X = fitted
    ours = explainer.explain(X)
    theirs = pd.DataFrame(
        explainer.estimator_.predict(X, pred_contrib=True)[:, :-1], X.index, X.columns
    )
    for path in ours:
        columns = explainer.graph_.descendant_features(path)
        pd.testing.assert_series_equal(ours[path], theirs[columns].sum(axis=1), check_names=False)
    pd.testing.assert_frame_equal(explainer.explain(X.loc[3]), ours.loc[[3]])


@pytest.mark.parametrize("has_reference", [False, True])
def test_reasons_against_a_loop(fitted, has_reference):
    explainer, X = fitted
    graph, reference = explainer.graph_, X[100:200] if has_reference else None
    values = explainer.explain(X[:40]) - (
        explainer.explain(reference).mean() if has_reference else 0
    )
    tops = [node.path for node in graph.nodes if node.depth == 1]
    leaves = [node.path for node in graph.nodes if node.kind == "feature"]
    expected = []
    for label, row in values.iterrows():
        for rank, (path, size) in enumerate(row[tops][row > 0].nlargest(2).items(), 1):
            leading = graph.node(row[[p for p in leaves if p.startswith(path)]].idxmax()).name
            reason = graph.node(path).metadata.get("reason", "Noise")
            if pd.isna(X.loc[label, leading]):
                reason = f"{graph.node(path).name}: {leading} is missing"
            expected.append(
                (label, rank, path, reason, pytest.approx(size), leading, "Applicant" in path)
            )
    reasons = explainer.reasons(X[:40], top=2, reference=reference)
    assert (
        list(reasons.drop(columns="leading_value").itertuples(index=False, name=None)) == expected
    )
    assert reasons.protected.any()
    label = reasons.row.iloc[-1]
    alone = explainer.reasons(X.loc[[label]], top=2, reference=reference)
    pd.testing.assert_frame_equal(alone, reasons[reasons.row == label].reset_index(drop=True))
    assert explainer.reasons(X[:1], reference=X.iloc[[0] * 7]).empty


def test_several_classes_need_a_class():
    X, y = toy("multiclass")
    explainer = cs.ConceptExplainer(LogisticRegression(), GRAPH).fit(X, y)
    with pytest.raises(ValueError, match="pos_label"):
        explainer.reasons(X)
    values = explainer.set_params(pos_label=2).fit(X, y).explain(X)
    first = explainer.reasons(X, top=1).iloc[0]
    assert first.contribution == pytest.approx(values.loc[first.row, f"{first.path}[2]"])
    with pytest.raises(ValueError, match="output="):
        cs.waterfall(GRAPH, values[:1])
    end = cs.waterfall(GRAPH, values[:1], output=1).data[-1].x[-1]
    assert end == pytest.approx(explainer.decision_function(X[:1])[0, 1])


def test_waterfall_and_violin(fitted):
    explainer, X = fitted
    values = explainer.explain(X)
    figure = cs.waterfall(explainer.graph_, values.loc[3], expand="Delinquency")
    bars = figure.data[0]
    assert bars.base[0] == explainer.expected_value_
    assert bars.base[-1] + bars.x[-1] == pytest.approx(
        explainer.predict(X.loc[[3]], raw_score=True)[0]
    )
    assert {"Delinquency › late_payments", "Bureau › Credit use", "Vendor"} <= set(
        figure.layout.yaxis.ticktext
    )
    with pytest.raises(ValueError, match="one row"):
        cs.waterfall(explainer.graph_, values)
    violins = {trace.name: trace.x for trace in cs.concept_violin(explainer.graph_, values).data}
    np.testing.assert_array_equal(violins["Vendor"], values["Credit risk/Vendor"])


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_interactions_equal_xgboosts(task):
    X, y = toy(task, n=120, missing=True)
    model = XGBClassifier(n_estimators=5).fit(X, y)
    pairs = (
        model.get_booster()
        .predict(DMatrix(X), pred_interactions=True)
        .reshape(120, -1, 6, 6)[..., :5, :5]
    )
    shares = np.array([[1, 0, 0], [0.5, 0.5, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1]])
    sums = np.einsum("ia,nkij,jb->nkab", shares, pairs * (1 - np.eye(5)), shares) * (2 - np.eye(3))
    ours = cs.concept_interactions({"A": ["a", "b"], "B": ["b", "c"], "C": ["d", "e"]}, model, X)
    np.testing.assert_allclose(ours, np.abs(sums).mean(axis=(0, 1)), atol=1e-5)


def test_a_planted_interaction_and_its_absence():
    X, _ = toy(n=3000)
    model = LGBMRegressor(n_estimators=60, num_leaves=8, learning_rate=0.2, verbose=-1)
    planted, additive = (
        cs.ConceptExplainer(model, GRAPH)
        .fit(X, X.a + X.c + X.d + k * X.a * X.c)
        .interactions(X, 100)
        for k in (1, 0)
    )
    assert planted.loc["M/A", "M/B"] > 8 * max(
        planted.loc["M/A", "M/Noise"], additive.max(axis=None)
    )
    assert planted.attrs["n_rows"] == 100
    assert "100 rows" in cs.interaction_heatmap(GRAPH, planted).layout.title.text
    with pytest.raises(ValueError, match="not a tree model"):
        cs.concept_interactions(GRAPH, LogisticRegression().fit(*toy()), X)


def test_a_one_hot_column_does_not_interact_with_itself(credit):
    X, y, _ = credit
    X = X[["employment", "salary"]]
    model = encoded(RandomForestClassifier(3, max_depth=5, random_state=0)).fit(X, y)
    ours = cs.concept_interactions({"R": list(X)}, model, X)
    assert np.diag(ours).tolist() == [0, 0]
    assert ours.iloc[0, 1] > 0


@pytest.mark.parametrize("column", ["age", "sex", "salary"])
def test_a_series_with_a_missing_value_is_one_row(credit, column):
    X, y, graph = credit
    X = X.astype({"age": "Int64", "housing": str})
    X.loc[0, column] = None
    explainer = cs.ConceptExplainer(encoded(LogisticRegression()), graph).fit(X, y)
    values = explainer.explain(X.loc[0])
    pd.testing.assert_frame_equal(values, explainer.explain(X.loc[[0]]))
    with pytest.raises(ValueError, match="do not add up"):
        cs.waterfall(graph, values.iloc[:, :2])
