"""The files that a report is written to, apart from the HTML review."""

from ._archive import pack, unpack
from ._excel import workbook

__all__ = ["pack", "unpack", "workbook"]
