"""What every shortcut provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from .._data import Table, fill_columns, take_rows
from .._model import ModelView


class FastPath(ABC):
    """Gives the model's raw output for X with some columns changed.

    The rows that are scored are the first of X. The others only lend values.
    """

    name: ClassVar[str]
    base: np.ndarray
    """This path's own output (rows, outputs) for the intact rows."""
    term_size: np.ndarray | float | None = None
    """The size of the terms that make up a row's output, which sets its rounding. See `agrees`."""

    def __init__(self, view: ModelView, X: Table) -> None:
        self.view, self.X = view, X

    @abstractmethod
    def redraw(self, columns: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """Return the raw output (repeats, rows, outputs). Row ``i`` draws from ``donors[:, i]``."""

    def fill(self, columns: np.ndarray, values: Sequence[object], n_rows: int) -> np.ndarray:
        """Return the raw output of the first rows, with each column set to one value."""
        return self.view.raw(fill_columns(take_rows(self.X, slice(0, n_rows)), columns, values))

    def encoded(self, columns: np.ndarray) -> np.ndarray:
        """Return the positions of the encoded columns that come from these raw ones."""
        sources = self.view.sources
        return columns if sources is None else np.flatnonzero(np.isin(sources, columns))
