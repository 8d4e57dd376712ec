"""Cutting a measurement, such as an age, into a few groups."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from ._containers import is_numeric
from ._privacy import FEWEST_SHARING

_MOST_CODES = 20  # more distinct numbers than this are a measurement, and not codes of groups
_QUARTILES = [0.25, 0.5, 0.75]
_DIGITS = range(4, 18)  # from few enough to read, to enough for any two floats
_QUANTITIES = {"age", "year", "yob", "month", "tenure", "income", "salary", "wage"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # of "AGE", "birth_year" or "ApplicantAge"
_YOUNGEST_ADULT = range(15, 26)
_OLDEST_ADULT = range(50, 121)
_MOST_AGES = 0.75  # of those between the youngest and the oldest occur


def is_measurement(levels: pd.Categorical) -> bool:
    return len(levels.categories) > _MOST_CODES and is_numeric(levels.categories.to_series())


def check_is_no_code(name: str, levels: pd.Categorical, counts: np.ndarray | None) -> None:
    """Raise if a protected attribute's numbers may stand for groups, which its quarters would hide.

    They cannot if some have fractions, or if hardly any repeats. Otherwise only the name or the
    range of adults' ages shows a quantity.
    """
    distinct = levels.categories.to_numpy(dtype=float)
    is_known = levels.codes >= 0
    sizes = np.bincount(levels.codes[is_known], None if counts is None else counts[is_known])
    if (distinct != distinct.round()).any() or np.count_nonzero(sizes >= FEWEST_SHARING) <= 1:
        return
    words = {word.lower().removesuffix("s") for word in _WORD.findall(name)}
    if words & _QUANTITIES or (words.isdisjoint({"code", "id"}) and _are_ages(distinct)):
        return
    raise ValueError(
        f"{name!r} holds {len(distinct):,} whole numbers, which could be codes or a quantity. To "
        'compare each code, pass them as a category: astype("category"). To compare ranges of a '
        'quantity, cut it: pandas.qcut(values, 4, duplicates="drop").'
    )


def _are_ages(distinct: np.ndarray) -> bool:
    youngest, oldest = distinct[0], distinct[-1]
    is_dense = len(distinct) >= _MOST_AGES * (oldest - youngest)
    return youngest in _YOUNGEST_ADULT and oldest in _OLDEST_ADULT and is_dense


def in_bands(
    levels: pd.Categorical, counts: np.ndarray | None = None
) -> tuple[pd.Categorical, list[float]]:
    """Return each value's quarter, named by its range, and the top of each. Ties stay together.

    ``counts`` is the number of rows that each value stands for.
    """
    distinct = levels.categories.to_numpy(dtype=float)
    is_known = levels.codes >= 0
    weights = None if counts is None else counts[is_known]
    cuts = np.quantile(levels.codes[is_known], _QUARTILES, weights=weights, method="inverted_cdf")
    # A cut at the largest value would split nothing off, though most rows may have that value.
    last = len(distinct) - 1
    tops = np.unique([*np.minimum(cuts, last - 1), last])
    bottoms = np.concatenate([[0], tops[:-1] + 1])
    texts = _texts(distinct[np.union1d(bottoms, tops)])
    names = []
    for low, high in zip(distinct[bottoms], distinct[tops], strict=True):
        names.append(texts[low] if low == high else f"{texts[low]} to {texts[high]}")
    codes = np.where(levels.codes < 0, -1, np.searchsorted(tops, levels.codes))
    return pd.Categorical.from_codes(codes, names, ordered=True), distinct[tops].tolist()


def _texts(numbers: np.ndarray) -> dict[float, str]:
    """Write whole numbers in full, and the others with enough digits to tell them all apart."""
    for digits in _DIGITS:
        texts = {n: f"{n:.0f}" if n.is_integer() else f"{n:.{digits}g}" for n in numbers}
        if len(set(texts.values())) == len(texts):
            break
    return texts
