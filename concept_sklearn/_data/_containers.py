"""Row and column operations, by position, that keep the container and its dtypes.

A table is a pandas frame, a numpy array, a scipy CSR matrix, or a frame that narwhals reads
(polars). No function here changes its input.
"""

from __future__ import annotations

import copy
from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any, TypeGuard

import numpy as np
import pandas as pd
from scipy import sparse

from ._types import ColumnDtype, Table

Positions = Sequence[int] | np.ndarray
_VECTORS = (list, np.ndarray, dict, set)  # cells that hold several values and cannot be hashed


def is_sparse(X: object) -> TypeGuard[sparse.csr_array]:
    """As scipy's ``issparse``, in a form that type checkers follow."""
    return sparse.issparse(X)


def is_float_frame(X: object) -> TypeGuard[pd.DataFrame]:
    """Whether X is a pandas frame of float64 alone, which can be handled as one array."""
    return isinstance(X, pd.DataFrame) and all(X.dtypes == np.dtype(float))


def is_other_frame(X: object) -> bool:
    """Whether X is a data frame, but not pandas'."""
    if isinstance(X, pd.DataFrame | np.ndarray) or not hasattr(X, "columns"):
        return False
    import narwhals.dependencies

    return narwhals.dependencies.is_into_dataframe(X)


def is_partitioned(X: object) -> bool:
    return hasattr(X, "map_partitions") and hasattr(X, "to_delayed")


def narwhal(X: Table) -> Any:
    import narwhals

    return narwhals.from_native(X, eager_only=True)


def dense(X: Table) -> np.ndarray:
    """Return a numeric table as float64, with NaN for every kind of missing value."""
    if isinstance(X, pd.DataFrame):
        return X.to_numpy(dtype=float, na_value=np.nan)
    if is_other_frame(X):
        return dense(pd.DataFrame({j: column(X, j) for j in range(X.shape[1])}))
    return np.asarray(X.toarray() if is_sparse(X) else X, dtype=float)


def copy_rows(X: Table) -> Any:
    return narwhal(X).clone().to_native() if is_other_frame(X) else copy.deepcopy(X)


def take_rows(X: Any, rows: np.ndarray | slice) -> Any:
    """Also takes from a vector, a list or None."""
    if X is None:
        return None
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if is_other_frame(X):
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)  # polars would take a mask for one of columns
        return narwhal(X)[rows].to_native()
    return np.asarray(X)[rows] if isinstance(X, list | tuple) else X[rows]


def take_columns(X: Table, columns: Positions) -> Any:
    columns = [int(j) for j in columns]
    if isinstance(X, pd.DataFrame):
        return X.take(columns, axis=1)
    return narwhal(X)[:, columns].to_native() if is_other_frame(X) else X[:, columns]


def concat_rows(parts: Sequence[Any]) -> Any:
    """Stack tables. Where their dtypes differ, a column takes one that holds every value."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if isinstance(first, pd.DataFrame):
        own = dict(first.dtypes)
        wider: dict[Hashable, ColumnDtype] = {}
        for part in parts[1:]:
            for name, dtype in part.dtypes.items():
                if dtype != own[name]:
                    wider[name] = _wider(wider.get(name, own[name]), dtype)
        return pd.concat([p.astype(wider) if wider else p for p in parts], ignore_index=True)
    if is_other_frame(first):
        import narwhals

        frames = [narwhal(part) for part in parts]
        own = dict(frames[0].schema)
        other = {c: t for frame in frames[1:] for c, t in frame.schema.items() if t != own[c]}
        casts = [narwhals.col(c).cast(_wider_native(own[c], t)) for c, t in other.items()]
        return narwhals.concat([f.with_columns(casts) if casts else f for f in frames]).to_native()
    return sparse.vstack(parts, format="csr") if is_sparse(first) else np.concatenate(parts)


def _wider(first: ColumnDtype, second: ColumnDtype) -> ColumnDtype:
    if isinstance(first, pd.CategoricalDtype) and isinstance(second, pd.CategoricalDtype):
        new = second.categories.difference(first.categories, sort=False)
        levels = first.categories.append(new) if len(new) else first.categories
        return pd.CategoricalDtype(levels, first.ordered)
    if first.kind in "biuf" and second.kind in "biuf":
        return np.result_type(first.type, second.type)
    return second


def _wider_native(first: Any, second: Any) -> Any:
    """As `_wider`, for the dtypes of narwhals."""
    import narwhals

    if first.is_float() and (second.is_integer() or second == narwhals.Boolean):
        return first
    if first == narwhals.Enum and second == narwhals.Enum:
        return narwhals.Enum(dict.fromkeys([*first.categories, *second.categories]))
    return second


def column(X: Table, position: int) -> pd.Series:
    """Return one column of any table as a pandas Series. Treat it as read-only."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, position]
    if is_sparse(X):
        return pd.Series(X[:, [position]].toarray().ravel())
    if not is_other_frame(X):
        return pd.Series(X[:, position], copy=False)
    import narwhals

    values = narwhal(X)[:, int(position)]
    if values.dtype == narwhals.Enum:  # ordered in polars, but no more than a list to its users
        return pd.Series(pd.Categorical(values.to_list(), list(values.dtype.categories)))
    if values.dtype == narwhals.Categorical:
        return pd.Series(pd.Categorical(values.to_list()))
    if values.dtype in (narwhals.Array, narwhals.Struct):  # numpy would give these a second axis
        return pd.Series(values.to_list(), dtype=object)
    return pd.Series(values.to_numpy())


