"""Which model is scored on which rows. This is plain data, so it can go to any worker."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from sklearn.model_selection import (
    BaseCrossValidator,
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    ShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
    check_cv,
)

from .._data import Binding, Sample, take_rows
from .._engine import Additive
from .._libraries import Predictor
from .._model import ModelView, Trainer, TrainFunction
from .._support.cache import Cache
from .._support.errors import UndefinedScore
from .._support.identity import splitter_text
from .._support.messages import listed
from .._support.numbers import check_count
from .._task import Task
from ..ablation import Training
from ..attribution import Attributor
from ._copies import independent_groups
from ._state import Settings

CrossValidation: TypeAlias = (
    "int | float | BaseCrossValidator | Iterable[tuple[np.ndarray, np.ndarray]] | None"
)
DEFAULT_FOLDS = 5


class FoldRows(NamedTuple):
    train: np.ndarray
    """Positions among the rows given to ``fit``."""
    test: np.ndarray
    """Positions among those of them that have weight in the evaluation."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Common:
    """What all folds have in common. It holds the rows, so it goes to a cluster only once."""

    sample: Sample
    """The rows that the folds' test and donor positions refer to."""
    fit_sample: Sample | None
    """The rows that their training positions refer to."""
    trainer: TrainFunction | None
    task: Task
    settings: Settings
    binding: Binding
    offset_replaces_start: bool
    running: Cache = field(default_factory=Cache)
    """The folds that this process is working on, with their encoded rows."""

    def training(self, rows: np.ndarray | None) -> Training | None:
        """Return a fold's training rows, or for None those of the model that was given."""
        if self.fit_sample is None or self.trainer is None:
            return None
        if rows is None:
            return Training(self.fit_sample, self.trainer)
        assert isinstance(self.trainer, Trainer)
        trainer = self.trainer.take(rows, self.fit_sample.n_rows)
        return Training(self.fit_sample.take(rows), trainer)

    def fit(self, rows: np.ndarray) -> Predictor:
        """Fit a clone on these rows."""
        training = self.training(rows)
        assert training is not None
        if self.task.classes is not None and self.task.kind != "anomaly":
            seen = set(np.ravel(np.asarray(self.task.targets(training.sample.y))).tolist())
            if absent := [label for label in self.task.classes.tolist() if label not in seen]:
                raise UndefinedScore(
                    f"The class {listed(absent)} is absent from the training rows of a fold. Merge "
                    "or drop rare classes, or pass X and y to score the fitted model."
                )
        return training.fit(training.sample.X, training.sample.y)


@dataclass(frozen=True, eq=False, kw_only=True)
class Fold:
    """A model with the positions of its test, donor and training rows."""

    number: int
    model: Predictor
    test: np.ndarray
    donors: np.ndarray
    """The test rows, followed by those of the other folds."""
    train: np.ndarray | None = None
    """None for the model that was given, whose training rows are not among these."""

    # What the evaluation already knows about the model that was given. A worker finds the rest.
    view: ModelView | None = None
    raw: np.ndarray | None = None
    attributor: Attributor | None = None
    additive: Additive | None = None
    cache: Cache = field(default_factory=Cache)

    def inspected(self, common: Common) -> ModelView:
        """Return the model's view, which ablation and attribution share. It is not yet checked."""

        def inspect() -> ModelView:
            if self.train is None:
                return ModelView.inspect(self.model, common.task, common.sample.X)
            assert common.fit_sample is not None
            X = take_rows(common.fit_sample.X, self.train)
            return ModelView.inspect(self.model, common.task, X)

        return self.cache.get(ModelView, inspect)


def folds_of(splits: list[FoldRows], models: list[Predictor]) -> list[Fold]:
    scored = np.concatenate([split.test for split in splits])
    folds = []
    for number, (split, model) in enumerate(zip(splits, models, strict=True)):
        donors = np.concatenate([split.test, np.setdiff1d(scored, split.test)])
        folds.append(
            Fold(number=number, model=model, test=split.test, donors=donors, train=split.train)
        )
    return folds


