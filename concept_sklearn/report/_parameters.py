"""A model's parameters as text for readers. A parameter can hold rows; the text does not."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Mapping, Sequence
from enum import Enum
from numbers import Number

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from .._libraries import Adapter, name_of_part

_MOST_ITEMS = 20  # a longer list is data rather than a setting
_MOST_CHARACTERS = 200  # and so is a longer text


def parameters_of(chain: Sequence[BaseEstimator]) -> dict[str, dict[str, str]]:
    """Return the parameters of a model and of each wrapper around it, by the part's name."""
    described: dict[str, dict[str, str]] = {}
    for part, inner in zip(chain, [*chain[1:], None], strict=True):
        if isinstance(part, Pipeline):
            parameters = dict(part.steps[:-1])
        else:
            parameters = _stated(part)
        if inner is not None:
            parameters.pop("estimator", None)  # it has an entry of its own
        name = name_of_part(part)
        while name in described:
            name += " (inner)"
        if parameters:
            described[name] = {str(key): _text(value) for key, value in parameters.items()}
    return described


def _stated(estimator: BaseEstimator) -> dict[str, object]:
    if isinstance(estimator, Adapter):  # its parameters are ours, not the model's
        return {}
    try:
        return dict(estimator.get_params(deep=False))
    except (AttributeError, TypeError):  # a frozen model need not follow scikit-learn's rules
        return {}


def _text(value: object) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str) and len(value) > _MOST_CHARACTERS:
        return f"<text of {len(value):,} characters>"
    if value is None or isinstance(value, str | Number | Enum | range):
        return repr(value)
    if inspect.isroutine(value) or inspect.isclass(value):
        return value.__name__
    if isinstance(value, dict | list | tuple | set | frozenset):
        return _collection_text(value)
    if hasattr(value, "get_params"):
        return _estimator_text(value)
    if hasattr(value, "shape"):
        return f"<{type(value).__name__} of shape {value.shape}>"
    return f"<{type(value).__name__}>"  # its repr could show anything


def _collection_text(values: Collection[object]) -> str:
    is_table = bool(values) and all(isinstance(item, list) for item in values)
    if is_table or len(values) > _MOST_ITEMS:
        return f"<{type(values).__name__} of {len(values):,} items>"
    if isinstance(values, Mapping):
        items = [f"{_text(key)}: {_text(item)}" for key, item in values.items()]
        return f"{{{', '.join(items)}}}"
    items = [_text(item) for item in values]
    if isinstance(values, set | frozenset):
        return f"{{{', '.join(sorted(items))}}}"
    if isinstance(values, tuple):
        return f"({', '.join(items)})"
    return f"[{', '.join(items)}]"


def _estimator_text(estimator: BaseEstimator) -> str:
    """Write a step or a member with the parameters that differ from its defaults."""
    declared = inspect.signature(type(estimator).__init__).parameters
    changed = []
    for name, value in _stated(estimator).items():
        text = _text(value)
        if name not in declared or text != _text(declared[name].default):
            changed.append(f"{name}={text}")
    return f"{name_of_part(estimator)}({', '.join(changed)})"
