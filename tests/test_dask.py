import os

import joblib
import pandas as pd
import pytest
from helpers import FAST, GRAPH, toy
from lightgbm import LGBMClassifier

from concept_sklearn import ConceptExplainer, PermutationAblation

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def explainer(ablation):
    return ConceptExplainer(LGBMClassifier(**FAST), GRAPH, ablation=ablation, cv=3, n_jobs=-1)


def test_equal_to_serial_and_rows_are_sent_once(client, monkeypatch):
    from concept_sklearn.ablation import Study

    sent = []
    monkeypatch.setattr(
        Study, "__getstate__", lambda self: sent.append(1) or vars(self), raising=False
    )
    fitted = explainer(["permutation", "retrain"]).fit(*toy())
    with joblib.parallel_config(backend="dask"), distributed.get_task_stream() as stream:
        report = fitted.report()
    assert report == fitted.set_params(n_jobs=1).report()
    assert len({task["worker"] for task in stream.data}) == 2
    assert len(sent) == 1


def test_a_worker_killed_midway(client, tmp_path):
    marker, parent = tmp_path / "killed", os.getpid()

    class Fatal(PermutationAblation):
        name = "permutation"

        def ablate(self, context, columns, rng):
            if os.getpid() != parent and columns.tolist() == [3]:
                try:
                    marker.touch(exist_ok=False)
                    os._exit(1)
                except FileExistsError:
                    pass
            return super().ablate(context, columns, rng)

    with joblib.parallel_config(backend="dask"):
        report = explainer(Fatal()).fit(*toy()).report()
    assert marker.exists()
    assert report == explainer("permutation").fit(*toy()).report()


def test_transform_over_partitions(client):
    import dask.dataframe as dd

    X, y = toy()
    fitted = explainer(None).set_params(n_jobs=None).set_output(transform="pandas").fit(X, y)
    scores = dd.from_pandas(X, npartitions=3).map_partitions(
        fitted.transform, meta=fitted.transform(X[:1])
    )
    pd.testing.assert_frame_equal(scores.compute(), fitted.transform(X))
