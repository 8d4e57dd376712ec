"""Which input column each encoded column comes from, read from fitted structure.

Output names cannot be parsed for this: ``a`` = ``b_c`` and ``a_b`` = ``c`` both give ``a_b_c``.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from .._data import Table, column, copy_rows, labels_of, take_columns, take_rows
from ._probe import Untraceable, covering_rows, probe
from ._unwrap import transformers

# These give the same number of outputs for each input, in the inputs' order.
_EVENLY_SPREAD = {
    "Binarizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "OrdinalEncoder",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "SplineTransformer",
    "StandardScaler",
    "TargetEncoder",
}
# These look column-wise on complete rows, so probing could miss that they mix.
_MIXING = {"IterativeImputer", "KNNImputer"}


# Given a step of unknown structure, its input and its number of outputs, returns their sources.
_Prober = Callable[[BaseEstimator, Table, int], np.ndarray]


def trace(steps: Sequence[BaseEstimator], X: Table) -> np.ndarray:
    """Return the position in X of each encoded column's source, or raise ``Untraceable``."""
    sources, unread = _read(steps, X)
    if not unread:
        return sources
    rows = take_rows(X, covering_rows(X))
    return _trace_chain(steps, rows, lambda step, inputs, n_out: probe(step, inputs))


def steps_to_probe(steps: Sequence[BaseEstimator], X: Table) -> list[str]:
    """Name the steps whose structure is not known here. May raise ``Untraceable``."""
    return _read(steps, X)[1]


def _read(steps: Sequence[BaseEstimator], X: Table) -> tuple[np.ndarray, list[str]]:
    """Return the sources, and the steps that could not be read. With any, the sources are void."""
    unread = []

    def pass_over(step: BaseEstimator, inputs: Table, n_out: int) -> np.ndarray:
        unread.append(type(step).__name__)
        return np.zeros(n_out, dtype=int)

    # Two rows show every step's width.
    return _trace_chain(steps, take_rows(X, slice(0, 2)), pass_over), unread


def _trace_chain(steps: Sequence[BaseEstimator], X: Table, prober: _Prober) -> np.ndarray:
    sources = np.arange(_width(X))
    for step in steps:
        Z = step.transform(copy_rows(X))
        found = _trace_step(step, X, _width(Z), prober)
        if len(found) != _width(Z):
            raise Untraceable(f"{type(step).__name__} gives columns that cannot be traced")
        sources = sources[found]
        X = Z
    return sources


def _width(X: Table) -> int:
    shape = getattr(X, "shape", None) or np.shape(X)
    if len(shape) < 2:  # a single column, as text vectorisers take it
        return 1
    return shape[1]


def _trace_step(step: BaseEstimator, X: Table, n_out: int, prober: _Prober) -> np.ndarray:
    n_in = _width(X)
    kind = type(step)  # not isinstance: a subclass may transform in another way
    if n_in == 1:
        return np.zeros(n_out, dtype=int)
    if kind is FrozenEstimator:
        return _trace_step(step.estimator, X, n_out, prober)
    if kind is Pipeline:
        return _trace_chain(transformers(step.steps), X, prober)
    if kind is FeatureUnion:
        parts = [part for _, part in step.transformer_list if part != "drop"]
        # "passthrough" becomes an empty chain, which gives every column as it is.
        chains = [transformers([("", part)]) for part in parts]
        return np.concatenate([_trace_chain(chain, X, prober) for chain in chains])
    if kind is ColumnTransformer:
        return _trace_column_transformer(step, X, n_out, prober)
    if kind.__module__.startswith("sklearn."):
        if kind.__name__ in _MIXING:
            raise Untraceable(f"{kind.__name__} mixes columns")
        if (known := _from_structure(step, n_in, n_out)) is not None:
            return known
    return prober(step, X, n_out)


def _from_structure(step: BaseEstimator, n_in: int, n_out: int) -> np.ndarray | None:
    """Return the sources for a scikit-learn transformer, or None if it is not one known here."""
    name = type(step).__name__
    inputs = np.arange(n_in)
    if name in _EVENLY_SPREAD or (name == "FunctionTransformer" and step.func is None):
        return np.repeat(inputs, n_out // n_in)
    if isinstance(step, SelectorMixin):
        return step.get_support(indices=True)
    if name == "KBinsDiscretizer":
        if step.encode == "ordinal":
            return inputs
        return np.repeat(inputs, step.n_bins_)
    if name == "MissingIndicator":
        return step.features_
    if name == "SimpleImputer":
        return _imputer_sources(step, inputs, n_out)
    if name == "OneHotEncoder":
        return np.repeat(inputs, _one_hot_widths(step))
    return None


def _imputer_sources(imputer: BaseEstimator, inputs: np.ndarray, n_out: int) -> np.ndarray:
    flagged = np.zeros(0, dtype=int)
    if imputer.add_indicator:
        flagged = imputer.indicator_.features_
    if n_out - len(flagged) != len(inputs):  # it dropped the columns that were empty in training
        inputs = inputs[pd.notna(imputer.statistics_)]
    return np.concatenate([inputs, flagged])


def _one_hot_widths(encoder: BaseEstimator) -> list[int]:
    infrequent = getattr(encoder, "infrequent_categories_", None)
    widths = []
    for j, levels in enumerate(encoder.categories_):
        width = len(levels)
        if infrequent is not None and infrequent[j] is not None:
            width -= len(infrequent[j]) - 1  # they share one column
        if encoder.drop_idx_ is not None and encoder.drop_idx_[j] is not None:
            width -= 1
        widths.append(width)
    return widths


def _trace_column_transformer(
    step: ColumnTransformer, X: Table, n_out: int, prober: _Prober
) -> np.ndarray:
    positions = pd.Series(np.arange(X.shape[1]), index=labels_of(X))
    sources = np.zeros(n_out, dtype=int)
    for name, part, selection in step.transformers_:
        outputs = step.output_indices_[name]
        n_outputs = outputs.stop - outputs.start
        if n_outputs == 0:
            continue
        inputs = np.atleast_1d(_select(positions, selection))
        block = column(X, inputs[0]) if len(inputs) == 1 else take_columns(X, inputs)
        sources[outputs] = inputs[_trace_step(part, block, n_outputs, prober)]
    return sources


def _select(positions: pd.Series, selection: slice | ArrayLike) -> ArrayLike:
    """Apply a ColumnTransformer's choice of columns: by label, by position or by mask."""
    if isinstance(selection, slice):
        if isinstance(selection.start, str) or isinstance(selection.stop, str):
            return positions.loc[selection]
        return positions.to_numpy()[selection]
    keys = np.ravel(selection)
    if not any(isinstance(key, str) for key in keys):
        return positions.to_numpy()[keys]
    if isinstance(selection, tuple):  # pandas would read it as one label
        return positions.loc[list(selection)]
    return positions.loc[selection]
