"""What each concept holds, what it weighs, and whether it is used."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .._data import Binding, node_frame
from .._support.messages import check_choice, warn
from .._support.numbers import check_between, ratio, variance_of_mean
from .._support.types import OnUnknown
from ..attribution import Contributions
from ..graph import ConceptGraph, GraphLike, as_graph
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
        root, ``importance_net`` (from absolute row sums), ``importance_net_share`` (which
        splits each parent's by that) and ``feature_count`` per path.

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


def net_shares(graph: ConceptGraph, nets: np.ndarray) -> np.ndarray:
    """Split each node's share among its children, in proportion to their net importances.

    Net importances do not add up, so over the root's, four equal concepts would each have half.
    """
    position = {node.path: index for index, node in enumerate(graph.nodes)}
    parents = np.array([position[node.parent] for node in graph.nodes if node.parent is not None])
    of_children = np.bincount(parents, nets[1:], len(nets))
    if not of_children[0] > 0:  # a constant model, or importances without rows
        return np.full(len(nets), np.nan)
    parts = np.nan_to_num(ratio(nets[1:], of_children[parents]))
    shares = np.ones(len(nets))
    for node, (parent, part) in enumerate(zip(parents, parts, strict=True), start=1):
        shares[node] = shares[parent] * part  # a parent comes before its children
    return shares


class Importance:
    """Contributions collapsed over rows, in one pass. ``per_class`` adds `class_table` to it."""

    def __init__(
        self,
        binding: Binding,
        values: Contributions,
        signed: bool = False,
        agg: Aggregation = "mean",
        *,
        per_class: bool = False,
    ) -> None:
        check_choice("agg", agg, ("mean", "sum"))
        self.binding = binding
        self.classes = list(values.classes or []) if per_class else []
        weights = values.row_weights()
        scale = weights.sum() if agg == "sum" else 1
        weights = weights / weights.sum()
        outputs = [slice(None), *(slice(k, k + 1) for k in range(len(self.classes)))]
        means = [_Means(binding, chosen, signed) for chosen in outputs]
        for rows, block in values:
            if not (signed or values.has_rows) and block.min() < 0:
                warn(
                    "Some importances are negative, and were made absolute. "
                    "Pass signed=True to keep signs."
                )
            for each in means:
                each.add(block, weights[rows], is_first=rows.start == 0)

        # These have a row per node, and a column for all classes together, then one for each.
        totals = np.column_stack([each.total() for each in means])
        nets = np.column_stack([each.net for each in means])
        self.note = ""
        if values.groups is None:
            variances = np.column_stack([each.variance(weights) for each in means])
        else:
            assert not signed  # only a report has groups
            variances = _variance_over_groups(binding, values, weights, outputs, totals)
            if np.isnan(variances).all():
                self.note = "importance_se needs at least two groups"
        self._totals, self._errors = scale * totals, scale * np.sqrt(variances)
        self._nets = scale * nets if values.has_rows else np.full(nets.shape, np.nan)
        self.per_column, self.total = scale * means[0].per_column, self._totals[:, 0]

    def table(self) -> pd.DataFrame:
        return self.binding.frame(**self._columns(0))

    def class_table(self) -> pd.DataFrame:
        return pd.concat(
            self.binding.frame(**{"class": label}, **self._columns(position))
            for position, label in enumerate(self.classes, start=1)
        )

    def _columns(self, position: int) -> dict[str, object]:
        total = self._totals[:, position]
        columns: dict[str, object] = {
            "importance_sum": total,
            "importance_se": self._errors[:, position],
            "importance_share": ratio(total, total[0]),
            "importance_net": self._nets[:, position],
            "feature_count": self.binding.counts,
            "importance_net_share": net_shares(self.binding.graph, self._nets[:, position]),
        }
        if self.note:
            columns["note"] = self.note
        return columns

    def utilization(self, threshold: float = 0.0) -> pd.DataFrame:
        check_between("threshold", threshold, 0)
        used = ((np.abs(self.per_column) > threshold) @ self.binding.members).astype(np.int64)
        return self.binding.frame(
            is_used=used > 0,
            used_feature_count=used,
            feature_count=self.binding.counts,
            importance_sum=self.total,
        )


class _Means:
    """Means over rows and some of the outputs, built up from weights that add up to one."""

    def __init__(self, binding: Binding, outputs: slice, signed: bool) -> None:
        self.binding, self.outputs, self.signed = binding, outputs, signed
        n_nodes = len(binding.paths)
        self.per_column, self.net = np.zeros(len(binding.names)), np.zeros(n_nodes)
        self.origin, self.moments = np.zeros(n_nodes), np.zeros((2, n_nodes))

    def add(self, block: np.ndarray, weights: np.ndarray, is_first: bool) -> None:
        block = block[:, :, self.outputs]
        cells = (block if self.signed else np.abs(block)).mean(axis=2)
        self.per_column += weights @ cells
        self.net += weights @ np.abs(self.binding.roll_up(block)).mean(axis=2)
        per_node = cells @ self.binding.shares
        if is_first:
            self.origin = per_node[0].copy()  # squares about a nearby point keep their precision
        per_node -= self.origin
        self.moments += [weights**2 @ per_node, weights**2 @ per_node**2]

    def total(self) -> np.ndarray:
        return self.per_column @ self.binding.shares

    def variance(self, weights: np.ndarray) -> np.ndarray:
        """Return the variance of `total`, for independent rows."""
        first, second = self.moments
        return variance_of_mean(first, second, self.total() - self.origin, (weights**2).sum())


def _variance_over_groups(
    binding: Binding,
    values: Contributions,
    weights: np.ndarray,
    outputs: list[slice],
    totals: np.ndarray,
) -> np.ndarray:
    assert values.groups is not None
    sizes = sizes_per_node(binding)

    def measure(block: np.ndarray, nodes: slice) -> np.ndarray:
        return np.concatenate([sizes(block[:, :, chosen], nodes) for chosen in outputs], axis=2)

    clusters = Clusters(values.groups, np.zeros_like(values.groups), 1, weights)
    parts = clusters.influences(binding, values, measure, totals[None])
    return np.concatenate([clusters.variance(influences)[0] for _, influences in parts])
