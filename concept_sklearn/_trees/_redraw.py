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
_SWEEPS_PER_CALL = 2**26
_MOST_SWEPT_LEAVES = 64  # with more, a row's path is too small a part of the tree
_LANES_PER_JUMP = 3  # that cost as much to sweep as one threshold of a step function
_MOST_STEPS = 2**12  # per row of a block: 8 MB in all
_KERNELS = Path(__file__).with_name("_redraw_kernels.py")
_SWEEP_LEDGER, _WALK_LEDGER = Ledger(_KERNELS, "sweep"), Ledger(_KERNELS, "walk")


def ledger_for(ensemble: Ensemble) -> Ledger:
    """Return the ledger of the kernel that a `Redrawer` would use for these trees."""
    return _SWEEP_LEDGER if ensemble.most_leaves <= _MOST_SWEPT_LEAVES else _WALK_LEDGER


def fixed_point_scale(largest_sum: float) -> float:
    """Return the power of two that makes the most of 64 bits, with room for differences."""
    return 2.0 ** min(60 - int(np.frexp(largest_sum)[1]), 1000)


def fixed_point_leaves(ensemble: Ensemble) -> tuple[float, np.ndarray]:
    """Return a scale, and the nodes' values times that, as integers whose sums cannot overflow."""
    largest_per_tree = np.maximum.reduceat(np.abs(ensemble.value).max(axis=1), ensemble.roots[:-1])
    scale = fixed_point_scale(largest_per_tree.sum())
    return scale, np.rint(ensemble.value * scale).astype(np.int64)


