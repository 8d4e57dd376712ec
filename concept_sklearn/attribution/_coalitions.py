"""Concepts' Shapley values for any model, by predicting mixtures of rows and background rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._data import Table, take_rows
from .._support.numbers import blocks, shapley_values
from ._agnostic import FEWEST_ROWS
from ._background import with_borrowed_cells
from ._base import BLOCK_CELLS, Route
from ._member_mixtures import is_worth_members
from ._mixtures import Mixtures, check_model_is_unchanged, without_rounding
from ._players import Players

_MOST_ENUMERATED = 10  # concepts: their 1,022 coalitions cost as much as walks over 500 columns
_FEWEST_WALKS = 100  # a smaller background is walked from several times


def evals_per_background_row(players: Players, walks_per_row: int = 1) -> int:
    n_top = len(players.cut(players.top_level))
    walking = 2 * (len(players) - 1) * walks_per_row
    if n_top > _MOST_ENUMERATED:
        return walking
    enumerating = max(1, 2**n_top - 2)
    return enumerating if n_top == len(players) else enumerating + walking


@dataclass(eq=False)
class CoalitionRoute(Route):
    """Exact at the top level, if it has few concepts. The rest comes from sampled orders."""

    background: Table
    weights: np.ndarray
    start: np.ndarray
    """The model's output for the background."""
    seed: int
    max_evals: int
    borrowed: Sequence[int] = ()
    private: Sequence[int] = ()
    """These two are as in `Background`."""
    speed_up: int = 1
    """As in `SamplingRoute`."""

    name = kind = "coalitions"
    always_adds_up = True

    @cached_property
    def players(self) -> Players:
        assert self.binding is not None
        return Players.in_graph(self.binding)

    @cached_property
    def top(self) -> Players:
        return self.players.cut(self.players.top_level)

    @property
    def walks_per_row(self) -> int:
        return -(-_FEWEST_WALKS // len(self.weights))

    def origin(self) -> np.ndarray:
        return self.weights @ self.start

    def _evals_per_row(self, players: Players) -> int:
        return len(self.weights) * evals_per_background_row(players, self.walks_per_row)

    def row_limit(self, level: int | None = None) -> int:
        budget = self.max_evals * self.speed_up
        return max(FEWEST_ROWS, budget // self._evals_per_row(self.players.cut(level)))

    def details(self) -> dict[str, Any]:
        if len(self.top) > _MOST_ENUMERATED:
            exact = "no level: orders are sampled"
        elif len(self.top) < len(self.players):
            exact = "top level: orders are sampled below it"
        else:
            exact = "every level"
        return {
            "background_rows": len(self.weights),
            "exact": exact,
            "evals_per_row": self._evals_per_row(self.players),
            "max_evals": self.max_evals,
            "speed_up": self.speed_up,
        }

    def values(self, X: Table, Z: Table, n_rows: int) -> np.ndarray:
        return self.values_at(None, X, Z, n_rows)

    def values_at(self, level: int | None, X: Table, Z: Table, n_rows: int) -> np.ndarray:
        background = with_borrowed_cells(self.background, self.borrowed, X)
        check_model_is_unchanged(self.view, background, self.start)
        players = self.players.cut(level)
        cells_per_row = max(self._evals_per_row(players) * self.start.shape[1], self.view.width)
        parts = blocks(X.shape[0], BLOCK_CELLS // cells_per_row)
        by_members = is_worth_members(self.speed_up, n_rows * self._evals_per_row(players))
        by_block = [
            self._block(players, take_rows(X, rows), background, by_members) for rows in parts
        ]
        values = np.concatenate(by_block, axis=1)
        return players.in_slots(without_rounding(values, self.start).transpose(1, 0, 2))

    def _block(self, players: Players, X: Table, background: Table, by_members: bool) -> np.ndarray:
        """Return (players, rows, outputs)."""
        end = self.view.raw(X).astype(float)
        if len(players) == 1:
            return (end - self.origin())[None]
        mixtures = Mixtures(self.view, X, background, by_members)
        if len(self.top) > _MOST_ENUMERATED:
            return self._sampled(players, mixtures, end)
        exact = self._enumerated(mixtures, end)
        if len(players) == len(self.top):
            return exact
        return _made_to_add_up(players, self._sampled(players, mixtures, end), exact)

    def _enumerated(self, mixtures: Mixtures, end: np.ndarray) -> np.ndarray:
        """Return the top-level Shapley values. A coalition's number has a bit for each member."""
        n_top, n_background = len(self.top), len(self.weights)

        def recipe(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            coalition, origin = np.divmod(numbers, n_background)
            members = coalition[:, None] + 1  # the empty coalition is left out
            return origin, (members >> self.top.of_slot) & 1 == 1

        outputs = mixtures.outputs((2**n_top - 2) * n_background, recipe)
        by_coalition = outputs.reshape(-1, n_background, *end.shape)
        means = np.einsum("b,cbro->cro", self.weights, by_coalition)
        of_nobody = np.broadcast_to(self.origin(), end.shape)
        return shapley_values(np.concatenate([of_nobody[None], means, end[None]]))

    def _sampled(self, players: Players, mixtures: Mixtures, end: np.ndarray) -> np.ndarray:
        origins = np.tile(np.arange(len(self.weights)), self.walks_per_row)
        # Siblings go in the order of random keys. Every cut uses the same, and so the same orders.
        n_groups = self.players.ancestors.max() + 1
        keys = np.random.default_rng(self.seed).random((len(origins), n_groups))
        orders = np.lexsort(np.moveaxis(keys[:, players.ancestors[:, ::-1]], 2, 0))
        turns = np.argsort(orders, axis=1)
        gains = mixtures.walk(turns[:, players.of_slot], origins, self.start[origins], end)
        of_players = np.take_along_axis(gains, turns[:, :, None, None], axis=1)
        return np.einsum("w,wpro->pro", self.weights[origins] / self.walks_per_row, of_players)


def _made_to_add_up(players: Players, sampled: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """Pass each concept's sampling error down to its children, level by level.

    They take it in proportion to their size, so that a column which does nothing gets nothing.
    """
    wanted = exact
    for level in range(players.top_level, players.ancestors.shape[1]):
        firsts = players.first_of_each_group(level + 1)
        families = np.searchsorted(firsts, players.first_of_each_group(level))
        parent = np.repeat(np.arange(len(families)), np.diff(families, append=len(firsts)))
        own = np.add.reduceat(sampled, firsts)
        sizes = np.abs(own)
        sizes += np.add.reduceat(sizes, families)[parent] == 0  # if all are zero, evenly
        error = wanted - np.add.reduceat(own, families)
        wanted = own + sizes * (error / np.add.reduceat(sizes, families))[parent]
    return wanted
