"""Sampled Shapley values for any model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data import Table, take_rows
from .._model import ModelView
from .._support.errors import Skipped
from .._support.numbers import blocks, check_count
from ._background import draw_background, with_borrowed_cells
from ._base import BLOCK_CELLS, BaseAttribution, Reference, Route
from ._member_mixtures import find_speed_up, is_worth_members
from ._mixtures import Mixtures, check_model_is_unchanged, without_rounding

# Averages over fewer rows say too little, so a report explains this many whatever its budget.
FEWEST_ROWS = 50


class AgnosticAttribution(BaseAttribution):
    """Sampled Shapley values, for a model that is neither linear nor made of trees.

    It is the default for such a model. Pass one yourself to trade time for precision.

    Each background row is turned into the explained row one column at a time, in a random order
    and in its reverse. The values add up exactly, and are exact for this background when columns
    interact at most in pairs. Background and orders are fixed by the seed, so a row's values never
    depend on its batch. A row costs ``2 * background_size * (columns - 1)`` evaluations.

    Parameters
    ----------
    background_size : int, default 64
        How many rows to make up, by drawing each column on its own from the rows given to ``fit``.
    max_evals : int, default 2_000_000
        A report's budget of model evaluations. It explains a random sample of rows that fits the
        budget (at least 50), and says so in ``meta``. ``transform`` explains every row. Where
        a model's members are read, as for a calibrated booster, up to 20 evaluations count as one.

    Examples
    --------
    >>> import concept_sklearn as cs
    >>> from sklearn.svm import SVR
    >>> X, y, graph = cs.datasets.load_breast_cancer()
    >>> budget = cs.AgnosticAttribution(background_size=2, max_evals=7000)
    >>> explainer = cs.ConceptExplainer(SVR(), graph, attribution=budget).fit(X[:100], y[:100])
    >>> explainer.report(X[100:], include=["importance_sum"]).meta["sampling"]
    {'attribution': {'rows': 60, 'of': 469, 'limit': "the attribution's evaluation budget"}}
    """

    name = "agnostic"

    def __init__(self, background_size: int = 64, max_evals: int = 2_000_000) -> None:
        self.background_size = background_size
        self.max_evals = max_evals

    def _routes(self, view: ModelView, reference: Reference) -> Iterator[Route | Skipped]:
        check_count("background_size", self.background_size)
        check_count("max_evals", self.max_evals)
        background = draw_background(view, reference, self.background_size)
        start = view.raw(background.rows).astype(float)
        rng = np.random.default_rng([reference.seed, 1])  # apart from the background's draws
        turn = np.array([rng.permutation(view.n_columns) for _ in start])
        speed_up, why_not = find_speed_up(view, reference)
        yield from why_not
        yield SamplingRoute(
            view,
            reference.binding,
            background.to_keep(),
            start,
            turn,
            self.max_evals,
            background.borrowed,
            background.private,
            speed_up,
        )


@dataclass(eq=False)
class SamplingRoute(Route):
    """Walks from each background row to the explained row, switching one column per step."""

    background: Table
    start: np.ndarray
    """The model's output for the background."""
    turn: np.ndarray
    """``turn[b, j]`` is when column j switches on the way from background row b."""
    max_evals: int
    borrowed: Sequence[int] = ()
    private: Sequence[int] = ()
    """These two are as in `Background`."""
    speed_up: int = 1
    """How many evaluations count as one. Over 1, they come from the model's members."""

    name = "permutation sampling"
    kind = "permutations"
    always_adds_up = True

    @property
    def evals_per_row(self) -> int:
        """Two directions per background row. The two ends of a walk are known already."""
        return max(1, 2 * len(self.turn) * (self.view.n_columns - 1))

    def origin(self) -> np.ndarray:
        return self.start.mean(axis=0)

    def row_limit(self, level: int | None = None) -> int:
        return max(FEWEST_ROWS, self.max_evals * self.speed_up // self.evals_per_row)

    def details(self) -> dict[str, Any]:
        return {
            "background_rows": len(self.start),
            "evals_per_row": self.evals_per_row,
            "max_evals": self.max_evals,
            "speed_up": self.speed_up,
        }

    def values(self, X: Table, Z: Table, n_rows: int) -> np.ndarray:
        background = with_borrowed_cells(self.background, self.borrowed, X)
        check_model_is_unchanged(self.view, background, self.start)
        cells_per_row = max(self.evals_per_row * self.start.shape[1], self.view.width)
        parts = blocks(X.shape[0], BLOCK_CELLS // cells_per_row)
        by_members = is_worth_members(self.speed_up, n_rows * self.evals_per_row)
        return np.concatenate(
            [self._block_values(take_rows(X, rows), background, by_members) for rows in parts]
        )

    def _block_values(self, X: Table, background: Table, by_members: bool) -> np.ndarray:
        end, origins = self.view.raw(X).astype(float), np.arange(len(self.turn))
        mixtures = Mixtures(self.view, X, background, by_members)
        gains = mixtures.walk(self.turn, origins, self.start, end)
        values = np.take_along_axis(gains, self.turn[:, :, None, None], axis=1).mean(axis=0)
        return without_rounding(values, self.start).transpose(1, 0, 2)
