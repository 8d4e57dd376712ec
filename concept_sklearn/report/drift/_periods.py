"""Putting the labels of periods in their natural order, or saying why they have none."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..._data import MISSING, Grouping
from ..._support.messages import listed
from ...metrics import SMALL_GROUP

# Not from `calendar`, whose names follow the locale.
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_SHORTEST_MONTH_NAME = 3
_MONTHS_A_YEAR = 12
_WEEKS_A_YEAR = 52
_CENTURY = 100
_YEARS = range(1900, 2200)
_FIRST_SHORT_YEAR = 69  # as in strptime: 69 is 1969, and 68 is 2068
_WORDS_FOR_A_YEAR = {"fy", "cy"}  # fiscal and calendar
# By how many of them make a year.
_SEASONS = {
    2: re.compile(r"(?<![a-z])h([12])(?!\d)|(?<!\d)([12])h(?![a-z])"),
    4: re.compile(r"(?<![a-z])(?:q|qtr ?|quarter )([1-4])(?!\d)|(?<!\d)([1-4]) ?q(?![a-z])"),
    _WEEKS_A_YEAR: re.compile(  # but not the day of "week 01/02/2024"
        r"(?<![a-z])(?:w|wk|cw|kw|week)(?: (-\d+)|[ _.-]?(\d{1,3}))(?!\d|[/.-]\d+[/.-]\d)"
    ),
}
# Words that say which comes first.
_SEQUENCES = (
    ("before", "during", "after"),
    ("pre", "post"),
    ("train", "training", "valid", "validation", "test"),
    ("old", "past", "prior", "then", "baseline", "reference", "current", "now", "new", "later"),
    ("early", "earlier", "mid", "middle", "late", "later"),
    ("first", "second", "third", "fourth", "last"),
    tuple("abcdefgh"),
)
_ORDINAL_ENDING = re.compile(r"(?<=\d)(st|nd|rd|th)\b")
_NUMBER = re.compile(r"(?<![^\s(\[])-\d+|\d+")  # a hyphen after a word or number is no minus
_DECIMAL = re.compile(r"(?!0\d\.)[-+]?\d*\.?\d+")  # "01.24" is a month
_YEAR_DOT_MONTH = re.compile(r"\d{4}\.(0?[1-9]|1[0-2])|(0?[1-9]|1[0-2])\.\d{4}")
_YEAR_FIRST = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(\d\d)?")
_YEAR_LAST = re.compile(r"([0-3]\d)([0-3]\d)?((?:19|20)\d\d)")  # "012024" or "31012024"


class _UnknownOrder(Exception):
    """Its text completes "The periods ...", with why the labels do not tell their order."""


class _UnknownWords(_UnknownOrder):
    """The labels differ in words, and hold nothing of a date."""


@dataclass(frozen=True)
class _Parts:
    """What a label holds."""

    words: tuple[str, ...]
    season: int | None
    """The number of the month, week, quarter or half that it names."""
    seasons_a_year: int
    """0 if it names none."""
    year: int | None
    numbers: tuple[int, ...]
    """All the others."""
    is_year_last: bool

    @property
    def fields(self) -> tuple[int, ...]:
        """From the one that counts most, as far as that is known."""
        return tuple(n for n in (self.year, self.season, *self.numbers) if n is not None)


def order_periods(groupings: list[Grouping]) -> Grouping:
    """Return the periods in order. If the labels do not tell it, they are left as they are."""
    periods = _only_one(groupings)
    try:
        return _in_natural_order(periods)
    except _UnknownOrder:
        return periods


def find_baseline(groupings: list[Grouping], baseline: Hashable | None) -> tuple[Grouping, int]:
    """Return the periods in order, and the position of the baseline: by default the first."""
    if baseline is not None:
        periods = order_periods(groupings)
        return periods, periods.position(baseline, "baseline period")
    periods = _only_one(groupings)
    try:
        periods = _in_natural_order(periods)
    except _UnknownOrder as doubt:
        raise ValueError(
            f"The periods {listed(periods.labels, 3)} {doubt}, so it is unknown which comes first. "
            "Convert them with pandas.to_datetime(periods, format=...), pass "
            "pandas.Categorical(periods, categories=[...], ordered=True), or name one as baseline."
        ) from None
    return periods, int(np.argmax(periods.sizes() > 0))


def describe_periods(periods: Grouping | None) -> dict[str, Any] | None:
    """Return what a report records of periods that have been put in order."""
    if periods is None:
        return None
    sizes = periods.sizes()[[label != MISSING for label in periods.labels]]
    usable = sizes[sizes >= SMALL_GROUP]
    return {
        "name": periods.name,
        "is_ordered": periods.order == "fixed" or len(sizes) <= 1,
        "n_usable": len(usable),
        "typical_rows": int(np.median(usable)) if len(usable) else None,
    }


def _only_one(groupings: list[Grouping]) -> Grouping:
    if len(groupings) > 1:
        raise ValueError("periods must be one label per row, not several attributes.")
    return groupings[0]


def _in_natural_order(periods: Grouping) -> Grouping:
    labels = [str(label) for label in periods.labels if label != MISSING]
    if periods.order == "fixed" or len(labels) <= 1:
        return periods
    try:
        keys = _sort_keys(labels)
    except _UnknownWords:
        if periods.order != "listed":
            raise
        keys = [(i,) for i in range(len(labels))]
    if len(set(keys)) < len(keys):
        raise _UnknownOrder("include two that stand for the same time")
    order = sorted(range(len(labels)), key=keys.__getitem__)
    return periods.reordered([*order, *range(len(labels), len(periods.labels))])


def _sort_keys(labels: Sequence[str]) -> list[tuple[float, ...]]:
    if all(map(_YEAR_LAST.fullmatch, labels)) and not all(map(_YEAR_FIRST.fullmatch, labels)):
        labels = [_YEAR_LAST.sub(r"\1 \2 \3", label) for label in labels]
    if all(map(_DECIMAL.fullmatch, labels)) and not all(map(_YEAR_DOT_MONTH.fullmatch, labels)):
        return [(float(label),) for label in labels]
    parts = list(map(_parts_of, labels))
    ranks = _ranks_of_words(parts)
    keys: dict[int, tuple[float, ...]] = {}
    # "pre 2" comes before "post 1": numbers are compared only among labels of the same rank.
    for rank in set(ranks):
        members = [i for i, own in enumerate(ranks) if own == rank]
        for i, key in zip(members, _keys_of_times([parts[i] for i in members]), strict=True):
            keys[i] = (rank, *key)
    return [keys[i] for i in range(len(labels))]


def _parts_of(label: str) -> _Parts:
    text = _ORDINAL_ENDING.sub("", label.casefold())
    season, seasons_a_year = None, 0
    for count, pattern in _SEASONS.items():
        if season is None and (found := pattern.search(text)):
            season, seasons_a_year = int("".join(found.groups(""))), count
            text = pattern.sub("_", text)
    words = []
    for word in re.findall(r"[^\W\d_]+", text):
        months = [number for number, name in enumerate(_MONTHS, 1) if name.startswith(word)]
        if not months or len(word) < _SHORTEST_MONTH_NAME:
            words.append(word.removesuffix("s"))  # "1 day" goes with "2 days"
        elif season is None:
            season, seasons_a_year = months[0], _MONTHS_A_YEAR
        elif seasons_a_year == _WEEKS_A_YEAR:  # "Jan W2" counts the weeks of a month
            text = f"{season} {text}"
            season, seasons_a_year = months[0], _MONTHS_A_YEAR
        elif seasons_a_year == _MONTHS_A_YEAR and months[0] < season:
            raise _UnknownOrder("include a range that runs over the turn of a year")
    numbers = [int(number) for number in _NUMBER.findall(text)]
    year_at = next((i for i, number in enumerate(numbers) if number in _YEARS), None)
    year = None if year_at is None else numbers.pop(year_at)
    return _Parts(tuple(words), season, seasons_a_year, year, tuple(numbers), year_at == 2)


def _ranks_of_words(parts: Sequence[_Parts]) -> list[int]:
    """Return zeros if the words take no part in the order. Else they must be known ones."""
    in_all = set.intersection(*(set(part.words) for part in parts))
    own_words = [next((word for word in part.words if word not in in_all), "") for part in parts]
    if not any(own_words):
        return [0] * len(parts)
    if all(part.year is not None for part in parts):
        # Beside a month's name, or in different years, a word such as "Monday" decides nothing.
        years = {part.year for part in parts}
        if all(part.season is not None for part in parts) or len(years) == len(parts):
            return [0] * len(parts)
    elif all(part.year is None for part in parts):
        is_decisive = len(set(own_words)) == len({part.words for part in parts})
        for sequence in _SEQUENCES:
            if set(own_words) <= set(sequence) and is_decisive:
                return [sequence.index(word) for word in own_words]
    if any(part.fields for part in parts):
        raise _UnknownOrder("differ in words that are not English month names")
    raise _UnknownWords("hold no date or number")


def _keys_of_times(parts: Sequence[_Parts]) -> list[tuple[int, ...]]:
    if len({(part.seasons_a_year, part.year is None) for part in parts}) > 1:
        raise _UnknownOrder("are written in several ways")
    first = parts[0]
    if first.year is None:
        return _keys_without_a_full_year(parts)
    as_written = [part.fields for part in parts]
    if first.season is not None or not all(part.is_year_last for part in parts):
        return as_written
    # A day and a month come before the year, in either order.
    swapped = [(year, second, one, *rest) for year, one, second, *rest in as_written]
    readings = [keys for keys in (as_written, swapped) if all(map(_has_a_month, keys))]
    return _only_order(readings or [as_written], "could have the day or the month first")


def _has_a_month(key: tuple[int, ...]) -> bool:
    return 1 <= key[1] <= _MONTHS_A_YEAR


def _keys_without_a_full_year(parts: Sequence[_Parts]) -> list[tuple[int, ...]]:
    fields = [part.fields for part in parts]
    seasons_a_year, lengths = parts[0].seasons_a_year, set(map(len, fields))
    if seasons_a_year and lengths == {1}:
        seasons = {season for (season,) in fields}
        has_both_ends = 1 in seasons and max(seasons) in (seasons_a_year, seasons_a_year + 1)
        if has_both_ends and len(seasons - {0}) < max(seasons):  # as in "Nov, Dec, Jan"
            raise _UnknownOrder("have no year, and may run over the turn of one")
    readings = []
    if all(set(part.words) <= _WORDS_FOR_A_YEAR for part in parts):
        if lengths == {1} and not seasons_a_year and all(part.words for part in parts):
            return [(_full_year(year),) for (year,) in fields]
        if lengths == {2}:
            readings = _readings_with_a_short_year(parts)
    if not readings and _rise_together(fields, may_be_dates=not parts[0].words):
        return fields
    return _only_order(readings, "have no four-digit year to show which part counts most")


def _readings_with_a_short_year(parts: Sequence[_Parts]) -> list[list[tuple[int, ...]]]:
    """Read two fields as a season and a year, as in "Q4 23", "Dec-23" or "12/23"."""
    pairs = [part.fields for part in parts]
    if not all(0 <= field < _CENTURY for pair in pairs for field in pair):
        return []
    if parts[0].seasons_a_year not in (0, _MONTHS_A_YEAR):
        return [[(_full_year(year), season) for season, year in pairs]]
    readings = []
    for turned in [pairs] if parts[0].seasons_a_year else [pairs, [p[::-1] for p in pairs]]:
        keys: list[tuple[int, ...]] = [(_full_year(year), month) for month, year in turned]
        steps = np.diff(sorted(year * _MONTHS_A_YEAR + month for year, month in keys))
        # The number could be a day. Taken for years, days would lie far apart or out of step.
        if all(map(_has_a_month, keys)) and (steps <= _MONTHS_A_YEAR / 2).all():
            readings.append(keys)
    return readings


def _full_year(year: int) -> int:
    return year + (1900 if year >= _FIRST_SHORT_YEAR else 2000)


def _rise_together(fields: Sequence[tuple[int, ...]], may_be_dates: bool) -> bool:
    """Whether no field falls while another rises, as in "0-6, 6-12". Then all readings agree."""
    for earlier, later in pairwise(sorted(fields)):
        if any(new < old for old, new in zip(earlier, later, strict=False)):
            return False
        if may_be_dates and _may_wrap(earlier, later):
            return False
    return True


def _may_wrap(earlier: tuple[int, ...], later: tuple[int, ...]) -> bool:
    """Whether the later may come first, as "Jun-99" before "Jun-00" or "12/31" before "01/07"."""
    if min(len(earlier), len(later)) <= 1 or max(earlier[0], later[0]) > _MONTHS_A_YEAR:
        return False
    spans_years = (earlier[0], later[0]) == (1, _MONTHS_A_YEAR) and earlier[1:] != later[1:]
    return spans_years or earlier[-1] + _CENTURY / 2 < later[-1] < _CENTURY


def _only_order(readings: Sequence[list[tuple[int, ...]]], doubt: str) -> list[tuple[int, ...]]:
    """Return the keys of one reading, if there is any and all give the same order."""
    orders = {tuple(sorted(range(len(keys)), key=keys.__getitem__)) for keys in readings}
    if len(orders) != 1:
        raise _UnknownOrder(doubt)
    return readings[0]
