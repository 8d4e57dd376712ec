"""The small table under a check's finding: its figures in the review, and now."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ..._scores import metric_named
from ..._support.labels import numbers_like, percent, sentence
from ..contents import Contents
from ..drift import NEW_ROWS, period_name
from ..findings import RULES
from ._grid import UNDEFINED, Cell, Grid, Writer, count, estimate, plain, two_decimals

_MOST_COLUMNS = 4  # of a concept, whose values are shown


def before_and_after(contents: Contents, finding: Mapping[str, Any]) -> Grid | None:
    """None for a finding that rests on no comparison with the review."""
    path, period = finding["path"], finding["related"]
    if not period:  # it is about rows that the model refused, which are in no table
        return None
    evidence = RULES[finding["code"]].evidence
    if evidence in ("attribution_drift", "column_values"):
        table = contents.tables["attribution_drift"].loc[[path]]
        rows = [*_values(contents, path, period), *_drift(contents, table, period)]
    elif evidence == "skill_drift":
        table = contents.tables["skill_drift"].loc[[path]]
        rows = list(_skill(*_then_and_now(table, period)))
    elif evidence == "score_drift":
        table = contents.details["score_drift"]
        rows = [_score(*_then_and_now(table, period))]
    else:
        return None
    then, now = _then_and_now(table, period)
    rows.append(_row("Rows", then["n_rows"], now["n_rows"], count))
    heading = "Now" if period == NEW_ROWS else sentence(period_name(now, now["period"]))
    return Grid(title="Before and after", headings=["", "In the review", heading], rows=rows)


def _in_period(table: pd.DataFrame, period: str) -> pd.DataFrame:
    """A finding gives its period as text."""
    return table[table["period"].map(str) == period]


def _then_and_now(table: pd.DataFrame, period: str) -> tuple[pd.Series, pd.Series]:
    then = table[table["period"] == table["baseline"]]
    return then.iloc[0], _in_period(table, period).iloc[0]


def _row(label: str, then: float, now: float, write: Writer | None = None) -> list[Cell]:
    write = write or numbers_like([then, now])
    return [Cell(label), plain(then, write), plain(now, write)]


def _values(contents: Contents, path: str, period: str) -> Iterator[list[Cell]]:
    """Describe the node's columns: first those at fault, then those that move the output most."""
    if (table := contents.details.get("column_values")) is None:
        return
    is_within = (table["path"] + "/").str.startswith(f"{path}/")
    table = _in_period(table[is_within], period)
    drift = contents.tables["attribution_drift"]
    shifts = _in_period(drift, period)["relative_shift"].groupby(level=0).max()
    table = table.assign(is_faulty=table["fault"] != "", moved=table["path"].map(shifts))
    table = table.sort_values(["is_faulty", "moved"], ascending=False)
    for row in table.head(_MOST_COLUMNS).itertuples():
        yield [Cell(f"Values of “{row.column}”"), Cell(row.before), Cell(row.now)]


def _drift(contents: Contents, table: pd.DataFrame, period: str) -> Iterator[list[Cell]]:
    then, now = _then_and_now(table, period)
    yield _row("Cells missing", then["missing_rate"], now["missing_rate"], percent)
    if "class" not in table:
        yield from _contributions(then, now, "")
        return
    # Findings quote the class that drifted most or moved most, or the one that the user chose.
    later = _in_period(table, period).set_index("class")
    quoted = [*later[["psi", "relative_shift"]].fillna(0).idxmax(), contents.meta["pos_label"]]
    for label in later.index[later.index.isin(quoted)]:
        rows = table[table["class"] == label]
        yield from _contributions(*_then_and_now(rows, period), f"toward class {label}")


def _contributions(then: pd.Series, now: pd.Series, toward: str) -> Iterator[list[Cell]]:
    _, *means = _row("", then["mean_contribution"], now["mean_contribution"])
    yield [Cell("Mean contribution", toward), *means]
    for label, column in (
        ("Stability index", "psi"),
        ("Shift, in standard deviations of the output", "relative_shift"),
    ):
        yield [Cell(label, toward), Cell(UNDEFINED), plain(now[column], two_decimals)]


def _skill(then: pd.Series, now: pd.Series) -> Iterator[list[Cell]]:
    yield _row("Slope (1 is as the model believes)", then["slope"], now["slope"], two_decimals)
    yield _row("Gain (its part of the fall in loss)", then["gain"], now["gain"])


def _score(then: pd.Series, now: pd.Series) -> list[Cell]:
    write = numbers_like([then["value"], now["value"]])
    cells = [estimate(row["value"], row["ci_low"], row["ci_high"], write) for row in (then, now)]
    return [Cell(sentence(metric_named(now["metric"]).label), "95% interval"), *cells]
