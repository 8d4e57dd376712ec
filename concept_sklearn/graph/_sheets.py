"""Finding the header and rows of a data dictionary in a delimited file or a sheet."""

from __future__ import annotations

import csv
import datetime
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from statistics import median_low
from typing import Any, NamedTuple

from .._support.messages import listed
from ._columns import FEATURE_HEADER, is_header_word, normal_header
from ._dictionary import from_rows
from ._layout import Options
from ._node import Draft

Rows = list[tuple[int, list[str]]]
"""Each row that is not blank, with its number in the file."""

MAX_CELLS = 3_000_000
_HEADER_ROWS = 100
_NO_HEADER = (
    f"None of the first {_HEADER_ROWS} rows is a header with a 'feature' column and a 'path' or "
    "level column. Add one."
)
# The grounds for taking a row as the header, from the weakest.
_BY_SHAPE, _BY_SYNONYM, _BY_NAME = range(3)


class _Header(NamedTuple):
    position: int
    grounds: int
    weight: int
    """Decides between equal grounds: the number of usual header words, or else of cells."""


def from_delimited(text: str, options: Options) -> Draft:
    """The delimiter is the one that gives the likeliest header."""

    def reader(delimiter: str, strict: bool) -> Any:
        lines = io.StringIO(text, newline="")
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    def numbered(records: Any) -> Iterator[tuple[int, list[str]]]:
        line = 1
        try:
            for cells in records:
                if any(cells := list(map(cell_text, cells))):
                    yield line, cells
                line = records.line_num + 1
        except csv.Error as error:
            raise ValueError(f"Line {line}: {error}. Check its quotation marks.") from None

    if text.count(",") + text.count(";") + text.count("\t") + text.count("|") > MAX_CELLS:
        raise ValueError(f"It is past the limit of {MAX_CELLS:,} cells. Remove some columns.")
    headers = {}
    for delimiter in ",;\t|":
        top = list(islice(numbered(reader(delimiter, False)), _HEADER_ROWS))
        if header := _find_header(top, options):
            headers[delimiter] = header
            if header.grounds == _BY_NAME:
                break
    if not headers:
        raise ValueError(_NO_HEADER)
    delimiter = max(headers, key=lambda key: (headers[key].grounds, headers[key].weight))
    rows = list(numbered(reader(delimiter, True)))
    return from_sheet(rows, headers[delimiter].position, "Line", options, is_ragged=False)


def find_dictionary(
    sheets: Mapping[str, Iterable[tuple[int, list[str]]]], options: Options
) -> tuple[str, int]:
    """Return the title of the sheet with the data dictionary, and its header's position."""
    headers = {
        title: header
        for title, rows in sheets.items()
        if (header := _find_header(list(islice(rows, _HEADER_ROWS)), options))
    }
    if not headers:
        raise ValueError(_NO_HEADER)
    grounds = max(header.grounds for header in headers.values())
    titles = [title for title, header in headers.items() if header.grounds == grounds]
    if len(titles) > 1 and grounds != _BY_SHAPE:
        raise ValueError(f"The sheets {listed(titles)} each hold a data dictionary. Keep one.")
    title = max(titles, key=lambda title: headers[title].weight)
    return title, headers[title].position


def _find_header(rows: Rows, options: Options) -> _Header | None:
    """Return the row that heads a column of names, or else the one to list in the error."""
    wanted = "feature" if options.feature is None else normal_header(options.feature)
    found = []
    for position, (_, cells) in enumerate(rows):
        names = [normal_header(cell) for cell in cells if cell]
        if len(names) < 2 or _holds_a_role(rows, position):
            continue
        n_words = sum(map(is_header_word, names))
        if wanted in names:
            found.append(_Header(position, _BY_NAME, n_words))
            break
        if any(map(FEATURE_HEADER.fullmatch, names)) and options.feature is None:
            found.append(_Header(position, _BY_SYNONYM, n_words))
    if found:

        def likelihood(header: _Header) -> tuple[int, int, int, bool]:
            number, cells = rows[header.position]
            has_row_below = any(other == number + 1 for other, _ in rows)
            return header.weight, header.grounds, sum(map(bool, cells)), has_row_below

        return max(found, key=likelihood)  # since a title, too, may say "Field"
    widths = [len(cells) for _, cells in rows]
    for position, (_, cells) in enumerate(rows):
        if sum(map(bool, cells)) > 1 and len(cells) >= median_low(widths):
            return _Header(position, _BY_SHAPE, median_low(widths))
    return None


def _holds_a_role(rows: Rows, position: int) -> bool:
    """Whether a row's "Feature" is a value, as under "Role": other rows have it there too."""
    cells = rows[position][1]
    if not any(all(above) and len(above) == len(cells) for _, above in rows[:position]):
        return False  # nothing above could be its header
    names = list(map(normal_header, cells))
    return any(
        other[i : i + 1] == [cells[i]] and list(map(normal_header, other)) != names
        for i, name in enumerate(names)
        if FEATURE_HEADER.fullmatch(name)
        for _, other in rows
    )


def from_sheet(rows: Rows, position: int, unit: str, options: Options, is_ragged: bool) -> Draft:
    header = rows[position][1]

    def body() -> Iterator[tuple[str, list[str]]]:
        for number, cells in rows[position + 1 :]:
            if any(cells[len(header) :]) and not is_ragged:
                raise ValueError(
                    f"{unit} {number} has {len(cells)} cells but the header has {len(header)}. "
                    "Put a name that holds the delimiter in quotation marks."
                )
            if cells != header:  # exports repeat it on every page
                yield f"{unit} {number}", (cells + [""] * len(header))[: len(header)]

    return from_rows(header, body(), options, is_typed=True)


def cell_text(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = unicodedata.normalize("NFC", "" if value is None else str(value))
    return re.sub("[\u00a0\u202f]", " ", text).strip("\u200b\ufeff").strip()
