"""The kinds of data that users pass."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

if TYPE_CHECKING:
    from narwhals.typing import IntoDataFrame

Table: TypeAlias = "pd.DataFrame | np.ndarray | sparse.sparray | sparse.spmatrix | IntoDataFrame"
"""Rows by columns, in any container that `as_table` returns."""

TableLike: TypeAlias = "Table | Sequence[Sequence[Any]]"
"""What a user may pass as X."""

Vector: TypeAlias = "ArrayLike | pd.Series"
"""One value per row, matched to the rows by position."""

Labels: TypeAlias = "Vector | Table | Mapping[str, Vector] | Sequence[Hashable] | pd.Grouper"
"""A label per row, several such in a frame or dict, names of columns of X, or a Grouper."""

CorrelationMethod: TypeAlias = Literal["spearman", "pearson"]
ColumnDtype: TypeAlias = "np.dtype | pd.api.extensions.ExtensionDtype"
