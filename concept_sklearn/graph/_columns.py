"""What a data dictionary's column is, going by its header and its cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property

import pandas as pd

METADATA = {
    key.replace("_", " "): key
    for key in ("tag", "description", "reason", "reason_missing", "expect")
}
"""The keys of metadata, by the normal form of their headers."""

RANKS = ("domain", "theme", "category", "group", "concept", "level")
"""Words for a level, from the usually widest to the usually narrowest."""

NUMBERED_LEVEL = re.compile(r"(?:concept ?)?(?:level|lvl|l|concept|tier) ?(\d+)")
NAMED_LEVEL = re.compile(rf"((?:sub ?)*)({'|'.join(RANKS)})")
_FEATURE_WORD = "(?:feature|variable|var|field|column|col|attribute|predictor)s?"
FEATURE_HEADER = re.compile(rf"{_FEATURE_WORD}(?: ?/ ?{_FEATURE_WORD})?(?: ?names?)?:?")
FEATURE_GROUP_HEADER = re.compile(rf"{_FEATURE_WORD} ?(?:{'|'.join(RANKS)}|family)")
_DESCRIPTIVE_HEADER = re.compile(
    r"(?:.* )?(?:descriptions?|desc|definition|meaning|notes?|comments?|remarks?|examples?)"
    r"|(?:data|storage|value) ?(?:type|format)|dtype|units? of measure(?:ment)?|uom"
    r"|(?:field|variable|column|feature|sas) label|(?:allowed|valid|possible|missing) values"
    r"|min|max|minimum|maximum|nullable|required|choices\b.*|.*\?|meta:.*"
    r"|expect|(?:last |date )?(?:updated|modified|created|added)(?: on| at| by| date)?"
)
# "Type" may hold float and int, or Income and Bureau. "Unit" may hold EUR, or Retail.
_AMBIGUOUS_HEADER = re.compile(
    r"(?:.* )?(?:type|kind|format|role|owner|status|label)|units?|values?|range|length|scale"
)
_COUNTER_HEADER = re.compile(r"#|(?:s ?|sr ?|sl ?|row )?(?:no|nr|num|number)|id|index|order|row")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*%?")
_TYPE_OR_UNIT = re.compile(
    r"(?:u?int|float|n?(?:var)?char|datetime)\d*|integer|bigint|smallint|long|double|decimal|real"
    r"|num|number|numeric(?:al)?|str|string|text|character|object|bool|boolean|binary|flag|date"
    r"|timestamp|cat|category|categorical|factor|enum|nominal|ordinal|continuous|discrete"
    r"|quantitative|qualitative|dichotomous|dummy|amount|money|currency|code|id|identifier"
    r"|interval|ratio|radio|checkbox|dropdown|yesno|calc|yes|no|y|n|true|false|feature|target"
    r"|eur|usd|gbp|[€$£%]|percent|count|years?|months?|days?|hours?|[kmc]?[gm](?:/\w+)?|mmhg"
)
_CATCH_ALL = re.compile("others?|misc.*|general", re.IGNORECASE)  # at home in any branch
_FEWEST_WORDS_OF_PROSE = 4
_FEWEST_ROWS_TO_REPEAT = 6  # In a shorter dictionary, each concept may well hold one column.


def normal_header(cell: object) -> str:
    return "" if is_blank(cell) else re.sub(r"[\s_-]+", " ", str(cell)).strip().casefold()


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (pd.api.types.is_scalar(cell) and bool(pd.isna(cell)))


def is_header_word(name: str) -> bool:
    patterns = FEATURE_HEADER, NUMBERED_LEVEL, NAMED_LEVEL, _DESCRIPTIVE_HEADER, _AMBIGUOUS_HEADER
    return name in ("path", *METADATA) or any(pattern.fullmatch(name) for pattern in patterns)


def are_types_or_units(values: Collection[str], least_share: float = 1.0) -> bool:
    """Whether the values are like ``float64``, ``VARCHAR(20)``, ``yes`` or ``kg``."""
    words = [value.partition("(")[0].strip().casefold() for value in values]
    n_known = sum(bool(_TYPE_OR_UNIT.fullmatch(word)) for word in words)
    return n_known > 0 and n_known >= least_share * len(words)


class Column:
    """One column of a data dictionary. A blank cell is the empty string."""

    def __init__(self, position: int, header: object, rows: Sequence[Sequence[object]]) -> None:
        self.position = position
        self.header = header
        self.name = normal_header(header)
        self._rows = rows

    @cached_property
    def cells(self) -> list[str]:
        cells = (row[self.position] for row in self._rows)
        return ["" if is_blank(cell) else str(cell).strip() for cell in cells]

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each value occurs."""
        return Counter(filter(None, self.cells))

    @property
    def is_numeric(self) -> bool:
        return bool(self.counts) and all(map(_NUMBER.fullmatch, self.counts))

    @property
    def is_unique(self) -> bool:
        """Whether every row has a value of its own."""
        return len(self.counts) == len(self.cells) > 1

    @property
    def groups_nothing(self) -> bool:
        return self.is_unique and len(self.cells) >= _FEWEST_ROWS_TO_REPEAT

    @property
    def has_ambiguous_header(self) -> bool:
        return bool(_AMBIGUOUS_HEADER.fullmatch(self.name))

    @property
    def is_descriptive(self) -> bool:
        """Whether it is surely no level: row numbers, types, units, prose and the like."""
        if not self.name or self.name.startswith("unnamed") or not self.counts:
            return True
        if self.name in METADATA or _DESCRIPTIVE_HEADER.fullmatch(self.name):
            return True
        if self.has_ambiguous_header and are_types_or_units(self.counts, least_share=0.5):
            return True
        if self.is_numeric:
            return self.is_unique or bool(_COUNTER_HEADER.fullmatch(self.name.replace(".", "")))
        n_words = sum(len(value.split()) for value in self.counts)
        return self.is_unique and n_words >= _FEWEST_WORDS_OF_PROSE * len(self.counts)

    @property
    def marks_section_starts(self) -> bool:
        """Whether, as in REDCap, a section is named on its first row only."""
        is_section = bool(re.search(r"\b(?:section|header|heading)\b", self.name))
        is_sparse = len(self.counts) < len(self.cells) and "" in self.cells
        repeats = any(a and a == b for a, b in zip(self.cells, self.cells[1:], strict=False))
        return is_section and is_sparse and not repeats

    def share_astride(self, wider: Column) -> float:
        """Return the share of its values that stand under several values of ``wider``."""
        pairs, parent = set(), ""
        for above, value in zip(wider.cells, self.cells, strict=True):
            parent = above or parent
            if value and not _CATCH_ALL.fullmatch(value):
                pairs.add((value, parent))
        n_parents = Counter(value for value, _ in pairs)
        return sum(n > 1 for n in n_parents.values()) / max(len(n_parents), 1)
