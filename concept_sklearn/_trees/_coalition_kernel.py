"""The compiled loops of `_coalitions`. A pattern has a bit for each player that a row fails."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array
from numpy import uint64 as u64

from .._support.jit import kernel

MOST_PLAYERS = 64  # on one path: the bits of a pattern
_BATCH = 256  # pairs of patterns whose working arrays stay in the fastest cache
_NONE = u64(0)  # numba would compare a pattern with a plain 0 as floats
_GOLDEN = 0x9E3779B97F4A7C15  # 2^64 over the golden ratio, which spreads patterns over a table


class Groups(NamedTuple):
    """The part of the players' tree that holds one path's players, breadth first.

    Group ``g`` has the pattern ``members[g]``, and its children run from ``first_child[g]`` to
    ``first_child[g + 1]``. One without children is the path's player number ``bit[g]``.
    """

    members: Array
    first_child: Array
    bit: Array


class Batch(NamedTuple):
    """Pairs of a row's pattern, number ``owners[i]``, and a background row's."""

    gains: Array
    losses: Array
    owners: Array
    reach: Array
    """(groups, pairs): the pair's weight, times the chance that the leaf hangs on the group."""
    counts: Array
    """(3, pairs): how many children of one group hold a gain, a loss, and both."""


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
def _nest(on_path: Array, ancestors: Array, groups: Groups) -> int:
    """Fill ``groups`` for this path's players, and return their number."""
    members, first_child, bit = groups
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
def _pair_up(
    own: Array, first: int, other: Array, other_weights: Array, batch: Batch
) -> tuple[int, int]:
    """Fill a batch of pairs, from ``own[first]`` on. Return the next pattern, and their number."""
    gains, losses, owners, weights = batch.gains, batch.losses, batch.owners, batch.reach[0]
    p, n_pairs = first, 0
    while p < len(own) and n_pairs < _BATCH:
        pattern, start = own[p], n_pairs
        for q in range(u64(len(other))):
            # Where a player fails on both rows, no mixture of them gets here.
            owners[u64(n_pairs)] = q
            n_pairs += pattern & other[q] == _NONE
        for i in range(u64(start), u64(n_pairs)):
            q = owners[i]
            gains[i], losses[i], weights[i], owners[i] = other[q], pattern, other_weights[q], p
        p += 1
    return p, n_pairs


@kernel
def _add_pairs(
    batch: Batch, n_pairs: int, groups: Groups, n_groups: int, chances: Array, per_pattern: Array
) -> None:
    """Add each player's signed chance of deciding the leaf to the pattern that owns the pair.

    The leaf is reached once all of a pair's ``gains`` come from the row, and until one of its
    ``losses`` does. ``reach[0]`` holds the pairs' weights. Pairs are innermost, so loops vectorise.
    """
    gains, losses, owners, reach, counts = batch
    members, first_child, bit = groups
    pairs = u64(n_pairs)
    for g in range(n_groups):
        own = members[g]
        if first_child[g] == first_child[g + 1]:
            k = u64(bit[g])
            if g == 0:  # a lone player, which may neither gain nor lose
                for i in range(pairs):
                    reach[0, i] *= (gains[i] | losses[i]) != _NONE
            for i in range(pairs):
                per_pattern[k, owners[i]] += reach[g, i] if own & gains[i] else -reach[g, i]
            continue
        for i in range(pairs):
            counts[0, i] = counts[1, i] = counts[2, i] = 0
        for child in range(first_child[g], first_child[g + 1]):
            held = members[child]
            for i in range(pairs):
                has_gain, has_loss = held & gains[i] != _NONE, held & losses[i] != _NONE
                counts[0, i] += has_gain
                counts[1, i] += has_loss
                counts[2, i] += has_gain & has_loss
        for child in range(first_child[g], first_child[g + 1]):
            held = members[child]
            for i in range(pairs):
                has_gain, has_loss = held & gains[i] != _NONE, held & losses[i] != _NONE
                # A sibling that holds both kinds shuts the leaf whether it has joined or not.
                is_open = (counts[2, i] == (has_gain & has_loss)) & (has_gain | has_loss)
                chance = chances[u64(counts[0, i] - has_gain), u64(counts[1, i] - has_loss)]
                reach[child, i] = reach[g, i] * chance * is_open


@kernel
def _sum_over_supersets(table: Array) -> None:
    """Replace each pattern's entry by the sum over all patterns that have its bits."""
    size, flag = u64(len(table)), u64(1)
    while flag < size:
        for start in range(u64(0), size, flag + flag):
            for pattern in range(u64(start), u64(start) + flag):
                table[pattern] += table[pattern + flag]
        flag += flag


