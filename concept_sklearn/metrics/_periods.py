"""Putting the labels of periods in their natural order."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._data import MISSING, Grouping
from .._support.messages import listed, warn

# Not from `calendar`, whose names follow the locale.
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_SHORTEST_MONTH_NAME = 3
_LONGEST_MONTH = 31
_YEARS = range(1900, 2200)
_QUARTER_OR_HALF = re.compile(r"(?<![a-z])[qh]([1-4])(?!\d)|(?<!\d)([1-4])[qh](?![a-z])")
_ORDINAL_ENDING = re.compile(r"(?<=\d)(st|nd|rd|th)\b")
_NUMBER = re.compile(r"(?<![^\s(\[])-\d+|\d+")  # a hyphen after a word or number is no minus
_DECIMAL = re.compile(r"[-+]?\d*\.?\d+")
_YEAR_DOT_MONTH = re.compile(r"\d{4}\.(0?[1-9]|1[0-2])|(0?[1-9]|1[0-2])\.\d{4}")
_SHORT_DATE = re.compile(r"\d\d?([/.])\d\d?\1\d\d")


@dataclass(frozen=True)
class _Parts:
    """What a label holds."""

    words: tuple[str, ...]
    season: tuple[int, ...]
    """The number of the month, quarter or half that it names, if any."""
    numbers: tuple[float, ...]
    year_at: int | None
    """Which of the numbers is the year."""


def in_natural_order(periods: Grouping) -> Grouping:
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
        warn(
            f"The periods {listed(labels, 3)} could have the day or the month first, so they stay "
            "in the order in which they appear. Convert them with pandas.to_datetime."
        )
    return as_given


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
    if year_at is None and (_SHORT_DATE.fullmatch(text) or (season and len(numbers) == 2)):
        year_at = len(numbers) - 1  # "31/12/23" or "31-Dec-23"
    return _Parts(tuple(words), tuple(season[:1]), tuple(numbers), year_at)


def _is_numeric_date(part: _Parts) -> bool:
    """Whether a day and a month, in either order, come before the year."""
    return part.year_at == 2 and not part.season


def _sorted(parts: Sequence[_Parts], is_day_first: bool) -> list[int]:
    has_years = all(part.year_at is not None for part in parts if part.numbers)
    has_short_years = _has_short_years(parts)
    families: dict[tuple[str, ...], int] = {}
    keys = []
    for part in parts:
        numbers, words = list(part.numbers), part.words
        year = []
        if is_day_first and _is_numeric_date(part):
            numbers[:2] = numbers[1], numbers[0]
        if has_years and part.year_at is not None:
            year, words = [numbers.pop(part.year_at)], ()  # dates compare whatever their words
        elif has_short_years and part.season and numbers:
            year = [numbers.pop()]
        # "pre 2" comes before "post 1": numbers are compared only among labels of the same words.
        family = families.setdefault(words, len(families))
        keys.append((family, *year, *part.season, *numbers))
    return sorted(range(len(parts)), key=keys.__getitem__)


def _has_short_years(parts: Sequence[_Parts]) -> bool:
    """Tell "Dec 23, Jan 24" from "Jan 15, Feb 1": years have two digits, and follow each other."""
    numbers = {part.numbers[0] for part in parts if part.season and len(part.numbers) == 1}
    if not numbers:
        return False
    are_consecutive = max(numbers) - min(numbers) == len(numbers) - 1
    return max(numbers) > _LONGEST_MONTH or (are_consecutive and min(numbers) >= 10)
