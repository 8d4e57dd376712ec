"""The names under which models take an offset, and handing each model the form that it takes."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from .._data import Vector, log_of_exposure
from .._libraries import Predictor, library_of, wrappers_of, wraps_frozen
from ._fit_params import OFFSET_NAMES, own_name, parameter_in, requests_of_fit

_GENERAL = ("offset", "exposure")  # which fit takes for any model
# glum's predict takes weights too, but multiplies by them, which y is not.
_WEIGHTS = ("sample_weight", "weights")


def arguments_of(model: object, method: str) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(getattr(model, method)).parameters
    except (AttributeError, TypeError, ValueError):  # no such method, or a compiled one
        return {}


def offset_argument(model: object, method: str) -> str | None:
    """Return the argument by which one of the model's methods takes an offset or an exposure."""
    arguments = arguments_of(model, method)
    return next((name for name in OFFSET_NAMES if name in arguments), None)


def in_form_of(argument: str, offset: Vector) -> np.ndarray:
    """Return an offset as that argument wants it."""
    values = np.array(offset, dtype=float)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    return np.exp(values) if argument == "exposure" else values


def general_offsets(params: Mapping[str, Any], estimator: BaseEstimator) -> dict[str, Vector]:
    """Return ``offset`` and ``exposure``, unless they are aliases of something, such as weights."""
    aliases = {key for name, key in _requests(estimator).items() if key != name}
    names = [name for name in _GENERAL if name not in aliases]
    return {name: params[name] for name in names if params.get(name) is not None}


def with_own_offset(params: Mapping[str, Any], estimator: BaseEstimator) -> dict[str, Any]:
    """Replace ``offset`` or ``exposure`` by the parameter that this estimator's ``fit`` takes."""
    rest = {key: value for key, value in params.items() if value is not None or key not in _GENERAL}
    general = general_offsets(params, estimator)
    if not general:
        return rest
    given, values = next(iter(general.items()))
    for key, value in rest.items():
        if key != given and own_name(key) in OFFSET_NAMES and value is not None:
            raise ValueError(f"{given} and {key} are two forms of one offset. Pass only one.")
    offset = log_of_exposure(values) if given == "exposure" else values
    del rest[given]
    if wraps_frozen(estimator):
        return rest

    address, taker = _find_taker(estimator)
    argument = _argument_of_fit(taker)
    if given in arguments_of(taker, "fit") or (argument is None and _takes_any_keyword(taker)):
        argument = given
    if argument is None:
        raise ValueError(
            f"{type(taker).__name__}.fit takes no offset or exposure. Choose a model that does, "
            "such as LightGBM. Or, for counts, fit on y / exposure with sample_weight=exposure; "
            "to score the counts, pass that fitted model in FrozenEstimator, with exposure=."
        )
    if argument != given:
        values = in_form_of(argument, offset)
    if not get_config()["enable_metadata_routing"]:
        return rest | {address + argument: values}
    requests = _requests(estimator)
    if given in requests:  # an earlier step may want it too
        rest[given] = params[given]
    return rest | {requests.get(argument, argument): values}


def offset_in(params: Mapping[str, Any], model: Predictor) -> Vector | None:
    """Return the offset, on the link's scale, among the parameters that the model was fitted with.

    The final step's parameters must be there under their own names: see `with_final_names`.
    """
    own = _argument_of_fit(wrappers_of(model)[-1])
    # Behind an opaque wrapper the library is unknown. CatBoost's "baseline" is then too common a
    # word to go by, unlike these.
    names = {"init_score", "base_margin"}
    if own is not None and own not in _GENERAL:
        names.add(own)
    if (offset := parameter_in(params, names)) is not None:
        return offset
    general = general_offsets(params, model)
    if "exposure" in general:
        return log_of_exposure(general["exposure"])
    return general.get("offset")


def other_row_argument(params: Mapping[str, Any], model: Predictor, n_rows: int) -> str | None:
    """Return the argument of ``predict``, of no known name, that ``fit`` was given for each row."""
    final = wrappers_of(model)[-1]
    names = [
        name
        for name in list(arguments_of(final, "predict"))[1:]
        if name not in (*OFFSET_NAMES, *_WEIGHTS)
        and hasattr(params.get(name), "__len__")
        and len(params[name]) == n_rows
    ]
    if not names:
        return None
    is_numeric = np.asarray(params[names[0]]).dtype.kind in "biuf"
    if len(names) > 1 or not is_numeric or offset_in(params, model) is not None:
        raise ValueError(
            f"{type(final).__name__}.predict takes {names[0]} for each row, but a scored "
            "prediction can be given only one numeric value beside X. Make it a column of X."
        )
    return names[0]


def _requests(estimator: BaseEstimator) -> dict[str, str]:
    if not get_config()["enable_metadata_routing"] or wraps_frozen(estimator):
        return {}
    return dict(requests_of_fit(get_routing_for_object(estimator)))


def _argument_of_fit(estimator: BaseEstimator) -> str | None:
    return library_of(estimator).offset_parameter or offset_argument(estimator, "fit")


def _takes_any_keyword(estimator: BaseEstimator) -> bool:
    return any(each.kind is each.VAR_KEYWORD for each in arguments_of(estimator, "fit").values())


def _find_taker(estimator: BaseEstimator) -> tuple[str, BaseEstimator]:
    """Return the part of an unfitted estimator that would take an offset, and its address."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        address, taker = _find_taker(last)
        return f"{name}__{address}", taker
    inner = getattr(estimator, "estimator", None)
    if inner is not None and _argument_of_fit(estimator) is None and _takes_any_keyword(estimator):
        return _find_taker(inner)  # such as a search, which passes parameters on as they are
    return "", estimator
