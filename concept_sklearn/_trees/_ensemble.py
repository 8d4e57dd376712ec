"""All trees as flat arrays in preorder, with every library's split rule reduced to one form."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._data import Table, take_rows
from .._support.errors import require
from .._support.numbers import blocks
from .._support.parallel import stop_if_abandoned
from ._tree import Reading

_MOST_EDGES = 65_000  # per coder, whose codes have 16 bits
_BLOCK_CELLS = 2**21  # 16 MB of floats, encoded at once
_FEW_EDGES = 254  # with one more for missing values, a code still fits in a byte
_MOST_COMPARISONS = 2**24  # held at once: 16 MB
_N_KINDS = 3
_NUMBER, _NUMBER_WITHOUT_ZERO, _CATEGORY = range(_N_KINDS)


@dataclass
class _Coder:
    """Turns a feature's values into 16-bit codes. 0 is missing.

    A number's code is 1 plus the count of thresholds below it. A category's is 1 plus its
    position in ``edges``, or the next one up if it is not there.
    """

    feature: int
    kind: int
    edges: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        missing = np.isnan(values)
        if self.kind == _NUMBER_WITHOUT_ZERO:
            missing |= values == 0
        if self.kind == _CATEGORY:
            values = np.trunc(values)
        codes = _count_below(self.edges, values)
        if self.kind == _CATEGORY:
            codes[np.append(self.edges, np.nan)[codes] != values] = len(self.edges)
        return np.where(missing, 0, codes + 1)


def _count_below(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Comparing with every edge is several times faster than a search, if there are few."""
    if len(edges) > _FEW_EDGES or len(edges) * len(values) > _MOST_COMPARISONS:
        return np.searchsorted(edges, values)
    return (edges[:, None] < values).view(np.uint8).sum(axis=0, dtype=np.uint8)


