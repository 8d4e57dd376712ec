"""A step that drops concepts."""

from __future__ import annotations

from collections.abc import Iterable

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from .._data import TableLike, Vector, as_table, bind, flat_graph, labels_of, record_columns
from ..graph import GraphLike
from ._candidates import columns_only_in
from ._kept import KeepsColumns, KeptColumns


class ConceptFilter(KeepsColumns, BaseEstimator):
    """Drop the columns of some concepts, as a step of a Pipeline.

    Search over ``drop`` to try a model with and without a feed. A column that a kept concept shares
    stays. Later steps must not ask for a dropped column by name.

    Parameters
    ----------
    graph : ConceptGraph, dict or path, optional
        The concept tree. By default, each column is a leaf of its own.
    drop : str or list of str
        The paths or unique names of the concepts to drop.

    Examples
    --------
    >>> from concept_sklearn import ConceptFilter
    >>> from concept_sklearn.datasets import make_credit
    >>> X, y, graph = make_credit(100)  # synthetic
    >>> kept = ConceptFilter(graph, drop=["Vendor"]).fit_transform(X)
    >>> X.columns.difference(kept.columns).tolist()
    ['vendor_alerts', 'vendor_cash_flow', 'vendor_score']
    """

    def __init__(self, graph: GraphLike | None = None, drop: str | Iterable[str] = ()) -> None:
        self.graph = graph
        self.drop = drop

    def fit(self, X: TableLike, y: Vector | None = None) -> ConceptFilter:
        """Find the concepts' columns in X."""
        X = as_table(X)
        labels, n_columns = labels_of(X), X.shape[1]
        graph = flat_graph(labels, n_columns) if self.graph is None else self.graph
        binding = bind(graph, labels, n_columns)
        keys = [self.drop] if isinstance(self.drop, str) else list(self.drop or ())
        dropped = columns_only_in(binding, binding.find(keys) if keys else [])
        if len(dropped) == n_columns:
            raise ValueError("Dropping these concepts leaves no column. Keep at least one.")
        self._kept = KeptColumns(X, dropped)
        record_columns(self, labels, n_columns)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags
