"""Writing frames as the sheets of a workbook."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..._support.messages import require_module

if TYPE_CHECKING:
    from openpyxl.cell import Cell
    from openpyxl.worksheet._write_only import WriteOnlyWorksheet

OVERVIEW = "overview"
"""The sheet of sentences, which is read and not filtered."""

# Excel's limits. It, or openpyxl, would cut what lies beyond them.
_MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_LONGEST_TEXT = 32_767
_LONGEST_SHEET_NAME = 31
_BAD_SHEET_NAME = re.compile(r"[\\/?*:\[\]]|^'|'$|^$")
_WAY_OUT = "Use save(), or the table's to_csv(), which have no such limit."

# Widths of columns, in characters.
_FLOAT_WIDTH = 11  # the longest that `_number_format` gives
_MARGIN = 4  # room for the bold title and its filter's button
_WIDEST_COLUMN = 70  # one long message should not push the other columns off the screen
_OVERVIEW_WIDTH = 110  # its sentences wrap
_LINK_COLOUR = "0563C1"

_SHARE = re.compile(r".*_(share|rate)")  # the titles of columns that are shown in percent
_TINY = 1e-3  # four decimals would leave a smaller number one digit, or none
_LARGE = 1e3
_HUGE = 1e9  # a larger number would not fit its column

# Characters that XML cannot hold, and underscores that Excel would take for their escapes.
_UNWRITABLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)"
)


def workbook(sheets: Mapping[str, pd.DataFrame], meta: Mapping[str, Any]) -> bytes:
    openpyxl = require_module("openpyxl", "excel", "Writing a workbook")
    book = openpyxl.Workbook(write_only=True)
    facts = pd.DataFrame(list(_flatten(meta)), columns=["key", "value"])
    frames = [
        (name, frame.reset_index(drop=frame.index.name is None, allow_duplicates=True))
        for name, frame in [*sheets.items(), ("meta", facts)]
    ]
    names = [name for name, _ in frames]
    _check_names(names)
    for name, frame in frames:
        _check_size(name, frame)
    for name, frame in frames:
        sheet = book.create_sheet(name)
        if name == OVERVIEW:
            _write_overview(sheet, frame, names)
        else:
            _write_table(sheet, frame)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _write_table(sheet: WriteOnlyWorksheet, frame: pd.DataFrame) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    sheet.freeze_panes = "B2"  # the titles and the first column stay in view
    sheet.auto_filter.ref = f"A1:{get_column_letter(frame.shape[1])}{len(frame) + 1}"
    for position, (title, values) in enumerate(frame.items(), 1):
        sheet.column_dimensions[get_column_letter(position)].width = _width(str(title), values)
    sheet.append(_header(sheet, frame))
    is_float = [dtype.kind == "f" for dtype in frame.dtypes]
    # A matrix's titles are paths, which are the user's words and say nothing of the unit.
    is_share = ["/" not in str(title) and bool(_SHARE.fullmatch(str(title))) for title in frame]
    for row in frame.itertuples(index=False):
        cells = []
        for position, value in enumerate(row):
            if isinstance(value, str):
                cell = _text_cell(sheet, value)
            elif pd.isna(value):
                cell = None
            elif is_float[position]:
                cell = WriteOnlyCell(sheet, value)
                cell.number_format = _number_format(value, is_share[position])
            else:
                cell = value
            cells.append(cell)
        sheet.append(cells)


def _write_overview(sheet: WriteOnlyWorksheet, frame: pd.DataFrame, names: list[str]) -> None:
    """An item that is one of the sheets' ``names`` links to that sheet."""
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import quote_sheetname
    from openpyxl.worksheet.hyperlink import Hyperlink

    sheet.freeze_panes = "A2"
    sheet.sheet_view.showGridLines = False
    sheet.column_dimensions["A"].width = _width("", frame.iloc[:, 0])
    sheet.column_dimensions["B"].width = _OVERVIEW_WIDTH
    sheet.append(_header(sheet, frame))
    for number, (item, statement) in enumerate(frame.itertuples(index=False), start=2):
        title, text = _text_cell(sheet, item), _text_cell(sheet, statement)
        title.font, title.alignment = Font(bold=True), Alignment(vertical="top")
        text.alignment = Alignment(vertical="top", wrap_text=True)
        if item in names:
            title.font = Font(color=_LINK_COLOUR, underline="single")
            place = f"{quote_sheetname(item)}!A1"
            title.hyperlink = Hyperlink(ref=f"A{number}", location=place)
        sheet.append([title, text])


