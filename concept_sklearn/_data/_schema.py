"""Checking the tables, targets and weights that users pass."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from .._support.messages import listed
from .._support.stored import State
from ._containers import column, is_other_frame, is_sparse, narwhal
from ._frames import as_pandas, dtypes_of, native_column, native_types, typed_column, with_columns
from ._privacy import ModelText, hide_levels, rare_levels
from ._restore import NUMBERS, Form, Unrestorable, form_of, has_form, is_plain_number, restore
from ._types import Table, TableLike

_MOST_LISTED = 5  # names in a message, as in scikit-learn's
_TYPES_WITH_PARAMETERS = ("Enum", "Datetime")  # their levels, unit or zone may differ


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
    """Take a Series, such as ``X.loc[label]``, as one row. Anything else passes."""
    if not isinstance(X, pd.Series):
        return X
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


class Schema:
    """The columns and the kind of container that a model was fitted on. Holds no rows."""

    def __init__(
        self, X: Table, labels: list[Hashable] | None = None, groups: np.ndarray | None = None
    ) -> None:
        """``labels`` name an array's columns. With ``groups``, a level that few have is rare."""
        self.is_frame = labels_of(X) is not None
        self.labels = labels_of(X) or labels
        self.n_columns: int = X.shape[1]
        self.sparse_type = type(X).__name__ if is_sparse(X) else None
        self.backend = narwhal(X).implementation.value if is_other_frame(X) else None
        self.native_types = native_types(X) if is_other_frame(X) else None
        self.is_matrix = not self.is_frame and X.dtype.kind in "biuf"
        # A matrix of numbers may be very wide, and its columns are all alike.
        self.forms = [] if self.is_matrix else _forms_of(X)
        self.unread: Collection[int] = ()
        self._rare_levels = {
            j: rare_levels(column(X, j), groups)
            for j, form in enumerate(self.forms)
            if isinstance(form.dtype, pd.CategoricalDtype)
        }

    def without_secrets(self, model: object, unread: Collection[int] = ()) -> Schema:
        """Hide the rare levels that the model does not hold, and drop those of unread columns."""
        forms, held = list(self.forms), ModelText(model)
        for j, levels in self._rare_levels.items():
            if j in unread:
                forms[j] = Form(pd.CategoricalDtype([]))
            else:
                forms[j] = Form(hide_levels(forms[j].dtype, levels, held))
        result = copy.copy(self)
        vars(result).update(forms=forms, unread=sorted({*unread, *self.unread}), _rare_levels={})
        return result

    def to_stored(self) -> State:
        state = dict(vars(self))
        del state["forms"], state["_rare_levels"]
        return state | {
            "dtypes": [form.dtype for form in self.forms],
            "cells": [[form.content, form.gap] for form in self.forms],
        }

    @classmethod
    def from_stored(cls, state: State) -> Schema:
        state = {"native_types": None, "is_matrix": False, "unread": ()} | state
        dtypes = state.pop("dtypes") or []
        cells = state.pop("cells", [[]] * len(dtypes))
        forms = [Form(dtype, *each) for dtype, each in zip(dtypes, cells, strict=True)]
        schema = cls.__new__(cls)
        vars(schema).update(state, forms=forms, _rare_levels={})
        return schema

    def conform(
        self, X: TableLike, owner: str, unread: Callable[[], Collection[int]] = tuple
    ) -> Any:
        """Check X's columns. Return them in their fitted forms, in the fitted kind of container.

        ``unread`` finds the columns that the model never reads. They pass as they are if they
        cannot be restored, and it is called only then.
        """
        X = as_table(X)
        labels = labels_of(X)
        if labels is not None and self.labels is not None:
            check_same_columns(self.labels, labels)
        else:
            check_width(X, self.n_columns, owner)
        if is_sparse(X):
            if self.sparse_type is not None:
                return X
            X = X.toarray()  # XGBoost would take the zeros that it knows for missing values
        if self.backend is not None:
            return self._as_other_frame(X, unread)
        if self.is_frame:
            frame = as_pandas(X, self.labels)
            return with_columns(frame, self._restored(frame, unread))
        if labels is not None or not (self.is_matrix and X.dtype.kind in "biuf"):
            frame = as_pandas(X)
            if restored := self._restored(frame, unread):
                X = with_columns(frame, restored).to_numpy()
            elif labels is not None:
                X = frame.to_numpy()
        return X if self.sparse_type is None else getattr(sparse, self.sparse_type)(X)

    def _restored(
        self, X: pd.DataFrame, unread: Callable[[], Collection[int]]
    ) -> dict[int, pd.Series]:
        """Return the columns that had to change, by position."""
        dtypes = list(X.dtypes)
        forms = dict(enumerate(self.forms))
        if self.is_matrix:
            forms = {j: NUMBERS for j, dtype in enumerate(dtypes) if not is_plain_number(dtype)}
        changed = {}
        for j, form in forms.items():
            if not has_form(dtypes[j], form):
                values = X.iloc[:, j]
                if (restored := self._restore(values, j, form, unread)) is not values:
                    changed[j] = restored
        return changed

    def _restore(
        self, values: pd.Series, position: int, form: Form, unread: Callable[[], Collection[int]]
    ) -> pd.Series:
        name = position if self.labels is None else self.labels[position]
        try:
            return _restore_column(values, form, name)
        except ValueError:
            if position in self.unread or position in unread():
                return values
            raise

    def _as_other_frame(self, X: Table, unread: Callable[[], Collection[int]]) -> Any:
        assert self.labels is not None and self.backend is not None
        is_same_kind = is_other_frame(X) and narwhal(X).implementation.value == self.backend
        given = native_types(X) if is_same_kind else [None] * self.n_columns
        fitted = self.native_types or given
        columns = {}
        for j, (then, now) in enumerate(zip(fitted, given, strict=True)):
            if is_same_kind and then == now and then not in _TYPES_WITH_PARAMETERS:
                continue
            values = restored = typed_column(X, j)
            if self.forms:
                restored = self._restore(values, j, self.forms[j], unread)
            if not is_same_kind or then != now or restored is not values:
                name = str(self.labels[j])
                columns[name] = native_column(name, restored, then, self.backend)
        if not is_same_kind:
            first, *others = columns.values()  # from_dict would turn an Enum into a Categorical
            return first.to_frame().with_columns(*others).to_native()
        return narwhal(X).with_columns(**columns).to_native() if columns else X


