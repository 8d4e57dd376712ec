"""Putting the labels of periods in their natural order."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
import pandas as pd

from ..._data import MISSING, Grouping
from ..._support.messages import listed, warn

# Not from `calendar`, whose names follow the locale.
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_SHORTEST_MONTH_NAME = 3
_CENTURY = 100
_YEARS = range(1900, 2200)
_QUARTER_OR_HALF = re.compile(r"(?<![a-z])[qh]([1-4])(?!\d)|(?<!\d)([1-4])[qh](?![a-z])")
_ORDINAL_ENDING = re.compile(r"(?<=\d)(st|nd|rd|th)\b")
_NUMBER = re.compile(r"(?<![^\s(\[])-\d+|\d+")  # a hyphen after a word or number is no minus
_DECIMAL = re.compile(r"(?!0\d\.)[-+]?\d*\.?\d+")  # "01.24" is a month
_YEAR_DOT_MONTH = re.compile(r"\d{4}\.(0?[1-9]|1[0-2])|(0?[1-9]|1[0-2])\.\d{4}")


@dataclass(frozen=True)
class _Parts:
    """What a label holds."""

    words: tuple[str, ...]
    season: tuple[int, ...]
    """The number of the month, quarter or half that it names, if any."""
    numbers: tuple[float, ...]
    year_at: int | None
    """Which of the numbers is a year of four digits."""

    @property
    def year(self) -> float | None:
        return None if self.year_at is None else self.numbers[self.year_at]

    @property
    def fields(self) -> tuple[float, ...]:
        return (*self.season, *self.numbers)


def order_periods(groupings: list[Grouping], baseline: Hashable | None) -> tuple[Grouping, int]:
    """Return the periods in order, and the position of the baseline: by default the first."""
    if len(groupings) > 1:
        raise ValueError("periods must be one label per row, not several attributes.")
    periods = _in_natural_order(groupings[0])
    if baseline is None:
        return periods, int(np.argmax(periods.sizes() > 0))
    return periods, periods.position(baseline, "baseline period")


def _in_natural_order(periods: Grouping) -> Grouping:
    """Order by date or number where the labels hold one, and else by first appearance."""
    if periods.order == "fixed":
        return periods
    every = np.arange(len(periods.labels))
    start = every if periods.order == "listed" else pd.unique(np.r_[periods.codes, every])
    known = [int(code) for code in start if periods.labels[code] != MISSING]
    order = [known[i] for i in _natural_order([str(periods.labels[code]) for code in known])]
    return periods.reordered(order + [int(code) for code in every[len(known) :]])


def _natural_order(labels: Sequence[str]) -> list[int]:
    """Return the positions that sort the labels. Ties stay as they are."""
    as_given = list(range(len(labels)))
    are_decimals = all(map(_DECIMAL.fullmatch, labels))
    if are_decimals and not all(map(_YEAR_DOT_MONTH.fullmatch, labels)):
        return sorted(as_given, key=lambda i: float(labels[i]))
    parts = list(map(_parts_of, labels))
    if doubt := _doubt_about(parts):
        _warn_of_unknown_order(labels, doubt)
        return as_given
    day_month = np.array([part.numbers[:2] for part in parts if _is_numeric_date(part)])
    if not len(day_month):
        return _sorted(parts, is_day_first=False)
    could_be_month = day_month.max(axis=0) <= len(_MONTHS)
    day_first, month_first = _sorted(parts, is_day_first=True), _sorted(parts, is_day_first=False)
    if not could_be_month[0]:
        return day_first
    if not could_be_month[1] or day_first == month_first:
        return month_first
    if as_given not in (day_first, month_first):
        _warn_of_unknown_order(labels, "could have the day or the month first")
    return as_given


def _warn_of_unknown_order(labels: Sequence[str], doubt: str) -> None:
    warn(
        f"The periods {listed(labels, 3)} {doubt}, so they stay in the order in which they "
        "appear. Convert them with pandas.to_datetime, or pass an ordered category."
    )


def _doubt_about(parts: Sequence[_Parts]) -> str | None:
    """Return why any order but that of appearance would be a guess."""
    lacks_year = any(part.year is None and len(part.fields) > 1 for part in parts)
    if lacks_year and not _all_readings_agree(parts):
        return "have no four-digit year to show which part counts most"
    if _words_may_be_months(parts):
        return "differ in words that are not English month names"
    return None


def _all_readings_agree(parts: Sequence[_Parts]) -> bool:
    """Whether no field falls while another rises, as in "Jan-24, Feb-24" or "0-6, 6-12"."""
    dated = [part for part in parts if part.fields]
    if len({(len(part.season), len(part.numbers)) for part in dated}) > 1:
        return False
    for earlier, later in pairwise(sorted(part.fields for part in dated)):
        for old, new in zip(earlier, later, strict=True):
            may_span_centuries = old >= 0 and old + _CENTURY / 2 < new < _CENTURY  # 00 and 99
            if new < old or may_span_centuries:
                return False
    return True


def _words_may_be_months(parts: Sequence[_Parts]) -> bool:
    """Whether unknown words, as in "Okt 2023" or "spring 2024", take part in the order."""
    for year in {part.year for part in parts}:
        of_year = [part for part in parts if part.year == year]
        words = [part.words for part in of_year]
        if len(set(words)) == 1 or all(part.season for part in of_year):
            continue
        if year is not None or any(part.season for part in of_year):
            return True
        # "pre 1, pre 2, post 1" finishes with one word first. "Okt 23, Dez 23, Okt 24" does not.
        if len(list(groupby(words))) > len(set(words)):
            return True
    return False


def _parts_of(label: str) -> _Parts:
    text = _ORDINAL_ENDING.sub("", label.casefold())
    season = [int(before or after) for before, after in _QUARTER_OR_HALF.findall(text)]
    text = _QUARTER_OR_HALF.sub(" ", text)
    words = []
    for word in re.findall(r"[^\W\d_]+", text):
        months = [number for number, name in enumerate(_MONTHS, 1) if name.startswith(word)]
        if months and len(word) >= _SHORTEST_MONTH_NAME:
            season += months
        else:
            words.append(word.removesuffix("s"))  # "1 day" goes with "2 days"
    numbers = [int(number) for number in _NUMBER.findall(text)]
    year_at = next((i for i, number in enumerate(numbers) if number in _YEARS), None)
    return _Parts(tuple(words), tuple(season[:1]), tuple(numbers), year_at)


def _is_numeric_date(part: _Parts) -> bool:
    """Whether a day and a month, in either order, come before the year."""
    return part.year_at == 2 and not part.season


def _sorted(parts: Sequence[_Parts], is_day_first: bool) -> list[int]:
    has_years = all(part.year_at is not None for part in parts if part.numbers)
    families: dict[tuple[str, ...], int] = {}
    keys = []
    for part in parts:
        numbers, words = list(part.numbers), part.words
        year = []
        if is_day_first and _is_numeric_date(part):
            numbers[:2] = numbers[1], numbers[0]
        if has_years and part.year_at is not None:
            year, words = [numbers.pop(part.year_at)], ()  # dates compare whatever their words
        # "pre 2" comes before "post 1": numbers are compared only among labels of the same words.
        family = families.setdefault(words, len(families))
        keys.append((family, *year, *part.season, *numbers))
    return sorted(range(len(parts)), key=keys.__getitem__)
