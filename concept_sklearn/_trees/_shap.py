"""Path-dependent SHAP by Gauss-Legendre quadrature.

For a leaf of value v whose path has distinct features j, let z_j be the share of cover that passes
j's splits, and o_j whether the row does. Then

    phi_i = v * integral over t in [0, 1] of g_i(t) * prod_j (z_j + t (o_j - z_j)),

with g_i = (o_i - z_i) / (z_i + t (o_i - z_i)). The integrand is a polynomial, so half as many
points as features give the exact value. One pass down a tree carries the product, and one pass up
sums the leaves. An edge that repeats a feature replaces the factor and g of the last edge on it.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from scipy import sparse

from .._support.errors import Unsupported
from .._support.jit import JobSize, Ledger, compiled
from .._support.numbers import blocks, ratio
from .._support.parallel import stop_if_abandoned
from ._ensemble import Ensemble

_SMALL_JOB = 60_000_000
"""Nodes x points x rows that numpy does in the time it takes to compile a kernel."""
_WORK_PER_CALL = 2**29
"""The same that the kernel does in a fraction of a second. Ctrl-C waits for it to return."""
_BLOCK_CELLS = 2**20
"""Edges x points x rows in each of numpy's working arrays: 8 MB."""
_ROUNDING = 1e-13
"""Relative to the largest leaf, an interaction below this is only rounding."""
_LEDGER = Ledger(Path(__file__).with_name("_shap_kernel.py"), "shap_rows")


@cache
def _quadrature(n_points: int) -> tuple[np.ndarray, np.ndarray]:
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (points + 1) / 2, weights / 2


def _previous_edges(parent: np.ndarray, key: np.ndarray) -> np.ndarray:
    """Return the nearest edge above each edge that has the same key, or -1."""
    previous, edges = np.full(len(parent), -1), np.flatnonzero(parent >= 0)
    above = parent[edges]
    while len(edges):
        found = key[above] == key[edges]
        previous[edges[found]] = above[found]
        keep = ~found & (parent[above] >= 0)
        edges, above = edges[keep], parent[above[keep]]
    return previous


