"""The concepts that push each row most toward an outcome."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._data import Binding, Table, column, is_sparse
from .._evaluation import Batch, Sums
from .._support.numbers import blocks, check_between, check_count
from ..attribution import Contributions
from ._metadata import inherited, protected_nodes

_CACHED_CELLS = 2**17
_USUAL_TOP = 4  # as many as `reasons` lists by default


def reasons_table(
    binding: Binding,
    nodes: np.ndarray,
    values: Contributions,
    origin: np.ndarray,
    *,
    X: Table,
    index: pd.Index,
    output: int,
    top: int,
    min_contribution: float,
    higher_is_better: bool,
) -> pd.DataFrame:
    """``origin`` holds the contribution of each column that reasons are measured from."""
    check_count("top", top)
    check_between("min_contribution", min_contribution, 0)
    if not isinstance(higher_is_better, bool | np.bool_):
        raise ValueError(f"higher_is_better must be True or False; got {higher_is_better!r}.")
    shares, rounding = binding.shares[:, nodes].T.tocsr(), 1e-12 * np.abs(origin).sum()
    # A reason must exceed this, so one of exactly `min_contribution` counts.
    least = max(rounding, np.nextafter(float(min_contribution), -np.inf))
    parts = []
    for rows, block in values:
        for part in blocks(len(block), max(4096, _CACHED_CELLS // block.shape[1])):
            cells = np.subtract(block[part, :, output].T, origin[:, None], order="C")
            if higher_is_better:
                np.negative(cells, out=cells)
            row, *rest = _rank(cells, shares, top, least)
            parts.append((row + rows.start + part.start, *rest))
    row, rank, chosen, size, leader = (np.concatenate(part) for part in zip(*parts, strict=True))

    leading_values = _cells(X, row, leader)
    return pd.DataFrame(
        {
            "row": index.to_flat_index().take(row),
            "rank": rank,
            "path": _labels([binding.paths[node] for node in nodes], chosen),
            "reason": _texts(binding, nodes, chosen, leader, leading_values.isna().to_numpy()),
            "contribution": -size if higher_is_better else size,
            "leading_column": _labels(binding.names, leader),
            "protected": _is_protected(binding)[nodes][chosen],
            "leading_value": leading_values,
        },
        copy=False,
    )


@dataclass(frozen=True)
class ReasonSums(Sums):
    """How often each top-level node is a reason. All but ``n_rows`` are sums of weights."""

    n_rows: int
    weight: float
    first: np.ndarray
    wordings: Counter[int]
    """Among the first four, by node, leading column and whether its value is missing."""

    @classmethod
    def from_batch(cls, batch: Batch, rows: np.ndarray, output: int, sign: int) -> ReasonSums:
        """Count what pushes these rows of the batch up, or with a ``sign`` of -1 down."""
        binding = batch.binding
        nodes = binding.cut(1)
        cells = np.multiply(batch.values[rows, :, output].T, sign, order="C")
        shares = binding.shares[:, nodes].T.tocsr()
        row, rank, chosen, _, leader = _rank(cells, shares, _USUAL_TOP, least=0)
        weights = batch.weights[rows[row]]
        first = np.bincount(chosen, weights * (rank == 1), minlength=len(nodes))
        wordings: Counter[int] = Counter()
        if len(row):
            is_missing = np.asarray(batch.is_missing[rows[row], leader], dtype=bool).ravel()
            codes, keys = pd.factorize(2 * (chosen * len(binding.names) + leader) + is_missing)
            wordings.update(dict(zip(keys, np.bincount(codes, weights), strict=True)))
        return cls(len(rows), batch.weights[rows].sum(), first, wordings)

    def table(self, binding: Binding) -> pd.DataFrame:
        nodes = binding.cut(1)
        pairs, is_missing = np.divmod(np.array(list(self.wordings), dtype=int), 2)
        chosen, leaders = np.divmod(pairs, len(binding.names))
        weights = np.array(list(self.wordings.values()), dtype=float)
        texts = np.asarray(_texts(binding, nodes, chosen, leaders, is_missing))
        per_text = pd.Series(weights).groupby([chosen, texts]).sum()
        usual = dict(per_text.sort_values(kind="stable").index)  # a node's last text stays
        frame = binding.frame().iloc[nodes]
        return frame.assign(
            reason=[usual.get(position, "") for position in range(len(nodes))],
            first_share=self.first / self.weight,
            top_four_share=np.bincount(chosen, weights, minlength=len(nodes)) / self.weight,
            n_rows=self.n_rows,
        )


def _rank(
    cells: np.ndarray, shares: sparse.csc_array, top: int, least: float
) -> tuple[np.ndarray, ...]:
    """Return the row, rank, node, size and leading column of each reason in (columns, rows)."""
    pushes, n_rows = shares @ cells, cells.shape[1]
    order = np.argsort(np.negative(pushes.T, order="C"), axis=1, kind="stable")[:, :top]
    row, rank = np.nonzero(np.arange(order.shape[1]) < (pushes > least).sum(axis=0)[:, None])
    chosen = order[row, rank]
    leading = np.zeros(pushes.shape, dtype=np.int32)
    for node in np.flatnonzero(np.bincount(chosen)):
        own = slice(shares.indptr[node], shares.indptr[node + 1])
        columns = shares.indices[own]
        leading[node] = columns[(cells[columns] * shares.data[own, None]).argmax(axis=0)]
    at = chosen * n_rows + row
    return row, rank + 1, chosen, pushes.take(at), leading.take(at)


def _texts(
    binding: Binding,
    nodes: np.ndarray,
    chosen: np.ndarray,
    leaders: np.ndarray,
    is_missing: np.ndarray,
) -> pd.Categorical:
    """Word each reason. The categories are all possible texts, and so the same for any rows."""
    if_present = inherited(binding.graph, "reason")
    if_missing = inherited(binding.graph, "reason_missing")
    n_columns = len(binding.names)
    leaves = np.flatnonzero(~binding.is_concept)
    owners = np.searchsorted(nodes, leaves, side="right") - 1  # nodes are in depth-first order
    pairs: dict[int, tuple[str, str]] = {}
    for leaf, owner in zip(leaves, owners, strict=True):
        node = nodes[owner]
        name = binding.graph.nodes[node].name
        prefix = f"{name}: " if binding.is_concept[node] else ""
        for j in binding.columns[leaf]:
            present = if_present[node] or if_present[leaf] or name
            absent = f"{prefix}{binding.names[j]} is missing"
            missing = if_missing[node] or if_missing[leaf] or absent
            pairs.setdefault(owner * n_columns + j, (present, missing))
    found = pd.Index(list(pairs)).get_indexer(chosen * n_columns + leaders)
    return _labels([text for pair in pairs.values() for text in pair], 2 * found + is_missing)


def _cells(X: Table, rows: np.ndarray, columns: np.ndarray) -> pd.Series:
    """Return a cell of X per pair of positions: floats if X is all numbers, else the objects."""
    if is_sparse(X):
        X = X.tocsc()  # it is read column by column
    is_numbers = is_sparse(X) or all(column(X, j).dtype.kind in "iuf" for j in range(X.shape[1]))
    dtype = float if is_numbers else object
    cells: np.ndarray = np.empty(len(rows), dtype=dtype)
    for position, at in pd.Series(columns).groupby(columns).indices.items():
        values = column(X, position).iloc[rows[at]]
        cells[at] = values.astype(dtype).to_numpy()
    return pd.Series(cells, dtype=dtype)


def _labels(texts: list[Any], positions: np.ndarray) -> pd.Categorical:
    codes, levels = pd.factorize(np.array(texts, dtype=object))
    return pd.Categorical.from_codes(codes[positions], list(levels), validate=False)


def _is_protected(binding: Binding) -> np.ndarray:
    """Whether each node holds a column under a ``protected`` tag anywhere in the graph."""
    tagged = np.isin(binding.paths, protected_nodes(binding.graph)).astype(float)
    return (binding.members @ tagged) @ binding.members > 0
