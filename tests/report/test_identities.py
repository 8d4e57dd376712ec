"""Findings and comparisons go by what a strategy or scorer is, and not by its label."""

import pytest
from helpers import FAST, GRAPH, toy
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression

import concept_sklearn as cs


def report_of(**options):
    explainer = cs.ConceptExplainer(LogisticRegression(), GRAPH, **options).fit(*toy())
    return explainer.report(*toy(seed=1), include="ablation")


@pytest.mark.filterwarnings("ignore:No missing value")
def test_findings_do_not_depend_on_labels():
    class Mine(cs.MissingAblation):
        pass

    class Impostor(cs.PermutationAblation):
        name = "missing"

    X, y, graph = cs.datasets.make_credit(1500, vendor_missing_rate=0)

    def found(**options):
        explainer = cs.ConceptExplainer(LGBMClassifier(**FAST), graph, cv=0.4, **options)
        report = explainer.fit(X, y).report(include=["ablation", "importance_sum"], max_depth=1)
        return report.findings()[["code", "path", "value"]]

    plain = found(ablation="missing")
    assert "outage_moves_decisions" in set(plain.code)
    assert found(ablation=Mine(), scoring={"main": "roc_auc"}).equals(plain)
    assert "outage_moves_decisions" not in set(found(ablation=Impostor(2)).code)


def test_meta_records_identities():
    how = report_of(ablation=cs.MissingAblation(-9.0), scoring={"main": "roc_auc"}).meta["ablation"]
    assert how["strategy_identities"] == {
        "missing": {
            "family": "missing",
            "class": "MissingAblation",
            "parameters": {"fill_value": "-9"},
        }
    }
    assert how["scorer_identities"] == {
        "main": {"family": "roc_auc", "parameters": {}, "chance": 0.5}
    }


def test_different_fills_are_not_compared_without_a_word():
    median, sentinel = (report_of(ablation=cs.MissingAblation(fill)) for fill in ("median", -9))
    with pytest.warns(UserWarning, match="fill_value='median'.*fill_value=-9"):
        table = cs.compare_reports({"a": median, "b": sentinel})
    assert "different strategies" in table.attrs["notes"][-1]


def test_equal_strategies_and_scorers_are_found_under_other_labels():
    one = report_of(ablation=cs.MissingAblation(-9), scoring="roc_auc")
    other = report_of(
        ablation=[cs.MissingAblation("median"), cs.MissingAblation(-9.0)],
        scoring={"roc_auc": "accuracy", "ranking": "roc_auc"},
    )
    assert cs.compare_reports({"a": one, "b": other})["drop_mean_change[b]"]["M/A"] == 0


def test_different_scorers_under_one_label_are_not_compared():
    a, b = (report_of(scoring={"main": name}) for name in ("roc_auc", "accuracy"))
    table = cs.compare_reports({"a": a, "b": b})
    assert "drop_mean[a]" not in table
    assert "Drops are left out" in table.attrs["notes"][-1]
