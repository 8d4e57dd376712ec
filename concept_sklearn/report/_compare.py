"""Reports side by side."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import pandas as pd

from .._data import node_frame
from .._support.messages import listed, warn
from ..graph import UNASSIGNED, split_path
from ._report import ConceptReport, contents_of
from .contents import Contents, scope_note

_NODES = "nodes"  # a table of the graph alone, which is renamed along with the others
_WITH_CHANGE = ("importance_share", "gain", "drop_mean")
_MUST_AGREE = {"data_hash": "their data", "weighted": "being weighted", "pos_label": "pos_label"}


def compare_reports(reports: Mapping[str, ConceptReport]) -> pd.DataFrame:
    """Put the reports of several models side by side, to see how their use of concepts differs.

    The graphs are aligned by path below the root. A node that one graph lacks is NaN there, and a
    node without columns has zero importance. To test whether one model scores better, pass
    ``challengers`` to `ConceptExplainer.report` instead.

    Parameters
    ----------
    reports : dict
        Two or more reports by name. Changes are measured from the first.

    Returns
    -------
    DataFrame
        One row per path, with columns such as ``importance_share[champion]`` and
        ``importance_share_change[challenger]``. `comparison_bar` draws it. Only figures that
        compare are there, and ``attrs["notes"]`` says what differs or was left out:

        - ``importance_sum`` needs the same attribution scale, and ``gain`` the same loss.
        - ``baseline_score`` and ``drop_mean`` need a scorer and a family of strategy that all
          reports share, under any label. It warns if the strategies' parameters differ.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from sklearn.linear_model import Lasso, Ridge
    >>> from concept_sklearn import ConceptExplainer, compare_reports
    >>> X, y = make_regression(200, n_features=3, random_state=0)
    >>> graph = {"Sales": {"Price": [0, 1], "Season": [2]}}
    >>> reports = {}
    >>> for name, model in {"old": Ridge(), "new": Lasso()}.items():
    ...     explainer = ConceptExplainer(model, graph).fit(X[:100], y[:100])
    ...     reports[name] = explainer.report(X[100:], include=["importance_sum"])
    >>> compare_reports(reports).filter(like="share").columns.tolist()
    ['importance_share[old]', 'importance_share[new]', 'importance_share_change[new]']
    """
    is_valid = isinstance(reports, Mapping) and len(reports) >= 2
    if not is_valid or not all(isinstance(report, ConceptReport) for report in reports.values()):
        raise ValueError(
            "Pass a dict of two or more reports, like {'champion': a, 'challenger': b}."
        )
    contents = _under_one_root(reports)
    frame = _all_nodes(contents)
    metas = [each.meta for each in contents.values()]
    notes = _notes_on_graphs(frame, contents) + _notes_on_absent_columns(contents)
    notes += [
        f"The reports differ in {what}."
        for key, what in _MUST_AGREE.items()
        if len({meta[key] for meta in metas}) > 1
    ]
    if len({meta["rows"] == "cross-fitted" for meta in metas}) > 1:
        notes.append("Only some of the reports are cross-fitted.")
    notes += _add_importance(frame, contents)
    notes += _add_gains(frame, contents)
    notes += _add_drops(frame, contents)
    frame.attrs = {"notes": notes}
    return frame


def _add_columns(frame: pd.DataFrame, tables: Mapping[str, pd.DataFrame], *columns: str) -> None:
    """Add each report's values, and for the main measures their change from the first report."""
    first, *others = tables
    for column in columns:
        for name, table in tables.items():
            frame[f"{column}[{name}]"] = table[column]
        if column in _WITH_CHANGE:
            for name in others:
                frame[f"{column}_change[{name}]"] = tables[name][column] - tables[first][column]


def _add_importance(frame: pd.DataFrame, reports: Mapping[str, Contents]) -> list[str]:
    """Add the columns that compare, and return notes on those that do not."""
    if not all("importance_sum" in report.tables for report in reports.values()):
        return ["Importance is left out: not every report has it."]
    tables = {name: report.tables["importance_sum"] for name, report in reports.items()}
    _add_columns(frame, tables, "importance_share")
    scales = sorted({report.meta["attribution"]["scale"] for report in reports.values()})
    if len(scales) > 1:
        return [f"The attribution scales differ ({listed(scales)}): only shares compare."]
    _add_columns(frame, tables, "importance_sum")
    return []


def _add_gains(frame: pd.DataFrame, reports: Mapping[str, Contents]) -> list[str]:
    has_gains = ["concept_skill" in report.tables for report in reports.values()]
    if not all(has_gains):
        return ["Gains are left out: not every report has them."] if any(has_gains) else []
    losses = sorted({report.meta["concept_skill"]["loss"] for report in reports.values()})
    if len(losses) > 1:
        return [f"Gains are left out: their losses differ ({listed(losses)})."]
    tables = {name: report.tables["concept_skill"] for name, report in reports.items()}
    _add_columns(frame, tables, "gain", "gain_ci_low", "gain_ci_high")
    return []


