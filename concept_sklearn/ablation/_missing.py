"""Losing a concept as an outage does."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

from .._data import Table, column, fill_columns, is_numeric, labels_of, null_mask
from .._libraries import library_of, steps_before, wrappers_of
from .._support.messages import listed, unknown
from .._task import Caveat, Predictions
from ._base import InputAblation, overrides_perturb
from ._context import AblationContext
from ._weights import weighted_median

Scalar: TypeAlias = float | str | bool | None
FillValue: TypeAlias = Scalar | Mapping[str, Scalar]

_MOST_QUOTED = 200  # characters of a model's own error
FILL_ADVICE = (
    "If the model cannot take missing values, give the value that production would send: "
    "fill_value='median', a sentinel such as -1, or a dict with one per column."
)


class MissingAblation(InputAblation):
    """Blank a concept, to see what the fitted model does on the day that its feed is down.

    If a column was never missing in training, a tree model sends NaN down a side that it never
    learned. The table's note then says so, and a warning is raised.

    Dtypes and categories are kept, except that a numpy integer or boolean column that cannot
    hold the value becomes float, and a new level is added to a category.

    Parameters
    ----------
    fill_value : scalar, "median" or dict, default NaN
        What production would send: NaN, a sentinel, or the median. The median is that of the
        training rows, by weight, or of the scored rows if those are not known. For other than
        numbers, it is the most frequent value. A dict gives any of these per column name, and NaN
        for the columns that it leaves out.

    Examples
    --------
    A vendor's score of -1 is read as a very bad one, so many more rows are decided as defaults.

    >>> import concept_sklearn as cs
    >>> from sklearn.ensemble import HistGradientBoostingClassifier
    >>> X, y, graph = cs.datasets.make_credit(600)  # synthetic
    >>> model = HistGradientBoostingClassifier(max_iter=20, max_depth=3)
    >>> explainer = cs.ConceptExplainer(model, graph, cv=0.5).fit(X, y)
    >>> day = explainer.outage("Credit risk/Vendor", ablation=cs.MissingAblation(-1))
    >>> day.positive_rate.item() > 2 * day.baseline_positive_rate.item()
    True
    """

    name = "missing"
    family = "missing"

    def __init__(self, fill_value: FillValue = np.nan) -> None:
        self.fill_value = fill_value

    def perturb(self, X: Table, columns: np.ndarray, rng: np.random.Generator) -> Table:
        names = [str(label) for label in labels_of(X) or range(X.shape[1])]
        return fill_columns(X, columns, fill_values(self.fill_value, X, names, columns))

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        if overrides_perturb(self, MissingAblation):
            repeats = super().ablate(context, columns, rng)
        else:
            repeats = [self._fill(context, columns)]
        caveats = self._caveats(context, columns)
        return (functools.reduce(Predictions.with_caveat, caveats, each) for each in repeats)

    def _fill(self, context: AblationContext, columns: np.ndarray) -> Predictions:
        names = context.feature_names
        X, weights = _known_rows(context)
        values = fill_values(self.fill_value, X, names, columns, weights)
        try:
            predictions = context.fill(columns, values)
            if not np.isfinite(predictions[next(iter(predictions.methods))]).all():
                raise ValueError("it predicts NaN")
        except library_of(wrappers_of(context.model)[-1]).input_errors() as error:
            cause = str(error).strip().partition("\n")[0][:_MOST_QUOTED].rstrip(".")
            raise ValueError(
                f"The model refuses an outage of {listed(names[j] for j in columns)}: {cause}. "
                f"{FILL_ADVICE}"
            ) from error
        return predictions

    def _caveats(self, context: AblationContext, columns: np.ndarray) -> list[Caveat]:
        fills = _per_column(self.fill_value, context.feature_names)
        never_missing = context.cached(_never_missing, lambda: _never_missing(context))
        caveats = []
        if unlearned := [j for j in columns if never_missing[j] and pd.isna(fills[j])]:
            if context.has_training_rows:
                evidence = "No missing value in training, so"
            else:
                evidence = "No missing value in these rows; if there was none in training either,"
            text = f"{evidence} the model follows a default that it never learned"
            caveats.append(Caveat(text, unlearned, warns=True))
        medians = [j for j in columns if _is_median(fills[j])]
        if medians and not context.has_training_rows:
            text = "The training rows are not known, so the median is that of these rows"
            caveats.append(Caveat(text, medians))
        return caveats


def _known_rows(context: AblationContext) -> tuple[Table, np.ndarray | None]:
    """Return the training rows, or failing those the evaluation rows, with their weights."""
    if context.has_training_rows:
        return context.X_train, context.weights_train
    return context.X, context.weights


def _never_missing(context: AblationContext) -> np.ndarray:
    """Return for each column whether, as far as is known, the model never saw it missing."""
    X, weights = _known_rows(context)
    is_missing = null_mask(X)
    if weights is not None:
        is_missing = is_missing[np.flatnonzero(weights)]
    result = np.asarray(is_missing.sum(axis=0)).ravel() == 0
    chain = wrappers_of(context.model)
    for depth, part in enumerate(chain):
        # A ConceptDropout adds gaps. Behind a transformer, its positions are not those of X.
        if hasattr(part, "blanked_columns_") and not steps_before(chain[:depth]):
            result[part.blanked_columns_] = False
    return result


def _is_median(fill: Scalar) -> bool:
    return isinstance(fill, str) and fill == "median"


def _per_column(fill_value: FillValue, names: Sequence[str]) -> list[Scalar]:
    if isinstance(fill_value, Mapping | pd.Series):
        given = {str(key): value for key, value in fill_value.items()}
        if strays := given.keys() - set(names):
            raise ValueError(unknown("column in fill_value", min(strays), names))
        fills = [given.get(name, np.nan) for name in names]
    else:
        fills = [fill_value] * len(names)
    if not all(pd.api.types.is_scalar(fill) for fill in fills):
        raise ValueError("fill_value must be one value, 'median', or a dict of those by column.")
    return fills


def fill_values(
    fill_value: FillValue,
    X: Table,
    names: Sequence[str],
    columns: np.ndarray,
    weights: np.ndarray | None = None,
) -> list[Scalar]:
    """Return the value for each of these columns. Medians are those of X."""
    fills = _per_column(fill_value, names)
    return [_resolve(fills[j], X, j, names[j], weights) for j in columns]


def _resolve(
    fill: Scalar, X: Table, position: int, name: str, weights: np.ndarray | None
) -> Scalar:
    if pd.isna(fill):
        return np.nan
    values = column(X, position)
    if _is_median(fill):
        return weighted_median(values, weights)
    is_category = isinstance(values.dtype, pd.CategoricalDtype)
    holds_numbers = is_numeric(values.dtype.categories.to_series() if is_category else values)
    if holds_numbers != isinstance(fill, Real | np.bool_) and values.notna().any():
        raise ValueError(
            f"The fill value {fill!r} does not suit the column {name!r} of dtype {values.dtype}. "
            "Pass NaN, 'median', or a dict with a value per column."
        )
    return fill
