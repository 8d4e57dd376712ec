"""Checking the tables, targets and weights that users pass."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from .._support.messages import listed
from .._support.stored import State
from ._containers import cannot_be_missing, column, is_other_frame, is_sparse, narwhal
from ._privacy import ModelText, hide_levels, rare_levels, reveal_levels
from ._types import ColumnDtype, Table, TableLike, Vector

_MOST_LISTED = 5  # names in a message, as in scikit-learn's


def labels_of(X: object) -> list[Hashable] | None:
    """Return a frame's column labels, or None for an array."""
    if isinstance(X, pd.DataFrame):
        return list(X.columns)
    return list(narwhal(X).columns) if is_other_frame(X) else None


def record_columns(estimator: Any, labels: list[Hashable] | None, n_columns: int) -> None:
    """Set scikit-learn's attributes for the columns that were seen in ``fit``."""
    estimator.n_features_in_ = n_columns
    if labels is not None and all(isinstance(label, str) for label in labels):
        estimator.feature_names_in_ = np.array(labels, dtype=object)
    elif hasattr(estimator, "feature_names_in_"):  # from an earlier fit
        del estimator.feature_names_in_


def check_unique(labels: Sequence[Hashable]) -> None:
    if repeated := [name for name, count in Counter(map(str, labels)).items() if count > 1]:
        raise ValueError(f"There are duplicate column names: {listed(repeated)}. Rename them.")


def as_table(X: TableLike) -> Any:
    """Return a frame untouched, and anything else as a 2-D array or a CSR matrix."""
    labels = labels_of(X)
    if labels is None:
        if type(X).__name__ == "LazyFrame" or hasattr(X, "map_partitions"):
            raise TypeError(
                "X is lazy. Collect or compute it first, or work per partition. Only `report` "
                "takes a Dask DataFrame."
            )
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
            X = np.array(X, dtype=object)  # else numbers beside text would become text
        return check_array(
            X, dtype=None, accept_sparse="csr", ensure_all_finite=False, input_name="X"
        )
    check_unique(labels)
    shape = cast("Table", X).shape  # only a frame has labels
    if 0 in shape:
        raise ValueError(f"X is empty, with shape {shape}. Pass at least one row and column.")
    return X


def as_rows(X: TableLike | pd.Series) -> Any:
    """Take a Series, such as ``X.loc[label]``, as one row."""
    if not isinstance(X, pd.Series):
        return as_table(X)
    return pd.DataFrame([X.where(X.notna(), np.nan)]).astype(
        dict.fromkeys(X.index[X.isna()], object)
    )


def index_of(X: Table) -> pd.Index:
    return X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(X.shape[0])


def check_length(name: str, values: Any, n_rows: int) -> None:
    length = values.shape[0] if getattr(values, "shape", ()) else len(values)
    if length != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: there are {n_rows} rows but {name} has "
            f"{length}. Their lengths must match: pass one value per row."
        )


def as_target(y: Vector, n_rows: int) -> np.ndarray:
    y = np.asarray(y)
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    if y.ndim != 1:
        raise ValueError(
            f"y must have one value per row; got shape {y.shape}. Pass one target, or choose one "
            "with the explainer's output=."
        )
    check_length("y", y, n_rows)
    if y.dtype.names is not None:  # a survival model's events and times
        return y
    if (missing := np.flatnonzero(pd.isna(y))).size:
        raise ValueError(
            f"y is missing in {missing.size} rows, first at position {missing[0]}. Drop those rows."
        )
    return pd.Series(y).infer_objects().to_numpy() if y.dtype == object else y


def name_of_target(y: Vector | None, output: int | None) -> str | None:
    """Return the name that a Series carries, or that of the explained column of a frame."""
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    name = None
    if len(names) == 1:
        name = names[0]
    elif output is not None and output < len(names):
        name = names[output]
    # A number is only a position, and polars calls an unnamed Series "".
    return name if isinstance(name, str) and name else None


