"""Predicting rows in which some features are redrawn, by revisiting only what can change.

Leaf values are summed as 64-bit integers. The sum then does not depend on the order or on what was
subtracted, so rows that reach equal leaves stay exactly tied.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from .._support.jit import Ledger, compiled
from .._support.numbers import blocks
from .._support.parallel import stop_if_abandoned
from ._ensemble import Ensemble

_MOST_KEPT_LEAVES = 2**25
# Ctrl-C waits for a kernel to return, so a call gets work for a fraction of a second. These are
# rows x repeats x trees.
_WALKS_PER_CALL = 2**21
_MASKS_PER_CALL = 2**26
_MOST_MASKED_LEAVES = 64  # the bits of a word
_KERNELS = Path(__file__).with_name("_redraw_kernels.py")
_MASK_LEDGER, _WALK_LEDGER = Ledger(_KERNELS, "mask"), Ledger(_KERNELS, "walk")


def ledger_for(ensemble: Ensemble) -> Ledger:
    """Return the ledger of the kernel that a `Redrawer` would use for these trees."""
    return _MASK_LEDGER if ensemble.most_leaves <= _MOST_MASKED_LEAVES else _WALK_LEDGER


def fixed_point_scale(largest_sum: float) -> float:
    """Return the power of two that makes the most of 64 bits, with room for differences."""
    return 2.0 ** min(60 - int(np.frexp(largest_sum)[1]), 1000)


class Redrawer:
    def __init__(self, ensemble: Ensemble, codes: np.ndarray) -> None:
        self.ensemble, self.codes = ensemble, codes
        e, starts = ensemble, ensemble.roots[:-1]
        self.scale = fixed_point_scale(
            np.maximum.reduceat(np.abs(e.value).max(axis=1), starts).sum()
        )
        self.value = np.rint(e.value * self.scale).astype(np.int64)
        self.tree_of = np.repeat(np.arange(len(starts)), np.diff(e.roots))
        leaves_before = np.append(0, np.cumsum(~e.is_split))
        self.uses_masks = e.most_leaves <= _MOST_MASKED_LEAVES
        if self.uses_masks:
            # Going right at a split rules out the leaves of its left subtree.
            self.first_leaf = leaves_before[starts]
            lo, hi = (
                (leaves_before[n] - self.first_leaf[self.tree_of]).astype(np.uint64)
                for n in (np.arange(len(e.end)), e.right)
            )
            self.masks = ~((np.uint64(1) << hi) - (np.uint64(1) << lo))
            self.masks = self.masks.astype(np.uint32 if e.most_leaves <= 32 else np.uint64)
            self.value = np.ascontiguousarray(self.value[~e.is_split].T)
        else:
            with compiled("redraw"):
                from ._redraw_kernels import BY_TABLE

            bounds = np.where(e.table < 0, e.low | e.high.astype(np.uint32) << 16, BY_TABLE)
            fields = [np.arange(len(bounds)) + 1, e.right, e.column, bounds]
            self.records = np.column_stack(fields).astype(np.uint32).ravel()
            keeps = len(starts) * codes.shape[1] <= _MOST_KEPT_LEAVES
            self.leaves = np.zeros((len(starts) * keeps, codes.shape[1]), dtype=np.uint32)

        every = np.arange(len(e.coders))
        self.totals = self._run(every, codes, np.zeros((0, codes.shape[1]), dtype=np.intp))[0]
        if self.uses_masks:  # a tree without a split is never visited
            for tree in np.flatnonzero(np.diff(e.roots) == 1):
                self.totals[e.outputs[tree] :][: len(self.value)] += self.value[
                    :, self.first_leaf[tree], None
                ]
        self.base = self._as_output(self.totals)

    def _as_output(self, totals: np.ndarray) -> np.ndarray:
        result = totals.swapaxes(-1, -2) / (self.scale * self.ensemble.divisor)
        result += self.ensemble.base
        return result

    def redraw(self, coders: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """Return the output (repeats, rows, outputs) of the first rows, with donors' codes."""
        return self._outputs(coders, self.codes[coders], donors)

    def replace(self, coders: np.ndarray, codes: Sequence[np.ndarray]) -> np.ndarray:
        """As `redraw`, given the new codes (coders, rows) of each repeat."""
        pool = np.hstack(codes)
        return self._outputs(coders, pool, np.arange(pool.shape[1]).reshape(len(codes), -1))

    def _outputs(self, coders: np.ndarray, pool: np.ndarray, donors: np.ndarray) -> np.ndarray:
        sums = self._run(coders, np.ascontiguousarray(pool), donors)
        sums[1:] += self.totals[:, : donors.shape[1]] - sums[0]
        return self._as_output(sums[1:])

    def _run(self, changed: np.ndarray, pool: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """Return sums (1 + repeats, outputs, rows) that are right up to a term per row.

        The first is for the intact rows. With every column changed, that term is zero. ``pool``
        holds the codes that ``donors`` point to, a line for each of the ``changed`` coders.
        """
        with compiled("redraw"):
            from . import _redraw_kernels as kernels

        e, n_nodes = self.ensemble, len(self.ensemble.end)
        slot = np.full(len(self.codes), -1)
        slot[changed] = np.arange(len(changed))
        inside = e.is_split & (slot[e.column] >= 0)
        hits = np.flatnonzero(inside)
        out = np.zeros((1 + len(donors), len(e.base), donors.shape[1]), dtype=np.int64)
        # Read-only donors would be another type to numba, and compiled after the guard has passed.
        rows = (pool, np.require(donors, np.intp, ["C", "W"]), changed, slot)
        if not self.uses_masks:
            # A row's path can first change at its topmost split on a changed feature.
            topmost = hits[hits >= np.append(0, np.maximum.accumulate(e.end[hits]))[:-1]]
            entry = np.zeros(n_nodes + 1, dtype=np.int32)
            entry[topmost] += topmost + 1
            entry[e.end[topmost]] -= topmost + 1
            trees = np.unique(self.tree_of[topmost]) if len(donors) else np.arange(len(e.outputs))
            walk = partial(
                kernels.walk,
                self.codes,
                np.arange(len(self.codes)),
                *rows,
                self.records,
                e.table,
                e.tables,
                np.cumsum(entry, dtype=np.int32) - 1,
                trees,
                e.roots,
                e.outputs,
                self.value,
                self.leaves,
                out,
            )
            _in_pieces(walk, out, kernels.WALK_BLOCK, _WALKS_PER_CALL // max(1, len(trees)))
            return out
        # Only splits above or below a changed one matter: other rows end up in one leaf throughout.
        before = np.append(0, np.cumsum(inside))
        covered = np.cumsum(inside - np.bincount(e.end[hits], minlength=n_nodes + 1)[:-1]) > 0
        splits = np.flatnonzero(e.is_split & (covered | (before[e.end] > before[:-1])))
        splits = splits[np.lexsort((inside[splits], self.tree_of[splits]))]
        trees, starts = np.unique(self.tree_of[splits], return_index=True)
        tests = (part[splits] for part in (e.column, e.low, e.high, e.table, self.masks))
        stops = np.append(starts, len(splits))[1:]
        n_inside = before[e.roots[trees + 1]] - before[e.roots[trees]]
        bounds = np.column_stack([starts, stops - n_inside, stops])
        mask = partial(
            kernels.mask,
            self.codes,
            np.unique(e.column[splits]),
            *rows,
            *tests,
            e.tables,
            bounds,
            self.first_leaf[trees],
            e.outputs[trees],
            self.value,
            out,
        )
        _in_pieces(mask, out, kernels.MASK_BLOCK, _MASKS_PER_CALL // max(1, len(trees)))
        return out


def _in_pieces(
    kernel: Callable[[int, int], None], out: np.ndarray, block: int, most_lanes: int
) -> None:
    """Fill ``out`` by calls on whole blocks of rows. A lane is one row in one repeat."""
    n_copies, _, n_rows = out.shape
    for rows in blocks(n_rows, block * max(1, most_lanes // (n_copies * block))):
        stop_if_abandoned()
        with compiled("redraw"):
            kernel(rows.start, rows.stop)
