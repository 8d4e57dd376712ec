"""Exact contributions of tree models."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._model import ModelView, Unsupported
from .._support.parallel import Workers
from ._base import BaseAttribution, Reference, Route, source_matrix
from ._native import check_is_tree_model, native_values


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
        yield _NativeRoute(view)


class _NativeRoute(Route):
    name = "native"

    def __init__(self, view: ModelView) -> None:
        self.view = view

    def values(self, X: Any, workers: Workers, n_rows: int) -> np.ndarray:
        values = native_values(self.view, self.view.encode(X))
        self.expected_value = values[0, -1]
        gather = source_matrix(self.view)
        return np.stack([values[:, :-1, k] @ gather for k in range(values.shape[2])], axis=2)
