"""The files that a report is written to, apart from the HTML review."""

from ._archive import pack, unpack
from ._sheets import review_workbook

__all__ = ["pack", "review_workbook", "unpack"]
