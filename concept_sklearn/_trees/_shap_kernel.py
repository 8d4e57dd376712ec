"""The compiled form of `_shap`. Rows are innermost, in fixed blocks, so that loops vectorise."""

from __future__ import annotations

import numpy as np
from numpy import ndarray as Array
from numpy import uint64 as u64

from .._support.jit import kernel

BLOCK = 128
# A short block is padded to a multiple of this. All rows then go through the same vector
# instructions, so that a row's rounding does not depend on its batch.
_STEP = 16


@kernel
def shap_rows(
    codes: Array, column: Array, low: Array, high: Array, table: Array, tables: Array,
    parent: Array, previous: Array, depth: Array, fraction: Array, share: Array, target: Array,
    value: Array, roots: Array, outputs: Array, n_points: Array, rule: Array, n_levels: int,
    out: Array,
) -> None:  # fmt: skip
    """Add every row's contributions to ``out`` (outputs, columns, rows).

    The buffers are stacks with one slab per depth. An edge's state for a row is 2 if the row passes
    all splits on its feature so far, 1 if it first fails here, and 0 if it failed earlier.
    """
    n_rows, n_columns, most = codes.shape[1], out.shape[1], rule.shape[2]
    block = np.zeros(codes.shape[0] * BLOCK, np.uint16)
    totals = np.zeros(out.shape[0] * n_columns * BLOCK)
    state = np.zeros(n_levels * BLOCK)
    product = np.zeros(n_levels * most * BLOCK)
    sums = np.zeros(n_levels * most * BLOCK)
    gains = np.zeros(n_levels * most * 2)
    path = np.zeros(n_levels, np.int64)
    for i in range(BLOCK):
        state[i] = 2.0

    for start in range(0, n_rows, BLOCK):
        width = u64(BLOCK if start + BLOCK <= n_rows else n_rows - start)
        size = (width + u64(_STEP - 1)) // u64(_STEP) * u64(_STEP)
        for c in range(codes.shape[0]):
            for i in range(width):
                block[u64(c * BLOCK) + i] = codes[c, u64(start) + i]
        for job in range(len(outputs) * value.shape[1]):
            tree, v = job // value.shape[1], job % value.shape[1]
            n, first, top = n_points[tree], (outputs[tree] + v) * n_columns, 0
            for q in range(n):
                weight = rule[n, 1, q]
                for i in range(size):
                    product[u64(q * BLOCK) + i] = weight
            for edge in range(roots[tree] + 1, roots[tree + 1] + 1):
                d = depth[edge] if edge < roots[tree + 1] else 1
                while top >= d:  # leave the finished subtrees
                    at, phi = u64(top * BLOCK), u64((first + target[path[top]]) * BLOCK)
                    for q in range(n):
                        slab = top * most + q
                        fails, passes = gains[2 * slab], gains[2 * slab + 1]
                        here, up = u64(slab * BLOCK), u64((slab - most) * BLOCK)
                        for i in range(size):
                            s, x = state[at + i], sums[here + i]
                            totals[phi + i] += x * (passes if s > 1.5 else fails * s)
                            sums[up + i] += x
                            sums[here + i] = 0.0
                    top -= 1
                if edge == roots[tree + 1]:
                    break

                split, earlier = parent[edge], previous[edge]
                is_right = edge != split + 1
                at, cell = u64(d * BLOCK), u64(column[split] * BLOCK)
                before = u64(0 if earlier < 0 else depth[earlier] * BLOCK)
                if table[split] < 0:
                    lo, hi = low[split], high[split]
                    for i in range(size):
                        code = block[cell + i]
                        now = 2.0 if ((code < lo) | (code > hi)) == is_right else 1.0
                        state[at + i] = now if state[before + i] > 1.5 else 0.0
                else:
                    entry = u64(table[split])
                    for i in range(size):
                        now = 2.0 if tables[entry + block[cell + i]] == is_right else 1.0
                        state[at + i] = now if state[before + i] > 1.5 else 0.0

                z, z_before = share[edge], share[earlier]
                is_leaf = edge + 1 == roots[tree + 1] or depth[edge + 1] <= d
                scale = value[edge, v] if is_leaf else 1.0
                if scale == 0.0:  # half the leaves of a classification forest
                    continue
                phi = u64((first + target[edge]) * BLOCK)
                for q in range(n):
                    t, slab = rule[n, 0, q], d * most + q
                    factor, undo = z + t * (1 - z), 1 / (z_before + t * (1 - z_before))
                    if_failed = scale * fraction[edge]
                    if_fails, if_passes = scale * z * (1 - t) * undo, scale * factor * undo
                    fails = -1 / (1 - t) - (1 - z_before) * undo
                    passes = (1 - z) / factor - (1 - z_before) * undo
                    here, up = u64(slab * BLOCK), u64((slab - most) * BLOCK)
                    if is_leaf:
                        for i in range(size):
                            s = state[at + i]
                            x = product[up + i] * (
                                if_passes if s > 1.5 else if_fails if s > 0.5 else if_failed
                            )
                            totals[phi + i] += x * (passes if s > 1.5 else fails * s)
                            sums[up + i] += x
                    else:
                        gains[2 * slab], gains[2 * slab + 1] = fails, passes
                        for i in range(size):
                            s = state[at + i]
                            product[here + i] = product[up + i] * (
                                if_passes if s > 1.5 else if_fails if s > 0.5 else if_failed
                            )
                if not is_leaf:
                    top, path[d] = d, edge

        for c in range(out.shape[0] * n_columns):
            for i in range(width):
                out[c // n_columns, c % n_columns, u64(start) + i] += totals[u64(c * BLOCK) + i]
                totals[u64(c * BLOCK) + i] = 0.0
