"""Cloning estimators and fitting them again on a subset of rows."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from .._data import Table, Vector, take_rows
from .._libraries import Predictor, safe_to_pass
from ._fit_params import own_name, queries_of_sizes, with_own_callbacks


def safe_clone(estimator: BaseEstimator) -> BaseEstimator:
    """Clone, also where ``clone`` would lose a part of the estimator, or refuse it."""
    if type(estimator) in (list, tuple):
        return type(estimator)(safe_clone(item) for item in estimator)
    if type(estimator) is dict:
        return {key: safe_clone(item) for key, item in estimator.items()}
    if _is_setting(estimator):
        return copy.deepcopy(estimator)
    if _has_default_clone(estimator) and any(map(_is_setting, parts_of(estimator))):
        return clone_by_parts(estimator)
    try:
        return clone(estimator, safe=False)
    except RuntimeError:  # CatBoost copies its list parameters
        return clone_by_parts(estimator)
    except TypeError as error:  # as for the model that catboost.train returns
        raise TypeError(
            f"{type(estimator).__name__} cannot be cloned for a new fit ({error}). If it is "
            "already fitted, wrap it in sklearn.frozen.FrozenEstimator."
        ) from error


def _is_setting(value: object) -> bool:
    """Whether it has parameters, but is no estimator, as a GAM's terms or a kernel.

    ``clone`` would build it again from ``get_params``, which need not list all that it holds.
    """
    is_instance = not isinstance(value, type)
    return is_instance and hasattr(value, "get_params") and not hasattr(value, "fit")


def _has_default_clone(estimator: object) -> bool:
    default = BaseEstimator.__sklearn_clone__
    return getattr(type(estimator), "__sklearn_clone__", default) is default


def clone_by_parts(estimator: BaseEstimator) -> BaseEstimator:
    params = {name: safe_clone(value) for name, value in estimator.get_params(deep=False).items()}
    result = type(estimator)(**params)
    for setting in ("_metadata_request", "_sklearn_output_config"):
        if hasattr(estimator, setting):
            setattr(result, setting, clone(getattr(estimator, setting), safe=False))
    if hasattr(estimator, "_skl_callbacks"):  # which clones share
        vars(result)["_skl_callbacks"] = vars(estimator)["_skl_callbacks"]
    return result


def parts_of(value: object) -> Iterator[BaseEstimator]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from parts_of(item)
    elif isinstance(value, dict):
        yield from parts_of(list(value.values()))
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield value
        if not isinstance(value, FrozenEstimator) and not _is_setting(value):
            yield from parts_of(list(value.get_params(deep=False).values()))


def is_frozen(estimator: object) -> bool:
    """Whether fitting would leave some predictor inside this estimator as it is."""
    return any(
        isinstance(part, FrozenEstimator) and hasattr(part, "predict")
        for part in parts_of(estimator)
    )


@dataclass(frozen=True)
class Trainer:
    """Fits a fresh clone of an estimator, as a ``train_fn(X, y)``."""

    estimator: BaseEstimator
    params: Mapping[str, Any]
    is_refit: bool = True
    """False for the fit that the user asked for, whose callbacks must be the user's own."""

    def __call__(self, X: Table, y: Vector | None) -> Predictor:
        model = safe_clone(self.estimator)
        if isinstance(model, FrozenEstimator):  # its fit does nothing, but fails without tags
            return model
        params = with_own_callbacks(self.params) if self.is_refit else self.params
        model.fit(safe_to_pass(model, X), y, **params)
        return model

    def take(self, rows: np.ndarray, n_rows: int) -> Trainer:
        """Return the trainer for these of the ``n_rows`` rows that its parameters describe."""
        params = dict(self.params)
        for key, value in params.items():
            if own_name(key) == "group" and _are_query_sizes(value, n_rows):
                queries = queries_of_sizes(value)[rows]
                starts = np.flatnonzero(np.append(True, queries[1:] != queries[:-1]))
                params[key] = np.diff(starts, append=len(queries))
            elif _is_per_row(key, value, n_rows):
                params[key] = take_rows(value, rows)
        return replace(self, params=params)


TrainFunction = Callable[[Table, Vector], Predictor]


def _are_query_sizes(value: object, n_rows: int) -> bool:
    sizes = np.asarray(value)
    return sizes.ndim == 1 and sizes.dtype.kind in "iuf" and sizes.sum() == n_rows


def _is_per_row(key: str, value: object, n_rows: int) -> bool:
    name = own_name(key)
    if name.startswith("eval_") or name.endswith(("_val", "_eval_set")):
        return False  # a validation set is passed on whole, even if it is as long as X
    if isinstance(value, list | tuple):
        return len(value) == n_rows
    return getattr(value, "shape", ())[:1] == (n_rows,)
