"""Reading a data dictionary from a spreadsheet.

calamine reads xls and ods. It would read xlsx too, but it gives a formula's error or missing value
as a blank, which here means "as above". openpyxl tells them apart.
"""

from __future__ import annotations

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from xml.etree import ElementTree

from .._support.archives import open_archive
from .._support.messages import require_module
from ._layout import Options
from ._node import Draft
from ._sheets import MAX_CELLS, Rows, cell_text, find_dictionary, from_sheet

_MAX_WORKBOOK_BYTES = 50_000_000
_FORMULA_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?")
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class _Merge(NamedTuple):
    """Merged cells, by their first column and their rows, all counted from 1."""

    column: int
    first_row: int
    last_row: int


def from_xlsx(content: bytes, options: Options) -> Draft:
    openpyxl = require_module("openpyxl", "excel", "Reading an xlsx file")
    archive = _open_zipped_xml(content)
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and other unread parts
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=cached)
                for cached in (True, False)
            )
            sheets = {sheet.title: _xlsx_rows(sheet) for sheet in values.worksheets}
            title, position = find_dictionary(sheets, options)
            rows = list(_xlsx_rows(values[title]))
            _check_formulas(rows, _xlsx_rows(formulas[title]))
            rows = _fill_merged(rows, _xlsx_merges(archive, values[title]))
    except ValueError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise ValueError(f"It is damaged, or not an xlsx workbook ({error!r}).") from None
    return from_sheet(rows, position, "Row", options, is_ragged=True)


def from_xls_or_ods(content: bytes, options: Options) -> Draft:
    calamine = require_module("python_calamine", "excel", "Reading an xls or ods file")
    archive = _open_zipped_xml(content) if zipfile.is_zipfile(io.BytesIO(content)) else None
    try:
        book = calamine.load_workbook(io.BytesIO(content))
        sheets = {title: _calamine_rows(book, title) for title in book.sheet_names}
        title, position = find_dictionary(sheets, options)
        if archive is not None and "content.xml" in archive.namelist():
            table = _ods_table(archive, title)
            _check_ods_formulas(table)
            merges = list(_ods_merges(table))  # calamine does not list these
        else:
            ranges = book.get_sheet_by_name(title, load_merged_cells=True).merged_cell_ranges
            merges = [_Merge(left + 1, top + 1, low + 1) for (top, left), (low, _) in ranges]
        rows = _fill_merged(list(_calamine_rows(book, title)), merges)
    except (calamine.CalamineError, ElementTree.ParseError) as error:
        raise ValueError(f"It is damaged, or not an xls or ods workbook ({error}).") from None
    return from_sheet(rows, position, "Row", options, is_ragged=True)


def _open_zipped_xml(content: bytes) -> zipfile.ZipFile:
    archive = open_archive(io.BytesIO(content), _MAX_WORKBOOK_BYTES)
    for member in archive.infolist():
        if b"<!ENTITY" in archive.read(member).replace(b"\0", b""):
            raise ValueError(
                "The workbook defines XML entities, which no spreadsheet does. Save it anew."
            )
    return archive


def _xlsx_rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()
    return _numbered(sheet.title, sheet.iter_rows(values_only=True))


def _calamine_rows(book: Any, title: str) -> Iterator[tuple[int, list[str]]]:
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    _check_cell_count(title, sheet.total_height * sheet.total_width)
    return _numbered(title, sheet.to_python(skip_empty_area=False))


def _numbered(title: str, rows: Iterable[Sequence[object]]) -> Iterator[tuple[int, list[str]]]:
    n_cells = 0
    for number, row in enumerate(rows, 1):
        n_cells += len(row) + 1
        _check_cell_count(title, n_cells)
        if any(cells := list(map(cell_text, row))):
            yield number, cells


def _check_cell_count(title: str, n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise ValueError(f"The sheet {title!r} is past the limit of {MAX_CELLS:,} cells.")


def _check_formulas(rows: Rows, formulas: Iterable[tuple[int, list[str]]]) -> None:
    by_number = dict(rows)
    for number, cells in formulas:
        shown = by_number.get(number, []) + [""] * len(cells)
        for cell, value in zip(cells, shown, strict=False):
            if (cell.startswith("=") and not value) or value in _FORMULA_ERRORS:
                raise ValueError(f"Row {number}: the cell {cell!r} has no value. Paste values in.")


def _xlsx_merges(archive: zipfile.ZipFile, sheet: Any) -> Iterator[_Merge]:
    from openpyxl.utils import range_boundaries

    # Read-only sheets do not list their merges.
    for span in re.findall(rb'mergeCell ref="([A-Z0-9:]+)"', archive.read(sheet._worksheet_path)):
        column, first_row, _, last_row = range_boundaries(span.decode())
        yield _Merge(column, first_row, last_row)


def _ods_table(archive: zipfile.ZipFile, title: str) -> ElementTree.Element:
    tables = ElementTree.fromstring(archive.read("content.xml")).iter(f"{_ODS_TABLE}table")
    return next(table for table in tables if table.get(f"{_ODS_TABLE}name") == title)


def _check_ods_formulas(table: ElementTree.Element) -> None:
    for cell in table.iter(f"{_ODS_TABLE}table-cell"):
        if (shown := "".join(cell.itertext()).strip()) in _FORMULA_ERRORS:
            raise ValueError(f"A cell shows {shown}, and so has no value. Paste values in.")


def _ods_merges(table: ElementTree.Element) -> Iterator[_Merge]:
    number = 1
    for row in table.iter(f"{_ODS_TABLE}table-row"):
        column = 1
        for cell in row:
            if (height := int(cell.get(f"{_ODS_TABLE}number-rows-spanned", 1))) > 1:
                yield _Merge(column, number, number + height - 1)
            column += int(cell.get(f"{_ODS_TABLE}number-columns-repeated", 1))
        number += int(row.get(f"{_ODS_TABLE}number-rows-repeated", 1))


def _fill_merged(rows: Rows, merges: Iterable[_Merge]) -> Rows:
    """Give a cell that is merged downward its value in every row."""
    by_number = dict(rows)
    budget = MAX_CELLS
    for column, first_row, last_row in merges:
        anchor = by_number.get(first_row, [])[column - 1 : column]
        if not anchor:
            continue
        budget -= (last_row - first_row) * column
        if budget < 0:
            raise ValueError(f"Row {first_row}: the merged cells are too many. Unmerge them.")
        for number in by_number.keys() & range(first_row + 1, last_row + 1):
            by_number[number] += [""] * (column - len(by_number[number]))
            by_number[number][column - 1] = anchor[0]
    return list(by_number.items())