class Redrawer:
    def __init__(self, ensemble: Ensemble, codes: np.ndarray) -> None:
        self.ensemble, self.codes = ensemble, codes
        e, starts = ensemble, ensemble.roots[:-1]
        self.scale, self.value = fixed_point_leaves(ensemble)
        self.tree_of = np.repeat(np.arange(len(starts)), np.diff(e.roots))
        self.sweeps = e.most_leaves <= _MOST_SWEPT_LEAVES
        if self.sweeps:
            self.value = np.ascontiguousarray(self.value.T)
        else:
            with compiled("redraw"):
                from ._redraw_kernels import BY_TABLE

            bounds = np.where(e.table < 0, e.low | e.high.astype(np.uint32) << 16, BY_TABLE)
            fields = [np.arange(len(bounds)) + 1, e.right, e.column, bounds]
            self.records = np.column_stack(fields).astype(np.uint32).ravel()
            # Each row's leaf in each tree is kept if there is room, and else found again.
            has_room = len(starts) * codes.shape[1] <= _MOST_KEPT_LEAVES
            n_kept = len(starts) if has_room else 0
            self.leaves = np.zeros((n_kept, codes.shape[1]), dtype=np.uint32)

        every = np.arange(len(e.coders))
        self.totals = self._run(every, codes, np.zeros((0, codes.shape[1]), dtype=np.intp))[0]
        if self.sweeps:  # a tree without a split is never visited
            for tree in np.flatnonzero(np.diff(e.roots) == 1):
                leaf = self.value[:, starts[tree], None]
                first = e.outputs[tree]
                self.totals[first : first + len(leaf)] += leaf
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
        e = self.ensemble
        slot = np.full(len(self.codes), -1)
        slot[changed] = np.arange(len(changed))
        is_changed = e.is_split & (slot[e.column] >= 0)
        out = np.zeros((1 + len(donors), len(e.base), donors.shape[1]), dtype=np.int64)
        # Read-only donors would be another type to numba, and compiled after the guard has passed.
        rows = (pool, np.require(donors, np.intp, ["C", "W"]), changed, slot)
        run = self._sweep if self.sweeps else self._walk
        run(is_changed, rows, out)
        return out

    def _walk(self, is_changed: np.ndarray, rows: tuple[np.ndarray, ...], out: np.ndarray) -> None:
        with compiled("redraw"):
            from ._redraw_kernels import WALK_BLOCK, walk

        e, hits = self.ensemble, np.flatnonzero(is_changed)
        # A row's path can first change at its topmost split on a changed feature.
        topmost = hits[hits >= np.append(0, np.maximum.accumulate(e.end[hits]))[:-1]]
        entry = np.zeros(len(e.end) + 1, dtype=np.int32)
        entry[topmost] += topmost + 1
        entry[e.end[topmost]] -= topmost + 1
        trees = np.unique(self.tree_of[topmost]) if len(out) > 1 else np.arange(len(e.outputs))
        kernel = partial(
            walk,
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
        _in_pieces(kernel, out, WALK_BLOCK, _WALKS_PER_CALL // max(1, len(trees)))

    def _sweep(self, is_changed: np.ndarray, rows: tuple[np.ndarray, ...], out: np.ndarray) -> None:
        with compiled("redraw"):
            from ._redraw_kernels import MOST_NODES, SWEEP_BLOCK, sweep

        e, nodes = self.ensemble, np.arange(len(is_changed))
        # Only splits above or below a changed one matter. A row that comes to any other stays there
        # in every repeat, and a split's value is zero.
        before = np.append(0, np.cumsum(is_changed))
        ending = np.bincount(e.end[is_changed], minlength=len(nodes) + 1)[:-1]
        is_below = np.cumsum(is_changed - ending) > 0
        matters = e.is_split & (is_below | (before[e.end] > before[:-1]))
        # See `sweep` for the lines, and for the order of a tree's splits.
        line = nodes - e.roots[self.tree_of] + MOST_NODES * (matters & ~is_changed)
        splits = np.flatnonzero(matters)
        direction = np.where(is_changed[splits], splits, -splits)
        splits = splits[np.lexsort((direction, is_changed[splits], self.tree_of[splits]))]
        lines = np.column_stack([line[splits], line[splits + 1], line[e.right[splits]]])

        trees, starts, counts = np.unique(
            self.tree_of[splits], return_index=True, return_counts=True
        )
        ends, n_changed = starts + counts, before[e.roots[trees + 1]] - before[e.roots[trees]]
        bounds = np.column_stack([line[e.roots[trees]], starts, ends - n_changed, ends])
        by_output = np.argsort(e.outputs[trees], kind="stable")  # a group of trees has one output
        kernel = partial(
            sweep,
            self.codes,
            np.unique(e.column[splits]),
            *rows,
            *(part[splits] for part in (e.column, e.low, e.high, e.table)),
            lines,
            e.tables,
            bounds[by_output],
            trees[by_output],
            e.roots,
            e.outputs,
            self.value,
            self._codes_to_tabulate(splits[is_changed[splits]], len(trees), len(out)),
            out,
        )
        _in_pieces(kernel, out, SWEEP_BLOCK, _SWEEPS_PER_CALL // max(1, len(trees)))

    def _codes_to_tabulate(self, splits: np.ndarray, n_trees: int, n_copies: int) -> int:
        """Return the number of codes of the one column that changes, if its step function pays."""
        e = self.ensemble
        if len(np.unique(e.column[splits])) != 1 or (e.table[splits] >= 0).any():
            return 0
        n_codes = int(e.high[splits].max()) + 2
        is_cheaper = _LANES_PER_JUMP * len(splits) < n_trees * n_copies
        return n_codes if is_cheaper and n_codes * len(e.base) <= _MOST_STEPS else 0


def _in_pieces(
    kernel: Callable[[int, int], None], out: np.ndarray, block: int, most_lanes: int
) -> None:
    """Fill ``out`` by calls on whole blocks of rows. A lane is one row in one repeat."""
    n_copies, _, n_rows = out.shape
    for rows in blocks(n_rows, block * max(1, most_lanes // (n_copies * block))):
        stop_if_abandoned()
        with compiled("redraw"):
            kernel(rows.start, rows.stop)
