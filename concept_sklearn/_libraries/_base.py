"""What a model library can tell about its estimators."""

from __future__ import annotations

import importlib
from collections.abc import Collection
from pathlib import Path
from typing import Protocol

import numpy as np
from sklearn.base import BaseEstimator

from .._data import NUMBERS, Form, Table, dense, dtypes_of
from .._support.errors import Unsupported, require
from .._trees import Reading
from ._adapter import Adapter
from ._origin import package_of
from ._purpose import Purpose


def as_numbers_but(X: Table, categorical: Collection[int]) -> dict[int, Form]:
    """Return `Library.column_forms` for the other columns, of a model that reads numbers there."""
    dtypes = enumerate(dtypes_of(X))
    return {j: NUMBERS for j, dtype in dtypes if dtype.kind == "O" and j not in categorical}


class Library(Protocol):
    """What one model library does its own way.

    Subclass it, set ``name``, and override what the library offers. Each default declines, which
    leaves the estimator to the methods that work for any model. Callers check raw outputs, trees
    and SHAP values against the model's own predictions before they use them.

    The library may not be installed, so import it only inside methods. ``Z`` stands for rows as
    the estimator takes them, after any Pipeline steps.
    """

    name: str
    """The module to import, such as "lightgbm"."""
    predicts_likeliest_class: bool = False
    """Whether its classifiers' ``predict`` does no more than pick the likeliest class."""
    takes_sparse_nan: bool = False
    """Whether its estimators accept NaN in a sparse matrix."""
    made_up_prefix: str | None = None
    """What it puts before a column's number, if it makes up names for an array's columns."""
    offset_parameter: str | None = None
    """The argument of its ``fit`` that takes an offset per row."""
    shap_differs_from_engine: bool = False
    """Whether `native_shap` follows rules of its own, so that the tree engine only predicts."""
    tree_speed: float = 1
    """How many times faster than the other libraries it predicts with trees of the same size."""

    def input_errors(self) -> tuple[type[Exception], ...]:
        """Return the exceptions with which its estimators refuse rows."""
        return ValueError, TypeError

    @property
    def distribution(self) -> str:
        """The name to install it by, under which a report lists its version."""
        return self.name

    @property
    def raw_source(self) -> str:
        """What `Output.source` calls `raw_output`. Pickles hold it, so it must never change."""
        return self.name

    def version(self) -> str:
        return getattr(importlib.import_module(self.name), "__version__", "unknown")

    def wrote(self, model: object) -> bool:
        """Whether the object's class, or one of its bases, comes from this library."""
        return any(package_of(cls) == self.name for cls in type(model).__mro__)

    def recognises(self, estimator: BaseEstimator) -> bool:
        if isinstance(estimator, Adapter):
            return estimator.library == self.name
        return self.wrote(estimator)

    def adapts(self, model: object) -> bool:
        """Whether this is one of its fitted objects that are no estimators, such as a booster."""
        return False

    def adapt(self, model: object) -> BaseEstimator:
        """Return such an object as an `Adapter`, or as a Pipeline that ends in one."""
        raise Unsupported(f"{self.name} has only estimators")

    def load(self, path: Path) -> object | None:
        """Return the model in a saved file, or None if it is not in this library's own format."""
        return None

    def purpose(self, estimator: BaseEstimator) -> Purpose:
        """Return what a fitted estimator's objective says that it predicts."""
        return Purpose()

    def check_targets(self, estimator: BaseEstimator, y: np.ndarray) -> None:
        """Raise if y is known not to be what the estimator predicts."""
        return

    def column_forms(self, estimator: BaseEstimator, X: Table) -> dict[int, Form]:
        """Return what a model that was fitted elsewhere remembers of a frame's columns.

        They are restored to that, since a file may have lost their categories or made new ones.
        """
        return {}

    def was_fitted_with_offset(self, estimator: BaseEstimator) -> bool | None:
        """Return None if the fitted estimator does not say."""
        return None

    def coefficients(self, estimator: BaseEstimator) -> tuple[np.ndarray, np.ndarray]:
        """Return a linear model's weights (columns, outputs) and intercepts."""
        is_linear = hasattr(estimator, "coef_") and hasattr(estimator, "intercept_")
        require(is_linear, f"{type(estimator).__name__} is not a linear model")
        return np.atleast_2d(dense(estimator.coef_)).T, np.ravel(estimator.intercept_).astype(float)

    def raw_output(self, estimator: BaseEstimator, Z: Table) -> np.ndarray:
        """Return the output before the link, such as log-odds: (rows,) or (rows, outputs)."""
        raise Unsupported(f"{type(estimator).__name__} has no raw output")

    def start_replaced_by_offset(self, estimator: BaseEstimator, Z: Table) -> np.ndarray | float:
        """Return the part of `raw_output` that the library leaves out given an offset."""
        return 0.0

    def has_own_threshold(self, estimator: BaseEstimator) -> bool:
        """Whether this classifier was told to decide at a probability other than one half."""
        return False

    def check_has_trees(self, estimator: BaseEstimator) -> None:
        """Raise `Unsupported` unless the estimator is a sum of trees.

        `read_trees` and `native_shap` are called only for estimators that pass.
        """
        raise Unsupported(f"{type(estimator).__name__} is not a tree model")

    def read_trees(self, estimator: BaseEstimator) -> Reading:
        """Return the trees for the tree engine. Raise `Unsupported` for what cannot be read."""
        raise Unsupported(f"the tree engine does not read {self.name} models")

    def native_shap(self, estimator: BaseEstimator, Z: Table) -> np.ndarray:
        """Return the library's own path-dependent SHAP values, with the expected value last.

        The shape is (rows, outputs, columns + 1), or that with the last two axes flattened.
        """
        raise Unsupported(f"{self.name} computes no SHAP values")
