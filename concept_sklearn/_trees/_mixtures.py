"""Predicting rows that take some columns from a background row, by following what changes.

Sampled Shapley values go from one mixture to the next by switching a column, which moves few rows
to another leaf. Values are summed as 64-bit integers, so going there and back leaves no rounding.
"""

from __future__ import annotations

import numpy as np

from .._support.jit import compiled
from .._support.numbers import blocks
from .._support.parallel import stop_if_abandoned
from ._ensemble import Ensemble
from ._redraw import fixed_point_leaves

_NODES_PER_CALL = 2**14  # their decisions then stay in the cache, and Ctrl-C need not wait long


class TreeMixer:
    """``source`` holds the raw column behind each feature."""

    def __init__(self, ensemble: Ensemble, source: np.ndarray) -> None:
        self.ensemble = e = ensemble
        self.scale, self.value = fixed_point_leaves(ensemble)
        self.source = np.where(e.is_split, source[e.feature], 0)
        self.below = np.where(e.is_split, np.uint64(1) << (self.source % 64).astype(np.uint64), 0)
        for level in reversed(e.levels):
            splits = level[e.is_split[level]]
            self.below[splits] |= self.below[splits + 1] | self.below[e.right[splits]]

    def outputs(
        self, codes: np.ndarray, background: np.ndarray, origins: np.ndarray, is_own: np.ndarray
    ) -> np.ndarray:
        """Return (mixtures, rows, outputs). Rows and background are as `Ensemble.encode` gives.

        Mixture ``m`` is background row ``origins[m]``, with each row's cells where ``is_own[m]``.
        """
        with compiled("mixture"):
            from ._mixture_kernel import BLOCK, mix_rows

        e, n_rows = self.ensemble, codes.shape[1]
        nodes = (e.column, e.low, e.high, e.table, e.tables, e.right, self.source, self.below)
        mixtures = (np.ascontiguousarray(origins, np.intp), np.ascontiguousarray(is_own))
        result = np.empty((len(origins), n_rows, len(e.base)))
        for rows in blocks(n_rows, BLOCK):
            size = rows.stop - rows.start
            block = np.zeros((len(codes), BLOCK), dtype=codes.dtype)
            block[:, :size] = codes[:, rows]
            sums = np.zeros((len(origins), len(e.base), size), dtype=np.int64)
            for group in blocks(len(e.outputs), _NODES_PER_CALL // (2 * e.most_leaves)):
                stop_if_abandoned()
                trees = (self.value, e.roots[group.start : group.stop + 1], e.outputs[group])
                with compiled("mixture"):
                    mix_rows(block, background, *nodes, *trees, *mixtures, len(e.levels), sums)
            result[:, rows] = sums.swapaxes(1, 2)
        result /= self.scale * e.divisor
        result += e.base
        return result
