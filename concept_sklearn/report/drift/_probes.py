"""Made-up rows, by whose answers a later report recognises the model.

They are put together from the bins, so they store nothing of any person.
"""

from __future__ import annotations

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from ..._data import Table, column, labels_of, take_rows
from ..._evaluation import Evaluation
from ..._support.cluster import off_the_cluster
from ._bins import InputBins

_N_PROBES = 32
_DIGITS = 12  # the middle of a spike's bin is its value, but for the last few
_TOLERANCE = 1e-4  # of the answers' range: wider than the rounding of narrow floats


def draw_probes(bins: InputBins, shares: np.ndarray, evaluation: Evaluation) -> np.ndarray:
    """Return (columns, probes): the middle of a bin that has rows, or the position of a level."""
    draws = np.random.default_rng(0).random((len(bins.edges), _N_PROBES))
    probes = np.zeros(draws.shape)
    first_row = take_rows(evaluation.sample.X, slice(0, 1))
    is_frame = labels_of(first_row) is not None
    for j, edges in enumerate(bins.edges):
        if j in bins.levels:
            choices = np.arange(len(bins.levels[j]), dtype=float)
        else:
            middles = edges[:-1] / 2 + edges[1:] / 2
            middles = middles[np.isfinite(middles) & (shares[j, 1:-1] > 0)]
            choices = np.array([float(f"{middle:.{_DIGITS}g}") for middle in middles])
            values = column(first_row, j) if is_frame else first_row  # a matrix has one dtype
            if values.dtype.kind in "biu":
                choices = choices.round()
        if len(choices):
            probes[j] = choices[(draws[j] * len(choices)).astype(int)]
    return probes


def probe_cells(
    probes: np.ndarray, bins: InputBins, unread: Collection[int], X: Table
) -> dict[int, Any]:
    """Return the probes' values by column. X gives those of the columns that are never read."""
    cells: dict[int, Any] = dict(enumerate(probes))
    for j in unread:  # nothing is stored of it, and any value will do
        cells[j] = column(take_rows(X, slice(0, 1)), j).tolist() * probes.shape[1]
    for j in bins.levels.keys() - unread:
        texts = list(bins.levels[j]) or [""]  # free text has no level to choose from
        cells[j] = [texts[int(position)] for position in probes[j]]
    return cells


def answer_probes(probes: np.ndarray, bins: InputBins, evaluation: Evaluation) -> np.ndarray | None:
    """Return the model's output for the probes, or None if it does not take them."""
    view, schema = evaluation.attributor().model_view, evaluation.state.schema
    X = evaluation.sample.X
    unread = set(evaluation.state.unread_columns())
    cells = probe_cells(probes, bins, unread, X)
    rows = pd.DataFrame(cells).set_axis(schema.labels or list(cells), axis=1)
    try:
        # Warnings would be about made-up rows.
        with warnings.catch_warnings(action="ignore"), off_the_cluster():
            answers = view.raw(schema.conform(rows, "The model", lambda: unread))
    except Exception:  # a model may refuse a value between two codes, with any exception
        return None
    return np.nan_to_num(answers.astype(float), posinf=0, neginf=0).ravel()


def are_same_answers(then: np.ndarray, now: np.ndarray) -> bool:
    if then.shape != now.shape:
        return False
    return np.allclose(now, then, rtol=_TOLERANCE / 100, atol=_TOLERANCE * np.ptp(then))
