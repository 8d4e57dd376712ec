"""Columns on their way between pandas and the other containers, with their types."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ._containers import column, is_other_frame, narwhal, put_columns, take_rows
from ._types import ColumnDtype, Table


def typed_column(X: Table, position: int) -> pd.Series:
    """As `column`, but a gap leaves integers and flags what they are, and times keep their zone."""
    if isinstance(X, np.ndarray) and X.dtype == object:
        return pd.Series(X[:, position], dtype=object)  # else None among text would become NaN
    values = column(X, position)
    if not is_other_frame(X):
        return values
    import narwhals

    dtype = narwhal(X)[:, position].dtype
    if dtype == narwhals.Boolean:
        return values.astype("boolean")
    if dtype.is_integer() and dtype not in (narwhals.Int128, narwhals.UInt128):
        cells = narwhal(X)[:, position].to_list() if values.hasnans else values  # floats round
        return pd.Series(cells, dtype=str(dtype))
    if dtype == narwhals.Categorical:  # whose codes mean nothing, unlike an Enum's
        return values.astype(object)
    if dtype == narwhals.Date:
        return values.dt.date
    if dtype == narwhals.Datetime and dtype.time_zone is not None:
        return values.dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    return values


def dtypes_of(X: Table) -> list[ColumnDtype]:
    """Return the dtypes that `column` gives a frame's columns, without reading them."""
    if isinstance(X, pd.DataFrame):
        return list(X.dtypes)
    empty = take_rows(X, slice(0, 0))
    return [column(empty, j).dtype for j in range(X.shape[1])]


def native_types(X: Table) -> list[str]:
    """Name the types of a polars or Arrow frame's columns, without their levels or units."""
    return [type(dtype).__name__ for dtype in narwhal(X).schema.dtypes()]


def as_pandas(X: Table, labels: Sequence[Hashable] | None = None) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, np.ndarray):
        return pd.DataFrame(X, columns=labels, dtype=object if X.dtype == object else None)
    frame = pd.DataFrame({j: typed_column(X, j) for j in range(X.shape[1])})
    return frame if labels is None else frame.set_axis(pd.Index(labels), axis=1)


def with_columns(X: pd.DataFrame, columns: Mapping[int, pd.Series]) -> pd.DataFrame:
    """Return X with the columns at these positions replaced."""
    if not columns:
        return X
    block = pd.DataFrame({j: values.reset_index(drop=True) for j, values in columns.items()})
    return put_columns(X, list(columns), block)


def native_column(name: str, values: pd.Series, native_type: str | None, backend: str) -> Any:
    """Return a narwhals Series, of this type as far as that holds the values."""
    import narwhals

    cells = values.astype(object).where(values.notna(), None).tolist()
    dtype: Any = None  # dates and vectors tell their own
    if isinstance(values.dtype, pd.CategoricalDtype) and native_type == "Enum":
        text = narwhals.new_series(name, cells, narwhals.String, backend=backend)
        return text.cast(narwhals.Enum(values.cat.categories.tolist()))
    if values.dtype.kind in "biuf":
        name_of_type = "Boolean" if values.dtype.kind == "b" else str(values.dtype)
        dtype = getattr(narwhals, name_of_type.replace("float", "Float"), None)
    elif native_type in ("String", "Categorical") and values.isna().all():
        dtype = narwhals.String
    series = narwhals.new_series(name, cells, dtype, backend=backend)
    if native_type == "Categorical" and series.dtype == narwhals.String:
        return series.cast(narwhals.Categorical)
    return series
