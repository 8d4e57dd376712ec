"""Exact shortcuts for predicting rows in which some columns have changed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .._data import fill_columns, redraw_columns, take_rows
from .._model import ModelView, Unsupported, agrees
from .._support.numbers import blocks

_BATCH_CELLS = 2**20


class FastPath:
    """Encodes the rows once, and predicts changed rows in batches of a steady size."""

    name = "batched"

    def __init__(self, view: ModelView, X: Any, Z: Any, base: np.ndarray) -> None:
        self.view, self.X, self.Z, self.base = view, X, Z, base
        self.reason = ""

    def encoded(self, columns: np.ndarray) -> np.ndarray:
        sources = self.view.sources
        return columns if sources is None else np.flatnonzero(np.isin(sources, columns))

    def fill(self, columns: np.ndarray, values: list[Any]) -> np.ndarray:
        return self.view.raw(fill_columns(self.X, columns, values))

    def redraw(self, columns: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """Return the raw output (repeats, rows, outputs). Row ``i`` draws from ``donors[:, i]``."""
        columns, n_repeats = self.encoded(columns), len(donors)
        n_rows = donors.shape[1]
        result = np.tile(self.base[:n_rows], (n_repeats, 1, 1))
        if not len(columns):
            return result
        predict = self.view.raw if self.view.sources is None else self.view.final_raw
        width = self.Z.nnz // self.Z.shape[0] + 1 if hasattr(self.Z, "nnz") else self.Z.shape[1]
        batch = max(2048, _BATCH_CELLS // width)
        for rows in blocks(n_rows, batch):
            size = rows.stop - rows.start
            groups = blocks(n_repeats, batch // size)
            stacks = self._stacks(rows, columns, [donors[group, rows] for group in groups])
            for group, stack in zip(groups, stacks, strict=True):
                result[group, rows] = predict(stack).reshape(-1, size, result.shape[2])
        return result

    def _stacks(self, rows: slice, columns: np.ndarray, draws: list[np.ndarray]) -> Iterator[Any]:
        """Yield these rows, stacked once per repeat and redrawn. Arrays share one buffer."""
        Z, own = self.Z, np.tile(np.arange(rows.start, rows.stop), len(draws[0]))
        stack = take_rows(Z, own)
        is_plain_frame = isinstance(Z, pd.DataFrame) and all(Z.dtypes == np.dtype(float))
        if not (isinstance(Z, np.ndarray) or is_plain_frame):
            for draw in draws:
                yield redraw_columns(
                    take_rows(stack, slice(0, draw.size)), columns, draw.ravel(), Z
                )
            return
        buffer = np.array(stack, order="C") if is_plain_frame else stack
        pool = Z.iloc[:, columns].to_numpy() if is_plain_frame else None
        for draw in draws:
            part, donors = buffer[: draw.size], draw.ravel()
            part[:, columns] = Z[np.ix_(donors, columns)] if pool is None else pool[donors]
            yield pd.DataFrame(part, columns=Z.columns, copy=False) if is_plain_frame else part


def choose_path(view: ModelView, X: Any, n_predictions: int) -> FastPath | str:
    """Return the first path that reproduces the model on these rows, or why none does."""
    if missing := [method for method in view.methods if method not in view.derived_methods]:
        return f"{' and '.join(missing)} cannot be derived from the model's other outputs"
    Z = X if view.sources is None else view.encode(X)
    base = view.raw(X) if view.sources is None else view.final_raw(Z)
    reasons = []
    for build in (FastPath,):
        try:
            path = build(view, X, Z, base)
            _check(path, X, base)
        except Unsupported as reason:
            reasons.append(str(reason))
            continue
        path.reason = "; ".join(reasons)
        return path
    return "; ".join(reasons)


def _check(path: FastPath, X: Any, base: np.ndarray) -> None:
    """Compare with the model itself: on every row as it is, and on some rows after a shuffle."""
    n_rows, n_columns = X.shape
    rng = np.random.default_rng(0)
    columns = np.sort(rng.permutation(n_columns)[: (n_columns + 1) // 2])
    donors = rng.permutation(n_rows)[:200]
    shuffled = redraw_columns(take_rows(X, slice(0, len(donors))), columns, donors, X)
    if not (
        agrees(path.base, base)
        and agrees(path.redraw(columns, donors[None])[0], path.view.raw(shuffled))
    ):
        raise Unsupported(f"the {path.name} path does not reproduce the model on these rows")
