"""The numbers behind findings about groups, periods and the tree, with the whole model's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import permutations

import pandas as pd

from ..._support.labels import number, percent
from ..contents import Contents
from ..findings import RULES
from ..spec import scale_by_class
from ._grid import Cell, Grid, Writer, count, node_cell, p_value, plain, two_decimals

Columns = Mapping[str, tuple[str, Writer]]
"""A table's columns to show, each with its title and how to write a value."""

_STAR = "A star marks too few rows to judge."


def segment_grids(contents: Contents, findings: pd.DataFrame) -> Iterator[Grid]:
    columns: Columns = {
        "n_rows": ("Rows", count),
        "importance_share": ("Share of importance", percent),
        "overall_share": ("Over all rows", percent),
    }
    table = contents.tables.get("segment_importance")
    if table is not None:
        rows = _cited(table, _resting_on("segment_importance", findings), "segment")
        yield from _grid(contents, "Segments that findings name", rows, "segment", columns, "")


def group_grids(contents: Contents, findings: pd.DataFrame) -> Iterator[Grid]:
    if (table := contents.tables.get("concept_disparity")) is not None:
        columns: Columns = {
            "n_rows": ("Rows", count),
            "reference": ("Against", str),
            "gap": ("Gap", number),
            "gap_ci_low": ("95% low", number),
            "gap_ci_high": ("95% high", number),
            "relative_gap": ("In standard deviations", two_decimals),
            "p_adjusted": ("Adjusted p", p_value),
        }
        rows = _with_root(table, _cited(table, _resting_on("concept_disparity", findings), "group"))
        rows = rows[rows["group"].astype(str) != rows["reference"].astype(str)]
        caption = (
            "A group's mean output less the reference group's, for the whole model and through "
            f"the concepts that findings name. {scale_by_class(contents.meta)} The p-value is "
            "adjusted over all the attribute's nodes and groups, and the interval is not."
        )
        yield from _grid(contents, "Gaps between groups", rows, "group", columns, caption)
    if (table := contents.tables.get("proxy_strength")) is not None:
        columns = {"proxy_strength": ("ROC AUC", two_decimals)}
        rows = _cited(table, _resting_on("proxy_strength", findings), "attribute")
        caption = "How well the concept alone predicts the attribute."
        title = "Proxies that findings name"
        yield from _grid(contents, title, rows, "attribute", columns, caption)


def drift_grids(contents: Contents, findings: pd.DataFrame) -> Iterator[Grid]:
    if (table := contents.tables.get("attribution_drift")) is None:
        return
    columns: Columns = {
        "n_rows": ("Rows", count),
        "mean_contribution": ("Mean contribution", number),
        "psi": ("Stability index", two_decimals),
        "relative_shift": ("Shift, in standard deviations", two_decimals),
        "p_adjusted": ("Adjusted p", p_value),
        "input_psi": ("Index of the inputs", two_decimals),
        "missing_rate": ("Cells missing", percent),
    }
    cited = _cited(table, _resting_on("attribution_drift", findings), "period")
    before = table[table.index.isin(cited.index) & (table["period"] == table["baseline"])]
    cited = pd.concat([before, cited]).loc[cited.index.unique()]
    caption = (
        f"Each period against {table['baseline'].iloc[0]}, for the whole model's output and for "
        f"the concepts that findings name. {scale_by_class(contents.meta)} The index of the "
        "inputs is that of the column whose values changed most."
    )
    title = "Stability by period"
    yield from _grid(contents, title, _with_root(table, cited), "period", columns, caption)


def direction_grids(contents: Contents, findings: pd.DataFrame) -> Iterator[Grid]:
    if (table := contents.tables.get("effect_direction")) is None:
        return
    columns: Columns = {"expect": ("Expected", str), "direction": ("Direction", two_decimals)}
    rows = table[table.index.isin(_resting_on("effect_direction", findings)["path"])]
    caption = "The rank correlation of a column's values with its contributions."
    yield from _grid(contents, "Directions that findings name", rows, None, columns, caption)


def correlation_grids(contents: Contents, findings: pd.DataFrame) -> Iterator[Grid]:
    """A large matrix is drawn without its numbers, so the cells that findings quote stand here."""
    graph, rows = contents.graph, []
    for finding in _resting_on("shap_correlation", findings).itertuples():
        pair = node_cell(graph, finding.path), node_cell(graph, finding.related)
        rows.append([*pair, Cell("Contributions"), plain(finding.value, two_decimals)])
    for finding in _resting_on("feature_correlation", findings).itertuples():
        matrix = contents.matrices["feature_correlation"]
        quoted = [name for name in matrix.index if f"“{name}”" in finding.message]
        for a, b in permutations(quoted, 2):
            if _holds(contents, finding.path, a) and _holds(contents, finding.related, b):
                pair = (
                    Cell(str(a), f"in {graph.node(finding.path).name}"),
                    Cell(str(b), f"in {graph.node(finding.related).name}"),
                )
                rows.append([*pair, Cell("Values"), plain(matrix.at[a, b], two_decimals)])
    if rows:
        headings = ["Between", "And", "Of their", "Correlation"]
        yield Grid(
            title="Correlations that findings name", headings=headings, rows=rows, n_labels=3
        )


def _holds(contents: Contents, path: str, column: object) -> bool:
    return str(column) in map(str, contents.graph.descendant_features(path))


def _resting_on(output: str, findings: pd.DataFrame) -> pd.DataFrame:
    """Return the findings whose rules have their evidence in this output."""
    codes = [code for code, rule in RULES.items() if rule.evidence == output]
    return findings[findings["code"].isin(codes)]


def _cited(table: pd.DataFrame, findings: pd.DataFrame, label: str) -> pd.DataFrame:
    """Return the rows of the nodes and labels that these findings name."""
    named = set(zip(findings["path"], findings["related"], strict=True))
    pairs = zip(table.index, table[label], strict=True)
    return table[[(path, str(value)) in named for path, value in pairs]]


def _with_root(table: pd.DataFrame, cited: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table[table["depth"] == 0], cited[cited["depth"] > 0]])


def _grid(
    contents: Contents,
    title: str,
    table: pd.DataFrame,
    label: str | None,
    columns: Columns,
    caption: str,
) -> Iterator[Grid]:
    """Yield the rows as a table, if there are any."""
    if table.empty:
        return
    labels = [name for name in (label, "class") if name is not None and name in table]
    rows = []
    for path, row in zip(table.index, table.to_dict("records"), strict=True):
        words = [Cell(_label(row, name)) for name in labels]
        numbers = [plain(row[name], write) for name, (_, write) in columns.items()]
        rows.append([node_cell(contents.graph, path), *words, *numbers])
    if "is_small" in table and table["is_small"].any():
        caption = f"{caption} {_STAR}"
    headings = ["Concept", *map(str.capitalize, labels), *(text for text, _ in columns.values())]
    yield Grid(title=title, headings=headings, rows=rows, caption=caption, n_labels=1 + len(labels))


def _label(row: Mapping[str, object], column: str) -> str:
    if column in ("attribute", "class"):
        return str(row[column])
    text = f"{row['attribute']} = {row[column]}"
    if column == "period" and isinstance(row[column], str):  # as in the findings
        text = str(row[column])
    if row["is_small"]:
        text += " *"
    return text
