"""The numbers behind findings about groups, periods and the tree, with the whole model's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import pandas as pd

from ..._support.labels import number, percent
from ..contents import Contents
from ..drift import period_name
from ..findings import RULES
from ..spec import scale_by_class
from ._before_after import before_and_after
from ._grid import Cell, Grid, Writer, count, node_cell, p_value, plain, two_decimals

_STAR = "A star marks too few rows to judge."


class _View(NamedTuple):
    """How to show a table's rows."""

    title: str
    label: str | None
    """The column whose value a finding gives as ``related``."""
    columns: Mapping[str, tuple[str, Writer]]
    """Each with its title and how to write a value."""
    caption: str = ""
    has_root: bool = False
    """Whether the whole model's rows are shown, even if no finding names them."""


_VIEWS = {
    "concept_skill": _View(
        "Gains of the whole model, and of concepts that findings name",
        None,
        {
            "gain": ("Gain", number),
            "gain_ci_low": ("95% low", number),
            "gain_ci_high": ("95% high", number),
            "p_adjusted": ("Adjusted p", p_value),
            "slope": ("Slope", two_decimals),
            "slope_ci_low": ("95% low", two_decimals),
            "slope_ci_high": ("95% high", two_decimals),
        },
        "Gains are in units of the {loss}. The p-value is adjusted over all nodes, and the "
        "intervals are not.",
        has_root=True,
    ),
    "coherence_importance": _View(
        "Coherence that findings name",
        None,
        {"coherence": ("Coherence", two_decimals)},
        "The mean absolute correlation of a concept's columns.",
    ),
    "effect_direction": _View(
        "Directions that findings name",
        None,
        {"expect": ("Expected", str), "direction": ("Direction", two_decimals)},
        "The rank correlation of a column's values with its contributions.",
    ),
    "segment_importance": _View(
        "Segments that findings name",
        "segment",
        {
            "n_rows": ("Rows", count),
            "importance_share": ("Share of importance", percent),
            "overall_share": ("Over all rows", percent),
        },
    ),
    "concept_disparity": _View(
        "Gaps between groups",
        "group",
        {
            "n_rows": ("Rows", count),
            "reference": ("Against", str),
            "gap": ("Gap", number),
            "gap_ci_low": ("95% low", number),
            "gap_ci_high": ("95% high", number),
            "relative_gap": ("In standard deviations", two_decimals),
            "p_adjusted": ("Adjusted p", p_value),
        },
        "A group's mean output less the reference group's, for the whole model and through the "
        "concepts that findings name. {scale} The p-value is adjusted over all the attribute's "
        "nodes and groups, and the interval is not.",
        has_root=True,
    ),
    "proxy_strength": _View(
        "Proxies that findings name",
        "attribute",
        {"proxy_strength": ("ROC AUC", two_decimals)},
        "How well the concept alone predicts the attribute: 0.5 is chance, and 1 is perfect.",
    ),
    "skill_drift": _View(
        "Gains and slopes by period",
        "period",
        {
            "n_rows": ("Rows", count),
            "gain": ("Gain", number),
            "gain_change": ("Change in gain", number),
            "gain_p_adjusted": ("Adjusted p", p_value),
            "slope": ("Slope", two_decimals),
            "slope_p_adjusted": ("Adjusted p", p_value),
        },
        "Each period against {baseline}, for the whole model and for the concepts that findings "
        "name. The gain is how much a concept lowers the error ({loss}). At a slope of 1 outcomes "
        "follow it as the model believes, and at 0 not at all. Each p-value is for a fall.",
        has_root=True,
    ),
    "attribution_drift": _View(
        "Stability by period",
        "period",
        {
            "n_rows": ("Rows", count),
            "mean_contribution": ("Mean contribution", number),
            "psi": ("Stability index", two_decimals),
            "relative_shift": ("Shift, in standard deviations", two_decimals),
            "p_adjusted": ("Adjusted p", p_value),
            "input_psi": ("Index of the inputs", two_decimals),
            "missing_rate": ("Cells missing", percent),
        },
        "Each period against {baseline}, for the whole model's output and for the concepts that "
        "findings name. {scale} A stability index of 0 is no change, and 0.2 a clear one. The "
        "index of the inputs is that of the column whose values changed most.",
        has_root=True,
    ),
}


