import numpy as np
import pandas as pd
import pytest

from concept_sklearn import column_missing_rate, feature_counts, importance_sum
from concept_sklearn._data import bind


def test_shared_column_counts_once_and_is_split():
    tree = {"R": {"Meaning": ["x", "y"], "Vendor": ["x"]}}
    assert feature_counts(tree).loc["R", "count"] == 2
    sums = importance_sum(tree, ["x", "y"], [4.0, 1.0])["importance_sum"]
    assert sums[["R", "R/Meaning", "R/Vendor"]].tolist() == [5, 3, 2]


def test_binding():
    X = pd.DataFrame({"Salary ": [1, None], "loans": [1, 2], "extra": [None, None], "age": [1, 2]})
    tree = {"R": {"I": ["salary", "lons"], "A": ["a*"]}}
    with pytest.warns(UserWarning, match=r"'lons' \(closest column: 'loans'\)") as caught:
        rates = column_missing_rate(tree, X)["column_missing_rate"]
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert rates[["R/I", "R/(unassigned)/extra", "R/A/a*"]].tolist() == [0.5, 1, 0]
    assert np.isnan(rates["R/I/lons"])
    with pytest.raises(ValueError, match="lons"):
        column_missing_rate(tree, X, on_unknown="raise")
    with pytest.raises(ValueError, match=r"No leaf.*integer positions"):
        column_missing_rate(tree, np.ones((2, 2)), on_unknown="ignore")
    by_position = column_missing_rate({"R": [1, 0]}, np.array([[np.nan, 1.0]]))
    assert by_position.loc[["R/1", "R/0"], "column_missing_rate"].tolist() == [0, 1]


def test_a_glob_ignores_spaces_around_names():
    binding = bind({"M": {"A": ["a? "], "B": ["*_b"]}}, ["a1", " a2", "x_b\xa0"], 3, "raise")
    assert [binding.columns[node].tolist() for node in binding.find(["A", "B"])] == [[0, 1], [2]]
