"""What the parameters of ``fit`` say about the rows, and how they are kept for later fits."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import RFECV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter, get_routing_for_object

from .._data import Vector, copy_rows, is_sparse, labels_of
from .._libraries import LIBRARIES

# An exposure is the exponential of an offset. The others are on the link's scale.
OFFSET_NAMES = (
    "offset",
    "exposure",
    *(library.offset_parameter for library in LIBRARIES if library.offset_parameter),
)
# A frozen model is not fitted, so these only describe the rows that it will be scored on.
FROZEN_PARAMETERS = {"sample_weight", "groups", *OFFSET_NAMES}
_CALLBACKS = ("callbacks", "callback", "monitor")


def own_name(key: str) -> str:
    """Return a parameter's name without the Pipeline steps that it is addressed to."""
    return key.rpartition("__")[2]


def with_final_names(params: Mapping[str, Any], estimator: BaseEstimator) -> dict[str, Any]:
    """Add the parameters under the names by which the final step gets them.

    `parameter_in` then finds that step's weights, whatever their alias and the other steps' are.
    """
    named = dict(params)
    if get_config()["enable_metadata_routing"]:
        for name, key in requests_of_fit(get_routing_for_object(estimator)):
            if params.get(key) is not None:
                named[name] = params[key]
        return named
    address = _address_of_final_step(estimator)
    for key, value in params.items():
        if key.startswith(address):
            named[key.removeprefix(address)] = value
    return named


def requests_of_fit(routing: MetadataRequest | MetadataRouter) -> Iterator[tuple[str, str]]:
    """Yield each name that some ``fit`` requests, and the user's key for it, in order of steps."""
    if isinstance(routing, MetadataRouter):
        for _, child in routing:
            yield from requests_of_fit(child.router)
        return
    for name, alias in routing.fit.requests.items():
        if alias is True:
            yield name, name
        elif isinstance(alias, str):
            yield name, alias


def _address_of_final_step(estimator: BaseEstimator) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_address_of_final_step(last)}"
    if hasattr(estimator, "estimator"):  # such as a search, which passes parameters on as they are
        return _address_of_final_step(estimator.estimator)
    return ""


def parameter_in(params: Mapping[str, Any], names: Collection[str]) -> Vector | None:
    """Return the outermost parameter of one of these names."""
    keys = [key for key, value in params.items() if own_name(key) in names and value is not None]
    return params[min(keys, key=len)] if keys else None


def queries_in(params: Mapping[str, Any]) -> np.ndarray | None:
    """Return each row's query, from a ranker's parameters: labels, or the queries' sizes."""
    if (labels := parameter_in(params, ["qid", "group_id"])) is not None:
        return np.array(labels)
    if (sizes := parameter_in(params, ["group"])) is not None:
        return queries_of_sizes(sizes)
    return None


def queries_of_sizes(sizes: Vector) -> np.ndarray:
    counts = np.asarray(sizes, dtype=int)
    return np.repeat(np.arange(len(counts)), counts)


def takes_groups(estimator: BaseEstimator) -> bool:
    """Whether ``groups`` can be passed to this estimator's ``fit`` without metadata routing."""
    if getattr(type(estimator), "_delegates", False):  # one of this library's wrappers
        return hasattr(estimator, "_splits_by_groups") or takes_groups(estimator.estimator)
    parameters = inspect.signature(estimator.fit).parameters
    is_search = hasattr(estimator, "cv") and hasattr(estimator, "refit")
    if "groups" in parameters or is_search or isinstance(estimator, RFECV):
        return True
    # scikit-learn's other meta-estimators pass any keyword on, to a model that will refuse it.
    if isinstance(estimator, Pipeline) or estimator.fit.__module__.startswith("sklearn."):
        return False
    return any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def snapshot(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters as they are now: the caller, or a first fit, may change them."""
    kept = {key: _copy_data(value) for key, value in params.items()}
    with suppress(ValueError):  # a callback that cannot be copied is refused only by a refit
        kept = with_own_callbacks(kept)
    return kept


def _copy_data(value: object) -> object:
    """Copy arrays, also inside an ``eval_set``. A library's own container may refuse a copy."""
    if isinstance(value, list | tuple) and type(value) in (list, tuple):
        return type(value)(_copy_data(item) for item in value)
    is_array = isinstance(value, np.ndarray | pd.Series) or hasattr(value, "to_numpy")
    if is_array or is_sparse(value) or labels_of(value) is not None:
        return copy_rows(value)
    return value


def with_own_callbacks(params: Mapping[str, Any]) -> dict[str, Any]:
    """Copy the callbacks. Early stopping keeps a best score, which fits must not share."""
    result = dict(params)
    for key in params:
        if own_name(key) not in _CALLBACKS:
            continue
        try:
            result[key] = copy.deepcopy(params[key])
        except TypeError as error:
            raise ValueError(
                f"Each refit needs its own copy of {key}, and it cannot be copied ({error}). Fit "
                "without that callback, or pass held-out X and y and do not retrain."
            ) from error
    return result
