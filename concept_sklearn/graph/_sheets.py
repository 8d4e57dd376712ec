"""Finding the header and rows of a data dictionary in a CSV, TSV or xlsx file."""

from __future__ import annotations

import csv
import datetime
import io
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from .._support.archives import open_archive
from .._support.messages import listed, require
from ._dictionary import from_rows, normal_header
from ._node import Draft

Rows = list[tuple[int, list[str]]]
"""Each row that is not blank, with its number in the file."""

_MAX_WORKBOOK_BYTES, _MAX_CELLS, _HEADER_ROWS = 50_000_000, 3_000_000, 100
_NO_HEADER = (
    f"None of the first {_HEADER_ROWS} rows is a header with a 'feature' column and a 'path' or "
    "level column. Add one."
)


def from_delimited(text: str, levels: Sequence[str] | None) -> Draft:
    """The delimiter is the one that splits a line into a header with a ``feature`` column."""

    def reader(delimiter: str, strict: bool) -> Any:
        lines = io.StringIO(text, newline="")
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    def numbered(records: Any) -> Iterator[tuple[int, list[str]]]:
        line = 1
        try:
            for cells in records:
                if any(cells := list(map(_text, cells))):
                    yield line, cells
                line = records.line_num + 1
        except csv.Error as error:
            raise ValueError(f"Line {line}: {error}. Check its quotation marks.") from None

    if text.count(",") + text.count(";") + text.count("\t") + text.count("|") > _MAX_CELLS:
        raise ValueError(f"It is past the limit of {_MAX_CELLS:,} cells. Remove some columns.")
    for delimiter in ",;\t|":
        if (
            _header_position(list(islice(numbered(reader(delimiter, False)), _HEADER_ROWS)))
            is not None
        ):
            return _draft(list(numbered(reader(delimiter, True))), "Line", levels, is_ragged=False)
    raise ValueError(_NO_HEADER)


def _header_position(rows: Rows) -> int | None:
    for position, (_, cells) in enumerate(rows[:_HEADER_ROWS]):
        if "feature" in map(normal_header, cells) and sum(map(bool, cells)) > 1:
            return position
    return None


def _draft(rows: Rows, unit: str, levels: Sequence[str] | None, is_ragged: bool) -> Draft:
    position = _header_position(rows) or 0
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

    return from_rows(header, body(), levels, is_typed=True)


def from_workbook(content: bytes, levels: Sequence[str] | None) -> Draft:
    openpyxl = require("openpyxl", "excel", "Reading an xlsx file")
    archive = open_archive(io.BytesIO(content), _MAX_WORKBOOK_BYTES)
    if any(
        b"<!ENTITY" in archive.read(member).replace(b"\0", b"") for member in archive.infolist()
    ):
        raise ValueError(
            "The workbook defines XML entities, which no spreadsheet does. Save it anew."
        )
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and other unread parts
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=cached)
                for cached in (True, False)
            )
            sheets = {
                sheet.title: _sheet_rows(sheet, formulas[sheet.title], archive)
                for sheet in values.worksheets
                if _header_position(list(islice(_cells(sheet), _HEADER_ROWS))) is not None
            }
    except ValueError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise ValueError(f"It is damaged, or not an xlsx workbook ({error!r}).") from None
    if len(sheets) > 1:
        raise ValueError(f"The sheets {listed(sheets)} each hold a data dictionary. Keep one.")
    if not sheets:
        raise ValueError(_NO_HEADER)
    return _draft(next(iter(sheets.values())), "Row", levels, is_ragged=True)


def _cells(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()
    n_cells = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if (n_cells := n_cells + len(row) + 1) > _MAX_CELLS:
            raise ValueError(
                f"The sheet {sheet.title!r} is past the limit of {_MAX_CELLS:,} cells."
            )
        if any(cells := list(map(_text, row))):
            yield number, cells


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = unicodedata.normalize("NFC", "" if value is None else str(value))
    return re.sub("[\u00a0\u202f]", " ", text).strip("\u200b\ufeff").strip()


def _sheet_rows(sheet: Any, formulas: Any, archive: Any) -> Rows:
    from openpyxl.utils import range_boundaries

    rows = dict(_cells(sheet))
    for number, cells in _cells(formulas):
        shown = rows.get(number, []) + [""] * len(cells)
        for cell, value in zip(cells, shown, strict=False):
            if (cell.startswith("=") and not value) or value in (
                "#N/A",
                "#REF!",
                "#VALUE!",
                "#NAME?",
            ):
                raise ValueError(f"Row {number}: the cell {cell!r} has no value. Paste values in.")
    # A cell merged downward holds its value in every row. Read-only sheets do not list the merges.
    budget = _MAX_CELLS
    for span in re.findall(rb'mergeCell ref="([A-Z0-9:]+)"', archive.read(sheet._worksheet_path)):
        column, first, _, last = range_boundaries(span.decode())
        anchor = rows.get(first, [])[column - 1 : column]
        if anchor and (budget := budget - (last - first) * column) < 0:
            raise ValueError(f"The merged cells {span.decode()} are too many. Unmerge them.")
        for number in rows.keys() & range(first + 1, last + 1) if anchor else ():
            rows[number] += [""] * (column - len(rows[number]))
            rows[number][column - 1] = anchor[0]
    return list(rows.items())
