"""The files that a report is written to, apart from the HTML review."""

from ._archive import from_state, pack, to_state, unpack
from ._sheets import review_workbook
