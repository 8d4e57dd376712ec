"""What every shortcut provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from .._data import Table, fill_columns, take_rows
from .._lineage import Shuffler
from .._model import DrawCheck, ModelView
from .._support.parallel import SERIAL
from .._task import Predictions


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
        self._draw_check = DrawCheck(view, X)

    def misread(self, columns: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """Return the features that are not what their sources say, with these columns redrawn."""
        return self._draw_check.misread(columns, donors)

    def from_raw(self, raw: np.ndarray) -> Predictions:
        """Return the predictions that follow from what this path gives."""
        return self.view.from_raw(raw)

    @abstractmethod
    def redraw(self, columns: np.ndarray, donors: np.ndarray, misread: np.ndarray) -> np.ndarray:
        """Return the raw output (repeats, rows, outputs) with these columns from donor rows.

        ``donors`` is (repeats, rows), or (repeats, columns, rows) if each column has its own.
        The ``misread`` features are encoded again, whatever their sources say.
        """

    def fill(self, columns: np.ndarray, values: Sequence[object], n_rows: int) -> np.ndarray:
        """Return the raw output of the first rows, with each column set to one value."""
        return self.view.raw(fill_columns(take_rows(self.X, slice(0, n_rows)), columns, values))

    def affected(
        self, columns: np.ndarray, donors: np.ndarray, misread: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the features that a donor row lends as they are, and those to encode again."""
        sources = self.view.traced_sources()
        lent, remade = sources.lent_and_remade(columns, per_column=donors.ndim == 3)
        return np.setdiff1d(lent, misread), np.union1d(remade, misread)

    @cached_property
    def _shuffler(self) -> Shuffler:
        return Shuffler(self.X)

    def encoded_again(self, columns: np.ndarray, donors: np.ndarray) -> Iterator[Table]:
        """Yield one repeat's redrawn rows, through all of the model's steps, block by block."""
        for rows in self.view.row_blocks(donors.shape[-1], SERIAL):
            yield self.view.encode(self._shuffler.redrawn(columns, donors[..., rows], rows))

    def by_the_model(self, columns: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """As `redraw`, with one call of the model for each block of changed rows."""
        repeats = []
        for rows in donors:
            parts = [self.view.final_raw(Z) for Z in self.encoded_again(columns, rows)]
            repeats.append(np.concatenate(parts))
        return np.array(repeats)
