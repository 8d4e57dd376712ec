"""How well each concept stands in for an attribute."""

from __future__ import annotations

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from .._data import (
    MISSING,
    Binding,
    Columns,
    Grouping,
    Labels,
    Sample,
    Table,
    TableLike,
    as_groupings,
    check_aligned,
    column,
    is_nominal,
    opaque_columns,
    take_rows,
)
from .._support.numbers import as_seed, check_count, sample_rows
from .._support.parallel import Workers
from .._support.types import OnUnknown, RandomState, Verbose
from ..graph import GraphLike
from ._boosting import bin_column, boosted_chances
from ._inputs import bind_rows
from ._recoding import is_recoding

PROXY_ROWS = 10_000
_UNREAD = "free text, vectors and identifiers are not read, so it may be a stronger proxy"

Folds = list[tuple[np.ndarray, np.ndarray]]


def proxy_strength(
    graph: GraphLike,
    X: TableLike,
    groups: Labels,
    *,
    cv: int = 3,
    max_rows: int = PROXY_ROWS,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    verbose: Verbose = "auto",
    on_unknown: OnUnknown = "warn",
) -> pd.DataFrame:
    """Measure how well each node's columns alone predict an attribute.

    Small boosted trees are cross-validated per node. Rows with a missing label, and groups of
    fewer than ``2 * cv`` rows, are left out.

    Parameters
    ----------
    graph : ConceptGraph, dict or path
        The concept tree.
    X : DataFrame or array
        The rows.
    groups : array-like, DataFrame, dict, or column names
        A label per row, or several attributes.
    cv : int
        The number of folds.
    max_rows : int
        Use a random sample of at most this many rows.
    random_state, n_jobs, verbose, on_unknown
        As in `ConceptExplainer`.

    Returns
    -------
    DataFrame
        Per path and ``attribute``: ``proxy_strength``, the ROC AUC (one-vs-rest for several
        groups; 0.5 is chance), ``holds_attribute`` (the attribute is one of the node's own
        columns, under any coding), the ``n_rows`` used, and a ``note`` with a caveat or the reason
        for a NaN.
    """
    binding, X = bind_rows(graph, X, None, on_unknown)
    check_aligned({"X": X, "groups": groups})
    groupings = as_groupings(groups, "groups", X.shape[0], Columns(X, binding.names))
    return proxy_table(
        binding, Sample(X), groupings, as_seed(random_state), Workers(n_jobs, verbose), cv, max_rows
    )


def proxy_table(
    binding: Binding,
    sample: Sample,
    groupings: list[Grouping],
    seed: int,
    workers: Workers,
    cv: int = 3,
    max_rows: int = PROXY_ROWS,
) -> pd.DataFrame:
    check_count("cv", cv, least=2)
    check_count("max_rows", max_rows, least=4 * cv)
    tables = []
    distinct = list(dict.fromkeys(tuple(c) for c in binding.columns if len(c)))
    for grouping in groupings:
        rows = _usable_rows(grouping, sample.group_codes(), 2 * cv, max_rows, seed)
        used = sample.take(rows)
        groups = used.group_codes()
        target = np.unique(grouping.codes[rows], return_inverse=True)[1]
        scores, note = {}, f"it needs two groups of at least {2 * cv} rows"
        if sample.groups is not None:
            note = f"it needs two labels that are in at least {2 * cv} groups, and in every fold"
        if folds := _folds(target, groups, cv, seed):
            bins, is_unordered = _binned(used.X)
            shared, weights = workers.share(bins), _relative(used.weights)
            tasks = [
                (shared, is_unordered, list(columns), target, weights, folds, seed)
                for columns in distinct
            ]
            results = workers.map(_predictability, tasks, "Testing proxies")
            scores, note = dict(zip(distinct, results, strict=True)), ""
        unread = set(opaque_columns(used.X) if folds else [])
        notes = [note if unread.isdisjoint(columns) else _UNREAD for columns in binding.columns]
        own = {
            j
            for j, name in enumerate(binding.names)
            if name == grouping.name
            or (folds and j not in unread and is_recoding(column(used.X, j), target, groups))
        }
        tables.append(
            binding.frame(
                attribute=grouping.name,
                proxy_strength=[scores.get(tuple(columns), np.nan) for columns in binding.columns],
                holds_attribute=[not own.isdisjoint(columns) for columns in binding.columns],
                n_rows=len(rows),
                note=np.where(binding.counts > 0, notes, "not in X").tolist(),
            )
        )
    return pd.concat(tables)


