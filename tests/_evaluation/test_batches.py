"""An accumulator sees each row's label, weight, group and offset beside its contributions."""

import numpy as np
import pandas as pd
import pytest
from helpers import GRAPH, toy
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

import concept_sklearn as cs
from concept_sklearn._evaluation import Accumulator, _partitioned, population_of
from concept_sklearn.attribution import Attributor, _contributions


def listed(batch, split):
    """Lists add up by joining, so this returns every row that was seen."""
    sample = batch.sample
    frame = sample.X.assign(y=sample.y, weight=batch.weights, group=sample.groups)
    if sample.offset is not None:
        frame["offset"] = sample.offset[:, 0]
    return [frame.assign(explained=batch.values.sum(axis=(1, 2)))]


def seen(explainer, reads, *rows, **options):
    population = population_of(explainer._state(), explainer._workers(), *rows, **options)
    totals = population.add_up({"rows": Accumulator(reads, listed)})
    assert len(totals["rows"]) > 1
    return pd.concat(totals["rows"]).sort_values("a", ignore_index=True)


@pytest.fixture
def frame(monkeypatch):
    monkeypatch.setattr(_contributions, "_MOST_BLOCK_CELLS", 200)  # 40 rows in a batch
    X, y = toy("regression")
    numbers = np.arange(len(X))
    return X.assign(y=y, weight=numbers % 3 / 2, group=numbers // 5, offset=numbers / 100)


def fitted(frame):
    return cs.ConceptExplainer(LinearRegression(), GRAPH).fit(frame[list("abcde")], frame["y"])


def assert_rows_match(found, frame, explainer, columns):
    expected = frame[frame["weight"] > 0].sort_values("a", ignore_index=True)
    pd.testing.assert_frame_equal(found[columns], expected[columns])
    predicted = explainer.predict(expected[list("abcde")])
    np.testing.assert_allclose(found["explained"] + explainer.expected_value_, predicted)


def test_in_memory_without_another_pass_of_the_model(frame, monkeypatch):
    explainer, explained = fitted(frame), []
    values = Attributor.values

    def counted(self, X, *arguments):
        explained.append(len(X))
        return values(self, X, *arguments)

    monkeypatch.setattr(Attributor, "values", counted)
    beside = {"sample_weight": frame["weight"], "groups": frame["group"], "offset": frame["offset"]}
    found = seen(explainer, "contributions", frame[list("abcde")], frame["y"], **beside)
    assert sum(explained) == len(found)
    assert_rows_match(found, frame, explainer, list(frame))


def test_held_out_contributions_stand_beside_their_own_rows(frame):
    cv = KFold(3, shuffle=True, random_state=0)
    found = seen(fitted(frame), "held-out contributions", None, cv=cv).set_index("y")
    X, y = frame[list("abcde")], frame["y"]
    for train, test in cv.split(X):
        predicted = LinearRegression().fit(X.iloc[train], y[train]).predict(X.iloc[test])
        # Each fold's contributions are moved to a common centre, by one constant.
        assert np.ptp(found.loc[y[test], "explained"] - predicted) < 1e-9


def test_in_partitions(frame, monkeypatch):
    dd = pytest.importorskip("dask.dataframe")
    monkeypatch.setattr(_partitioned, "_MOST_SAMPLED", 50)
    explainer, parts = fitted(frame), dd.from_pandas(frame, npartitions=3)
    beside = {"sample_weight": parts["weight"], "offset": parts["offset"]}
    found = seen(explainer, "contributions", parts[list("abcde")], parts["y"], **beside)
    assert_rows_match(found, frame, explainer, list(frame.drop(columns="group")))
