"""Turning dates into the periods that a `pandas.Grouper` asks for."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ._by_name import named_column
from ._containers import is_partitioned

# pandas labels these by one of their days. As periods they read "2026-03" or "2026Q1".
_CALENDAR = {
    "W-SUN": "W",
    "ME": "M",
    "MS": "M",
    "QE-DEC": "Q",
    "QS-JAN": "Q",
    "YE-DEC": "Y",
    "YS-JAN": "Y",
}
_TIME_AND_ZONE = r"(:\d\d(?:\.\d+)?) ?(?:Z|[+-]\d\d(?::?\d\d)?)$"


def periods_by(grouper: pd.Grouper, columns: Mapping[str, Any], what: str) -> Any:
    """Return each row's period, as a pandas or Dask Series with the name of the dates' column."""
    if grouper.key is None:
        raise ValueError(
            f"The Grouper of {what} needs key=, the name of the column of dates. If they are the "
            "index, pass X.reset_index()."
        )
    dates = named_column(columns, grouper.key, what)
    if grouper.freq is None:
        return dates
    if is_partitioned(dates):
        times = dates.map_partitions(_as_times, meta=(dates.name, "datetime64[us]"))
        first = None if _calendar_unit(grouper) else times.min().compute()
        empty = _periods(pd.Series(name=dates.name, dtype="datetime64[us]"), grouper, first)
        return times.map_partitions(_periods, grouper, first, meta=empty)
    return _periods(_as_times(dates), grouper, None)


def _as_times(dates: pd.Series) -> pd.Series:
    """Return the time on the local clock, by which a row belongs to its day."""
    if dates.dtype.kind != "M":
        text = dates.astype("string").str.strip().str.replace(_TIME_AND_ZONE, r"\1", regex=True)
        times = pd.to_datetime(text, format="ISO8601", errors="coerce")
        if len(unread := text[times.isna().to_numpy() & (text.fillna("") != "").to_numpy(bool)]):
            raise ValueError(
                f"The column {dates.name!r} must hold dates, or text such as '2026-03-31'; got "
                f"{unread.iloc[0]!r}. Convert it with pandas.to_datetime(..., format=...)."
            )
        dates = times
    local = pd.DatetimeIndex(dates).tz_localize(None).as_unit("us")
    return pd.Series(local, dates.index, name=dates.name)


def _calendar_unit(grouper: Any) -> str | None:
    """Return the unit of pandas' periods that split time just as the grouper does, if any."""
    usual: Any = pd.Grouper(freq=grouper.freq)
    return _CALENDAR.get(grouper.freq.freqstr) if grouper.closed == usual.closed else None


def _periods(times: pd.Series, grouper: pd.Grouper, first: pd.Timestamp | None) -> pd.Series:
    """Spans such as "2W" count from the earliest time, which for a partition is ``first``."""
    if unit := _calendar_unit(grouper):
        return times.dt.to_period(unit)
    distinct = pd.DatetimeIndex(times).append(pd.DatetimeIndex([first])).dropna().unique()
    if distinct.empty:
        return times
    distinct = distinct.sort_values()
    # A grouper remembers the rows that it has grouped, so the user's own is left alone.
    sizes = pd.DataFrame({grouper.key: distinct}).groupby(copy.copy(grouper)).size()
    labels = pd.Series(np.repeat(sizes.index, sizes), distinct)
    return labels.reindex(times).set_axis(times.index).astype(times.dtype).rename(times.name)
