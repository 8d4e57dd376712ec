import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the suite already runs one process per core
os.environ.setdefault("OMP_THREAD_LIMIT", "1")  # LightGBM asks for its own number of threads
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from concept_sklearn._support.jit import Ledger
from concept_sklearn.datasets import make_credit

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def kernels_by_size_alone(monkeypatch, request):
    """Otherwise the path that a test takes would depend on the tests before it."""
    if "with_ledger" not in request.keywords:
        monkeypatch.setattr(Ledger, "is_worthwhile", lambda self, work, cost: work.whole > cost)


@pytest.fixture
def credit():
    return make_credit(600)
