"""Splitting the rows given to ``fit``, and fitting a clone for each split."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral

import numpy as np

from .._data import Sample
from .._support.cache import Cache
from .._support.parallel import Workers
from ._folds import DEFAULT_FOLDS, Common, CrossValidation, Fold, folds_of, make_splits
from ._state import FittedState


class CrossFitting:
    """The splits are made at once, and the folds are fitted on first need.

    ``given`` holds the rows given to ``fit``, with this evaluation's weights and groups.
    ``shared_common`` returns the `Common` as an argument for the workers.
    """

    def __init__(
        self,
        cv: CrossValidation,
        state: FittedState,
        given: Sample,
        workers: Workers,
        shared_common: Callable[[], Common],
    ) -> None:
        assert state.sample is not None
        self._cv, self._state, self._given = cv, state, given
        self._workers, self._shared_common = workers, shared_common
        self._cache = Cache()
        self.splits, self.description = make_splits(
            cv, given, state.sample.has_weight(), state.task, state.settings.seed
        )

    def folds(self) -> list[Fold]:
        def fit() -> list[Fold]:
            tasks = [(self._shared_common(), split.train) for split in self.splits]
            return folds_of(self.splits, self._workers.map(Common.fit, tasks, "Fitting folds"))

        return self._cache.get("folds", fit)

    def as_partition(self) -> CrossFitting:
        """Return these folds if they deal every row to one random fold, and else the default.

        Under folds that follow time, each period would be explained by a model of its own, and
        the differences between those models would pass for drift.
        """
        cv, counted = self._cv, self._given.has_weight()
        is_shuffled = cv is None or isinstance(cv, Integral) or getattr(cv, "shuffle", False)
        scored = np.sort(np.concatenate([split.test for split in self.splits]))
        if is_shuffled and np.array_equal(scored, np.arange(counted.sum())):
            return self
        groups = self._given.group_codes()
        n_units = len(counted) if groups is None else int(groups.max()) + 1
        n_folds = min(DEFAULT_FOLDS, n_units)
        return CrossFitting(n_folds, self._state, self._given, self._workers, self._shared_common)
