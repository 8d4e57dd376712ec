"""What each concept holds, what it weighs, and whether it is used."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from .._data import Binding, node_frame
from .._evaluation import Accumulator, Batch, Split, Sums, sums_of_values
from .._scores import Units
from .._support.messages import check_choice, warn
from .._support.numbers import UPPER, check_between, ratio
from .._support.types import OnUnknown
from ..attribution import Contributions
from ..graph import ConceptGraph, GraphLike, as_graph
from ._clusters import Clusters, sizes_per_node
from ._inputs import Aggregation, Importances, Names, bind_values
from ._moments import Moments, sums_per_label

_ROUNDING = 1e-12  # of the mean size of the rows' sums


def feature_counts(graph: GraphLike) -> pd.DataFrame:
    """Count the distinct columns below each node.

    Returns
    -------
    DataFrame
        ``count`` per path.

    Examples
    --------
    >>> from concept_sklearn import feature_counts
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
        Shape (features,), (rows, features) or (rows, features, classes). A column's importance is
        its mean absolute value over rows and classes. Values that carry column labels are matched
        by them. Labels that partly disagree with ``feature_names`` are an error, and wholly
        different ones are renamed with a warning. Pass a plain array to go by position.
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
        splits each parent's by that) and ``feature_count`` per path. Without rows, the error
        and the net figures are NaN.

    Examples
    --------
    >>> from concept_sklearn import importance_sum
    >>> frame = importance_sum({"Risk": ["a", "b"]}, ["a", "b"], [[1.0, -1.0], [3.0, -1.0]])
    >>> frame[["importance_sum", "importance_net"]].loc["Risk"].tolist()
    [3.0, 1.0]
    """
    binding, contributions = bind_values(graph, feature_names, importances, on_unknown)
    return Importance.of(binding, contributions, signed, agg).table()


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
    return Importance.of(binding, contributions, signed, agg).utilization(threshold)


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


@dataclass(frozen=True)
class ImportanceSums(Sums):
    """The last axis has all outputs together, and then each one if that was asked for."""

    per_column: np.ndarray
    net: np.ndarray
    moments: Moments

    @classmethod
    def of(cls, batch: Batch, split: Split, *, signed: bool, per_class: bool) -> ImportanceSums:
        def over_outputs(values: np.ndarray) -> np.ndarray:
            if values.shape[2] == 1:
                return values
            together = values.mean(axis=2, keepdims=True)
            return np.concatenate([together, values], axis=2) if per_class else together

        cells, per_node = batch.values, batch.per_node
        if not signed:
            cells, per_node = np.abs(cells), batch.sizes_per_node
        return cls(
            per_column=sums_per_label(over_outputs(cells), batch.weights, split)[0],
            net=sums_per_label(over_outputs(np.abs(batch.per_node)), batch.weights, split)[0],
            moments=Moments.of(over_outputs(per_node), batch.weights, split),
        )


def importance_accumulator(*, signed: bool = False, per_class: bool = False) -> Accumulator:
    sums_of = partial(ImportanceSums.of, signed=signed, per_class=per_class)
    return Accumulator("contributions", sums_of)


class Importance:
    """Contributions collapsed over rows.

    Parameters
    ----------
    classes
        Those that ``sums`` has apart, for `class_table`.
    grouped
        The contributions, if their rows come in groups.
    scale
        Multiplies the means.
    """

    def __init__(
        self,
        binding: Binding,
        sums: ImportanceSums,
        classes: Sequence[Hashable] = (),
        grouped: Contributions | None = None,
        *,
        scale: float = 1,
        has_rows: bool = True,
    ) -> None:
        self.binding, self.classes = binding, classes
        weight = sums.moments.total_weight.item()
        # These have a row per node, and a column for all classes together, then one for each.
        totals = binding.shares.T @ sums.per_column / weight
        self.note = ""
        if grouped is None:
            variances = sums.moments.variance_of_mean()[0]
        else:
            variances = _variance_over_groups(binding, grouped, totals)
            if np.isnan(variances).all():
                self.note = "importance_se needs at least two groups"
        self._totals, self._errors = scale * totals, scale * np.sqrt(variances)
        self._nets = scale * sums.net / weight if has_rows else np.full(totals.shape, np.nan)
        self.per_column, self.total = scale * sums.per_column[:, 0] / weight, self._totals[:, 0]

    @classmethod
    def of(
        cls,
        binding: Binding,
        values: Contributions,
        signed: bool = False,
        agg: Aggregation = "mean",
    ) -> Importance:
        """For independent rows whose contributions are at hand."""
        check_choice("agg", agg, ("mean", "sum"))
        if not (signed or values.has_rows) and values.collect().min() < 0:
            warn(
                "Some importances are negative, and were made absolute. "
                "Pass signed=True to keep signs."
            )
        sums = sums_of_values(importance_accumulator(signed=signed), binding, values)
        scale = values.row_weights().sum() if agg == "sum" else 1
        return cls(binding, sums, scale=scale, has_rows=values.has_rows)

    def table(self) -> pd.DataFrame:
        return self.binding.frame(**self._columns(0))

    def class_table(self) -> pd.DataFrame:
        return pd.concat(
            self.binding.frame(**{"class": label}, **self._columns(position))
            for position, label in enumerate(self.classes, start=1)
        )

    def _columns(self, position: int) -> dict[str, object]:
        total = self._totals[:, position]
        whole = total[0]
        if abs(whole) <= _ROUNDING * self._nets[0, position]:  # signed values that are centred
            whole = 0
        columns: dict[str, object] = {
            "importance_sum": total,
            "importance_se": self._errors[:, position],
            "importance_share": ratio(total, whole),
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


def _variance_over_groups(
    binding: Binding, values: Contributions, totals: np.ndarray
) -> np.ndarray:
    sizes = sizes_per_node(binding)
    outputs = [slice(None), *(slice(k, k + 1) for k in range(totals.shape[1] - 1))]

    def measure(block: np.ndarray, nodes: slice) -> np.ndarray:
        return np.concatenate([sizes(block[:, :, chosen], nodes) for chosen in outputs], axis=2)

    clusters = Clusters(values, np.zeros(values.shape[0], dtype=int), n_labels=1)
    parts = clusters.influences(binding, measure, totals[None])
    variances = np.concatenate([clusters.variance(influences)[0] for _, influences in parts])
    # Uneven groups tell a variance only as well as fewer equal ones. The table has no interval to
    # carry the degrees of freedom that are lost, so the error grows as Student's quantile does.
    freedom = Units(values.shape[0], clusters.weights, values.groups).degrees_of_freedom()
    uneven, even = stats.t.ppf(UPPER, [freedom, max(1, clusters.counts[0] - 1)])
    return variances * (uneven / even) ** 2
