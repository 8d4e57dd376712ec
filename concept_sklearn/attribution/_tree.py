"""Exact contributions of tree models."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._data import Table
from .._libraries import library_of
from .._lineage import NO_SLOT
from .._model import ModelView, check_is_tree_model, native_shap, read_ensemble
from .._support.errors import Skipped, Unsupported, require
from .._trees import Ensemble, TreeShap
from ._base import BaseAttribution, Reference, Route, Trial
from ._mixed import check_features_suit_concepts


class TreeAttribution(BaseAttribution):
    """Exact SHAP values of a tree ensemble. It is the default for such a model.

    The values are path-dependent, so they need no background: the expected value weighs each leaf
    by its training cover. XGBoost's cover is the hessian, so its expected value is not its mean
    margin. Values are rounded to about twelve digits, so that equal ones tie in rank correlations.

    Notes
    -----
    CatBoost computes its own values, one per column, also for ``text_features`` and
    ``embedding_features``. They always add up, and are exact with word counts alone (``BoW``).
    They are approximate where CatBoost learns an encoding from the labels, as it does by default
    for a classifier's text and embeddings. `AgnosticAttribution` avoids that.
    """

    name = "tree"

    def _routes(self, view: ModelView, reference: Reference) -> Iterator[Route | Skipped]:
        try:
            check_is_tree_model(view)
            check_features_suit_concepts(view, reference)
        except Unsupported as reason:
            yield Skipped(str(reason))
            return
        if reference.engine == "native":
            yield Skipped("engine='native' was asked for")
        else:
            try:
                tree_shap(view)
                yield EngineRoute(view, reference.binding)
            except Unsupported as reason:
                yield Skipped(str(reason))
        yield NativeRoute(view, reference.binding)


def traced_ensemble(view: ModelView) -> Ensemble:
    """Return the trees. Raise `Unsupported` unless each feature that they split on has a source."""
    ensemble = read_ensemble(view)
    require(
        NO_SLOT not in view.traced_sources().slots[ensemble.coded_features],
        "the trees split on a feature that is constant here, so its source is unknown",
    )
    return ensemble


def tree_shap(view: ModelView) -> TreeShap:
    """Kept in the view's cache, so that no second copy of the trees goes to a worker."""

    def build() -> TreeShap:
        library = library_of(view.final)
        require(
            not library.shap_differs_from_engine,
            f"{library.name} computes SHAP values by rules that the tree engine does not follow",
        )
        ensemble, sources = traced_ensemble(view), view.traced_sources()
        return TreeShap(ensemble, sources.slots, sources.n_slots)

    return view.cache.get("shap", build)


class EngineRoute(Route):
    name = kind = "tree engine"
    explains_features = True
    needs_rounding = True

    def origin(self) -> np.ndarray:
        return tree_shap(self.view).expected_value

    def values(self, X: Table, Z: Table, n_rows: int) -> np.ndarray:
        shap = tree_shap(self.view)
        return shap.values(shap.ensemble.encode(Z), n_rows)


class NativeRoute(Route):
    """The library's own values. As a reserve for the engine, it costs nothing until it is used."""

    name = kind = "native"
    explains_features = True
    needs_rounding = True

    def values(self, X: Table, Z: Table, n_rows: int) -> np.ndarray:
        return self.trial(X, Z).values

    def trial(self, X: Table, Z: Table) -> Trial:
        """A library tells its expected value only along with the values of some rows."""
        native = native_shap(self.view, Z)
        encoded, expected_value = native[:, :-1], native[0, -1]
        gather = self.view.traced_sources().into_slots()
        by_output = [encoded[:, :, output] @ gather for output in range(encoded.shape[2])]
        return Trial(np.stack(by_output, axis=2), expected_value)
