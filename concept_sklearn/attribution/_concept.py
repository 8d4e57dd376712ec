"""Shapley values with concepts as the players."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from .._data import Schema, Table, TableLike, as_table, copy_rows, take_rows
from .._model import ModelView, has_trees, is_linear, read_ensemble
from .._support.errors import Skipped, Unsupported, require
from .._support.messages import check_choice
from .._support.numbers import check_count, sample_rows
from .._trees import coalition_values, count_deep_leaves
from ._agnostic import FEWEST_ROWS
from ._background import Background, draw_background
from ._base import BaseAttribution, Reference, Route
from ._coalitions import CoalitionRoute, evals_per_background_row
from ._linear import LinearRoute, linear_means
from ._member_mixtures import find_speed_up
from ._mixed import straddles_concepts
from ._players import Players
from ._tree import traced_ensemble

# One size for every kind of model, so that equal functions get equal values.
_DEFAULT_BACKGROUND = 100
_MOST_DEEP_WORK = 2**26  # deep leaves x background rows: some hundredths of a second per row


class ConceptAttribution(BaseAttribution):
    """Each concept's own Shapley value, at every level of the tree, against background rows.

    The other methods sum columns' values, so a concept gains by having more columns in an
    interaction. Here a top-level concept is one player, and its children share its value.

    Choose it if concepts differ much in width, or to measure from rows of your choice, such as
    approved applicants. It also suits a comparison of models, because the values depend only on
    the model's function and the background.

    Parameters
    ----------
    background : DataFrame or array, optional
        The rows that values are measured from, with X's columns. A pickle holds them all, whatever
        ``keep_rows`` says. By default they are made up from the rows given to ``fit``.
    background_size : int, optional
        The most background rows to use. By default, 100 are made up, though trees and linear
        models can afford thousands. Rows that you pass are all used, unless trees are very deep or
        ``max_evals`` would not cover 50 rows. Then a sample of at least 100 is.
    scale : "probability", optional
        Explain a classifier's probability. By default, the model's own additive output.
    max_evals : int, default 2_000_000
        A report's budget of evaluations where no exact method applies, as in
        `AgnosticAttribution`.

    Examples
    --------
    Measure each concept's part of a probability from the applicants who repaid.

    >>> import concept_sklearn as cs
    >>> from sklearn.ensemble import HistGradientBoostingClassifier
    >>> X, y, graph = cs.datasets.make_credit(300)  # synthetic
    >>> method = cs.ConceptAttribution(X[y == 0], background_size=20, scale="probability")
    >>> model = HistGradientBoostingClassifier(max_iter=10, max_depth=3)
    >>> explainer = cs.ConceptExplainer(model, graph, attribution=method).fit(X, y)
    >>> total = explainer.expected_value_ + explainer.transform(X[:1]).sum()
    >>> bool(abs(total - explainer.predict_proba(X[:1])[0, 1]) < 1e-9)
    True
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
        background = self._background(view, reference, affordable)
        start = view.raw(background.rows).astype(float)
        if not np.isfinite(start).all():
            raise ValueError(
                "The model's output is NaN or infinite for some background rows. Pass a "
                "background without them."
            )
        weights = np.full(len(start), 1 / len(start))
        speed_up, why_not = find_speed_up(view, reference)
        yield from why_not
        yield CoalitionRoute(
            view,
            reference.binding,
            background.to_keep(),
            weights,
            start,
            reference.seed,
            self.max_evals,
            background.borrowed,
            background.private,
            speed_up,
        )

    def _exact_route(self, view: ModelView, reference: Reference) -> Route:
        require(view.output.is_additive, "the model's parts do not add up in probability")
        require(is_linear(view) or has_trees(view), "the model is neither linear nor of trees")
        require(
            not straddles_concepts(view, reference).any(),
            f"{' or '.join(view.traced_sources().mixing_steps)} mixes top-level concepts",
        )
        # A sum of one term per feature gives each its term, in whatever order they come.
        if is_linear(view):
            background = self._background(view, reference, None).rows
            means = linear_means(view, replace(reference, X=background, weights=None))
            return ConceptLinearRoute(view, reference.binding, *means, background.shape[0])
        require(reference.engine != "native", "engine='native' was asked for")
        ensemble = traced_ensemble(view)
        affordable = _MOST_DEEP_WORK // max(1, count_deep_leaves(ensemble))
        Z = view.encode(self._background(view, reference, affordable).rows)
        start = view.final_raw(Z).astype(float)
        weights = np.full(len(start), 1 / len(start))
        return ConceptTreeRoute(
            view, reference.binding, ensemble.encode(Z), weights, weights @ start
        )

    def _background(
        self, view: ModelView, reference: Reference, affordable: int | None
    ) -> Background:
        if self.background is None:
            assert reference.binding is not None
            # A concept that stays whole gets a value that does not depend on its columns.
            players = Players.in_graph(reference.binding)
            together = players.cut(players.top_level).of_slot
            size = self.background_size or _DEFAULT_BACKGROUND
            return draw_background(view, reference, size, together)
        X = as_table(self.background)
        size = X.shape[0] if affordable is None else max(affordable, _DEFAULT_BACKGROUND)
        rows = sample_rows(X.shape[0], self.background_size or size, reference.seed)
        return Background(copy_rows(take_rows(X, rows)))


def _exact_levels(view: ModelView) -> str:
    if len(view.traced_sources().mixed):
        return "top level, and down to the concepts that hold each of the mixed_features"
    return "every level"


@dataclass(eq=False)
class ConceptLinearRoute(LinearRoute):
    n_background: int

    kind = "concept linear"

    def details(self) -> dict[str, Any]:
        return {"background_rows": self.n_background, "exact": _exact_levels(self.view)}


@dataclass(eq=False)
class ConceptTreeRoute(Route):
    codes: np.ndarray
    """The background, as `Ensemble.encode` gives it."""
    weights: np.ndarray
    expected_value: np.ndarray

    name = "tree engine"
    kind = "concept trees"
    explains_features = True
    needs_rounding = True

    @cached_property
    def players(self) -> Players:
        assert self.binding is not None
        return Players.in_graph(self.binding, self.view.traced_sources())

    def origin(self) -> np.ndarray:
        return self.expected_value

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
