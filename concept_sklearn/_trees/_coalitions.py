"""Shapley values of nested coalitions (Owen 1977; Winter 1989) against background rows.

A player's features come from the row once it has joined, and from a background row until then. At a
leaf, call a player *gaining* if only the row passes its splits, and *losing* if only the background
row does. A gaining player adds the leaf's value in the orders where it comes after all other
gaining ones and before all losing ones, and a losing one takes it away likewise. Orders keep each
group together, so that chance is a product over the levels above the player: a! b! / (a + b + 1)!
for a gaining and b losing siblings, or zero if a sibling holds both kinds.

Rows matter to a leaf only through which players they fail. So a leaf gets a table of values by that
pattern, and the cost grows with rows plus background. On a path with few players, sums over subsets
fill it for every pattern at once. On a longer one, each distinct pattern of the rows is paired with
each of the background.
"""

from __future__ import annotations

import numpy as np
from scipy.special import beta

from .._support.errors import require
from .._support.jit import compiled
from .._support.numbers import blocks
from .._support.parallel import stop_if_abandoned
from ._ensemble import Ensemble

_WORK_PER_CALL = 2**24  # nodes x rows. Ctrl-C waits for the kernel to return
_MOST_TABULATED = 16  # players: a table of all their patterns takes 8 MB
_DEEP = 16  # below this depth, nearly every row has a pattern of its own


def count_deep_leaves(ensemble: Ensemble) -> int:
    """Count the leaves at which the cost grows with rows times background."""
    return sum(int((~ensemble.is_split[level]).sum()) for level in ensemble.levels[_DEEP:])


def coalition_values(
    ensemble: Ensemble,
    codes: np.ndarray,
    background_codes: np.ndarray,
    weights: np.ndarray,
    player_of_feature: np.ndarray,
    ancestors: np.ndarray,
    job_rows: int,
) -> np.ndarray:
    """Return (rows, players, outputs).

    ``weights`` sum to one. ``ancestors`` is (players, levels): each player's groups from the top
    down, in sorted order. ``job_rows`` counts the rows of all blocks, so that no value's last bits
    depend on how a job is divided.
    """
    with compiled("coalition"):
        from ._coalition_kernel import MOST_PLAYERS, coalition_rows

    e = ensemble
    require(
        min(len(ancestors), len(e.levels) - 1) <= MOST_PLAYERS,
        f"the trees are over {MOST_PLAYERS} levels deep",
    )
    counts = np.arange(1, MOST_PLAYERS + 2)
    chances = beta(counts[:, None], counts)
    splits = (e.column, e.low, e.high, e.table, e.tables)
    edges = (e.parent, e.depth, player_of_feature[e.feature], np.ascontiguousarray(ancestors))
    value, nodes_per_tree = e.value / e.divisor, 2 * e.most_leaves
    # A table costs one pair per possible pattern. Measured, that pays up to about twice the
    # geometric mean of the two numbers of rows.
    most_tabulated = int(np.log2(max(job_rows, 1) * len(weights)) / 2) + 1
    limits = (len(e.levels), min(most_tabulated, len(ancestors), _MOST_TABULATED))

    out = np.zeros((len(e.base), len(ancestors), codes.shape[1]))
    # Fewer rows than the background has would spend most of a call on the background.
    for rows in blocks(codes.shape[1], max(len(weights), _WORK_PER_CALL // nodes_per_tree)):
        both = np.ascontiguousarray(np.hstack([codes[:, rows], background_codes]))
        sums = np.zeros(out[:, :, rows].shape)
        for group in blocks(len(e.outputs), _WORK_PER_CALL // (nodes_per_tree * both.shape[1])):
            stop_if_abandoned()
            trees = (value, e.roots[group.start : group.stop + 1], e.outputs[group])
            with compiled("coalition"):
                coalition_rows(both, weights, *splits, *edges, chances, *trees, *limits, sums)
        out[:, :, rows] = sums
    return out.transpose(2, 1, 0)