def _header(sheet: WriteOnlyWorksheet, frame: pd.DataFrame) -> list[Cell]:
    from openpyxl.styles import Font, PatternFill

    cells = [_text_cell(sheet, str(title)) for title in frame.columns]
    for cell in cells:
        cell.font, cell.fill = Font(bold=True), PatternFill("solid", fgColor="E8ECF1")
    return cells


def _number_format(value: float, is_share: bool) -> str:
    """Only the display is rounded, and never so that a number looks like zero."""
    size = abs(value)
    if is_share and not 0 < size < _TINY / 10:  # down to 0.01%
        return "0.00%"
    if 0 < size < _TINY or size >= _HUGE:
        return "0.00E+00"
    if size >= _LARGE:
        return "#,##0"
    return "0.0000"


def _check_names(names: list[str]) -> None:
    folded = [name.casefold() for name in names]
    for name in names:
        is_repeated = folded.count(name.casefold()) > 1
        if len(name) > _LONGEST_SHEET_NAME or _BAD_SHEET_NAME.search(name) or is_repeated:
            raise ValueError(
                f"Excel cannot name a sheet {name!r}. A name must be unique, have at most "
                f"{_LONGEST_SHEET_NAME} characters, and none of \\ / ? * : [ ]. {_WAY_OUT}"
            )


def _check_size(name: str, frame: pd.DataFrame) -> None:
    n_rows, n_columns = len(frame) + 1, frame.shape[1]  # with the titles
    if n_rows > _MOST_ROWS or n_columns > _MOST_COLUMNS:
        raise ValueError(
            f"{name!r} needs {n_rows:,} rows and {n_columns:,} columns, but an Excel sheet holds "
            f"{_MOST_ROWS:,} by {_MOST_COLUMNS:,}. {_WAY_OUT}"
        )
    for title, values in frame.items():
        texts = [] if values.dtype.kind in "biuf" else [v for v in values if isinstance(v, str)]
        longest = max(map(_length, {str(title), *texts}))
        if longest > _LONGEST_TEXT:
            raise ValueError(
                f"A text in the column {title!r:.60} of {name!r} needs {longest:,} characters, "
                f"but an Excel cell holds {_LONGEST_TEXT:,}. {_WAY_OUT}"
            )


def _escaped(text: str) -> str:
    return _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _length(text: str) -> int:
    """Count as written, and in Excel's units, of which an emoji takes two."""
    return len(_escaped(text).encode("utf-16-le")) // 2


def _width(title: str, values: pd.Series) -> int:
    if values.dtype.kind == "f":
        widest = _FLOAT_WIDTH
    else:
        widest = max((len(str(value)) for value in values), default=0)
    return min(_WIDEST_COLUMN, max(widest, len(title)) + _MARGIN)


def _text_cell(sheet: WriteOnlyWorksheet, text: str) -> Cell:
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, _escaped(text))
    cell.data_type = "s"  # never a formula or an error code
    if text.startswith(("=", "+", "-", "@")):
        cell.quotePrefix = True  # also after someone edits the cell
    return cell


def _flatten(value: object, key: str = "") -> Iterator[tuple[str, object]]:
    """Yield the values of nested mappings, under keys joined by dots."""
    if isinstance(value, Mapping) and value:
        for name, item in value.items():
            yield from _flatten(item, f"{key}.{name}" if key else name)
    elif isinstance(value, list | dict):  # a dict here is empty, and becomes a blank
        joined = "; ".join(map(str, value))
        if _length(joined) <= _LONGEST_TEXT:
            yield key, joined
        else:  # such as the notes on thousands of columns
            yield from ((key, str(item)) for item in value)
    else:
        yield key, value
