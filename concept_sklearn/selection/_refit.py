"""The last fit of a selector, on the columns that it chose."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._data import Sample, Table, Vector, blank_columns, column, fill_columns, is_sparse, take_rows
from .._evaluation import FittedState
from .._libraries import steps_before, wrappers_of
from .._lineage import unread_columns
from ..ablation import retrain_values
from ._kept import KeptColumns

_STAND_IN = "unused"  # a word, since a vectorizer cannot be fitted without one


def refit_without(
    state: FittedState, dropped: np.ndarray, leaves_out: bool, y: Vector
) -> tuple[KeptColumns, BaseEstimator]:
    sample, trainer = state.sample, state.trainer
    assert sample is not None and trainer is not None

    def fit(filler: Table | None) -> tuple[KeptColumns, BaseEstimator]:
        kept = KeptColumns(sample.X, dropped, filler, sample.groups)
        rows = kept.transform(sample.X)
        model = trainer(rows, y) if len(dropped) else state.model
        if any(column(rows, j).dtype == "category" for j in _text_columns(rows)):
            kept.note_unread(unread_columns(steps_before(wrappers_of(model)), rows))
        return kept, model

    if leaves_out or not len(dropped):
        return fit(None)
    *preferred, observed = _fillers(sample, dropped)
    for filler in preferred:
        with suppress(Exception):  # a step may take only text that it knows
            return fit(filler)
    return fit(observed)


def _fillers(sample: Sample, dropped: np.ndarray) -> Iterator[Table]:
    """Yield rows that hold the dropped columns constant, the one without real text first."""
    every = np.arange(sample.X.shape[1])
    values = retrain_values(sample.X, every, sample.weights)
    observed = fill_columns(take_rows(sample.X, np.zeros(1, dtype=int)), every, values)
    # The kept columns are always written over.
    observed = blank_columns(observed, [j for j in _text_columns(observed) if j not in dropped])
    if text := [j for j in _text_columns(observed) if j in dropped]:
        filler = blank_columns(observed, text, _STAND_IN)
        if isinstance(filler, pd.DataFrame):
            filler = filler.astype(
                {
                    filler.columns[j]: "category"
                    for j in text
                    if observed.dtypes.iloc[j] == "category"
                }
            )
        yield filler
    yield observed


def _text_columns(X: Table) -> list[int]:
    if is_sparse(X):
        return []
    return [j for j in range(X.shape[1]) if isinstance(_first_value(column(X, j)), str)]


def _first_value(values: pd.Series) -> object:
    return next(iter(values.dropna().head(1)), None)
