"""Sampled Shapley values for any model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from .._data import Table, concat_rows, mix, take_rows
from .._model import MODEL_CHANGED, ModelView, agrees
from .._support.numbers import blocks, check_count
from ._base import BLOCK_CELLS, BaseAttribution, Reference, Route

# Averages over fewer rows say too little, so a report explains this many whatever its budget.
_FEWEST_ROWS = 50
# Relative to the model's output, a value below this is only rounding in an unused column.
_ROUNDING = 1e-13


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

    def _routes(self, view: ModelView, reference: Reference) -> Iterator[Route]:
        check_count("background_size", self.background_size)
        check_count("max_evals", self.max_evals)
        yield _SamplingRoute(view, reference, self.background_size, self.max_evals)


def _draw_background(reference: Reference, size: int, rng: np.random.Generator) -> np.ndarray:
    n_rows = reference.X.shape[0]
    if reference.weights is None:
        chosen = rng.choice(n_rows, min(size, n_rows), replace=False)
    else:  # with replacement, so that a heavy row can count several times
        chosen = rng.choice(n_rows, size, p=reference.weights / reference.weights.sum())
    return np.sort(chosen)


class _SamplingRoute(Route):
    """Walks from each background row to the explained row, switching one column per step."""

    name = "permutation sampling"
    always_adds_up = True

    def __init__(self, view: ModelView, reference: Reference, size: int, max_evals: int) -> None:
        self.view = view
        self.max_evals = max_evals
        rng = np.random.default_rng(reference.seed)
        n_columns = reference.X.shape[1]
        chosen = _draw_background(reference, size, rng)
        self.background = take_rows(reference.X, chosen)
        self.start = view.raw(self.background).astype(float)
        self.expected_value = self.start.mean(axis=0)
        # turn[b, j]: when column j switches on the way from background row b
        self.turn = np.array([rng.permutation(n_columns) for _ in chosen])
        # Two directions per background row. The two ends of a walk are known already.
        self.evals_per_row = max(1, 2 * len(chosen) * (n_columns - 1))

    def row_limit(self) -> int:
        return max(_FEWEST_ROWS, self.max_evals // self.evals_per_row)

    def details(self) -> dict[str, Any]:
        return {
            "background_rows": len(self.start),
            "evals_per_row": self.evals_per_row,
            "max_evals": self.max_evals,
        }

    def values(self, X: Table, Z: Table, n_rows: int) -> np.ndarray:
        # These values add up whatever the model has become, so the usual guard would not notice.
        if not agrees(self.view.raw(self.background), self.start) and np.isfinite(self.start).all():
            raise ValueError(MODEL_CHANGED)
        cells_per_row = 2 * X.shape[1] * self.view.width  # in both walks from one background row
        parts = blocks(X.shape[0], BLOCK_CELLS // cells_per_row)
        return np.concatenate([self._block_values(take_rows(X, rows)) for rows in parts])

    def _block_values(self, X: Table) -> np.ndarray:
        n_columns = X.shape[1]
        end = self.view.raw(X).astype(float)
        if n_columns == 1:
            return (end - self.expected_value)[:, None]
        total = np.zeros((n_columns, *end.shape))
        walks = self._outputs_on_the_way(X)
        for (forward, backward), start, turn in zip(walks, self.start, self.turn, strict=True):
            first = np.broadcast_to(start, end.shape)[None]
            last = end[None]
            gains = np.diff(np.concatenate([first, forward, last]), axis=0)
            # The way back undoes the switches in the same order, so its steps are losses.
            gains -= np.diff(np.concatenate([last, backward, first]), axis=0)
            total += gains[turn]
        total /= 2 * len(self.turn)
        total[np.abs(total) < _ROUNDING * np.abs(self.start).max()] = 0
        return total.transpose(1, 0, 2)

    def _outputs_on_the_way(self, X: Table) -> np.ndarray:
        """Return (background rows, directions, steps, explained rows, outputs)."""
        view = self.view
        n_rows, n_columns = X.shape
        pool = concat_rows([X, self.background])
        predict: Callable[[Table], np.ndarray] = view.raw
        turn = self.turn
        if view.sources is not None and not len(view.sources.mixed):
            # Each encoded column has one source, so rows can be encoded once and mixed afterwards.
            encoded = view.encode(pool)
            if isinstance(encoded, np.ndarray) or sparse.issparse(encoded):
                pool = encoded
                predict = view.final_raw
                turn = turn[:, view.sources.slots]  # for a constant, any turn will do
        shape = (len(turn), 2, n_columns - 1, n_rows)

        def evaluate(states: slice) -> np.ndarray:
            numbers = np.arange(states.start, states.stop)
            origin, direction, step, row = np.unravel_index(numbers, shape)
            has_switched = turn[origin] <= step[:, None]
            is_backward = direction[:, None] == 1
            return predict(mix(pool, row, n_rows + origin, has_switched ^ is_backward))

        batches = blocks(self.evals_per_row * n_rows, BLOCK_CELLS // view.width)
        outputs = np.concatenate([evaluate(batch) for batch in batches]).astype(float)
        return outputs.reshape(*shape, -1)
