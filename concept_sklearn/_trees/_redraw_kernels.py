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
from ._simd import LANES, beyond, choose, equal, get, listed, put

SWEEP_BLOCK = 256
WALK_BLOCK = 1024
BY_TABLE = 0xFFFFFFFF
MOST_NODES = 128  # in a tree that is swept
_GROUP = 8  # trees whose values are summed in a register, before a lane's total is touched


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
def _add_group(totals: Array, reached: Array, value: Array, roots: Array, trees: Array) -> None:
    """Add to each lane the values of the leaves that it reached in a group of trees.

    ``reached`` is flat, by vector of lanes, then tree, then lane: every offset is a constant.
    """
    values = np.zeros(_GROUP * MOST_NODES, np.int64)  # they stay zero in a place without a tree
    for place, tree in enumerate(trees):
        for node in range(u64(roots[tree + 1] - roots[tree])):
            values[u64(place * MOST_NODES) + node] = value[u64(roots[tree]) + node]
    for lane in range(0, len(totals), LANES):
        for i in range(LANES):
            total = totals[u64(lane + i)]
            for place in range(_GROUP):
                leaf = reached[u64(lane * _GROUP + place * LANES + i)]
                total += values[u64(place * MOST_NODES) + u64(leaf)]
            totals[u64(lane + i)] = total


@kernel
def _add_jumps(
    jumps: Array, stops: Array, reached: Array, low: Array, high: Array, lines: Array,
    value: Array, root: int, first: int, last: int, first_node: int, output: int, lowest: int,
) -> None:  # fmt: skip
    """Add how a tree's value changes at each of its thresholds on the one changed column.

    ``jumps`` is (outputs, codes, rows). The tree's splits on it run from ``first`` to ``last``.
    """
    code, now = lowest, 0  # the leaves at this code and at the last take turns in ``reached``
    while code < jumps.shape[1]:
        for row in range(0, SWEEP_BLOCK, LANES):
            put(reached, now + row, get(stops, root * SWEEP_BLOCK + row))
        following = jumps.shape[1]
        for s in range(first, last):
            if code <= high[s]:
                following = min(following, low[s] if code < low[s] else high[s] + 1)
            child = lines[s, 1 if low[s] <= code <= high[s] else 2] * SWEEP_BLOCK
            for row in range(0, SWEEP_BLOCK, LANES):
                so_far, stop = get(reached, now + row), get(stops, child + row)
                put(reached, now + row, choose(equal(so_far, lines[s, 0]), stop, so_far))
        before = SWEEP_BLOCK - now
        for v in range(len(value) if code > lowest else 0):
            for i in range(SWEEP_BLOCK):
                new, old = reached[u64(now + i)], reached[u64(before + i)]
                jump = value[v, u64(first_node + new)] - value[v, u64(first_node + old)]
                jumps[u64(output + v), u64(code), i] += jump
        code, now = following, before


@kernel
def _look_up(totals: Array, jumps: Array, cells: Array) -> None:
    """Set each lane's total to the sum of its row's jumps up to its code, and clear those."""
    for k in range(len(jumps)):
        steps = jumps[k].ravel()
        for i in range(u64(len(steps) - SWEEP_BLOCK)):
            steps[i + u64(SWEEP_BLOCK)] += steps[i]
        for lane in range(len(cells)):
            at = u64(cells[lane] * SWEEP_BLOCK + lane % SWEEP_BLOCK)
            totals[u64(k * len(cells) + lane)] = steps[at]
        steps.fill(0)


