"""Losing a concept by shuffling it."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .._data import Table, redraw_columns
from .._task import Predictions
from ._base import InputAblation, overrides_perturb
from ._context import AblationContext


class PermutationAblation(InputAblation):
    """Shuffle a concept between rows, to see how much this model relies on it.

    The concept's columns move together. That keeps the relations inside the concept, and breaks
    those to everything else. Every concept gets the same shuffles, so their drops compare without
    extra noise. With weights, a row lends its values in proportion to its weight.

    Parameters
    ----------
    n_repeats : int, default 10
        The number of shuffles. More take longer, and narrow the interval a little.

    Examples
    --------
    >>> import concept_sklearn as cs
    >>> from sklearn.ensemble import HistGradientBoostingClassifier
    >>> X, y, graph = cs.datasets.make_credit(600)  # synthetic
    >>> model = HistGradientBoostingClassifier(max_iter=10, max_depth=3)
    >>> explainer = cs.ConceptExplainer(model, graph, ablation=cs.PermutationAblation(3), cv=0.5)
    >>> report = explainer.fit(X, y).report(include=["ablation"], max_depth=1)
    >>> report["ablation"].query("depth == 1")["drop_mean"].idxmax()
    'Credit risk/Vendor'
    """

    name = "permutation"
    family = "permutation"

    def __init__(self, n_repeats: int = 10) -> None:
        self.n_repeats = n_repeats

    def perturb(self, X: Table, columns: np.ndarray, rng: np.random.Generator) -> Table:
        return redraw_columns(X, columns, rng.permutation(X.shape[0]))

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        if overrides_perturb(self, PermutationAblation):
            return super().ablate(context, columns, rng)
        return context.redraw(columns, context.draw_donors(rng, self.n_repeats))
