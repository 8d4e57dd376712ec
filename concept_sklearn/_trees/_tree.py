"""What a library's reader returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from .._data import Table


@dataclass
class Tree:
    """Arrays over a tree's nodes, in any order with the root first. ``left`` is -1 at a leaf.

    A present value goes left if it is at most ``threshold``. At a node in ``categories`` it goes
    left if it is one of those codes, or with ``listed_go_left`` False, if it is not.
    """

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    cover: np.ndarray
    value: np.ndarray
    """(nodes, values): added to the outputs from ``output`` on."""
    output: int = 0
    categories: dict[int, np.ndarray] = field(default_factory=dict)
    listed_go_left: bool = True
    zero_is_missing: np.ndarray | None = None


@dataclass
class Reading:
    """A model's additive output is ``base`` plus the sum of its trees over ``divisor``."""

    trees: list[Tree]
    base: np.ndarray
    matrix: Callable[[Table, np.ndarray], np.ndarray]
    """Takes encoded rows and feature positions. Returns floats exactly as the trees see them."""
    divisor: float = 1

    def of_output(self, output: int) -> Reading:
        """Return the part that adds to one output."""
        trees = [
            replace(tree, value=tree.value[:, [output - tree.output]], output=0)
            for tree in self.trees
            if 0 <= output - tree.output < tree.value.shape[1]
        ]
        return replace(self, trees=trees, base=self.base[[output]])


def bits_of(words: np.ndarray) -> np.ndarray:
    """Return the positions of the set bits in an array of 32-bit words."""
    return np.flatnonzero(np.unpackbits(np.array(words, "<u4").view(np.uint8), bitorder="little"))
