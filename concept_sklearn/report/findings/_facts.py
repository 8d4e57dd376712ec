"""What the rules for findings read, and what they return."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._data import concept_rows
from ..contents import Contents
from ._limits import Limits

MOST_LISTED = 5  # names in one finding, which should stay one readable sentence


@dataclass
class Finding:
    code: str
    severity: str
    path: str
    message: str
    value: float
    limit: float
    drop: float = np.nan
    related: str = ""


@dataclass(frozen=True)
class Facts(Contents):
    """A report's contents and the limits, with look-ups that the rules share."""

    limits: Limits

    def name(self, path: str) -> str:
        return f"“{self.graph.node(path).name}”"

    def outermost(self, table: pd.DataFrame) -> Iterator[Any]:
        """Say a thing once, of the widest concept that it is true of.

        The rows are named tuples whose fields are the table's columns, so they have no fixed type.
        """
        rows = concept_rows(table)
        above = tuple(f"{path}/" for path in rows.index)
        return (row for row in rows.itertuples() if not row.Index.startswith(above))

    def share(self, path: str) -> float:
        """Return a node's share of the importance, or NaN if importance was not computed."""
        table = self.tables.get("importance_sum")
        if table is None:
            return np.nan
        return float(table["importance_share"][path])

    def drops(self, *families: str) -> pd.DataFrame | None:
        """Return the first scorer's rows for a strategy of the first of these families that ran.

        ``skill`` is what a drop is measured against: the score above chance, or the loss itself.
        """
        table = self.tables.get("ablation")
        if table is None:
            return None
        scoring = table["scoring"].iloc[0]
        chance = self.scorer(scoring)["chance"] or 0
        for family in families:
            for label in table["strategy"].unique():
                if self.strategy(label)["family"] == family:
                    rows = table[(table["scoring"] == scoring) & (table["strategy"] == label)]
                    return rows.assign(skill=(rows["baseline_score"] - chance).abs())
        return None
