"""Made-up rows, by whose answers a later report recognises the model.

They are put together from the bins, so they store nothing of any person.
"""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ..._data import column, take_rows
from ..._evaluation import Evaluation
from ._bins import InputBins
from ._levels import as_texts

_N_PROBES = 32
_DIGITS = 12  # the middle of a spike's bin is its value, but for the last few
_TOLERANCE = 1e-4  # of the answers' range: wider than the rounding of narrow floats


def draw_probes(bins: InputBins, shares: np.ndarray, evaluation: Evaluation) -> np.ndarray:
    """Return (columns, probes): the middle of a bin that has rows, or the position of a level."""
    draws = np.random.default_rng(0).random((len(bins.edges), _N_PROBES))
    probes = np.zeros(draws.shape)
    for j, (edges, dtype) in enumerate(zip(bins.edges, _dtypes(evaluation), strict=True)):
        if j in bins.levels:
            choices = np.arange(len(bins.levels[j]), dtype=float)
        else:
            middles = edges[:-1] / 2 + edges[1:] / 2
            middles = middles[np.isfinite(middles) & (shares[j, 1:-1] > 0)]
            choices = np.array([float(f"{middle:.{_DIGITS}g}") for middle in middles])
            if dtype.kind in "biu":
                choices = choices.round()
        if len(choices):
            probes[j] = choices[(draws[j] * len(choices)).astype(int)]
    return probes


def answer_probes(probes: np.ndarray, bins: InputBins, evaluation: Evaluation) -> np.ndarray | None:
    """Return the model's output for the probes, or None if it does not take them."""
    view, schema = evaluation.attributor().model_view, evaluation.state.schema
    X = evaluation.sample.X
    unread = set(view.unread_columns(X))
    cells: dict[int, Any] = {}
    for j, dtype in enumerate(_dtypes(evaluation)):
        if j in unread:  # nothing is stored of it, and any value will do
            cells[j] = column(take_rows(X, slice(0, 1)), j).tolist() * probes.shape[1]
        elif j in bins.levels:
            cells[j] = _levels_at(probes[j], list(bins.levels[j]), dtype)
        else:
            cells[j] = _numbers_as(probes[j], dtype)
    rows = pd.DataFrame(cells).set_axis(schema.labels or list(cells), axis=1)
    try:
        with warnings.catch_warnings(action="ignore"):  # they would be about made-up rows
            answers = view.raw(schema.conform(rows, "The model"))
    except Exception:  # a model may refuse a value between two codes, with any exception
        return None
    return np.nan_to_num(answers.astype(float), posinf=0, neginf=0).ravel()


def are_same_answers(then: np.ndarray, now: np.ndarray) -> bool:
    if then.shape != now.shape:
        return False
    return np.allclose(now, then, rtol=_TOLERANCE / 100, atol=_TOLERANCE * np.ptp(then))


def _dtypes(evaluation: Evaluation) -> list[Any]:
    """Prefer those of ``fit``, which are the same whatever rows are at hand."""
    if (dtypes := evaluation.state.schema.dtypes) is not None:
        return dtypes
    first = take_rows(evaluation.sample.X, slice(0, 1))
    if hasattr(first, "dtype"):
        return [first.dtype] * first.shape[1]
    return [column(first, j).dtype for j in range(first.shape[1])]


def _numbers_as(numbers: np.ndarray, dtype: Any) -> np.ndarray:
    """Give whole numbers and flags their dtype back, unless that would change them."""
    if dtype.kind in "biu" and np.array_equal(numbers.astype(dtype.type), numbers):
        return numbers.astype(dtype.type)
    return numbers


def _levels_at(positions: np.ndarray, texts: list[str], dtype: Any) -> pd.Series:
    levels: list[Any] = texts or [""]  # free text has no level to choose from
    if isinstance(dtype, pd.CategoricalDtype):  # its levels need not be text
        known = dict(zip(as_texts(pd.Series(dtype.categories))[1], dtype.categories, strict=True))
        levels = [known.get(text, text) for text in levels]
    return pd.Series([levels[int(position)] for position in positions], dtype=object)