class TreeShap:
    """Arrays here are indexed by edge, and an edge by the node that it leads to."""

    def __init__(self, ensemble: Ensemble, sources: np.ndarray, n_columns: int) -> None:
        self.ensemble, self.n_columns = ensemble, n_columns
        n_nodes = len(ensemble.end)
        self.parent = parent = ensemble.parent
        feature = np.where(parent < 0, -1, ensemble.feature[parent])
        self.target = np.where(parent < 0, 0, sources[feature])
        self.previous = _previous_edges(parent, feature)

        self.fraction = np.nan_to_num(ratio(ensemble.cover, ensemble.cover[parent]), nan=0.5)
        self.share = np.ones(n_nodes + 1)  # the extra 1 is the share before a feature's first edge
        reach, distinct = np.ones(n_nodes), np.zeros(n_nodes, int)
        for level in ensemble.levels[1:]:
            self.share[level] = self.fraction[level] * self.share[self.previous[level]]
            reach[level] = self.fraction[level] * reach[parent[level]]
            distinct[level] = distinct[parent[level]] + (self.previous[level] < 0)
        starts = ensemble.roots[:-1]
        self.n_points = np.maximum(1, (np.maximum.reduceat(distinct, starts) + 1) // 2)
        self.value = ensemble.value / ensemble.divisor
        self.expected_value = ensemble.base.copy()
        outputs = ensemble.outputs[:, None] + np.arange(self.value.shape[1])
        mean_per_tree = np.add.reduceat(self.value * reach[:, None], starts)
        np.add.at(self.expected_value, outputs, mean_per_tree)
        self.work_per_row = n_nodes * int(self.n_points.max()) * self.value.shape[1]

    def values(self, codes: np.ndarray, n_rows: int) -> np.ndarray:
        """Return (rows, raw columns, outputs). ``n_rows`` is the size of the whole job."""
        work = JobSize(n_rows, codes.shape[1]).times(self.work_per_row)
        if _LEDGER.is_worthwhile(work, _SMALL_JOB):
            with suppress(Unsupported):  # `failure_of` has the reason
                return self._by_kernel(codes).transpose(2, 1, 0)
        return self._by_numpy(codes).transpose(2, 1, 0)

    def _by_kernel(self, codes: np.ndarray) -> np.ndarray:
        with compiled("SHAP"):
            from ._shap_kernel import BLOCK, shap_rows

        e, most = self.ensemble, int(self.n_points.max())
        rule = np.zeros((most + 1, 2, most))
        for n_points in range(1, most + 1):
            rule[n_points, :, :n_points] = _quadrature(n_points)
        out = np.zeros((len(e.base), self.n_columns, codes.shape[1]))
        splits = (e.column, e.low, e.high, e.table, e.tables, e.right)
        edges = (self.parent, self.previous, e.depth, self.fraction, self.share, self.target)
        # Trees are grouped whatever the rows, so that a row's sum does not depend on its batch.
        n_trees, work_per_block = len(e.outputs), BLOCK * self.work_per_row
        groups = blocks(n_trees, n_trees * _WORK_PER_CALL // work_per_block)
        for rows in blocks(codes.shape[1], BLOCK * max(1, _WORK_PER_CALL // work_per_block)):
            own_codes = np.ascontiguousarray(codes[:, rows])
            sums = np.zeros(out[:, :, rows].shape)
            for group in groups:
                stop_if_abandoned()
                roots = e.roots[group.start : group.stop + 1]
                trees = (self.value, roots, e.outputs[group], self.n_points[group])
                with compiled("SHAP"):
                    shap_rows(own_codes, *splits, *edges, *trees, rule, len(e.levels), sums)
            out[:, :, rows] = sums
        return out

    def _by_numpy(self, codes: np.ndarray) -> np.ndarray:
        out = np.zeros((len(self.ensemble.base), self.n_columns, codes.shape[1]))
        for rows, _, _, terms in self._passes(codes):
            for output, edges, term in terms:
                out[output, :, rows] = self._gather(edges) @ term.sum(axis=1)
        return out

    def interactions(self, codes: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return the mean absolute interaction between nodes that take these shares of the columns.

        Both halves of a pair's interaction value are the same integral with g_i * g_j. Over a
        path, that product grows at each edge by its change in g times the g of the other features
        so far, so it costs one more pass down per node. Raw columns do not pair with themselves.
        """
        e, weights = self.ensemble, shares[self.target] * (self.parent >= 0)[:, None]
        total = np.zeros((shares.shape[1],) * 2)
        for _, g, before, terms in self._passes(codes):
            change = g - before
            own = change.copy()  # the g so far of the encoded features of the edge's raw column
            for level in e.levels[1:]:
                previous = self._previous_on_column[level]
                own[level] += own[previous] * (previous >= 0)[:, None, None]
            own -= change
            pairs = np.zeros((len(terms), *total.shape, g.shape[2]))
            for b, weight in enumerate(weights.T):
                so_far = change * weight[:, None, None]
                for level in e.levels[1:]:
                    so_far[level] += so_far[self.parent[level]]
                others = so_far[self.parent] - own * weight[:, None, None]
                for k, (_, edges, term) in enumerate(terms):
                    per_edge = np.einsum("eqr,eqr->er", term, others[edges])
                    pairs[k, :, b] = weights[edges].T @ per_edge
            both = pairs + pairs.transpose(0, 2, 1, 3) * (1 - np.eye(len(total)))[:, :, None]
            total += np.abs(both).sum(axis=3).mean(axis=0)
        total /= codes.shape[1]
        return np.where(total > _ROUNDING * np.abs(self.value).max(), total, 0)

    @cached_property
    def _previous_on_column(self) -> np.ndarray:
        """As ``previous``, but by raw column and not by encoded feature."""
        return _previous_edges(self.parent, np.where(self.parent < 0, -1, self.target))

    def _gather(self, edges: np.ndarray) -> sparse.csr_array:
        cells = (np.ones(len(edges)), (self.target[edges], np.arange(len(edges))))
        return sparse.csr_array(cells, shape=(self.n_columns, len(edges)))

    def _passes(self, codes: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray, list]]:
        """The kernel's two passes, a level at a time. Arrays are (edges, points, rows).

        Yields a block of rows, each edge's g and that of its previous edge, and per output the
        edges with their terms of the integral.
        """
        e, parent, previous = self.ensemble, self.parent, self.previous
        t, weights = (part[:, None] for part in _quadrature(int(self.n_points.max())))
        z = self.share[:, None, None]
        passing = z + t * (1 - z)
        if_passes, if_fails = passing[:-1] / passing[previous], z[:-1] * (1 - t) / passing[previous]
        first_output = np.repeat(e.outputs, np.diff(e.roots))
        is_right = e.right[parent] == np.arange(len(parent))
        for rows in blocks(codes.shape[1], _BLOCK_CELLS // (len(parent) * len(t))):
            stop_if_abandoned()
            follows = e.goes_right(codes[:, rows])[parent] == is_right[:, None]
            passes = np.ones((len(parent) + 1, 1, follows.shape[1]), dtype=bool)
            product = np.ones((len(parent), len(t), follows.shape[1])) * weights
            for level in e.levels[1:]:
                passed = passes[previous[level]]
                passes[level] = now = passed & follows[level, None]
                failing = np.where(passed, if_fails[level], self.fraction[level, None, None])
                product[level] = product[parent[level]] * np.where(now, if_passes[level], failing)
            g = np.where(passes, (1 - z) / passing, -1 / (1 - t))
            g, before, terms = g[:-1], g[previous], []
            for v in range(self.value.shape[1]):
                sums = product * self.value[:, v, None, None]
                for level in reversed(e.levels[:-1]):
                    splits = level[e.is_split[level]]
                    sums[splits] = sums[splits + 1] + sums[e.right[splits]]
                sums *= g - before
                for output in np.unique(e.outputs):
                    edges = np.flatnonzero((first_output == output) & (parent >= 0))
                    terms.append((output + v, edges, sums[edges]))
            yield rows, g, before, terms
