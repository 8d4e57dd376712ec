"""The compiled loops of `_coalitions`. A pattern has a bit for each player that a row fails."""

from __future__ import annotations

import numpy as np
from numpy import ndarray as Array
from numpy import uint64 as u64

from .._support.jit import kernel

MOST_PLAYERS = 64  # on one path: the bits of a pattern
_GOLDEN = 0x9E3779B97F4A7C15  # 2^64 over the golden ratio, which spreads patterns over a table


@kernel
def _distinct(
    patterns: Array, n_bits: int, slots: Array, slot_bits: int, found: Array, numbers: Array
) -> int:
    """Fill ``found`` with the distinct patterns and ``numbers`` with each one's place there.

    ``slots`` is a hash table of 2^slot_bits places, which is all -1 before and after.
    """
    n_found = 0
    if n_bits <= slot_bits:  # each pattern is its own place
        for i in range(u64(len(patterns))):
            pattern = patterns[i]
            if slots[pattern] < 0:
                slots[pattern], found[n_found] = n_found, pattern
                n_found += 1
            numbers[i] = slots[pattern]
        for k in range(n_found):
            slots[found[k]] = -1
        return n_found
    last = u64(len(slots) - 1)
    for i in range(len(patterns)):
        pattern = patterns[i]
        at = (pattern * u64(_GOLDEN)) >> u64(64 - slot_bits)
        while slots[at] >= 0 and found[slots[at]] != pattern:
            at = (at + u64(1)) & last
        if slots[at] < 0:
            slots[at], found[n_found] = n_found, pattern
            n_found += 1
        numbers[i] = slots[at]
    slots[:] = -1
    return n_found


@kernel
def _nest(on_path: Array, ancestors: Array, members: Array, first_child: Array, bit: Array) -> int:
    """Build the part of the players' tree that holds this path's players, breadth first.

    Group ``g`` has the pattern ``members[g]``, and its children run from ``first_child[g]`` to
    ``first_child[g + 1]``. One without children is the player ``on_path[bit[g]]``.
    """
    order = np.argsort(on_path)  # players are numbered so that every group's are adjacent
    start, stop = np.zeros(2 * len(order), np.int64), np.zeros(2 * len(order), np.int64)
    stop[0] = len(order)
    n_groups, g = 1, 0
    while g < n_groups:
        first_child[g], bit[g], members[g] = n_groups, order[start[g]], 0
        for k in range(start[g], stop[g]):
            members[g] |= u64(1) << u64(order[k])
        first, last = on_path[order[start[g]]], on_path[order[stop[g] - 1]]
        if first != last:
            level = 0
            while ancestors[first, level] == ancestors[last, level]:
                level += 1
            previous = -1
            for k in range(start[g], stop[g]):
                own = ancestors[on_path[order[k]], level]
                if own != previous:
                    start[n_groups], previous = k, own
                    n_groups += 1
                stop[n_groups - 1] = k + 1
        g += 1
    first_child[n_groups] = n_groups
    return n_groups


@kernel
def _add_pair(
    gains: np.uint64, losses: np.uint64, weight: float, n_groups: int, members: Array,
    first_child: Array, bit: Array, chances: Array, reach: Array, sums: Array,
) -> None:  # fmt: skip
    """Add each player's signed chance of deciding whether the leaf is reached.

    The leaf is reached once all of ``gains`` come from the row, and until one of ``losses`` does.
    """
    reach[0] = weight
    for g in range(u64(n_groups)):
        first, last = u64(first_child[g]), u64(first_child[g + u64(1)])
        if first == last:
            sign = np.int64(members[g] & gains != 0) - np.int64(members[g] & losses != 0)
            sums[u64(bit[g])] += sign * reach[g]
            continue
        n_gaining = n_losing = n_both = 0
        for child in range(first, last):
            has_gain, has_loss = members[child] & gains != 0, members[child] & losses != 0
            n_gaining += has_gain
            n_losing += has_loss
            n_both += has_gain & has_loss
        # A child that holds both never lets the leaf be reached from outside of it.
        inside = reach[g] * (n_both <= 1)
        as_both = inside * chances[u64(n_gaining), u64(n_losing)]
        as_gain = inside * (n_both == 0) * chances[u64(n_gaining), u64(n_losing + 1)]
        as_loss = inside * (n_both == 0) * chances[u64(n_gaining + 1), u64(n_losing)]
        for child in range(first, last):
            has_gain, has_loss = members[child] & gains != 0, members[child] & losses != 0
            reach[child] = (as_both if has_loss else as_gain) if has_gain else as_loss * has_loss


