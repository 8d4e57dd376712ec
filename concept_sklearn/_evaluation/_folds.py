"""Which model is scored on which rows. This is plain data, so it can go to any worker."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np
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

from .._data import Sample
from .._engine import Additive
from .._model import ModelView, Predictor, Task, Trainer, TrainFunction
from .._support.cache import Cache
from .._support.numbers import check_count
from ..ablation import Training
from ..attribution import Attributor
from ._state import Settings

CrossValidation: TypeAlias = (
    "int | float | BaseCrossValidator | Iterable[tuple[np.ndarray, np.ndarray]] | None"
)
_DEFAULT_FOLDS = 5


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class Common:
    """What all folds have in common. It holds the rows, so it goes to a cluster only once."""

    sample: Sample
    """The rows that the folds' positions refer to."""
    fit_sample: Sample | None
    trainer: TrainFunction | None
    task: Task
    settings: Settings
    names: list[str]
    running: Cache = field(default_factory=Cache)
    """The folds that this process is working on, with their encoded rows."""

    def training(self, rows: np.ndarray | None) -> Training | None:
        """Return a fold's training rows, or for None those of the model that was given."""
        if rows is not None:
            assert isinstance(self.trainer, Trainer)
            return Training(self.sample.take(rows), self.trainer.take(rows, self.sample.n_rows))
        if self.fit_sample is None or self.trainer is None:
            return None
        return Training(self.fit_sample, self.trainer)

    def fit(self, rows: np.ndarray) -> Predictor:
        """Fit a clone on these rows."""
        training = self.training(rows)
        assert training is not None
        model = training.fit(training.sample.X, training.sample.y)
        classes = self.task.classes
        if classes is not None and not np.array_equal(getattr(model, "classes_", ()), classes):
            raise ValueError(
                "A class is absent from the training rows of a fold. Merge or drop rare classes, "
                "or pass X and y to score the fitted model."
            )
        return model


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


def folds_of(splits: list[Split], models: list[Predictor]) -> list[Fold]:
    scored = np.concatenate([split.test for split in splits])
    folds = []
    for number, (split, model) in enumerate(zip(splits, models, strict=True)):
        donors = np.concatenate([split.test, np.setdiff1d(scored, split.test)])
        folds.append(
            Fold(number=number, model=model, test=split.test, donors=donors, train=split.train)
        )
    return folds


def make_splits(
    cv: CrossValidation, sample: Sample, task: Task, seed: int
) -> tuple[list[Split], str]:
    """Return the splits, and a description. A number shuffles, and respects groups."""
    stratifies, has_groups = task.classes is not None, sample.groups is not None
    if cv is None:
        cv = _DEFAULT_FOLDS
    if isinstance(cv, float):
        cv = _hold_out(cv, stratifies, has_groups, seed)
    elif isinstance(cv, Real):
        cv = _k_fold(cv, stratifies, has_groups, seed)
    splitter = check_cv(cv, sample.y, classifier=stratifies)
    rows = np.arange(sample.n_rows)  # a splitter may give masks
    parts = splitter.split(sample.X, sample.y, sample.groups)
    splits = [Split(rows[train], rows[test]) for train, test in parts]
    if not splits:
        raise ValueError("cv gave no split. A generator is used up after one report: pass a list.")
    if hasattr(cv, "split"):
        return splits, " ".join(repr(splitter).split())
    return splits, f"{len(splits)} given splits"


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
