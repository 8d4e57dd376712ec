"""Contributions as a stream of row blocks, so that no table needs them all in memory."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._data import Table, labels_of, positions_by_label, take_rows
from .._support.messages import listed
from .._support.numbers import blocks
from .._support.parallel import Workers
from ._attributor import Attributor

if TYPE_CHECKING:
    from shap import Explanation

UserValues: TypeAlias = "ArrayLike | Table | Explanation"
"""Importances per column, or SHAP values per row and column and perhaps class."""

KEPT_CELLS = 2**25
"""The most values that are stored (256 MB). More are computed again on each pass."""

# Stored values are read in blocks of 1 MB, which stay in the processor's cache. Wide rows get
# larger blocks, up to 16 MB, because a block of few rows is slowed by the cost of each call.
_CACHED_CELLS = 2**17
_FEWEST_BLOCK_ROWS = 1024
_MOST_BLOCK_CELLS = 2**21


@dataclass
class Contributions:
    """Values of shape (rows, columns, outputs), read block by block."""

    shape: tuple[int, int, int]
    read: Callable[[], Iterator[tuple[slice, np.ndarray]]]
    weights: np.ndarray | None = None
    classes: Sequence[Hashable] | None = None
    has_rows: bool = True
    """False when the user gave one importance per column."""
    stored: np.ndarray | None = None
    groups: np.ndarray | None = None
    """A code per row, from 0. Rows with the same code are not taken to be independent."""
    explain_rows: Callable[[np.ndarray], Contributions] | None = None
    """Computes the values of only the rows at these positions."""

    def __iter__(self) -> Iterator[tuple[slice, np.ndarray]]:
        return self.read()

    def row_weights(self) -> np.ndarray:
        if self.weights is None:
            return np.ones(self.shape[0])
        return self.weights

    def collect(self, reduce: Callable[[np.ndarray], np.ndarray] | None = None) -> np.ndarray:
        """Return ``reduce`` of every block, stacked. Without it the result is read-only."""
        if reduce is None and self.stored is not None:
            return self.stored
        result = np.empty(0)
        for rows, values in self:
            part = values if reduce is None else reduce(values)
            if reduce is None and len(part) == self.shape[0]:
                result = part  # the only block needs no copy
                continue
            if rows.start == 0:
                result = np.empty((self.shape[0], *part.shape[1:]), dtype=part.dtype)
            result[rows] = part
        return result

    def take(self, rows: np.ndarray) -> Contributions:
        """Return the values, weights and groups of the rows at these ascending positions."""
        if len(rows) == self.shape[0] and self.stored is not None:
            return self
        if self.stored is not None:
            values = self.stored[rows]
        elif self.explain_rows is not None:
            values = self.explain_rows(rows).collect()
        else:
            is_taken = np.isin(np.arange(self.shape[0]), rows)
            values = np.concatenate([block[is_taken[part]] for part, block in self])
        taken = self.of_array(values, weights=take_rows(self.weights, rows), classes=self.classes)
        if self.groups is None:
            return taken
        return replace(taken, groups=np.unique(self.groups[rows], return_inverse=True)[1])

    @classmethod
    def of_array(
        cls,
        values: np.ndarray,
        *,
        weights: np.ndarray | None = None,
        classes: Sequence[Hashable] | None = None,
        has_rows: bool = True,
    ) -> Contributions:
        cells_per_row = values[0].size
        size = max(_FEWEST_BLOCK_ROWS, _CACHED_CELLS // cells_per_row)
        size = min(size, _MOST_BLOCK_CELLS // cells_per_row)

        def read() -> Iterator[tuple[slice, np.ndarray]]:
            return ((rows, values[rows]) for rows in blocks(len(values), size))

        return cls(values.shape, read, weights, classes, has_rows, stored=values)

    @classmethod
    def of_model(
        cls,
        attributor: Attributor,
        X: Table,
        workers: Workers,
        routes_used: set[str] | None = None,
        weights: np.ndarray | None = None,
        raw: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        level: int | None = None,
    ) -> Contributions:
        """Compute on each pass. See `Attributor.values` for ``raw`` and ``level``."""
        n_rows, n_columns = X.shape
        n_outputs = len(attributor.base)
        used = set() if routes_used is None else routes_used

        def read() -> Iterator[tuple[slice, np.ndarray]]:
            with workers.progress(n_rows, "Explaining rows") as advance:
                for rows in attributor.row_blocks(n_rows, level):
                    block, block_raw = take_rows(X, rows), take_rows(raw, rows)
                    yield rows, attributor.values(block, block_raw, workers, n_rows, used, level)
                    advance(rows.stop - rows.start)

        def explain_rows(rows: np.ndarray) -> Contributions:
            own, own_raw = take_rows(X, rows), take_rows(raw, rows)
            return cls.of_model(attributor, own, workers, used, raw=own_raw, level=level)

        shape, classes = (n_rows, n_columns, n_outputs), attributor.output_names()
        return cls(shape, read, weights, classes, groups=groups, explain_rows=explain_rows)

    def kept(self) -> Contributions:
        """Return these values stored, if they are few enough."""
        if np.prod(self.shape) > KEPT_CELLS:
            return self
        in_memory = self.of_array(self.collect())
        return replace(self, read=in_memory.read, stored=in_memory.stored)

    @classmethod
    def of_user(
        cls, feature_names: Sequence[Hashable] | None, given: UserValues, need_rows: bool = False
    ) -> tuple[list[Hashable] | None, Contributions]:
        """Check importances or SHAP values from a user. Return the column names with them."""
        own_names, values = _names_and_numbers(given)
        _check_shape(values, need_rows)
        has_rows = values.ndim > 1
        n_rows, n_columns = np.atleast_2d(values).shape[:2]
        values = values.reshape(n_rows, n_columns, -1)
        names = own_names if feature_names is None else list(feature_names)
        if names is not None:
            values = _in_order_of(names, values, own_names)
        _check_finite(values, names, has_rows)
        return names, cls.of_array(values, has_rows=has_rows)


def _names_and_numbers(given: Any) -> tuple[list[Hashable] | None, np.ndarray]:
    """Return the column names that the values carry, if any, and the values as floats."""
    names = labels_of(given)
    if hasattr(given, "base_values"):  # a shap.Explanation
        names, given = given.feature_names, given.values
    elif hasattr(given, "index") and getattr(given, "ndim", None) == 1:  # a Series
        names = given.index
    elif isinstance(given, list) and given and all(getattr(v, "ndim", 0) == 2 for v in given):
        given = np.stack(given, axis=2)  # one array per class
    if hasattr(given, "toarray"):
        given = given.toarray()
    try:
        values = np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The importances must be an array of numbers: {error}") from None
    if names is None:
        return None, values
    return list(names), values


def _check_shape(values: np.ndarray, need_rows: bool) -> None:
    allowed_axes = [2, 3]
    shapes = "(rows, features) or (rows, features, classes)"
    if not need_rows:
        allowed_axes.append(1)
        shapes = f"(features,), {shapes}"
    if values.ndim not in allowed_axes or values.size == 0:
        raise ValueError(f"The values have shape {values.shape}. Pass {shapes}.")


def _in_order_of(
    names: list[Hashable], values: np.ndarray, own_names: list[Hashable] | None
) -> np.ndarray:
    """Match columns by name where the values carry names, and else by position."""
    if len(names) != values.shape[1]:
        raise ValueError(
            f"There are {len(names)} feature names but values for {values.shape[1]} features. "
            "Their lengths must match: pass one name per column, in order."
        )
    if own_names is None:
        return values
    order = positions_by_label(own_names, names, "the values", "feature_names")
    return values if order == sorted(order) else values[:, order]


def _check_finite(values: np.ndarray, names: list[Hashable] | None, has_rows: bool) -> None:
    bad_cells = np.argwhere(~np.isfinite(values))
    if len(bad_cells) == 0:
        return
    row, position, _ = bad_cells[0]
    name = names[position] if names else int(position)
    where = f"column {listed([name])}"
    if has_rows:
        where = f"row {row}, {where}"
    raise ValueError(
        f"{len(bad_cells)} values are NaN or infinite, the first at {where}. "
        "Recompute them, or leave those rows out."
    )
