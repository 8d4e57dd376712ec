"""Giving a column back the form that it had in ``fit``, which files and other containers change.

No value is lost on the way: a new level becomes a further category, and a fraction keeps a column
of integers as floats. What cannot be restored raises `Unrestorable`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from decimal import Decimal
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ._privacy import reveal_levels
from ._types import ColumnDtype

_OBJECT = np.dtype(object)
_GAPS = {"None": None, "NaN": np.nan, "NA": pd.NA, "NaT": pd.NaT}
_FLAGS = {"true": True, "false": False}
_TEXTS = ("words", "numerals", "padded numerals")
# The dtype that would hold an object column's cells, by pandas' word for them.
_CELL_DTYPES = {
    "boolean": pd.BooleanDtype(),
    "integer": pd.Int64Dtype(),
    "floating": np.dtype(float),
    "mixed-integer-float": np.dtype(float),
}
_TEXT_IS_LOST = (
    "held text in fit, but now holds numbers or flags, which do not tell that text: 7 may have "
    "been '007', or a word's code. Pass it as text, as read_csv does with dtype=str."
)
_ROWS_READ = 2000  # to see how a column spells its numbers. A habit shows in far fewer


class Unrestorable(ValueError):
    """It continues the sentence "The column ...", and quotes no cell, which may name a person."""


class Form(NamedTuple):
    """What a column was like in ``fit``. It holds no value but a category's levels."""

    dtype: ColumnDtype
    content: str = ""
    """For objects and text, what the cells were: one of `_TEXTS`, or pandas' word for them."""
    gap: str = ""
    """For objects, the name of the missing value. Encoders and imputers tell None from NaN."""


NUMBERS = Form(np.dtype(float))


