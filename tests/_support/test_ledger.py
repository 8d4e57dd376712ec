import os
import subprocess
import sys

import pytest

from concept_sklearn._support.jit import JobSize, Ledger


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    path = tmp_path / "doubling.py"
    path.write_text("import numba\n\n@numba.njit(cache=True)\ndef double(x):\n    return 2 * x\n")
    return path


def test_small_jobs_add_up_to_the_cost_of_compiling(source):
    ledger = Ledger(source, "double")
    answers = [ledger.is_worthwhile(JobSize(40, 40), cost=100) for _ in range(5)]
    assert answers == [False, False, False, True, True]


def test_the_folds_of_one_small_job_do_not(source):
    ledger = Ledger(source, "double")
    assert not any(ledger.is_worthwhile(JobSize(100, 20), cost=100) for _ in range(5))


def test_after_a_large_job_every_job_uses_the_kernel(source):
    ledger = Ledger(source, "double")
    assert ledger.is_worthwhile(JobSize(101, 1), cost=100)
    assert ledger.is_worthwhile(JobSize(1, 1), cost=100)


@pytest.mark.parametrize("has_own_folder", [False, True])
def test_numbas_cache_is_found_until_the_source_changes(source, has_own_folder, monkeypatch):
    if has_own_folder:
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(source.parent / "cache"))
    code = "import doubling; doubling.double(1)"
    subprocess.run([sys.executable, "-c", code], cwd=source.parent, check=True)
    assert Ledger(source, "double").is_worthwhile(JobSize(1, 1), cost=100)
    later = source.stat().st_mtime + 3600
    os.utime(source, (later, later))
    assert not Ledger(source, "double").is_worthwhile(JobSize(1, 1), cost=100)
