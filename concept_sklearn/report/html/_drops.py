"""The tables on losing a concept: a column per strategy, and the effect on decisions."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd

from ..._scores import drop_label
from ..._support.labels import number, numbers_like, percent, sentence
from ..contents import Contents
from ._grid import Cell, Grid, estimate, node_cell, plain

_MOST_STRATEGIES = 5  # side by side on A4; more go into another table
_LISTED_COLUMNS = r": '[^']*'(, '[^']*')*( and \d+ more)?"


def drop_grids(contents: Contents, cited: Collection[str]) -> Iterator[Grid]:
    """Yield tables of the top-level concepts, and of the nodes that findings cite."""
    table = contents.tables.get("ablation")
    if table is None:
        return
    table = table[(table["depth"] == 1) | (table.index.isin(cited) & (table["depth"] > 0))]
    if table.empty:
        return
    labels = table["strategy"].unique()
    for start in range(0, len(labels), _MOST_STRATEGIES):
        part = table[table["strategy"].isin(labels[start : start + _MOST_STRATEGIES])]
        for _, of_scorer in part.groupby("scoring", sort=False):
            yield _drops(contents, of_scorer)
        of_first = part[part["scoring"] == part["scoring"].iloc[0]]  # decisions have no scorer
        if of_first["flip_rate"].notna().any():
            yield _decisions(contents, of_first)


def _rows_by_path(table: pd.DataFrame) -> dict[str, list[Any]]:
    """Group in one pass: a frame per node, as from ``groupby``, is slow for thousands of nodes."""
    rows: dict[str, list[Any]] = {}
    for row in table.itertuples():
        rows.setdefault(row.Index, []).append(row)
    return rows


def _drops(contents: Contents, table: pd.DataFrame) -> Grid:
    has_values = "values_drop_mean" in table and table["values_drop_mean"].notna().any()
    rows = []
    for path, part in _rows_by_path(table).items():
        cells = [estimate(row.drop_mean, row.drop_ci_low, row.drop_ci_high, number) for row in part]
        if has_values:  # the same for every strategy
            first = part[0]
            interval = first.values_drop_ci_low, first.values_drop_ci_high
            cells.append(estimate(first.values_drop_mean, *interval, number))
        rows.append([node_cell(contents, path), *cells])
    scoring, baseline = table["scoring"].iloc[0], table["baseline_score"].iloc[0]
    strategies = "; ".join(map(contents.describe_strategy, table["strategy"].unique()))
    caption = f"How a concept is lost, by strategy ({strategies})."
    caption += " 95% intervals are in small print."
    if pd.notna(baseline):
        if scoring.startswith("neg_"):
            baseline = -baseline  # the title speaks of the loss itself
        caption += f" With every concept intact the score is {numbers_like([baseline])(baseline)}."
    headings = ["Concept", *table["strategy"].unique()]
    if has_values:
        headings.append("values only")
        caption += (
            " “Values only” is for concepts that some rows lack: it shuffles the values that are "
            "there, and leaves the gaps in place."
        )
    return Grid(
        title=f"{sentence(drop_label(scoring))} without a concept, by strategy",
        headings=headings,
        rows=rows,
        caption=" ".join([caption, *_notes(table)]),
    )


def _notes(table: pd.DataFrame) -> Iterator[str]:
    """Say why a cell is empty, or what to mind about it."""
    noted = table.assign(note=table["note"].fillna("").astype(str)).query("note != ''")
    # Its list of columns would make each concept's note differ, and fill the page.
    noted = noted.assign(note=noted["note"].str.replace(_LISTED_COLUMNS, "", regex=True))
    for (strategy, note), part in noted.groupby(["strategy", "note"], sort=False):
        names = ", ".join(part["name"])
        if len(part) == table.index.nunique():
            names = "Every concept"
        yield f"{names} ({strategy}): {note.removesuffix('.')}."


def _decisions(contents: Contents, table: pd.DataFrame) -> Grid:
    rows = []
    for path, part in _rows_by_path(table).items():
        cells = [node_cell(contents, path)]
        for row in part:
            cell = plain(row.flip_rate, percent)
            if pd.notna(row.positive_rate):
                rates = f"{percent(row.baseline_positive_rate)} → {percent(row.positive_rate)}"
                cell = Cell(cell.text, rates)
            cells.append(cell)
        rows.append(cells)
    caption = "The share of rows whose decision changes."
    if table["positive_rate"].notna().any():
        caption += (
            f" In small print, the share decided as {contents.meta['pos_label']!r} with the "
            "concept and without it."
        )
    return Grid(
        title="Decisions that change without a concept, by strategy",
        headings=["Concept", *table["strategy"].unique()],
        rows=rows,
        caption=caption,
    )
