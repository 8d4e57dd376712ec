"""Importance per class, against the contributions that `transform` gives."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from concept_sklearn import ConceptExplainer, ConceptReport
from tests.helpers import GRAPH, toy

LABELS = np.array(["<b>high</b>", "low", "middle"])


@pytest.fixture(scope="module")
def fitted():
    X, y = toy("multiclass", n=120)
    return ConceptExplainer(LogisticRegression(), GRAPH).fit(X, LABELS[y]), X


@pytest.mark.parametrize("group_size", [None, 4])
def test_each_class_has_the_weighted_mean_of_its_own_contributions(fitted, group_size):
    explainer, X = fitted
    size = group_size or 1
    groups = np.arange(len(X)) // size
    weights = np.tile([1.0, 2, 3, 4], len(X) // 4)
    report = explainer.report(
        X,
        sample_weight=weights,
        groups=groups if group_size else None,
        include=["importance_sum", "class_importance"],
    )
    table = report.class_importance.loc["M/A"].set_index("class")
    for label, coefficients in zip(LABELS, explainer.estimator_.coef_, strict=True):
        values = ((X - X.mean()) * coefficients)[["a", "b"]]
        sizes, row = values.abs().sum(axis=1), table.loc[label]
        assert row.importance_sum == pytest.approx(np.average(sizes, weights=weights))
        net = np.average(values.sum(axis=1).abs(), weights=weights)
        assert row.importance_net == pytest.approx(net)
        if group_size:  # the groups weigh the same, so this is the error of their plain mean
            means = (sizes * weights).groupby(groups).sum() / weights[:size].sum()
            assert row.importance_se == pytest.approx(means.sem())
    overall = report.importance_sum.loc["M/A", "importance_sum"]
    assert table.importance_sum.mean() == pytest.approx(overall)


def test_the_figure_has_a_column_per_class_and_is_in_the_review(fitted, tmp_path):
    explainer, X = fitted
    explainer.report(X, include=["class_importance"]).save(tmp_path / "report")
    report = ConceptReport.load(tmp_path / "report")
    figure = report.plot("class_importance")
    assert figure.layout.xaxis.ticktext == ("&lt;b&gt;high&lt;/b&gt;", "low", "middle")
    np.testing.assert_allclose(np.sum(figure.data[0].z, axis=0), 1)
    report.to_html(tmp_path / "review.html")
    assert "Share of importance, by class" in (tmp_path / "review.html").read_text("utf-8")


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_other_models_skip_it_with_a_reason(task):
    X, y = toy(task, n=60)
    model = LogisticRegression() if task == "binary" else Ridge()
    with pytest.raises(ValueError, match="more than two classes"):
        ConceptExplainer(model, GRAPH).fit(X, y).report(X, include=["class_importance"])