def null_mask(X: Table) -> Any:
    """Return where X is missing: a boolean array, or a sparse matrix for sparse X."""
    if is_sparse(X):
        mask = sparse.csr_array((np.isnan(X.data), X.indices.copy(), X.indptr.copy()), X.shape)
        mask.eliminate_zeros()
        return mask
    if is_other_frame(X):
        return np.column_stack([column(X, j).isna() for j in range(X.shape[1])])
    return np.asarray(pd.isna(X), dtype=bool)


def put_columns(X: Table, columns: Positions, block: Any) -> Any:
    """Return X with these columns replaced by those of ``block``, a table of the same kind."""
    if isinstance(X, pd.DataFrame):
        result = X.copy(deep=int(pd.__version__.split(".")[0]) < 3)
        for source, target in enumerate(columns):
            values = block.iloc[:, source]
            result.isetitem(int(target), values.set_axis(X.index))
        return result
    if is_other_frame(X):
        return narwhal(X).with_columns(*narwhal(block).iter_columns()).to_native()
    if is_sparse(X):
        chosen = np.zeros(X.shape[1], dtype=bool)
        chosen[np.asarray(columns, dtype=int)] = True
        new = block.tocoo()
        old = X.tocoo()
        kept = ~chosen[old.col]
        moved = np.asarray(columns, dtype=old.col.dtype)[new.col]
        return _assemble(
            X, (old.data[kept], old.row[kept], old.col[kept]), (new.data, new.row, moved)
        )
    result = X.astype(np.result_type(X, block))
    result[:, list(columns)] = block
    return result


def with_index_of(like: Table, X: Table) -> Any:
    """Return X with the row labels of another table, if they are pandas frames."""
    if isinstance(like, pd.DataFrame) and isinstance(X, pd.DataFrame):
        return X.set_axis(like.index)
    return X


def _assemble(like: sparse.csr_array, *parts: tuple[np.ndarray, np.ndarray, np.ndarray]) -> Any:
    """Stored zeros stay stored and absent entries absent: XGBoost tells them apart."""
    data, rows, columns = (np.concatenate(pieces) for pieces in zip(*parts, strict=True))
    return type(like)((data, (rows, columns)), shape=like.shape)


def redraw_columns(
    X: Table, columns: Positions, donors: np.ndarray, pool: Table | None = None
) -> Any:
    """Give row ``i`` the values that row ``donors[i]`` of ``pool`` (X by default) has in them.

    With ``donors`` of shape (columns, rows), each column has its own.
    """
    if pool is None:
        pool = X
    if np.ndim(donors) == 2:
        if isinstance(pool, np.ndarray):
            return put_columns(X, columns, pool[donors.T, np.asarray(columns)])
        for j, rows in zip(columns, donors, strict=True):
            X = redraw_columns(X, [j], rows, pool)
        return X
    source = take_columns(pool, columns)
    return put_columns(X, columns, take_rows(source, donors))


def take_cells(X: Table, sources: np.ndarray) -> Any:
    """Build rows whose cell ``[i, j]`` is from row ``sources[i, j]`` of X."""
    positions = np.arange(X.shape[1])
    if is_sparse(X):
        cells = X[sources.ravel(), np.tile(positions, len(sources))]
        return type(X)(np.asarray(cells).reshape(sources.shape))
    if isinstance(X, np.ndarray):
        return X[sources, positions]
    if isinstance(X, pd.DataFrame):
        columns = {j: X.iloc[:, j].take(sources[:, j]).reset_index(drop=True) for j in positions}
        return pd.DataFrame(columns, copy=False).set_axis(X.columns, axis=1)
    frame = narwhal(X)
    taken = [frame[:, j][rows] for j, rows in enumerate(sources.T)]
    return taken[0].to_frame().with_columns(*taken[1:]).to_native()


def mix(pool: Table, first: np.ndarray, second: np.ndarray, use_first: np.ndarray) -> Any:
    """Build rows whose cell ``[i, j]`` is from row ``first[i]`` or ``second[i]`` of ``pool``."""
    if is_sparse(pool):
        a, b = pool[first].tocoo(), pool[second].tocoo()
        keep_a, keep_b = use_first[a.row, a.col], ~use_first[b.row, b.col]
        return _assemble(
            type(pool)(a.shape),
            (a.data[keep_a], a.row[keep_a], a.col[keep_a]),
            (b.data[keep_b], b.row[keep_b], b.col[keep_b]),
        )
    if isinstance(pool, np.ndarray):
        return np.where(use_first, pool[first], pool[second])
    return take_cells(pool, np.where(use_first, first[:, None], second[:, None]))


