"""How the contributions and inputs of one period are spread: all that drift needs of its rows."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..._support.numbers import ratio
from ...metrics import GroupStats
from ._edges import N_BINS
from ._products import GroupProducts


@dataclass(frozen=True)
class InputProfile:
    shares: np.ndarray
    """(columns, bins), among the rows that have a value."""
    sizes: np.ndarray
    """Per column, the effective number of those rows. NaN if the column has no bins."""
    missing_rate: np.ndarray
    """Per node."""
    n_independent: float
    """As in `Profile`, but of all rows: a sampled attribution explains only some."""


@dataclass(frozen=True)
class Profile:
    """A *series* is one node's contributions to one output."""

    label: Hashable
    n_rows: int
    n_groups: int | None
    """None if the rows are independent."""
    size: float
    """The effective number of rows."""
    n_independent: float
    """The effective number of groups, or without them of rows."""
    importance: np.ndarray
    """(nodes, outputs), as are the mean and the spread."""
    mean: np.ndarray
    spread: np.ndarray
    shares: np.ndarray
    """(series, bins)"""
    products: GroupProducts | None = None
    """None if the rows are independent."""
    inputs: InputProfile | None = None


def profile_contributions(stats: GroupStats, per_bin: sparse.csr_array) -> Iterator[Profile]:
    """Yield each label's profile, without products or inputs."""
    moments, clusters = stats.moments, stats.clusters
    sizes = moments.effective_size().ravel()
    spreads = moments.spread()
    scales = np.nan_to_num(ratio(1, moments.total_weight.ravel()))  # a label may have no rows
    for i, label in enumerate(stats.groups.labels):
        yield Profile(
            label=label,
            n_rows=int(stats.groups.n_rows[i]),
            n_groups=None if clusters is None else int(clusters.counts[i]),
            size=float(sizes[i]),
            n_independent=float(sizes[i] if clusters is None else clusters.effective[i]),
            importance=stats.importance[i],
            mean=stats.mean[i],
            spread=spreads[i],
            shares=scales[i] * per_bin[[i]].toarray().reshape(-1, N_BINS),
        )