@kernel
def _tabulate(
    background: Array, weights: Array, n_bits: int, groups: Groups, n_groups: int, chances: Array,
    batch: Batch, per_pattern: Array,
) -> None:  # fmt: skip
    """Fill ``per_pattern`` for every possible pattern, coalition by coalition.

    A coalition reaches the leaf with the background rows that pass all absent players. It counts
    like a pair in which its members gain and the absent lose, for every row that fails only those.
    """
    size = 1 << n_bits
    everyone = u64(size - 1)
    passing = np.zeros(size)
    for i in range(u64(len(background))):
        passing[everyone ^ background[i]] += weights[i]
    _sum_over_supersets(passing)

    per_pattern[:n_bits, :size] = 0
    for first in range(0, size, _BATCH):
        n_pairs = min(_BATCH, size - first)
        for i in range(n_pairs):
            absent = u64(first + i)
            batch.gains[i], batch.losses[i] = everyone ^ absent, absent
            batch.owners[i], batch.reach[0, i] = absent, passing[absent]
        _add_pairs(batch, n_pairs, groups, n_groups, chances, per_pattern)
    for k in range(n_bits):
        _sum_over_supersets(per_pattern[k, :size])


@kernel
def coalition_rows(
    codes: Array, weights: Array, column: Array, low: Array, high: Array, table: Array,
    tables: Array, parent: Array, depth: Array, player: Array, ancestors: Array, chances: Array,
    value: Array, roots: Array, outputs: Array, n_levels: int, most_tabulated: int, out: Array,
) -> None:  # fmt: skip
    """Add every row's values to ``out`` (outputs, players, rows).

    ``codes`` holds the rows, then the background rows, which have these ``weights``.
    ``chances[a, b]`` is a! b! / (a + b + 1)!. Paths with up to ``most_tabulated`` players get a
    table of all patterns.
    """
    n_all, n_rows = codes.shape[1], out.shape[2]
    failed = np.zeros((n_levels, n_all), np.uint64)
    n_on_path, on_path = np.zeros(n_levels, np.int64), np.zeros(MOST_PLAYERS, np.int64)
    slot_bits = int(np.log2(n_all)) + 2
    slots = np.full(1 << slot_bits, -1, np.int32)
    own, other = np.zeros(n_rows, np.uint64), np.zeros(len(weights), np.uint64)
    own_numbers, other_numbers = np.zeros(n_rows, np.uint64), np.zeros(len(weights), np.uint64)
    other_weights = np.zeros(len(weights))
    room = _BATCH + len(weights)  # a batch ends only after a whole pattern
    batch = Batch(
        gains=np.zeros(room, np.uint64),
        losses=np.zeros(room, np.uint64),
        owners=np.zeros(room, np.uint32),
        reach=np.zeros((2 * n_levels, room)),
        counts=np.zeros((3, room), np.int64),
    )
    groups = Groups(
        members=np.zeros(2 * MOST_PLAYERS, np.uint64),
        first_child=np.zeros(2 * MOST_PLAYERS + 1, np.int64),
        bit=np.zeros(2 * MOST_PLAYERS, np.int64),
    )
    per_pattern = np.empty((min(n_levels, MOST_PLAYERS), max(n_rows, 1 << most_tabulated)))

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

            n_groups = _nest(on_path[:m], ancestors, groups)
            if m <= most_tabulated:
                _tabulate(now[n_rows:], weights, m, groups, n_groups, chances, batch, per_pattern)
                numbers = now
            else:
                n_other = _distinct(now[n_rows:], m, slots, slot_bits, other, other_numbers)
                other_weights[:n_other] = 0
                for i in range(len(weights)):
                    other_weights[other_numbers[i]] += weights[i]
                n_own = _distinct(now[:n_rows], m, slots, slot_bits, own, own_numbers)
                per_pattern[:m, :n_own] = 0
                p = 0
                while p < n_own:
                    p, n_pairs = _pair_up(own[:n_own], p, other[:n_other], other_weights, batch)
                    _add_pairs(batch, n_pairs, groups, n_groups, chances, per_pattern)
                numbers = own_numbers
            for v in range(value.shape[1]):
                size = value[edge, v]
                for k in range(m):
                    totals, of_player = out[outputs[tree] + v, on_path[k]], per_pattern[k]
                    for i in range(u64(n_rows)):
                        totals[i] += size * of_player[numbers[i]]
