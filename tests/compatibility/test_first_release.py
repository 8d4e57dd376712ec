"""The current code gives the first release's results, and opens and uses its files."""

import fnmatch
import inspect
import io
import itertools
import math
import os
import pickle
import pkgutil
import subprocess
import sys
import time
import zipfile
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import user_program as program
from corrections import CORRECTIONS
from record_release import GRAPH_FILES

import concept_sklearn as cs

RELEASE = "3a6234b"
HERE = Path(__file__).parent
ROOT = HERE.parents[1]
TIMEOUT_SECONDS = 900

# The program sets off the library's caveats on purpose. They are compared as notes.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


# ---- Running the release ----


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, check=True).stdout


def run_release(folder):
    archive = git("archive", "--format=zip", RELEASE, "concept_sklearn")
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder / "source")
    process = subprocess.run(
        [sys.executable, HERE / "record_release.py", folder],
        env=os.environ | {"PYTHONPATH": str(folder / "source")},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert process.returncode == 0, process.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """What the release wrote. One xdist worker runs it, and the others wait."""
    try:
        git("cat-file", "-e", f"{RELEASE}^{{commit}}")
    except (FileNotFoundError, subprocess.CalledProcessError):
        pytest.skip(f"The git history lacks the released commit {RELEASE}. Use a full clone.")

    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    folder = shared / "first_release"
    try:
        folder.mkdir()  # atomic, so it serves as the lock
    except FileExistsError:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (folder / "finished").exists() and time.monotonic() < deadline:
            time.sleep(0.2)
    else:
        try:
            run_release(folder)
        finally:
            (folder / "finished").touch()
    assert (folder / "recording").exists(), "The release failed. See the first worker's error."
    return folder


@pytest.fixture(scope="module")
def recording(folder):
    recording = pickle.loads((folder / "recording").read_bytes())
    # Otherwise an installed copy ran, and the current code would be compared with itself.
    assert Path(recording["package"]).is_relative_to(folder / "source")
    return recording


# ---- Comparing ----


def is_same(released, current):
    """Numbers agree but for rounding, a dict may have gained keys, and all else is equal."""
    if isinstance(released, dict):
        return isinstance(current, dict) and all(
            key in current and is_same(value, current[key]) for key, value in released.items()
        )
    if isinstance(released, np.ndarray):
        if not isinstance(current, np.ndarray) or released.dtype != current.dtype:
            return False
        return is_same(released.tolist(), current.tolist())
    if isinstance(released, list | tuple):
        if not isinstance(current, list | tuple) or len(released) != len(current):
            return False
        return all(map(is_same, released, current))
    if isinstance(released, Real) and isinstance(current, Real):
        if released != released:  # NaN
            return current != current
        return math.isclose(released, current, rel_tol=1e-9, abs_tol=1e-11)
    return type(released) is type(current) and released == current


def is_accepted(entry, column, released, current):
    return is_same(released, current) or any(
        correction.applies_to(entry, column) and correction.allows(released, current)
        for correction in CORRECTIONS
    )


def differences(entry, released, current):
    """Yield a line for each difference that no correction covers."""
    if not isinstance(released, pd.DataFrame):
        if not is_accepted(entry, None, released, current):
            yield f"{entry}: {released!r:.400} became {current!r:.400}"
        return
    if not released.index.equals(current.index) or released.index.names != current.index.names:
        if not any(c.applies_to(entry, None) and c.allows(released, current) for c in CORRECTIONS):
            yield f"{entry}: the rows {released.index} became {current.index}"
        return
    if not is_same(released.attrs, current.attrs):
        yield f"{entry}: the attrs {released.attrs} became {current.attrs}"
    for column in released:
        if column not in current:
            yield f"{entry}: the column {column!r} is gone"
            continue
        old, new = released[column], current[column]
        if old.dtype != new.dtype and len(old):  # pandas infers no type from no rows
            yield f"{entry}, column {column!r}: {old.dtype} became {new.dtype}"
        for row, before, after in zip(released.index, old, new, strict=True):
            if not is_accepted(entry, column, before, after):
                yield f"{entry}, column {column!r}, row {row!r}: {before!r} became {after!r}"
                break


def assert_as_released(recording, source, results):
    current, problems = dict(results), []
    for name, released in recording["results"][source].items():
        if name in current:
            problems += differences(f"{source}/{name}", released, current[name])
        else:
            problems.append(f"{source}/{name} is gone")
    if problems:
        pytest.fail("\n".join(["Fix these, or see corrections.py:", *problems]), pytrace=False)


def test_the_comparison_notices_all_but_additions_and_corrections():
    table = pd.DataFrame({"baseline_score": [0.8, np.nan], "drop_mean": 0.1, "note": "why"})

    def differs(current, entry="any"):
        return bool(list(differences(entry, table, current)))

    assert not differs(table.assign(added=1))
    assert differs(table.assign(drop_mean=0.1 + 1e-8))
    assert differs(table.fillna(0))
    assert differs(table.drop(columns="note"))
    assert differs(table[::-1])
    assert not differs(table.assign(drop_mean=0.2), "linear_pos_label.pickle/marginal_outage")
    assert differs(table.assign(baseline_score=0.2), "linear_pos_label.pickle/marginal_outage")
    assert not differs(table.assign(note="why; and more"), "auc_drops/opaque")
    assert differs(table.assign(note="other"), "auc_drops/opaque")


# ---- Programs keep working ----


@pytest.mark.parametrize("name", program.SCENARIOS)
def test_the_program_gives_the_released_results(recording, name):
    assert_as_released(recording, name, program.SCENARIOS[name]())


def signature_problems(released, function):
    current = inspect.signature(function).parameters
    order = list(current)
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    for position, (name, kind, default) in enumerate(released):
        if name not in current:
            yield f"{name} is gone"
            continue
        if kind == inspect.Parameter.POSITIONAL_OR_KEYWORD and (
            current[name].kind != kind or order.index(name) != position
        ):
            yield f"{name} is no longer at position {position}"
        if default is not inspect.Parameter.empty and not is_same(default, current[name].default):
            yield f"the default of {name} is no longer {default!r}"
    for name in current.keys() - {name for name, _, _ in released}:
        if current[name].default is inspect.Parameter.empty and current[name].kind not in variadic:
            yield f"{name} is new and required"


def test_released_names_exist_and_take_their_arguments(recording):
    problems = []
    for name, parameters in recording["signatures"].items():
        public = pkgutil.resolve_name(f"concept_sklearn.{name}")
        if "." not in name and name not in cs.__all__:
            problems.append(f"{name}: not in __all__")
        if parameters is not None:
            problems += [f"{name}: {text}" for text in signature_problems(parameters, public)]
    assert not problems


# ---- Files keep opening ----


@pytest.mark.parametrize("name", GRAPH_FILES)
def test_a_released_graph_file_opens(recording, folder, name):
    graph = cs.ConceptGraph.from_file(folder / name)
    assert_as_released(recording, name, program.read_graph(graph))
    assert graph == program.GRAPH


@pytest.mark.parametrize("name", program.REPORTS)
def test_a_released_report_opens(recording, folder, name):
    report = cs.ConceptReport.load(folder / f"{name}.report")
    assert_as_released(recording, f"{name}.report", program.use_report(report))


@pytest.mark.parametrize("name", ["multiclass.report", "report.pickle"])
def test_a_released_report_can_be_shared(folder, name, tmp_path):
    if name.endswith(".pickle"):
        report = pickle.loads((folder / name).read_bytes())
    else:
        report = cs.ConceptReport.load(folder / name)
    assert "Vendor" in repr(report)
    assert report.plot("ablation").data
    report.to_html(tmp_path / "review.html")  # draws every table
    assert "Vendor" in (tmp_path / "review.html").read_text("utf-8")
    report.to_excel(tmp_path / "review.xlsx")
    with pd.ExcelFile(tmp_path / "review.xlsx") as workbook:
        assert set(report) <= set(workbook.sheet_names)


@pytest.mark.parametrize("name", program.PICKLES)
def test_a_released_pickle_works_and_pickles_again(recording, folder, name):
    _, use = program.PICKLES[name]
    file = folder / f"{name}.pickle"
    loaded = pickle.loads(file.read_bytes())
    assert_as_released(recording, file.name, use(loaded))

    # The first results are predictions and contributions, which show that the state came through.
    again = itertools.islice(use(pickle.loads(pickle.dumps(loaded))), 4)
    for entry, current in again:
        released = recording["results"][file.name].get(entry, current)  # a table may be new
        assert not list(differences(f"{file.name}/{entry}", released, current))


# By their released names. One that moves or is renamed needs an alias at its old place.
PICKLED_CLASSES = """
    AblatedScore AgnosticAttribution Attributor Binding Cache ConceptDropout ConceptExplainer
    ConceptGraph ConceptReport ConditionalAblation FitRows Fitted ImportanceShare
    LinearAttribution Link MissingAblation ModelView Node Output PermutationAblation
    RetrainAblation Schema Settings ShapMarginalAblation TreeAttribution _EngineRoute _Frames
    _LinearRoute _NativeRoute _SamplingRoute _SubjectTo _Within
"""


def test_the_pickles_name_every_class_that_the_release_stores(folder):
    named = set()

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("concept_sklearn"):
                named.add(name)
            return super().find_class(module, name)

    for file in folder.glob("*.pickle"):
        Spy(io.BytesIO(file.read_bytes())).load()
    assert named == set(PICKLED_CLASSES.split())


# ---- Corrections ----


@pytest.mark.parametrize("correction", CORRECTIONS, ids=lambda correction: correction.name)
def test_a_correction_is_documented_and_names_real_entries(recording, correction):
    assert f"| {correction.name} |" in (ROOT / "docs" / "compatibility.md").read_text("utf-8")
    results = recording["results"]
    entries = [f"{source}/{name}" for source in results for name in results[source]]
    for pattern in correction.covers:
        assert fnmatch.filter(entries, pattern), f"No entry matches {pattern}"
