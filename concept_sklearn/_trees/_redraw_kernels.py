"""The compiled loops of `_redraw`.

Both work on a block of rows at a time. A lane is one row in one repeat, and the first lanes are the
intact rows. ``cells`` holds the block's own codes, then each changed column's codes for every lane.
A call does the rows from ``first_row`` to ``end_row``, which span whole blocks or reach the end.
"""

from __future__ import annotations

import numpy as np
from numpy import ndarray as Array
from numpy import uint64 as u64

from .._support.jit import kernel
from ._simd import LANES, add, all_leaves, beyond, choose, every_lane, listed, look_up, rule_out

MASK_BLOCK = 256
WALK_BLOCK = 1024
BY_TABLE = 0xFFFFFFFF


@kernel
def _load(
    cells: Array, codes: Array, needed: Array, pool: Array, donors: Array, changed: Array,
    start: int, size: int,
) -> None:  # fmt: skip
    n_repeats, n_rows = donors.shape
    first, width = u64(start), u64(size if start + size <= n_rows else n_rows - start)
    for c in needed:
        for i in range(width):
            cells[u64(c * size) + i] = codes[c, first + i]
    for s in range(len(changed)):
        own, at = u64(changed[s]), (codes.shape[0] + s * (n_repeats + 1)) * size
        for i in range(width):
            cells[u64(at) + i] = codes[own, first + i]
        for r in range(n_repeats):
            for i in range(width):
                cells[u64(at + (r + 1) * size) + i] = pool[s, u64(donors[r, first + i])]


@kernel
def _store(totals: Array, out: Array, start: int, size: int) -> None:
    n_copies, n_outputs, n_rows = out.shape
    for k in range(n_outputs):
        for r in range(n_copies):
            for i in range(u64(size if start + size <= n_rows else n_rows - start)):
                at = u64((k * n_copies + r) * size) + i
                out[r, k, u64(start) + i] = totals[at]
                totals[at] = 0


@kernel
def mask(
    codes: Array, needed: Array, pool: Array, donors: Array, changed: Array, slot: Array,
    column: Array, low: Array, high: Array, table: Array, masks: Array, tables: Array,
    bounds: Array, first_leaf: Array, outputs: Array, value: Array, out: Array,
    first_row: int, end_row: int,
) -> None:  # fmt: skip
    """For trees of up to 64 leaves (QuickScorer, Lucchese et al. 2015).

    AND the masks of the splits that send a row right: the lowest bit left is its leaf. A tree's
    splits on unchanged columns run from ``bounds[tree, 0]``, and are applied once for all repeats.
    Those on changed columns run from ``bounds[tree, 1]`` to ``bounds[tree, 2]``.
    """
    n_copies = len(donors) + 1
    n_lanes, own = n_copies * MASK_BLOCK, len(codes) * MASK_BLOCK
    cells = np.zeros(own + len(changed) * n_lanes, np.uint16)
    totals = np.zeros(out.shape[1] * n_lanes, np.int64)
    places = column * MASK_BLOCK
    for s in range(len(column)):
        if slot[column[s]] >= 0:
            places[s] = own + slot[column[s]] * n_lanes
    for start in range(first_row, end_row, MASK_BLOCK):
        _load(cells, codes, needed, pool, donors, changed, start, MASK_BLOCK)
        for job in range(len(outputs) * len(value)):
            tree, v = job // len(value), job % len(value)
            first, middle, last = u64(bounds[tree, 0]), u64(bounds[tree, 1]), u64(bounds[tree, 2])
            leaves, total = v * value.shape[1] + first_leaf[tree], (outputs[tree] + v) * n_lanes
            for row in range(0, MASK_BLOCK, LANES):
                outside = all_leaves(masks)
                for s in range(first, middle):
                    if table[s] < 0:
                        right = beyond(cells, places[s] + row, low[s], high[s])
                    else:
                        right = listed(cells, places[s] + row, tables, table[s])
                    outside = rule_out(outside, right, masks[s])
                if last == middle + u64(1) and table[middle] < 0:
                    # One split, the usual case: two look-ups serve all repeats.
                    if_left = look_up(value, leaves, outside)
                    if_right = look_up(
                        value, leaves, rule_out(outside, every_lane(), masks[middle])
                    )
                    at, lo, hi = places[middle], low[middle], high[middle]
                    for lane in range(row, n_lanes, MASK_BLOCK):
                        add(
                            totals,
                            total + lane,
                            choose(beyond(cells, at + lane, lo, hi), if_right, if_left),
                        )
                    continue
                for lane in range(row, n_lanes, MASK_BLOCK):
                    words = outside
                    for s in range(middle, last):
                        if table[s] < 0:
                            right = beyond(cells, places[s] + lane, low[s], high[s])
                        else:
                            right = listed(cells, places[s] + lane, tables, table[s])
                        words = rule_out(words, right, masks[s])
                    add(totals, total + lane, look_up(value, leaves, words))
        _store(totals, out, start, MASK_BLOCK)


