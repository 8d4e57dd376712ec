"""The table of the most frequent reasons."""

from __future__ import annotations

from collections.abc import Iterator

from ..._support.labels import percent
from ..contents import Contents
from ..tables import SHARE_TITLES, describe_counted_rows
from ._grid import Cell, Grid, plain

_MOST_ROWS = 8


def reason_grids(contents: Contents) -> Iterator[Grid]:
    if (table := contents.tables.get("frequent_reasons")) is None:
        return
    given = table[table["top_four_share"] > 0].sort_values(list(SHARE_TITLES), ascending=False)
    if given.empty:
        return
    rows = []
    for row in given.head(_MOST_ROWS).to_dict("records"):
        wording = "" if row["reason"] == row["name"] else f"Most often: {row['reason']}"
        shares = [plain(row[column], percent) for column in SHARE_TITLES]
        rows.append([Cell(row["name"], wording), *shares])
    caption = (
        f"{describe_counted_rows(contents)} A row's reasons are the concepts that push it most "
        "toward its decision, compared with the average row."
    )
    if len(given) > _MOST_ROWS:
        caption += f" These are the leading {_MOST_ROWS} of {len(given)}."
    title = "The most frequent reasons for adverse decisions"
    if contents.meta["frequent_reasons"]["favourable"] is None:
        title = f"The most frequent reasons for the decision {contents.meta['pos_label']!r}"
    headings = ["Concept", *SHARE_TITLES.values()]
    yield Grid(title=title, headings=headings, rows=rows, caption=caption)