def as_weights(sample_weight: Vector | None, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.array(sample_weight, dtype=float)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    check_length("sample_weight", weights, n_rows)
    if weights.ndim != 1 or not np.isfinite(weights).all() or weights.min() < 0:
        raise ValueError("sample_weight must hold one finite, non-negative number per row.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row. Give some row a positive weight.")
    return weights


class Schema:
    """The columns and the kind of container that a model was fitted on. Holds no rows."""

    def __init__(self, X: Table, labels: list[Hashable] | None = None) -> None:
        """``labels`` are those that the user knows an array's columns by."""
        self.is_frame = labels_of(X) is not None
        self.labels = labels_of(X) or labels
        self.n_columns: int = X.shape[1]
        self.sparse_type = type(X).__name__ if is_sparse(X) else None
        self.dtypes = list(X.dtypes) if isinstance(X, pd.DataFrame) else None
        self.backend = narwhal(X).implementation.value if is_other_frame(X) else None
        self._rare_levels = {
            j: rare_levels(column(X, j))
            for j, dtype in enumerate(self.dtypes or [])
            if isinstance(dtype, pd.CategoricalDtype)
        }

    def without_secrets(self, model: object, unread: Collection[int] = ()) -> Schema:
        """Hide the rare levels that the model does not hold, and drop those of unread columns."""
        if self.dtypes is None:
            return self
        dtypes, held = list(self.dtypes), ModelText(model)
        for j, levels in self._rare_levels.items():
            if j in unread:
                dtypes[j] = pd.CategoricalDtype([])
            else:
                dtypes[j] = hide_levels(dtypes[j], levels, held)
        result = copy.copy(self)
        result.dtypes, result._rare_levels = dtypes, {}  # noqa: SLF001, its own class
        return result

    def to_stored(self) -> State:
        return {name: value for name, value in vars(self).items() if name != "_rare_levels"}

    @classmethod
    def from_stored(cls, state: State) -> Schema:
        schema = cls.__new__(cls)
        vars(schema).update(state, _rare_levels={})
        return schema

    def conform(self, X: TableLike, owner: str) -> Any:
        """Check X's columns, and return its values in the fitted kind of container."""
        X = as_table(X)
        labels = labels_of(X)
        if labels is not None and self.labels is not None:
            check_same_columns(self.labels, labels)
        else:
            check_width(X, self.n_columns, owner)
        if self.labels is None or not self.is_frame:
            X = X if labels is None else X.to_numpy()
            if self.sparse_type is not None and not is_sparse(X):
                return getattr(sparse, self.sparse_type)(X)
            if self.sparse_type is None and is_sparse(X):
                return X.toarray()  # XGBoost would take the zeros that it knows for missing values
            return X
        if is_other_frame(X) and self.backend:
            return X
        if isinstance(X, pd.DataFrame) and self.dtypes is not None:
            pairs = zip(self.dtypes, X.dtypes, strict=True)
            if not any(_is_lost(then, now) for then, now in pairs):
                return X
        columns = [column(X, j).reset_index(drop=True) for j in range(self.n_columns)]
        if self.dtypes is not None:
            columns = list(map(_restore, columns, self.dtypes))
            frame = pd.concat(columns, axis=1).set_axis(pd.Index(self.labels), axis=1)
            return frame.set_axis(index_of(X))
        import narwhals

        cells = {
            str(label): values.astype(object).where(values.notna(), None).tolist()
            for label, values in zip(self.labels, columns, strict=True)
        }
        return narwhals.from_dict(cells, backend=self.backend).to_native()

    def with_fitted_dtypes(self, partition: pd.DataFrame) -> pd.DataFrame:
        """Undo what Dask does to dtypes: text has pd.NA, and each partition its own levels."""
        if self.dtypes is None or list(partition.columns) != self.labels:
            return partition
        restored = partition.copy(deep=False)
        for j, (then, now) in enumerate(zip(self.dtypes, partition.dtypes, strict=True)):
            values = partition.iloc[:, j]
            if isinstance(then, pd.CategoricalDtype):
                restored.isetitem(j, _restore(values, then).set_axis(partition.index))
            elif isinstance(now, pd.StringDtype) and now != then:
                text = values.astype(object).where(values.notna(), np.nan)
                restored.isetitem(j, text.astype(then) if then.kind == "O" else text)
        return restored


def _is_lost(then: ColumnDtype, now: ColumnDtype) -> bool:
    """Whether a column's dtype was lost on the way, as when a row passes through a Series."""
    if then == "category":
        return now != "category"
    return now == np.dtype(object) and then.kind in "biufmM"


def _restore(values: pd.Series, dtype: ColumnDtype) -> pd.Series:
    if isinstance(dtype, pd.CategoricalDtype):
        dtype = reveal_levels(dtype, values)
        codes = dtype.categories.get_indexer(values.astype(object))
        if ((codes < 0) & values.notna()).any():
            return values.astype("category")  # the model decides what an unseen level means
        return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype))
    if values.isna().all():
        if cannot_be_missing(dtype):  # a column of None is one of objects, which boosters refuse
            return pd.Series(np.nan, values.index)
        return pd.Series(np.nan if dtype == np.dtype(object) else None, values.index, dtype=dtype)
    return values.infer_objects() if dtype.kind in "biufmM" else values


def check_width(X: Table, n_columns: int, owner: str) -> None:
    if X.shape[1] != n_columns:
        raise ValueError(
            f"X has {X.shape[1]} features, but {owner} is expecting {n_columns} features "
            "as input. Pass the columns that it was fitted on."
        )


def check_same_columns(fitted: Sequence[Hashable], given: Sequence[Hashable]) -> None:
    """Raise in the words that scikit-learn uses, which its users know and its checks expect."""
    if list(fitted) == list(given):
        return
    message = "The feature names should match those that were passed during fit.\n"
    differences = {
        "Feature names unseen at fit time": set(given) - set(fitted),
        "Feature names seen at fit time, yet now missing": set(fitted) - set(given),
    }
    for title, names in differences.items():
        if names:
            shown = sorted(map(str, names))[:_MOST_LISTED]
            if len(names) > _MOST_LISTED:
                shown.append("...")
            message += f"{title}:\n" + "".join(f"- {name}\n" for name in shown)
    if not any(differences.values()):
        message += "Feature names must be in the same order as they were in fit.\n"
    raise ValueError(message + "Pass the columns that the model was fitted on, in that order.")
