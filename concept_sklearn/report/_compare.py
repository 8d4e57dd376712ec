"""Reports side by side."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from .._data import node_frame
from .._support.messages import listed
from ..graph import UNASSIGNED
from ._report import ConceptReport

_MUST_AGREE = {"data_hash": "their data", "weighted": "being weighted", "pos_label": "pos_label"}


def compare_reports(reports: Mapping[str, ConceptReport]) -> pd.DataFrame:
    """Put the reports of several models with one graph side by side.

    Parameters
    ----------
    reports : dict
        Two or more reports by name. Changes are measured from the first.

    Returns
    -------
    DataFrame
        One row per path, with columns such as ``importance_share[champion]`` and
        ``importance_share_change[challenger]``. ``importance_sum`` is there only if the
        attribution scales agree, and ``baseline_score`` and ``drop_mean`` only for a strategy and
        scorer that all share. ``attrs["notes"]`` says what was left out or does not compare.
    """
    if (
        not isinstance(reports, Mapping)
        or len(reports) < 2
        or not all(isinstance(r, ConceptReport) for r in reports.values())
    ):
        raise ValueError(
            "Pass a dict of two or more reports, like {'champion': a, 'challenger': b}."
        )
    frame, notes = _common_nodes(reports), []
    metas = [report.meta for report in reports.values()]
    for key, what in _MUST_AGREE.items():
        if len({meta.get(key) for meta in metas}) > 1:
            notes.append(f"The reports differ in {what}.")
    if len({meta["rows"] == "cross-fitted" for meta in metas}) > 1:
        notes.append("Only some of the reports are cross-fitted.")

    def add(tables: list[pd.DataFrame], column: str, with_change: bool = False) -> None:
        for name, table in zip(reports, tables, strict=True):
            frame[f"{column}[{name}]"] = table[column]
        for name, table in list(zip(reports, tables, strict=True))[1:] if with_change else []:
            frame[f"{column}_change[{name}]"] = table[column] - tables[0][column]

    if all("importance_sum" in report for report in reports.values()):
        tables = [report["importance_sum"] for report in reports.values()]
        add(tables, "importance_share", with_change=True)
        if len(scales := sorted({meta["attribution"]["scale"] for meta in metas})) == 1:
            add(tables, "importance_sum")
        else:
            notes.append(f"The attribution scales differ ({listed(scales)}): only shares compare.")
    else:
        notes.append("Importance is left out: not every report has it.")

    runs = [
        dict(list(report["ablation"].groupby(["strategy", "scoring"], sort=False)))
        if "ablation" in report
        else {}
        for report in reports.values()
    ]
    if shared := [key for key in runs[0] if all(key in run for run in runs)]:
        frame["strategy"], frame["scoring"] = shared[0]
        for column in ("baseline_score", "drop_mean", "drop_ci_low", "drop_ci_high"):
            add([run[shared[0]] for run in runs], column, with_change=column == "drop_mean")
    else:
        notes.append("Drops are left out: no strategy and scorer is in every 'ablation' table.")
    frame.attrs = {"notes": notes}
    return frame


def _common_nodes(reports: Mapping[str, ConceptReport]) -> pd.DataFrame:
    """The graphs must agree, but for the columns that each model has outside them."""
    frames = {name: node_frame(report.graph) for name, report in reports.items()}
    paths = {
        name: {p for p in frame.index if not f"{p}/".startswith(f"{frame.index[0]}/{UNASSIGNED}/")}
        for name, frame in frames.items()
    }
    first, *others = paths
    for name in others:
        if odd := sorted(paths[first] ^ paths[name]):
            raise ValueError(
                f"The graphs of {first!r} and {name!r} differ: {listed(odd, 4)} are in only one. "
                "Explain both models with one graph; it may name columns that a model lacks."
            )
    joined = pd.concat(frames.values())
    return joined[~joined.index.duplicated()].copy()
