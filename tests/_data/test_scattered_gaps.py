"""Spearman's correlation where columns have gaps of their own, by the kernel and without it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from concept_sklearn._data import _correlate, associations
from concept_sklearn._support import jit
from concept_sklearn._support.parallel import Workers


def awkward_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 20)) + rng.normal(size=(300, 1))
    X[:, ::3] = X[:, ::3].round()  # ties, with zeros of both signs
    X[:, :10][rng.random((300, 10)) < np.linspace(0.01, 0.9, 10)] = np.nan
    X[:150, 10:14] = np.nan  # a tile
    X[151:, 14] = np.nan  # shares one row with it
    X[150:, 15] = np.nan  # shares none
    X[150:, 16] = 1  # constant on its rows
    X[:, 17], X[:, 18] = np.nan, 2
    return pd.DataFrame(X)


@pytest.mark.parametrize("route", ["products", "kernel", "blocks on threads", "failed kernel"])
@pytest.mark.usefixtures("kernels_by_size")
def test_every_route_equals_pandas(route, monkeypatch):
    X = awkward_columns()
    monkeypatch.setattr(jit, "_failures", {})
    if route != "products":
        monkeypatch.setattr(_correlate, "_COMPILE_CELLS", 0)
    if route == "blocks on threads":
        monkeypatch.setattr(_correlate, "_TILE_CELLS", 3 * len(X))
        monkeypatch.setattr(_correlate, "_THREAD_ROWS", 0)
    if route == "failed kernel":
        jit._failures["correlation"] = "numba is broken"
    ours = associations(X, workers=Workers(2))
    np.testing.assert_allclose(ours, X.corr("spearman"), atol=1e-14, rtol=0)
    assert bool(jit.failure_of("correlation")) == (route == "failed kernel")


def test_a_first_small_job_does_not_import_numba(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    code = """
import sys
import numpy as np
from concept_sklearn._data import associations
X = np.random.default_rng(0).random((1000, 20))
associations(np.where(X < 0.05, np.nan, X))
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
