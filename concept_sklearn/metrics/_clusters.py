"""Variances for rows that come in groups, such as the loans of one customer.

The user's ``groups`` are called clusters here, because a protected attribute has groups too. A
*cell* is the rows of one cluster that share a label, so a cluster may have several cells.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from .._data import Binding
from .._support.numbers import blocks, ratio
from ..attribution import Contributions

_MOST_SUMS = 2**23  # held at once (64 MB). More take another pass over the contributions

Measure = Callable[[np.ndarray, slice], np.ndarray]
"""Turns a block of contributions into values of shape (rows, these nodes, outputs)."""


class Clusters:
    """The cells, for contributions that have ``groups`` and a label per row.

    Attributes
    ----------
    weights
        The rows', which sum to one per label.
    label, share
        Each cell's label, and its share of that label's weight.
    counts, effective
        Each label's number of clusters, and the number of equal ones that would tell as much.
    testable
        The labels that have two clusters or more, and so a variance.
    """

    def __init__(self, values: Contributions, codes: np.ndarray, n_labels: int) -> None:
        assert values.groups is not None
        self.values, groups, weights = values, values.groups, values.row_weights()
        weights = weights / np.bincount(codes, weights)[codes]
        self.n_labels, self.n_clusters, self.weights = n_labels, int(groups.max()) + 1, weights
        cells, self.cell_of_row = np.unique(codes * self.n_clusters + groups, return_inverse=True)
        self.label, self.cluster = np.divmod(cells, self.n_clusters)
        self.share = np.bincount(self.cell_of_row, weights)
        self.counts = np.bincount(self.label, minlength=n_labels)
        self.effective = ratio(1, np.bincount(self.label, self.share**2, n_labels))
        self.testable: list[int] = np.flatnonzero(self.counts > 1).tolist()
        self._starts = np.searchsorted(self.label, np.arange(n_labels + 1))

    def cells_of(self, label: int) -> slice:
        return slice(self._starts[label], self._starts[label + 1])

    def difference(self, per_cell: np.ndarray, label: int, base: int) -> np.ndarray:
        """Return a label's values less the base's, with a row per cluster that has either."""
        own, other = self.cells_of(label), self.cells_of(base)
        either = np.union1d(self.cluster[own], self.cluster[other])
        result = np.zeros((len(either), *per_cell.shape[1:]))
        result[np.searchsorted(either, self.cluster[own])] = per_cell[own]
        result[np.searchsorted(either, self.cluster[other])] -= per_cell[other]
        return result

    def overlap(self, base: int) -> np.ndarray:
        """Return how far each label has the base's clusters: 0 for none, 1 for the same shares."""
        in_base = np.zeros(self.n_clusters)
        in_base[self.cluster[self.cells_of(base)]] = self.share[self.cells_of(base)]
        shared = np.bincount(self.label, self.share * in_base[self.cluster], self.n_labels)
        return shared * np.sqrt(self.effective * self.effective[base])

    def influences(
        self, binding: Binding, measure: Measure, means: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield some nodes at a time, with each cell's influence on its label's mean.

        ``means`` is (labels, nodes, outputs). The squared influences add up to a mean's variance.
        """
        n_cells, n_outputs = len(self.label), means.shape[2]
        # A cluster pulls the mean toward itself, which hides this much of its residual (CR2).
        visible = np.sqrt(np.maximum(1 - self.share, 0))
        correction = np.where(self.counts[self.label] > 1, ratio(1, visible), np.nan)
        for nodes in blocks(len(binding.paths), _MOST_SUMS // (n_cells * n_outputs)):
            sums = np.zeros((n_cells, (nodes.stop - nodes.start) * n_outputs))
            for rows, block in self.values:
                cells = self.cell_of_row[rows]
                residuals = measure(block, nodes) - means[self.label[cells], nodes]
                present, position = np.unique(cells, return_inverse=True)
                by_cell = sparse.csr_array((self.weights[rows], (position, np.arange(len(block)))))
                sums[present] += by_cell @ residuals.reshape(len(block), -1)
            sums *= correction[:, None]
            yield nodes, sums.reshape(n_cells, -1, n_outputs)

    def variance(self, influences: np.ndarray) -> np.ndarray:
        """Return the variance of each label's mean. It is NaN with fewer than two clusters."""
        result = np.full((self.n_labels, *influences.shape[1:]), np.nan)
        for label in self.testable:
            result[label] = np.square(influences[self.cells_of(label)]).sum(axis=0)
        return result


def sizes_per_node(binding: Binding) -> Measure:
    """Return the measure whose mean is ``importance_sum``."""
    return lambda block, nodes: binding.roll_up(np.abs(block).mean(axis=2, keepdims=True), nodes)
