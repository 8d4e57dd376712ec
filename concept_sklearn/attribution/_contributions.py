"""Contributions as a stream of row blocks, so that no table needs them all in memory."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data import labels_of, take_rows
from .._support.messages import listed
from .._support.numbers import blocks
from .._support.parallel import Workers
from ._attributor import Attributor

KEPT_CELLS = 2**25


@dataclass
class Contributions:
    """Values of shape (rows, columns, outputs), read block by block."""

    shape: tuple[int, int, int]
    read: Callable[[], Iterator[tuple[slice, np.ndarray]]]
    weights: np.ndarray | None = None
    classes: Sequence[Any] | None = None
    has_rows: bool = True
    """False when the user gave one importance per column."""
    stored: np.ndarray | None = None

    def __iter__(self) -> Iterator[tuple[slice, np.ndarray]]:
        return self.read()

    def row_weights(self) -> np.ndarray:
        return np.ones(self.shape[0]) if self.weights is None else self.weights

    def collect(self, reduce: Callable[[np.ndarray], np.ndarray] | None = None) -> np.ndarray:
        """Return ``reduce`` of every block, stacked. Without it the result is read-only."""
        if reduce is None and self.stored is not None:
            return self.stored
        result = np.empty(0)
        for rows, values in self:
            part = values if reduce is None else reduce(values)
            if reduce is None and len(part) == self.shape[0]:
                result = part
                continue
            if rows.start == 0:
                result = np.empty((self.shape[0], *part.shape[1:]), dtype=part.dtype)
            result[rows] = part
        return result

    @classmethod
    def of_array(cls, values: np.ndarray, **options: Any) -> Contributions:
        cells = values[0].size  # small blocks stay in the processor's cache
        size = min(max(1024, 2**17 // cells), 2**21 // cells)

        def read() -> Iterator[tuple[slice, np.ndarray]]:
            return ((rows, values[rows]) for rows in blocks(len(values), size))

        return cls(values.shape, read, stored=values, **options)

    @classmethod
    def of_model(
        cls,
        attributor: Attributor,
        X: Any,
        workers: Workers,
        routes_used: set[str] | None = None,
        weights: np.ndarray | None = None,
        raw: np.ndarray | None = None,
    ) -> Contributions:
        """Compute on each pass. ``raw`` is the model's output for X, if it is known."""
        n_rows, n_outputs = X.shape[0], len(attributor.base)
        used = set() if routes_used is None else routes_used

        def read() -> Iterator[tuple[slice, np.ndarray]]:
            with workers.progress(n_rows, "Explaining rows") as advance:
                for rows in attributor.row_blocks(n_rows):
                    block, known = take_rows(X, rows), take_rows(raw, rows)
                    yield rows, attributor.values(block, known, workers, n_rows, used)
                    advance(rows.stop - rows.start)

        classes = attributor.view.classes
        names = classes.tolist() if classes is not None and n_outputs > 1 else None
        return cls((n_rows, X.shape[1], n_outputs), read, weights, names)

    def kept(self) -> Contributions:
        """Return these values stored, if they are few enough."""
        if np.prod(self.shape) > KEPT_CELLS:
            return self
        return self.of_array(self.collect(), weights=self.weights, classes=self.classes)

    @classmethod
    def of_user(
        cls, feature_names: Sequence[Hashable] | None, given: Any, need_rows: bool = False
    ) -> tuple[list[Hashable] | None, Contributions]:
        """Check importances or SHAP values from a user. Return the column names with them."""
        own_names = labels_of(given)
        if hasattr(given, "base_values"):  # a shap.Explanation
            own_names, given = given.feature_names, given.values
        elif hasattr(given, "index") and getattr(given, "ndim", None) == 1:
            own_names = list(given.index)
        elif isinstance(given, list) and given and all(getattr(v, "ndim", 0) == 2 for v in given):
            given = np.stack(given, axis=2)  # one array per class
        try:
            values = np.asarray(given.toarray() if hasattr(given, "toarray") else given, float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"The importances must be an array of numbers: {error}") from None
        if not (1 + need_rows <= values.ndim <= 3 and values.size):
            shapes = "(rows, features) or (rows, features, classes)"
            raise ValueError(
                f"The values have shape {values.shape}. "
                f"Pass {shapes if need_rows else '(features,), ' + shapes}."
            )
        has_rows = values.ndim > 1
        values = values.reshape(*np.atleast_2d(values).shape[:2], -1)
        names = own_names if feature_names is None else feature_names
        names = None if names is None else list(names)
        if names is not None and len(names) != values.shape[1]:
            raise ValueError(
                f"There are {len(names)} feature names but values for {values.shape[1]} features. "
                "Their lengths must match: pass one name per column, in order."
            )
        if (
            names
            and own_names is not None
            and set(own_names) == set(names) != set(range(len(names)))
        ):
            position = {name: j for j, name in enumerate(own_names)}
            values = values[:, [position[name] for name in names]]
        if len(bad := np.argwhere(~np.isfinite(values))):
            row, j, _ = bad[0]
            where = f"row {row}, " * has_rows + f"column {listed([names[j] if names else int(j)])}"
            raise ValueError(
                f"{len(bad)} values are NaN or infinite, the first at {where}. "
                "Recompute them, or leave those rows out."
            )
        return names, cls.of_array(values, has_rows=has_rows)
