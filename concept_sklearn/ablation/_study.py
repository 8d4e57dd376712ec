"""The rows and models of an ablation: one fitted model, or one per cross-validation fold."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    ShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
    check_cv,
)

from .._data import take_rows
from .._model import ModelView, Trainer, subset_params
from .._support.cache import Cache
from .._support.messages import listed
from .._support.numbers import check_count
from .._support.parallel import SERIAL, Workers
from ._context import AblationContext, Additive, Known, Settings, Training

Split = tuple[np.ndarray, np.ndarray]


def make_splits(
    cv: Any, X: Any, y: np.ndarray, groups: np.ndarray | None, stratify: bool, seed: int
) -> tuple[list[Split], str]:
    """Return the splits, and a description. A number shuffles, and respects groups."""
    splitter = cv
    if isinstance(cv, float):
        if not 0 < cv < 1:
            raise ValueError(f"cv as a hold-out share must be between 0 and 1; got {cv}.")
        kind = (
            GroupShuffleSplit
            if groups is not None
            else StratifiedShuffleSplit
            if stratify
            else ShuffleSplit
        )
        splitter = kind(n_splits=1, test_size=cv, random_state=seed)
    elif cv is None or isinstance(cv, Real):
        cv = 5 if cv is None else cv
        check_count("cv", cv, least=2)
        kinds = [[KFold, StratifiedKFold], [GroupKFold, StratifiedGroupKFold]]
        splitter = kinds[groups is not None][stratify](cv, shuffle=True, random_state=seed)
    splitter = check_cv(splitter, y, classifier=stratify)
    rows = np.arange(len(y))
    splits = [(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]
    if not splits:
        raise ValueError("cv gave no split. A generator is used up after one report: pass a list.")
    named = hasattr(cv, "split") or isinstance(cv, Real)
    return splits, " ".join(repr(splitter).split()) if named else f"{len(splits)} given splits"


@dataclass(eq=False)
class Study:
    """Evaluation rows with a fitted model, or with splits on which to fit its clones."""

    model: Any
    X: Any
    y: np.ndarray
    names: list[str]
    settings: Settings
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    """Integer codes. Rows of one group are not taken to be independent."""
    training: Training | None = None
    additive: Additive | None = None
    known: Known | None = None
    splits: list[Split] | None = None
    estimator: Any = None
    fit_params: Mapping[str, Any] = field(default_factory=dict)
    cache: Cache = field(default_factory=Cache)

    def __post_init__(self) -> None:
        self.view = ModelView(self.model, self.settings.pos_label)
        if len(self.y) < 2:
            raise ValueError("There is only one row, which is too few to score. Pass more rows.")
        if self.view.classes is None:
            if self.y.dtype.kind not in "biuf" or not np.isfinite(self.y).all():
                raise ValueError("The model is a regressor, so y must hold finite numbers.")
            return
        seen, classes = set(self.y.tolist()), self.view.classes.tolist()
        if unseen := seen - set(classes):
            raise ValueError(
                f"y holds {listed(sorted(unseen, key=str))}, but the model's classes are "
                f"{listed(classes)}. Encode y as it was in fit."
            )
        if len(seen) < 2:
            raise ValueError(
                f"y has only one class, {listed(seen)}, so there is nothing to score. "
                "Pass rows of at least two classes."
            )

    @property
    def tests(self) -> list[Any]:
        return [slice(None)] if self.splits is None else [test for _, test in self.splits]

    def fold_training(self, fold: int) -> Training | None:
        if self.splits is None:
            return self.training
        rows = self.splits[fold][0]
        trainer = Trainer(self.estimator, subset_params(self.fit_params, rows, len(self.y)))
        return Training(
            take_rows(self.X, rows), self.y[rows], trainer, take_rows(self.weights, rows)
        )

    def fit(self, fold: int) -> Any:
        training = self.fold_training(fold)
        assert training is not None
        return training.fit(training.X, training.y)

    def pool(self, fold: int) -> np.ndarray:
        """Return the positions of a fold's test rows, followed by those of the other folds."""
        if self.splits is None:
            return np.arange(len(self.y))
        own = self.tests[fold]
        return np.concatenate([own, np.setdiff1d(np.concatenate(self.tests), own)])

    def context(
        self, fold: int, model: Any, n_predictions: int, native: str, workers: Workers
    ) -> AblationContext:
        """Workers would wait for the set-up of a lone fold, so they share it."""
        rows = self.tests[fold]
        pool = self.X if self.splits is None else take_rows(self.X, self.pool(fold))
        return AblationContext(
            self.model if model is None else model,
            pool if self.splits is None else take_rows(pool, slice(0, len(rows))),
            self.y[rows],
            self.names,
            self.settings,
            take_rows(self.weights, rows),
            lambda: self.fold_training(fold),
            pool,
            n_predictions,
            native,
            self.additive,
            self.known,
            workers if len(self.tests) == 1 else SERIAL,
        )

    def n_units(self) -> int:
        """How many independent rows, or groups of rows, are scored."""
        units = np.arange(len(self.y)) if self.groups is None else self.groups
        return len(pd.unique(np.concatenate([units[rows] for rows in self.tests])))

    def variance_factor(self) -> float:
        """Return the variance of the mean over folds, per unit of one fold's variance.

        Repeated splits add no new rows. And folds depend on each other: of any two rows, each
        trains the model that scores the other. For a useless concept that doubles the variance.
        """
        if len(self.tests) == 1:
            return 1
        tests = np.concatenate(self.tests)
        return 2 * len(tests) / (len(self.tests) * len(np.unique(tests)))
