"""Which input column each encoded column comes from, read from fitted structure.

Output names cannot be parsed for this: ``a`` = ``b_c`` and ``a_b`` = ``c`` both give ``a_b_c``.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from .._data import column, copy_rows, labels_of, take_columns, take_rows
from ._probe import Untraceable, covering_rows, probe
from ._unwrap import transformers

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


class _NeedsProbing(Exception):
    pass


def trace(steps: Sequence[Any], X: Any) -> np.ndarray:
    """Return the position in X of each encoded column's source, or raise ``Untraceable``."""
    try:
        return _chain(steps, take_rows(X, slice(0, 2)), may_probe=False)
    except _NeedsProbing:
        return _chain(steps, take_rows(X, covering_rows(X)), may_probe=True)


def _chain(steps: Sequence[Any], X: Any, may_probe: bool) -> np.ndarray:
    sources = np.arange(_width(X))
    for step in steps:
        Z = step.transform(copy_rows(X))
        found = _step(step, X, _width(Z), may_probe)
        if len(found) != _width(Z):
            raise Untraceable(f"{type(step).__name__} gives columns that cannot be traced")
        sources, X = sources[found], Z
    return sources


def _width(X: Any) -> int:
    shape = getattr(X, "shape", None) or np.shape(X)
    return shape[1] if len(shape) > 1 else 1


def _step(step: Any, X: Any, n_out: int, may_probe: bool) -> np.ndarray:
    n_in, kind = _width(X), type(step)
    if n_in == 1:
        return np.zeros(n_out, dtype=int)
    if kind is FrozenEstimator:
        return _step(step.estimator, X, n_out, may_probe)
    if kind is Pipeline:
        return _chain(transformers(step.steps), X, may_probe)
    if kind is FeatureUnion:
        parts = [part for _, part in step.transformer_list if part != "drop"]
        return np.concatenate([_chain(transformers([("", p)]), X, may_probe) for p in parts])
    if kind is ColumnTransformer:
        return _column_transformer(step, X, n_out, may_probe)
    if kind.__module__.startswith("sklearn."):
        if kind.__name__ in _MIXING:
            raise Untraceable(f"{kind.__name__} mixes columns")
        if (known := _known(step, n_in, n_out)) is not None:
            return known
    if not may_probe:
        raise _NeedsProbing
    return probe(step, X)


def _known(step: Any, n_in: int, n_out: int) -> np.ndarray | None:
    name, inputs = type(step).__name__, np.arange(n_in)
    if name in _EVENLY_SPREAD or (name == "FunctionTransformer" and step.func is None):
        return np.repeat(inputs, n_out // n_in)
    if isinstance(step, SelectorMixin):
        return step.get_support(indices=True)
    if name == "KBinsDiscretizer":
        return inputs if step.encode == "ordinal" else np.repeat(inputs, step.n_bins_)
    if name == "MissingIndicator":
        return step.features_
    if name == "SimpleImputer":
        flags = step.indicator_.features_ if step.add_indicator else inputs[:0]
        kept = inputs if n_out - len(flags) == n_in else inputs[pd.notna(step.statistics_)]
        return np.concatenate([kept, flags])
    if name == "OneHotEncoder":
        rare = getattr(step, "infrequent_categories_", [None] * n_in)
        dropped = [None] * n_in if step.drop_idx_ is None else step.drop_idx_
        widths = [
            len(levels) - (0 if merged is None else len(merged) - 1) - (drop is not None)
            for levels, merged, drop in zip(step.categories_, rare, dropped, strict=True)
        ]
        return np.repeat(inputs, widths)
    return None


def _column_transformer(step: Any, X: Any, n_out: int, may_probe: bool) -> np.ndarray:
    positions = pd.Series(np.arange(X.shape[1]), index=labels_of(X))
    sources = np.zeros(n_out, dtype=int)
    for name, part, chosen in step.transformers_:
        outputs = step.output_indices_[name]
        if outputs.start == outputs.stop:
            continue
        keys = [chosen.start, chosen.stop] if isinstance(chosen, slice) else np.ravel(chosen)
        if any(isinstance(key, str) for key in keys):
            inputs = positions.loc[list(chosen) if isinstance(chosen, tuple) else chosen]
        else:
            inputs = positions.to_numpy()[chosen if isinstance(chosen, slice) else keys]
        inputs = np.atleast_1d(inputs)
        block = column(X, inputs[0]) if len(inputs) == 1 else take_columns(X, inputs)
        sources[outputs] = inputs[_step(part, block, outputs.stop - outputs.start, may_probe)]
    return sources
