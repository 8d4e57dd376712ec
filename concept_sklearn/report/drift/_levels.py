"""Bins for a column of text or categories."""

from __future__ import annotations

import zlib

import numpy as np
import pandas as pd

from ..._data import hashable, is_widely_shared, take_rows
from ._edges import N_BINS

_BINS_FOR_OTHERS = 4


def find_levels(values: pd.Series, groups: np.ndarray | None) -> dict[str, int]:
    """Return the bin of each level that enough rows or groups share. A rarer one may be a name.

    The most frequent have a bin each. If there are more, each joins the lightest bin so far.
    """
    codes, texts = as_texts(values)
    rows = np.flatnonzero(codes >= 0)
    if not len(rows):
        return {}
    codes = codes[rows]
    counts = np.bincount(codes, minlength=len(texts))
    frequent = np.unique(codes[is_widely_shared(codes, take_rows(groups, rows))])
    loads = np.zeros(N_BINS - _BINS_FOR_OTHERS)
    levels = {}
    for code in sorted(frequent, key=lambda code: (-counts[code], texts[code])):
        lightest = int(loads.argmin())
        loads[lightest] += counts[code]
        levels[texts[code]] = _BINS_FOR_OTHERS + lightest
    return levels


def bins_of_levels(values: pd.Series, levels: dict[str, int]) -> np.ndarray:
    """Return each row's bin. Rare and new levels are spread over the bins below those of `levels`.

    They go by a checksum of their text. So a new level that takes the place of many rare ones
    fills one bin and empties the others, although none of them was stored.
    """
    n_others = min(levels.values())
    codes, texts = as_texts(values)
    bins = [levels.get(text) or _checksum(text) % n_others for text in texts]
    return np.array([*bins, 0])[codes]  # the last is for missing values, which are not counted


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="surrogatepass"))


def as_texts(values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's position among the distinct texts (-1 if missing), and those texts."""
    codes, distinct = pd.factorize(hashable(values))
    texts = []
    for value in distinct:
        is_whole = isinstance(value, float) and value.is_integer()  # NaN turns integers into floats
        texts.append(str(int(value) if is_whole else value))
    # Equal texts, as of 1 and "1", are one level.
    merged, levels = pd.factorize(np.array(texts, dtype=object))
    return np.append(merged, -1)[codes], levels
