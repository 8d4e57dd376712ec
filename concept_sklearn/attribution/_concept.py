"""Shapley values with concepts as the players."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from .._data import Schema, Table, TableLike, as_table, copy_rows, take_rows
from .._model import ModelView, has_trees, is_linear, read_ensemble
from .._support.errors import Skipped, Unsupported, require
from .._support.messages import check_choice
from .._support.numbers import check_count
from .._trees import coalition_values, count_deep_leaves
from ._agnostic import FEWEST_ROWS
from ._base import BaseAttribution, Reference, Route
from ._coalitions import CoalitionRoute, evals_per_background_row
from ._linear import LinearRoute
from ._mixed import straddles_concepts
from ._players import Players
from ._tree import traced_ensemble

# One size for every kind of model, so that equal functions get equal values.
_DEFAULT_BACKGROUND = 100
_MOST_DEEP_WORK = 2**26  # deep leaves x background rows: some hundredths of a second per row


class ConceptAttribution(BaseAttribution):
    """Each concept's own Shapley value, at every level of the tree, against background rows.

    The other methods sum columns' values, so a concept gains by having more columns in an
    interaction. Here a top-level concept is one player, and its children share its value. The
    values depend only on the model's function and the background.

    Parameters
    ----------
    background : DataFrame or array, optional
        The rows that values are measured against, with X's columns. By default, a seeded sample of
        the rows given to ``fit``, by weight.
    background_size : int, optional
        The most background rows. By default 100 of those given to ``fit``, or all of
        ``background`` that the model's method can afford.
    scale : "probability", optional
        Explain a classifier's probability. By default, the model's own additive output.
    max_evals : int
        For a model that is neither read as trees nor linear: a report's budget of evaluations, as
        in `AgnosticAttribution`.
    """

    name = "concept"
    has_equivalent_routes = False

    def __init__(
        self,
        background: TableLike | None = None,
        background_size: int | None = None,
        scale: Literal["probability"] | None = None,
        max_evals: int = 2_000_000,
    ) -> None:
        self.background = background
        self.background_size = background_size
        self.scale = scale
        self.max_evals = max_evals

    def _settled(self, schema: Schema) -> ConceptAttribution:
        check_count("max_evals", self.max_evals)
        if self.background_size is not None:
            check_count("background_size", self.background_size)
        if self.scale is not None:
            check_choice("scale", self.scale, ["probability"])
        background = None
        if self.background is not None:
            if np.shape(self.background)[:1] == (0,):
                raise ValueError("The background has no rows. Pass some, or leave it out.")
            try:
                background = copy_rows(schema.conform(self.background, "ConceptExplainer"))
            except (TypeError, ValueError) as error:
                raise ValueError(f"The background must be rows like X's. {error}") from error
        return ConceptAttribution(background, self.background_size, self.scale, self.max_evals)

    def _explained(self, view: ModelView) -> ModelView:
        return view if self.scale is None else view.of_probabilities()

    def _routes(self, view: ModelView, reference: Reference) -> Iterator[Route | Skipped]:
        assert reference.binding is not None
        # Nothing later would notice: values add up to the output whatever these rows are.
        if self.background is not None and (why := view.why_sources_fail(self.background)):
            raise ValueError(
                f"The background cannot be used: {why}, which the rows given to fit did not show. "
                "Fit the explainer on rows that include such cases."
            )
        try:
            yield self._exact_route(view, reference)
        except Unsupported as reason:
            yield Skipped(str(reason))
        players = Players.in_graph(reference.binding)
        affordable = self.max_evals // (FEWEST_ROWS * evals_per_background_row(players))
        yield CoalitionRoute(view, self._background(reference, affordable), players, self.max_evals)

    def _exact_route(self, view: ModelView, reference: Reference) -> Route:
        require(view.output.is_additive, "the model's parts do not add up in probability")
        require(is_linear(view) or has_trees(view), "the model is neither linear nor of trees")
        require(
            not straddles_concepts(view, reference).any(),
            f"{' or '.join(view.traced_sources().mixing_steps)} mixes top-level concepts",
        )
        # A sum of one term per feature gives each its term, in whatever order they come.
        if is_linear(view):
            return _LinearRoute(view, self._background(reference, None))
        require(reference.engine != "native", "engine='native' was asked for")
        affordable = _MOST_DEEP_WORK // max(1, count_deep_leaves(read_ensemble(view)))
        return _TreeRoute(view, self._background(reference, affordable))

    def _background(self, reference: Reference, affordable: int | None) -> Reference:
        """Return the reference with the background as its rows, and weights that sum to one."""
        X, weights, size = reference.X, reference.weights, _DEFAULT_BACKGROUND
        if self.background is not None:
            X, weights = as_table(self.background), None
            size = X.shape[0] if affordable is None else max(affordable, _DEFAULT_BACKGROUND)
        if self.background_size is not None:
            size = self.background_size
        rows, shares = _draw(X.shape[0], weights, size, reference.seed)
        return replace(reference, X=copy_rows(take_rows(X, rows)), weights=shares / shares.sum())


def _draw(
    n_rows: int, weights: np.ndarray | None, size: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return at most ``size`` rows, and their weights."""
    if weights is None:
        weights = np.ones(n_rows)
    rows = np.flatnonzero(weights)
    if len(rows) <= size:
        return rows, weights[rows]
    rng = np.random.default_rng(seed)
    if np.ptp(weights[rows]) == 0:
        return np.sort(rng.choice(rows, size, replace=False)), np.ones(size)
    # With replacement, so that a heavy row can count several times.
    drawn = rng.choice(rows, size, p=weights[rows] / weights.sum())
    return np.unique(drawn, return_counts=True)


def _exact_levels(view: ModelView) -> str:
    if len(view.traced_sources().mixed):
        return "top level, and down to the concepts that hold each of the mixed_features"
    return "every level"


class _LinearRoute(LinearRoute):
    def __init__(self, view: ModelView, background: Reference) -> None:
        super().__init__(view, background)
        self.view, self.n_background = view, background.X.shape[0]

    def details(self) -> dict[str, Any]:
        return {"background_rows": self.n_background, "exact": _exact_levels(self.view)}


class _TreeRoute(Route):
    name = "tree engine"
    explains_features = True
    needs_rounding = True

    def __init__(self, view: ModelView, background: Reference) -> None:
        ensemble, sources = traced_ensemble(view), view.traced_sources()
        assert background.binding is not None and background.weights is not None
        self.view, self.weights = view, background.weights
        self.players = Players.in_graph(background.binding, sources)
        Z = view.encode(background.X)
        self.expected_value = self.weights @ view.final_raw(Z).astype(float)
        self.codes = ensemble.encode(Z)

    def details(self) -> dict[str, Any]:
        return {"background_rows": len(self.weights), "exact": _exact_levels(self.view)}

    def values(self, X: Table, Z: Table, n_rows: int) -> np.ndarray:
        return self.values_at(None, X, Z, n_rows)

    def values_at(self, level: int | None, X: Table, Z: Table, n_rows: int) -> np.ndarray:
        ensemble, players = read_ensemble(self.view), self.players.cut(level)
        of_feature = players.of_slot[self.view.traced_sources().slots]
        codes = ensemble.encode(Z)
        values = coalition_values(
            ensemble, codes, self.codes, self.weights, of_feature, players.ancestors, n_rows
        )
        return players.in_slots(values)
