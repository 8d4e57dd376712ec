import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the suite already runs one process per core
os.environ.setdefault("OMP_THREAD_LIMIT", "1")  # LightGBM asks for its own number of threads
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import gc

import pytest
from helpers import GRAPH, toy
from hypothesis import settings
from sklearn.tree import DecisionTreeRegressor

from concept_sklearn import ConceptExplainer, feature_correlation
from concept_sklearn._data import _correlate
from concept_sklearn._support.jit import Ledger
from concept_sklearn._trees import _redraw, _shap
from concept_sklearn.datasets import make_credit

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

LEDGERS = [_shap._LEDGER, _redraw._SWEEP_LEDGER, _redraw._WALK_LEDGER, _correlate._LEDGER]


def pytest_sessionstart():
    """Compile the kernels once, before the workers start, as a user's first large job does.

    The rule that chooses kernels then finds them cached, whichever tests ran before.
    """
    if all(ledger._is_cached() for ledger in LEDGERS):
        return
    for ledger in LEDGERS:
        ledger.is_in_use = True
    X, y = toy("regression", missing=True)
    for n_leaves in (4, 200):  # small and large trees have a kernel each
        model = DecisionTreeRegressor(max_leaf_nodes=n_leaves)
        ConceptExplainer(model, GRAPH, cv=2).fit(X, y).report(include=["ablation", "utilization"])
    feature_correlation(GRAPH, X)


def pytest_collection_finish():
    gc.freeze()  # or every full garbage collection walks all the imported libraries
    gc.set_threshold(50_000)  # pandas makes many objects that are freed at once


@pytest.fixture
def kernels_by_size(monkeypatch):
    """Give small jobs the code that needs no kernel, as on a user's first run."""
    monkeypatch.setattr(Ledger, "is_worthwhile", lambda self, work, cost: work.whole > cost)


@pytest.fixture
def client():
    """A fresh Dask cluster for each test, as some leave theirs short of workers."""
    distributed = pytest.importorskip("distributed")
    import dask

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
        # Workers are forked from one process, so that each does not import all this again.
        libraries = ["distributed", "dask.dataframe", "lightgbm", "numba", "concept_sklearn"]
        distributed.utils.get_mp_context().set_forkserver_preload([*libraries, "pytest"])
        with (
            distributed.LocalCluster(n_workers=2, **options) as cluster,
            cluster.get_client() as client,
        ):
            yield client


@pytest.fixture
def credit():
    return make_credit(600)
