"""Rows that a fold's model refuses, for a value that none of its training rows has."""

from __future__ import annotations

import numpy as np

from .._data import Table, column, redraw_columns, row_hashes, take_rows
from .._libraries import Predictor
from .._task import predictions_of
from ._folds import Common


def refused_rows(
    model: Predictor, common: Common, train: np.ndarray, new: np.ndarray
) -> dict[int, np.ndarray]:
    """Return, per column, those of the ``new`` rows whose value there the model cannot take.

    Raises the model's own error if it refuses rows for any other cause.
    """
    assert common.fit_sample is not None
    task, X = common.task, take_rows(common.sample.X, new)

    def predict(rows: Table) -> None:
        predictions_of(model, task, rows)[task.response]

    def accepts(rows: Table) -> bool:
        try:
            predict(rows)
        except Exception:  # each library refuses rows with exceptions of its own
            return False
        return True

    if accepts(X):
        return {}
    training = take_rows(common.fit_sample.X, train)
    refused, is_kept = {}, np.ones(len(new), dtype=bool)
    for j in range(X.shape[1]):
        values, known = (row_hashes(column(rows, j).to_frame()) for rows in (X, training))
        unseen = np.flatnonzero(~np.isin(values, known))
        if not len(unseen):
            continue
        # Put into a training row, the values are tried apart from those of the other columns.
        hosts = take_rows(training, np.zeros(len(unseen), dtype=int))
        if not accepts(redraw_columns(hosts, [j], unseen, X)):
            refused[j] = new[unseen]
            is_kept[unseen] = False
    if is_kept.any():
        predict(take_rows(X, np.flatnonzero(is_kept)))
    return refused
