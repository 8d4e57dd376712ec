"""What each concept holds, what it weighs, and whether it is used."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .._data import Binding, node_frame
from .._support.messages import check_choice, warn
from .._support.numbers import check_between, ratio, variance_of_mean
from .._support.types import OnUnknown
from ..attribution import Contributions
from ..graph import GraphLike, as_graph
from ._clusters import Clusters, sizes_per_node
from ._inputs import Aggregation, Importances, Names, bind_values


def feature_counts(graph: GraphLike) -> pd.DataFrame:
    """Count the distinct columns below each node.

    Returns
    -------
    DataFrame
        ``count`` per path.

    Examples
    --------
    >>> feature_counts({"Risk": {"Income": ["salary", "debt"]}})["count"].tolist()
    [2, 2, 1, 1]
    """
    graph = as_graph(graph)
    return node_frame(graph, count=[len(graph.descendant_features(n.path)) for n in graph.nodes])


def counts_table(binding: Binding) -> pd.DataFrame:
    """As `feature_counts`, with globs expanded."""
    absent, graph = set(binding.absent), binding.graph
    extra = [len(absent.intersection(graph.descendant_features(p))) for p in binding.paths]
    return binding.frame(count=binding.counts + extra)


def importance_sum(
    graph: GraphLike,
    feature_names: Names,
    importances: Importances,
    *,
    signed: bool = False,
    agg: Aggregation = "mean",
    on_unknown: OnUnknown = "warn",
) -> pd.DataFrame:
    """Sum per-column importances up the tree.

    Parameters
    ----------
    graph : ConceptGraph, dict or path
        The concept tree.
    feature_names : list or None
        The name of each column of ``importances``. None takes them from ``importances``.
    importances : array or shap.Explanation
        Shape (features,), (rows, features) or (rows, features, classes).
    signed : bool
        Keep signs instead of taking absolute values.
    agg : {"mean", "sum"}
        How to collapse rows.
    on_unknown : {"warn", "raise", "ignore"}
        What to do when leaves and columns do not match up.

    Returns
    -------
    DataFrame
        ``importance_sum``, its standard error ``importance_se``, ``importance_share`` of the
        root, ``importance_net`` (from absolute row sums) and ``feature_count`` per path.

    Examples
    --------
    >>> frame = importance_sum({"Risk": ["a", "b"]}, ["a", "b"], [[1.0, -1.0], [3.0, -1.0]])
    >>> frame[["importance_sum", "importance_net"]].loc["Risk"].tolist()
    [3.0, 1.0]
    """
    binding, contributions = bind_values(graph, feature_names, importances, on_unknown)
    return Importance(binding, contributions, signed, agg).table()


def utilization(
    graph: GraphLike,
    feature_names: Names,
    importances: Importances,
    *,
    threshold: float = 0.0,
    signed: bool = False,
    agg: Aggregation = "mean",
    on_unknown: OnUnknown = "warn",
) -> pd.DataFrame:
    """Say which nodes the model uses. Other arguments are as in `importance_sum`.

    Parameters
    ----------
    threshold : float
        A column is used if its absolute importance exceeds this. A concept is if any column is.

    Returns
    -------
    DataFrame
        ``is_used``, ``used_feature_count``, ``feature_count`` and ``importance_sum`` per path.
    """
    binding, contributions = bind_values(graph, feature_names, importances, on_unknown)
    return Importance(binding, contributions, signed, agg).utilization(threshold)


class Importance:
    """Contributions collapsed over rows, in one pass."""

    def __init__(
        self,
        binding: Binding,
        values: Contributions,
        signed: bool = False,
        agg: Aggregation = "mean",
    ) -> None:
        check_choice("agg", agg, ("mean", "sum"))
        self.binding = binding
        weights = values.row_weights()
        scale = weights.sum() if agg == "sum" else 1
        weights = weights / weights.sum()
        per_column, net = np.zeros(values.shape[1]), np.zeros(len(binding.paths))
        origin, moments = np.zeros_like(net), np.zeros((2, len(net)))
        for rows, block in values:
            if not (signed or values.has_rows) and block.min() < 0:
                warn(
                    "Some importances are negative, and were made absolute. "
                    "Pass signed=True to keep signs."
                )
            w = weights[rows]
            cells = (block if signed else np.abs(block)).mean(axis=2)
            per_column += w @ cells
            net += w @ np.abs(binding.roll_up(block)).mean(axis=2)
            per_node = cells @ binding.shares
            if rows.start == 0:
                origin = per_node[0].copy()  # squares about a nearby point keep their precision
            per_node -= origin
            moments += [w**2 @ per_node, w**2 @ per_node**2]
        total = per_column @ binding.shares
        variance = variance_of_mean(moments[0], moments[1], total - origin, (weights**2).sum())
        self.note = ""
        if values.groups is not None:
            assert not signed  # only a report has groups
            variance = _variance_over_groups(binding, values, values.groups, weights, total)
            if np.isnan(variance).all():
                self.note = "importance_se needs at least two groups"
        self.per_column, self.total = scale * per_column, scale * total
        self.net = scale * net if values.has_rows else np.full(len(net), np.nan)
        self.error = scale * np.sqrt(variance)

    def table(self) -> pd.DataFrame:
        return self.binding.frame(
            importance_sum=self.total,
            importance_se=self.error,
            importance_share=ratio(self.total, self.total[0]),
            importance_net=self.net,
            feature_count=self.binding.counts,
            **({"note": self.note} if self.note else {}),
        )

    def utilization(self, threshold: float = 0.0) -> pd.DataFrame:
        check_between("threshold", threshold, 0)
        used = ((np.abs(self.per_column) > threshold) @ self.binding.members).astype(np.int64)
        return self.binding.frame(
            is_used=used > 0,
            used_feature_count=used,
            feature_count=self.binding.counts,
            importance_sum=self.total,
        )


def _variance_over_groups(
    binding: Binding,
    values: Contributions,
    groups: np.ndarray,
    weights: np.ndarray,
    total: np.ndarray,
) -> np.ndarray:
    clusters = Clusters(groups, np.zeros_like(groups), 1, weights)
    parts = clusters.influences(binding, values, sizes_per_node(binding), total[None, :, None])
    return np.concatenate([clusters.variance(influences)[0, :, 0] for _, influences in parts])
