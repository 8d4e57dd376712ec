"""Drawing the rows that sampled and concept values are measured from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._data import (
    ModelText,
    Table,
    blank_columns,
    column,
    hashable,
    hide_levels,
    is_sparse,
    is_widely_shared,
    put_columns,
    rare_levels,
    row_hashes,
    take_cells,
    take_columns,
    take_rows,
    with_levels,
)
from .._libraries import agrees
from .._model import ModelView
from ._base import Reference

_MOST_SHUFFLES = 100  # each succeeds at least a third of the time, unless one row has all weight
# More cells of one row than this, or a larger share of them, amount to a person's record.
_MOST_TOGETHER = 5
_LARGEST_SHARE = 2 / 3


@dataclass(frozen=True)
class Background:
    rows: Table
    borrowed: Sequence[int] = ()
    """Columns that the model never reads, but refuses blank. See `with_borrowed_cells`."""
    private: Sequence[int] = ()
    """Columns of rare text that the model reads and refuses blank, so it cannot be stored."""

    def to_keep(self) -> Table:
        return blank_columns(self.rows, list(self.borrowed)) if self.borrowed else self.rows


def with_borrowed_cells(background: Table, borrowed: Sequence[int], X: Table) -> Table:
    """Fill these columns from the first of the rows that are being explained."""
    if not borrowed:
        return background
    first = take_rows(X, np.zeros(background.shape[0], dtype=int))
    return put_columns(background, borrowed, take_columns(first, borrowed))


def draw_background(
    view: ModelView, reference: Reference, size: int, together: np.ndarray | None = None
) -> Background:
    """Return at most ``size`` made-up rows, which can be stored since none is a person's.

    Each column is drawn on its own from the reference, by weight. Columns that have the same number
    in ``together`` are drawn as one, unless they are many. Text that few rows share is left out
    unless the model holds it, and so are the columns that the model never reads.
    """
    X, rng = reference.X, np.random.default_rng(reference.seed)
    weights = np.ones(X.shape[0]) if reference.weights is None else reference.weights
    if together is None or not together.any():
        together = np.arange(X.shape[1])
    sources = _draw_sources(weights, size, together.max() + 1, rng)[:, together]
    held, unread = ModelText(view.model), view.unread_columns(X)
    read = np.setdiff1d(np.arange(X.shape[1]), unread)
    _take_records_apart(sources, together, read, reference, weights, rng)

    all_rare = []
    for j in [] if is_sparse(X) else read.tolist():
        values = column(X, j)
        if values.dtype.kind not in "OU":
            continue
        codes, _ = pd.factorize(hashable(values), use_na_sentinel=False)
        is_common = is_widely_shared(codes, reference.groups)
        drawn = zip(values.iloc[sources[:, j]], is_common[sources[:, j]], strict=True)
        is_secret = [isinstance(cell, str) and not ok and cell not in held for cell, ok in drawn]
        chances = weights * is_common
        if any(is_secret) and chances.any():
            sources[is_secret, j] = rng.choice(
                len(codes), sum(is_secret), p=chances / chances.sum()
            )
        elif any(is_secret):
            all_rare.append(j)

    rows, borrowed, private = take_cells(X, sources), [], []
    if unread:
        if _answers_alike(view, rows, blanked := blank_columns(rows, unread)):
            rows = blanked
        elif _answers_alike(view, rows, with_borrowed_cells(rows, unread, rows)):
            borrowed = unread
    for j in all_rare:
        if isinstance(rows, pd.DataFrame) and (dtype := rows.dtypes.iloc[j]) == "category":
            rare = rare_levels(column(X, j), reference.groups)
            hidden = with_levels(rows, j, hide_levels(dtype, rare, held))
            if _answers_alike(view, rows, hidden):  # the model reads only the codes
                rows = hidden
                continue
        if _answer_or_none(view, blanked := blank_columns(rows, [j])) is not None:
            rows = blanked
        elif not _holds_dates(column(rows, j)):
            private.append(j)
    if isinstance(rows, pd.DataFrame):
        for j in np.flatnonzero(rows.dtypes == "category").tolist():
            values = column(rows, j)
            in_use, rare = set(values), rare_levels(column(X, j), reference.groups)
            unused = [level for level in rare if level not in in_use]
            rows = with_levels(rows, j, hide_levels(values.dtype, unused, held))
    return Background(rows, borrowed, private)


def _take_records_apart(
    sources: np.ndarray,
    together: np.ndarray,
    read: np.ndarray,
    reference: Reference,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Draw the cells of wide concepts again, one by one.

    Combinations that many rows share stay whole, so that one-hot columns stay valid.
    """
    widths = np.bincount(together[read])
    widest = max(1, min(_MOST_TOGETHER, _LARGEST_SHARE * len(read)))
    for concept in np.flatnonzero(widths > widest):
        columns = read[together[read] == concept]
        codes, _ = pd.factorize(row_hashes(take_columns(reference.X, columns)))
        is_rare = ~is_widely_shared(codes, reference.groups)
        rows = np.flatnonzero(is_rare[sources[:, columns[0]]])
        if len(rows):
            again = _draw_sources(weights * is_rare, len(rows), len(columns), rng)
            # With unequal weights, more rows may have been drawn than there are rare ones.
            sources[np.ix_(rows, columns)] = again[np.arange(len(rows)) % len(again)]


def _answer_or_none(view: ModelView, rows: Table) -> np.ndarray | None:
    try:
        return view.raw(rows)
    except Exception:  # a step may check a column, or refuse empty text, with any exception
        return None


def _answers_alike(view: ModelView, rows: Table, changed: Table) -> bool:
    before, after = _answer_or_none(view, rows), _answer_or_none(view, changed)
    return before is not None and after is not None and agrees(after, before)


def _holds_dates(text: pd.Series) -> bool:
    """Dates are stored like numbers, also where the model takes them as text."""
    dates = pd.to_datetime(text.dropna().astype(str), errors="coerce", format="mixed", utc=True)
    return bool(dates.notna().all())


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
