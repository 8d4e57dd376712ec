"""The sums that show how alike the rows of a group are. They hold no row and no group's label."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..._data import Binding
from ..._support.numbers import blocks
from ...metrics import Clusters
from ._bins import ContributionBins, bins_of
from ._edges import N_BINS

_MOST_BIN_CODES = 2**27  # held at once, a byte each. More take another pass


@dataclass(frozen=True)
class GroupProducts:
    sums: sparse.csr_array
    """(1, series x bins x bins): over the groups, their share in one bin times that in another."""
    concentration: np.ndarray
    """Per series, how much a few groups dominate these sums: 1/n for n alike, and at most 1."""

    def per_series(self) -> np.ndarray:
        return self.sums.toarray().reshape(-1, N_BINS, N_BINS)


def sum_products(
    binding: Binding, clusters: Clusters, bins: ContributionBins, base: int | None
) -> list[GroupProducts]:
    """Return each period's.

    A period's and the baseline's add up to the products of each group's difference between the
    two. So if the baseline is the period at ``base``, the others allow for groups that it shares.
    """
    n_cells = len(clusters.label)
    per_series = []
    concentration = np.empty((clusters.n_labels, len(bins.edges)))
    for series, row_bins in enumerate(_bins_of_rows(binding, clusters, bins.edges)):
        slots = clusters.cell_of_row * N_BINS + row_bins
        shares = np.bincount(slots, clusters.weights, n_cells * N_BINS).reshape(n_cells, N_BINS)
        in_base = np.zeros((clusters.n_clusters, N_BINS))
        if base is not None:
            in_base[clusters.cluster[clusters.cells_of(base)]] = shares[clusters.cells_of(base)]
        products = np.empty((clusters.n_labels, N_BINS, N_BINS))
        for period in range(clusters.n_labels):
            cells = clusters.cells_of(period)
            products[period] = shares[cells].T @ shares[cells]
            concentration[period, series] = _concentration(shares[cells])
            if base is not None and period != base:
                shared = shares[cells].T @ in_base[clusters.cluster[cells]]
                products[period] -= shared + shared.T
        per_series.append(sparse.csr_array(products.reshape(clusters.n_labels, -1)))
    sums = sparse.hstack(per_series, format="csr")
    return [GroupProducts(sums[[i]], each) for i, each in enumerate(concentration)]


def _concentration(shares: np.ndarray) -> float:
    """Sum each group's squared fraction of the scatter. ``shares`` is (groups, bins)."""
    overall = shares.sum(axis=0)
    in_use = overall > 0
    excess = shares[:, in_use] - np.outer(shares.sum(axis=1), overall[in_use])
    scatter = np.square(excess) @ (1 / overall[in_use])
    total = scatter.sum()
    return float(np.square(scatter / total).sum()) if total > 0 else 0.0


def _bins_of_rows(binding: Binding, clusters: Clusters, edges: np.ndarray) -> Iterator[np.ndarray]:
    """Yield every row's bin, for one series after another."""
    n_rows, _, n_outputs = clusters.values.shape
    for nodes in blocks(len(binding.paths), _MOST_BIN_CODES // (n_rows * n_outputs)):
        own_edges = edges[nodes.start * n_outputs : nodes.stop * n_outputs]
        bins = np.empty((len(own_edges), n_rows), dtype=np.uint8)
        for rows, block in clusters.values:
            series = binding.roll_up(block, nodes).reshape(len(block), -1)
            bins[:, rows] = bins_of(series, own_edges).T
        yield from bins
