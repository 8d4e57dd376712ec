"""Losing a concept as an outage does."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._data import column, fill_columns, is_numeric, labels_of, null_mask, typical_value
from .._model import Predictions, steps_before, wrappers_of
from .._support.messages import listed, unknown
from ._base import Caveat, InputAblation
from ._context import AblationContext

FILL_ADVICE = (
    "If the model cannot take missing values, give the value that production would send: "
    "fill_value='median', a sentinel such as -1, or a dict with one per column."
)


class MissingAblation(InputAblation):
    """Give the fitted model what an outage would send: what happens when the data is not there?

    Dtypes and categories are kept, except that a numpy integer or boolean column that cannot
    hold the value becomes float, and a new level is added to a category.

    Parameters
    ----------
    fill_value : scalar, "median" or dict
        NaN, a sentinel, or the median (for other than numbers, the most frequent value) of the
        training rows; of the evaluation rows if those are not known. A dict gives any of these
        per column name, and NaN for the columns that it leaves out.
    """

    name = "missing"

    def __init__(self, fill_value: Any = np.nan) -> None:
        self.fill_value = fill_value

    def perturb(self, X: Any, columns: np.ndarray, rng: np.random.Generator) -> Any:
        names = [str(label) for label in labels_of(X) or range(X.shape[1])]
        return fill_columns(X, columns, fill_values(self.fill_value, X, names, columns))

    def ablate(
        self, context: AblationContext, columns: np.ndarray, rng: np.random.Generator
    ) -> Iterable[Predictions]:
        if self._overrides_perturb(MissingAblation):
            return super().ablate(context, columns, rng)
        known, names = (context._training() or context).X, context.feature_names
        values = fill_values(self.fill_value, known, names, columns)
        try:
            predictions = context._fill(columns, values)
            if not np.isfinite(predictions[next(iter(predictions.methods))]).all():
                raise ValueError("it predicts NaN")
        except Exception as error:
            cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
            raise ValueError(
                f"The model refuses an outage of {listed(names[j] for j in columns)}: {cause}. "
                f"{FILL_ADVICE}"
            ) from error
        return [predictions]

    def _caveats(self, context: AblationContext) -> dict[Caveat, np.ndarray]:
        training = context._training()
        fills = _per_column(self.fill_value, context.feature_names)
        is_new = np.asarray(null_mask((training or context).X).sum(axis=0)).ravel() == 0
        is_new &= np.array([pd.isna(fill) for fill in fills])
        chain = wrappers_of(context.model)
        for depth, part in enumerate(chain):
            if hasattr(part, "blanked_columns_") and not steps_before(chain[:depth]):
                is_new[part.blanked_columns_] = False
        text = (
            "No missing value in training, so the model follows a default that it never learned"
            if training is not None
            else "No missing value in these rows; if there was none in training either, the model "
            "follows a default that it never learned"
        )
        borrowed = [
            training is None and isinstance(fill, str) and fill == "median" for fill in fills
        ]
        return {
            Caveat(text, warns=True): np.flatnonzero(is_new),
            Caveat(
                "The training rows are not known, so the median is that of these rows", warns=False
            ): np.flatnonzero(borrowed),
        }


def _per_column(fill_value: Any, names: Sequence[str]) -> list[Any]:
    if isinstance(fill_value, Mapping | pd.Series):
        given = {str(key): value for key, value in fill_value.items()}
        for key in given.keys() - set(names):
            raise ValueError(unknown("column in fill_value", key, names))
        fills = [given.get(name, np.nan) for name in names]
    else:
        fills = [fill_value] * len(names)
    if not all(pd.api.types.is_scalar(fill) for fill in fills):
        raise ValueError("fill_value must be one value, 'median', or a dict of those by column.")
    return fills


def fill_values(fill_value: Any, X: Any, names: Sequence[str], columns: np.ndarray) -> list[Any]:
    """Return the value for each of these columns. Medians are those of X."""
    fills = _per_column(fill_value, names)
    return [_resolve(fills[j], X, j, names[j]) for j in columns]


def _resolve(fill: Any, X: Any, position: int, name: str) -> Any:
    if pd.isna(fill):
        return np.nan
    values = column(X, position)
    if isinstance(fill, str) and fill == "median":
        is_float = values.dtype.kind == "f" and values.notna().any()
        return values.median() if is_float else typical_value(values)
    is_category = isinstance(values.dtype, pd.CategoricalDtype)
    holds_numbers = is_numeric(values.dtype.categories.to_series() if is_category else values)
    if holds_numbers != isinstance(fill, Real | np.bool_) and values.notna().any():
        raise ValueError(
            f"The fill value {fill!r} does not suit the column {name!r} of dtype {values.dtype}. "
            "Pass NaN, 'median', or a dict with a value per column."
        )
    return fill
