"""Which nodes lie inside which, told by their paths."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd


def is_below(paths: Iterable[str], concepts: Iterable[str]) -> np.ndarray:
    """Mark the paths that lie inside one of these concepts."""
    starts = tuple(f"{concept}/" for concept in concepts)
    return np.array([path.startswith(starts) for path in paths], dtype=bool)


def is_within(paths: Iterable[str], concepts: Iterable[str]) -> np.ndarray:
    """Mark the paths that are among these concepts, or inside one."""
    return is_below((f"{path}/" for path in paths), concepts)


def widest(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows whose node lies inside no other row's."""
    return table[~is_below(table.index, table.index)]