def evidence_grids(contents: Contents, name: str, findings: pd.DataFrame) -> Iterator[Grid]:
    """Yield the rows of this table that findings rest on, if there are any."""
    if name not in _VIEWS or name not in contents.tables:
        return
    view, table = _VIEWS[name], contents.tables[name]
    rows = _cited(table, _resting_on(name, findings), view.label)
    baseline = None
    if "baseline" in table:  # a period is read against the baseline's row
        first = next(table.itertuples())
        baseline = period_name(first, first.baseline)
        before = table[table.index.isin(rows.index) & (table["period"] == table["baseline"])]
        rows = pd.concat([before, rows]).loc[rows.index.unique()]
    if view.has_root:
        rows = pd.concat([table[table["depth"] == 0], rows[rows["depth"] > 0]])
    if "reference" in rows:  # which has no gap from itself
        rows = rows[rows["group"].astype(str) != rows["reference"].astype(str)]
    if not rows.empty:
        scale = scale_by_class(contents.meta)
        caption = view.caption.format(scale=scale, baseline=baseline, loss=contents.loss)
        yield _grid(contents, view, rows, caption)


def value_grids(contents: Contents, findings: pd.DataFrame) -> Iterator[Grid]:
    """Yield what the columns held before and after, for each finding on broken values."""
    for finding in _resting_on("column_values", findings).to_dict("records"):
        if grid := before_and_after(contents, finding):
            name = contents.graph.node(finding["path"]).name
            yield replace(grid, title=f"“{name}”, before and after", n_labels=len(grid.headings))


def correlation_grids(contents: Contents, name: str, findings: pd.DataFrame) -> Iterator[Grid]:
    """A large matrix is drawn without its numbers, so the cells that findings quote stand here."""
    graph, rows = contents.graph, []
    findings = _resting_on(name, findings)
    for finding in _resting_on("shap_correlation", findings).itertuples():
        pair = node_cell(contents, finding.path), node_cell(contents, finding.related)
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


def _cited(table: pd.DataFrame, findings: pd.DataFrame, label: str | None) -> pd.DataFrame:
    """Return the rows of the nodes and labels that these findings name."""
    if label is None:
        return table[table.index.isin(findings["path"])]
    named = set(zip(findings["path"], findings["related"], strict=True))
    pairs = zip(table.index, table[label], strict=True)
    return table[[(path, str(value)) in named for path, value in pairs]]


def _grid(contents: Contents, view: _View, table: pd.DataFrame, caption: str) -> Grid:
    columns = view.columns
    labels = [name for name in (view.label, "class") if name is not None and name in table]
    rows = []
    for path, row in zip(table.index, table.to_dict("records"), strict=True):
        words = [Cell(_label(row, name)) for name in labels]
        numbers = [plain(row[name], write) for name, (_, write) in columns.items()]
        rows.append([node_cell(contents, path), *words, *numbers])
    if "is_small" in table and table["is_small"].any():
        caption = f"{caption} {_STAR}"
    headings = ["Concept", *map(str.capitalize, labels), *(text for text, _ in columns.values())]
    n_labels = 1 + len(labels)
    return Grid(title=view.title, headings=headings, rows=rows, caption=caption, n_labels=n_labels)


def _label(row: Mapping[str, object], column: str) -> str:
    if column in ("attribute", "class"):
        return str(row[column])
    text = f"{row['attribute']} = {row[column]}"
    if column == "period" and isinstance(row[column], str):  # as in the findings
        text = str(row[column])
    if row["is_small"]:
        text += " *"
    return text