@kernel
def sweep(
    codes: Array, needed: Array, pool: Array, donors: Array, changed: Array, slot: Array,
    column: Array, low: Array, high: Array, table: Array, lines: Array, tables: Array,
    bounds: Array, trees: Array, roots: Array, outputs: Array, value: Array, n_codes: int,
    out: Array, first_row: int, end_row: int,
) -> None:  # fmt: skip
    """For small trees: put each split to all rows at once, with a node's number in a byte.

    A row *stops* at a leaf, or at a split on a changed column. A line of ``stops`` holds where each
    row next stops from some node on. The first `MOST_NODES` lines are those of the stops
    themselves, and so hold their own numbers. ``lines`` has each split's own line and its two
    children's. ``bounds`` has each tree's root line, and where its splits start, change and end.

    First the splits on unchanged columns fill their lines, from the leaves up, once for all
    repeats. Then the others move the lanes that stop at them, from the root down.

    Where one column of numbers changes, a row's sum is a step function of its code. If ``n_codes``
    is not 0, that function is built once, and all lanes look it up.
    """
    n_lanes, own = (len(donors) + 1) * SWEEP_BLOCK, len(codes) * SWEEP_BLOCK
    cells = np.zeros(own + len(changed) * n_lanes, np.uint16)
    totals = np.zeros(out.shape[1] * n_lanes, np.int64)
    reached = np.zeros(_GROUP * n_lanes, np.uint8)
    jumps = np.zeros((out.shape[1], n_codes, SWEEP_BLOCK), np.int64)
    stops = np.zeros(2 * MOST_NODES * SWEEP_BLOCK, np.uint8)
    for i in range(MOST_NODES * SWEEP_BLOCK):
        stops[i] = i // SWEEP_BLOCK
    for start in range(first_row, end_row, SWEEP_BLOCK):
        _load(cells, codes, needed, pool, donors, changed, start, SWEEP_BLOCK)
        n_held, lowest = 0, np.int64(cells[own:].min() if n_codes else 0)
        for t in range(len(trees)):
            root, first, middle, last = bounds[t, 0], bounds[t, 1], bounds[t, 2], bounds[t, 3]
            for s in range(u64(first), u64(middle)):
                at, lo, hi, entry = column[s] * SWEEP_BLOCK, low[s], high[s], table[s]
                here = lines[s, 0] * SWEEP_BLOCK
                left, right = lines[s, 1] * SWEEP_BLOCK, lines[s, 2] * SWEEP_BLOCK
                for row in range(0, SWEEP_BLOCK, LANES):
                    if_left, if_right = get(stops, left + row), get(stops, right + row)
                    if entry < 0:
                        stop = choose(beyond(cells, at + row, lo, hi), if_right, if_left)
                    else:
                        stop = choose(listed(cells, at + row, tables, entry), if_right, if_left)
                    put(stops, here + row, stop)

            output = outputs[trees[t]]
            if n_codes:
                _add_jumps(
                    jumps, stops, reached, low, high, lines,
                    value, root, middle, last, roots[trees[t]], output, lowest,
                )  # fmt: skip
                continue

            place = n_held * LANES
            for lane in range(0, n_lanes, SWEEP_BLOCK):
                for row in range(0, SWEEP_BLOCK, LANES):
                    stop = get(stops, root * SWEEP_BLOCK + row)
                    put(reached, (lane + row) * _GROUP + place, stop)
            for s in range(u64(middle), u64(last)):
                at, lo, hi, entry = own + slot[column[s]] * n_lanes, low[s], high[s], table[s]
                node, left, right = (
                    lines[s, 0],
                    lines[s, 1] * SWEEP_BLOCK,
                    lines[s, 2] * SWEEP_BLOCK,
                )
                for lane in range(0, n_lanes, SWEEP_BLOCK):
                    for row in range(0, SWEEP_BLOCK, LANES):
                        if_left, if_right = get(stops, left + row), get(stops, right + row)
                        cell, held = at + lane + row, (lane + row) * _GROUP + place
                        if entry < 0:
                            stop = choose(beyond(cells, cell, lo, hi), if_right, if_left)
                        else:
                            stop = choose(listed(cells, cell, tables, entry), if_right, if_left)
                        so_far = get(reached, held)
                        put(reached, held, choose(equal(so_far, node), stop, so_far))

            n_held += 1
            if n_held == _GROUP or t + 1 == len(trees) or outputs[trees[t + 1]] != output:
                for v in range(len(value)):
                    own_totals = totals[(output + v) * n_lanes : (output + v + 1) * n_lanes]
                    _add_group(own_totals, reached, value[v], roots, trees[t + 1 - n_held : t + 1])
                n_held = 0
        if n_codes:
            _look_up(totals, jumps, cells[own:])
        _store(totals, out, start, SWEEP_BLOCK)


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
