"""The shortcut that lets each member of a model take its own, and then applies the head."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._data import Table
from .._model import Members
from .._support.numbers import blocks
from .._task import Predictions
from ._path import FastPath

_MOST_HELD_CELLS = 2**24  # of all members' outputs together: 128 MB of floats


class MembersPath(FastPath):
    """``methods`` starts with the source of the model's raw output. Any other follows it in the
    last axis: bagging's margins are a mean of their own, which its probabilities do not give.
    """

    name = "members"

    def __init__(
        self, members: Members, X: Table, paths: Sequence[FastPath], methods: Sequence[str]
    ) -> None:
        super().__init__(members.whole, X)
        self.members = members
        self.paths = paths
        self.methods = methods
        self.base = self._combine([path.base for path in paths])

    def _combine(self, raws: Sequence[np.ndarray]) -> np.ndarray:
        return np.hstack([self.members.combine(raws, method) for method in self.methods])

    def misread(self, columns: np.ndarray, donors: np.ndarray) -> np.ndarray:
        return np.zeros(0, dtype=int)  # each member has features of its own, and checks those

    def redraw(self, columns: np.ndarray, donors: np.ndarray, misread: np.ndarray) -> np.ndarray:
        cells_per_repeat = donors.shape[-1] * sum(path.base.shape[1] for path in self.paths)
        combined = []
        for repeats in blocks(len(donors), _MOST_HELD_CELLS // cells_per_repeat):
            some = donors[repeats]
            raws = [path.redraw(columns, some, path.misread(columns, some)) for path in self.paths]
            combined += [self._combine(one_repeat) for one_repeat in zip(*raws, strict=True)]
        return np.array(combined)

    def fill(self, columns: np.ndarray, values: Sequence[object], n_rows: int) -> np.ndarray:
        return self._combine([path.fill(columns, values, n_rows) for path in self.paths])

    def from_raw(self, raw: np.ndarray) -> Predictions:
        if len(self.methods) == 1:
            return super().from_raw(raw)
        own, margins = np.hsplit(raw, 2)
        derived = super().from_raw(own)

        def compute(method: str) -> np.ndarray:
            if method != "decision_function":
                return derived[method]
            return margins[:, 0] if self.view.task.is_binary else margins

        return Predictions(compute, self.view.task.methods)
