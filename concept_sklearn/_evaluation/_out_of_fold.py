"""Contributions from models that were not fitted on the rows that they explain.

A model that has memorised its rows repeats their labels through any column, noise included. Rows
whose labels differ then seem to differ in every concept.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .._data import take_rows
from .._model import ModelView
from .._support.parallel import Workers
from ..attribution import Attributor, Contributions
from ._folds import Common, Fold


def out_of_fold(
    in_sample: Contributions,
    rows: np.ndarray,
    common: Common,
    folds: Sequence[Fold],
    workers: Workers,
    routes_used: set[str],
) -> Contributions:
    """Return ``in_sample``, which is for these rows, with each row's values from its own fold."""
    attributors = workers.threads(lambda fold: _attributor_of(fold, common), folds)
    fold_of_row = np.empty(common.sample.n_rows, dtype=int)
    for fold in folds:
        fold_of_row[fold.test] = fold.number

    def explain(positions: np.ndarray) -> np.ndarray:
        values = np.empty((len(positions), *in_sample.shape[1:]))
        for number, attributor in enumerate(attributors):
            is_own = fold_of_row[positions] == number
            if is_own.any():
                X = take_rows(common.sample.X, positions[is_own])
                values[is_own] = attributor.values(X, None, workers, len(rows), routes_used)
        return values

    def read() -> Iterator[tuple[slice, np.ndarray]]:
        with workers.progress(len(rows), "Explaining rows out of fold") as advance:
            for block in attributors[0].row_blocks(len(rows)):
                yield block, explain(rows[block])
                advance(block.stop - block.start)

    return replace(in_sample, read=read, stored=None)


def _attributor_of(fold: Fold, common: Common) -> Attributor:
    training = common.training(fold.train)
    assert training is not None
    view = ModelView.inspect(fold.model, common.task, training.sample.X)
    return common.settings.attributor(view, training.sample)
