"""Holding probed sources to the very rows that an ablation makes.

A flag such as ``(a > 2) & (b > 2)`` may be off in every row at hand and in the shuffles that
probing tried, and yet come on in one of the many draws that are scored.
"""

from __future__ import annotations

import hashlib

import numpy as np

from .._data import Table, is_float_frame, redraw_columns, take_columns, take_rows
from .._lineage import Shuffler, differing_columns, separating_sets
from .._support.cache import Cache
from .._support.parallel import SERIAL
from ._view import ModelView


class DrawCheck:
    """The scored rows are the first of X, and any row of X may lend values."""

    def __init__(self, view: ModelView, X: Table) -> None:
        self.view, self.X = view, X
        self._seen: set[bytes] = set()
        self._cache = Cache()

    def misread(self, columns: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """Return the features that are not what their sources say, with these columns redrawn.

        ``donors`` is (repeats, rows), or (repeats, columns, rows) if each column has its own.
        """
        if not self.view.probed_steps(self.X) or self._holds_for_any_columns(donors):
            return np.zeros(0, dtype=int)
        return self._misread(columns, donors)

    def _holds_for_any_columns(self, donors: np.ndarray) -> bool:
        """Concepts mostly share their donors. A few sets of columns then answer for them all."""
        if donors.ndim == 3:
            return False
        key = hashlib.sha256(donors.tobytes()).digest()
        if key not in self._seen:  # they may never come again
            self._seen.add(key)
            return False

        def holds() -> bool:
            masks = separating_sets(self.view.traced_sources())
            try:
                return not any(len(self._misread(np.flatnonzero(m), donors)) for m in masks)
            except Exception:  # a user's step may refuse these rows, which nobody asked to score
                return False

        return self._cache.get(key, holds)

    def _misread(self, columns: np.ndarray, donors: np.ndarray) -> np.ndarray:
        view, sources = self.view, self.view.traced_sources()
        lent, remade = sources.lent_and_remade(columns, per_column=donors.ndim == 3)
        kept = np.setdiff1d(np.arange(sources.n_features), np.union1d(lent, remade))
        intact = self._cache.get("intact", lambda: _quick_to_compare(view.encode(self.X)))
        of_kept, of_lent = take_columns(intact, kept), take_columns(intact, lent)
        lenders = sources.donors_of(lent, columns, donors) if donors.ndim == 3 else donors

        shuffler = self._cache.get(Shuffler, lambda: Shuffler(self.X))
        is_misread = np.zeros(sources.n_features, dtype=bool)
        for rows in view.row_blocks(donors.shape[-1], SERIAL):
            for draw, lender in zip(donors[..., rows], lenders[..., rows], strict=True):
                Z = _quick_to_compare(view.encode(shuffler.redrawn(columns, draw, rows)))
                if len(kept):
                    expected = take_rows(of_kept, rows)
                    is_misread[kept] |= differing_columns(expected, take_columns(Z, kept))
                if len(lent):
                    expected = _from_lenders(of_lent, rows, lender)
                    is_misread[lent] |= differing_columns(expected, take_columns(Z, lent))
        return np.flatnonzero(is_misread)


def _from_lenders(Z: Table, rows: slice, lenders: np.ndarray) -> Table:
    if lenders.ndim == 1:
        # Along the columns, which is several times faster than across them.
        return Z.T.take(lenders, axis=1).T if isinstance(Z, np.ndarray) else take_rows(Z, lenders)
    return redraw_columns(take_rows(Z, rows), np.arange(Z.shape[1]), lenders, Z)


def _quick_to_compare(Z: Table) -> Table:
    if is_float_frame(Z) or isinstance(Z, np.ndarray):
        return np.asfortranarray(Z)
    return Z
