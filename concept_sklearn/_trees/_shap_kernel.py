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
    right: Array, parent: Array, previous: Array, depth: Array, fraction: Array, share: Array,
    target: Array, value: Array, roots: Array, outputs: Array, n_points: Array, rule: Array,
    n_levels: int, out: Array,
) -> None:  # fmt: skip
    """Add every row's contributions to ``out`` (outputs, columns, rows).

    Take an edge with the ``fraction`` f of its split's cover, after a share z on that feature. Its
    *pull* on a row is 1 - f if the row takes it, -f if not, and 0 if the row failed an earlier
    split on the feature. With b = z + t (1 - z), the edge multiplies the product by
    f + pull * t / b. Its term of the integral is pull * z / b², times the product above it and the
    mean of the leaves below it.

    The buffers are stacks. ``product`` has a slab per depth, and the others one per depth and side.
    """
    n_rows, n_columns, most = codes.shape[1], out.shape[1], rule.shape[2]
    block = np.zeros(codes.shape[0] * BLOCK, np.uint16)
    totals = np.zeros(out.shape[0] * n_columns * BLOCK)
    passes = np.ones(2 * n_levels * BLOCK)  # all splits on the edge's feature so far
    pull = np.zeros(2 * n_levels * BLOCK)
    product = np.ones(n_levels * most * BLOCK)
    means = np.zeros(2 * n_levels * most * BLOCK)
    slabs = np.zeros(n_levels, np.int64)  # of the nodes on the way to the current one

    for start in range(0, n_rows, BLOCK):
        width = u64(BLOCK if start + BLOCK <= n_rows else n_rows - start)
        size = (width + u64(_STEP - 1)) // u64(_STEP) * u64(_STEP)
        for c in range(codes.shape[0]):
            for i in range(width):
                block[u64(c * BLOCK) + i] = codes[c, u64(start) + i]
        for job in range(len(outputs) * value.shape[1]):
            tree, v = job // value.shape[1], job % value.shape[1]
            n, first = n_points[tree], (outputs[tree] + v) * n_columns
            for edge in range(roots[tree] + 1, roots[tree + 1]):
                d, split, earlier = depth[edge], parent[edge], previous[edge]
                is_right = edge != split + 1
                slabs[d] = 2 * d + is_right
                at, f, z = u64(slabs[d] * BLOCK), fraction[edge], share[earlier]
                if not is_right:  # the pulls of both sides
                    cell, beside = u64(column[split] * BLOCK), at + u64(BLOCK)
                    before = u64(0 if earlier < 0 else slabs[depth[earlier]] * BLOCK)
                    lo, hi, entry = low[split], high[split], table[split]
                    if entry < 0:
                        for i in range(size):
                            code = block[cell + i]
                            passes[beside + i] = (code < lo) | (code > hi)
                    else:
                        for i in range(size):
                            passes[beside + i] = tables[u64(entry) + block[cell + i]]
                    f_right = fraction[right[split]]
                    for i in range(size):
                        passed = passes[before + i]
                        goes_right = passed * passes[beside + i]
                        passes[at + i], passes[beside + i] = passed - goes_right, goes_right
                        pull[at + i] = passed - goes_right - passed * f
                        pull[beside + i] = goes_right - passed * f_right

                if right[edge] != edge:
                    for q in range(n):
                        t = rule[n, 0, q]
                        step = t / (z + t * (1 - z))
                        here, up = u64((d * most + q) * BLOCK), u64(((d - 1) * most + q) * BLOCK)
                        for i in range(size):
                            product[here + i] = product[up + i] * (f + step * pull[at + i])
                    continue

                leaf, here = value[edge, v], u64(slabs[d] * most * BLOCK)
                for i in range(size):
                    means[here + i] = leaf
                done = edge
                while d > 0 and slabs[d] % 2:  # both sides of a split are done
                    split = parent[done]
                    f_left, f_right, z = fraction[split + 1], fraction[done], share[previous[done]]
                    at, phi = u64(2 * d * BLOCK), u64((first + target[done]) * BLOCK)
                    for q in range(n):
                        t = rule[n, 0, q]
                        undo = 1 / (z + t * (1 - z))
                        step, gain = t * undo, rule[n, 1, q] * z * undo * undo
                        # A leaf's value is the same at all points, and is held only for the first.
                        on_left = u64((2 * d * most + q * (split + 2 != done)) * BLOCK)
                        on_right = u64(((2 * d + 1) * most + q * (done != edge)) * BLOCK)
                        up = u64(((d - 1) * most + q) * BLOCK)
                        here = u64((slabs[d - 1] * most + q) * BLOCK)
                        for i in range(size):
                            x, y = means[on_left + i], means[on_right + i]
                            pulled = x * pull[at + i] + y * pull[at + u64(BLOCK) + i]
                            means[here + i] = f_left * x + f_right * y + step * pulled
                            totals[phi + i] += gain * pulled * product[up + i]
                    done, d = split, d - 1

        for c in range(out.shape[0] * n_columns):
            for i in range(width):
                out[c // n_columns, c % n_columns, u64(start) + i] += totals[u64(c * BLOCK) + i]
                totals[u64(c * BLOCK) + i] = 0.0
