"""Conformance checks for ablation strategies written outside this library."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

from ._data import Table, copy_rows, fingerprint, labels_of, take_columns
from .ablation import BaseAblation, InputAblation
from .metrics import auc_drop

__all__ = ["check_ablation"]

_NAMES = ["a", "b", "c", "unused"]
_GRAPH = {"Model": {"Signal": ["a", "b"], "Other": ["c"], "Unused": ["unused"]}}


def check_ablation(strategy: BaseAblation) -> None:
    """Test that a strategy of your own keeps the rules, on small synthetic data.

    A strategy must clone, work on arrays and frames and for classifiers and regressors, leave its
    input and itself unchanged, take all randomness from ``rng``, and give the same result on
    several threads. `InputAblation.perturb` must keep the container, its labels and the columns
    outside the concept.

    Parameters
    ----------
    strategy : BaseAblation
        An instance, as you would pass it to ``ablation=``.

    Raises
    ------
    AssertionError
        It names the first rule that the strategy breaks.

    Examples
    --------
    >>> from concept_sklearn.testing import check_ablation
    >>> from concept_sklearn import InputAblation
    >>> class Careless(InputAblation):
    ...     def perturb(self, X, columns, rng):
    ...         X[:, columns] = 0
    ...         return X
    >>> check_ablation(Careless())
    Traceback (most recent call last):
    AssertionError: The strategy must not modify X in place.
    """
    _require(isinstance(strategy, BaseAblation), "must be an instance of a BaseAblation subclass")
    try:
        strategy = clone(strategy)
    except Exception as error:
        _require(False, f"must clone, with an __init__ that only stores its arguments ({error})")
    state = repr(vars(strategy))
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 4))
    values[::10, 2] = np.nan
    target = 2 * values[:, 0] + values[:, 1] + 0.3 * rng.normal(size=300)
    for X in (values, pd.DataFrame(values, rng.permutation(300), _NAMES)):
        if isinstance(strategy, InputAblation):
            _check_perturb(strategy, X)
        _check_scores(strategy, X, target, Ridge(), "r2")
        _check_scores(strategy, X, target > 0, LogisticRegression(), "roc_auc")
    _require(repr(vars(strategy)) == state, "must keep no state between calls")


def _check_perturb(strategy: InputAblation, original: Table) -> None:
    X = copy_rows(original)
    changed = strategy.perturb(X, np.array([0, 1]), np.random.default_rng(0))
    _require(fingerprint(X, None) == fingerprint(original, None), "must not modify X in place")
    _require(
        type(changed) is type(X) and changed.shape == X.shape,
        "must return the container and shape that it was given",
    )
    _require(labels_of(changed) == labels_of(X), "must keep the column names")

    def same(columns: list[int]) -> bool:
        before, after = (np.asarray(take_columns(table, columns), float) for table in (X, changed))
        return np.array_equal(before, after, equal_nan=True)

    _require(same([2, 3]), "must leave the columns outside the concept as they are")
    _require(not same([0, 1]), "changed nothing (assigning a shuffled frame realigns on the index)")


def _check_scores(
    strategy: BaseAblation, X: Table, y: np.ndarray, final: BaseEstimator, metric: str
) -> None:
    model = make_pipeline(make_column_transformer((SimpleImputer(), [0, 1, 2])), final).fit(X, y)
    before = fingerprint(X, y)

    def drops(n_jobs: int) -> pd.Series:
        options: dict[str, Any] = {
            "strategy": strategy,
            "metric": metric,
            "X_train": X,
            "y_train": y,
        }
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            table = auc_drop(_GRAPH, model, X, y, _NAMES, n_jobs=n_jobs, **options)
        return table["auc_drop_mean"].iloc[1:]

    first = drops(1)
    _require(fingerprint(X, y) == before, "must not modify X or y in place")
    _require(bool(first.notna().all()), "must give a score for every concept")
    if not np.allclose(first, drops(2), atol=1e-12):
        # A second run on one thread tells the two causes apart.
        _require(np.allclose(first, drops(1), atol=1e-12), "must take all its randomness from rng")
        _require(False, "must give the same result on two threads")


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise AssertionError(f"The strategy {rule}.")
