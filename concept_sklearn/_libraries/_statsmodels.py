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
from scipy.stats import ks_2samp
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from .._data import Table, column, dense, labels_of, take_columns
from .._support.errors import require
from .._support.messages import listed
from .._support.stored import State, Stored
from ._adapter import Adapter
from ._base import Library
from ._origin import is_a
from ._purpose import Kind, Purpose, tweedie_purpose
from ._tweedie import power_by_name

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
_CONSTANT_NAMES = ("const", "Intercept")  # as add_constant and a formula name it
# A Kolmogorov-Smirnov distance times the root of the rows, which chance seldom exceeds.
_CHANCE_DISTANCE = 1.36
_LEVEL_NAME = re.compile(r".+?\[(.*)\]")  # a formula's column for one level, as in "y[True]"


class Statsmodels(Library):
    name = "statsmodels"

    def adapts(self, model: object) -> bool:
        return self.wrote(model) and not hasattr(model, "get_params")

    def adapt(self, model: Results) -> Pipeline:
        if not hasattr(model, "model"):
            raise TypeError(f"Pass the results of {type(model).__name__}.fit(), not the model.")
        purpose = _purpose(model)
        keeps_constant = not _is_named_constant(model)
        return Pipeline(
            [
                ("design", StatsmodelsDesign(model, keeps_constant)),
                ("model", StatsmodelsModel(model, purpose, keeps_constant=keeps_constant)),
            ]
        )

    def check_targets(self, estimator: BaseEstimator, y: np.ndarray) -> None:
        if isinstance(estimator, StatsmodelsModel) and not estimator.is_classifier:
            _check_is_transformed(estimator.model, y)

    def was_fitted_with_offset(self, estimator: BaseEstimator) -> bool | None:
        if not isinstance(estimator, StatsmodelsModel):
            return None
        model = estimator.model.model
        parts = (getattr(model, name, None) for name in ("offset", "exposure"))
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
        if position is None or estimator.keeps_constant:
            return weights, np.zeros(weights.shape[1])
        return np.delete(weights, position, axis=0), value * weights[position]


class StatsmodelsDesign(Stored, BaseEstimator):
    """Gives the design matrix, without a constant that is known to come from no column.

    statsmodels also takes for its constant a column that only happened not to vary in training.
    With ``keeps_constant`` it is read from X, and filled in only where X lacks it.
    """

    def __init__(self, results: Results, keeps_constant: bool = False) -> None:
        self.results = results
        self.keeps_constant = keeps_constant

    def fit(self, X: Table, y: object = None) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def transform(self, X: Table) -> np.ndarray:
        position, value = _constant(self.results)
        if getattr(self.results.model, "formula", None) is not None:
            matrix = _from_formula(self.results, X)
        else:
            matrix = _from_columns(self.results, X)
        if position is None:
            return matrix
        has_constant = matrix.shape[1] == _n_terms(self.results)
        if has_constant == self.keeps_constant:
            return matrix
        if has_constant:
            return np.delete(matrix, position, axis=1)
        return np.insert(matrix, position, value, axis=1)


class StatsmodelsModel(Adapter["Results"]):
    """Fitted statsmodels results, which take what `StatsmodelsDesign` gives."""

    library = "statsmodels"

    def __init__(
        self,
        model: Results,
        purpose: Purpose,
        classes: np.ndarray | None = None,
        keeps_constant: bool = False,
    ) -> None:
        super().__init__(model, purpose, classes)
        self.keeps_constant = keeps_constant

    def _to_stored(self) -> State:
        return super()._to_stored() | {"keeps_constant": self.keeps_constant}

    def respond(self, X: Table) -> np.ndarray:
        results, matrix = self.model, dense(X)
        position, value = _constant(results)
        if position is not None and not self.keeps_constant:
            matrix = np.insert(matrix, position, value, axis=1)
        if is_a(results.model, "PHReg"):
            return results.predict(exog=matrix, transform=False, pred_type="hr").predicted_values
        # Some count models would use those of their training rows.
        neutral = {"offset": 0.0, "exposure": 1.0} if is_a(results.model, "CountModel") else {}
        options = {name: value for name, value in neutral.items() if hasattr(results.model, name)}
        return np.asarray(results.predict(matrix, transform=False, **options))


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
    if is_a(model, "CountModel"):
        return tweedie_purpose(power_by_name("poisson"))
    if is_a(model, "GLM") and is_a(model.family, "Tweedie"):
        return tweedie_purpose(model.family.var_power)
    if is_a(model, "GLM"):
        return tweedie_purpose(power_by_name(type(model.family).__name__))
    return Purpose(kind)


def _labels(results: Results) -> tuple[Hashable, ...]:
    """Return the levels of y in statsmodels' order, if it encoded them itself."""
    model = results.model
    names = _target_names(results)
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


def _target_names(results: Results) -> str | list[str]:
    """Empty where ``remove_data`` took them: it keeps only the names that were once asked for."""
    try:
        return results.model.data.ynames
    except AttributeError:
        return ""


def _check_is_transformed(results: Results, y: np.ndarray) -> None:
    """Refuse a y that is distributed like a column of which the formula predicts a function."""
    data, target = results.model.data, _target_names(results)
    frame = getattr(data, "frame", None)  # only with a formula
    if frame is None or not isinstance(target, str) or target in frame:
        return
    if y.dtype.kind not in "biuf" or not np.isfinite(y).all():
        return  # which is refused for what it is

    def distance(values: np.ndarray) -> float:
        return ks_2samp(y.ravel(), values, nan_policy="omit", method="asymp").statistic

    fitted = np.ravel(data.orig_endog)
    chance = _CHANCE_DISTANCE / np.sqrt(min(len(y), len(fitted)))
    for name in frame:
        if not re.search(rf"(?<!\w){re.escape(str(name))}(?![\w.(])", target):
            continue
        raw = pd.Series(frame[name])
        if raw.dtype.kind in "iuf" and distance(raw.to_numpy(float)) + chance < distance(fitted):
            raise ValueError(
                f"The model's formula predicts {target}, but y looks like {name} itself. Pass "
                f"{target} as y, or pass as_estimator a function that transforms the predictions "
                "back, with task='regression'."
            )


def _fitted_names(results: Results) -> list[Hashable] | None:
    """Return the names of the columns that it was fitted on, or None if it knows none."""
    data = results.model.data
    if isinstance(data.orig_exog, pd.DataFrame | pd.Series):
        return list(pd.DataFrame(data.orig_exog).columns)
    if data.orig_exog is not None or data.xnames is None:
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


def _is_named_constant(results: Results) -> bool:
    position, _ = _constant(results)
    names = _fitted_names(results)
    return position is not None and names is not None and names[position] in _CONSTANT_NAMES


def _from_columns(results: Results, X: Table) -> np.ndarray:
    """Return the design matrix, with its constant only if X has it."""
    labels, fitted = labels_of(X), _fitted_names(results)
    position, _ = _constant(results)
    if fitted is not None and labels is not None:
        names = [name for j, name in enumerate(fitted) if j != position or name in labels]
        if absent := [name for name in names if name not in labels]:
            raise ValueError(f"The model was fitted on {listed(absent)}, which X lacks.")
        return dense(take_columns(X, [labels.index(name) for name in names]))
    n_terms = _n_terms(results)
    if X.shape[1] != n_terms and (position is None or X.shape[1] != n_terms - 1):
        raise ValueError(f"X has {X.shape[1]} columns, but the model has {n_terms} terms.")
    return dense(X)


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
