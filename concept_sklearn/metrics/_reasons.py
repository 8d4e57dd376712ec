"""The concepts that push each row most toward an outcome."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .._data import Binding
from .._support.numbers import check_count
from ..attribution import Contributions


def reasons_table(
    binding: Binding,
    nodes: np.ndarray,
    values: Contributions,
    reference: Contributions | None,
    output: int,
    top: int,
    index: pd.Index,
) -> pd.DataFrame:
    check_count("top", top)
    origin = np.zeros(values.shape[1])
    if reference is not None:
        origin = (
            sum((block[:, :, output].sum(axis=0) for _, block in reference), origin)
            / reference.shape[0]
        )
    shares, rounding = binding.shares[:, nodes], 1e-12 * np.abs(origin).sum()
    holdings = np.split(shares.data, shares.indptr[1:-1])
    parts = []
    for rows, block in values:
        cells = np.ascontiguousarray((block[:, :, output] - origin).T)
        pushes = (shares.T @ cells).T
        order = np.argsort(-pushes, axis=1, kind="stable")[:, :top]
        ranked = np.take_along_axis(pushes, order, axis=1)
        row, rank = np.nonzero(ranked > rounding)
        leading = np.zeros(pushes.shape[::-1], dtype=np.intp)
        for out, node, share in zip(leading, nodes, holdings, strict=True):
            if len(columns := binding.columns[node]):
                out[:] = columns[(cells[columns] * share[:, None]).argmax(axis=0)]
        chosen = order[row, rank]
        parts.append((row + rows.start, rank + 1, chosen, ranked[row, rank], leading[chosen, row]))
    row, rank, chosen, size, leader = (np.concatenate(part) for part in zip(*parts, strict=True))

    shown = [binding.graph.nodes[node] for node in nodes]
    return pd.DataFrame(
        {
            "row": index.to_flat_index().take(row),
            "rank": rank,
            "path": _labels([node.path for node in shown], chosen),
            "reason": _labels([node.metadata.get("reason", node.name) for node in shown], chosen),
            "contribution": size,
            "leading_column": _labels(binding.names, leader),
            "protected": _is_protected(binding)[nodes][chosen],
        },
        copy=False,
    )


def _labels(texts: list[Any], positions: np.ndarray) -> pd.Categorical:
    codes, levels = pd.factorize(np.array(texts, dtype=object))
    return pd.Categorical.from_codes(codes[positions], list(levels), validate=False)


def _is_protected(binding: Binding) -> np.ndarray:
    """Whether each node holds a column under a ``protected`` tag anywhere in the graph."""
    tags = [
        node.metadata.get("tag", "").casefold().replace(";", ",") for node in binding.graph.nodes
    ]
    tagged = np.array(["protected" in map(str.strip, tag.split(",")) for tag in tags], dtype=float)
    return (binding.members @ tagged) @ binding.members > 0
