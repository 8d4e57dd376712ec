"""What follows from the rules' declarations."""

import inspect

import pytest
from helpers import ROOT

import concept_sklearn as cs
from concept_sklearn.report.findings import LIMITS, RULES
from concept_sklearn.report.tables import OUTPUTS


@pytest.fixture(scope="module")
def report():
    return cs.ConceptReport.load(ROOT / "tests" / "files" / "format_2.report")


def test_each_rule_is_complete_and_documented():
    for code, rule in RULES.items():
        for part in (inspect.getmodule(rule.search), rule.search, *rule.needs):
            assert inspect.getdoc(part), f"The manual's entry for {code} lacks the text of {part}."
        assert rule.evidence in (None, *OUTPUTS)
        for limit in rule.limits:
            assert limit is LIMITS[limit.name]  # a shared limit is declared once
            assert f"{limit.name} : float, default=" in cs.ConceptReport.findings.__doc__


def test_the_page_gives_each_findings_action(report, tmp_path):
    actions = report.findings().set_index("code")["action"]
    assert "source" in actions["frequent_outage"]
    report.to_html(tmp_path / "page.html")
    assert actions["proxy"] in (tmp_path / "page.html").read_text("utf-8")


def test_a_wrong_limit_is_refused(report):
    with pytest.raises(TypeError, match="Did you mean 'outage_rate'"):
        report.findings(outage_rat=0.1)
    for value in (-1, "high", None, float("nan")):
        with pytest.raises(ValueError, match="psi must be a number of at least 0"):
            report.findings(psi=value)
