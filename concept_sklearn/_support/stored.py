"""How a public object is pickled: as a versioned dict of plain data, which skops can save too."""

from __future__ import annotations

import copy
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

State = dict[str, Any]
VERSION = 1
UPGRADES: dict[int, Callable[[type, State], State]] = {}
"""By version, the function that turns a class's state of that version into today's."""
_VERSION_KEY = "concept_sklearn_format"
_KIND_KEY = "concept_sklearn_kind"


class Stored:
    """A class with private parts overrides `_to_stored` and `_from_stored` to take them apart."""

    __slots__ = ()

    def _to_stored(self) -> State:
        return dict(vars(self))

    def _from_stored(self, state: State) -> None:
        vars(self).update(state)

    def __getstate__(self) -> State:
        return {_VERSION_KEY: VERSION, **_to_plain(self._to_stored())}

    def __setstate__(self, state: State) -> None:
        state = _from_plain(state)
        version = state.pop(_VERSION_KEY, 0)
        if version > VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {version}, and this version of "
                f"concept_sklearn reads formats up to {VERSION}. Upgrade concept_sklearn."
            )
        if version < VERSION:
            state = UPGRADES[version](type(self), state)
        self._from_stored(state)

    # Copies would go through the stored form too, but they stay in memory and keep everything.
    def __copy__(self) -> Self:
        result = object.__new__(type(self))
        vars(result).update(vars(self))
        return result

    def __deepcopy__(self, memo: dict) -> Self:
        result = memo[id(self)] = object.__new__(type(self))
        vars(result).update(copy.deepcopy(vars(self), memo))
        return result


def _to_plain(value: Any) -> Any:
    """Replace the objects of pandas and scipy, at any depth, by dicts that say what they were."""
    if type(value) in (list, tuple):
        return type(value)(map(_to_plain, value))
    if type(value) is dict:
        return {key: _to_plain(item) for key, item in value.items()}
    if (parts := _parts_of(value)) is None:
        return value
    kind, *arguments = parts
    return {_KIND_KEY: kind, "parts": _to_plain(arguments)}


def _from_plain(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_from_plain, value))
    if type(value) is not dict:
        return value
    if _KIND_KEY in value:
        return _BUILDERS[value[_KIND_KEY]](*_from_plain(value["parts"]))
    return {key: _from_plain(item) for key, item in value.items()}


def _parts_of(value: Any) -> tuple | None:
    """Return the name of a builder, then its arguments. None for a value that stays as it is."""
    if type(value) is pd.DataFrame:
        columns = [_cells(values) for _, values in value.items()]
        return "frame", columns, value.columns, value.index, value.attrs
    if type(value) is pd.Series:
        return "series", _cells(value), value.index, value.name
    if type(value) is pd.RangeIndex:
        return "range", value.start, value.stop, value.step, value.name
    if isinstance(value, pd.MultiIndex):
        return "levels", list(value.levels), list(value.codes), list(value.names)
    if isinstance(value, pd.Index):
        return "index", _cells(value), value.name
    if isinstance(value, pd.CategoricalDtype):
        return "category", value.categories, value.ordered
    if isinstance(value, pd.StringDtype):
        return "text", value.storage, value.na_value is pd.NA
    if isinstance(value, pd.api.extensions.ExtensionDtype):
        with suppress(TypeError, NotImplementedError):  # not every dtype can be read from its name
            if pd.api.types.pandas_dtype(str(value)) == value:
                return "dtype", str(value)
    if isinstance(value, sparse.csr_array):
        return "sparse", (value.data, value.indices, value.indptr), value.shape
    return None


def _cells(values: pd.Series | pd.Index) -> tuple[np.ndarray, Any]:
    if isinstance(values.dtype, np.dtype):
        return values.to_numpy(), None
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.array.codes, values.dtype
    if isinstance(values.dtype, pd.DatetimeTZDtype):  # skops cannot open a Timestamp
        return values.array.tz_convert(None).to_numpy(), values.dtype
    cells = values.to_numpy(dtype=object, copy=True)
    cells[np.asarray(values.isna())] = None
    return cells, values.dtype


def _column(cells: np.ndarray, dtype: Any) -> pd.Series:
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.Series(pd.Categorical.from_codes(cells, dtype=dtype))
    if isinstance(dtype, pd.DatetimeTZDtype):
        return pd.Series(cells).dt.tz_localize("UTC").dt.tz_convert(dtype.tz)
    return pd.Series(cells, dtype=cells.dtype if dtype is None else dtype)


def _frame(columns: list[tuple], labels: pd.Index, index: pd.Index, attrs: dict) -> pd.DataFrame:
    cells = {j: _column(*each) for j, each in enumerate(columns)}
    frame = pd.DataFrame(cells, pd.RangeIndex(len(index))).set_axis(labels, axis=1).set_axis(index)
    frame.attrs = attrs
    return frame


def _index(cells: tuple, name: object) -> pd.Index:
    values = _column(*cells)
    return pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "frame": _frame,
    "series": lambda cells, index, name: _column(*cells).set_axis(index).rename(name),
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "index": _index,
    "levels": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "category": pd.CategoricalDtype,
    "text": lambda storage, has_na: (
        pd.StringDtype(storage) if has_na else pd.StringDtype(storage, np.nan)
    ),
    "dtype": pd.api.types.pandas_dtype,
    "sparse": sparse.csr_array,
}
