"""Writing parameters as text. Every model's, strategy's and scorer's passes through `_text`."""

from __future__ import annotations

import functools
import hashlib
import inspect
from collections.abc import Collection, Mapping
from enum import Enum
from numbers import Number, Real

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

_DIGEST_LENGTH = 12
_MOST_ITEMS = 20  # a longer list is data rather than a setting
_MOST_CHARACTERS = 200  # and so is a longer text


def parameters_text(parameters: Mapping[str, object], *, is_key: bool = True) -> dict[str, str]:
    """Write each value, without an address or a table's rows.

    Parameters
    ----------
    is_key
        A key is equal for equal values in any process, and is never cut short. Saved reports are
        compared by such keys, so their text must not change. Other text is for readers: it gives
        only the size of what is large, and tells ``max_features=1.0`` from ``1``.
    """
    names = sorted(parameters) if is_key else parameters  # a pipeline's steps keep their order
    return {str(name): _text(parameters[name], is_key) for name in names}


def value_text(value: object) -> str:
    """Write one value as a key."""
    return _text(value, is_key=True)


def stated_parameters(estimator: BaseEstimator) -> dict[str, object]:
    try:
        return dict(estimator.get_params(deep=False))
    except (AttributeError, TypeError):  # a frozen model need not follow scikit-learn's rules
        return {}


def _text(value: object, is_key: bool) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if is_key and isinstance(value, pd.Series):
        value = dict(value.items())
    if is_key and isinstance(value, Real) and not isinstance(value, bool):
        return repr(float(value)).removesuffix(".0")  # -9 and -9.0 are one value
    if not is_key and isinstance(value, str) and len(value) > _MOST_CHARACTERS:
        return f"<text of {len(value):,} characters>"
    if value is None or isinstance(value, str | Number | Enum | range):
        return repr(value)
    if isinstance(value, Mapping | list | tuple | set | frozenset):
        return _collection_text(value, is_key)
    if is_key and isinstance(value, functools.partial):
        return _text(value.func, is_key) + _text([*value.args, value.keywords], is_key)
    if inspect.isroutine(value) or inspect.isclass(value):
        return _function_text(value, is_key)
    if hasattr(value, "get_params"):
        return _estimator_text(value, is_key)
    return _object_text(value, is_key)


def _collection_text(values: Collection[object], is_key: bool) -> str:
    is_table = bool(values) and all(isinstance(item, list) for item in values)
    if not is_key and (is_table or len(values) > _MOST_ITEMS):
        return f"<{type(values).__name__} of {len(values):,} items>"
    if isinstance(values, Mapping):
        items = [f"{_text(key, is_key)}: {_text(item, is_key)}" for key, item in values.items()]
    else:
        items = [_text(item, is_key) for item in values]
    if isinstance(values, Mapping | set | frozenset):
        return f"{{{', '.join(sorted(items))}}}"
    if isinstance(values, tuple) and not is_key:
        return f"({', '.join(items)})"
    return f"[{', '.join(items)}]"


def _function_text(function: object, is_key: bool) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    if name != "<lambda>" or not is_key:
        return name
    # Every lambda has this name, so its code must tell it from the others.
    code = function.__code__  # type: ignore[attr-defined]
    constants = [constant for constant in code.co_consts if not inspect.iscode(constant)]
    digest = hashlib.sha256(code.co_code + repr((constants, code.co_names)).encode())
    return f"lambda {digest.hexdigest()[:_DIGEST_LENGTH]}"


def _estimator_text(estimator: BaseEstimator, is_key: bool) -> str:
    """Readers get only the parameters that differ from the defaults."""
    kind, parameters = type(estimator), stated_parameters(estimator)
    if is_key:
        return kind.__name__ + _text(parameters, is_key)
    declared = inspect.signature(kind.__init__).parameters
    changed = []
    for name, value in parameters.items():
        text = _text(value, is_key)
        if name not in declared or text != _text(declared[name].default, is_key):
            changed.append(f"{name}={text}")
    return f"{kind.__name__}({', '.join(changed)})"


def _object_text(value: object, is_key: bool) -> str:
    kind = type(value).__name__
    if hasattr(value, "shape"):
        if is_key:
            return f"{kind} {str(joblib.hash(value))[:_DIGEST_LENGTH]}"
        return f"<{kind} of shape {value.shape}>"
    if not is_key:
        return f"<{kind}>"  # its repr could show anything
    if type(value).__repr__ is object.__repr__:
        return kind
    return " ".join(repr(value).split())
