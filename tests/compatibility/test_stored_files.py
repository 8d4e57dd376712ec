"""What each release stored opens whole today.

Pickles need the same versions of the other libraries, so each release writes its files now.
"""

import itertools
import os
import pickle
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import stored_objects
from helpers import NO_HISTORY, released_files
from stored_objects import GRAPH, GRAPH_FILES, PICKLES, REPORTS, read_monitoring, read_report

import concept_sklearn as cs

# The rows are few, which sets off caveats.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def written_by(tmp_path_factory):
    """Return a function from a release to the folder of its files, and its readings of them."""

    @cache
    def write(release):
        source = released_files(release, "concept_sklearn")
        if source is None:
            pytest.skip(NO_HISTORY)
        folder = tmp_path_factory.mktemp(release)
        source.extractall(folder / "source")
        environment = os.environ | {"PYTHONPATH": str(folder / "source")}
        command = [sys.executable, stored_objects.__file__, release, folder]
        subprocess.run(command, env=environment, check=True)
        readings = pd.read_pickle(folder / "readings")
        # Otherwise an installed copy ran, and today's code would be compared with itself.
        assert Path(readings["package"]).is_relative_to(folder)
        return folder, readings

    return write


def assert_whole(released, today, name=""):
    """Today may have more keys and columns. Numbers are equal, or within their error if sampled."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert key in today, f"{name}/{key} is gone"
            assert_whole(value, today[key], f"{name}/{key}")
    elif "/sampled " in name:
        pd.testing.assert_index_equal(today.index, released.index, obj=name)
        assert_whole(released.baseline_score, today.baseline_score, "the score before the drop")
        error = (released.drop_ci_high - released.drop_ci_low).fillna(0)
        assert today.drop_mean.isna().equals(released.drop_mean.isna()), name
        assert not ((today.drop_mean - released.drop_mean).abs() > error + 1e-9).any(), name
    elif isinstance(released, pd.DataFrame | pd.Series):
        released = pd.DataFrame(released)
        today = pd.DataFrame(today)[released.columns]
        pd.testing.assert_frame_equal(today, released, rtol=1e-9, atol=1e-9, obj=name)
    elif isinstance(released, float | np.ndarray) and np.asarray(released).dtype.kind == "f":
        np.testing.assert_allclose(today, released, rtol=1e-9, atol=1e-9, err_msg=name)
    else:
        np.testing.assert_equal(today, released, err_msg=name)


@pytest.mark.parametrize("release", PICKLES)
def test_graph_files_open(written_by, release):
    folder, _ = written_by(release)
    for name in GRAPH_FILES:
        assert cs.ConceptGraph.from_file(folder / name) == GRAPH, name


@pytest.mark.parametrize("name", REPORTS)
@pytest.mark.parametrize("release", PICKLES)
def test_a_saved_report_opens_and_saves_again(written_by, release, name, tmp_path):
    folder, readings = written_by(release)
    report = cs.ConceptReport.load(folder / f"{name}.report")
    assert_whole(readings[f"{name}.report"], dict(read_report(report)))
    report.save(tmp_path / "again.report")
    assert cs.ConceptReport.load(tmp_path / "again.report") == report


@pytest.mark.parametrize("release", PICKLES)
def test_stored_reports_can_be_shared(written_by, release, tmp_path):
    folder, _ = written_by(release)
    saved = cs.ConceptReport.load(folder / "multiclass.report")
    saved.to_html(tmp_path / "review.html")  # draws every table
    assert "Vendor" in (tmp_path / "review.html").read_text("utf-8")

    pickled = pickle.loads((folder / "report.pickle").read_bytes())
    assert "Vendor" in repr(pickled)
    pickled.to_excel(tmp_path / "review.xlsx")
    with pd.ExcelFile(tmp_path / "review.xlsx") as workbook:
        assert set(pickled) <= set(workbook.sheet_names)


def test_a_saved_review_is_still_the_baseline_of_its_pickled_explainer(written_by):
    folder, readings = written_by("d6a7bc7")
    _, explainer = pickle.loads((folder / "monitoring.pickle").read_bytes())
    review = cs.ConceptReport.load(folder / "binary.report")
    assert_whole(readings["monitoring.pickle"], dict(read_monitoring((review, explainer))))


@pytest.mark.parametrize(("release", "name"), [(r, name) for r in PICKLES for name in PICKLES[r]])
def test_a_pickle_opens_and_pickles_again(written_by, release, name):
    folder, readings = written_by(release)
    _, read = PICKLES[release][name]
    opened = pickle.loads((folder / f"{name}.pickle").read_bytes())
    again = pickle.loads(pickle.dumps(opened))
    expected = readings[f"{name}.pickle"]
    assert_whole(expected, dict(read(opened)))

    # The first readings are predictions and contributions, which show that the state came through.
    for key, result in itertools.islice(read(again), 3):
        assert_whole(expected[key], result, f"/{key}")


def test_a_pickle_opens_while_its_model_cannot_answer(written_by, monkeypatch):
    def fail(self, X):
        raise ConnectionError("service down")

    folder, readings = written_by("d6a7bc7")
    name = "agnostic-pickle-fresh.pickle"
    with monkeypatch.context() as patch:
        patch.setattr(type(stored_objects.PAIRWISE), "predict", fail)
        opened = pickle.loads((folder / name).read_bytes())
    assert_whole(readings[name]["predict"], next(stored_objects.read_model(opened))[1])
