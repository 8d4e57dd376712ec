"""Telling a library's code, whose behaviour is known, from a user's, which can do anything."""

from __future__ import annotations

import numpy as np

from .._data import Table, copy_rows
from ._adapter import Adapter
from ._origin import OUR_PACKAGE, package_of
from ._registry import LIBRARIES, is_tree_model
from ._types import METHODS, Predictor
from ._unwrap import steps_before, wrappers_of


def _is_known(code: object) -> bool:
    return _is_known_package(package_of(code))


def _is_known_package(name: str) -> bool:
    return name == OUR_PACKAGE or any(library.name == name for library in LIBRARIES)


def is_library_code(estimator: object) -> bool:
    """Whether a model library that is known here wrote the estimator's class."""
    return any(library.name == package_of(type(estimator)) for library in LIBRARIES)


def has_own_code(model: Predictor) -> bool:
    """Whether a user wrote a prediction method of the model, or of a wrapper around it.

    Such code may hold a rule for a few rows, so no sample of rows can speak for it.
    """
    methods = (getattr(part, name, None) for part in wrappers_of(model) for name in METHODS)
    return any(method is not None and not _is_known(method) for method in methods)


def is_unaltered(model: Predictor) -> bool:
    """Whether the model and its wrappers are exactly a library's: no subclass, and no patch."""
    parts = wrappers_of(model)
    if isinstance(parts[-1], Adapter):
        parts.append(parts[-1].model)
    return all(_is_known(type(part)) and not _is_patched(part) for part in parts)


def _is_patched(part: object) -> bool:
    kind = type(part)
    if any(callable(getattr(kind, name, None)) for name in getattr(part, "__dict__", ())):
        return True
    # A decorator can copy a method's `__module__`, but not the module that its code runs in.
    methods = (getattr(part, name) for name in METHODS if hasattr(part, name))
    modules = (getattr(method, "__globals__", {}).get("__name__", "") for method in methods)
    return not all(_is_known_package(module.partition(".")[0]) for module in modules)


def overruled_rows(estimator: Predictor, Z: Table) -> np.ndarray:
    """Return the positions of the rows for which a subclass changes its library's answer."""
    is_overruled = np.zeros(np.shape(Z)[0], dtype=bool)
    for name in METHODS:
        inherited = (getattr(base, name, None) for base in type(estimator).__mro__)
        original = next((method for method in inherited if _is_known(method)), None)
        own = getattr(estimator, name, None)
        if original is None or own is None or _is_known(own):
            continue
        ours, theirs = np.asarray(own(copy_rows(Z))), np.asarray(original(estimator, copy_rows(Z)))
        if ours.shape == theirs.shape:
            is_overruled |= (ours != theirs).reshape(len(ours), -1).any(axis=1)
    return np.flatnonzero(is_overruled)


def safe_to_pass(model: Predictor, X: Table) -> Table:
    """Return a copy of X, unless the model is known to leave its input as it is.

    Steps and estimators may work in place, at any depth of wrappers. Libraries' trees never do.
    """
    chain = wrappers_of(model)
    if steps_before(chain) or has_own_code(model) or not is_tree_model(chain[-1]):
        return copy_rows(X)
    return X
