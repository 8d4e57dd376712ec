"""statsmodels. Fitted results become a Pipeline: the design matrix, then a linear model.

A model whose terms each come from one column then gets the linear paths, as any Pipeline does.
"""

from __future__ import annotations

import re
from collections.abc import Hashable
from contextlib import suppress
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from .._data import Table, column, dense, labels_of, take_columns
from .._support.errors import require
from .._support.messages import listed
from .._support.stored import Stored
from ._adapter import Adapter
from ._base import Library
from ._origin import is_a
from ._purpose import Kind, Purpose

if TYPE_CHECKING:
    from statsmodels.base.model import Results

# By the names of the models' base classes, the first that matches.
_KINDS: dict[str, Kind] = {
    "BinaryModel": "binary",
    "QuantReg": "quantile",
    "PHReg": "survival",
    "RegressionModel": "regression",
    "GLM": "regression",
    "CountModel": "regression",
    "RLM": "regression",
    "MixedLM": "regression",
    "BetaModel": "regression",
}
_MADE_UP_NAME = re.compile(r"const|x\d+")  # for the columns of an array
_LEVEL_NAME = re.compile(r".+?\[(.*)\]")  # a formula's column for one level, as in "y[True]"


class Statsmodels(Library):
    name = "statsmodels"

    def adapts(self, model: object) -> bool:
        return self.wrote(model) and not hasattr(model, "get_params")

    def adapt(self, model: Results) -> Pipeline:
        if not hasattr(model, "model"):
            raise TypeError(f"Pass the results of {type(model).__name__}.fit(), not the model.")
        return Pipeline(
            [
                ("design", StatsmodelsDesign(model)),
                ("model", StatsmodelsModel(model, _purpose(model))),
            ]
        )

    def was_fitted_with_offset(self, estimator: BaseEstimator) -> bool | None:
        if not isinstance(estimator, StatsmodelsModel):
            return None
        parts = (getattr(estimator.model.model, name, None) for name in ("offset", "exposure"))
        return any(part is not None and np.any(part) for part in parts)

    def raw_output(self, estimator: BaseEstimator, Z: Table) -> np.ndarray:
        weights, intercept = self.coefficients(estimator)
        return dense(Z) @ weights + intercept

    def coefficients(self, estimator: BaseEstimator) -> tuple[np.ndarray, np.ndarray]:
        require(
            isinstance(estimator, StatsmodelsModel),
            f"{type(estimator).__name__} is not a linear model",
        )
        results = estimator.model
        # Parameters of the variance, such as a negative binomial's alpha, come after these.
        weights = np.asarray(results.params)[: _n_terms(results)].reshape(_n_terms(results), -1)
        if is_a(results.model, "MultinomialModel"):  # the first class is the reference
            weights = np.hstack([np.zeros((len(weights), 1)), weights])
        position, value = _constant(results)
        if position is None:
            return weights, np.zeros(weights.shape[1])
        return np.delete(weights, position, axis=0), value * weights[position]


class StatsmodelsDesign(Stored, BaseEstimator):
    """Gives the design matrix without its constant, which comes from no column."""

    def __init__(self, results: Results) -> None:
        self.results = results

    def fit(self, X: Table, y: object = None) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def transform(self, X: Table) -> np.ndarray:
        results, labels = self.results, labels_of(X)
        position, _ = _constant(results)
        if getattr(results.model, "formula", None) is not None:
            return _without(_from_formula(results, X), position)

        fitted = _fitted_names(results)
        if fitted is not None and labels is not None:
            names = [name for j, name in enumerate(fitted) if j != position]
            if absent := [name for name in names if name not in labels]:
                raise ValueError(f"The model was fitted on {listed(absent)}, which X lacks.")
            return dense(take_columns(X, [labels.index(name) for name in names]))
        n_terms = _n_terms(results)
        if X.shape[1] == n_terms:
            return _without(dense(X), position)
        if position is None or X.shape[1] != n_terms - 1:
            raise ValueError(f"X has {X.shape[1]} columns, but the model has {n_terms} terms.")
        return dense(X)


class StatsmodelsModel(Adapter["Results"]):
    """Fitted statsmodels results, which take what `StatsmodelsDesign` gives."""

    library = "statsmodels"

    def respond(self, X: Table) -> np.ndarray:
        results, matrix = self.model, dense(X)
        position, value = _constant(results)
        if position is not None:
            matrix = np.insert(matrix, position, value, axis=1)
        if is_a(results.model, "PHReg"):
            return results.predict(exog=matrix, transform=False, pred_type="hr").predicted_values
        return np.asarray(results.predict(matrix, transform=False))


