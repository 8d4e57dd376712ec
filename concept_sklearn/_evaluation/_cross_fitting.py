"""Splitting the rows given to ``fit``, and fitting a clone for each split."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from .._data import Sample
from .._libraries import Predictor
from .._support.cache import Cache
from .._support.errors import UndefinedScore, reason_to_record
from .._support.messages import listed, quote_error, warn
from .._support.parallel import Workers
from ._folds import DEFAULT_FOLDS, Common, CrossValidation, Fold, FoldRows, folds_of, make_splits
from ._refused import refused_rows
from ._state import FittedState

_MOST_REFUSED = 0.5  # of the rows. The rest would no longer stand for the data
_ACCEPT_NEW_VALUES = "Let the model accept new values, as handle_unknown='ignore' does"


class _FoldError(Exception):
    """Brings a model's error back from a worker: as a warning may quote it, then as a note may."""


class _Fitted(NamedTuple):
    folds: list[Fold]
    note: str


class CrossFitting:
    """The splits are made at once, and the folds are fitted on first need.

    ``given`` holds the rows given to ``fit``, with this evaluation's weights and groups.
    ``copies`` is what `find_copies` says of them. ``shared_common`` returns the `Common` as an
    argument for the workers.
    """

    def __init__(
        self,
        cv: CrossValidation,
        state: FittedState,
        given: Sample,
        copies: np.ndarray | None,
        workers: Workers,
        shared_common: Callable[[], Common],
    ) -> None:
        assert state.sample is not None
        self._cv, self._state, self._given = cv, state, given
        self._copies, self._workers, self._shared_common = copies, workers, shared_common
        self._cache = Cache()
        self.splits, self.description = make_splits(
            cv, given, copies, state.sample.has_weight(), state.task, state.settings.seed
        )

    def folds(self) -> list[Fold]:
        """Return the fitted folds, without the rows that one refuses. Raises `UndefinedScore`."""
        fitted = self._cache.get("folds", self._fit)
        if isinstance(fitted, UndefinedScore):
            raise fitted
        return fitted.folds

    def notes(self) -> list[str]:
        """Say what the folds that have been fitted leave out."""
        fitted, partition = self._cache.peek("folds"), self._cache.peek("partition")
        own = [fitted.note] if isinstance(fitted, _Fitted) and fitted.note else []
        return own if partition is None else list(dict.fromkeys(own + partition.notes()))

    def _fit(self) -> _Fitted | UndefinedScore:
        """A failure is returned, so that it is cached and the next table does not fit again."""
        scored = np.unique(np.concatenate([split.test for split in self.splits]))
        positions = np.flatnonzero(self._given.has_weight())[scored]
        # A fold's model also meets the other folds' rows, which lend it their values.
        tasks = [
            (self._shared_common(), split.train, scored[~np.isin(positions, split.train)])
            for split in self.splits
        ]
        try:
            models, refusals = zip(
                *self._workers.map(_fit_fold, tasks, "Fitting folds"), strict=True
            )
            return self._without_refused(models, refusals, len(scored))
        except UndefinedScore as reason:
            return reason
        except _FoldError as error:
            quoted, recorded = error.args
            warn(f"A fold's model raised {quoted}")
            return UndefinedScore(
                f"Fitting or trying the folds raised {recorded}. Pass X and y to score the fitted "
                "model, or another cv."
            )

    def _without_refused(
        self, models: Sequence[Predictor], refusals: Sequence[dict[int, np.ndarray]], n_scored: int
    ) -> _Fitted:
        if not any(refusals):
            return _Fitted(folds_of(self.splits, list(models)), "")
        refused = np.unique(np.concatenate([rows for each in refusals for rows in each.values()]))
        names = listed(self._state.binding.names[j] for j in sorted(set().union(*refusals)))
        cause = (
            f"In {len(refused):,} of {n_scored:,} rows, {names} has a value that a fold was not "
            "trained on, and that its model refuses."
        )
        if len(refused) > _MOST_REFUSED * n_scored:
            raise UndefinedScore(f"{cause} {_ACCEPT_NEW_VALUES}, or pass X and y.")
        splits, kept_models = [], []
        for split, model in zip(self.splits, models, strict=True):
            if len(test := split.test[~np.isin(split.test, refused)]):
                splits.append(FoldRows(split.train, test))
                kept_models.append(model)
        note = (
            f"{cause} Scores and drops leave those rows out, and segments, gaps and drift explain "
            f"them by the fitted model. {_ACCEPT_NEW_VALUES}, to score every row."
        )
        return _Fitted(folds_of(splits, kept_models), note)

    def is_random_partition(self) -> bool:
        """Whether these folds deal every row to one random fold."""
        cv, n_rows = self._cv, self._given.has_weight().sum()
        is_shuffled = cv is None or isinstance(cv, Integral) or getattr(cv, "shuffle", False)
        scored = np.sort(np.concatenate([split.test for split in self.splits]))
        return is_shuffled and np.array_equal(scored, np.arange(n_rows))

    def as_partition(self) -> CrossFitting:
        """Return these folds if they are a random partition, and else the default.

        Under folds that follow time, each period would be explained by a model of its own, and
        the differences between those models would pass for drift.
        """
        if self.is_random_partition():
            return self
        counted = self._given.has_weight()
        groups = self._given.group_codes()
        n_units = len(counted) if groups is None else int(groups.max()) + 1
        n_folds = min(DEFAULT_FOLDS, n_units)
        arguments = self._state, self._given, self._copies, self._workers, self._shared_common
        return self._cache.get("partition", lambda: CrossFitting(n_folds, *arguments))


def _fit_fold(
    common: Common, train: np.ndarray, new: np.ndarray
) -> tuple[Predictor, dict[int, np.ndarray]]:
    try:
        model = common.fit(train)
        return model, refused_rows(model, common, train, new)
    except UndefinedScore:
        raise
    except Exception as error:  # each library fails with exceptions of its own
        raise _FoldError(quote_error(error), reason_to_record(error)) from error
