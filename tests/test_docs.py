import doctest
import importlib
import inspect
import pkgutil
import re

import pytest
from helpers import NO_HISTORY, ROOT, released_files

import concept_sklearn
from concept_sklearn import datasets, demo

RELEASE = "d6a7bc7"
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def is_within(released, today):
    """Whether today's blocks have every released line, in order."""
    lines = iter("".join(today).splitlines())
    return all(line in lines for line in "".join(released).splitlines())


def programs():
    """Yield the blocks of today's pages, and of each released page that they don't cover."""
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    today = {
        page.relative_to(ROOT).as_posix(): BLOCK.findall(page.read_text("utf-8")) for page in pages
    }
    for path, blocks in today.items():
        if blocks:
            yield pytest.param(blocks, id=path)

    released = released_files(RELEASE, "README.md", "docs/*.md")
    if released is None:
        yield pytest.param([], id=RELEASE, marks=pytest.mark.skip(NO_HISTORY))
        return
    for path in released.namelist():
        blocks = BLOCK.findall(released.read(path).decode())
        if not is_within(blocks, today.get(path, [])):
            yield pytest.param(blocks, id=f"{RELEASE}-{path}")


@pytest.mark.parametrize("blocks", list(programs()))
def test_python_blocks_run(blocks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for number, block in enumerate(blocks, start=1):
        exec(compile(block, f"block {number}", "exec"), namespace)
    assert len(namespace) > 2


def test_docstring_examples():
    finder = doctest.DocTestFinder()
    tests = []
    # Examples get no globals, so that each runs as a user would paste it.
    for module in pkgutil.walk_packages(concept_sklearn.__path__, "concept_sklearn."):
        tests += finder.find(importlib.import_module(module.name), globs={})
    # An exported class claims the package as its module, so doctest would skip its methods.
    for _, exported in inspect.getmembers(concept_sklearn, inspect.isclass):
        tests += finder.find(exported, module=False)

    runner = doctest.DocTestRunner()
    distinct = {test.docstring: test for test in tests}
    results = [runner.run(test) for test in distinct.values()]
    assert sum(result.failed for result in results) == 0

    sources = [path.read_text("utf-8") for path in (ROOT / "concept_sklearn").rglob("*.py")]
    n_written = len(re.findall(r"^ *>>> ", "".join(sources), re.MULTILINE))
    assert sum(result.attempted for result in results) == n_written


def test_the_api_page_lists_the_public_names():
    page = (ROOT / "docs" / "reference" / "api.md").read_text("utf-8")
    listed = set(re.findall(r"::: concept_sklearn\.(\w+)", page))
    assert listed - {"graph", "testing"} == set(concept_sklearn.__all__)


def test_demo(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "concept_review.html").write_text("mine")
    demo.main()
    assert (tmp_path / "concept_review.html").read_text() == "mine"
    assert (tmp_path / "concept_review_2.html").stat().st_size > 10**6
    printed = capsys.readouterr().out
    assert re.search(r"Vendor +3 +\d+\.\d% +0\.\d+ +0\.2\d+", printed)
    assert re.findall(r"^(PASS|WARN|FAIL)", printed, re.MULTILINE) == ["PASS", "FAIL"]


def test_datasets_match_their_graphs():
    for X, y, graph in (datasets.load_breast_cancer(), datasets.make_credit(50)):
        assert sorted(graph.features()) == sorted(X)
        assert len(X) == len(y)
