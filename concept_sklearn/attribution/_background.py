"""Drawing the rows that sampled and concept values are measured from."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
import pandas as pd

from .._data import (
    FEWEST_SHARING,
    ModelText,
    Table,
    blank_columns,
    column,
    hashable,
    hide_levels,
    is_sparse,
    rare_levels,
    take_cells,
    with_levels,
)
from .._libraries import agrees
from .._model import ModelView
from ._base import Reference

_MOST_SHUFFLES = 100  # each succeeds at least a third of the time, unless one row has all weight


def draw_background(
    view: ModelView, reference: Reference, size: int, together: np.ndarray | None = None
) -> Table:
    """Return at most ``size`` made-up rows, which can be stored since none is a person's.

    Each column is drawn on its own from the reference, by weight. Columns that have the same number
    in ``together`` are drawn as one, unless that is all of them. Text that few rows share is left
    out unless the model holds it, and so are the columns that the model never reads.
    """
    X, rng = reference.X, np.random.default_rng(reference.seed)
    weights = np.ones(X.shape[0]) if reference.weights is None else reference.weights
    if together is None or not together.any():
        together = np.arange(X.shape[1])
    sources = _draw_sources(weights, size, together.max() + 1, rng)[:, together]
    held, unread = ModelText(view.model), view.unread_columns(X)
    read = [] if is_sparse(X) else sorted(set(range(X.shape[1])) - set(unread))

    all_rare = []
    for j in read:
        values = column(X, j)
        if values.dtype.kind not in "OU":
            continue
        codes, _ = pd.factorize(hashable(values), use_na_sentinel=False)
        is_common = np.bincount(codes)[codes] >= FEWEST_SHARING
        drawn = zip(values.iloc[sources[:, j]], is_common[sources[:, j]], strict=True)
        is_secret = [isinstance(cell, str) and not ok and cell not in held for cell, ok in drawn]
        chances = weights * is_common
        if any(is_secret) and chances.any():
            sources[is_secret, j] = rng.choice(
                len(codes), sum(is_secret), p=chances / chances.sum()
            )
        elif any(is_secret):
            all_rare.append(j)

    background = take_cells(X, sources)
    # A step may check a column before it is dropped, or refuse empty text, with any exception.
    with suppress(Exception):
        blanked = blank_columns(background, unread) if unread else background
        if not unread or agrees(view.raw(blanked), view.raw(background)):
            background = blanked
    if all_rare:
        with suppress(Exception):
            blanked = blank_columns(background, all_rare)
            view.raw(blanked)
            background = blanked
    if isinstance(background, pd.DataFrame):
        for j in np.flatnonzero(background.dtypes == "category").tolist():
            values = column(background, j)
            in_use = set(values)
            unused = [level for level in rare_levels(column(X, j)) if level not in in_use]
            background = with_levels(background, j, hide_levels(values.dtype, unused, held))
    return background


def _draw_sources(
    weights: np.ndarray, size: int, n_columns: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the row that each cell (background rows, columns) comes from."""
    rows = np.flatnonzero(weights)
    if np.ptp(weights[rows]) == 0:
        size = min(size, len(rows))
        sources = np.column_stack([rng.choice(rows, size, replace=False) for _ in range(n_columns)])
    else:  # with replacement, so that a heavy row can count several times
        sources = rng.choice(rows, (size, n_columns), p=weights[rows] / weights.sum())
    # With few columns, chance can put a real row together again.
    for _ in range(_MOST_SHUFFLES):
        if n_columns == 1 or np.ptp(sources, axis=1).all():
            break
        sources[:, -1] = rng.permutation(sources[:, -1])
    return sources
