"""Training a model to cope with outages."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from ._data import (
    Schema,
    TableLike,
    Vector,
    bind,
    concat_rows,
    fill_columns,
    flat_graph,
    labels_of,
    take_rows,
)
from ._libraries import library_of, steps_before, wrappers_of
from ._lineage import unread_columns
from ._model import Trainer, Wrapper, is_frozen, parts_of
from ._support.numbers import as_seed, check_between
from ._support.types import OnUnknown, RandomState
from .ablation import FILL_ADVICE, FillValue, fill_values
from .graph import GraphLike


class ConceptDropout(Wrapper):
    """Train a model to cope with outages, by adding copies of rows in which a concept is blank.

    A model that has never seen a feed missing can answer wildly on the day that it is. After `fit`,
    this wrapper predicts as the wrapped estimator does.

    A row and its copy must not land on both sides of a split. So a search, a calibration or a tuned
    threshold inside this wrapper is refused. Put it outside, or give it ``groups`` and a splitter
    that uses them. For early stopping, pass an ``eval_set`` for the same reason.

    Parameters
    ----------
    estimator : estimator
        The classifier or regressor to clone and fit. It cannot be frozen.
    graph : ConceptGraph, dict or path, optional
        The concept tree. By default, each column is a leaf of its own.
    concepts : str or list of str, optional
        The concepts that can be lost, by default the top-level ones. Each one adds training
        rows, so name only those that can fail.
    rate : float
        For each concept, the share of rows that is copied with it blanked.
    fill_value : scalar, "median" or dict
        What an outage sends, as in `MissingAblation`.
    on_unknown : {"warn", "raise", "ignore"}
        What to do when a leaf has no column, or a column has no leaf.
    random_state : int or None
        The seed for choosing the rows to copy.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone.
    blanked_columns_ : ndarray of int
        The positions of the columns that were missing in the copies.

    Examples
    --------
    >>> from sklearn.ensemble import HistGradientBoostingClassifier
    >>> from concept_sklearn import ConceptDropout
    >>> from concept_sklearn.datasets import make_credit
    >>> X, y, graph = make_credit(500)  # synthetic
    >>> model = ConceptDropout(HistGradientBoostingClassifier(max_iter=5), graph, ["Income"])
    >>> X.columns[model.fit(X, y).blanked_columns_].tolist()
    ['salary', 'savings', 'debt_ratio']
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        graph: GraphLike | None = None,
        concepts: str | Iterable[str] | None = None,
        rate: float = 0.3,
        *,
        fill_value: FillValue = np.nan,
        on_unknown: OnUnknown = "warn",
        random_state: RandomState = 0,
    ) -> None:
        self.estimator = estimator
        self.graph = graph
        self.concepts = concepts
        self.rate = rate
        self.fill_value = fill_value
        self.on_unknown = on_unknown
        self.random_state = random_state

    def fit(self, X: TableLike, y: Vector, **params: object) -> ConceptDropout:
        """Fit a clone on the rows and their blanked copies. Per-row parameters are copied too."""
        X, y = self._check_fit_input(X, y, params)
        check_between("rate", self.rate, 0, 1)
        if is_frozen(self._given()):
            raise ValueError("ConceptDropout cannot train a frozen model. Pass it unfrozen.")
        if not any(name.endswith("groups") for name in params):  # copies keep their row's group
            _check_no_inner_folds(self._given())
        if sparse.issparse(X) and not self.__sklearn_tags__().input_tags.sparse:
            raise TypeError("This estimator cannot take blanked sparse rows. Pass dense X.")
        labels, (n_rows, n_columns) = labels_of(X), X.shape
        graph = flat_graph(labels, n_columns) if self.graph is None else self.graph
        binding = bind(graph, labels, n_columns, self.on_unknown)
        rng = np.random.default_rng(as_seed(self.random_state))
        parts, sources, blanked = [X], [np.arange(n_rows)], set[int]()
        for node in binding.find(self.concepts):
            columns = binding.columns[node]
            values = fill_values(self.fill_value, X, binding.names, columns)
            if len(rows := np.sort(rng.permutation(n_rows)[: round(self.rate * n_rows)])):
                parts.append(fill_columns(take_rows(X, rows), columns, values))
                sources.append(rows)
                blanked.update(columns[pd.isna(values)].tolist())
        rows = np.concatenate(sources)
        routed = self._route("fit", params)
        trainer = Trainer(self.estimator, routed, is_refit=False).take(rows, n_rows)
        try:
            model = trainer(concat_rows(parts), take_rows(y, rows))
        except ValueError as error:
            if blanked and "nan" in str(error).casefold():
                raise ValueError(f"{str(error).splitlines()[0]} {FILL_ADVICE}") from error
            raise
        self.blanked_columns_ = np.array(sorted(blanked), dtype=int)
        schema = Schema(X)
        self._store(model, labels, schema)
        # Only levels are stored of a column, so without any there is no need to trace the steps.
        has_levels = any(isinstance(form.dtype, pd.CategoricalDtype) for form in schema.forms)
        self._unread = unread_columns(steps_before(wrappers_of(model)), X) if has_levels else []
        return self

    def _unread_columns(self) -> list[int]:
        return self._unread

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        library = library_of(wrappers_of(self.estimator)[-1])
        if pd.isna(self.fill_value) is True and not library.takes_sparse_nan:
            tags.input_tags.sparse = False
        return tags


def _check_no_inner_folds(estimator: BaseEstimator) -> None:
    """Refuse a search, a calibration or the like, which would be scored on copies of its rows."""
    for part in parts_of(estimator):
        if {"cv", "estimator"} <= part.get_params(deep=False).keys():
            name = type(part).__name__
            raise ValueError(
                f"Inside ConceptDropout, {name} would train on a row and be scored on its copy. "
                f"Put it outside, as {name}(ConceptDropout(estimator, ...), ...)."
            )
