import os
import signal
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import FAST, GRAPH, encoded, toy
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression

from concept_sklearn import ConceptExplainer, PermutationAblation
from concept_sklearn._support.parallel import Workers

distributed = pytest.importorskip("distributed")


def explainer(ablation):
    return ConceptExplainer(LGBMClassifier(**FAST), GRAPH, ablation=ablation, cv=3, n_jobs=-1)


def test_equal_to_serial_and_rows_are_sent_once(client, monkeypatch):
    from concept_sklearn._evaluation._folds import Common

    pickled = []  # the scheduler runs in this process too, and passes on a copy of its own
    monkeypatch.setattr(
        Common, "__getstate__", lambda self: pickled.append(self) or vars(self), raising=False
    )
    fitted = explainer(["permutation", "retrain"]).fit(*toy())
    with joblib.parallel_config(backend="dask"), distributed.get_task_stream() as stream:
        report = fitted.report()
    assert report == fitted.set_params(n_jobs=1).report()
    assert len({task["worker"] for task in stream.data if "batch" in task["key"]}) == 2
    assert sum(common is pickled[0] for common in pickled) == 1


def test_a_models_own_joblib_calls_stay_on_their_worker(client):
    """Sent back to the cluster, a ColumnTransformer's calls deadlock the workers."""
    model = encoded(LogisticRegression())
    fitted = explainer("permutation").set_params(estimator=model).fit(*toy())
    with joblib.parallel_config(backend="dask"), distributed.get_task_stream() as stream:
        report = fitted.report()
    assert report == fitted.set_params(n_jobs=1).report()
    batches = [task["key"] for task in stream.data if "batch" in task["key"]]
    assert batches
    assert [key for key in batches if not key.startswith("batch_of__run_")] == []


def die_once(marker, workers):
    """The first caller kills ``workers`` and itself."""
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return
    for pid in set(workers) - {os.getpid()}:
        os.kill(pid, signal.SIGTERM)
    os._exit(1)


@pytest.mark.parametrize("victims", ["one", "all"])
def test_workers_killed_midway(client, tmp_path, victims):
    marker, parent = tmp_path / "killed", os.getpid()
    others = list(client.run(os.getpid).values()) if victims == "all" else []

    class Fatal(PermutationAblation):
        name = "permutation"

        def ablate(self, context, columns, rng):
            if os.getpid() != parent and columns.tolist() == [3]:
                die_once(marker, others)
            return super().ablate(context, columns, rng)

    with joblib.parallel_config(backend="dask"):
        report = explainer(Fatal()).fit(*toy()).report()
    assert marker.exists()
    assert report == explainer("permutation").fit(*toy()).report()


def test_large_arguments_outlive_every_worker_and_raise_no_warning(client, tmp_path):
    pids, workers = list(client.run(os.getpid).values()), Workers(-1)

    def total(shared, plain, k):
        die_once(tmp_path / "killed", pids)
        return shared.sum() + plain.sum() + k

    with joblib.parallel_config(backend="dask"), warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        shared, plain = workers.share(np.ones(2_000_000)), np.ones(1000)
        totals = workers.map(total, [(shared, plain, k) for k in range(4)], "")
    assert totals == [2_001_000 + k for k in range(4)]


def test_a_cluster_that_shrinks_to_one_worker(client):
    workers = Workers(-1)
    with joblib.parallel_config(backend="dask"):
        shared = workers.share(np.arange(5))
        client.retire_workers(list(client.ncores())[:1], close_workers=True)
        assert workers.count == 1
        assert workers.map(np.dot, [(shared, np.full(5, k)) for k in (1, 2)], "") == [10, 20]


def test_transform_over_partitions(client):
    import dask.dataframe as dd

    X, y = toy()
    fitted = explainer(None).set_params(n_jobs=None).set_output(transform="pandas").fit(X, y)
    scores = dd.from_pandas(X, npartitions=3).map_partitions(
        fitted.transform, meta=fitted.transform(X[:1])
    )
    pd.testing.assert_frame_equal(scores.compute(), fitted.transform(X))
