"""Rows, together with everything that is known about each of them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ._by_name import Columns, named_column
from ._containers import take_rows
from ._hashing import fingerprint
from ._schema import check_length
from ._types import Table, Vector


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows and their design. Every table reads its weights and groups from here."""

    X: Table
    y: np.ndarray | None = None
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    """A label per row. Rows with the same label are not taken to be independent."""
    offset: np.ndarray | None = None
    """(rows, outputs). Added before the link to every prediction that is scored."""
    has_label: np.ndarray | None = None
    """Given if some labels are not known yet. There ``y`` holds a filler: read `labelled`."""

    @classmethod
    def checked(
        cls,
        X: Table,
        y: Vector | None = None,
        *,
        weights: Vector | None = None,
        groups: Vector | str | None = None,
        offset: Vector | None = None,
        exposure: Vector | None = None,
    ) -> Sample:
        """Check what a user gave beside X."""
        n_rows = X.shape[0]
        if exposure is not None:
            if offset is not None:
                raise ValueError("offset and exposure are two forms of one offset. Pass only one.")
            offset = log_of_exposure(exposure)
            if offset.ndim:
                check_length("exposure", offset, n_rows)
        return cls(
            X,
            y=None if y is None else as_target(y, n_rows),
            weights=as_weights(weights, n_rows),
            groups=as_groups(groups, X),
            offset=as_offset(offset, n_rows),
        )

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    @property
    def targets(self) -> np.ndarray:
        """``y``, for work that cannot do without it."""
        if self.y is None:
            raise ValueError("Scoring needs labels. Pass y with X.")
        assert self.has_label is None or self.has_label.all()
        return self.y

    @property
    def n_unlabelled(self) -> int:
        return self.n_rows if self.y is None else self.n_rows - len(self.labelled_rows())

    def labelled_rows(self) -> np.ndarray:
        """Return the positions of the rows that can be scored. Without y, those are all."""
        if self.has_label is None:
            return np.arange(self.n_rows)
        return np.flatnonzero(self.has_label)

    def labelled(self) -> Sample:
        """Return the rows at `labelled_rows`."""
        if self.has_label is None:
            return self
        return replace(self.take(self.labelled_rows()), has_label=None)

    def without_labels(self) -> Sample:
        return replace(self, y=None, has_label=None)

    def take(self, rows: np.ndarray | slice) -> Sample:
        """Return the rows at these positions. Taking every row copies nothing."""
        if isinstance(rows, slice):  # many are taken, so each must cost no pass over all rows
            is_whole = range(self.n_rows)[rows] == range(self.n_rows)
        else:
            every = np.arange(self.n_rows)
            is_whole = np.array_equal(every[rows], every)
        if is_whole:
            return self
        return Sample(**{name: take_rows(values, rows) for name, values in vars(self).items()})

    def has_weight(self) -> np.ndarray:
        """Return for each row whether it counts. One of zero weight is as good as absent."""
        if self.weights is None:
            return np.ones(self.n_rows, dtype=bool)
        return self.weights > 0

    def fingerprint(self) -> str:
        """Return a hash of X and of the labels that are known."""
        y = self.y
        if y is not None and self.has_label is not None:
            y = np.where(self.has_label, y.astype(object), None)  # type: ignore[call-overload]
        return fingerprint(self.X, y)

    def group_codes(self) -> np.ndarray | None:
        """Number the groups from 0, in the order in which they first appear."""
        return None if self.groups is None else pd.factorize(self.groups)[0]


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
    if isinstance(y, str):
        return y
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
    weights = _floats_per_row("sample_weight", sample_weight, n_rows)
    if weights.ndim != 1 or not np.isfinite(weights).all() or weights.min() < 0:
        raise ValueError("sample_weight must hold one finite, non-negative number per row.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row. Give some row a positive weight.")
    return weights


def as_groups(groups: Vector | str | None, X: Table) -> np.ndarray | None:
    """Read a label per row, or the name of the column of X that holds them."""
    if groups is None:
        return None
    if isinstance(groups, str):
        groups = named_column(Columns(X), groups, "groups")
    labels = np.array(groups)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"groups must hold one label per row; got shape {labels.shape}.")
    check_length("groups", labels, X.shape[0])
    if pd.isna(labels).any():
        raise ValueError("groups has missing values. Give every row a group.")
    return labels


def log_of_exposure(exposure: Vector) -> np.ndarray:
    """Return the offset that an exposure stands for."""
    values = _floats("exposure", exposure)
    if n_bad := np.count_nonzero(~(np.isfinite(values) & (values > 0))):
        raise ValueError(
            f"exposure must be positive and finite, but {n_bad} of its values are not. Leave "
            "those rows out. If it is a logarithm already, pass it as offset."
        )
    return np.log(values)


def as_offset(offset: Vector | None, n_rows: int) -> np.ndarray | None:
    if offset is None:
        return None
    values = _floats_per_row("offset", offset, n_rows)
    if not np.isfinite(values).all():
        raise ValueError(
            "offset holds NaN or infinite values, as the log of a zero exposure is. "
            "Leave those rows out."
        )
    return values.reshape(n_rows, -1)


def _floats(name: str, given: Vector) -> np.ndarray:
    try:
        return np.array(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold one number per row: {error}") from error


def _floats_per_row(name: str, given: Vector, n_rows: int) -> np.ndarray:
    """A single number stands for every row."""
    values = _floats(name, given)
    if values.ndim == 0:
        return np.full(n_rows, values)
    check_length(name, values, n_rows)
    return values