def is_plain_number(dtype: ColumnDtype) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def form_of(values: pd.Series) -> Form:
    dtype = values.dtype
    if dtype != _OBJECT and not _is_text(dtype):
        return Form(dtype)
    content, gap = infer_dtype(values), ""
    if dtype == _OBJECT:
        cells = values.to_numpy()
        is_missing = pd.isna(cells)
        if is_missing.any():
            content = infer_dtype(cells[~is_missing])
            gap = _name_of_gap(cells[is_missing])
    seen = values.iloc[:: len(values) // _ROWS_READ + 1].dropna()
    if content == "string":
        content = _kind_of_text(seen.unique())
    elif content.startswith("mixed") and any(isinstance(cell, str) for cell in seen):
        content = "text and more"
    return Form(dtype, content, gap)


def _name_of_gap(gaps: Iterable[object]) -> str:
    """Return "" for several kinds of gap, of which the model then knows each."""
    kinds = set(map(type, gaps))
    return next((name for name, value in _GAPS.items() if kinds == {type(value)}), "")


def _kind_of_text(texts: Any) -> str:
    """Tell whether the text could be written again from the numbers that CSV makes of it."""
    parsed = {text: _parsed(text) for text in texts}
    numbers = {text: value for text, value in parsed.items() if isinstance(value, Number)}
    if not numbers:
        return "words"
    is_plain = all(_spelled(value) == text or pd.isna(value) for text, value in numbers.items())
    return "numerals" if is_plain else "padded numerals"


def has_form(dtype: ColumnDtype, form: Form) -> bool:
    """Whether the dtype alone shows that a column needs nothing. Clean rows pay only for this."""
    fitted = form.dtype
    if isinstance(dtype, np.dtype) and isinstance(fitted, np.dtype):
        # Another width changes no number, whereas a cast might.
        return dtype.kind == fitted.kind if dtype.kind in "biuf" else dtype == fitted != _OBJECT
    if dtype is fitted:
        return True
    if isinstance(dtype, pd.CategoricalDtype) and isinstance(fitted, pd.CategoricalDtype):
        # Equal dtypes may list their levels in another order, and so give them other codes.
        levels, known = dtype.categories, fitted.categories
        is_alike = dtype.ordered == fitted.ordered and levels.dtype == known.dtype
        return is_alike and levels.equals(known)
    return bool(dtype == fitted)


def restore(values: pd.Series, form: Form) -> pd.Series:
    """Return the column in this form: the same object, if it has that form already."""
    if has_form(values.dtype, form):
        return values
    try:
        if isinstance(form.dtype, pd.CategoricalDtype):
            restored = _as_category(values, form.dtype)
        elif form.dtype == _OBJECT:
            restored = _as_objects(_plain(values), form)
        else:
            restored = _as_dtype(_plain(values), form)
    except Unrestorable:
        raise
    except (TypeError, ValueError, ArithmeticError, NotImplementedError):
        fitted = form.content or form.dtype
        raise Unrestorable(  # pandas' own message would quote a cell
            f"held {fitted} in fit, and its values of type {values.dtype} cannot be read as that. "
            "Convert it first."
        ) from None
    return values if restored is values else restored.set_axis(values.index)


def shares_a_level(values: pd.Series, dtype: pd.CategoricalDtype) -> bool:
    """Whether the column could be this category: it has one of the levels, or no value at all."""
    try:
        codes = restore(values, Form(dtype)).cat.codes
    except Unrestorable:
        return False
    return bool((codes < 0).all() or codes.between(0, len(dtype.categories) - 1).any())


def _is_text(dtype: ColumnDtype) -> bool:
    return dtype.type is str


def _plain(values: pd.Series) -> pd.Series:
    """Return a category's values. A booster would read its codes."""
    is_coded = values.dtype.type is pd.CategoricalDtype.type  # also true of Arrow's dictionaries
    return values.astype(object) if is_coded else values


def _each_distinct(values: pd.Series, convert: Callable[[Any], object]) -> pd.Series:
    codes, distinct = pd.factorize(values)
    # A missing value's code is -1.
    converted = np.array([*map(convert, distinct), np.nan], dtype=object)
    return pd.Series(converted[codes], dtype=object)


def _parsed(value: Any) -> Any:
    """Read text as a number or a flag, if it is one. Unlike pandas, Python keeps every digit."""
    if not isinstance(value, str):
        return value
    for read in (int, float):
        try:
            return read(value)
        except ValueError:
            continue
    return _FLAGS.get(value.strip().lower(), value)


def _spelled(value: object) -> str:
    """Write a value as CSV does. A gap in a column of integers has turned them into floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)


def _as_dtype(values: pd.Series, form: Form) -> pd.Series:
    dtype = form.dtype
    if dtype.kind in "biuf":
        return _cast(_as_numbers(values), dtype)
    if values.isna().all():
        return pd.Series([None] * len(values), dtype=dtype)
    if _is_text(dtype):
        return _as_text(values, form.content).astype(dtype)
    if dtype.kind == "M":
        return _as_dates(values, has_zone=pd.Series(dtype=dtype).dt.tz is not None).astype(dtype)
    if dtype.kind == "m" and values.dtype.kind in "biuf":
        raise TypeError  # nothing says in which unit they count
    return values.astype(dtype)


def _as_numbers(values: pd.Series) -> pd.Series:
    numbers = values.infer_objects()
    if numbers.dtype.kind in "biuf":
        return numbers

    def read(cell: object) -> object:
        number = np.nan if cell == "" else _parsed(cell)
        if not isinstance(number, Number | np.bool_):
            raise Unrestorable(
                "held numbers or flags in fit, but now has other values, first at position "
                f"{(values == cell).fillna(False).argmax()}. Convert it, and make placeholders "
                "missing values."
            )
        return int(number) if isinstance(number, bool | np.bool_) else number

    numbers = _each_distinct(values, read).infer_objects()
    return numbers if numbers.dtype.kind in "iuf" else numbers.astype(float)


def _cast(numbers: pd.Series, dtype: ColumnDtype) -> pd.Series:
    """Cast to a dtype of numbers or flags. If that would change a value, return floats."""
    floats = numbers.to_numpy(dtype=float, na_value=np.nan)
    if dtype.kind == "f":
        return pd.Series(floats).astype(dtype)
    present = floats[~np.isnan(floats)]
    limits = (0, 1)
    if dtype.kind != "b":
        info = np.iinfo(getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)))
        limits = (info.min, info.max)
    is_held = (present >= limits[0]) & (present <= limits[1]) & (present == np.floor(present))
    has_gaps = len(present) < len(floats)
    if not is_held.all() or (has_gaps and isinstance(dtype, np.dtype)):
        return pd.Series(floats)
    return numbers.astype(dtype)


def _as_text(values: pd.Series, content: str) -> pd.Series:
    found = infer_dtype(values)
    if found == "string" or content not in _TEXTS:
        return values
    # Among words, a few numbers are sentinels. Nothing but numbers are the words' codes.
    if content == "padded numerals" or (content == "words" and found in _CELL_DTYPES):
        raise Unrestorable(_TEXT_IS_LOST)

    def write(cell: object) -> str:
        if not isinstance(cell, str | Number | np.bool_):
            raise TypeError  # such as a date, whose format is unknown
        return _spelled(cell)

    return _each_distinct(values, write)


def _as_dates(values: pd.Series, has_zone: bool) -> pd.Series:
    if values.dtype.kind in "biuf":
        raise TypeError  # nothing says in which unit they count
    # Any other format could have the day or the month first.
    if not has_zone:
        return pd.to_datetime(values, format="ISO8601")
    if pd.Timestamp(values.dropna().iloc[0]).tz is None:
        raise Unrestorable("had a time zone in fit, but now has none. Use dt.tz_localize.")
    return pd.to_datetime(values, format="ISO8601", utc=True)  # summer time mixes two offsets


def _as_objects(values: pd.Series, form: Form) -> pd.Series:
    is_objects = values.dtype == _OBJECT
    # Clean rows take this way out, or the next. Looking for gaps costs several times as much.
    # Text with a gap is not inferred as text, whereas floats and dates may have any gap unnoticed.
    fitted = "string" if form.content in _TEXTS else form.content
    shows_gaps = not form.gap or fitted == "string"
    if is_objects and shows_gaps and infer_dtype(values, skipna=not form.gap) == fitted:
        return values
    is_missing = values.isna().to_numpy()
    restored = values if is_missing.all() else _with_content(values, form.content)
    if (
        is_objects
        and restored is values
        and form.gap in ("", _name_of_gap(values.to_numpy()[is_missing]))
    ):
        return values
    gap = _GAPS[form.gap or "NaN"]
    return pd.Series(np.where(is_missing, gap, restored.to_numpy(dtype=object)), dtype=object)


def _with_content(values: pd.Series, content: str) -> pd.Series:
    """Dask turns every column of objects into text, and CSV into whatever the text looks like."""
    found = infer_dtype(values)
    if content in _TEXTS:
        return _as_text(values, content)
    if content in ("", "empty") or (found == content and values.dtype == _OBJECT):
        return values
    if content in _CELL_DTYPES:
        return _cast(_as_numbers(values), _CELL_DTYPES[content])
    if content == "decimal":
        return _each_distinct(values, lambda cell: Decimal(str(cell)))
    if content == "date":
        return _as_dates(values, has_zone=False).dt.date
    if content == "datetime":
        return pd.to_datetime(values, format="ISO8601")
    if not _is_text(values.dtype):
        return values
    if content != "text and more" or _kind_of_text(values.dropna().unique()) != "words":
        raise Unrestorable(
            "held objects other than text in fit, but now holds only text. Convert it back. For "
            "Dask, set its option dataframe.convert-string to False."
        )
    return values


def _as_category(values: pd.Series, dtype: pd.CategoricalDtype) -> pd.Series:
    """Every fitted level keeps its code. New levels follow them, for the model to judge."""
    if not len(dtype.categories):  # a pickle holds none for a column that the model never reads
        return values.astype("category")
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, distinct = values.cat.codes.to_numpy(), values.cat.categories
    else:
        codes, distinct = pd.factorize(_plain(values))
    positions = dtype.categories.get_indexer(distinct)
    if (positions < 0).any():
        dtype = reveal_levels(dtype, map(_spelled, distinct))
        is_used = np.isin(np.arange(len(distinct)), codes)
        positions = dtype.categories.get_indexer(distinct)
        lacking = np.flatnonzero((positions < 0) & is_used)
        if len(lacking):
            levels = _as_levels(distinct[lacking], dtype.categories)
            new = levels.difference(dtype.categories, sort=False)
            if len(new):
                dtype = pd.CategoricalDtype(dtype.categories.append(new), dtype.ordered)
            positions[lacking] = dtype.categories.get_indexer(levels)
    # A missing value's code is -1.
    return pd.Series(pd.Categorical.from_codes(np.append(positions, -1)[codes], dtype=dtype))


def _as_levels(distinct: pd.Index, known: pd.Index) -> pd.Index:
    """Return the levels that these values stand for, which may be written in another type."""
    if infer_dtype(known) != "string":
        by_text = {_spelled(level): level for level in known}  # intervals and dates in CSV
        levels = pd.Series([by_text.get(_spelled(value), value) for value in distinct])
        try:
            return pd.Index(restore(levels, form_of(pd.Series(known))))
        except Unrestorable:  # such as a placeholder among numbers, which is a new level too
            return pd.Index(levels)
    if infer_dtype(distinct) == "string":
        return distinct.astype(known.dtype)
    by_number: dict[Hashable, list[str]] = {}
    for level in known:
        by_number.setdefault(_parsed(level), []).append(level)
    texts = []
    for value in distinct:
        matches = [value] if isinstance(value, str) else by_number.get(value, [_spelled(value)])
        if len(matches) > 1:
            raise Unrestorable(_TEXT_IS_LOST)
        texts.append(matches[0])
    if distinct.dtype.kind in "iuf" and _kind_of_text(known) == "words":
        raise Unrestorable(_TEXT_IS_LOST)
    return pd.Index(texts, dtype=known.dtype)
