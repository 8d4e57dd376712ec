"""Hashes by which rows are recognised without being kept."""

from __future__ import annotations

import hashlib

import numpy as np
import pandas as pd

from ._containers import column, hashable, is_sparse
from ._schema import labels_of
from ._types import Table


def fingerprint(X: Table, y: np.ndarray | None) -> str:
    """Return a SHA-256 hash of the column names and the values."""
    digest = hashlib.sha256(repr((X.shape, labels_of(X))).encode())
    if is_sparse(X):
        X = X if X.has_sorted_indices else X.sorted_indices()
        columns = (pd.Series(part) for part in (X.data, X.indices, X.indptr))
    else:
        columns = (column(X, j) for j in range(X.shape[1]))
    for part in (columns, [] if y is None else _fields_of(y)):
        for values in part:
            digest.update(_cell_hashes(values).tobytes())
    return digest.hexdigest()


def _fields_of(y: np.ndarray) -> list[pd.Series]:
    if y.dtype.names is None:
        return [pd.Series(y)]
    return [pd.Series(y[name]) for name in y.dtype.names]


def row_hashes(X: Table, precision: type[np.floating] = np.float64) -> np.ndarray:
    """Return a number per row that is equal for equal rows, and all but never for others."""
    if is_sparse(X):
        factors = np.random.default_rng(0).random(X.shape[1])
        numbers = np.nan_to_num(X.data.astype(precision).astype(float), nan=np.pi)
        stored = type(X)((numbers, X.indices, X.indptr), X.shape)
        return pd.util.hash_array(stored @ factors)
    hashes = np.zeros(X.shape[0], dtype=np.uint64)
    for j in range(X.shape[1]):
        values = column(X, j)
        if values.dtype.kind in "biuf":  # 1 and 1.0 are one value
            values = pd.Series(values.to_numpy(dtype=float, na_value=np.nan).astype(precision))
        hashes = pd.util.hash_array(hashes) ^ _cell_hashes(values)
    return hashes


def _cell_hashes(values: pd.Series) -> np.ndarray:
    if isinstance(values.dtype, pd.ArrowDtype):  # it may hold lists or structs
        values = hashable(values)
    if values.dtype == object:  # lists and mixed objects cannot be hashed
        try:
            values = values.astype(str)
        except UnicodeDecodeError:
            values = pd.Series([_decodable(cell) for cell in values], dtype=object).astype(str)
    return pd.util.hash_pandas_object(values, index=False).to_numpy()


def _decodable(cell: object) -> object:
    """Escape bytes that are not UTF-8. Other cells keep the hash that they have in any column."""
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell
