"""One declaration gives an output its place in the report, the files and a baseline."""

import numpy as np
import pandas as pd
import pytest
from helpers import GRAPH, toy
from sklearn.linear_model import LinearRegression, LogisticRegression

import concept_sklearn as cs
from concept_sklearn._evaluation import Accumulator
from concept_sklearn.report.spec import Output, Stored
from concept_sklearn.report.tables import OUTPUTS


def sums_of(batch, split):
    y = np.ones(len(batch.weights)) if batch.sample.y is None else batch.sample.y
    return y @ batch.per_node[:, :, 0]


def compute(request):
    stored = request.stored("moment")
    before = np.nan if stored is None else stored.frames["sums"]["moment"].to_numpy()
    return request.evaluation.binding.frame(moment=request.totals["moment"], before=before)


MOMENT = Output(
    name="moment",
    needs=["contributions"],
    accumulators=lambda request: {"moment": Accumulator("contributions", sums_of)},
    compute=compute,
    store=lambda request: Stored({"sums": pd.DataFrame({"moment": request.totals["moment"]})}, {}),
    columns={"moment": "The sum of y times the contribution.", "before": "That of the baseline."},
    headline=["moment"],
)


@pytest.fixture
def explainer(monkeypatch):
    monkeypatch.setitem(OUTPUTS, MOMENT.name, MOMENT)
    return cs.ConceptExplainer(LinearRegression(), GRAPH).fit(*toy("regression"))


def test_a_declared_table_reaches_the_summary_and_the_workbook(explainer, tmp_path):
    X, y = toy("regression", seed=1)
    report = explainer.report(X, y, include="moment")
    expected = y @ (explainer.predict(X) - explainer.expected_value_)
    assert report.summary()["moment"].iloc[0] == pytest.approx(expected)
    assert report["moment"]["before"].isna().all()

    report.to_excel(tmp_path / "r.xlsx")
    sheets = pd.read_excel(tmp_path / "r.xlsx", sheet_name=None)
    defined = sheets["definitions"].set_index(["sheet", "column"])["definition"]
    assert defined["moment", "moment"] == defined["summary", "moment"] == MOMENT.columns["moment"]
    assert "moment_sums" not in sheets


def test_an_output_gets_its_stored_form_from_a_saved_report_and_from_rows(explainer, tmp_path):
    old, new = (toy("regression", seed=seed)[0] for seed in (1, 2))
    explainer.report(old, include="moment").save(tmp_path / "r.report")
    expected = (explainer.predict(old) - explainer.expected_value_).sum()
    for baseline in (cs.ConceptReport.load(tmp_path / "r.report"), old):
        report = explainer.report(new, baseline=baseline, include="moment")
        assert report["moment"]["before"].iloc[0] == pytest.approx(expected)


def test_an_absent_figure_gives_its_reason(explainer):
    report = explainer.report(*toy("regression", seed=1), include="importance_sum")
    with pytest.raises(KeyError, match="binary classifier"):
        report.plot("calibration")
    with pytest.raises(KeyError, match="not in `include`"):
        report.plot("dependence")


def test_include_may_name_any_output():
    explainer = cs.ConceptExplainer(LogisticRegression(), GRAPH).fit(*toy())
    report = explainer.report(include=["calibration", "dependence"])
    assert list(report) == ["effect_direction"]
    assert report.plot("calibration").data and report.plot("dependence").data
    with pytest.raises(ValueError, match="it needs `challengers`"):
        explainer.report(include="challengers")
