"""Writing a parameter's value as text that is equal for equal values, in any process."""

from __future__ import annotations

import functools
import hashlib
import inspect
from collections.abc import Mapping
from numbers import Real

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

_DIGEST_LENGTH = 12


def parameters_text(parameters: Mapping[str, object]) -> dict[str, str]:
    return {name: value_text(value) for name, value in sorted(parameters.items())}


def value_text(value: object) -> str:
    """Unlike ``repr``, it holds no address, no table's rows, and is never cut short."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bool):
        return repr(value)
    if isinstance(value, Real):
        return repr(float(value)).removesuffix(".0")  # -9 and -9.0 are one value
    if isinstance(value, Mapping | pd.Series):
        items = sorted(f"{value_text(key)}: {value_text(item)}" for key, item in value.items())
        return f"{{{', '.join(items)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(value_text, value)))}}}"
    if isinstance(value, functools.partial):
        return f"{value_text(value.func)}{value_text([*value.args, value.keywords])}"
    if inspect.isroutine(value) or inspect.isclass(value):
        return _function_text(value)
    if isinstance(value, BaseEstimator):
        return f"{type(value).__name__}{value_text(value.get_params(deep=False))}"
    if hasattr(value, "shape"):
        return f"{type(value).__name__} {str(joblib.hash(value))[:_DIGEST_LENGTH]}"
    if type(value).__repr__ is object.__repr__:
        return type(value).__name__
    return " ".join(repr(value).split())


def _function_text(function: object) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    if name != "<lambda>":
        return name
    # Every lambda has this name, so its code must tell it from the others.
    code = function.__code__  # type: ignore[attr-defined]
    constants = [constant for constant in code.co_consts if not inspect.iscode(constant)]
    digest = hashlib.sha256(code.co_code + repr((constants, code.co_names)).encode())
    return f"lambda {digest.hexdigest()[:_DIGEST_LENGTH]}"
