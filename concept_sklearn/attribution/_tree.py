"""Exact contributions of tree models."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._model import ModelView, Unsupported, check_is_tree_model, read_ensemble
from .._trees import TreeShap
from ._base import BaseAttribution, Reference, Route, source_matrix
from ._native import native_values


class TreeAttribution(BaseAttribution):
    """Exact path-dependent SHAP values of a tree ensemble.

    No background is needed: the expected value weighs each leaf by its training cover.
    """

    name = "tree"

    def _routes(self, view: ModelView, reference: Reference) -> Iterator[Route | str]:
        try:
            check_is_tree_model(view.final)
            view.traced_sources()
        except Unsupported as reason:
            yield str(reason)
            return
        try:
            if reference.engine == "native":
                raise Unsupported("engine='native' was asked for")
            yield _EngineRoute(view)
        except Unsupported as reason:
            yield str(reason)
        yield _NativeRoute(view)


def tree_shap(view: ModelView) -> TreeShap:
    """Kept in the view's cache, so that a pickle holds no second copy of the trees."""
    return view.cache.get(
        "shap", lambda: TreeShap(read_ensemble(view), view.traced_sources(), view.n_columns)
    )


class _EngineRoute(Route):
    name = "tree engine"

    def __init__(self, view: ModelView) -> None:
        self.view, self.expected_value = view, tree_shap(view).expected_value

    def values(self, X: Any, Z: Any, n_rows: int) -> np.ndarray:
        shap = tree_shap(self.view)
        return shap.values(shap.ensemble.encode(Z), n_rows)


class _NativeRoute(Route):
    name = "native"

    def __init__(self, view: ModelView) -> None:
        self.view = view

    def values(self, X: Any, Z: Any, n_rows: int) -> np.ndarray:
        values = native_values(self.view, Z)
        self.expected_value = values[0, -1]
        gather = source_matrix(self.view)
        return np.stack([values[:, :-1, k] @ gather for k in range(values.shape[2])], axis=2)
