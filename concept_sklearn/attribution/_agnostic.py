"""Sampled Shapley values for any model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from .._data import concat_rows, mix, take_rows
from .._model import ModelView
from .._support.numbers import blocks, check_count
from ._base import BaseAttribution, Reference, Route

_BATCH_CELLS = 2**22
_FEWEST_ROWS = 50


class AgnosticAttribution(BaseAttribution):
    """Shapley values of the raw columns for any model, by antithetic permutation sampling.

    Each background row is turned into the explained row one column at a time, in a random order
    and in its reverse. The values add up exactly, and are exact for this background when columns
    interact at most in pairs. Background and orders are fixed by the seed, so a row's values never
    depend on its batch. A row costs ``2 * background_size * (columns - 1)`` evaluations.

    Parameters
    ----------
    background_size : int
        How many rows to draw from those given to ``fit``. They stay in a pickled explainer.
    max_evals : int
        A report's budget of model evaluations. It explains a random sample of rows that fits the
        budget (at least 50), and says so in ``meta``. ``transform`` explains every row.
    """

    name = "agnostic"

    def __init__(self, background_size: int = 64, max_evals: int = 2_000_000) -> None:
        self.background_size = background_size
        self.max_evals = max_evals

    def _routes(self, view: ModelView, reference: Reference) -> Iterator[Route | str]:
        check_count("background_size", self.background_size)
        check_count("max_evals", self.max_evals)
        yield _SamplingRoute(view, reference, self.background_size, self.max_evals)


class _SamplingRoute(Route):
    name = "permutation sampling"

    def __init__(self, view: ModelView, reference: Reference, size: int, max_evals: int) -> None:
        self.view, self.max_evals = view, max_evals
        rng = np.random.default_rng(reference.seed)
        n_rows, n_columns = reference.X.shape
        if reference.weights is None:
            chosen = rng.choice(n_rows, min(size, n_rows), replace=False)
        else:
            chosen = rng.choice(n_rows, size, p=reference.weights / reference.weights.sum())
        self.background = take_rows(reference.X, np.sort(chosen))
        self.start = view.raw(self.background).astype(float)
        self.expected_value = self.start.mean(axis=0)
        # turn[b, j]: when column j switches on the way from background row b
        self.turn = np.array([rng.permutation(n_columns) for _ in chosen])
        self.evals_per_row = max(1, 2 * len(chosen) * (n_columns - 1))

    def row_limit(self) -> int:
        return max(_FEWEST_ROWS, self.max_evals // self.evals_per_row)

    def details(self) -> dict[str, Any]:
        return {
            "background_rows": len(self.start),
            "evals_per_row": self.evals_per_row,
            "max_evals": self.max_evals,
        }

    def values(self, X: Any, Z: Any, n_rows: int) -> np.ndarray:
        size = _BATCH_CELLS // (2 * X.shape[1] * self.view.width)
        return np.concatenate(
            [self._block(take_rows(X, rows)) for rows in blocks(X.shape[0], size)]
        )

    def _block(self, X: Any) -> np.ndarray:
        view, (n_rows, n_columns) = self.view, X.shape
        end = view.raw(X).astype(float)
        if n_columns == 1:
            return (end - self.expected_value)[:, None]
        pool, turn = concat_rows([X, self.background]), self.turn
        predict: Callable[[Any], np.ndarray] = view.raw
        if view.sources is not None:
            encoded = view.encode(pool)
            if isinstance(encoded, np.ndarray) or sparse.issparse(encoded):
                pool, predict, turn = encoded, view.final_raw, turn[:, view.sources]
        n_steps = n_columns - 1

        def walk(states: slice) -> np.ndarray:
            """Evaluate states numbered by background row, direction, step and explained row."""
            shape = (len(turn), 2, n_steps, n_rows)
            b, backward, step, row = np.unravel_index(np.arange(states.start, states.stop), shape)
            switched = (turn[b] <= step[:, None]) ^ backward[:, None].astype(bool)
            return predict(mix(pool, row, n_rows + b, switched))

        batches = blocks(self.evals_per_row * n_rows, _BATCH_CELLS // view.width)
        outputs = np.concatenate([walk(batch) for batch in batches]).astype(float)
        outputs = outputs.reshape(len(turn), 2, n_steps, n_rows, -1)
        total = np.zeros((n_columns, *end.shape))
        for (forward, backward), start, order in zip(outputs, self.start, self.turn, strict=True):
            first, last = np.broadcast_to(start, end.shape)[None], end[None]
            gains = np.diff(np.concatenate([first, forward, last]), axis=0)
            gains -= np.diff(np.concatenate([last, backward, first]), axis=0)
            total += gains[order]
        total /= 2 * len(turn)
        total[np.abs(total) < 1e-13 * np.abs(self.start).max()] = 0  # rounding in unused columns
        return total.transpose(1, 0, 2)