@kernel
def _descend(
    nodes: Array, lanes: Array, n_active: int, reached: Array,
    records: Array, table: Array, tables: Array, cells: Array, places: Array,
) -> None:  # fmt: skip
    """Take every lane to its leaf, one step per sweep, so that no step waits for the last."""
    count = u64(n_active)
    while count:
        for _ in range(3):
            for a in range(count):
                at = u64(nodes[a]) * u64(4)
                c, bounds = u64(records[at + u64(2)]), records[at + u64(3)]
                code = cells[places[c + c] + (lanes[a] & places[c + c + u64(1)])]
                if bounds == BY_TABLE:
                    nodes[a] = records[at + u64(tables[table[nodes[a]] + code])]
                else:  # a load, not a branch: the direction cannot be predicted
                    nodes[a] = records[
                        at + (u64(code < (bounds & 0xFFFF)) | u64(code > (bounds >> 16)))
                    ]
        kept = u64(0)
        for a in range(count):
            node, lane = nodes[a], lanes[a]
            reached[lane], nodes[kept], lanes[kept] = node, node, lane
            kept += u64(records[u64(node) * u64(4) + u64(1)] != node)
        count = kept


@kernel
def walk(
    codes: Array, needed: Array, pool: Array, donors: Array, changed: Array, slot: Array,
    records: Array, table: Array, tables: Array, entry: Array, trees: Array, roots: Array,
    outputs: Array, value: Array, leaves: Array, out: Array, first_row: int, end_row: int,
) -> None:  # fmt: skip
    """For trees of any size: find each row's leaf, then walk again from ``entry[leaf]``.

    ``records`` holds each node's children, column and packed bounds. ``leaves`` is (trees, rows) or
    empty: a call without repeats fills it, and the others read it.
    """
    n_repeats, n_rows = donors.shape
    n_lanes = (n_repeats + 1) * WALK_BLOCK
    cells = np.zeros(len(codes) * WALK_BLOCK + len(changed) * n_lanes, np.uint16)
    totals = np.zeros(out.shape[1] * n_lanes, np.int64)
    work = np.zeros((4, n_lanes), np.uint32)
    nodes, lanes, reached, moved = work[0], work[1], work[2], work[3]
    places = np.zeros(2 * len(codes), np.uint64)
    for c in range(len(codes)):
        places[2 * c], places[2 * c + 1] = c * WALK_BLOCK, WALK_BLOCK - 1
        if slot[c] >= 0:
            places[2 * c], places[2 * c + 1] = len(codes) * WALK_BLOCK + slot[c] * n_lanes, -1
    for start in range(first_row, end_row, WALK_BLOCK):
        _load(cells, codes, needed, pool, donors, changed, start, WALK_BLOCK)
        width = min(WALK_BLOCK, n_rows - start)
        for tree in trees:
            for i in range(width):
                nodes[i], lanes[i] = roots[tree], i
            is_known = len(leaves) > 0 and n_repeats > 0
            _descend(
                nodes, lanes, width * (not is_known), reached, records, table, tables, cells, places
            )
            for i in range(width if len(leaves) else 0):
                if is_known:
                    reached[i] = leaves[tree, start + i]
                else:
                    leaves[tree, start + i] = reached[i]
            n_moved = width * 0
            for i in range(width):
                moved[n_moved] = i
                n_moved += (entry[reached[i]] >= 0) | (n_repeats == 0)
            for m in range(n_moved):
                node = entry[reached[moved[m]]]
                for r in range(n_repeats):
                    a = u64(m * n_repeats + r)
                    nodes[a], lanes[a] = node, (r + 1) * WALK_BLOCK + moved[m]
            _descend(
                nodes, lanes, n_moved * n_repeats, reached, records, table, tables, cells, places
            )
            for v in range(value.shape[1]):
                at = u64((outputs[tree] + v) * n_lanes)
                for r in range(n_repeats + 1):
                    for m in range(u64(n_moved)):
                        lane = u64(r * WALK_BLOCK) + moved[m]
                        totals[at + lane] += value[reached[lane], v]
        _store(totals, out, start, WALK_BLOCK)