def _usable_rows(
    grouping: Grouping, groups: np.ndarray | None, fewest: int, max_rows: int, seed: int
) -> np.ndarray:
    """Sample rows with a label, and keep the labels that have enough independent ones."""
    is_known = np.array([label != MISSING for label in grouping.labels])[grouping.codes]
    rows = np.flatnonzero(is_known)
    rows = rows[sample_rows(len(rows), max_rows, seed)]
    units = pd.Series(rows if groups is None else groups[rows])
    return rows[units.groupby(grouping.codes[rows]).transform("nunique").to_numpy() >= fewest]


def _folds(target: np.ndarray, groups: np.ndarray | None, cv: int, seed: int) -> Folds:
    """Return folds that keep groups together, or none unless each has two labels and lacks none."""
    n_labels = len(np.unique(target))
    if n_labels < 2:
        return []
    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    folds = list(splitter(cv, shuffle=True, random_state=seed).split(target, target, groups))
    if any(len(np.unique(target[test])) < n_labels for _, test in folds):
        return []
    return folds


def _relative(weights: np.ndarray | None) -> np.ndarray | None:
    """Scale to a mean of one, which the trees' penalty and smallest leaf assume."""
    if weights is None or weights.min() == weights.max():
        return None
    # Rounded, because the last bit of a weight can decide between two equally good splits.
    return (weights / weights.mean()).astype(np.float32).astype(float)


def _binned(X: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's bin, and whether each column's bins are without order."""
    bins, is_unordered = [], []
    for j in range(X.shape[1]):
        values = column(X, j)
        bins.append(bin_column(values))
        is_unordered.append(is_nominal(values))
    return np.column_stack(bins), np.array(is_unordered)


def _predictability(
    bins: np.ndarray,
    is_unordered: np.ndarray,
    columns: list[int],
    target: np.ndarray,
    weights: np.ndarray | None,
    folds: Folds,
    seed: int,
) -> float:
    """Return the ROC AUC of these columns, averaged over the labels and the folds."""
    bins = bins[:, columns]
    # Most nodes have few distinct rows, and each is fitted and ranked only once.
    _, first_rows, cells = np.unique(_row_codes(bins), return_index=True, return_inverse=True)
    n_labels = target.max() + 1

    def totals(rows: np.ndarray) -> np.ndarray:
        """Sum the weights by label and distinct row."""
        places = target[rows] * len(first_rows) + cells[rows]
        sums = np.bincount(places, take_rows(weights, rows), len(first_rows) * n_labels)
        return sums.reshape(n_labels, -1)

    scores = []
    for train, test in folds:
        chances = boosted_chances(bins[first_rows], is_unordered[columns], totals(train), seed)
        tested = np.unique(cells[test])
        held_out = totals(test)[:, tested]
        everyone = held_out.sum(axis=0)
        for own_chances, inside in zip(chances[:, tested], held_out, strict=True):
            scores.append(_roc_auc(own_chances, inside, everyone - inside))
    return float(np.mean(scores))


def _row_codes(matrix: np.ndarray) -> np.ndarray:
    """Give equal rows one code, by hashing: to sort whole rows is much slower."""
    codes = np.zeros(len(matrix), dtype=np.int64)
    for values in matrix.T:
        own, distinct = pd.factorize(values)
        codes = pd.factorize(codes * len(distinct) + own)[0]
    return codes


def _roc_auc(scores: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> float:
    """Each score has a weight inside the group and one outside it. Ties count half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    inside, outside = np.bincount(ranks, inside), np.bincount(ranks, outside)
    return inside @ (outside.cumsum() - outside / 2) / (inside.sum() * outside.sum())
