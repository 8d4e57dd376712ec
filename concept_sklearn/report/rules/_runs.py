"""Since when a finding has held, and whether it still does."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..._data import MISSING
from ._facts import Facts, Finding, worst


def dated(
    facts: Facts, found: pd.DataFrame, size: pd.Series, judged: Iterable[Hashable]
) -> pd.DataFrame:
    """Keep one row per path, with the start of its run of periods and whether that goes on.

    It is the worst row of the run that reaches the last period, or else the worst of all.
    ``since`` and ``is_ongoing`` are None unless the rows have periods in a known order.

    Parameters
    ----------
    found
        The rows that are over a limit, by path, with their ``period``.
    size
        How bad each of them is.
    judged
        The periods that the rule could judge, in order. The others neither break nor end a run.
    """
    periods = facts.meta["periods"]
    labels = []
    if periods is not None and periods["is_ordered"]:
        labels = [label for label in dict.fromkeys(judged) if label != MISSING]
    positions = {label: position for position, label in enumerate(labels)}

    since = np.full(len(found), None)
    is_ongoing = np.full(len(found), None)
    is_candidate = np.ones(len(found), dtype=bool)
    for rows in found.groupby(level=0, sort=False).indices.values():
        at = np.array([positions.get(label, -1) for label in found["period"].iloc[rows]])
        held = np.unique(at[at >= 0])
        if not len(held):
            continue
        for run in np.split(held, np.flatnonzero(np.diff(held) > 1) + 1):
            in_run = np.isin(at, run)
            since[rows[in_run]] = labels[run[0]]
            is_ongoing[rows[in_run]] = bool(run[-1] == len(labels) - 1)
        if held[-1] == len(labels) - 1:
            is_candidate[rows] = in_run  # of the last run
    found = found.assign(
        since=pd.Series(since, found.index, dtype=object),
        is_ongoing=pd.Series(is_ongoing, found.index, dtype=object),
    )
    return worst(found[is_candidate], size[is_candidate])


def finding_over_periods(
    severity: str, row: Any, message: str, value: float, limit: float
) -> Finding:
    """``row`` is a named tuple of what `dated` returned."""
    return Finding(
        severity,
        row.Index,
        message,
        value,
        limit,
        related=str(row.period),
        since=row.since,
        is_ongoing=row.is_ongoing,
    )