def fill_columns(X: Table, columns: Positions, values: Sequence[Any]) -> Any:
    """Set each column to one value. A dtype changes only if it cannot hold that value."""
    n_rows = X.shape[0]
    block: Any
    if isinstance(X, pd.DataFrame):
        cells = [_cell(X.iloc[:, j], value) for j, value in zip(columns, values, strict=True)]
        block = pd.concat(cells, axis=1, ignore_index=True)
    elif is_other_frame(X):
        return _fill_other_frame(X, columns, values)
    else:
        numeric = X.dtype.kind in "biuf" and all(isinstance(v, Real | np.bool_) for v in values)
        # Unlike np.array, this keeps a vector in one cell.
        block = np.fromiter(values, dtype=float if numeric else object)[None]
        if numeric and (X.dtype.kind == "f" or all(_holds(X.dtype, v) for v in values)):
            block = block.astype(X.dtype)
        if is_sparse(X):
            block = type(X)(block)
    return put_columns(X, columns, take_rows(block, np.zeros(n_rows, dtype=int)))


def _holds(dtype: ColumnDtype, value: Any) -> bool:
    """Whether an integer or boolean dtype can hold this number."""
    dtype = getattr(dtype, "numpy_dtype", dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return float(value).is_integer() and low <= value <= high


def _cell(like: pd.Series, value: Any) -> pd.Series:
    dtype = like.dtype
    if isinstance(value, _VECTORS):
        return pd.Series([value], dtype=dtype)
    if pd.isna(value):
        if cannot_be_missing(dtype):
            dtype = np.dtype(float)
        return pd.Series([np.nan if isinstance(dtype, np.dtype) else None], dtype=dtype)
    if isinstance(dtype, pd.CategoricalDtype):
        if value not in dtype.categories:
            dtype = pd.CategoricalDtype([*dtype.categories, value], dtype.ordered)
    elif dtype.kind in "biu" and not _holds(dtype, value):
        dtype = np.dtype(float)
    return pd.Series([value], dtype=dtype)


def _fill_other_frame(X: Table, columns: Positions, values: Sequence[Any]) -> Any:
    import narwhals

    frame = narwhal(X)
    filled: list[narwhals.Expr | narwhals.Series] = []
    for position, value in zip(columns, values, strict=True):
        name = frame.columns[position]
        dtype = frame.schema[name]
        if isinstance(value, _VECTORS):
            cell = value.tolist() if isinstance(value, np.ndarray) else value
            one_row = narwhals.new_series(name, [cell], dtype, backend=frame.implementation)
            filled.append(one_row[np.zeros(len(frame), dtype=int)])
            continue
        if pd.isna(value):
            value = None
        elif hasattr(value, "item"):  # a numpy scalar
            value = value.item()
        if dtype.is_integer() and value is not None:
            dtype = dtype if _holds(np.dtype(str(dtype).lower()), value) else narwhals.Float64
        filled.append(narwhals.lit(value).cast(dtype).alias(name))
    return frame.with_columns(*filled).to_native()


def is_numeric(values: pd.Series) -> bool:
    """Whether a column holds quantities. An object column does if all its values are numbers."""
    if values.dtype == object:
        kind = pd.api.types.infer_dtype(values.dropna())
        return kind in ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
    return values.dtype.kind == "b" or pd.api.types.is_numeric_dtype(values)


def holds_vectors(values: pd.Series) -> bool:
    """Whether some cell holds several values, as a list of tags or an embedding does."""
    if isinstance(values.dtype, pd.ArrowDtype) and values.dtype.type in _VECTORS:
        return True  # even if every cell is missing, since Arrow cannot factorize these types
    if values.dtype.kind != "O" or isinstance(values.dtype, pd.CategoricalDtype):
        return False
    if pd.api.types.infer_dtype(values) == "string":  # much quicker than the loop
        return False
    return any(isinstance(cell, _VECTORS) for cell in values)


def hashable(values: pd.Series) -> pd.Series:
    """Return the column, with each vector replaced by a key that equal ones share."""
    if not holds_vectors(values):
        return values
    return pd.Series([_key(cell) for cell in values], index=values.index, dtype=object)


def _key(cell: object) -> object:
    if isinstance(cell, np.ndarray):  # its repr would round it, and leave out its middle
        return repr(cell.tolist()) if cell.dtype == object else cell.tobytes()
    return repr(cell) if isinstance(cell, _VECTORS) else cell


def cannot_be_missing(dtype: ColumnDtype) -> bool:
    """Whether a column must change its dtype to hold NaN."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biu"


def typical_value(values: pd.Series) -> Any:
    """Return an observed value: the lower median of numbers, else the most frequent one."""
    present = values.dropna()
    if present.empty:
        return np.nan
    if is_numeric(present):
        return present.sort_values().iloc[(len(present) - 1) // 2]
    if holds_vectors(present):
        codes = pd.factorize(hashable(present))[0]
        return present.iloc[np.argmax(codes == np.bincount(codes).argmax())]
    return present.value_counts(sort=False).idxmax()
