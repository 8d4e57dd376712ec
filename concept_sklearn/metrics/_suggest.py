"""A starting tree from the associations between columns."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import chi2

from .._data import (
    CorrelationMethod,
    Table,
    TableLike,
    as_table,
    associations,
    column,
    flat_graph,
    hashable,
    is_nominal,
    labels_of,
    null_mask,
)
from .._support.numbers import check_between
from ..graph import ConceptGraph

_MOST_UNDIVIDED = 6


def suggest_graph(
    X: TableLike, *, threshold: float = 0.3, method: CorrelationMethod = "spearman"
) -> ConceptGraph:
    """Group the columns that move together, as a first tree to edit.

    Save the result with ``to_yaml``, and give its groups names that your readers know.

    Columns are clustered by average linkage on the associations of `feature_correlation`, leaving
    out those that chance explains. A group is named after its most central column, and a large
    one is split into tighter ones. A column that belongs nowhere stays under the root.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        The rows.
    threshold : float, default 0.3
        The mean absolute association from which columns form a group. A higher one gives smaller
        groups.
    method : {"spearman", "pearson"}, default "spearman"
        How two columns of numbers are correlated: by their ranks, or by their values.

    Examples
    --------
    >>> from concept_sklearn import suggest_graph
    >>> from concept_sklearn.datasets import make_credit
    >>> graph = suggest_graph(make_credit()[0], threshold=0.5)
    >>> graph.descendant_features(graph.node("salary").parent)
    ['salary', 'savings', 'debt_ratio']
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    check_between("threshold", threshold, 0.01, 1)
    X = as_table(X)
    leaves = flat_graph(labels_of(X), X.shape[1]).features()
    if len(leaves) == 1:
        return ConceptGraph.from_dict({"root": leaves})
    strength = np.nan_to_num(np.abs(associations(X, method)))
    strength *= _is_real(X, strength)
    merges = linkage(squareform(1 - strength, checks=False), "average")
    cuts = [fcluster(merges, 1 - least, "distance") for least in (threshold, (1 + threshold) / 2)]
    taken = set(map(str, leaves))

    def content(members: np.ndarray, depth: int) -> list[Any]:
        ids = cuts[depth][members] if depth < len(cuts) else members
        parts = [members[ids == cluster] for cluster in dict.fromkeys(ids)]
        if depth and (len(members) <= _MOST_UNDIVIDED or len(parts) == 1):
            parts = np.split(members, len(members))
        return [leaves[p[0]] if len(p) == 1 else {name(p): content(p, depth + 1)} for p in parts]

    def name(members: np.ndarray) -> str:
        central = members[strength[np.ix_(members, members)].sum(axis=0).argmax()]
        text = f"Like {leaves[central]}"
        while text in taken:
            text += " (group)"
        return text

    return ConceptGraph.from_dict({"root": content(np.arange(len(leaves)), 0)})


def _is_real(X: Table, strength: np.ndarray) -> np.ndarray:
    """Test each pair: few shared rows, or many levels, give a high association by chance."""
    n_rows, n_columns = X.shape
    missing = sparse.csc_array(null_mask(X), dtype=float)
    counts = missing.sum(axis=0)
    shared = n_rows - counts - counts[:, None] + (missing.T @ missing).toarray()
    columns = () if sparse.issparse(X) else (column(X, j) for j in range(n_columns))
    # Degrees of freedom of each unordered column, and 0 for the others.
    levels = np.array([hashable(v).nunique() - 1 if is_nominal(v) else 0 for v in columns] or [0])
    freedom = np.maximum(levels, 1)
    of_pair = np.outer(freedom, freedom)
    # The test needs what the correction for bias took off: its mean, the degrees of freedom.
    taken_off = np.where(np.add.outer(levels, levels) > 0, of_pair, 0)
    largest = shared * np.minimum.outer(freedom, freedom)
    statistic = taken_off + strength**2 * (largest - taken_off)
    return chi2.sf(statistic, of_pair) < 0.02 / n_columns**2