def make_splits(
    cv: CrossValidation,
    sample: Sample,
    copies: np.ndarray | None,
    is_trained_on: np.ndarray,
    task: Task,
    seed: int,
) -> tuple[list[FoldRows], str]:
    """Return the splits, and a description. A number shuffles, and respects groups and copies.

    ``sample`` holds all rows given to ``fit``, and ``is_trained_on`` which had weight there.
    """
    stratifies = task.classes is not None and sample.y is not None
    has_groups = sample.groups is not None
    is_scored = sample.has_weight()
    # A user's own splits may hold positions, so they must see every row.
    rows = np.arange(sample.n_rows)
    if cv is None:
        cv = DEFAULT_FOLDS
    originals = rows  # of each row, the one whose side of a split it takes
    if isinstance(cv, Real):
        rows = rows[is_scored | is_trained_on]
        if copies is not None and has_groups:
            sample = replace(sample, groups=independent_groups(sample, copies))
        elif copies is not None:
            # Splitting the originals keeps the strata, and is far faster than a splitter of groups.
            originals = originals.copy()
            originals[rows] = pd.Series(rows).groupby(copies[rows]).transform("first")
            rows = np.unique(originals[rows])
        if isinstance(cv, float):
            # scikit-learn refuses to stratify a class of one row. The table will name that class.
            can_stratify = stratifies and pd.Series(sample.targets[rows]).value_counts().min() > 1
            cv = _hold_out(cv, can_stratify, has_groups, seed)
        else:
            cv = _k_fold(cv, stratifies, has_groups, seed)
    placeholders = _rows_of_weightless_classes(sample, is_trained_on, task)
    sample = sample.take(rows)
    splitter = check_cv(cv, sample.y, classifier=stratifies)
    position_among_scored = np.cumsum(is_scored) - 1
    has_followers = not np.array_equal(originals, np.arange(len(originals)))
    splits, n_empty = [], 0
    with warnings.catch_warnings():
        # Where a fold lacks a class, the table says so and names the class.
        warnings.filterwarnings("ignore", "The least populated class")
        for train_part, test_part in splitter.split(sample.X, sample.y, sample.groups):
            train, test = rows[train_part], rows[test_part]  # a splitter may give masks
            if has_followers:
                train, test = (np.flatnonzero(np.isin(originals, part)) for part in (train, test))
            if n_shared := len(np.intersect1d(train, test)):
                raise ValueError(
                    f"A split of cv has {n_shared} rows among both its training and its test rows, "
                    "which would flatter the model. Pass splits that keep them apart."
                )
            train, test = train[is_trained_on[train]], test[is_scored[test]]
            if len(train) == 0 or len(test) == 0:
                n_empty += 1
                continue
            train = np.concatenate([train, np.setdiff1d(placeholders, test)])
            splits.append(FoldRows(train, position_among_scored[test]))
    if not splits and n_empty:
        raise ValueError(
            "No split of cv has rows of positive weight in both its training and its test part. "
            "Pass other splits, or a number of folds."
        )
    if not splits:
        raise ValueError("cv gave no split. A generator is used up after one report: pass a list.")
    description = f"{len(splits) + n_empty} given splits"
    if hasattr(cv, "split"):
        description = splitter_text(splitter)
    if has_followers:
        description += ", with the copies of a row together"
    if n_empty:
        description += f", less {n_empty} with no weight in the training or the test part"
    return splits, description


def _rows_of_weightless_classes(
    sample: Sample, is_trained_on: np.ndarray, task: Task
) -> np.ndarray:
    """Return the rows of classes that had no weight at all in ``fit``.

    The fitted model has an output for such a class. A fold's model must have the same outputs, so
    it gets these rows too, at their weight of zero.
    """
    if task.classes is None or task.kind == "anomaly" or sample.y is None:
        return np.array([], dtype=int)
    classes = task.positions_of(sample.y)
    return np.flatnonzero(~np.isin(classes, classes[is_trained_on]))


def _hold_out(share: float, stratifies: bool, has_groups: bool, seed: int) -> BaseCrossValidator:
    if not 0 < share < 1:
        raise ValueError(f"cv as a hold-out share must be between 0 and 1; got {share}.")
    if has_groups:
        return GroupShuffleSplit(n_splits=1, test_size=share, random_state=seed)
    splitter = StratifiedShuffleSplit if stratifies else ShuffleSplit
    return splitter(n_splits=1, test_size=share, random_state=seed)


def _k_fold(n_folds: Real, stratifies: bool, has_groups: bool, seed: int) -> BaseCrossValidator:
    check_count("cv", n_folds, least=2)
    if has_groups:
        splitter = StratifiedGroupKFold if stratifies else GroupKFold
    else:
        splitter = StratifiedKFold if stratifies else KFold
    return splitter(n_folds, shuffle=True, random_state=seed)
