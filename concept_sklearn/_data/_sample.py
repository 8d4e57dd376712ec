"""Rows, together with everything that is known about each of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ._containers import take_rows
from ._schema import as_target, as_weights, check_length
from ._types import Table, Vector


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows and their design. Every table reads its weights and groups from here."""

    X: Table
    y: np.ndarray | None = None
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    """A label per row. Rows with the same label are not taken to be independent."""

    @classmethod
    def checked(
        cls,
        X: Table,
        y: Vector | None = None,
        *,
        weights: Vector | None = None,
        groups: Vector | None = None,
    ) -> Sample:
        """Check what a user gave beside X."""
        n_rows = X.shape[0]
        return cls(
            X,
            y=None if y is None else as_target(y, n_rows),
            weights=as_weights(weights, n_rows),
            groups=None if groups is None else _as_groups(groups, n_rows),
        )

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    @property
    def targets(self) -> np.ndarray:
        """``y``, for work that cannot do without it."""
        if self.y is None:
            raise ValueError("Scoring an ablation needs labels. Pass y with X.")
        return self.y

    def take(self, rows: np.ndarray | slice) -> Sample:
        """Return the rows at these positions. Taking every row copies nothing."""
        every = np.arange(self.n_rows)
        if np.array_equal(every[rows], every):
            return self
        return Sample(**{name: take_rows(values, rows) for name, values in vars(self).items()})

    def group_codes(self) -> np.ndarray | None:
        """Number the groups from 0, in the order in which they first appear."""
        return None if self.groups is None else pd.factorize(self.groups)[0]


def _as_groups(groups: Vector, n_rows: int) -> np.ndarray:
    check_length("groups", groups, n_rows)
    labels = np.asarray(groups)
    if pd.isna(labels).any():
        raise ValueError("groups has missing values. Give every row a group.")
    return labels
