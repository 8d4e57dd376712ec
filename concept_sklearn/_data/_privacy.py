"""Keeping people out of what is stored: rare text, real rows, and columns that no model reads."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import joblib
import numpy as np
import pandas as pd

from ._containers import column, fill_columns, is_other_frame, is_sparse, narwhal, put_columns
from ._types import ColumnDtype, Table

FEWEST_SHARING = 10
"""Text that fewer rows share may name a person. Where there are groups, they are counted."""
_HIDDEN = "(hidden level) "
_LEVELS_LOOKED_UP = 50  # a model holds a column's levels or does not, so a few tell


class ModelText:
    """The text that a model itself holds. Storing it once more gives nothing away."""

    def __init__(self, model: object) -> None:
        self.model = model

    @cached_property
    def _content(self) -> bytes:
        try:
            return pickle.dumps(joblib.wrap_non_picklable_objects(self.model))
        except Exception:  # whatever keeps the model from being stored, none of its text will be
            return b""

    def __contains__(self, text: str) -> bool:
        return _encoded(text) in self._content


def is_widely_shared(codes: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Return for each row whether enough rows, or groups, have its code for it to name nobody."""
    if groups is None:
        return np.bincount(codes)[codes] >= FEWEST_SHARING
    units, labels = pd.factorize(groups)
    pairs = pd.unique(codes.astype(np.int64) * len(labels) + units)
    n_sharing = np.bincount(pairs // len(labels))
    # What all of a few groups have, such as both sexes in five hospitals, singles none of them out.
    return n_sharing[codes] >= np.clip(len(labels), 2, FEWEST_SHARING)


def rare_levels(values: pd.Series, groups: np.ndarray | None = None) -> list[str]:
    """Return the text levels of a category column that are not widely shared, or none."""
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return []
    codes = values.cat.codes.to_numpy(dtype=int)
    is_shared = is_widely_shared(codes + 1, groups)  # a gap's code is -1
    levels = values.cat.categories
    is_rare = ~np.isin(np.arange(len(levels)), codes[is_shared])
    return [level for level in levels[is_rare] if isinstance(level, str)]


def hide_levels(dtype: pd.CategoricalDtype, levels: list[str], held: ModelText) -> ColumnDtype:
    """Put digests in place of these levels, unless the model holds them.

    Every level keeps its code, which is all that some models read. `reveal_levels` undoes it.
    """
    if all(level in held for level in levels[:: len(levels) // _LEVELS_LOOKED_UP + 1]):
        return dtype
    # The salt comes from all levels, so equal dtypes get equal digests and no others do.
    salt = _salt_in(dtype) or _hashed("".join(map(str, dtype.categories)))
    digests = {level: _digest(level, salt) for level in levels if not level.startswith(_HIDDEN)}
    return _renamed(dtype, digests)


def reveal_levels(dtype: pd.CategoricalDtype, seen: Iterable[object]) -> pd.CategoricalDtype:
    """Give their names back to the hidden levels that are among these values."""
    if not (salt := _salt_in(dtype)):
        return dtype
    names = {_digest(text, salt): text for text in set(seen) if isinstance(text, str)}
    return _renamed(dtype, names)


def with_levels_of(X: Table, background: Table) -> Table:
    """Return the background with the hidden levels that X shows under their names."""
    if not (isinstance(background, pd.DataFrame) and isinstance(X, pd.DataFrame)):
        return background
    for j, (own, shown) in enumerate(zip(background.dtypes, X.dtypes, strict=True)):
        if own == "category" and shown == "category" and own != shown:
            background = with_levels(background, j, reveal_levels(own, shown.categories))
    return background


def with_levels(X: pd.DataFrame, position: int, dtype: pd.CategoricalDtype) -> pd.DataFrame:
    """Rename the levels of one category column."""
    values = X.iloc[:, position].cat.rename_categories(dtype.categories)
    return put_columns(X, [position], values.to_frame())


def _renamed(dtype: pd.CategoricalDtype, names: dict[str, str]) -> pd.CategoricalDtype:
    levels = [names.get(level, level) for level in dtype.categories]
    return pd.CategoricalDtype(pd.Index(levels, dtype=dtype.categories.dtype), dtype.ordered)


def _salt_in(dtype: pd.CategoricalDtype) -> str:
    """Return the salt of the hidden levels. Empty if there are none."""
    for level in dtype.categories:
        if isinstance(level, str) and level.startswith(_HIDDEN):
            return level.removeprefix(_HIDDEN).partition(":")[0]
    return ""


def _digest(text: str, salt: str) -> str:
    """With the salt, no table made in advance undoes it, and two files cannot be joined on it."""
    return f"{_HIDDEN}{salt}:{_hashed(salt + text)}"


def _hashed(text: str) -> str:
    return hashlib.sha256(_encoded(text)).hexdigest()[:16]


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")  # as pickle writes it


def blank_columns(X: Table, columns: list[int], text: str = "") -> Any:
    """Put zeros in these columns if they hold numbers, and else this text without any levels."""
    if is_sparse(X):
        return fill_columns(X, columns, [0] * len(columns))
    for j in columns:
        if column(X, j).dtype.kind in "biuf":
            X = fill_columns(X, [j], [0])
        elif is_other_frame(X):
            import narwhals

            X = narwhal(X).with_columns(narwhals.lit(text).alias(narwhal(X).columns[j])).to_native()
        else:
            block = pd.DataFrame([text] * X.shape[0], dtype=object)
            X = put_columns(X, [j], block if isinstance(X, pd.DataFrame) else block.to_numpy())
    return X
