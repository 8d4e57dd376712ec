"""Cutting a measurement, such as an age, into a few groups."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ._containers import is_numeric

_MOST_CODES = 20  # more distinct numbers than this are a measurement, and not codes of groups
_QUARTILES = [0.25, 0.5, 0.75]
_DIGITS = range(4, 18)  # from few enough to read, to enough for any two floats
_NAME_WITH_TOP = re.compile(r"(?:\S+ to )?(-?\d+(?:\.\d+)?(?:e[+-]\d+)?)")


def is_measurement(levels: pd.Categorical) -> bool:
    return len(levels.categories) > _MOST_CODES and is_numeric(levels.categories.to_series())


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


def with_open_ends(names: list[str], *, hides_lowest: bool, hides_highest: bool) -> list[str]:
    """Rename the first and the last band, so that they do not show the extremes."""
    tops = [name.split(" to ")[-1] for name in names]
    names = list(names)
    if hides_lowest:
        names[0] = f"up to {tops[0]}"
    if hides_highest:
        names[-1] = f"over {tops[-2]}"
    return names


def cuts_between(names: Sequence[object]) -> list[float]:
    """Read the top of each band but the last from its name. Empty if these are not bands."""
    matches = [_NAME_WITH_TOP.fullmatch(name) for name in names[:-1] if isinstance(name, str)]
    cuts = [float(match[1]) for match in matches if match]
    return cuts if len(cuts) == len(names) - 1 and cuts == sorted(cuts) else []


def _texts(numbers: np.ndarray) -> dict[float, str]:
    """Write whole numbers in full, and the others with enough digits to tell them all apart."""
    for digits in _DIGITS:
        texts = {n: f"{n:.0f}" if n.is_integer() else f"{n:.{digits}g}" for n in numbers}
        if len(set(texts.values())) == len(texts):
            break
    return texts
