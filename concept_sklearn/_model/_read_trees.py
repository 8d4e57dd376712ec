"""Choosing a model's reader."""

from __future__ import annotations

from typing import Any

from .._support.errors import Unsupported
from .._trees import Ensemble
from ._outputs import library_of
from ._view import ModelView
from .libraries import _lightgbm, _scikit, _xgboost

_READERS = {"lightgbm": _lightgbm.read, "xgboost": _xgboost.read, None: _scikit.read}
_SCIKIT_TREES = ("DecisionTree", "ExtraTree", "RandomForest", "GradientBoosting", "HistGradient")


def check_is_tree_model(final: Any) -> None:
    if library_of(final) == "xgboost" and final.booster == "gblinear":
        raise Unsupported("XGBoost's gblinear has no trees")
    bases = [cls.__name__ for cls in type(final).__mro__ if cls.__module__.startswith("sklearn.")]
    if library_of(final) is None and not any(base.startswith(_SCIKIT_TREES) for base in bases):
        raise Unsupported(f"{type(final).__name__} is not a tree model")


def read_ensemble(view: ModelView) -> Ensemble:
    """Return the final estimator's trees, read once per view. Callers must verify them."""
    check_is_tree_model(view.final)
    view.traced_sources()
    library = library_of(view.final)
    if library not in _READERS:
        raise Unsupported(f"the tree engine does not read {library} models")

    def read() -> Ensemble:
        try:
            return Ensemble(_READERS[library](view.final))
        except (AttributeError, KeyError, IndexError, TypeError, ValueError) as error:
            raise Unsupported(f"the trees could not be read ({error!r})") from error

    return view.cache.get("ensemble", read)
