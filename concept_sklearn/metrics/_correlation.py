"""How closely a concept's columns move together, and with those outside it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._data import Binding, CorrelationMethod, TableLike, associations, null_mask
from .._support.messages import check_choice
from .._support.numbers import ratio
from .._support.parallel import SERIAL, Workers
from .._support.types import OnUnknown
from ..attribution import Contributions
from ..graph import GraphLike
from ._inputs import Importances, Names, bind_rows, bind_values


def feature_correlation(
    graph: GraphLike,
    X: TableLike,
    *,
    method: CorrelationMethod = "spearman",
    matrix: str | None = None,
    on_unknown: OnUnknown = "warn",
) -> pd.DataFrame:
    """Summarise the correlations between the columns of each node.

    Pairs use the rows where both are present. Unordered categories use Cramér's V with each
    other and the correlation ratio with the rest. A constant column gives NaN.

    Parameters
    ----------
    graph : ConceptGraph, dict or path
        The concept tree.
    X : DataFrame, array or sparse matrix
        The rows.
    method : {"spearman", "pearson"}
        The correlation for numbers and ordered categories.
    matrix : {None, "features", "concepts"}
        Return instead the square frame of columns in graph order, or of top-level concepts.
    on_unknown : {"warn", "raise", "ignore"}
        What to do when leaves and columns do not match up.

    Returns
    -------
    DataFrame
        ``size``, ``mean_abs``, ``median_abs``, ``min``, ``max``, ``mean_abs_outside``,
        ``closest`` and ``closest_mean_abs`` per path.

    Examples
    --------
    >>> import pandas as pd
    >>> from concept_sklearn import feature_correlation
    >>> X = pd.DataFrame({"a": [1, 2, 3, 4], "b": [9, 7, 4, 1]})
    >>> round(float(feature_correlation({"Pair": ["a", "b"]}, X).loc["Pair", "min"]), 6)
    -1.0
    """
    binding, X = bind_rows(graph, X, None, on_unknown)
    return Correlations(binding, associations(X, method)).view(matrix)


def nullity_correlation(
    graph: GraphLike,
    X: TableLike,
    *,
    method: CorrelationMethod = "spearman",
    matrix: str | None = None,
    on_unknown: OnUnknown = "warn",
) -> pd.DataFrame:
    """As `feature_correlation`, on where the values are missing: do they go missing together?"""
    binding, X = bind_rows(graph, X, None, on_unknown)
    check_choice("method", method, ("spearman", "pearson"))
    return Correlations.of_mask(binding, null_mask(X)).view(matrix)


def shap_correlation(
    graph: GraphLike,
    feature_names: Names,
    shap_values: Importances,
    *,
    method: CorrelationMethod = "spearman",
    matrix: str | None = None,
    on_unknown: OnUnknown = "warn",
) -> pd.DataFrame:
    """As `feature_correlation`, on contributions: does the model use them in the same way?

    With several classes, the correlations are averaged over classes. ``matrix="concepts"``
    correlates the top-level concepts' row sums, which shows substitutes.
    """
    binding, values = bind_values(graph, feature_names, shap_values, on_unknown, need_rows=True)
    return Correlations.of_contributions(binding, values, method).view(matrix)


class Correlations:
    """A matrix over columns, and its summaries per node."""

    def __init__(self, binding: Binding, matrix: np.ndarray, top: np.ndarray | None = None) -> None:
        self.binding, self.matrix, self.top = binding, matrix, top

    @classmethod
    def of_mask(cls, binding: Binding, mask: np.ndarray | sparse.csr_array) -> Correlations:
        return cls(binding, associations(mask, "pearson"))  # ranking changes nothing for two values

    @classmethod
    def of_contributions(
        cls,
        binding: Binding,
        contributions: Contributions,
        method: CorrelationMethod = "spearman",
        workers: Workers = SERIAL,
    ) -> Correlations:
        def over_classes(values: np.ndarray) -> np.ndarray:
            total: Any = 0
            count: Any = 0
            for k in range(values.shape[2]):
                one = associations(values[:, :, k], method, workers)
                total, count = total + np.nan_to_num(one), count + ~np.isnan(one)
            return ratio(total, count)

        top = contributions.collect(lambda block: binding.roll_up(block, binding.cut(1)))
        return cls(binding, over_classes(contributions.collect()), over_classes(top))

    def view(self, matrix: str | None) -> pd.DataFrame:
        if matrix is None:
            return self.table()
        check_choice("matrix", matrix, ("features", "concepts"))
        return self.features() if matrix == "features" else self.concepts()

    def features(self) -> pd.DataFrame:
        order = self.binding.order
        names = [self.binding.names[j] for j in order]
        return pd.DataFrame(self.matrix[np.ix_(order, order)], names, names, copy=False)

    def concepts(self) -> pd.DataFrame:
        nodes = self.binding.cut(1)
        values = self.top
        if values is None:
            members = self.binding.members[:, nodes]
            values = ratio(*(members.T @ part @ members for part in self._strengths()))
        paths = [self.binding.paths[node] for node in nodes]
        return pd.DataFrame(values, pd.Index(paths, name="path"), paths)

    def _strengths(self) -> tuple[np.ndarray, np.ndarray]:
        """Return absolute values, and where they are defined, without a column's own pair."""
        defined = ~np.isnan(self.matrix)
        np.fill_diagonal(defined, False)
        return np.where(defined, np.abs(self.matrix), 0), defined

    def table(self) -> pd.DataFrame:
        binding = self.binding
        strength, defined = self._strengths()
        n_nodes = len(binding.paths)
        stats = np.full((n_nodes, 6), np.nan)
        closest: list[str | None] = [None] * n_nodes
        by_node = binding.members.T.tocsr()
        for node, columns in enumerate(binding.columns):
            pairs = self.matrix[np.ix_(columns, columns)]
            pairs = pairs[np.triu(~np.isnan(pairs), 1)]
            if len(pairs):
                sizes = np.abs(pairs)
                stats[node, :4] = sizes.mean(), np.median(sizes), pairs.min(), pairs.max()
            sums, counts = strength[columns].sum(axis=0), defined[columns].sum(axis=0)
            sums[columns] = counts[columns] = 0
            if counts.any():
                stats[node, 4] = sums.sum() / counts.sum()
                best, stats[node, 5] = self._closest(node, ratio(by_node @ sums, by_node @ counts))
                closest[node] = None if best is None else binding.paths[best]
        names = ("mean_abs", "median_abs", "min", "max", "mean_abs_outside")
        return binding.frame(
            size=binding.counts,
            **dict(zip(names, stats.T, strict=False)),
            closest=closest,
            closest_mean_abs=stats[:, 5],
        )

    def _closest(self, node: int, means: np.ndarray) -> tuple[int | None, float]:
        """Compare like with like where possible: one column nearly always beats a concept's mean.

        The node's own columns are left out of ``means``, which rules out its descendants.
        """
        binding, ancestor = self.binding, node
        while ancestor >= 0:
            means[ancestor], ancestor = np.nan, binding.parents[ancestor]
        alike = np.where(binding.is_concept == binding.is_concept[node], means, np.nan)
        for candidates in (alike, means):
            if not np.isnan(candidates).all():
                best = int(np.nanargmax(candidates))
                return best, float(candidates[best])
        return None, np.nan