def _purpose(results: Results) -> Purpose:
    model = results.model
    if is_a(model, "MultinomialModel"):
        return Purpose("multiclass", n_classes=int(model.J), labels=_labels(results))
    if is_a(model, "GLM") and type(model.family).__name__ == "Binomial":
        if len(labels := _labels(results)) == 2:
            # Given labels that are no numbers, even False and True, it predicts the first.
            return Purpose("binary", labels=labels[::-1])
        # It also fits proportions. Results that hold no data do not say which.
        if model.endog is None:
            return Purpose()
        return Purpose("binary" if np.isin(model.endog, (0, 1)).all() else "regression")
    kind = next((kind for name, kind in _KINDS.items() if is_a(model, name)), None)
    if kind is None or is_a(model, "GenericZeroInflated") or is_a(model, "GLMGam"):
        raise TypeError(
            f"The predictions of {type(model).__name__} need more than its design matrix. Pass "
            "as_estimator a function of X that calls its predict."
        )
    if kind == "quantile":
        return Purpose("quantile", quantiles=(float(results.q),))
    return Purpose(kind)


def _labels(results: Results) -> tuple[Hashable, ...]:
    """Return the levels of y in statsmodels' order, if it encoded them itself."""
    model = results.model
    names = model.data.ynames
    if isinstance(names, str):
        texts = list(getattr(model, "_ynames_map", {}).values())  # only a multinomial model has it
    else:
        matches = (_LEVEL_NAME.fullmatch(str(name)) for name in names)
        texts = [match[1] for match in matches if match]
    # It keeps them only as text. If they are read back wrongly, y is refused for not matching.
    if texts == ["False", "True"]:
        return False, True
    with suppress(ValueError):
        return tuple(pd.to_numeric(texts).tolist())
    return tuple(texts)


def _fitted_names(results: Results) -> list[Hashable] | None:
    """Return the names of the columns that it was fitted on, or None for an array."""
    data = results.model.data
    if isinstance(data.orig_exog, pd.DataFrame | pd.Series):
        return list(pd.DataFrame(data.orig_exog).columns)
    if data.orig_exog is not None:
        return None
    names = data.xnames[: _n_terms(results)]  # all that is left after remove_data
    if all(_MADE_UP_NAME.fullmatch(str(name)) for name in names):
        return None
    return names


def _n_terms(results: Results) -> int:
    model = results.model
    if model.exog is None:  # after remove_data
        return len(results.params) - getattr(model, "k_extra", 0)
    return model.exog.shape[1]


def _constant(results: Results) -> tuple[int | None, float]:
    """Return the position of the constant in the design matrix, if it has one, and its value."""
    position, exog = results.model.data.const_idx, results.model.exog
    if position is None or exog is None:
        return position, 1.0
    return int(position), float(exog[0, position])


def _without(matrix: np.ndarray, position: int | None) -> np.ndarray:
    return matrix if position is None else np.delete(matrix, position, axis=1)


def _from_formula(results: Results, X: Table) -> np.ndarray:
    labels = labels_of(X)
    if labels is None:
        raise ValueError("A model with a formula goes by column names. Pass a DataFrame.")
    # A fresh index, by which statsmodels puts back the rows that have a missing value.
    cells = {label: column(X, j).reset_index(drop=True) for j, label in enumerate(labels)}
    try:
        # Only this knows both of the formula engines that statsmodels may have used.
        matrix, _ = results._transform_predict_exog(pd.DataFrame(cells))  # noqa: SLF001
    except Exception as error:  # each engine has its own, and a formula may call anything
        cause = error.__cause__ or error
        raise ValueError(f"The model's formula cannot be applied to X: {cause}") from error
    matrix = np.asarray(matrix, dtype=float)
    if n_incomplete := int(np.isnan(matrix).any(axis=1).sum()):
        raise ValueError(
            f"The model's formula has no value for {n_incomplete} rows, in which a column is NaN. "
            "Drop or fill those rows."
        )
    # Some models, such as Cox's, take the formula's intercept out again.
    return matrix[:, -_n_terms(results) :]
