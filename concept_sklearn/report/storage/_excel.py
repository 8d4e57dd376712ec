"""The workbook."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ..._support.messages import require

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
        sheet = book.create_sheet(name[:31])
        sheet.freeze_panes = "B2"
        for position, (title, values) in enumerate(frame.items(), 1):
            widest = 9 if values.dtype.kind == "f" else max(map(len, map(str, values)), default=0)
            letter = openpyxl.utils.get_column_letter(position)
            sheet.column_dimensions[letter].width = min(70, max(widest, len(str(title))) + 3)
        header = [_cell(openpyxl, sheet, str(title)) for title in frame.columns]
        for cell in header:
            cell.font = openpyxl.styles.Font(bold=True)
        sheet.append(header)
        for row in frame.itertuples(index=False):
            sheet.append([_cell(openpyxl, sheet, value) for value in row])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _cell(openpyxl: Any, sheet: Any, value: Any) -> Any:
    if not isinstance(value, str):
        return None if pd.isna(value) else value
    cell = openpyxl.cell.WriteOnlyCell(
        sheet, _UNWRITABLE.sub(lambda m: f"_x{ord(m[0]):04X}_", value)
    )
    cell.data_type = "s"  # never a formula or an error code
    if value.startswith(("=", "+", "-", "@")):
        cell.quotePrefix = True  # also after someone edits the cell
    return cell


def _flatten(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping) and value:
        for name, item in value.items():
            yield from _flatten(item, f"{key}.{name}" if key else name)
    else:
        yield key, "; ".join(map(str, value)) if isinstance(value, list | dict) else value
