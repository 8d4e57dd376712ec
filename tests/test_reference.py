"""The generated pages of the reference. test_workbook.py checks that each column is defined."""

import re
import runpy

import pytest
from helpers import ROOT

from concept_sklearn.cli import main
from concept_sklearn.report.findings import LIMITS, RULES


@pytest.fixture(scope="module")
def pages():
    return runpy.run_path(str(ROOT / "docs" / "scripts" / "make_reference.py"))["render_pages"]()


@pytest.mark.parametrize("name", ["tables.md", "metrics.md", "findings.md", "command-line.md"])
def test_the_committed_page_is_current(pages, name):
    committed = (ROOT / "docs" / "reference" / name).read_text("utf-8")
    assert committed == pages[name], "Run: python docs/scripts/make_reference.py"


def test_every_rule_and_limit_is_listed(pages):
    for code in RULES:
        assert f"### `{code}`" in pages["findings.md"]
    for name, limit in LIMITS.items():
        assert f"| `{name}` | {limit.default:g} |" in pages["findings.md"]


@pytest.mark.parametrize("command", ["review", "check"])
def test_every_flag_of_the_help_is_listed(pages, command, capsys):
    assert main([command, "--help"]) == 0
    flags = re.findall(r"^  (--[\w-]+)", capsys.readouterr().out, re.MULTILINE)
    listed = re.findall(r"^\| `(--[\w-]+)", pages["command-line.md"], re.MULTILINE)
    assert len(flags) > 20
    assert set(flags) <= set(listed)
