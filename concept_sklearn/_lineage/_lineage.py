"""Which input columns each encoded column comes from, read from fitted structure.

Output names cannot be parsed for this: ``a`` = ``b_c`` and ``a_b`` = ``c`` both give ``a_b_c``.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from .._data import Table, column, copy_rows, labels_of, take_columns, take_rows
from .._libraries import OUR_PACKAGE, package_of, transformers
from ._probe import Untraceable, covering_rows, probe
from ._sources import Sources, one_source_each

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
# Every output of these reads every input. The imputers look column-wise on complete rows, so
# probing could miss that. For the others it would only be slow.
_MIXING = {
    *("IterativeImputer", "KNNImputer", "Normalizer", "Nystroem", "RBFSampler", "KMeans"),
    *("PCA", "IncrementalPCA", "KernelPCA", "TruncatedSVD", "FastICA", "FactorAnalysis"),
    *("GaussianRandomProjection", "LinearDiscriminantAnalysis"),
}
_MOST_LINKS = 2**24  # between one step's inputs and outputs: some 100 MB

# Given a step of unknown structure, its input and its number of outputs, returns what they read.
_Prober = Callable[[BaseEstimator, Table, int], sparse.csr_array]


def trace(steps: Sequence[BaseEstimator], X: Table) -> Sources:
    """Return the sources in X of each encoded column, or raise ``Untraceable``."""
    sources, unread = _read(steps, X)
    if not unread:
        return sources
    tracer = _Tracer(lambda step, inputs, n_out: probe(step, inputs))
    return tracer.sources(steps, take_rows(X, covering_rows(X)))


def unread_columns(steps: Sequence[BaseEstimator], X: Table) -> list[int]:
    """Return the positions of the columns that are known to reach no encoded column."""
    # Where a later step cannot be traced, the first may still show what it drops.
    for traced in (steps, steps[:1]):
        with suppress(Untraceable):
            return trace(traced, X).unread
    return []


def steps_to_probe(steps: Sequence[BaseEstimator], X: Table) -> list[str]:
    """Name the steps whose structure is not known here. May raise ``Untraceable``."""
    return _read(steps, X)[1]


def _read(steps: Sequence[BaseEstimator], X: Table) -> tuple[Sources, list[str]]:
    """Return the sources, and the steps that could not be read. With any, the sources are void."""
    unread = []

    def pass_over(step: BaseEstimator, inputs: Table, n_out: int) -> sparse.csr_array:
        unread.append(type(step).__name__)
        return sparse.csr_array((n_out, _width(inputs)), dtype=bool)

    # Two rows show every step's width.
    return _Tracer(pass_over).sources(steps, take_rows(X, slice(0, 2))), unread


@dataclass
class _Tracer:
    """Walks through nested steps. Each part gives the (outputs x inputs) pattern that it reads."""

    prober: _Prober
    mixing_steps: list[str] = field(default_factory=list)

    def sources(self, steps: Sequence[BaseEstimator], X: Table) -> Sources:
        reads = self._chain(steps, X)
        return Sources(reads, tuple(dict.fromkeys(self.mixing_steps)))

    def _chain(self, steps: Sequence[BaseEstimator], X: Table) -> sparse.csr_array:
        reads = one_source_each(np.arange(_width(X)), _width(X))
        for step in steps:
            Z = step.transform(copy_rows(X))
            own = self._step(step, X, _width(Z))
            if own.shape != (_width(Z), _width(X)):
                raise Untraceable(f"{type(step).__name__} gives columns that cannot be traced")
            reads = own @ reads
            X = Z
        return reads

    def _step(self, step: BaseEstimator, X: Table, n_out: int) -> sparse.csr_array:
        kind = type(step)  # not isinstance: a subclass may transform in another way
        if _width(X) == 1:
            return one_source_each(np.zeros(n_out), 1)
        if kind is FrozenEstimator:
            return self._step(step.estimator, X, n_out)
        if kind is Pipeline:
            return self._chain(transformers(step.steps), X)
        if kind is FeatureUnion:
            parts = [part for _, part in step.transformer_list if part != "drop"]
            # "passthrough" becomes an empty chain, which gives every column as it is.
            chains = [self._chain(transformers([("", part)]), X) for part in parts]
            return sparse.vstack(chains, format="csr")
        if kind is ColumnTransformer:
            return self._column_transformer(step, X)
        reads = _known_pattern(step, _width(X), n_out)
        if reads is None:
            reads = self.prober(step, X, n_out)
        if (np.diff(reads.indptr) > 1).any():
            self.mixing_steps.append(kind.__name__)
        return reads

    def _column_transformer(self, step: ColumnTransformer, X: Table) -> sparse.csr_array:
        positions = pd.Series(np.arange(X.shape[1]), index=labels_of(X))
        parts = []  # its outputs come in the order of its transformers
        for name, part, selection in step.transformers_:
            outputs = step.output_indices_[name]
            n_outputs = outputs.stop - outputs.start
            if n_outputs == 0:
                continue
            inputs = np.atleast_1d(_select(positions, selection))
            block = column(X, inputs[0]) if len(inputs) == 1 else take_columns(X, inputs)
            parts.append(self._step(part, block, n_outputs) @ one_source_each(inputs, X.shape[1]))
        return sparse.vstack(parts, format="csr")


def _width(X: Table) -> int:
    shape = getattr(X, "shape", None) or np.shape(X)
    if len(shape) < 2:  # a single column, as text vectorisers take it
        return 1
    return shape[1]


def _known_pattern(step: BaseEstimator, n_in: int, n_out: int) -> sparse.csr_array | None:
    """Return what a scikit-learn transformer reads, or None if it is not one known here."""
    name = type(step).__name__
    package = package_of(type(step))
    if package == OUR_PACKAGE and hasattr(step, "_output_sources"):
        return one_source_each(step._output_sources(), n_in)  # noqa: SLF001, hidden from users
    if package != "sklearn":
        return None
    if name == "PolynomialFeatures":
        return sparse.csr_array(step.powers_ > 0)
    if name in _MIXING:
        if n_out * n_in > _MOST_LINKS:
            raise Untraceable(f"{name} mixes too many columns")
        return sparse.csr_array(np.ones((n_out, n_in), dtype=bool))
    positions = _from_structure(step, n_in, n_out)
    return None if positions is None else one_source_each(positions, n_in)


def _from_structure(step: BaseEstimator, n_in: int, n_out: int) -> np.ndarray | None:
    """Return each output's one source, or None if the step is not known to have such."""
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
