"""Giving the contribution of a feature that is made from several columns to those columns.

A concept that holds all of a feature's sources gets its contribution whole. Only below that, or
across concepts, does the way of dividing it show.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._data import Table, column, dense, is_numeric, labels_of, mix, take_columns, take_rows
from .._model import ModelView
from .._support.errors import require
from .._support.numbers import blocks, sample_rows
from ._base import BLOCK_CELLS, Reference, Route

# Shares are means over rows, so this many give them to within about a tenth of themselves.
_MEASURED_ROWS = 200
_MEAN_RANK_DISTANCE = 1 / 3  # between two random rows. It stands for any change of a category


def check_features_suit_concepts(view: ModelView, reference: Reference) -> None:
    """Raise `Unsupported` where fixed shares would decide most of the top-level values."""
    sources = view.traced_sources()
    n_straddling = straddles_concepts(view, reference).sum()
    require(
        n_straddling == 0 or 2 * n_straddling < np.count_nonzero(sources.counts),
        f"{' or '.join(sources.mixing_steps)} mixes columns across concepts in most features",
    )


def straddles_concepts(view: ModelView, reference: Reference) -> np.ndarray:
    """Return, for each mixed feature, whether no top-level concept holds all of its sources."""
    sources, binding = view.traced_sources(), reference.binding
    if binding is None or not len(sources.mixed):
        return np.ones(len(sources.mixed), dtype=bool)
    level = 1
    while len(binding.cut(level)) == 1 and level < binding.depths.max():
        level += 1  # an only child of the root holds everything, so look at its children
    held = sources.reads[sources.mixed] @ binding.members[:, binding.cut(level)]
    return held.max(axis=1).toarray().ravel() < sources.counts[sources.mixed]


@dataclass(frozen=True, eq=False)
class MixedFeatures:
    shares: sparse.csr_array
    """(mixed features x raw columns). Each feature's shares sum to one."""
    listing: list[dict[str, list]]
    split_share: float
    """The part of all importance that belongs to features which straddle top-level concepts."""

    @classmethod
    def measured(cls, view: ModelView, route: Route, reference: Reference) -> MixedFeatures:
        rows = sample_rows(reference.X.shape[0], _MEASURED_ROWS, reference.seed)
        X = take_rows(reference.X, rows)
        Z = view.encode(X)
        importance = np.abs(route.values(X, Z, len(rows))).sum(axis=(0, 2))
        split = importance[view.n_columns :] @ straddles_concepts(view, reference)
        split_share = float(split / importance.sum()) if split else 0.0

        names = labels_of(X) or range(view.n_columns)
        feature_names = labels_of(Z) or range(Z.shape[1])
        listing = [
            {
                "features": [str(feature_names[k]) for k in features],
                "columns": [str(names[j]) for j in columns],
            }
            for columns, features in view.traced_sources().mixed_by_columns().items()
        ]
        return cls(_shares(view, X, Z, reference.seed), listing, split_share)

    def divide(self, values: np.ndarray) -> np.ndarray:
        """Turn values (rows, slots, outputs) into (rows, raw columns, outputs)."""
        n_columns = self.shares.shape[1]
        by_slot = values.transpose(1, 0, 2).reshape(values.shape[1], -1)
        by_column = self.shares.T @ by_slot[n_columns:]
        by_column += by_slot[:n_columns]
        return by_column.reshape(n_columns, len(values), -1).transpose(1, 0, 2)

    def describe(self) -> dict[str, Any]:
        return {"mixed_features": self.listing, "split_share": self.split_share}


def _shares(view: ModelView, X: Table, Z: Table, seed: int) -> sparse.csr_array:
    """Shuffle each source alone, and see how far that moves the feature's rank."""
    sources, n_rows = view.traced_sources(), X.shape[0]
    reads = sources.reads[sources.mixed].tocsc()
    used = np.flatnonzero(np.diff(reads.indptr))
    donors = np.random.default_rng(seed).permutation(n_rows)
    movements = []
    for part in blocks(len(used), BLOCK_CELLS // (n_rows * view.width)):
        moved = used[part]
        is_own = np.repeat(np.arange(view.n_columns) != moved[:, None], n_rows, axis=0)
        own_rows = np.tile(np.arange(n_rows), len(moved))
        shuffled = view.encode(mix(X, own_rows, donors[own_rows], is_own))
        for k, j in enumerate(moved):
            features = sources.mixed[reads.indices[reads.indptr[j] : reads.indptr[j + 1]]]
            after = take_rows(shuffled, slice(k * n_rows, (k + 1) * n_rows))
            movements.append(_movement(take_columns(Z, features), take_columns(after, features)))
    # A source that moved nothing here may do so on other rows, and must not count as unused.
    sizes = np.concatenate(movements) + 1 / n_rows**2
    moves = sparse.csc_array((sizes, reads.indices, reads.indptr), shape=reads.shape)
    return sparse.csr_array(sparse.diags_array(1 / moves.sum(axis=1)) @ moves)


def _movement(before: Table, after: Table) -> np.ndarray:
    """Return each column's mean change of rank. Ranks keep a ratio's outliers from deciding."""
    if sparse.issparse(before):
        before, after = dense(before), dense(after)
    if isinstance(before, np.ndarray) and before.dtype.kind in "biuf":
        return _rank_distance(before, after)
    result = np.empty(before.shape[1])
    for j in range(before.shape[1]):
        old, new = column(before, j), column(after, j)
        if is_numeric(old):
            result[j] = _rank_distance(dense(old.to_frame()), dense(new.to_frame()))[0]
        else:
            is_changed = old.astype(str).to_numpy() != new.astype(str).to_numpy()
            result[j] = _MEAN_RANK_DISTANCE * is_changed.mean()
    return result


def _rank_distance(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    ranks = pd.DataFrame(np.vstack([before, after])).rank(pct=True, na_option="bottom").to_numpy()
    return np.abs(ranks[: len(before)] - ranks[len(before) :]).mean(axis=0)
