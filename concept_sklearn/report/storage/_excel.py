"""The workbook."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..._support.messages import require

if TYPE_CHECKING:
    from openpyxl.cell import Cell
    from openpyxl.worksheet._write_only import WriteOnlyWorksheet

_LONGEST_SHEET_NAME = 31  # Excel's limit
# Widths of columns, in characters.
_FLOAT_WIDTH = 9  # Excel rounds a float to fit, so its full length does not count
_MARGIN = 3  # room for the bold title
_WIDEST_COLUMN = 70  # one long message should not push the other columns off the screen

# Characters that XML cannot hold, and underscores that Excel would take for their escapes.
_UNWRITABLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)"
)


def workbook(sheets: Mapping[str, pd.DataFrame], meta: Mapping[str, Any]) -> bytes:
    openpyxl = require("openpyxl", "excel", "Writing a workbook")
    book = openpyxl.Workbook(write_only=True)
    facts = pd.DataFrame(list(_flatten(meta)), columns=["key", "value"])
    for name, frame in {**sheets, "meta": facts}.items():
        frame = frame.reset_index(drop=frame.index.name is None, allow_duplicates=True)
        sheet = book.create_sheet(name[:_LONGEST_SHEET_NAME])
        sheet.freeze_panes = "B2"  # the titles and the first column stay in view
        for position, (title, values) in enumerate(frame.items(), 1):
            letter = openpyxl.utils.get_column_letter(position)
            sheet.column_dimensions[letter].width = _width(str(title), values)
        header = [_text_cell(sheet, str(title)) for title in frame.columns]
        for cell in header:
            cell.font = openpyxl.styles.Font(bold=True)
        sheet.append(header)
        for row in frame.itertuples(index=False):
            sheet.append([_cell(sheet, value) for value in row])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _width(title: str, values: pd.Series) -> int:
    if values.dtype.kind == "f":
        widest = _FLOAT_WIDTH
    else:
        widest = max((len(str(value)) for value in values), default=0)
    return min(_WIDEST_COLUMN, max(widest, len(title)) + _MARGIN)


def _cell(sheet: WriteOnlyWorksheet, value: object) -> object:
    if isinstance(value, str):
        return _text_cell(sheet, value)
    if pd.isna(value):
        return None
    return value


def _text_cell(sheet: WriteOnlyWorksheet, text: str) -> Cell:
    from openpyxl.cell import WriteOnlyCell

    escaped = _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    cell = WriteOnlyCell(sheet, escaped)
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
        yield key, "; ".join(map(str, value))
    else:
        yield key, value