@kernel
def coalition_rows(
    codes: Array, weights: Array, column: Array, low: Array, high: Array, table: Array,
    tables: Array, parent: Array, depth: Array, player: Array, ancestors: Array, chances: Array,
    value: Array, roots: Array, outputs: Array, n_levels: int, out: Array,
) -> None:  # fmt: skip
    """Add every row's values to ``out`` (outputs, players, rows).

    ``codes`` holds the rows, then the background rows, which have these ``weights``.
    ``chances[a + 1, b + 1]`` is a! b! / (a + b + 1)!.
    """
    n_all, n_rows = codes.shape[1], out.shape[2]
    failed = np.zeros((n_levels, n_all), np.uint64)
    n_on_path, on_path = np.zeros(n_levels, np.int64), np.zeros(MOST_PLAYERS, np.int64)
    slot_bits = int(np.log2(n_all)) + 2
    slots = np.full(1 << slot_bits, -1, np.int32)
    own, other = np.zeros(n_rows, np.uint64), np.zeros(len(weights), np.uint64)
    own_numbers, other_numbers = np.zeros(n_rows, np.uint32), np.zeros(len(weights), np.uint32)
    other_weights, partners = np.zeros(len(weights)), np.zeros(len(weights) + 1, np.int64)
    members, reach = np.zeros(2 * MOST_PLAYERS, np.uint64), np.zeros(2 * MOST_PLAYERS)
    first_child, bit = (
        np.zeros(2 * MOST_PLAYERS + 1, np.int64),
        np.zeros(2 * MOST_PLAYERS, np.int64),
    )
    sums, per_pattern = np.zeros(MOST_PLAYERS), np.zeros((min(n_levels, MOST_PLAYERS), n_rows))

    for tree in range(len(outputs)):
        for edge in range(roots[tree] + 1, roots[tree + 1]):
            split, d = parent[edge], depth[edge]
            m, position = n_on_path[d - 1], 0
            while position < m and on_path[position] != player[split]:
                position += 1
            on_path[position] = player[split]
            m = n_on_path[d] = max(m, position + 1)

            flag, is_right = u64(1) << u64(position), edge != split + 1
            seen, before, now = codes[column[split]], failed[d - 1], failed[d]
            if table[split] < 0:
                lo, hi = low[split], high[split]
                for i in range(u64(n_all)):
                    goes_right = (seen[i] < lo) | (seen[i] > hi)
                    now[i] = before[i] | (u64(0) if goes_right == is_right else flag)
            else:
                entry = u64(table[split])
                for i in range(u64(n_all)):
                    now[i] = before[i] | (u64(0) if tables[entry + seen[i]] == is_right else flag)
            if not value[edge].any():  # a split, or a leaf that adds nothing
                continue

            n_other = _distinct(now[n_rows:], m, slots, slot_bits, other, other_numbers)
            other_weights[:n_other] = 0
            for i in range(len(weights)):
                other_weights[other_numbers[i]] += weights[i]
            n_own = _distinct(now[:n_rows], m, slots, slot_bits, own, own_numbers)
            n_groups = _nest(on_path[:m], ancestors, members, first_child, bit)
            for p in range(n_own):
                n_partners = u64(0)  # where a player fails on both rows, no mixture gets here
                for q in range(u64(n_other)):
                    partners[n_partners] = q
                    n_partners += u64(own[p] & other[q] == 0)
                sums[:m] = 0
                for q in partners[:n_partners]:
                    _add_pair(
                        other[q], own[p], other_weights[q], n_groups, members, first_child, bit,
                        chances, reach, sums,
                    )  # fmt: skip
                for k in range(m):
                    per_pattern[k, p] = sums[k]
            for v in range(value.shape[1]):
                size = value[edge, v]
                for k in range(m):
                    totals, of_player = out[outputs[tree] + v, on_path[k]], per_pattern[k]
                    for i in range(u64(n_rows)):
                        totals[i] += size * of_player[own_numbers[i]]