class _Run(NamedTuple):
    """One strategy and scorer in one report."""

    rows: pd.DataFrame
    strategy: dict[str, Any]
    scorer: dict[str, Any]

    def asks_the_same(self, other: _Run) -> bool:
        ours, theirs = self.strategy, other.strategy
        if ours["family"] != theirs["family"]:
            return False
        if ours["family"] == "custom" and ours["class"] != theirs["class"]:
            return False
        if self.scorer["parameters"] is None or other.scorer["parameters"] is None:
            # A scorer whose parameters are unknown can be told only by its label.
            return self.rows["scoring"].iloc[0] == other.rows["scoring"].iloc[0]
        return all(self.scorer[key] == other.scorer[key] for key in ("family", "parameters"))

    def describe_strategy(self) -> str:
        """More repeats estimate the same drop, so they make no difference here."""
        parameters = self.strategy["parameters"]
        if parameters is None:
            return f"{self.strategy['class']} with unrecorded parameters"
        shown = [f"{key}={value}" for key, value in parameters.items() if key != "n_repeats"]
        return f"{self.strategy['class']}({', '.join(shown)})"


def _runs(report: Contents) -> list[_Run]:
    if "ablation" not in report.tables:
        return []
    parts = report.tables["ablation"].groupby(["strategy", "scoring"], sort=False)
    return [
        _Run(rows, report.strategy(strategy), report.scorer(scoring))
        for (strategy, scoring), rows in parts
    ]


def _add_drops(frame: pd.DataFrame, reports: Mapping[str, Contents]) -> list[str]:
    first, *others = map(_runs, reports.values())
    matches = [
        (run, *rest)
        for run in first
        for rest in product(
            *([each for each in runs if run.asks_the_same(each)] for runs in others)
        )
    ]
    if not matches:
        return ["Drops are left out: no strategy and scorer is in every 'ablation' table."]
    # The first of the matches whose strategies differ least.
    best = min(matches, key=lambda runs: len({run.describe_strategy() for run in runs}))
    chosen = dict(zip(reports, best, strict=True))
    tables = {name: run.rows for name, run in chosen.items()}
    frame["strategy"], frame["scoring"] = best[0].rows[["strategy", "scoring"]].iloc[0]
    _add_columns(frame, tables, "baseline_score", "drop_mean", "drop_ci_low", "drop_ci_high")
    notes = [
        f"Some drops of {name!r} are NaN. {note}"
        for name, report in reports.items()
        if (note := scope_note(report.meta))
    ]
    if len({run.describe_strategy() for run in best}) == 1:
        return notes
    used = "; ".join(f"{name!r} used {run.describe_strategy()}" for name, run in chosen.items())
    note = f"The drops come from different strategies: {used}. Use one for all the reports."
    warn(note)
    return [*notes, note]


def _under_one_root(reports: Mapping[str, ConceptReport]) -> dict[str, Contents]:
    """Give all paths the first graph's root, which is often named after the model."""
    root, renamed = next(iter(reports.values())).graph.root, {}
    for name, report in reports.items():
        n_letters = len(report.graph.root)
        tables = {_NODES: node_frame(report.graph), **contents_of(report).tables}
        for key, table in tables.items():
            tables[key] = table.set_axis(root + table.index.str[n_letters:])
        renamed[name] = replace(contents_of(report), tables=tables)
    return renamed


def _all_nodes(reports: Mapping[str, Contents]) -> pd.DataFrame:
    """Return the nodes of every graph, each once and below its parent."""
    joined = pd.concat(report.tables[_NODES] for report in reports.values())
    joined = joined[~joined.index.duplicated()].copy()
    joined.loc[joined["depth"] == 1, "parent"] = joined["name"].iloc[0]
    places: dict[tuple[str, ...], tuple[int, ...]] = {(): ()}
    for position, path in enumerate(joined.index):
        names = tuple(split_path(path))
        places[names] = (*places[names[:-1]], position)
    return joined.iloc[[place[-1] for place in sorted(places.values()) if place]]


def _notes_on_graphs(frame: pd.DataFrame, reports: Mapping[str, Contents]) -> list[str]:
    """Each model may have its own columns outside the graph. That is no difference of graphs."""
    nodes = frame.index[~(frame.index + "/").str.startswith(f"{frame.index[0]}/{UNASSIGNED}/")]
    notes = []
    for name, report in reports.items():
        lacking = nodes.difference(report.tables[_NODES].index, sort=False)
        if widest := _widest(lacking):
            notes.append(
                f"The graphs differ: {name!r} lacks {listed(widest)}, so it has NaN there. Shares "
                "and the concepts above those cover other columns in each report."
            )
    return notes


def _notes_on_absent_columns(reports: Mapping[str, Contents]) -> list[str]:
    """One graph may serve both models, and hold a vendor of whose columns only one has any."""
    if not all("importance_sum" in report.tables for report in reports.values()):
        return []
    counts = pd.DataFrame(
        {name: report.tables["importance_sum"]["feature_count"] for name, report in reports.items()}
    )
    return [
        f"{name!r} has no column under {listed(widest)}, so its importance there is zero."
        for name, own in counts[counts.max(axis=1) > 0].items()
        if (widest := _widest(own.index[own == 0]))
    ]


def _widest(paths: pd.Index) -> list[str]:
    below = tuple(f"{path}/" for path in paths)
    return [path for path in paths if not path.startswith(below)]