def _forms_of(X: Table) -> list[Form]:
    if not isinstance(X, pd.DataFrame):
        return [form_of(typed_column(X, j)) for j in range(X.shape[1])]
    # Taking a column costs more than all else here, and one of numbers has nothing to add.
    return [
        Form(dtype) if is_plain_number(dtype) else form_of(X.iloc[:, j])
        for j, dtype in enumerate(X.dtypes)
    ]


def in_forms(X: Table, forms: Mapping[int, Form]) -> Any:
    """Restore these columns of a frame. If any must change, the result is a pandas frame."""
    dtypes, labels = dtypes_of(X), labels_of(X) or []
    changed = {
        j: _restore_column(typed_column(X, j), form, labels[j])
        for j, form in forms.items()
        if not has_form(dtypes[j], form)
    }
    if not changed:
        return X
    if isinstance(X, pd.DataFrame):
        return with_columns(X, changed)
    # Not `as_pandas`: its nullable dtypes would be new to the model.
    columns = {label: changed.get(j, column(X, j)) for j, label in enumerate(labels)}
    return pd.DataFrame(columns)


def _restore_column(values: pd.Series, form: Form, name: Hashable) -> pd.Series:
    try:
        return restore(values, form)
    except Unrestorable as reason:
        raise ValueError(f"The column {name!r} {reason}") from None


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