class Ensemble:
    """In preorder, a node's left child is the next node and its subtree runs up to ``end``.

    A row goes left if its code in row ``column`` of `encode` is from ``low`` to ``high``. Where
    ``table`` is not -1, it goes right if ``tables[table + code]``. A leaf sends every row right,
    to itself. ``feature`` is -1 at a leaf.
    """

    def __init__(self, reading: Reading) -> None:
        trees = reading.trees
        self.base = np.array(reading.base, float)
        self.divisor, self.matrix = reading.divisor, reading.matrix
        starts = np.cumsum([0, *(len(tree.left) for tree in trees)])
        offset = np.repeat(starts[:-1], np.diff(starts))

        def joined(name: str) -> np.ndarray:
            stop_if_abandoned()
            return np.concatenate([getattr(tree, name) for tree in trees])

        is_split = joined("left") >= 0
        left, right = joined("left") + offset, joined("right") + offset
        levels = _levels(starts[:-1], is_split, left, right)
        size, place = _preorder(levels, is_split, left, right)
        order = np.empty(place.max() + 1, dtype=int)  # pruned nodes, never reached, are left out
        order[place[place >= 0]] = np.flatnonzero(place >= 0)

        index = np.arange(len(order))
        self.levels = [place[level] for level in levels]
        self.roots = np.append(self.levels[0], len(order))
        self.outputs = np.array([tree.output for tree in trees])
        self.is_split, self.end = is_split[order], index + size[order]
        self.right = np.where(self.is_split, place[right[order].clip(0, len(place) - 1)], index)
        self.feature = np.where(self.is_split, joined("feature")[order], -1)
        self.cover = joined("cover")[order].astype(float)
        self.value = np.where(self.is_split[:, None], 0, joined("value")[order])
        require(np.isfinite(self.value).all(), "a leaf's value is not finite")

        zero_is_missing = [
            np.zeros(len(t.left), bool) if t.zero_is_missing is None else t.zero_is_missing
            for t in trees
        ]
        sets = {
            int(place[start + node]): (codes, tree.listed_go_left)
            for start, tree in zip(starts, trees, strict=False)
            for node, codes in tree.categories.items()
            if place[start + node] >= 0
        }
        kind = np.where(np.concatenate(zero_is_missing)[order], _NUMBER_WITHOUT_ZERO, _NUMBER)
        kind[list(sets)] = _CATEGORY
        self._bin(kind, joined("threshold")[order], joined("missing_left")[order], sets)

    def _bin(
        self,
        kind: np.ndarray,
        threshold: np.ndarray,
        missing_left: np.ndarray,
        sets: dict[int, tuple[np.ndarray, bool]],
    ) -> None:
        """Make the coders of each feature and kind of split, and state the splits in codes."""
        n_nodes = len(kind)
        self.column, self.table = np.zeros(n_nodes, np.int32), np.full(n_nodes, -1, np.int32)
        self.low = np.where(self.is_split & missing_left, 0, 1).astype(np.uint16)
        self.high = np.zeros(n_nodes, np.uint16)
        self.coders: list[_Coder] = []
        tables, n_cells = [np.zeros(1, bool)], 1
        splits = np.flatnonzero(self.is_split)
        keys = _N_KINDS * self.feature[splits] + kind[splits]
        by_key = np.argsort(keys, kind="stable")
        groups = np.split(splits[by_key], np.flatnonzero(np.diff(keys[by_key])) + 1)
        for nodes in groups if len(splits) else []:
            stop_if_abandoned()
            feature, rule = int(self.feature[nodes[0]]), int(kind[nodes[0]])
            if rule != _CATEGORY:
                edges, rank = np.unique(threshold[nodes], return_inverse=True)
                self.column[nodes] = len(self.coders) + rank // _MOST_EDGES
                self.high[nodes] = rank % _MOST_EDGES + 1
                self.coders += [
                    _Coder(feature, rule, edges[p]) for p in blocks(len(edges), _MOST_EDGES)
                ]
                continue
            edges = np.unique(np.concatenate([sets[node][0] for node in nodes])).astype(float)
            require(len(edges) <= _MOST_EDGES, "a feature has too many categories")
            self.column[nodes] = len(self.coders)
            self.coders.append(_Coder(feature, rule, edges))
            for node in nodes:
                codes, listed_go_left = sets[node]
                goes_right = np.full(len(edges) + 2, listed_go_left)
                goes_right[1 + np.searchsorted(edges, codes)] = not listed_go_left
                goes_right[0] = not missing_left[node]
                tables.append(goes_right)
                self.table[node], n_cells = n_cells, n_cells + len(goes_right)
        self.tables = np.concatenate(tables)
        self.coded_features = np.array([coder.feature for coder in self.coders], dtype=int)

    @cached_property
    def parent(self) -> np.ndarray:
        """-1 at a root."""
        parent, splits = np.full(len(self.end), -1), np.flatnonzero(self.is_split)
        parent[splits + 1] = parent[self.right[splits]] = splits
        return parent

    @cached_property
    def depth(self) -> np.ndarray:
        depth = np.zeros(len(self.end), dtype=int)
        for number, level in enumerate(self.levels):
            depth[level] = number
        return depth

    @property
    def most_leaves(self) -> int:
        return (int(np.diff(self.roots).max()) + 1) // 2

    def coders_of(self, features: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.coded_features, features))

    def encode(self, Z: Table, chosen: np.ndarray | None = None) -> np.ndarray:
        """Return the codes (coders, rows) of encoded rows, by default for all coders."""
        if chosen is None:
            if not self.coders:  # the leaves read a first line all the same
                return np.zeros((1, Z.shape[0]), dtype=np.uint16)
            chosen = np.arange(len(self.coders))
        codes = np.zeros((len(chosen), Z.shape[0]), dtype=np.uint16)
        if not len(chosen):
            return codes
        features, source = np.unique(self.coded_features[chosen], return_inverse=True)
        for rows in blocks(Z.shape[0], _BLOCK_CELLS // len(codes)):
            stop_if_abandoned()
            values = self.matrix(take_rows(Z, rows), features)
            for out, number, j in zip(codes, chosen, source, strict=True):
                out[rows] = self.coders[number](values[:, j])
        return codes

    def goes_right(self, codes: np.ndarray) -> np.ndarray:
        """Return every node's decision for every row."""
        seen = codes[self.column]
        result = (seen < self.low[:, None]) | (seen > self.high[:, None])
        listed = self.table >= 0
        result[listed] = self.tables[self.table[listed, None] + seen[listed]]
        return result


def _levels(
    roots: np.ndarray, is_split: np.ndarray, left: np.ndarray, right: np.ndarray
) -> list[np.ndarray]:
    """Return the nodes of all trees at each depth."""
    levels = [roots]
    while len(splits := levels[-1][is_split[levels[-1]]]):
        levels.append(np.concatenate([left[splits], right[splits]]))
    return levels


def _preorder(
    levels: list[np.ndarray], is_split: np.ndarray, left: np.ndarray, right: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the size of each node's subtree, and its place in preorder: -1 if never reached."""
    size = np.ones(len(left), dtype=int)
    for level in reversed(levels):
        splits = level[is_split[level]]
        size[splits] += size[left[splits]] + size[right[splits]]

    roots, place = levels[0], np.full(len(left), -1)
    place[roots] = np.cumsum(size[roots]) - size[roots]
    for level in levels:
        splits = level[is_split[level]]
        place[left[splits]] = place[splits] + 1
        place[right[splits]] = place[splits] + 1 + size[left[splits]]
    return size, place
