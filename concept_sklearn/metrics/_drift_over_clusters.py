"""Testing for drift between periods whose rows come in clusters."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.stats import chi2

from .._data import Binding
from .._support.numbers import blocks
from ._bins import N_BINS, ContributionBins, bins_of
from ._clusters import Clusters

_MOST_BIN_CODES = 2**27  # held at once, a byte each. More take another pass
_ROUNDING = 1e-20  # of a sum of squared shares


def p_values_over_clusters(
    binding: Binding, clusters: Clusters, bins: ContributionBins, base: int
) -> np.ndarray:
    """Return (periods, nodes, outputs), NaN where either period has fewer than two clusters."""
    n_cells = len(clusters.label)
    p_values = np.full((clusters.n_labels, len(bins.edges)), np.nan)
    tested = [period for period in clusters.testable if period != base]
    if base in clusters.testable:
        for series, of_rows in enumerate(_bins_of_rows(binding, clusters, bins.edges)):
            slots = clusters.cell_of_row * N_BINS + of_rows
            shares = np.bincount(slots, clusters.weights, n_cells * N_BINS).reshape(n_cells, -1)
            for period in tested:
                p_values[period, series] = _p_value_of_shares(clusters, shares, period, base)
    return p_values.reshape(clusters.n_labels, len(binding.paths), -1)


def _bins_of_rows(binding: Binding, clusters: Clusters, edges: np.ndarray) -> Iterator[np.ndarray]:
    """Yield every row's bin, for one node and output after another."""
    n_rows, _, n_outputs = clusters.values.shape
    for nodes in blocks(len(binding.paths), _MOST_BIN_CODES // (n_rows * n_outputs)):
        own_edges = edges[nodes.start * n_outputs : nodes.stop * n_outputs]
        bins = np.empty((len(own_edges), n_rows), dtype=np.uint8)
        for rows, block in clusters.values:
            series = binding.roll_up(block, nodes).reshape(len(block), -1)
            bins[:, rows] = bins_of(series, own_edges).T
        yield from bins


def _p_value_of_shares(clusters: Clusters, shares: np.ndarray, period: int, base: int) -> float:
    """Test Pearson's distance, with a design effect as in Rao and Scott's second-order test.

    ``shares`` is (cells, bins). The index has the same limit as this distance, but its logarithm
    blows up in the bins that a few clusters leave empty by chance.
    """
    pair = [period, base]
    sizes = clusters.effective[pair]
    pooled = np.average([shares[clusters.cells_of(p)].sum(axis=0) for p in pair], 0, sizes)
    in_use = pooled > 0
    # Each cluster's part of the difference. Without drift it is as likely to have either sign.
    parts = clusters.difference(shares, period, base)[:, in_use]
    parts -= np.outer(parts.sum(axis=1), pooled[in_use])
    parts /= np.sqrt(pooled[in_use])
    distance, lengths = np.square(parts.sum(axis=0)).sum(), np.square(parts).sum(axis=1)
    # The distance's mean and variance over those signs are matched by a scaled chi-squared.
    mean = lengths.sum()
    variance = 2 * (np.square(parts.T @ parts).sum() - np.square(lengths).sum())
    if mean <= _ROUNDING or variance <= 0:
        return 1.0
    freedom = min(2 * mean**2 / variance, in_use.sum() - 1)
    return float(chi2.sf(freedom * distance / mean, freedom))
