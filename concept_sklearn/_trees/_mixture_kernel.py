"""The compiled loop of `_mixtures`. A set of rows is a few words, with a bit for each row."""

from __future__ import annotations

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import ndarray as Array
from numpy import uint64 as u64

from .._support.jit import kernel

_WORDS = 8
BLOCK = 64 * _WORDS


@kernel
def _goes_right(code: int, low: int, high: int, entry: int, tables: Array) -> bool:
    if entry >= 0:
        return tables[entry + code]
    return (code < low) | (code > high)


@kernel
def mix_rows(
    codes: Array, background: Array, column: Array, low: Array, high: Array, table: Array,
    tables: Array, right: Array, source: Array, below: Array, value: Array, roots: Array,
    outputs: Array, origins: Array, is_own: Array, n_levels: int, out: Array,
) -> None:  # fmt: skip
    """Add these trees' sums to ``out`` (mixtures, outputs, rows), for at most `BLOCK` rows.

    Each mixture is reached from the one before. Two sets of rows go down a tree together: those
    that came to a node in the last mixture, and those that come to it now. A leaf's value goes to
    the rows that are new there, and is taken from those that left.

    ``source`` is the raw column that a split reads. ``below`` has a bit for each such column in a
    node's subtree, and columns that are 64 apart share one.
    """
    first, n_rows, everyone = roots[0], out.shape[2], ~u64(0)
    own_right = np.zeros((roots[-1] - first, _WORDS), np.uint64)
    other_right = np.zeros((background.shape[1], roots[-1] - first), np.bool_)
    for node in range(first, roots[-1]):
        if right[node] != node:
            line, lo, hi, entry = codes[column[node]], low[node], high[node], table[node]
            for w in range(_WORDS):
                word = u64(0)
                for i in range(u64(64)):
                    word |= u64(_goes_right(line[u64(w * 64) + i], lo, hi, entry, tables)) << i
                own_right[node - first, w] = word
            for b, code in enumerate(background[column[node]]):
                other_right[b, node - first] = _goes_right(code, lo, hi, entry, tables)

    filled = np.zeros(_WORDS, np.uint64)  # the rows that a short block has
    for i in range(n_rows):
        filled[i // 64] |= u64(1) << u64(i % 64)
    totals = np.zeros((out.shape[1], BLOCK), np.int64)
    waiting = np.zeros(n_levels + 1, np.int64)  # a stack of nodes, each with its two sets
    old = np.zeros((n_levels + 1, _WORDS), np.uint64)
    new = np.zeros((n_levels + 1, _WORDS), np.uint64)
    for m in range(len(origins)):
        last = m - 1 if m else m
        changed = u64(0) if m and origins[m] == origins[last] else everyone
        for j in range(is_own.shape[1]):
            changed |= u64(is_own[m, j] != is_own[last, j]) << u64(j % 64)
        for tree in range(len(outputs)):
            if m and not below[roots[tree]] & changed:
                continue
            top, waiting[0] = 0, roots[tree]
            for w in range(_WORDS):
                old[0, w], new[0, w] = filled[w] if m else u64(0), filled[w]
            while top >= 0:
                node, moved, present = waiting[top], u64(0), u64(0)
                for w in range(_WORDS):
                    moved |= old[top, w] ^ new[top, w]
                    present |= new[top, w]
                if not moved and not (present and below[node] & changed):
                    top -= 1
                elif right[node] == node:
                    for v in range(value.shape[1]):
                        total, leaf = totals[outputs[tree] + v], value[node, v]
                        for w in range(_WORDS):
                            now = new[top, w]
                            rows = old[top, w] ^ now
                            while rows:
                                i = trailing_zeros(rows)
                                total[u64(w * 64) + i] += leaf if (now >> i) & u64(1) else -leaf
                                rows &= rows - u64(1)
                    top -= 1
                else:
                    # Rows follow their own cell, or else all go the way of the background row.
                    was_own = everyone * u64(is_own[last, source[node]])
                    is_now = everyone * u64(is_own[m, source[node]])
                    went = ~was_own * u64(other_right[origins[last], node - first])
                    goes = ~is_now * u64(other_right[origins[m], node - first])
                    waiting[top], waiting[top + 1] = right[node], node + 1
                    for w in range(_WORDS):
                        before = own_right[node - first, w] & was_own | went
                        after = own_right[node - first, w] & is_now | goes
                        old[top + 1, w] = old[top, w] & ~before
                        new[top + 1, w] = new[top, w] & ~after
                        old[top, w] &= before
                        new[top, w] &= after
                    top += 1
        for k in range(out.shape[1]):
            for i in range(n_rows):
                out[m, k, i] += totals[k, i]
